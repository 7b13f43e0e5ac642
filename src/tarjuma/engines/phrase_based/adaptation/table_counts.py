"""Counts from a model's phrase table, which are combined with the counts of its corrections."""

from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.runtime.arrays import Array, concatenate_ranges, find_sorted, pack_pair_keys
from tarjuma.smt.phrases.extraction import AlignedCorpus

_MIN_UNALIGNED_PROBABILITY = 1e-4


class PhraseTableCounts(NamedTuple):
    """The counts of a phrase table's source phrases and of its single-word entries."""

    source_phrase_counts: Array  # by trie node: the count of its source phrase
    word_pairs: Array  # int64, sorted: keys of the entries with one source and one target word
    word_pair_counts: Array  # parallel to `word_pairs`, with a final 0 for index -1
    word_totals: tuple[Array, Array]  # the sums of those counts by source and by target word ID

    @classmethod
    def from_model(cls, model: PhraseBasedModel) -> PhraseTableCounts:
        """Collect the counts from `model.table`."""
        table = model.table
        counts = table.counts[:, 0]
        phrase_counts = np.diff(np.append(0, counts.cumsum(dtype=np.float64))[table.entry_offsets])
        word_ids = table.source_keys[table.source_keys >> 32 == 0]  # single words sort first
        sizes = np.diff(table.entry_offsets[1 : len(word_ids) + 2])
        entries = concatenate_ranges(table.entry_offsets[1 : len(word_ids) + 1], sizes)
        is_single_word = table.word_offsets[entries + 1] - table.word_offsets[entries] == 1
        entries, sources = entries[is_single_word], np.repeat(word_ids, sizes)[is_single_word]
        targets = table.words[table.word_offsets[entries]]
        order = np.argsort(keys := pack_pair_keys(sources, targets))
        word_totals = (
            np.bincount(sources, counts[entries], len(model.source_vocabulary)),
            np.bincount(targets, counts[entries], len(model.target_vocabulary)),
        )
        return cls(phrase_counts, keys[order], np.append(counts[entries][order], 0), word_totals)

    def compute_lexical_weights(self, corpus: AlignedCorpus) -> list[Array]:
        """Return the log lexical weight (Koehn et al. 2003) of each token of each `corpus` side.

        Each link of `corpus` adds 1 to the table's count of its word pair.
        """
        word_ids, link_indices = (
            (corpus.source.words.values, corpus.target.words.values),
            corpus.get_link_token_indices(),
        )
        link_words = [ids[indices] for ids, indices in zip(word_ids, link_indices, strict=True)]
        pair_counts = (
            self.word_pair_counts[find_sorted(self.word_pairs, pack_pair_keys(*link_words))] + 1
        )
        weights = []
        for side, totals in enumerate(self.word_totals):
            probabilities = pair_counts / (self.word_totals[1 - side][link_words[1 - side]] + 2)
            size = len(word_ids[side])
            link_counts = np.bincount(link_indices[side], minlength=size)
            means = np.bincount(link_indices[side], probabilities, size) / np.maximum(
                link_counts, 1
            )
            unigrams = totals[word_ids[side]] / (totals.sum() + 1) + _MIN_UNALIGNED_PROBABILITY
            weights.append(np.log(np.where(link_counts, means, unigrams)))
        return weights
