"""Watch a real job and its workers."""
