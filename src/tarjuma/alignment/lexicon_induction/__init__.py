"""Bilingual lexicon induction from word alignments."""
