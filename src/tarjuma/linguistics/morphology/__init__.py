"""Affix rules, paradigms and inflection."""
