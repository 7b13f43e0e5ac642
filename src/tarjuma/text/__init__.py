"""Tokenization, normalization, sentence splitting, truecasing and detokenization."""
