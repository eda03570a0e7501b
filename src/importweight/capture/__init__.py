"""Running the user's interpreter, and turning what the probe reports into a Trace."""
