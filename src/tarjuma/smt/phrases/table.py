"""The phrase table: a trie of source phrases, each with a contiguous range of scored entries."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, find_sorted, pack_pair_keys, set_read_only
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.storage import model_file

PHRASE_FEATURES = ("phrase_inverse", "lexical_inverse", "phrase_direct", "lexical_direct")
MAX_PHRASE_LENGTH = 16  # the number of bits in a link mask


@kernel
def _match_spans(
    keys: Array, entry_offsets: Array, words: Array, offsets: Array, spans: Array
) -> int:
    """Fill `spans` with the result of `PhraseTable.find_matches`, and return the span count."""
    count = 0
    for row in range(len(offsets) - 1):
        for start in range(offsets[row], offsets[row + 1]):
            node = 0
            for end in range(start + 1, min(start + MAX_PHRASE_LENGTH, offsets[row + 1]) + 1):
                key, low, high = node << 32 | words[end - 1], 0, len(keys)
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
                if low == len(keys) or keys[low] != key:
                    break
                node = low + 1
                spans[count, 0], spans[count, 1], spans[count, 2] = start, end, node
                count += entry_offsets[node + 1] > entry_offsets[node]
    return count


@dataclass(frozen=True)
class PhraseTable:
    """A phrase table. An entry is one translation of one source phrase; scores are natural logs.

    The field names are the array names in model files.
    """

    source_keys: Array  # int64[nodes - 1]: as NgramTrie.keys
    entry_offsets: Array  # int64[nodes + 1]: the range of entries of each node
    ranking: Array  # int32[entries]: the entry ids of each range, best first
    word_offsets: Array  # int64[entries + 1]: offsets into `words` and `links`
    words: Array  # int32: target word ids
    links: Array  # uint16: per target word, a bit for each linked position of the source phrase
    features: Array  # float32[entries, feature_names]
    reordering: Array  # float32[entries, 6]: monotone, swap, discontinuous; backward then forward
    counts: Array  # float32[entries, 2]: the count of the pair, and of its target phrase
    feature_names: tuple[str, ...] = PHRASE_FEATURES  # always starts with PHRASE_FEATURES

    def __len__(self) -> int:
        return len(self.ranking)

    @property
    def targets(self) -> Ragged:
        """The target phrase of each entry."""
        return Ragged(self.words, self.word_offsets)

    def find_matches(self, sentences: Ragged) -> Array:
        """Return int64[spans, 3]: the start, end and node of each span that has entries.

        The starts and ends are indices into `sentences.values`.
        """
        spans = np.empty((len(sentences.values) * MAX_PHRASE_LENGTH, 3), np.int64)
        words = sentences.values.astype(np.int32)
        trie = set_read_only(self.source_keys[:]), set_read_only(self.entry_offsets[:])
        return spans[
            : _match_spans(*trie, words, set_read_only(sentences.offsets[:]), spans)
        ].copy()

    def find_nodes(self, phrases: Ragged) -> Array:
        """Return the trie node of each of `phrases`, or node 0, which has no entries, if absent."""
        nodes, lengths = np.zeros(phrases.row_count, np.int64), phrases.lengths
        rows, position = np.flatnonzero(lengths), 0
        while len(rows):
            keys = pack_pair_keys(nodes[rows], phrases.values[phrases.offsets[rows] + position])
            nodes[rows], position = find_sorted(self.source_keys, keys) + 1, position + 1
            rows = rows[(nodes[rows] > 0) & (lengths[rows] > position)]
        return nodes

    def find_entries(self, phrase: Sequence[int]) -> Array:
        """Return the entry ids of the source `phrase`, best first."""
        node = 0
        for word in phrase:
            key = node << 32 | word
            node = int(self.source_keys.searchsorted(key)) + 1
            if node > len(self.source_keys) or self.source_keys[node - 1] != key:
                return self.ranking[:0]
        return self.ranking[self.entry_offsets[node] : self.entry_offsets[node + 1]]

    def rank_entries(self, scores: Array) -> PhraseTable:
        """Return a copy whose `ranking` is by descending `scores`, which has one per entry."""
        nodes = Ragged(self.ranking, self.entry_offsets).compute_row_indices()
        # Non-negative float32 values sort in the same order as their bit patterns.
        costs = (scores.max(initial=0) - scores).astype(np.float32).view(np.int32)
        ranking = np.argsort(pack_pair_keys(nodes, costs), kind="stable")
        return replace(self, ranking=ranking.astype(np.int32))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to save, by name."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return arrays | {"feature_names": model_file.pack_strings(self.feature_names)}

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore, target_vocabulary_size: int) -> PhraseTable:
        """Load and validate the table in `store`, with word ids below `target_vocabulary_size`."""
        table = cls(
            store.get_array("source_keys", np.int64),
            store.get_array("entry_offsets", np.int64),
            store.get_array("ranking", np.int32),
            store.get_array("word_offsets", np.int64),
            store.get_array("words", np.int32),
            store.get_array("links", np.uint16),
            store.get_array("features", np.float32, 2),
            store.get_array("reordering", np.float32, 2),
            store.get_array("counts", np.float32, 2),
            tuple(store.get_strings("feature_names"))
            if "feature_names" in store.arrays
            else PHRASE_FEATURES,
        )
        component, entry_count = "the phrase table", len(table)
        model_file.check_offsets(
            table.entry_offsets, len(table.source_keys) + 1, entry_count, component
        )
        model_file.check_offsets(table.word_offsets, entry_count, len(table.words), component)
        model_file.check_sorted(table.source_keys, component)
        model_file.check_bounds(table.ranking, 0, entry_count, component)
        model_file.check_bounds(table.words, 0, target_vocabulary_size, component)
        model_file.check_invariant(len(table.links) == len(table.words), component)
        model_file.check_invariant(
            table.feature_names[: len(PHRASE_FEATURES)] == PHRASE_FEATURES, component
        )
        for array, width in ((table.features, len(table.feature_names)), (table.reordering, 6)):
            model_file.check_invariant(array.shape == (entry_count, width), component)
        return table
