"""The result type of lexicon lookups, and the origin label of lexicon options."""

from typing import NamedTuple

LEXICON = "lexicon"  # also the name of the OOV method that uses the lexicon


class ScoredTranslation(NamedTuple):
    """One candidate translation of a source word or phrase."""

    words: tuple[str, ...]  # normalized target forms, which need not be in the vocabulary
    score: float  # a log probability, comparable among the candidates of one method
