"""Start a real job once, hold it wherever it starts workers, and run trial workers there."""
