"""One module a format: pure functions of the model."""
