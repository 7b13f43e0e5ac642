"""Rule-based tokenization. Each token has a normalized form and its offsets in the line."""

import functools
import unicodedata
from collections.abc import Iterable
from enum import Enum
from itertools import repeat
from typing import NamedTuple

import regex

from tarjuma.text import protected_spans
from tarjuma.text.language import Language, get_language
from tarjuma.text.normalizer import Normalizer
lazy from tarjuma.runtime.storage.pattern_cache import compile_cached_pattern

# No other normalized form contains a space, so no input text can collide with these.
NORMALIZED_NUMBER = "a number"
NORMALIZED_LITERAL = "a literal"

HYPHEN, DASH, DANDA, DOUBLE_DANDA = "-", "–", "।", "॥"

type CharacterRange = tuple[int, int]
"""Character offsets `(start, end)`, which select `text[start:end]`."""


class TokenKind(Enum):
    WORD = "word"
    PUNCTUATION = "punctuation"
    NUMBER = "number"
    LITERAL = "literal"  # addresses, identifiers and emoji
    PLACEHOLDER = "placeholder"
    TAG = "tag"


class Token(NamedTuple):
    """A token of a line, with its character offsets."""

    normalized_form: str  # the string that vocabularies and tables are indexed by
    kind: TokenKind
    text: str  # line[start:end]
    start: int
    end: int

    @property
    def is_protected(self) -> bool:
        return self.normalized_form in (NORMALIZED_NUMBER, NORMALIZED_LITERAL)


type TokenForm = tuple[int, str]
"""The matching rule's regex group and the surface text, which determine the rest of a token."""


class _TokenRule(NamedTuple):
    pattern: str
    kind: TokenKind
    normalized_form: str = ""  # if empty, derived from the matched text


_PLAIN_WORDS_GROUP = 1  # the regex group of the first rule
_NORMALIZED_PUNCTUATION = {"،": ",", "؛": ";", "؟": "?", "٪": "%", "‐": HYPHEN, "‑": HYPHEN}
_LETTER = r"[\p{L}\p{M}]"
_APOSTROPHE = r"['’‘`ʼ]"
# Joiners, direction marks and soft hyphens may occur inside a word; a zero-width space ends it.
_IN_WORD_INVISIBLE = r"[\u00AD\u061C\u200C-\u200F\u202A-\u202E\u2060\u2066-\u2069\uFEFF]"
_AFTER_OPENING = r"(?<![^\s(\[{>“‘\"'–—\p{Cf}])"
_NOT_LINE_END = r"""(?! [\s"'”’)\]\p{Cf}]{0,20}+ $ )"""


def _build_alternation(words: Iterable[str]) -> str:
    """Return a pattern for any of `words`, longest first. It never matches if there are none."""
    spellings = {unicodedata.normalize("NFC", word) for word in words}
    ordered = sorted(spellings, key=lambda word: (-len(word), word))
    return f"(?:{'|'.join(map(regex.escape, ordered)) or '(?!)'})"


def _build_quote_rules(quotes: str, opening: str, closing: str) -> list[_TokenRule]:
    """Normalize `quotes` to `opening` or `closing` by context, since typists confuse the glyphs."""
    return [
        _TokenRule(
            rf"{_AFTER_OPENING} {quotes} (?=[^\s.,;:!?।۔،؟)\]])", TokenKind.PUNCTUATION, opening
        ),
        _TokenRule(rf"(?<=\S) {quotes}", TokenKind.PUNCTUATION, closing),
    ]


