"""The operation sequence model (Durrani et al. 2013): an n-gram model over translation operations.

In target order, each operation jumps in the source, generates a target word from the source words
that it is linked to (possibly none), or skips an unlinked source word. Jumps are distinguished by
distance, whereas the paper counts open gaps.

A jump has a fixed symbol. Every other operation is first encoded as a negative hash of its words,
and its symbol is derived from the slot of that hash in the model's hash table.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, set_read_only
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import extend_hash, find_slot
from tarjuma.runtime.jit.numba_internals import count_trailing_zeros
from tarjuma.runtime.storage.model_file import ArrayStore, check_invariant
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID
lazy from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney

OPERATION_FEATURE = "operations"  # the feature name
_NGRAM_ORDER = 5
MAX_JUMP_DISTANCE = 4  # longer jumps are clamped to this
ZERO_JUMP_SYMBOL = len(RESERVED_FORMS) + MAX_JUMP_DISTANCE  # a jump by d has this symbol plus d
_FIRST_HASHED_SYMBOL = ZERO_JUMP_SYMBOL + MAX_JUMP_DISTANCE + 1
_SIGN_BIT = -(1 << 63)


class OptionOperations(NamedTuple):
    """The operations within each option. The decoder adds the jump into the option."""

    symbols: Ragged
    entry_offsets: Array  # int32[options]: its first linked token, relative to the span's start
    exit_offsets: Array  # int32[options]: its final source cursor, relative to the span's end


class _AlignedSegments(NamedTuple):
    """Word-aligned translations of source ranges: whole sentences, or options."""

    source_ids: Array  # int32[tokens]
    bounds: Array  # int64[segments, 2]: the start and the exclusive end in `source_ids`
    targets: Ragged
    link_bases: Array  # int64, parallel to targets.values: an index into `source_ids`
    link_masks: Array  # uint16, parallel to targets.values: bit k links to token link_base + k


@inlined
def get_jump_symbol(distance: int) -> int:
    """Return the symbol of a jump by `distance` source tokens."""
    return ZERO_JUMP_SYMBOL + max(-MAX_JUMP_DISTANCE, min(distance, MAX_JUMP_DISTANCE))


@inlined
def _skip_unlinked_tokens(
    segments: _AlignedSegments, is_consumed: Array, cursor: int, end: int, codes: Array, count: int
) -> tuple[int, int]:
    """Append a skip to `codes` for each unlinked token at `cursor`; return `cursor` and `count`."""
    while cursor < end and not is_consumed[cursor]:
        codes[count] = extend_hash(-1, segments.source_ids[cursor]) | _SIGN_BIT
        is_consumed[cursor] = True
        cursor, count = cursor + 1, count + 1
    return cursor, count


@kernel
def _write_operation_codes(
    segments: _AlignedSegments, is_sentence: bool, is_consumed: Array, output: OptionOperations
) -> None:
    """Write the jump symbols and operation hashes of each segment to `output`.

    The first jump is an operation if `is_sentence`, and otherwise becomes the entry offset.
    `is_consumed` is scratch, bool[tokens]: whether a token is linked or has been skipped.
    """
    codes, count = output.symbols.values, 0
    for row in range(len(segments.bounds)):
        start, end = segments.bounds[row, 0], segments.bounds[row, 1]
        next_word, word_end = segments.targets.offsets[row], segments.targets.offsets[row + 1]
        for token in range(start, end):
            is_consumed[token] = False
        for word in range(next_word, word_end):
            for token in range(segments.link_bases[word], min(end, segments.link_bases[word] + 16)):
                is_consumed[token] |= (
                    segments.link_masks[word] >> (token - segments.link_bases[word])
                ) & 1 != 0
        cursor, count = _skip_unlinked_tokens(segments, is_consumed, start, end, codes, count)
        previous_link, output.entry_offsets[row] = -1, 0
        for word in range(next_word, word_end):
            if not segments.link_masks[word]:
                continue
            first_link = segments.link_bases[word] + count_trailing_zeros(
                np.int64(segments.link_masks[word])
            )
            if previous_link < 0 and not is_sentence:
                output.entry_offsets[row] = first_link - cursor
            elif first_link != previous_link and first_link != cursor:
                codes[count], count = get_jump_symbol(first_link - cursor), count + 1
            for unlinked_word in range(next_word, word):
                codes[count] = extend_hash(0, segments.targets.values[unlinked_word]) | _SIGN_BIT
                count += 1
            code, last_link = extend_hash(0, segments.targets.values[word]), first_link
            for token in range(first_link, min(end, segments.link_bases[word] + 16)):
                if (segments.link_masks[word] >> (token - segments.link_bases[word])) & 1:
                    code, last_link = extend_hash(code, segments.source_ids[token]), token
            codes[count], count, next_word = code | _SIGN_BIT, count + 1, word + 1
            if first_link != previous_link or last_link >= cursor:
                cursor, count = _skip_unlinked_tokens(
                    segments, is_consumed, last_link + 1, end, codes, count
                )
            previous_link = first_link
        for unlinked_word in range(next_word, word_end):
            codes[count] = extend_hash(0, segments.targets.values[unlinked_word]) | _SIGN_BIT
            count += 1
        output.exit_offsets[row], output.symbols.offsets[row + 1] = cursor - end, count


def _encode_operations(segments: _AlignedSegments, is_sentence: bool) -> OptionOperations:
    """Return the operations of `segments`, with int64 codes in place of symbols."""
    segment_count = len(segments.bounds)
    capacity = 2 * len(segments.link_masks) + int(np.diff(segments.bounds).sum())
    codes = Ragged(np.empty(capacity, np.int64), np.zeros(segment_count + 1, np.int64))
    output = OptionOperations(
        codes, np.empty(segment_count, np.int32), np.empty(segment_count, np.int32)
    )
    _write_operation_codes(segments, is_sentence, np.empty(len(segments.source_ids), bool), output)
    return output._replace(symbols=Ragged(codes.values[: codes.offsets[-1]], codes.offsets))


@kernel
def _insert_codes(codes: Array, slots: Array) -> None:
    for code in codes:
        slots[find_slot(slots, code)] = code


@kernel
def _write_symbols(codes: Array, slots: Array, symbols: Array) -> None:
    for index in range(len(codes)):
        symbols[index] = codes[index]
        if codes[index] < 0:
            slot = find_slot(slots, codes[index])
            symbols[index] = _FIRST_HASHED_SYMBOL + slot if slots[slot] else UNKNOWN_ID


def _look_up_symbols(codes: Ragged, slots: Array) -> Ragged:
    """Return the symbol of each code. A hash that is not in `slots` is the unknown symbol."""
    symbols = np.empty(len(codes.values), np.int32)
    _write_symbols(codes.values, slots, symbols)
    return Ragged(symbols, codes.offsets)


class OperationSequenceModel(NamedTuple):
    """The operation vocabulary and the n-gram model over it."""

    slots: Array  # int64: the hash table of operation hashes; 0 marks an empty slot
    ngrams: NgramModel

    @classmethod
    def train(cls, corpus: AlignedCorpus) -> OperationSequenceModel:
        """Return the model estimated from the word-aligned `corpus`."""
        source_ids, offsets = corpus.source.words
        link_bases, link_masks = corpus.compute_link_masks()
        bounds = np.column_stack([offsets[:-1], offsets[1:]])
        segments = _AlignedSegments(
            source_ids, bounds, corpus.target.words, link_bases.astype(np.int64), link_masks
        )
        codes = _encode_operations(segments, is_sentence=True).symbols
        unique_hashes = np.unique(codes.values[codes.values < 0])
        slots = np.zeros(len(unique_hashes) * 3 // 2 + 1, np.int64)
        _insert_codes(unique_hashes, slots)
        symbols = _look_up_symbols(codes, set_read_only(slots))
        return cls(
            slots, estimate_kneser_ney(symbols, _FIRST_HASHED_SYMBOL + len(slots), _NGRAM_ORDER)[0]
        )

    def encode_options(
        self, options: TranslationOptionBatch, source_ids: Array
    ) -> OptionOperations:
        """Return the operations of `options`. `source_ids` is int32[tokens] for their batch."""
        bounds = options.get_span_bounds()
        link_bases = np.repeat(bounds[:, 0], options.targets.lengths)
        encoded = _encode_operations(
            _AlignedSegments(source_ids, bounds, options.targets, link_bases, options.link_masks),
            False,
        )
        return encoded._replace(symbols=_look_up_symbols(encoded.symbols, self.slots))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to save, by name."""
        return {"slots": self.slots, **self.ngrams.to_arrays()}

    @classmethod
    def from_arrays(cls, store: ArrayStore) -> OperationSequenceModel:
        """Return the validated model whose arrays are in `store`."""
        slots = store.get_array("slots", np.int64)
        check_invariant(not slots.all(), "the operation sequence model")
        return cls(slots, NgramModel.from_arrays(store, _FIRST_HASHED_SYMBOL + len(slots)))


