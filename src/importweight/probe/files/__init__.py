"""Keep what the user's code would destroy, so that it can be put back."""
