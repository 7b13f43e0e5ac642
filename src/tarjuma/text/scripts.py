"""Script detection, and diagnosis of text that is not in the script of its language."""

import functools
import re
import unicodedata
from collections.abc import Sequence

import regex

from tarjuma.text.language import Language, load_data_table

_LETTER = regex.compile(r"\p{L}")
_LATIN_LETTER = regex.compile(r"\p{Latin}")
_LEGACY_FONT_CHARACTER = re.compile("[A-Za-z\uf020-\uf0ff]")
_SYMBOL_FONT_WORD = re.compile("[\uf021-\uf0ff]{3}")  # Microsoft Word's range for symbol fonts
_SAMPLE_PAIR_COUNT = 200


@functools.cache
def _compile_letter_pattern(language: Language) -> regex.Pattern[str]:
    return regex.compile(rf"(?=\p{{L}})\p{{{language.script}}}") if language.script else _LETTER


def has_letters(text: str) -> bool:
    """Return whether `text` contains a letter of any script."""
    return bool(_LETTER.search(text))


def has_script_letters(text: str, language: Language) -> bool:
    """Return whether `text` has a letter of `language.script`, or any letter if that is unset."""
    return bool(_compile_letter_pattern(language).search(text, concurrent=False))


def detect_script(text: str) -> str:
    """Return the first word of the Unicode name of the first letter in `text`, or "" if none."""
    letter = _LETTER.search(text)
    return unicodedata.name(letter[0], "").partition(" ")[0] if letter else ""


def are_sides_swapped(
    source_lines: Sequence[str], target_lines: Sequence[str], source: Language, target: Language
) -> bool:
    """Return whether most sampled pairs match the scripts of `source` and `target` only swapped."""
    step = max(1, len(source_lines) // _SAMPLE_PAIR_COUNT)
    votes = [
        (has_script_letters(source_line, target) and has_script_letters(target_line, source))
        - (has_script_letters(source_line, source) and has_script_letters(target_line, target))
        for source_line, target_line in zip(source_lines[::step], target_lines[::step], strict=True)
        if has_letters(source_line) and has_letters(target_line)
    ]
    return 2 * sum(votes) > len(votes)


def detect_legacy_font(text: str, language: Language) -> str | None:
    """Return the name of the Latin-mapped font that `text` was typed in, or None.

    A font is detected by two of the most frequent words of `language`, as it encodes them.
    """
    fonts = load_data_table(language, "legacy_fonts.toml")
    if not fonts or not _LEGACY_FONT_CHARACTER.search(text):
        return None
    if _SYMBOL_FONT_WORD.search(text):
        return "a symbol font"
    words = {word.rstrip(",.|") for word in text.split()}
    match_counts = {font: len(words.intersection(font_words)) for font, font_words in fonts.items()}
    best_font = max(match_counts, key=match_counts.__getitem__)
    return best_font if match_counts[best_font] > 1 else None


def format_legacy_font_hint(font: str, language: Language) -> str:
    """Return the message clause for text of `language` that was typed in legacy `font`."""
    return (
        f"the {language.name} text is typed in a legacy font ({font} or one like it), "
        "and must be converted to Unicode first"
    )


def is_lossily_encoded(text: str, language: Language) -> bool:
    """Return whether a lossy encoding replaced every letter of `language` in `text` by `?`."""
    return (
        "??" in text
        and language.script not in ("", "Latin")
        and not has_script_letters(text, language)
    )


def format_wrong_script_hint(text: str, language: Language) -> str:
    """Return the most probable cause, and its remedy, of `text` having no letter of `language`."""
    if is_lossily_encoded(text, language):
        return (
            f"the {language.name} letters were saved as question marks; "
            'save the original again in UTF-8, which in Excel is "CSV UTF-8"'
        )
    if font := detect_legacy_font(text, language):
        return format_legacy_font_hint(font, language)
    problem = f"the {language.name} text has no {language.script} letters"
    if _LATIN_LETTER.search(text):
        return (
            f"{problem}; it may be in another language, romanised, or typed in a legacy font "
            "such as Kruti Dev, AnmolLipi or Bijoy, which must be converted to Unicode first"
        )
    return f"{problem}; check the language codes and which side is which"
