"""Reordering constraints from punctuation, brackets and numbers."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.syntax.token_features import find_neighbor_indices
from tarjuma.runtime.arrays import Array, Ragged, shift_mask_right
from tarjuma.text.sentence_splitter import DELIMITER_PAIRS
from tarjuma.text.tokenizer import NORMALIZED_NUMBER

_MAX_MOVABLE_BRACKET_LENGTH = 4  # tokens after the opening bracket
_EMPHASIS_MARKERS = {"*", "**"}  # each is its own closing bracket
_BRACKETS = {*_EMPHASIS_MARKERS, *DELIMITER_PAIRS, *DELIMITER_PAIRS.values()}
_PUNCTUATION = {*":,;.!?،؛؟۔।"}
_ATTACHES_LEFT, _ATTACHES_RIGHT = {*"/%°"}, {*"/°"}


def _is_initial(form: str) -> bool:
    return len(form) == 2 and form[0].isalpha() and form[1] == "."


def _is_number_prefix(form: str) -> bool:
    """Return whether `form` is a currency sign, or an abbreviation such as Rs. or No."""
    return unicodedata.category(form[0]) == "Sc" or (form[0].isalpha() and form[-1] == ".")


def _find_attached_tokens(form_ids: Ragged, forms: Sequence[str], is_number: Array) -> Array:
    """Return bool[tokens]: one unit with the previous token, as in km/h, 5% and A. P. J. Kalam."""
    attaches_left = np.array([form in _ATTACHES_LEFT for form in forms], bool)
    attaches_right = np.array(
        [form in _ATTACHES_RIGHT or _is_initial(form) for form in forms], bool
    )
    is_prefix = np.array(list(map(_is_number_prefix, forms)), bool)
    is_attached: Array = attaches_left[form_ids.values] | shift_mask_right(
        attaches_right[form_ids.values]
    )
    is_attached |= is_number & shift_mask_right(is_prefix[form_ids.values])
    is_attached[form_ids.offsets[:-1][form_ids.lengths > 0]] = False
    return is_attached


class ReorderingConstraints(NamedTuple):
    """Three bool[tokens] masks, with the meanings of the same fields of DecoderBatch."""

    walls: Array
    is_ordered: Array
    attached_to_previous: Array

    @classmethod
    def from_forms(
        cls, form_ids: Ragged, normalized_forms: Sequence[str], punctuation_walls: bool
    ) -> ReorderingConstraints:
        """Return the constraints of the sentences `form_ids`, which index `normalized_forms`.

        No word moves across a colon (any punctuation, with `punctuation_walls`), or into or out of
        brackets or quotation marks. A short bracketed span moves as a unit; a long one has walls.
        The two numbers of a range keep their order.
        """
        walls, is_ordered, is_attached = np.zeros((3, len(form_ids.values) + 1), bool)
        wall_forms = _PUNCTUATION if punctuation_walls else {":"}
        is_delimiter = np.array(
            [form in wall_forms or form in _BRACKETS for form in normalized_forms]
        )
        delimiters = np.flatnonzero(is_delimiter[form_ids.values])
        columns = (
            delimiters.tolist(),
            form_ids.values[delimiters].tolist(),
            form_ids.compute_row_indices()[delimiters].tolist(),
        )
        # Stacks of token indices, by sentence and expected closing bracket.
        open_brackets: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index, form_id, sentence in zip(*columns, strict=True):
            if (form := normalized_forms[form_id]) in wall_forms:
                walls[index : index + 2] = True
            elif form in DELIMITER_PAIRS or (
                form in _EMPHASIS_MARKERS and not open_brackets[sentence, form]
            ):
                open_brackets[sentence, DELIMITER_PAIRS.get(form, form)].append(index)
            elif open_brackets[sentence, form]:
                start = open_brackets[sentence, form].pop()
                if index - start <= _MAX_MOVABLE_BRACKET_LENGTH:
                    is_attached[start + 1 : index + 1] = True
                else:
                    walls[[start, start + 1, index, index + 1]] = True
        is_number = np.array([form == NORMALIZED_NUMBER for form in normalized_forms], bool)[
            form_ids.values
        ]
        range_ends = find_neighbor_indices(form_ids.compute_row_indices(), 2)
        range_starts = np.flatnonzero(is_number & (range_ends >= 0) & is_number[range_ends])
        is_ordered[range_starts] = is_ordered[range_starts + 2] = True
        is_attached[:-1] |= (
            _find_attached_tokens(form_ids, normalized_forms, is_number) & ~walls[:-1]
        )
        return cls(walls[:-1], is_ordered[:-1], is_attached[:-1])
