"""The use case `fix`: plan edits, prove them on a copy, and write them."""
