"""Corpus and document input and output."""
