"""Programs that were written to make a lean worker give another result than a plain one."""
