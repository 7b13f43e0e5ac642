"""Splits a long input into chunks that are translated one at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class InputChunk(NamedTuple):
    """Consecutive texts of an input."""

    start_index: int  # the index of `texts[0]` in the whole input
    texts: list[str]


def group_into_chunks(blocks: Iterable[Iterable[str]], chunk_length: int) -> Iterator[InputChunk]:
    """Yield the texts of `blocks` in chunks of about `chunk_length` characters.

    No chunk spans two blocks, because reading the next one may wait for interactive input.
    """
    chunk = InputChunk(0, [])
    for texts in blocks:
        length = 0
        for text in texts:
            chunk.texts.append(text)
            if (length := length + len(text) + 1) >= chunk_length:
                yield chunk
                chunk, length = InputChunk(chunk.start_index + len(chunk.texts), []), 0
        if chunk.texts:
            yield chunk
            chunk = InputChunk(chunk.start_index + len(chunk.texts), [])
