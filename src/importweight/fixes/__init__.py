"""Rewriting source, and verifying the result."""
