"""Reading pasted crash logs."""
