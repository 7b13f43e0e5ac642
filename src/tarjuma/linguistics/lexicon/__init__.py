"""The built-in bilingual lexicon."""