def _build_abbreviation_pattern(language: Language) -> str:
    """Match a word whose dot ends no sentence. The English lists apply to every known language."""
    sources = [language, get_language("en")] if language.script else [language]
    unconditional = _build_alternation(word for source in sources for word in source.abbreviations)
    before_number = _build_alternation(
        word for source in sources for word in source.number_abbreviations
    )
    final = _build_alternation(word for source in sources for word in source.final_abbreviations)
    letter_name = _build_alternation(language.letter_names)
    initial = (
        rf"(?: \p{{Lu}} | {_build_alternation([*language.letter_names, *language.letter_words])} )"
    )
    dotted = rf"(?: (?: {initial} \. ){{1,12}} {initial} | (?: \p{{Ll}} \. ){{1,12}} \p{{Ll}} )"
    return rf"""
        (?= {_LETTER}{{1,20}}+ \. )
        (?: (?: {dotted} | {unconditional} | {letter_name} | (?!I\.) \p{{Lu}}
              | {final} (?! \. \s++ ["'“‘(]? \p{{Lu}} )
              | (?= {_build_alternation(language.letter_words)} \. )
                (?: (?<= (?<!{_LETTER}) (?: {initial} | {unconditional} ) \. \s? ) {_LETTER}++
                  | {_LETTER}++ (?= \. \s {initial} \. ) ) )
            \. (?! \. | {initial} (?!{_LETTER}) ) {_NOT_LINE_END}
          | {dotted} (?!{_LETTER})
          | {before_number} \. (?=\s?\d) )
    """


def _build_shortened_clitic_rules(language: Language) -> list[_TokenRule]:
    """Match the apostrophe of "boys' books", unless a single quotation mark is open before it."""
    if not (clitic := language.shortened_clitic):
        return []
    in_quotation = (
        rf"(?<![\p{{L}}\d]) ['‘`] (?: [^'‘’`] | (?<={_LETTER}) ['’] (?={_LETTER}) ){{1,500}}"
    )
    pattern = rf"(?= ['’] \s [\p{{L}}\d] ) (?<= {_LETTER} (?i:{clitic}) ) (?<! {in_quotation} ) ."
    return [_TokenRule(pattern, TokenKind.WORD, f"'{clitic}")]


def _build_word_rules(language: Language) -> list[_TokenRule]:
    clitic = rf"{_APOSTROPHE} (?i:{_build_alternation(language.clitics)}) (?!{_LETTER})"
    elided = (
        rf"(?<!{_LETTER}) {_APOSTROPHE} {_build_alternation(language.elided_words)} (?!{_LETTER})"
    )
    word = rf"""
        (?!\p{{Default_Ignorable_Code_Point}}) {_LETTER}++
        (?: (?: {_IN_WORD_INVISIBLE}++ | (?!{clitic}) {_APOSTROPHE} ) {_LETTER}++ )*+
        (?: (?<=\p{{ccc=Virama}}) [\u200C\u200D] )?
    """
    return [
        _TokenRule(_build_abbreviation_pattern(language), TokenKind.WORD),
        _TokenRule(protected_spans.DOTTED_NAME, TokenKind.LITERAL, NORMALIZED_LITERAL),
        _TokenRule(protected_spans.CODE, TokenKind.LITERAL, NORMALIZED_LITERAL),
        _TokenRule(protected_spans.EMOJI, TokenKind.LITERAL, NORMALIZED_LITERAL),
        _TokenRule(rf"(?<=[\p{{L}}\d]) {clitic} | {elided} | {word}", TokenKind.WORD),
        *_build_shortened_clitic_rules(language),
    ]


