"""The public result types of translation. Ranges are character offsets: text[start:end].

Field names are JSON keys, and origins are JSON values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.text.tokenizer import CharacterRange

CORRECTION = "correction"  # the origin of a sentence that matched the translation memory
GLOSSARY = "glossary"  # the origin of a glossary term
LEARNED = "learned"  # the origin of a phrase extracted from a correction


@dataclass(frozen=True)
class Candidate:
    """An entry of an n-best list. `score` ranks translations of one text; higher is better."""

    text: str
    score: float


@dataclass(frozen=True)
class CandidateWithFeatures(Candidate):
    """A candidate whose `score` is the dot product of `features` and the model's weights."""

    features: Mapping[str, float]


@dataclass(frozen=True)
class Alternative:
    """Another translation of a span, with its origin and its score out of context."""

    text: str
    origin: str
    score: float


@dataclass(frozen=True)
class Link:
    """A source word and a target word that translates it."""

    source_range: CharacterRange
    target_range: CharacterRange


@dataclass(frozen=True)
class Span:
    """A source phrase and its translation."""

    source: str  # discontiguous fragments are joined with " … "
    target: str
    source_range: CharacterRange  # from the first fragment to the last
    source_ranges: Sequence[CharacterRange]  # of each fragment
    target_range: CharacterRange
    origin: str
    score: float  # out of context, like those of the alternatives
    links: Sequence[Link]
    alternatives: Sequence[Alternative]

    @property
    def is_untranslated(self) -> bool:
        """Whether the span is an OOV word that was copied to the output."""
        return self.origin == COPY

    def map_target_ranges(self, function: Callable[[int, int], CharacterRange]) -> Span:
        """Return a copy with `function(start, end)` applied to every target range."""
        links = [Link(link.source_range, function(*link.target_range)) for link in self.links]
        return replace(self, target_range=function(*self.target_range), links=links)

    def shift_target(self, offset: int) -> Span:
        """Return the span with its target ranges `offset` characters later."""
        if not offset:
            return self
        return self.map_target_ranges(lambda start, end: (start + offset, end + offset))


@dataclass(frozen=True)
class SentenceConfidence:
    """The estimated quality of one sentence of a translation."""

    source_range: CharacterRange
    target_range: CharacterRange
    confidence: float  # 0 to 1; exactly 1 for a correction, or with nothing to translate


@dataclass(frozen=True)
class Explanation:
    """The best translation of `source`, with its spans and confidence."""

    source: str
    translation: str
    score: float
    spans: Sequence[Span]  # in target order
    confidence: float  # the mean over `sentences`, weighted by source length
    sentences: Sequence[SentenceConfidence]

    def __str__(self) -> str:
        lines = [self.translation]
        for span in self.spans:
            alternatives = " | ".join(alternative.text for alternative in span.alternatives)
            line = f"  {span.source} → {span.target}  [{span.origin}, {span.score:.1f}]"
            lines.append(f"{line}  or: {alternatives}" if alternatives else line)
        return "\n".join(lines)


class PhraseTranslation(NamedTuple):
    """A translation of a phrase in the training corpus, for dictionary look-up."""

    text: str
    probability: float  # p(target | source)
    occurrences: int
