"""The catalogue of findings, and the Report that holds them."""
