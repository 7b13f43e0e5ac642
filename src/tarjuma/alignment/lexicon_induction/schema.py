"""The record type of an induced lexicon."""

from typing import NamedTuple


class InducedLexiconEntry(NamedTuple):
    """One translation of one source term. The field names are the columns of the output files."""

    source: str
    target: str
    confidence: float  # in [0, 1]; non-increasing over the translations of one source
    count: int  # type: ignore[assignment]  # shadows tuple.count
    p_target: float  # p(target | source)
    p_source: float  # p(source | target)
    pos: str  # the source's UPOS tag; empty if its language has no tagger
    name: bool
    cognate: str  # "sound", "pronoun", "kinship" or empty
    source_example: str
    target_example: str
