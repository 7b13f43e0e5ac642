"""Mixture weights of several corpora, fitted to the dev set (Foster and Kuhn 2007)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, find_sorted, pack_pair_keys
from tarjuma.smt.phrases.table_builder import build_phrase_trie
from tarjuma.text.encoded_text import EncodedText

_EM_ITERATIONS = 30
_MIN_WEIGHT, _MAX_WEIGHT = 0.01, 10
_MIN_IN_DOMAIN_WEIGHT = 0.3
_WORD_LIST_WEIGHT = 0.1
_MAX_CORPUS_FEATURES = 8
_FEATURE_WEIGHT_PER_NAT = 0.4  # a feature's initial weight is this times log(domain weight)


def _extract_bigrams(sentences: Ragged) -> tuple[Array, Array]:
    """Return the pair key and the sentence index of every bigram in `sentences`."""
    rows = sentences.compute_row_indices()
    same_row = rows[1:] == rows[:-1]
    return pack_pair_keys(sentences.values[:-1], sentences.values[1:])[same_row], rows[1:][same_row]


def _fit_mixture(
    sentences: Ragged, domain_ids: Array, domain_count: int, dev_sentences: Ragged
) -> tuple[Array, Array]:
    """Fit a mixture of the domains' bigram distributions to `dev_sentences`, by EM.

    `domain_ids` has the domain of each of `sentences`. Return each domain's maximum-likelihood
    mixture weight, and its bigram count plus one.
    """
    dev_keys, dev_counts = np.unique(_extract_bigrams(dev_sentences)[0], return_counts=True)
    bigrams, rows = _extract_bigrams(sentences)
    dev_indices, bigram_domains = find_sorted(dev_keys, bigrams), domain_ids[rows]
    sizes = np.bincount(bigram_domains, minlength=domain_count) + 1
    cells = (dev_indices * domain_count + bigram_domains)[dev_indices >= 0]
    frequencies = (
        np.bincount(cells, minlength=len(dev_keys) * domain_count).reshape(-1, domain_count) / sizes
    )
    is_seen, mixture = frequencies.any(axis=1), sizes / sizes.sum()
    for _ in range(_EM_ITERATIONS if is_seen.any() else 0):
        joint = frequencies[is_seen] * mixture
        mixture = (joint * (dev_counts[is_seen] / joint.sum(axis=1))[:, None]).sum(axis=0) + 1e-9
        mixture /= mixture.sum()
    return mixture, sizes


class DomainWeights(NamedTuple):
    """The domain of each target line, and the weight of each domain.

    The domains are, in order: each corpus, all dictionaries together, and each monolingual file.
    """

    domain_ids: Array  # int32[target lines]
    weights: Array  # float32[domains]: of a line, relative to a line of the main corpus
    features: dict[str, int]  # the phrase table's provenance features, each with its domain

    @classmethod
    def from_single_domain(cls, line_count: int) -> DomainWeights:
        """Return uniform weights for `line_count` lines."""
        return cls(np.zeros(line_count, np.int32), np.ones(1, np.float32), {})

    @classmethod
    def fit(
        cls,
        line_counts: Sequence[int],
        corpus_count: int,
        targets: Ragged,
        rows: Array,
        dev_targets: Ragged,
    ) -> DomainWeights:
        """Weight each domain by the similarity of its `rows` of `targets` to `dev_targets`.

        `line_counts` has each domain's number of lines in `targets`. The first `corpus_count`
        domains are corpora; the main one is that with the largest mixture weight.
        """
        domain_ids = np.repeat(np.arange(len(line_counts), dtype=np.int32), line_counts)
        rows = rows[domain_ids[rows] != corpus_count]  # the dictionaries have a fixed weight
        mixture, sizes = _fit_mixture(
            targets.take(rows), domain_ids[rows], len(line_counts), dev_targets
        )
        main = int(mixture[:corpus_count].argmax())
        weights = np.clip(mixture / sizes * sizes[main] / mixture[main], _MIN_WEIGHT, _MAX_WEIGHT)
        weights[corpus_count] = 1
        secondary = sorted(
            set(range(corpus_count)) - {main}, key=lambda domain: (-line_counts[domain], domain)
        )
        features = {f"corpus_{domain + 1}": domain for domain in secondary[:_MAX_CORPUS_FEATURES]}
        features |= {"dictionary": corpus_count} if line_counts[corpus_count] else {}
        return cls(domain_ids, weights.astype(np.float32), features)

    def with_word_lists(self, rows: Array) -> DomainWeights:
        """Return a copy in which the dictionary `rows` form a last domain, with a low weight."""
        if not len(rows):
            return self
        domain_ids = self.domain_ids.copy()
        domain_ids[rows] = len(self.weights)
        features = self.features | {"word_list": len(self.weights)}
        features = {name: domain for name, domain in features.items() if domain in domain_ids}
        return DomainWeights(
            domain_ids, np.append(self.weights, np.float32(_WORD_LIST_WEIGHT)), features
        )

    def get_line_weights(self, rows: Array) -> Array:
        """Return float32[rows], the weight of each line's domain."""
        weights: Array = self.weights[self.domain_ids[rows]]
        return weights

    def attach_line_weights(self, text: EncodedText) -> EncodedText:
        """Return `text`, whose lines are the first rows, with their weights.

        Its vocabulary order and its spellings then follow the weighted counts.
        """
        if len(self.weights) == 1:
            return text
        return replace(text, line_weights=self.get_line_weights(np.arange(text.form_ids.row_count)))

    def deduplicate_word_lists(self, rows: Array, targets: Ragged) -> Array:
        """Return `rows` without the word list entries that repeat an earlier entry's target.

        Such repetitions are no evidence of frequency.
        """
        entry_rows = rows[self.domain_ids[rows] == self.features.get("word_list", -1)]
        _, first_indices = np.unique(
            build_phrase_trie(targets.take(entry_rows))[1], return_index=True
        )
        kept_rows: Array = rows[~np.isin(rows, np.delete(entry_rows, first_indices))]
        return kept_rows

    def select_in_domain(self, rows: Array) -> Array:
        """Return those of `rows` whose domain is similar to the dev set."""
        in_domain_rows: Array = rows[self.get_line_weights(rows) >= _MIN_IN_DOMAIN_WEIGHT]
        return in_domain_rows

    def count_words(self, sentences: Ragged, rows: Array, vocabulary_size: int) -> Array:
        """Return int32[vocabulary_size], the weighted counts in `sentences`, which are `rows`."""
        weights = np.repeat(self.get_line_weights(rows), sentences.lengths)
        return np.bincount(sentences.values, weights, vocabulary_size).round().astype(np.int32)

    def compute_feature_masks(self, rows: Array) -> dict[str, Array]:
        """Return bool[rows] for each provenance feature: whether the row is in its domain."""
        return {name: self.domain_ids[rows] == domain for name, domain in self.features.items()}

    def get_initial_weights(self) -> dict[str, float]:
        """Return the untuned weight of each provenance feature."""
        return {
            name: round(_FEATURE_WEIGHT_PER_NAT * float(np.log(self.weights[domain])), 6)
            for name, domain in self.features.items()
        }