def build_operation_sequences(
    operations: OptionOperations, step_spans: Array, steps: Ragged, sentence_starts: Array
) -> Ragged:
    """Return the operation symbols of each derivation, including the jumps between its options.

    `steps` holds each derivation's option indices, and `sentence_starts` its first source token.
    The first two columns of `step_spans` are the start and end of each step's span.
    """
    cursors = np.roll(step_spans[:, 1] + operations.exit_offsets[steps.values], 1)
    cursors[steps.offsets[:-1]] = sentence_starts
    distances = step_spans[:, 0] + operations.entry_offsets[steps.values] - cursors
    jumps = range(-MAX_JUMP_DISTANCE, MAX_JUMP_DISTANCE + 1)
    jump_rows = Ragged.from_rows([[ZERO_JUMP_SYMBOL + jump] if jump else [] for jump in jumps])
    symbol_rows = Ragged.concatenate([jump_rows, operations.symbols])
    row_indices = np.column_stack(  # for each step: the row of its jump, then of its option
        [
            distances.clip(-MAX_JUMP_DISTANCE, MAX_JUMP_DISTANCE) + MAX_JUMP_DISTANCE,
            steps.values + len(jumps),
        ]
    )
    return Ragged(row_indices.ravel(), 2 * steps.offsets).expand_values(symbol_rows)
