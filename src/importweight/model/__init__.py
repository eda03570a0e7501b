"""The records that every other layer shares, and their file formats."""
