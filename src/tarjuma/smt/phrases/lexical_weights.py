"""Lexical weights (Koehn et al. 2003), counted shard by shard."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, pack_pair_keys
from tarjuma.runtime.jit.hash_index import KeyIndex
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.storage.spill import KeyedSums, merge_keyed_sums, sum_by_key
from tarjuma.smt.phrases.extraction import AlignedCorpus


def _get_word_ids(corpus: AlignedCorpus) -> list[Array]:
    return [corpus.source.words.values, corpus.target.words.values]


def _compute_link_keys(corpus: AlignedCorpus) -> tuple[tuple[Array, Array], Array]:
    """Return the source and target token index of each link, and the pair key of its words."""
    link_tokens = corpus.get_link_token_indices()
    return link_tokens, pack_pair_keys(
        *map(np.take, _get_word_ids(corpus), link_tokens, strict=True)
    )


class LexicalWeights(NamedTuple):
    """The word translation counts of an aligned corpus. The lists hold source, then target."""

    pair_index: KeyIndex  # over the pair keys of linked words
    pair_counts: Array
    word_counts: list[Array]
    null_probabilities: list[Array]  # w(word | null)

    @classmethod
    def from_corpus(
        cls,
        corpus: AlignedCorpus,
        sentence_weights: Array,
        shard_ranges: Sequence[range],
        executor: Executor,
    ) -> LexicalWeights:
        """Count `corpus` with `sentence_weights`, in one task per range of `shard_ranges`."""
        word_counts, null_counts = (
            [np.zeros(words.max(initial=0) + 1) for words in _get_word_ids(corpus)]
            for _ in range(2)
        )

        def count_shard(rows: range) -> tuple[KeyedSums, list[tuple[Array, Array, Array]]]:
            shard = corpus.slice(rows)
            weights = sentence_weights[rows.start : rows.stop].astype(float)
            link_tokens, keys = _compute_link_keys(shard)
            sides = [
                (words.values, np.repeat(weights, words.lengths), np.delete(words.values, tokens))
                for words, tokens in zip(
                    (side.words for side in shard[:2]), link_tokens, strict=True
                )
            ]
            return sum_by_key(keys, np.repeat(weights, shard.links.lengths)), sides

        def iterate_pair_counts() -> Iterator[KeyedSums]:
            for pair_counts, sides in executor.map(count_shard, shard_ranges):
                for side, (words, token_weights, unaligned_words) in enumerate(sides):
                    np.add.at(word_counts[side], words, token_weights)
                    np.add.at(null_counts[side], unaligned_words, 1.0)
                yield pair_counts

        keys, link_counts = merge_keyed_sums(iterate_pair_counts())
        return cls(
            KeyIndex.from_keys(keys),
            link_counts,
            word_counts,
            [counts / max(counts.sum(), 1) for counts in null_counts],
        )

    def compute_cumulative_logs(self, shard: AlignedCorpus) -> Iterator[Array]:
        """Yield float64[tokens + 1] for each side of `shard`: prefix sums of token log weights.

        A token's weight is the mean of w(word | linked word) over its links, or w(word | null).
        It is the same in every phrase pair that contains the token.
        """
        (link_tokens, keys), words = _compute_link_keys(shard), _get_word_ids(shard)
        joint_counts = self.pair_counts[self.pair_index.find(keys)]
        for side, opposite in ((0, 1), (1, 0)):
            weights = (
                joint_counts / self.word_counts[opposite][words[opposite][link_tokens[opposite]]]
            )
            link_counts = np.bincount(link_tokens[side], minlength=len(words[side]))
            means = np.bincount(link_tokens[side], weights, len(link_counts)) / np.maximum(
                link_counts, 1
            )
            means[link_counts == 0] = self.null_probabilities[side][words[side][link_counts == 0]]
            yield np.concatenate([[0.0], np.cumsum(np.log(means))])
