"""Find what a worker's code names, and describe what it holds."""
