"""Checks an engine's own output, skipping the sentences in which a cheap screen finds nothing."""

import functools
import re
from collections.abc import Sequence
from fractions import Fraction
from operator import itemgetter

from tarjuma.linguistics.polarity import get_polarity_rules
from tarjuma.linguistics.quantities.tables import get_number_word_values, get_unit_words
from tarjuma.linguistics.quantities.tokens import QuantityToken
from tarjuma.linguistics.terminology import Glossary, TermToken
from tarjuma.text.findings import Finding
from tarjuma.text.language import Language
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER, Token
from tarjuma.translation.checks.checker import TranslationChecker
from tarjuma.translation.checks.coverage import find_omission

_WORD = re.compile(r"""[^\s\d.,;:!?()\[\]"“”‘/।॥۔،؛؟–—-]+""")
_DIGITS = re.compile(r"\d{1,30}")
_get_normalized_form = itemgetter(0)


class _Screen:
    """Summarizes the negations and quantities of a sentence from its words, without parsing."""

    def __init__(self, language: Language) -> None:
        self._select_negators = get_polarity_rules(language).select_negators
        self._number_words = dict(get_number_word_values(language))
        self._unit_words = dict(get_unit_words(language))

    def count_negators(self, words: Sequence[str]) -> int:
        return sum(map(words.count, self._select_negators(words)))

    def list_numbers(self, words: Sequence[str], text: str) -> list[object]:
        """Return the digit groups of `text` and the values of the number words, then the units."""
        numbers: list[int | Fraction] = list(map(int, _DIGITS.findall(text)))
        numbers += filter(None, map(self._number_words.get, words))
        if not numbers:
            return []
        units: list[str] = sorted(filter(None, map(self._unit_words.get, words)))
        numbers.sort()
        return [*numbers, *units]


_get_screen = functools.cache(_Screen)


def _remove_prescribed_text(
    tokens: Sequence[Token], source_text: str, target_text: str
) -> tuple[str, str] | None:
    """Return both texts without the quantities and literals, or None if one is not as expected."""
    for token in tokens:
        if isinstance(token, QuantityToken):
            variants = ("".join(option.fragments).strip() for option in token.translations.values())
            if not (text := next((text for text in variants if text in target_text), "")):
                return None
        elif token.normalized_form == NORMALIZED_LITERAL:
            if (text := token.text) not in target_text:
                return None
        else:
            continue
        source_text = source_text.replace(token.text, " ", 1)
        target_text = target_text.replace(text, " ", 1)
    return source_text, target_text


class OutputChecker:
    """Finds what a decoder could not repair. Thread-safe."""

    def __init__(self, source: Language, target: Language, glossary: Glossary | None) -> None:
        self._source, self._target = source, target
        self._checker = TranslationChecker(source, target, glossary)

    def _is_suspect(self, tokens: Sequence[Token], source_text: str, target_text: str) -> bool:
        source, target = self._source, self._target
        if len(target_text) < 0.7 * len(source_text) and find_omission(
            source_text, target_text, source, target
        ):
            return True
        if not has_script_letters(target_text, target):
            return True
        source_words = list(map(_get_normalized_form, tokens))
        if NORMALIZED_NUMBER in source_words or NORMALIZED_LITERAL in source_words:
            if not (texts := _remove_prescribed_text(tokens, source_text, target_text)):
                return True
            source_text, target_text = texts
        target_words = _WORD.findall(target_text.lower().replace("’", "'"))
        left, right = _get_screen(source), _get_screen(target)
        return left.count_negators(source_words) != right.count_negators(target_words) or (
            left.list_numbers(source_words, source_text)
            != right.list_numbers(target_words, target_text)
        )

    def check_sentence(self, tokens: Sequence[Token], line: str, translation: str) -> list[Finding]:
        """Return the findings of `translation`. `tokens` are an engine's, and index into `line`."""
        source_text = line[tokens[0].start : tokens[-1].end]
        has_terms = self._checker.has_glossary and TermToken in map(type, tokens)
        if not (has_terms or self._is_suspect(tokens, source_text, translation)):
            return []
        # Text in the wrong script has a warning of its own.
        if not has_script_letters(source_text, self._source):
            return []
        return list(dict.fromkeys(self._checker.check_pair(source_text, translation)))
