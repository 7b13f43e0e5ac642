"""The greedy word-based decoder."""
