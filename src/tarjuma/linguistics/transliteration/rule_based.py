"""Rule-based transliteration: source rules rewrite a word to a pivot, and target rules from it.

The pivot is Devanagari, with each nukta letter precomposed as one character.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import groupby

import regex

from tarjuma.linguistics.transliteration.orthography import repair_orthography
from tarjuma.linguistics.transliteration.rewrite_rules import RewriteStep, load_rule_tables
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer

# Consonants, vowel signs, the corresponding independent vowels, and nasal signs.
_PIVOT_CLASSES = {"C": "क-ह\u0958-\u095e", "S": "ािीुूृेैॉोौ", "V": "आइईउऊऋएऐऑओऔ", "N": "ंँ"}
_NEUTRAL_VOWEL = "अ"
_NUKTA = "\u093c"
_NUKTA_COMPOSITIONS = {
    unicodedata.normalize("NFD", letter): letter for letter in map(chr, range(0x958, 0x95F))
}
_DECOMPOSED_NUKTA_LETTER = re.compile("|".join(_NUKTA_COMPOSITIONS))


def _compose_nuktas(text: str) -> str:
    return (
        _DECOMPOSED_NUKTA_LETTER.sub(lambda match: _NUKTA_COMPOSITIONS[match[0]], text)
        if _NUKTA in text
        else text
    )


def _compile_steps(tables: Iterable[Mapping[str, str]], language: Language) -> list[RewriteStep]:
    """Compile `tables`. The classes of `language` override pivot classes of the same name."""
    classes = _PIVOT_CLASSES | load_rule_tables(language).get("classes", {})
    return [
        RewriteStep(
            {_compose_nuktas(key): _compose_nuktas(output) for key, output in table.items()},
            classes,
        )
        for table in tables
    ]


@functools.cache
def _get_steps_to_pivot(language: Language) -> list[RewriteStep]:
    return _compile_steps(load_rule_tables(language)["read"], language)


@functools.cache
def _get_steps_from_pivot(language: Language) -> list[RewriteStep]:
    return _compile_steps(load_rule_tables(language).get("write", ()), language)


@functools.cache
def _compile_script_pattern(language: Language) -> regex.Pattern[str]:
    return regex.compile(
        rf"\p{{{language.script}}}|(?=[\p{{L}}\p{{M}}])\p{{scx={language.script}}}"
    )


def _decompose_letter(letter: str) -> str:
    """Return `letter` in lower-case NFKD, or if that is no change, its base by Unicode name."""
    if (decomposed := unicodedata.normalize("NFKD", letter).lower()) != letter:
        return decomposed
    try:
        return unicodedata.lookup(unicodedata.name(letter).partition(" WITH ")[0])
    except KeyError, ValueError:
        return letter


class _RuleTransliterator:
    """The compiled rewrite steps from `source` to `target`."""

    def __init__(self, source: Language, target: Language) -> None:
        direct = load_rule_tables(source).get("direct", {}).get(f"{source.code}-{target.code}")
        to_pivot = _get_steps_to_pivot(source)
        self._steps = [
            *_compile_steps([direct] if direct else [], source),
            *to_pivot,
            *_get_steps_from_pivot(target),
        ]
        self._alphabet = frozenset(next(step.letter_map for step in to_pivot if step.letter_map))
        self._source, self._target = source, target

    def transliterate(self, word: str) -> str:
        word = _compose_nuktas(unicodedata.normalize("NFC", word))
        result = (
            self._rewrite(word) if self._alphabet.issuperset(word) else self._rewrite_mixed(word)
        )
        if not result and any(map(str.isalpha, word)):
            return self._rewrite(_NEUTRAL_VOWEL, _get_steps_from_pivot(self._target))
        return result

    def _rewrite(self, word: str, steps: Iterable[RewriteStep] | None = None) -> str:
        for step in self._steps if steps is None else steps:
            word = step.apply(word)
        return repair_orthography(word, self._target)

    def _rewrite_mixed(self, word: str) -> str:
        """Rewrite a `word` with characters outside the alphabet. Other scripts are copied."""
        spelling = _compose_nuktas(get_tokenizer(self._source).normalizer.normalize_spelling(word))
        runs = groupby("".join(map(self._map_to_alphabet, spelling)), self._alphabet.__contains__)
        fragments = (
            self._rewrite("".join(run)) if in_alphabet else "".join(run)
            for in_alphabet, run in runs
        )
        return repair_orthography("".join(fragments), self._target)

    def _map_to_alphabet(self, character: str) -> str:
        """Reduce a `character` of the source script to alphabet letters, an ASCII digit or ""."""
        if character in self._alphabet:
            return character
        if not _compile_script_pattern(self._source).match(character):
            is_ignorable = unicodedata.category(character) == "Cf" or _is_inherited_mark(character)
            return "" if is_ignorable else character
        if character.isdecimal():
            return str(int(character))
        decomposed = _decompose_letter(character)
        letters = "".join(map(self._map_to_alphabet, decomposed)) if decomposed != character else ""
        return "".join(filter(self._alphabet.__contains__, letters))


def _is_inherited_mark(character: str) -> bool:
    return bool(regex.match(r"\p{Inherited}", character))


_get_transliterator = functools.cache(_RuleTransliterator)


def has_rules(source: Language, target: Language) -> bool:
    """Return whether both `source` and `target` have transliteration rules."""
    return "read" in load_rule_tables(source) and "read" in load_rule_tables(target)


def transliterate_to_pivot(word: str, source: Language) -> str:
    """Return `word` of `source` in the pivot script. Letters of a cased script are decomposed."""
    word = "".join(map(_decompose_letter, word)) if source.cased else _compose_nuktas(word)
    for step in _get_steps_to_pivot(source):
        word = step.apply(word)
    return word


def transliterate_by_rule(word: str, source: Language, target: Language) -> str:
    """Return `word` in the script of `target`: well formed, and not empty if it has a letter.

    It is unchanged if `source` and `target` share a script, or if either has no rules.
    """
    if source.script == target.script or not has_rules(source, target):
        return word
    return _get_transliterator(source, target).transliterate(word)
