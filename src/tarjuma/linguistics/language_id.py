"""Language identification from a text's script and its frequent words."""

from collections import Counter
from typing import NamedTuple

import regex

from tarjuma.text.language import Language, get_language, list_language_codes, load_data_table
from tarjuma.text.scripts import detect_script
from tarjuma.text.tokenizer import TokenKind, get_tokenizer
from tarjuma.text.word_frequencies import load_builtin_frequencies

MIN_CONFIDENCE = 0.6  # below this, a detection is not used to select a model

_SAMPLE_LENGTH = 20_000  # characters
_LETTER_PATTERN = regex.compile(r"\p{L}")
_CASED_SCRIPT_WEIGHT = 0.15  # per word, since text in other scripts often has Latin loanwords
_MIN_EXPECTED_COVERAGE = 0.8  # the fraction of a text's words in its language's word frequencies
_KNOWN_WORD_PSEUDO_COUNT = 3  # so that one or two names do not lower the confidence
_MARKER_WORD_ODDS = 8.0  # the likelihood ratio of one of a language's `telltales`
_VARIANT_PRIOR_ODDS = 0.25  # of a language against the one that its `like` names


class LanguageDetection(NamedTuple):
    """The result of `detect`."""

    language: str  # a code; empty if no word is in a known script
    confidence: float  # from 0 to 1


def _sample_words(text: str, text_language: Language) -> list[str]:
    """Return the keys of the words in _SAMPLE_LENGTH characters near the first letter of `text`."""
    first_letter = _LETTER_PATTERN.search(text)
    start = max(first_letter.start() - 100, 0) if first_letter else 0
    tokenizer = get_tokenizer(text_language)
    lines = text[start : start + _SAMPLE_LENGTH].splitlines()
    forms = (
        tokenizer.classify_form(form) for line in lines for form in tokenizer.split_forms(line)
    )
    return [tokenizer.normalizer.resolve(key, len) for key, kind in forms if kind is TokenKind.WORD]


def count_words_by_script(text: str) -> Counter[str]:
    """Return the number of words per uppercase script name, in a sample at the start of `text`."""
    return Counter(filter(None, map(detect_script, _sample_words(text, get_language("en")))))


def _detect_within_script(text: str, script: str) -> LanguageDetection:
    """Return the most probable language of `text` among those written in `script`."""
    candidates = [
        candidate
        for candidate in map(get_language, list_language_codes())
        if candidate.script.upper() == script
    ]
    if not candidates:
        return LanguageDetection("", 0.0)
    words = [word for word in _sample_words(text, candidates[0]) if detect_script(word) == script]
    marker_sets = [
        set(load_data_table(candidate, "morphology.toml").get("telltales", "").split())
        for candidate in candidates
    ]
    marker_counts = [sum(word in markers for word in words) for markers in marker_sets]
    odds = [
        _MARKER_WORD_ODDS ** (marker_count - max(marker_counts))
        * (_VARIANT_PRIOR_ODDS if candidate.like else 1)
        for candidate, marker_count in zip(candidates, marker_counts, strict=True)
    ]
    best_index = odds.index(max(odds))
    frequencies = load_builtin_frequencies(candidates[best_index]).get_counts(words).tolist()
    known_count = sum(
        frequency > 0 or word in marker_sets[best_index]
        for word, frequency in zip(words, frequencies, strict=True)
    )
    coverage = (known_count + _KNOWN_WORD_PSEUDO_COUNT) / (len(words) + _KNOWN_WORD_PSEUDO_COUNT)
    coverage_factor = min(1.0, coverage / _MIN_EXPECTED_COVERAGE) ** 4
    return LanguageDetection(
        candidates[best_index].code, odds[best_index] / sum(odds) * coverage_factor
    )


def detect(text: str) -> LanguageDetection:
    """Return the most probable language of `text`.

    Mixed scripts and out-of-vocabulary words lower the confidence.
    """
    cased_scripts = {
        candidate.script.upper()
        for candidate in map(get_language, list_language_codes())
        if candidate.cased
    }
    weights = {
        name: word_count * (_CASED_SCRIPT_WEIGHT if name in cased_scripts else 1)
        for name, word_count in count_words_by_script(text).items()
    }
    if not weights:
        return LanguageDetection("", 0.0)
    script = max(weights, key=weights.__getitem__)
    code, confidence = _detect_within_script(text, script)
    return LanguageDetection(
        code, round(confidence * (weights[script] / sum(weights.values())) ** 2, 3)
    )


def has_words(text: str) -> bool:
    """Return whether `text` has a word in any script."""
    return bool(count_words_by_script(text))
