"""Extracting all phrase pairs that are consistent with the word alignment (Koehn et al. 2003)."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH

MONOTONE, SWAP, DISCONTINUOUS = range(3)

# The starts are token indices in the corpus. `backward` and `forward` are the word-based
# orientations with respect to the previous and the next target word (Koehn et al. 2005).
OCCURRENCE = np.dtype(
    [
        ("source_start", "i4"),
        ("target_start", "i4"),
        ("source_length", "u1"),
        ("target_length", "u1"),
        ("backward", "u1"),
        ("forward", "u1"),
    ]
)

_UNALIGNED = 1 << 30


class AlignedCorpusSide(NamedTuple):
    """The source or the target side of an aligned corpus."""

    words: Ragged  # word ids, one row per sentence
    # int[tokens]: non-zero for a token whose value a phrase pair must have on both sides
    protected_values: Array

    def take(self, sentence_indices: Array) -> AlignedCorpusSide:
        """Return the sentences at `sentence_indices`."""
        values = Ragged(self.protected_values, self.words.offsets).take(sentence_indices).values
        return AlignedCorpusSide(self.words.take(sentence_indices), values)

    def slice(self, rows: range) -> AlignedCorpusSide:
        """Return the sentences in the range `rows`."""
        values = Ragged(self.protected_values, self.words.offsets).slice(rows).values
        return AlignedCorpusSide(self.words.slice(rows), values)


class AlignedCorpus(NamedTuple):
    """A parallel corpus of word ids with its word alignment."""

    source: AlignedCorpusSide
    target: AlignedCorpusSide
    links: Ragged  # per sentence, int32[links, 2]: a source position and a target position

    def get_link_token_indices(self) -> tuple[Array, Array]:
        """Return the corpus-wide source token index and target token index of each link."""
        sentence_indices = self.links.compute_row_indices()
        return (
            self.source.words.offsets[sentence_indices] + self.links.values[:, 0],
            self.target.words.offsets[sentence_indices] + self.links.values[:, 1],
        )

    def compute_link_masks(self) -> tuple[Array, Array]:
        """Return, per target token, its first linked source token and a uint16 link mask.

        Bit k of the mask is set if the source token k positions after that first one is linked.
        """
        source_tokens, target_tokens = self.get_link_token_indices()
        first_sources = np.full(len(self.target.words.values), np.iinfo(np.int32).max, np.int32)
        np.minimum.at(first_sources, target_tokens, source_tokens.astype(np.int32))
        masks = np.zeros(len(first_sources), np.uint16)
        distances = source_tokens - first_sources[target_tokens]
        in_range = distances < MAX_PHRASE_LENGTH
        np.add.at(masks, target_tokens[in_range], (1 << distances[in_range]).astype(np.uint16))
        return first_sources, masks

    def take(self, sentence_indices: Array) -> AlignedCorpus:
        """Return the sentence pairs at `sentence_indices`."""
        return AlignedCorpus(
            self.source.take(sentence_indices),
            self.target.take(sentence_indices),
            self.links.take(sentence_indices),
        )

    def slice(self, rows: range) -> AlignedCorpus:
        """Return the sentence pairs in the range `rows`."""
        return AlignedCorpus(
            self.source.slice(rows), self.target.slice(rows), self.links.slice(rows)
        )


class _ExtractionScratch(NamedTuple):
    grid: Array  # bool[source length + 2, target length + 2]: the alignment matrix, with a border
    min_links: Array  # int64[2 sides, positions]: the first linked position, or _UNALIGNED
    max_links: Array  # int64[2 sides, positions]: the last linked position, or -1


@inlined
def _classify_orientation(monotone_corner: bool, swap_corner: bool) -> int:
    if monotone_corner == swap_corner:
        return DISCONTINUOUS
    return MONOTONE if monotone_corner else SWAP


@inlined
def _has_same_protected_values(source: Array, target: Array) -> bool:
    """Return whether `source` and `target` have the same non-zero values in the same order."""
    position = 0
    for value in source:
        if value != 0:
            while position < len(target) and target[position] == 0:
                position += 1
            if position == len(target) or target[position] != value:
                return False
            position += 1
    while position < len(target) and target[position] == 0:
        position += 1
    return position == len(target)


@inlined
def _extract_sentence(
    corpus: AlignedCorpus,
    sentence: int,
    max_length: int,
    scratch: _ExtractionScratch,
    out: Array,
    count: int,
) -> int:
    """Write the occurrences in `sentence` to `out` from index `count`, and return the new count."""
    grid, min_links, max_links = scratch
    source_offsets, target_offsets = corpus.source.words.offsets, corpus.target.words.offsets
    source_base, target_base = source_offsets[sentence], target_offsets[sentence]
    source_length = source_offsets[sentence + 1] - source_base
    target_length = target_offsets[sentence + 1] - target_base
    for target_start in range(target_length):
        low, high = _UNALIGNED, -1  # the first and last source positions linked to the target span
        for target_end in range(
            target_start + 1, min(target_start + max_length, target_length) + 1
        ):
            low = min(low, min_links[1, target_end - 1])
            high = max(high, max_links[1, target_end - 1])
            if high - low >= max_length:
                break
            is_consistent = high >= 0
            for position in range(low, high + 1):
                is_consistent &= (
                    min_links[0, position] >= target_start and max_links[0, position] < target_end
                )
            if not is_consistent:
                continue
            target_values = corpus.target.protected_values[
                target_base + target_start : target_base + target_end
            ]
            # The source phrase may be extended over unaligned words at either end.
            for start in range(low, max(high - max_length, -1), -1):
                if start < low and max_links[0, start] >= 0:
                    break
                for end in range(high + 1, min(start + max_length, source_length) + 1):
                    if end > high + 1 and max_links[0, end - 1] >= 0:
                        break
                    source_values = corpus.source.protected_values[
                        source_base + start : source_base + end
                    ]
                    if not _has_same_protected_values(source_values, target_values):
                        continue
                    if count < len(out):
                        pair = out[count]
                        pair.source_start, pair.source_length = source_base + start, end - start
                        pair.target_start = target_base + target_start
                        pair.target_length = target_end - target_start
                        before, after = target_start, target_end + 1  # columns of `grid`
                        pair.backward = _classify_orientation(
                            grid[start, before], grid[end + 1, before]
                        )
                        pair.forward = _classify_orientation(
                            grid[end + 1, after], grid[start, after]
                        )
                    count += 1
    return count


@kernel
def _extract_corpus(
    corpus: AlignedCorpus, max_length: int, scratch: _ExtractionScratch, out: Array
) -> int:
    """Fill `out`, and return the total number of occurrences, which may exceed `len(out)`."""
    grid, min_links, max_links = scratch
    source_offsets, target_offsets = corpus.source.words.offsets, corpus.target.words.offsets
    count = 0
    for sentence in range(len(source_offsets) - 1):
        source_length = source_offsets[sentence + 1] - source_offsets[sentence]
        target_length = target_offsets[sentence + 1] - target_offsets[sentence]
        for position in range(max(source_length, target_length)):
            min_links[0, position] = min_links[1, position] = _UNALIGNED
            max_links[0, position] = max_links[1, position] = -1
        for row in range(source_length + 2):
            for column in range(target_length + 2):
                grid[row, column] = False
        grid[0, 0] = grid[source_length + 1, target_length + 1] = True
        for link in range(corpus.links.offsets[sentence], corpus.links.offsets[sentence + 1]):
            i, j = corpus.links.values[link, 0], corpus.links.values[link, 1]
            grid[i + 1, j + 1] = True
            min_links[0, i], max_links[0, i] = min(min_links[0, i], j), max(max_links[0, i], j)
            min_links[1, j], max_links[1, j] = min(min_links[1, j], i), max(max_links[1, j], i)
        count = _extract_sentence(corpus, sentence, max_length, scratch, out, count)
    return count


def extract_phrase_pairs(corpus: AlignedCorpus, max_length: int) -> Array:
    """Return the OCCURRENCE records of the phrase pairs in `corpus` of up to `max_length` words.

    Pairs whose two sides differ in their protected values are excluded.
    """
    size = max(side.words.lengths.max(initial=0) for side in (corpus.source, corpus.target)) + 2
    scratch = _ExtractionScratch(np.empty((size, size), bool), *np.empty((2, 2, size), np.int64))
    out = np.empty(len(corpus.source.words.values) * max_length, OCCURRENCE)
    while (count := _extract_corpus(corpus, max_length, scratch, out)) > len(out):
        out = np.empty(count, OCCURRENCE)
    return out[:count]
