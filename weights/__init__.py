"""Rebuilds the package's built-in weights: `python -m weights`."""
