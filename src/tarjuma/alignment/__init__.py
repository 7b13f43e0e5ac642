"""Word alignment, sentence alignment and bilingual lexicon induction."""
