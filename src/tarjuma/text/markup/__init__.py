"""Inline tags and their projection onto a translation."""
