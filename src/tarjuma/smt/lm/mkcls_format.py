"""The word class files of mkcls (Och 1999)."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tarjuma.runtime.arrays import Ragged

FIRST_MKCLS_CLASS = 2  # mkcls reserves classes 0 and 1


def build_class_table(
    words: Sequence[str], sentences: Ragged, class_ids: Sequence[int]
) -> dict[str, int]:
    """Return the mkcls class of each word that occurs in `sentences`, sorted by word.

    `words` and the 0-based `class_ids` are indexed by word id.
    """
    word_ids = np.flatnonzero(np.bincount(sentences.values)).tolist()
    return dict(
        sorted((words[word_id], class_ids[word_id] + FIRST_MKCLS_CLASS) for word_id in word_ids)
    )


def format_class_lines(table: Mapping[str, int], by_class: bool = False) -> Iterator[str]:
    """Return the lines of the mkcls file for `table`, or those of its .cats file if `by_class`."""
    if not by_class:
        return (f"{word}\t{class_id}\n" for word, class_id in table.items())
    members = [["$,"], *([] for _ in range(max(table.values())))]
    for word, class_id in table.items():
        members[class_id].append(f"{word},")
    return (f"{class_id}:{''.join(words)}\n" for class_id, words in enumerate(members))
