"""The resources that OOV methods query, and the ranking of the candidates that they return."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Protocol

from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.text.language import Language


def select_best_candidates(
    candidates: Iterable[ScoredTranslation], max_count: int
) -> list[ScoredTranslation]:
    """Return the `max_count` best `candidates` with distinct words, by descending score."""
    best_by_words: dict[tuple[str, ...], ScoredTranslation] = {}
    for candidate in sorted(candidates, key=attrgetter("score"), reverse=True):
        best_by_words.setdefault(candidate.words, candidate)
    return list(best_by_words.values())[:max_count]


class OovResources(Protocol):
    """The model lookups available to an OOV method. All words are normalized forms."""

    @property
    def source(self) -> Language: ...

    @property
    def target(self) -> Language: ...

    def get_source_count(self, word: str) -> int:
        """Return the count of the source `word` in the training corpus. Must be fast."""

    def get_target_count(self, word: str) -> int:
        """Return the count of the target `word` in the corpus plus its builtin frequency."""

    def get_translations(self, words: Sequence[str]) -> Sequence[ScoredTranslation]:
        """Return the top translations of the source phrase `words`, best first; none if OOV."""

    def get_transliterations(self, word: str) -> Sequence[ScoredTranslation]:
        """Return the top transliterations of the source `word`, best first; none if disabled."""
