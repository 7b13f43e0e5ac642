"""Per-word properties that the option filter compares, computed once for each word id."""

import functools
import unicodedata
from collections.abc import Sequence
from enum import IntFlag
from fractions import Fraction

import numpy as np

from tarjuma.alignment.cognates import pack_phonetic_keys
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.quantities.tables import get_number_word_values, get_unit_words, load_units
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import ADJ, ADV, NOUN, NUM, VERB
from tarjuma.runtime.arrays import Array
from tarjuma.text.language import Language
from tarjuma.text.scripts import has_letters
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER

_OPEN_CLASSES = frozenset({ADJ, ADV, NOUN, NUM, VERB})
_SYMBOL_PUNCTUATION = frozenset("#%&*/@\\_§¶†‡•‰…")
_EQUIVALENT_UNITS = {
    "taka": "rupee", "taka_or_rupee": "rupee", "us_dollar": "dollar", "pound_sterling": "pound",
}  # fmt: skip
_MASK_BITS = 59  # a prime of which 10 is a primitive root


class WordFlag(IntFlag):
    """The classes of a word. A function word that is no more than that has only WORD."""

    WORD = 1
    CONTENT = 2  # in no closed class
    LEXICAL = 4  # a content word, or a closed-class word that can also be one
    SYMBOL = 8
    LITERAL = 16
    NUMBER_WORD = 32  # unambiguously
    CLASSIFIED = 64


def is_symbol(form: str) -> bool:
    """Return whether the normalized `form` is a symbol or an ellipsis, not other punctuation."""
    return form[0] in _SYMBOL_PUNCTUATION or unicodedata.category(form[0])[0] == "S"


def _get_number_bit(value: Fraction) -> int:
    """Return the mask bit of `value`. Distinct values rarely share one."""
    return 1 << hash(value) % _MASK_BITS


@functools.cache
def _get_unit_bit(unit: str) -> int:
    return 1 << list(load_units()).index(_EQUIVALENT_UNITS.get(unit, unit)) % _MASK_BITS


ONE_BIT = _get_number_bit(Fraction(1))


class WordClasses:
    """Arrays by word id for the normalized `forms` of `language`, filled in by `classify`."""

    def __init__(self, language: Language, forms: Sequence[str]) -> None:
        self._language, self._forms = language, forms
        self.flags = np.zeros(len(forms), np.uint8)  # of WordFlag
        # Bit masks of the number and of the unit that the word can name.
        self.numbers, self.units = np.zeros((2, len(forms)), np.int64)
        self.consonants = np.zeros(len(forms), np.int64)  # packed phonetic keys

    def _compute_flags(self, form: str) -> int:
        if form == NORMALIZED_LITERAL:
            return WordFlag.LITERAL.value
        if form == NORMALIZED_NUMBER:
            return 0
        if not has_letters(form):
            return WordFlag.SYMBOL.value * is_symbol(form)
        tags = get_grammar(self._language).upos_by_word.get(form, ())
        is_content = not tags and form not in get_affix_rules(self._language).function_words
        return (
            WordFlag.WORD.value
            | WordFlag.CONTENT.value * is_content
            | WordFlag.LEXICAL.value * (is_content or not _OPEN_CLASSES.isdisjoint(tags))
            | WordFlag.NUMBER_WORD.value * (form in get_number_word_values(self._language))
        )

    def classify(self, word_ids: Array) -> Array:
        """Fill in the arrays for `word_ids`, and return their flags."""
        flags: Array = self.flags[word_ids]
        if not flags.all():
            self._add_words(np.flatnonzero(np.bincount(word_ids[flags == 0])))
            flags = self.flags[word_ids]
        return flags

    def _add_words(self, new_ids: Array) -> None:
        forms = list(map(self._forms.__getitem__, new_ids.tolist()))
        values = get_number_word_values(self._language, with_ambiguous=True)
        units = get_unit_words(self._language)
        self.numbers[new_ids] = [_get_number_bit(values[f]) if f in values else 0 for f in forms]
        self.units[new_ids] = [_get_unit_bit(units[form]) if form in units else 0 for form in forms]
        self.consonants[new_ids] = pack_phonetic_keys(forms)
        # Written last, since other threads take it to mean that the rest is there.
        new_flags = np.fromiter(map(self._compute_flags, forms), np.uint8)
        self.flags[new_ids] = new_flags | WordFlag.CLASSIFIED.value
