"""Combines the n-best lists of consecutive segments into the n-best list of the whole text."""

import heapq
from collections.abc import Iterable, Sequence

MAX_NBEST = 1000

# A linked list of texts, from the last to the first, so that combinations share their prefixes.
type _Prefix = tuple[_Prefix, str] | None


def find_best_combinations(
    nbest_lists: Iterable[Sequence[tuple[float, str]]], nbest_size: int
) -> list[tuple[float, list[str]]]:
    """Return the `nbest_size` best combinations of one (score, text) from each of `nbest_lists`.

    A combination is its total score and its texts. The lists and the result are best first.
    """
    beam: list[tuple[float, _Prefix]] = [(0.0, None)]
    for candidates in nbest_lists:
        extensions = (
            (score + text_score, (prefix, text))
            for rank, (score, prefix) in enumerate(beam, 1)
            for text_score, text in candidates[: nbest_size // rank]
        )
        beam = heapq.nlargest(nbest_size, extensions, key=lambda entry: entry[0])
    combinations = []
    for score, prefix in beam:
        texts = []
        while prefix:
            prefix, text = prefix
            texts.append(text)
        combinations.append((score, texts[::-1]))
    return combinations
