"""A back-off n-gram model as an automaton. A state is the longest known suffix of the history.

Probabilities are natural logs. State 0 is the empty history, and shorter histories have lower ids.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, set_read_only
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import hash_to_slot, make_array_view_intrinsic, prefetch
from tarjuma.runtime.storage import model_file
from tarjuma.smt.lm.packing import is_packed, unpack_automaton
from tarjuma.smt.lm.records import STATE, TRANSITION
from tarjuma.text.vocabulary import END_ID, START_ID

_SLOTS_PER_TRANSITION = 1.6
_view_transitions = make_array_view_intrinsic(TRANSITION)
_view_states = make_array_view_intrinsic(STATE)
_view_int64 = make_array_view_intrinsic(np.int64)


class NgramModel(NamedTuple):
    """An n-gram model for scoring. The field names are the array names in model files."""

    unigrams: Array  # TRANSITION[vocabulary]: from state 0, indexed by word id
    transitions: Array  # TRANSITION[slots]: from the other states, hashed with linear probing
    states: Array  # STATE[states]
    states_up_to: Array  # int64[order + 1]: at n, the number of states with at most n words

    @property
    def order(self) -> int:
        return len(self.states_up_to) - 1

    def score(
        self, sequences: Ragged, add_boundaries: bool = True, token_scores: Array | None = None
    ) -> Array:
        """Return float64[rows], the log probability of each row of `sequences`.

        With `add_boundaries`, a row is conditioned on START and followed by END. `token_scores`,
        float64 and parallel to `sequences.values`, receives the log probability of each token.
        """
        scores, words = np.empty(sequences.row_count), set_read_only(sequences.values[:])
        token_scores = np.empty(0) if token_scores is None else token_scores
        _score_rows(
            self, words, set_read_only(sequences.offsets[:]), add_boundaries, scores, token_scores
        )
        return scores

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to save, by name."""
        return self._asdict()

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore, vocabulary_size: int) -> NgramModel:
        """Load and validate the model in `store`, which must have `vocabulary_size` unigrams."""
        if is_packed(store):
            model = build_ngram_model(*unpack_automaton(store))
        else:
            model = cls(
                store.get_array("unigrams", TRANSITION),
                store.get_array("transitions", TRANSITION),
                store.get_array("states", STATE),
                store.get_array("states_up_to", np.int64),
            )
        component = "the language model"
        model_file.check_invariant(
            len(model.unigrams) == vocabulary_size and model.order >= 1, component
        )
        model_file.check_invariant(model.states_up_to[-1] == len(model.states), component)
        model_file.check_sorted(model.states_up_to, component)
        model_file.check_invariant(_is_valid_model(model), component)
        return model


def get_model_addresses(models: Sequence[NgramModel]) -> Array:
    """Return int64[models, 4, 2], the address and length of each array of `models`.

    The caller must keep `models` alive. Kernels take this array instead of a tuple, so that they
    compile once for any number of models.
    """
    return np.array([[(array.ctypes.data, len(array)) for array in model] for model in models])


@inlined
def get_model_view(model_addresses: Array, index: int) -> NgramModel:
    """Return a view of model `index` in `model_addresses`, from `get_model_addresses`."""
    return NgramModel(
        _view_transitions(model_addresses[index, 0, 0], model_addresses[index, 0, 1]),
        _view_transitions(model_addresses[index, 1, 0], model_addresses[index, 1, 1]),
        _view_states(model_addresses[index, 2, 0], model_addresses[index, 2, 1]),
        _view_int64(model_addresses[index, 3, 0], model_addresses[index, 3, 1]),
    )


def build_ngram_model(
    unigrams: Array, transitions: Array, states: Array, states_up_to: Array
) -> NgramModel:
    """Return a read-only model with `transitions` hashed. Sets `followers` in `states` in place."""
    slots = np.zeros(int(len(transitions) * _SLOTS_PER_TRANSITION) + 1, TRANSITION)
    _insert_transitions(transitions, slots, states)
    return NgramModel(*map(set_read_only, (unigrams, slots, states, states_up_to)))


@kernel
def _insert_transitions(transitions: Array, slots: Array, states: Array) -> None:
    for index in range(len(transitions)):
        prefetch(
            slots, hash_to_slot(transitions[min(index + 16, len(transitions) - 1)].key, len(slots))
        )
        key = transitions[index].key
        slot = hash_to_slot(key, len(slots))
        while slots[slot].key != 0:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        slots[slot] = transitions[index]
        states[key >> 32].followers |= 1 << (key & 63)


@kernel
def _is_valid_model(model: NgramModel) -> bool:
    """Return whether `score_word` stays in bounds, terminates and returns finite scores."""
    state_count = len(model.states)
    is_valid, has_empty_slot = True, False
    for table in (model.unigrams, model.transitions):
        has_empty_slot = False
        for index in range(len(table)):
            entry = table[index]
            is_valid &= (entry.next_state >= 0) & (entry.next_state < state_count)
            is_valid &= abs(entry.log_probability) < 1e6
            has_empty_slot |= entry.key == 0
    for state in range(1, state_count):
        record = model.states[state]
        is_valid &= (record.suffix >= 0) & (record.suffix < state) & (abs(record.backoff) < 1e6)
    return is_valid and has_empty_slot


@inlined
def get_start_state(model: NgramModel) -> int:
    """Return the state of `model` at the beginning of a sentence."""
    state: int = model.unigrams[START_ID].next_state
    return state


@inlined
def prefetch_transition(model: NgramModel, state: int, word: int) -> None:
    """Prefetch the hash slot that `score_word` will read for `state` and `word`."""
    prefetch(model.transitions, hash_to_slot((state << 32) | word, len(model.transitions)))


@inlined
def score_word(model: NgramModel, state: int, word: int) -> tuple[float, int]:
    """Return the log probability of `word` in `state`, and the next state."""
    backoff = 0.0
    while state != 0:
        record = model.states[state]
        if (record.followers >> (word & 63)) & 1:
            key = (state << 32) | word
            slot = hash_to_slot(key, len(model.transitions))
            while model.transitions[slot].key != 0:
                transition = model.transitions[slot]
                if transition.key == key:
                    return backoff + transition.log_probability, transition.next_state
                slot = slot + 1 if slot + 1 < len(model.transitions) else 0
        backoff += record.backoff
        state = record.suffix
    unigram = model.unigrams[word]
    return backoff + unigram.log_probability, unigram.next_state


@kernel
def _score_rows(
    model: NgramModel,
    words: Array,
    offsets: Array,
    add_boundaries: bool,
    scores: Array,
    token_scores: Array,
) -> None:
    for row in range(len(scores)):
        state = get_start_state(model) if add_boundaries else 0
        total = 0.0
        for position in range(offsets[row], offsets[row + 1] + add_boundaries):
            word = words[position] if position < offsets[row + 1] else END_ID
            log_probability, state = score_word(model, state, word)
            total += log_probability
            if position < min(offsets[row + 1], len(token_scores)):
                token_scores[position] = log_probability
        scores[row] = total
