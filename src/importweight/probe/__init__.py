"""Code that runs inside the user's interpreter: CPython 3.6 or newer, with nothing installed."""
