"""Word aligners that implement published methods, for use as baselines."""
