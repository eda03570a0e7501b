"""Start as a spawned worker does, without its job."""
