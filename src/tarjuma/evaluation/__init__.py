"""Evaluation of system output against references."""
