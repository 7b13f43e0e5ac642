"""Keeps a translation from inventing or dropping symbols, letters and content words."""
