"""The phrase-based stack decoder."""
