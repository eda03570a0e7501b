"""Follow a worker's imports, and what they depend on."""
