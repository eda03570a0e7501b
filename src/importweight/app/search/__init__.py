"""The one search for what workers can do without, and its proof."""
