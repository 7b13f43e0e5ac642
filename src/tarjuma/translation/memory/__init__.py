"""The translation memory: stored corrections and exact matching."""
