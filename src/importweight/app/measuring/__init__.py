"""What every use case does first: choose a script, and get its Trace."""
