"""Loads a language's `quantities.toml`. The English file documents the format."""

import functools
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from tarjuma.text.digits import convert_digits
from tarjuma.text.language import DATA_DIRECTORY, Language, load_data_table
from tarjuma.text.normalizer import Normalizer
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER

GENITIVE, LOCATIVE = "{genitive}", "{locative}"  # case suffixes, in templates and as lexemes
SENSE_SEPARATOR = "_"  # between a homograph and its sense in a lexeme: "at_temporal"
_FILE_NAME = "quantities.toml"
_WRITE_ONLY = "!"
# Splits data as the tokenizer splits text: slots, dotted abbreviations, symbols and words.
_ELEMENT = re.compile(r"\{\w+\}|[-,/%°$²]|[^-,/%°$²{\s]+")


class Unit(NamedTuple):
    dimension: str
    symbols: list[str]  # read in every language
    verbatim: list[str]  # symbols that a translation keeps


class Forms(NamedTuple):
    written: list[str]  # in order of preference
    readable: list[str]


def split_forms(entry: str) -> Forms:
    """Parse "a | !b ; c": a is read and written, b only written, and c only read."""
    written, _, read_only = entry.partition(";")
    forms, variants = (
        [form for form in map(str.strip, text.split("|")) if form] for text in (written, read_only)
    )
    return Forms(
        [form.removeprefix(_WRITE_ONLY) for form in forms],
        [form for form in forms if not form.startswith(_WRITE_ONLY)] + variants,
    )


@functools.cache
def load_units() -> dict[str, Unit]:
    """Return the language-independent description of each unit, by name."""
    dimensions = tomllib.loads((DATA_DIRECTORY / "units.toml").read_text("utf-8"))
    return {
        name: Unit(dimension, split_forms(entry).readable, split_forms(entry).written)
        for dimension, units in dimensions.items()
        for name, entry in units.items()
    }


def load_table(language: Language) -> Mapping[str, Any]:
    """Return the raw table of `language`, which is empty if it has no quantity data."""
    return load_data_table(language, _FILE_NAME)


