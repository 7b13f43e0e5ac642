"""Compatibility with Moses: configuration, tables and pre-tokenized input."""
