"""Translates an OOV word through its stem, or through another inflected form of that stem.

These are the stemming and inflection methods of Umrinderpal Singh's "Handling Unknown Words in
Urdu to Punjabi Machine Translation", for any two languages with affix data.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tarjuma.engines.phrase_based.oov.candidates import OovResources, select_best_candidates
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.linguistics.morphology.affixes import (
    AffixRules,
    MorphologicalAnalysis,
    get_affix_rules,
)
from tarjuma.linguistics.morphology.features import AffixSlot, GrammaticalForm
from tarjuma.linguistics.morphology.inflector import Inflector

_MAX_CANDIDATES = 4
_MAX_RELATED_WORDS = 2
_MAX_TRANSLATIONS = 2  # per related word

# Log probabilities.
_UNCHANGED_SCORE = -1.0  # the related word's translation is used without reinflection
_UNCHANGED_DERIVED_SCORE = -1.5
_DERIVED_WORD_SCORE = -0.5  # a derived word predicts its stem worse than the stem predicts it
_SCORE_BY_STEM_LENGTH = {1: -3.0, 2: -1.8, 3: -0.8}  # short stems match by chance
_UNATTESTED_VERB_SCORE = -1.5  # a verbal suffix on a stem that is not attested as a verb
_MIN_TRANSLATION_SCORE = -4.5  # translations that score lower are not reinflected
_BEAM_THRESHOLD = 1.5  # related words this far below the best are pruned

_MEANING_CHANGING_TAGS = frozenset({"negative", "without", "against"})


class _RelatedWord(NamedTuple):
    """An in-vocabulary word with the same stem as the OOV word."""

    word: str
    forms: tuple[GrammaticalForm, ...]  # the grammatical forms of `word`
    oov_forms: tuple[GrammaticalForm, ...]  # those of the OOV word
    score: float


def translate_by_stem(word: str, resources: OovResources) -> list[ScoredTranslation]:
    """Return candidates for `word`, best first, from its in-vocabulary stems.

    Each stem's translations receive the target language's equivalents of the stripped affixes.
    """
    affixes = get_affix_rules(resources.source)
    analyses = affixes.analyze_suffixes(word)[1:]
    for remainder, prefix_forms, prefix_score in affixes.analyze_prefixes(word):
        for stem, forms, score in affixes.analyze_suffixes(remainder):
            analyses.append(MorphologicalAnalysis(stem, prefix_forms + forms, prefix_score + score))
    related_words = [
        _RelatedWord(stem, (), forms, score + _score_stem(stem, forms, affixes, resources))
        for stem, forms, score in analyses
        if resources.get_source_count(stem) and stem not in affixes.function_words
    ]
    return _translate_related_words(related_words, resources)


def translate_by_inflection(word: str, resources: OovResources) -> list[ScoredTranslation]:
    """Return candidates for `word`, best first, from other inflected forms of it or its stem.

    The translations of those forms are reinflected to match `word`.
    """
    affixes = get_affix_rules(resources.source)
    related_words = [
        related
        for analysis in affixes.analyze_suffixes(word)
        if not analysis.forms or analysis.forms[0].slot is not AffixSlot.DERIVATION
        for related in _find_inflected_forms(analysis, affixes, resources)
        if related.word != word and related.word not in affixes.function_words
    ]
    return _translate_related_words(related_words, resources)


def _find_inflected_forms(
    analysis: MorphologicalAnalysis, affixes: AffixRules, resources: OovResources
) -> Iterator[_RelatedWord]:
    """Yield the stem's in-vocabulary forms: nominal for a noun, verbal for a verb, else both."""
    stem, oov_forms, score = analysis
    get_count = resources.get_source_count
    for rule in affixes.get_rules(stem, oov_forms[0].is_verbal if oov_forms else None):
        if get_count(word := rule.attach(stem)):
            stem_score = _score_stem(stem, (rule.form,), affixes, resources)
            stem_score += _DERIVED_WORD_SCORE if rule.slot is AffixSlot.DERIVATION else 0.0
            yield _RelatedWord(word, (rule.form,), oov_forms, score + rule.score + stem_score)


def _score_stem(
    stem: str, forms: tuple[GrammaticalForm, ...], affixes: AffixRules, resources: OovResources
) -> float:
    """Return the log probability that `stem` with `forms` is not a chance match."""
    score = _SCORE_BY_STEM_LENGTH.get(len(stem), 0.0)
    if any(form.is_verbal for form in forms):
        return (
            score / 2
            if affixes.count_verb_occurrences(stem, resources.get_source_count)
            else score + _UNATTESTED_VERB_SCORE
        )
    return score


def _translate_related_words(
    related_words: list[_RelatedWord], resources: OovResources
) -> list[ScoredTranslation]:
    if not related_words:
        return []
    inflector = Inflector(get_affix_rules(resources.target), resources.get_target_count)
    # Penalize rare words, whose translations are unreliable.
    scores = {
        related: related.score - math.log1p(1 / resources.get_source_count(related.word))
        for related in related_words
    }
    top_words = sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_RELATED_WORDS]
    candidates = (
        ScoredTranslation(words, scores[related] + translation.score + inflection_score)
        for related in top_words
        if scores[related] > scores[top_words[0]] - _BEAM_THRESHOLD
        for translation in resources.get_translations([related.word])[:_MAX_TRANSLATIONS]
        if scores[related] + translation.score > _MIN_TRANSLATION_SCORE
        for words, inflection_score in _inflect_translation(translation.words, related, inflector)
    )
    return select_best_candidates(candidates, _MAX_CANDIDATES)


def _inflect_translation(
    words: tuple[str, ...], related: _RelatedWord, inflector: Inflector
) -> Iterator[ScoredTranslation]:
    """Yield `words` reinflected for the OOV word, and unchanged if that preserves the meaning."""
    for phrase in inflector.reinflect(words, related.forms, related.oov_forms):
        yield ScoredTranslation(phrase.words, phrase.score)
    forms = related.forms + related.oov_forms
    if inflector.strip_function_words(words) and not any(
        form.tag in _MEANING_CHANGING_TAGS for form in forms
    ):
        is_derived = any(form.slot is AffixSlot.DERIVATION for form in forms)
        yield ScoredTranslation(words, _UNCHANGED_DERIVED_SCORE if is_derived else _UNCHANGED_SCORE)