def list_cardinals(table: Mapping[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """Yield each number below 100 that has a word, and its spellings, the preferred one first."""
    for index, entry in enumerate(table["cardinals"].split()):
        yield index, entry.replace("_", " ").split("/")
    for index, entry in enumerate(table.get("tens", "").split(), 2):
        yield 10 * index, entry.split("/")


class ReadingTables:
    """What the parser looks up. Keys are lexemes: normalized words, joined by spaces."""

    def __init__(self, language: Language) -> None:
        table = self.table = load_table(language)
        self._normalize = Normalizer(language).normalize
        self._folding = str.maketrans(table.get("folding", {}))
        self.phrases: set[str] = set()  # the lexemes of several words
        self.phrase_lengths: dict[str, list[int]] = {}  # by first word, descending

        self.numbers = {
            lexeme: Fraction(value)
            for value, spellings in list_cardinals(table)
            for spelling in spellings
            for lexeme in self._add_lexemes(spelling)
        }
        self.ordinals = {
            cardinal + self._normalize(suffix): int(value)
            for suffix in split_forms(table.get("ordinal_word_suffixes", "")).readable
            for cardinal, value in self.numbers.items()
            if value > 4
        } | self._read_section("ordinals", int)
        self.numbers |= self._read_section("fractions", Fraction)
        self.scales = self._read_section("scales", int)
        self.short_scales = self._read_section("short_scales", int)
        self.prefixes = self._read_section("fraction_prefixes", Fraction)
        self.suffixes = self._read_section("fraction_suffixes", Fraction)
        self.denominators = self._read_section("denominators", int)
        self.periods = self._read_section("periods", str)
        self.fixed_amounts = self._read_section("fixed_amounts", str)
        self.rate_units = self._read_section("rate_units", str)
        self.frequencies = self._read_section("frequencies", str)
        self.months, self.weekdays = self._read_list("months"), self._read_list("weekdays")
        self.units = {
            lexeme: name
            for name, unit in load_units().items()
            for symbol in unit.symbols
            for lexeme in self._add_lexemes(symbol)
        } | self._read_section("units", str)
        self.verbatim_symbols = {
            lexeme: symbol
            for unit in load_units().values()
            for symbol in unit.verbatim
            for lexeme in self._add_lexemes(symbol)
        }
        self.currency_prefixes = self._read_set("currency_prefixes") | {
            lexeme
            for unit in load_units().values()
            for symbol in unit.symbols
            if unit.dimension == "currency"
            for lexeme in self._add_lexemes(symbol)
        }
        self.bound_words = self._read_set("bound_words")
        self.ambiguous, self.homographs = self._read_set("ambiguous"), self._read_set("homographs")
        self.articles, self.connectors = self._read_set("articles"), self._read_set("connectors")
        self.decimal_marks = self._read_set("decimal_marks")
        self.decimal_words = self._read_set("decimal_words")
        self.postpositions = self._read_set("postpositions")
        self.ordinal_suffixes = self._read_set("ordinal_suffixes")
        self._read_set("idioms")  # as lexemes, they hide the words in them
        # A diacritic tells these from their homographs: اسّی.
        spellings = (words[0] for _, words in list_cardinals(table))
        self.marked_spellings = {word for word in spellings if self._normalize(word) != word}
        self.person_nouns = self._read_set("person_nouns")
        self.age_nouns = self._read_set("age_nouns")
        self.comparatives = self._read_set("comparatives")
        self.quantifiers = self._read_set("quantifiers")
        self.indefinite_articles = self._read_set("indefinite_articles")
        self.common_words = self._read_set("common_words")
        self.partitives = self._read_set("partitives")
        self.determiners = self._read_set("determiners")
        self.label_nouns = self._read_set("label_nouns")
        self.vague_counts = self._read_set("vague_counts")
        self.has_tens = "tens" in table
        self.compounds = dict(self._list_compounds())
        starters = {*self.numbers, *self.ordinals, *self.scales, *self.prefixes}
        starters |= {*self.fixed_amounts}
        # A line that has none of these normalized forms has no quantity.
        self.triggers = frozenset(
            [NORMALIZED_NUMBER, NORMALIZED_LITERAL]
            + [max(lexeme.split(), key=len).partition(SENSE_SEPARATOR)[0] for lexeme in starters]
            + [word for word, lexemes in self.compounds.items() if lexemes[0] in starters]
        )
        self.starters = frozenset(starters)
        self.cardinal_words = frozenset({*self.numbers, *self.scales, *self.prefixes})
        self.value_words = self.starters.union(self.months)

    def split_elements(self, text: str) -> list[str]:
        """Return the normalized words, symbols and slots of `text`, which is from the data."""
        elements = _ELEMENT.findall(text)
        return [self._normalize(element).rstrip(".") or element for element in elements]

    def list_spellings(self, text: str) -> list[list[str]]:
        """Return the elements of `text`, which is from the data: as is, and folded."""
        return self._add_folded(self.split_elements(text))

    def _add_folded(self, elements: list[str]) -> list[list[str]]:
        folded = [element.translate(self._folding) for element in elements]
        return [elements] if folded == elements else [elements, folded]

    def split_template(self, template: str) -> list[list[str]]:
        """Return the sequences of lexemes and slots that `template` matches: as is, and folded."""
        elements = [
            lexeme
            for element in self.split_elements(template)
            for lexeme in self.compounds.get(element, (element,))
        ]
        return self._add_folded(elements)

    def count_suffix_characters(self, word: str) -> int:
        """Return the length of `word` after the longest number, unit or month that starts it."""
        stems = self.starters, self.units, self.months, self.bound_words
        lengths = range(1, len(word))
        return next(
            (n for n in lengths if any(self._normalize(word[:-n]) in words for words in stems)), 0
        )

    def fold_text(self, text: str) -> str:
        """Return a form of `text` that ignores spacing, digit scripts and spelling variation."""
        return "".join(self.split_elements(convert_digits(text, "0"))).translate(self._folding)

    def join_suffixes(self, lexemes: list[str]) -> str | None:
        """Return bound words and case suffixes as one free word. None if `lexemes` has others."""
        word = ""
        for lexeme in lexemes:
            if lexeme in (GENITIVE, LOCATIVE):
                case = self.table["cases"][lexeme[1:-1]]
                word = attach_case(word, case) if word else split_forms(case["words"]).readable[0]
            elif lexeme in self.bound_words:
                word += lexeme
            else:
                return None
        return word

    def _add_lexemes(self, text: str) -> set[str]:
        """Register `text` if it has several words, and return its lexemes: as is, and folded."""
        lexeme = " ".join(self.split_elements(text))
        lexemes = {lexeme, lexeme.translate(self._folding)}
        for words in map(str.split, lexemes):
            if len(words) > 1:
                self.phrases.add(" ".join(words))
                lengths = {*self.phrase_lengths.get(words[0], ()), len(words)}
                self.phrase_lengths[words[0]] = sorted(lengths, reverse=True)
        return lexemes

    def _read_forms(self, entry: str | list[str]) -> Iterator[str]:
        for text in [entry] if isinstance(entry, str) else entry:
            for form in split_forms(text).readable:
                yield from self._add_lexemes(form)

    def _read_section[Value](self, name: str, convert: Callable[[str], Value]) -> dict[str, Value]:
        entries = self.table.get(name, {}).items()
        return {
            lexeme: convert(key) for key, entry in entries for lexeme in self._read_forms(entry)
        }

    def _read_list(self, name: str) -> dict[str, int]:
        entries = enumerate(self.table[name], 1)
        return {lexeme: index for index, entry in entries for lexeme in self._read_forms(entry)}

    def _read_set(self, name: str) -> frozenset[str]:
        return frozenset(self._read_forms(self.table.get(name, "")))

    def _list_compounds(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield the words that are written as one but parsed as several lexemes."""
        cases = self.table.get("cases", {})
        bound_words = self.bound_words
        stems: dict[str, tuple[str, ...]] = {
            word: (word,) for word in (*self.units, *self.months, *self.scales, *bound_words)
        }
        for number in [*self.numbers, *self.scales] if bound_words else ():
            for word in bound_words:
                stems[number + word] = number, word
                yield number + word, (number, word)
        for name, case in cases.items():
            marker = f"{{{name}}}"
            yield from ((word, (marker,)) for word in self._read_forms(case["words"]))
            numbers = {word: (word,) for word in self.numbers if marker == GENITIVE}
            for stem, lexemes in (stems | numbers).items():
                if not stem.isascii() and stem not in self.homographs:
                    inflected = self._normalize(attach_case(stem, case))
                    for emphatic in ("", *case.get("emphatics", ())):
                        yield inflected + emphatic, (*lexemes, marker)


def attach_case(text: str, case: Mapping[str, Any]) -> str:
    """Return `text` with the allomorph of `case` that its last character selects."""
    endings: dict[str, str] = case["endings"]
    return text + next(
        (ending for characters, ending in endings.items() if text[-1] in characters), endings[""]
    )


@functools.cache
def get_reading_tables(language: Language) -> ReadingTables | None:
    """Return the shared tables of `language`, or None if it has no quantity data."""
    return ReadingTables(language) if load_table(language) else None


@functools.cache
def get_number_word_values(
    language: Language, with_ambiguous: bool = False
) -> Mapping[str, Fraction]:
    """Return the value of each normalized word that is a cardinal, a fraction or a scale word.

    Words that often mean something else ("one", दो, سو) are included only `with_ambiguous`.
    """
    if not (tables := get_reading_tables(language)):
        return {}
    values = tables.numbers | {word: Fraction(10**power) for word, power in tables.scales.items()}
    values |= {
        word: values[first] * values.get(second, 1)
        for word, (first, second, *_) in (
            (word, (*lexemes, "")) for word, lexemes in tables.compounds.items()
        )
        if first in values and (with_ambiguous or values[first] > 1 or second in values)
    }
    excluded = () if with_ambiguous else tables.ambiguous | tables.homographs
    return {
        word: value for word, value in values.items() if " " not in word and word not in excluded
    }


@functools.cache
def get_unit_words(language: Language) -> Mapping[str, str]:
    """Return the unit (a key of `load_units()`) that each single normalized word can name."""
    if not (tables := get_reading_tables(language)):
        return {}
    inflected = {
        word: tables.units[lexemes[0]]
        for word, lexemes in tables.compounds.items()
        if lexemes[0] in tables.units
    }
    return {word: unit for word, unit in (tables.units | inflected).items() if " " not in word}
