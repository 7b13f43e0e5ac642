"""Translates an OOV word through in-vocabulary spellings within a small weighted edit distance."""

import functools
import re
from collections.abc import Iterator
from math import log
from operator import itemgetter
from typing import NamedTuple

from tarjuma.engines.phrase_based.oov.candidates import OovResources, select_best_candidates
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.word_frequencies import load_builtin_frequencies

_DATA_FILE = "variants.toml"
_MAX_CANDIDATES = 5
_MAX_VARIANTS = 3
_MAX_WORD_LENGTH = 30
_MAX_EDIT_COST = 5.0
_TYPO_COST = 6.0


class _EditRule(NamedTuple):
    substring: str
    pattern: re.Pattern[str]  # matches `substring` in its required context
    replacements: tuple[str, ...]
    cost: float


@functools.cache
def _load_edit_rules(language: Language) -> dict[str, list[_EditRule]]:
    """Return the rules by the first letter of their substring; insertions are under ""."""
    rules: dict[str, list[_EditRule]] = {}
    for group in load_data_table(language, _DATA_FILE).get("edits", ()):
        lookbehind = f"(?<={group['after']})" if "after" in group else ""
        lookahead = f"(?={group.get('before', '')})"
        for spellings in group["alike"]:
            for substring in spellings:
                replacements = tuple(spelling for spelling in spellings if spelling != substring)
                pattern = re.compile(lookbehind + re.escape(substring) + lookahead)
                rule = _EditRule(substring, pattern, replacements, group["cost"])
                rules.setdefault(substring[:1], []).append(rule)
    return rules


def _generate_edits(word: str, language: Language) -> Iterator[tuple[str, float]]:
    """Yield (variant, cost) for one or two edits of `word`. The cost limit grows with length."""
    max_cost = min(len(word) - 2, _MAX_EDIT_COST) if len(word) > 2 else len(word) - 1
    rules = _load_edit_rules(language)
    edits = sorted(
        (cost, *match.span(), replacement)
        for letter in rules.keys() & {"", *word}
        for substring, pattern, replacements, cost in rules[letter]
        if substring in word and cost <= max_cost
        for match in pattern.finditer(word)
        for replacement in replacements
    )
    for cost, start, end, text in edits:
        yield word[:start] + text + word[end:], cost
        for next_cost, next_start, next_end, next_text in edits:
            if cost + next_cost > max_cost:
                break
            if next_start >= end and next_start > start:
                middle = word[end:next_start]
                yield f"{word[:start]}{text}{middle}{next_text}{word[next_end:]}", cost + next_cost


def _generate_typo_corrections(word: str, language: Language) -> Iterator[str]:
    """Yield a long, unattested `word` with one letter deleted, transposed, doubled or inserted.

    Edits at the start and the end of the word are left to the morphological methods.
    """
    typos = load_data_table(language, _DATA_FILE).get("typos")
    if (
        not typos
        or len(word) < typos["shortest"]
        or load_builtin_frequencies(language).get_count(word)
    ):
        return
    for index in range(1, len(word) - 1):
        head, letter, tail = word[:index], word[index], word[index + 1 :]
        yield head + tail
        yield head + tail[0] + letter + tail[1:]
        yield head + letter + letter + tail
        for missing_letter in typos["letters"]:
            yield head + missing_letter + letter + tail


def find_spelling_variants(word: str, resources: OovResources) -> list[tuple[str, float]]:
    """Return (spelling, log probability) for the best in-vocabulary variants of `word`.

    `word` is a normalized form. The result is in descending order of probability.
    """
    if len(word) > _MAX_WORD_LENGTH:
        return []
    get_count = resources.get_source_count
    variants = [
        (form, cost) for form, cost in _generate_edits(word, resources.source) if get_count(form)
    ]
    variants = variants or [
        (form, _TYPO_COST)
        for form in filter(get_count, _generate_typo_corrections(word, resources.source))
    ]
    min_costs = dict(sorted(variants, key=itemgetter(1), reverse=True))
    min_costs.pop(word, None)
    total_count = sum(map(get_count, min_costs))
    scored_variants = [
        (form, log(get_count(form) / total_count) - cost) for form, cost in min_costs.items()
    ]
    return sorted(scored_variants, key=itemgetter(1), reverse=True)[:_MAX_VARIANTS]


def translate_by_spelling(word: str, resources: OovResources) -> list[ScoredTranslation]:
    """Return the translations of the spelling variants of the normalized `word`, best first."""
    candidates = [
        ScoredTranslation(translation.words, score + translation.score)
        for variant, score in find_spelling_variants(word, resources)
        for translation in resources.get_translations((variant,))
    ]
    return select_best_candidates(candidates, _MAX_CANDIDATES)
