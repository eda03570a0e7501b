"""Live capture: run a real job, and weigh its real workers."""
