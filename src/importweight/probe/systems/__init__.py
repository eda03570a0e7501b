"""Read a process's own memory, threads and libraries on each system."""
