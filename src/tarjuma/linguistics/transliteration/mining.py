"""Unsupervised transliteration mining from word pairs (Sajjad 2012; Durrani 2014)."""

from collections.abc import Iterable, Sequence

from tarjuma.linguistics.transliteration.graphones import (
    MAX_WORD_LENGTH,
    TransliterationPair,
    align_letters,
)
from tarjuma.runtime.parallel.executor import Executor

_MIN_WORD_LENGTH = 3  # shorter words match by chance
_MIN_CANDIDATES = 200  # on fewer, the model overfits and accepts them all
_MAX_CANDIDATES = 50_000
_SAMPLE_SIZE = 2000
_EM_ITERATIONS = 10


def _is_candidate(source: str, target: str) -> bool:
    shorter, longer = sorted((len(source), len(target)))
    lengths_match = shorter >= _MIN_WORD_LENGTH and longer <= min(2 * shorter + 1, MAX_WORD_LENGTH)
    return lengths_match and source != target and " " not in source + target


def mine_transliterations(
    candidates: Iterable[TransliterationPair], executor: Executor
) -> list[TransliterationPair]:
    """Return the `candidates` that a character alignment model classifies as transliterations.

    Only the first _MAX_CANDIDATES are considered, so pass the most probable ones first.
    """
    pairs = [pair for pair in candidates if _is_candidate(*pair)][:_MAX_CANDIDATES]
    if len(pairs) < _MIN_CANDIDATES:
        return []
    _, _, alignment = align_letters(pairs, 0.3, _EM_ITERATIONS, executor)
    return [
        pair
        for pair, is_related in zip(pairs, alignment.posteriors > 0.9, strict=True)
        if is_related
    ]


def are_mostly_unrelated(pairs: Sequence[TransliterationPair], executor: Executor) -> bool:
    """Return whether a sample of `pairs` is mostly translations or noise; False if too small."""
    sample = [pair for pair in pairs[:: 1 + len(pairs) // _SAMPLE_SIZE] if _is_candidate(*pair)]
    if len(sample) < _MIN_CANDIDATES:
        return False
    # With the low initial prior of mining, EM finds nothing in a few hundred true pairs.
    _, _, alignment = align_letters(sample, 0.8, _EM_ITERATIONS, executor)
    return bool((alignment.posteriors > 0.9).mean() < 0.25)
