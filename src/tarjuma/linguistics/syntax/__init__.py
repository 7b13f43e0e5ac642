"""Chunks, clauses and grammatical roles."""
