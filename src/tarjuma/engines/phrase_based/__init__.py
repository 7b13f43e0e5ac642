"""The phrase-based engine, assembled from the algorithms of `smt`."""
