"""Quantities: parsing into values, generation by rule, and comparison across languages."""