def _build_rules(language: Language) -> list[_TokenRule]:
    """Return the rules in order of precedence. Unmatched text (spaces, invisibles) is skipped."""
    punctuation = TokenKind.PUNCTUATION
    after_indic = r"(?<=[\u0900-\u0A7F][\s\p{Cf}\d”’\"')]{0,8})"
    plain_word = rf"[^\P{{L}}ℹ] {_LETTER}*+ (?![^\s,।۔،])"
    return [
        # Most text is runs of plain words, which are matched at once and split at spaces.
        _TokenRule(rf"{plain_word} (?: \x20 {plain_word} )*+", TokenKind.WORD),
        _TokenRule(r",|।(?!।)|۔(?!۔)|،|\.$", punctuation),
        _TokenRule(protected_spans.TAG, TokenKind.TAG, NORMALIZED_LITERAL),
        _TokenRule(protected_spans.PLACEHOLDER, TokenKind.PLACEHOLDER, NORMALIZED_LITERAL),
        _TokenRule(protected_spans.ADDRESS, TokenKind.LITERAL, NORMALIZED_LITERAL),
        _TokenRule(protected_spans.PATH, TokenKind.LITERAL, NORMALIZED_LITERAL),
        *_build_word_rules(language),
        _TokenRule(rf"(?!৷) (?:{protected_spans.NUMBER})", TokenKind.NUMBER, NORMALIZED_NUMBER),
        _TokenRule(
            r"\|{3,} | " + "|".join(rf"\{symbol}{{2,}}" for symbol in "*_=@#~^+/\\<>&$"),
            punctuation,
        ),
        _TokenRule(rf"।। | (?=\|) {after_indic} \|\|", punctuation, DOUBLE_DANDA),
        _TokenRule(rf"৷ | (?=\|) {after_indic} \|", punctuation, DANDA),
        _TokenRule(r"\.{2,} | ۔{2,} | …[.…]*", punctuation, "…"),
        _TokenRule(r"(?<=[^\s\p{Pd}]) [-‐‑] (?=[\p{L}\d])", punctuation, HYPHEN),
        _TokenRule(
            rf"{_build_alternation(language.typed_stops)} (?<=\p{{L}}\s?.) (?=\s?$)",
            punctuation,
            language.full_stop,
        ),
        _TokenRule(r"[-–—‐‑]+", punctuation, DASH),
        *_build_quote_rules(r"""(?: ["“”„] | ‘‘ | ’’ | '' | `` )""", "“", "”"),
        *_build_quote_rules(r"['‘’`]", "‘", "’"),
        _TokenRule(r"[^\s\p{Default_Ignorable_Code_Point}]", punctuation),
    ]


class Tokenizer:
    """Splits lines of `language` into tokens. `get_tokenizer` returns a shared instance."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.normalizer = Normalizer(language)
        self._rules = _build_rules(language)
        self.classify_form = functools.lru_cache(1 << 16)(self._classify_form)

    @functools.cached_property
    def _pattern(self) -> regex.Pattern[str]:
        """Compiled lazily: it is slow, and a target language often needs only the normalizer."""
        alternatives = "|".join(f"({rule.pattern})" for rule in self._rules)
        return compile_cached_pattern(rf"\s*+(?:{alternatives}|$)", regex.VERBOSE)

    def _classify_form(self, form: TokenForm) -> tuple[str, TokenKind]:
        """Return the normalized form and the kind of `form`."""
        group, text = form
        _, kind, normalized_form = self._rules[group - 1]
        if kind is TokenKind.WORD and not normalized_form:
            return self.normalizer.normalize(text), kind
        return normalized_form or _NORMALIZED_PUNCTUATION.get(text, text), kind

    def split_forms(self, line: str) -> list[TokenForm]:
        """Return the tokens of `line` without their offsets, which training does not need."""
        forms: list[TokenForm] = []
        for match in self._pattern.finditer(line, concurrent=False):
            if (group := match.lastindex) == _PLAIN_WORDS_GROUP:
                forms += zip(repeat(group), match[group].split(" "))
            elif group:
                forms.append((group, match[group]))
        return forms

    def tokenize(self, line: str) -> list[Token]:
        """Return the tokens of `line`, in order."""
        tokens, end, classify_form = [], 0, self.classify_form
        for form in self.split_forms(line):
            (normalized_form, kind), text = classify_form(form), form[1]
            start = line.index(text, end)
            end = start + len(text)
            # Twice as fast as calling Token.
            tokens.append(tuple.__new__(Token, (normalized_form, kind, text, start, end)))
        return tokens


@functools.cache
def get_tokenizer(language: Language) -> Tokenizer:
    """Return the shared tokenizer of `language`."""
    return Tokenizer(language)
