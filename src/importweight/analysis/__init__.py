"""Graph, savings, plan and projection: pure functions of a Trace."""
