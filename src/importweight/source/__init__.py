"""Facts read from first-party source text."""
