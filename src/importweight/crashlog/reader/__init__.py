"""From the bytes of a damaged log to its frames, exceptions and processes."""
