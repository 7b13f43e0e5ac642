"""The compact file layout of an n-gram automaton, without hash slots, state ids or word ids.

The transitions are listed in key order, from those of state 0, which has one per word id. Each of
the others is identified by the index of its word among the transitions of its state's suffix
(context-based remapping; Pibiri and Venturini 2017). The model must therefore contain the suffix of
each of its n-grams, as every Kneser-Ney estimate does.
"""

from itertools import pairwise

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.storage import model_file
from tarjuma.smt.lm.records import STATE, TRANSITION

_COMPONENT_NAME = "the language model"
_MAX_ORDER = 99


def is_packed(store: model_file.ArrayStore) -> bool:
    """Return whether `store` has the arrays of `pack_automaton`."""
    return "suffix_ranks" in store.arrays


def pack_automaton(
    unigrams: Array, slots: Array, states: Array, states_up_to: Array
) -> dict[str, Array]:
    """Return the packed arrays, by name, of the NgramModel with these fields."""
    slot_indices = np.flatnonzero(slots["key"])
    slot_indices = slot_indices[np.argsort(slots["key"][slot_indices])]
    transitions = np.concatenate([unigrams, slots[slot_indices]])
    keys, next_states = transitions["key"].copy(), transitions["next_state"]
    keys[: len(unigrams)] = np.arange(len(unigrams))
    contexts, words = unpack_pair_keys(keys)
    child_counts = np.bincount(contexts, minlength=len(states))
    suffixes = states["suffix"][contexts[len(unigrams) :]]
    suffix_indices = keys.searchsorted(pack_pair_keys(suffixes, words[len(unigrams) :]))
    # State ids are in key order, so a state's own n-gram is the first transition that enters it.
    is_state = np.diff(np.maximum.accumulate(next_states), prepend=0) > 0
    return {
        "is_observed": (unigrams["key"] > 0).astype(np.uint8),
        "is_state": is_state.astype(np.uint8),
        "child_counts": child_counts.astype(np.int32),
        "suffix_ranks": (suffix_indices - compute_offsets(child_counts)[suffixes]).astype(np.int32),
        "log_probabilities": transitions["log_probability"],
        "backoffs": states["backoff"],
        "states_up_to": states_up_to,
    }


def unpack_automaton(store: model_file.ArrayStore) -> tuple[Array, Array, Array, Array]:
    """Validate the packed arrays in `store`, and return the arguments of `build_ngram_model`."""
    is_observed, is_state = (
        store.get_array(name, np.uint8) > 0 for name in ("is_observed", "is_state")
    )
    child_counts, ranks = (
        store.get_array(name, np.int32) for name in ("child_counts", "suffix_ranks")
    )
    logs, backoffs = (
        store.get_array(name, np.float32) for name in ("log_probabilities", "backoffs")
    )
    states_up_to, vocabulary_size = store.get_array("states_up_to", np.int64), len(is_observed)
    child_offsets = compute_offsets(child_counts)
    model_file.check_offsets(child_offsets, len(backoffs), len(logs), _COMPONENT_NAME)
    model_file.check_invariant(
        len(is_state) == len(logs) == vocabulary_size + len(ranks)
        and len(backoffs) == is_state.sum() + 1
        and child_counts[0] == vocabulary_size
        and 1 < len(states_up_to) <= _MAX_ORDER + 1
        and states_up_to[0] == 1
        and states_up_to[-2] == states_up_to[-1] == len(backoffs),
        _COMPONENT_NAME,
    )
    transitions, states = np.zeros(len(logs), TRANSITION), np.zeros(len(backoffs), STATE)
    transitions["log_probability"], states["backoff"] = logs, backoffs
    keys, next_states = transitions["key"], transitions["next_state"]
    keys[:vocabulary_size] = np.arange(vocabulary_size)
    first_context = 0
    for stop_context, stop_state in pairwise(states_up_to):
        level = slice(child_offsets[first_context], child_offsets[stop_context])
        if first_context:
            contexts = np.arange(first_context, stop_context, dtype=np.int32)
            contexts = contexts.repeat(child_counts[first_context:stop_context])
            suffixes = states["suffix"][contexts]
            level_ranks = ranks[level.start - vocabulary_size : level.stop - vocabulary_size]
            model_file.check_invariant(
                ((level_ranks >= 0) & (level_ranks < child_counts[suffixes])).all(), _COMPONENT_NAME
            )
            suffix_indices = child_offsets[suffixes] + level_ranks
            keys[level] = pack_pair_keys(contexts, keys[suffix_indices].astype(np.int32))
            next_states[level] = next_states[suffix_indices]
        state_indices = level.start + np.flatnonzero(is_state[level])
        model_file.check_invariant(len(state_indices) == stop_state - stop_context, _COMPONENT_NAME)
        states["suffix"][stop_context:stop_state] = next_states[state_indices]
        next_states[state_indices] = np.arange(stop_context, stop_state)
        first_context = stop_context
    keys[:vocabulary_size] *= is_observed
    return transitions[:vocabulary_size].copy(), transitions[vocabulary_size:], states, states_up_to
