"""Conversion between Latin acronyms and their letter names in other scripts."""

import functools
from string import ascii_uppercase

from tarjuma.linguistics.transliteration.rewrite_rules import load_rule_tables
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer

_DELETE_SEPARATORS = str.maketrans("", "", ". ")


@functools.cache
def _get_names_by_letter(language: Language) -> dict[str, list[str]]:
    """Map each of A to Z to its names in `language`, the preferred one first."""
    names = load_rule_tables(language).get("letter_names", "").split()
    spellings = (
        get_tokenizer(language).normalizer.normalize_spelling(name).split("/") for name in names
    )
    return dict(zip(ascii_uppercase, spellings, strict=True)) if names else {}


@functools.cache
def get_letters_by_name(language: Language) -> dict[str, str]:
    """Map each letter name of `language` to its upper-case Latin letter."""
    return {
        name: letter for letter, names in _get_names_by_letter(language).items() for name in names
    }


def spell_acronym(acronym: str, target: Language) -> list[str]:
    """Return the name in `target` of each letter of `acronym`, ignoring dots and spaces.

    Return an empty list if any other character has no name.
    """
    names, letters = _get_names_by_letter(target), acronym.translate(_DELETE_SEPARATORS).upper()
    return [names[letter][0] for letter in letters] if names.keys() >= set(letters) else []


def parse_acronym(word: str, source: Language) -> str | None:
    """Return the shortest acronym whose letter names in `source` concatenate to `word`.

    Return None if there is none, or if it has only one letter.
    """
    letters_by_name = get_letters_by_name(source)
    max_name_length = max(map(len, letters_by_name), default=0)
    word = get_tokenizer(source).normalizer.normalize(word).translate(_DELETE_SEPARATORS)
    best_parses = {0: ""}  # by offset: the shortest acronym for word[:offset]
    for start in range(len(word)):
        if start not in best_parses:
            continue
        for end in range(start + 1, min(start + max_name_length, len(word)) + 1):
            if letter := letters_by_name.get(word[start:end]):
                parse = best_parses[start] + letter
                best_parses[end] = min(best_parses.get(end, parse), parse, key=len)
    acronym = best_parses.get(len(word), "")
    return acronym if len(acronym) > 1 else None
