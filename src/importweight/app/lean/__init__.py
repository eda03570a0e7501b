"""The use case `lean`: try cures on a real job, report them, and keep them or launch with them."""
