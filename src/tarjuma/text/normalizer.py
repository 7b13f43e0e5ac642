"""Unicode normalization: one canonical spelling and one normalized form for a word's variants."""

import re
import unicodedata
from collections.abc import Callable
from itertools import islice, product

import regex

from tarjuma.text.language import Language

# Ligatures, Arabic presentation forms and full-width letters.
_COMPATIBILITY_FORMS = re.compile(r"[\uFB00-\uFDFF\uFE70-\uFEFC\uFF21-\uFF5A]+")
_INVISIBLE_EXCEPT_JOINERS = regex.compile(r"[^\P{Default_Ignorable_Code_Point}\u200C\u200D]|\s")
_MAX_VARIANTS = 64
_MAX_WORD_LENGTH = 1000


def _compose_nfc(word: str) -> str:
    """Apply NFC unless `word` is too long: it takes quadratic time in a run of combining marks."""
    return unicodedata.normalize("NFC", word) if len(word) <= _MAX_WORD_LENGTH else word


def _expand_compatibility_forms(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


class Normalizer:
    """Normalizes the words of `language`."""

    def __init__(self, language: Language) -> None:
        self._respellings = language.respellings
        self._ambiguous_letters = language.ambiguous_letters
        self._folding_table = str.maketrans(
            "‘’`ʼ", "''''", "\u200c\u200d" + language.optional_marks
        )

    def normalize_spelling(self, word: str) -> str:
        """Return `word` in NFC with `respellings` applied. Keeps case, diacritics and joiners."""
        if word.isascii():
            return word
        word = _COMPATIBILITY_FORMS.sub(_expand_compatibility_forms, word)
        word = _compose_nfc(_INVISIBLE_EXCEPT_JOINERS.sub("", word, concurrent=False))
        for variant, canonical in self._respellings.items():
            word = word.replace(variant, canonical)
        return word

    def normalize(self, word: str) -> str:
        """Return the normalized form of `word`, which is never empty.

        It is the canonical spelling in lower case, without joiners and optional diacritics.
        """
        if word.isascii() and word.isalpha():
            return word.lower()
        folded = self.normalize_spelling(word).lower().translate(self._folding_table)
        return _compose_nfc(folded) or word

    def is_ambiguous(self, normalized_form: str) -> bool:
        """Return whether `normalized_form` contains one of the language's `ambiguous_letters`."""
        return any(map(normalized_form.__contains__, self._ambiguous_letters))

    def resolve(self, normalized_form: str, score_variant: Callable[[str], float]) -> str:
        """Replace the ambiguous letters of `normalized_form` so as to maximize `score_variant`.

        In a tie, each letter takes its default value.
        """
        if not self.is_ambiguous(normalized_form):
            return normalized_form
        variants = product(
            *(self._ambiguous_letters.get(letter, letter) for letter in normalized_form)
        )
        return max(map("".join, islice(variants, _MAX_VARIANTS)), key=score_variant)
