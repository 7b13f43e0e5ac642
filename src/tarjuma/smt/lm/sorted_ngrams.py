"""A back-off model as a sorted n-gram list: the output of estimation, and its quantized storage."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    compute_offsets,
    find_sorted,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.quantization import round_to_step
from tarjuma.smt.lm.model import NgramModel, build_ngram_model
from tarjuma.smt.lm.records import STATE, TRANSITION

_QUANTIZATION_SCALE = 12  # quantization steps per unit of natural log
_COMPACT_STEP = 1 / 8  # in nats


class SortedNgrams(NamedTuple):
    """A back-off model indexed by trie node, with natural logs.

    Node 0 is the empty n-gram, and holds the uniform probability.
    """

    keys: Array  # int64, sorted: the pair key of the prefix node and the last word
    length_starts: Array  # int64[order + 2]: the first node of each length, from length 0
    suffixes: Array  # the node of the n-gram without its first word
    log_probabilities: Array
    backoffs: Array  # log back-off weights of the nodes below the highest order

    def to_model(self, vocabulary_size: int) -> NgramModel:
        """Return the model for scoring ids below `vocabulary_size`.

        An id that occurs in no n-gram has the probability of UNKNOWN_ID.
        """
        return self._build_model(vocabulary_size, np.arange(len(self.keys)) < len(self.backoffs))

    def to_compact_model(self, vocabulary_size: int) -> NgramModel:
        """Return `to_model` with quantized logs and fewer states, for a Kneser-Ney estimate.

        An n-gram of two or more words without a continuation has a log back-off weight of 0, so it
        shares the state of its suffix (Li and Khudanpur 2008).
        """
        is_state = np.arange(len(self.keys)) < min(self.length_starts[2], len(self.backoffs))
        is_state[self.keys >> 32] = True
        quantized = self._replace(
            log_probabilities=round_to_step(self.log_probabilities, _COMPACT_STEP),
            backoffs=round_to_step(self.backoffs, _COMPACT_STEP),
        )
        return quantized._build_model(vocabulary_size, is_state)

    def _build_model(self, vocabulary_size: int, is_state: Array) -> NgramModel:
        """`is_state` is bool[nodes], and true for node 0 and for the prefix of every n-gram."""
        starts, state_nodes = self.length_starts, np.flatnonzero(is_state)
        transitions = np.zeros(len(self.keys), TRANSITION)
        next_states = transitions["next_state"]
        next_states[state_nodes] = np.arange(len(state_nodes))
        for start, stop in pairwise(starts[1:]):
            nodes = start + np.flatnonzero(~is_state[start:stop])
            next_states[nodes] = next_states[self.suffixes[nodes]]
        prefixes, words = unpack_pair_keys(self.keys)
        transitions["key"] = pack_pair_keys(next_states[prefixes], words)
        transitions["log_probability"] = self.log_probabilities
        unigrams = np.zeros(vocabulary_size, TRANSITION)
        unigrams["log_probability"] = self.backoffs[0] + self.log_probabilities[0]
        unigrams[self.keys[1 : starts[2]]] = transitions[1 : starts[2]]
        states = np.zeros(len(state_nodes), STATE)
        states["backoff"] = self.backoffs[state_nodes]
        states["suffix"] = next_states[self.suffixes[state_nodes]]
        return build_ngram_model(
            unigrams, transitions[starts[2] :], states, state_nodes.searchsorted(starts[1:])
        )

    def to_quantized_arrays(self) -> dict[str, Array]:
        """Return the arrays to save, with 8-bit logs: three to six bytes per n-gram.

        The vocabulary must have fewer than 65,536 words.
        """

        def quantize_logs(logs: Array) -> Array:
            steps: Array = np.clip(np.rint(-logs * _QUANTIZATION_SCALE), 0, 255).astype(np.uint8)
            return steps

        prefixes, words = unpack_pair_keys(self.keys[1:])
        return {
            "length_starts": self.length_starts,
            "followers": np.bincount(prefixes, minlength=len(self.backoffs)).astype(np.uint16),
            "words": words.astype(np.uint16),
            "log_probabilities": quantize_logs(self.log_probabilities),
            "backoffs": quantize_logs(self.backoffs),
        }

    @classmethod
    def from_quantized_arrays(
        cls, store: model_file.ArrayStore, vocabulary_size: int
    ) -> SortedNgrams:
        """Load and validate the quantized model in `store`, with ids below `vocabulary_size`."""
        component, starts = "an n-gram model", store.get_array("length_starts", np.int64)
        child_counts, words = (
            store.get_array("followers", np.uint16),
            store.get_array("words", np.uint16),
        )
        logs, backoffs = (
            store.get_array(name, np.uint8) for name in ("log_probabilities", "backoffs")
        )
        model_file.check_invariant(len(starts) >= 3, component)
        model_file.check_offsets(starts, len(starts) - 1, len(words) + 1, component)
        model_file.check_bounds(words, 0, vocabulary_size, component)
        model_file.check_invariant(
            len(logs) == starts[-1]
            and len(backoffs) == len(child_counts) == starts[-2]
            and np.array_equal(compute_offsets(child_counts)[starts[:-1]] + 1, starts[1:]),
            component,
        )
        prefixes = np.repeat(np.arange(len(child_counts)), child_counts)
        keys, suffixes = pack_pair_keys(prefixes, words), np.zeros(len(logs), np.int64)
        for start, end in zip(starts[2:-1] - 1, starts[3:] - 1, strict=True):
            suffix_keys = pack_pair_keys(suffixes[prefixes[start:end]], words[start:end])
            suffixes[start + 1 : end + 1] = find_sorted(keys[:start], suffix_keys) + 1
        return cls(
            np.append(0, keys),
            starts,
            suffixes,
            logs / -_QUANTIZATION_SCALE,
            backoffs / -_QUANTIZATION_SCALE,
        )
