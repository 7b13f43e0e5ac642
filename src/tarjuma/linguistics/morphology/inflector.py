"""Inflects a translation to match the grammatical form of its source word."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tarjuma.linguistics.morphology.affixes import AffixRules, WordCountFunction
from tarjuma.linguistics.morphology.features import AffixSlot, GrammaticalForm

type Words = tuple[str, ...]

# Log probabilities, relative to an attested form whose tag and qualifiers all match.
_UNATTESTED_PENALTY = -2.0
_QUALIFIER_MISMATCH_PENALTY = -0.7
_UNEXPECTED_SUFFIX_PENALTY = -1.0
_PATTERN_RANK_PENALTY = -0.5
_LIGHT_VERB_PENALTY = -0.5
_UNEXPRESSED_FORM_PENALTY = -0.5
_FREQUENCY_WEIGHT = 0.3  # scales log(a candidate's count / the most frequent candidate's count)

_BEAM_SIZE = 3
_MIN_VERB_FRACTION = 0.01  # of a word's count; a less frequent verb form is treated as noise


class InflectedPhrase(NamedTuple):
    """A scored phrase in which only `head` inflects."""

    before: Words
    head: str
    after: Words
    score: float

    @property
    def words(self) -> Words:
        return (*self.before, self.head, *self.after)

    def with_head(self, head: str, score: float) -> InflectedPhrase:
        """Return a copy with `head` replaced and `score` added."""
        return InflectedPhrase(self.before, head, self.after, self.score + score)

    def apply_pattern(self, pattern: str, score: float) -> InflectedPhrase:
        """Return the phrase substituted for the "_" of `pattern`, with `score` added."""
        left, right = pattern.split("_")
        before, after = (*left.split(), *self.before), (*self.after, *right.split())
        return InflectedPhrase(before, self.head, after, self.score + score)


class Inflector:
    """Overgenerates forms with `affixes`, and ranks them by the word frequencies of `get_count`."""

    def __init__(self, affixes: AffixRules, get_count: WordCountFunction) -> None:
        self._affixes = affixes
        self._get_count = get_count

    def strip_function_words(self, words: Words) -> Words:
        """Return `words` without leading and trailing function words and punctuation."""
        content_indices = [
            index
            for index, word in enumerate(words)
            if word not in self._affixes.function_words and any(map(str.isalpha, word))
        ]
        return words[content_indices[0] : content_indices[-1] + 1] if content_indices else ()

    def reinflect(
        self,
        words: Words,
        current_forms: Sequence[GrammaticalForm],
        target_forms: Sequence[GrammaticalForm],
    ) -> list[InflectedPhrase]:
        """Return the best inflections of `words` for `target_forms`, by descending score.

        `current_forms` are the forms of the source word that `words` translate.
        """
        if not (words := self.strip_function_words(words)):
            return []
        is_verb = any(form.is_verbal for form in (*current_forms, *target_forms))
        head_index = 0 if is_verb and self._affixes.verb_first else len(words) - 1
        phrase = InflectedPhrase(
            words[:head_index], words[head_index], words[head_index + 1 :], 0.0
        )
        beam = (
            self._find_verb_stems(phrase, target_forms)
            if is_verb
            else self._find_stems(phrase, current_forms)
        )
        for form in self._add_governed_form(target_forms):
            expansions = (new for old in beam for new in self._realize_form(old, form))
            beam = sorted(expansions, key=lambda new: -new.score)[:_BEAM_SIZE]
        return beam

    def build_compound(self, pattern: str, first: Words, second: Words) -> Words:
        """Return `pattern` with "1" replaced by `first` and "2" by `second`.

        A tag inflects the constituent: "2:genitive" is `second` in the genitive.
        """
        words: list[str] = []
        for item in pattern.split():
            name, _, tag = item.partition(":")
            *modifiers, head = {"1": first, "2": second}.get(name, (item,))
            if tag and (candidates := self._attach_affixes(head, GrammaticalForm(tag))):
                head = max(candidates, key=self._get_count)
            words += (*modifiers, head)
        return tuple(words)

    def _find_stems(
        self, phrase: InflectedPhrase, current_forms: Sequence[GrammaticalForm]
    ) -> list[InflectedPhrase]:
        """Return the best two of `phrase` itself and its variants with the head stemmed."""
        tags, head_count = {form.tag for form in current_forms}, self._get_count(phrase.head)
        stems = []
        for stem, forms, score in self._affixes.analyze_suffixes(phrase.head)[1:]:
            is_expected = forms[0].tag in tags
            if forms[0].is_verbal or not (is_expected or forms[0].slot):
                continue
            if count := self._get_count(stem):
                score += min(0.0, math.log(count / (head_count + 1)) / 2)
                score += 0.0 if is_expected else _UNEXPECTED_SUFFIX_PENALTY
                stems.append(phrase.with_head(stem, score))
        stems.append(
            phrase.with_head(phrase.head, _UNEXPRESSED_FORM_PENALTY if current_forms else 0.0)
        )
        return sorted(stems, key=lambda stem: -stem.score)[:2]

    def _find_verb_stems(
        self, phrase: InflectedPhrase, target_forms: Sequence[GrammaticalForm]
    ) -> list[InflectedPhrase]:
        """Stem the head if it is a verb; otherwise append the light verb, as in "X karna"."""
        affixes = self._affixes
        counts = {
            stem: affixes.count_verb_occurrences(stem, self._get_count)
            for stem, forms, _ in affixes.analyze_suffixes(phrase.head)
            if all(form.is_verbal for form in forms)
        }
        stem = max(counts, key=counts.__getitem__)
        if counts[stem] > _MIN_VERB_FRACTION * self._get_count(phrase.head):
            return [phrase.with_head(stem, 0.0)]
        if affixes.light_verb and any(form.is_verbal for form in target_forms):
            return [InflectedPhrase(phrase.words, affixes.light_verb, (), _LIGHT_VERB_PENALTY)]
        return [phrase.with_head(phrase.head, _UNEXPRESSED_FORM_PENALTY)]

    def _add_governed_form(self, forms: Sequence[GrammaticalForm]) -> Sequence[GrammaticalForm]:
        """If `forms` include a case, add the inflection that a postposition requires."""
        governed_tag = self._affixes.governed_tag
        if not governed_tag or all(form.slot is not AffixSlot.CASE for form in forms):
            return forms
        inflection = next((form for form in forms if form.slot is AffixSlot.INFLECTION), None)
        if inflection is None or inflection.tag == "definite":
            replacement = GrammaticalForm(governed_tag)
        else:
            replacement = GrammaticalForm(inflection.tag, frozenset([governed_tag]))
        other_forms = (form for form in forms if form is not inflection)
        return sorted([*other_forms, replacement], key=lambda form: form.slot)

    def _realize_form(
        self, phrase: InflectedPhrase, form: GrammaticalForm
    ) -> Iterator[InflectedPhrase]:
        """Yield `phrase` with `form` expressed by an attested affix or by function words.

        If neither exists, yield it with `form` unexpressed, and with an unattested affix.
        """
        candidates = self._attach_affixes(phrase.head, form)
        counts = {word: self._get_count(word) for word in candidates}
        max_count = max(counts.values(), default=0)
        if not max_count and self._has_form(phrase.head, form):
            yield phrase
            return
        for word, count in counts.items():
            if count:
                yield phrase.with_head(
                    word, candidates[word] + _FREQUENCY_WEIGHT * math.log(count / max_count)
                )
        patterns = self._affixes.patterns.get(form.tag, ())
        for rank, pattern in enumerate(patterns, bool(max_count)):
            yield phrase.apply_pattern(pattern, rank * _PATTERN_RANK_PENALTY)
        if not max_count and not patterns:
            yield phrase.with_head(
                phrase.head, _UNEXPRESSED_FORM_PENALTY if form.slot else _UNATTESTED_PENALTY
            )
            if candidates and form.slot:
                word = max(candidates, key=candidates.__getitem__)
                yield phrase.with_head(word, candidates[word] + _UNATTESTED_PENALTY)

    def _has_form(self, word: str, form: GrammaticalForm) -> bool:
        return any(
            forms[-1].tag == form.tag and self._get_count(stem)
            for stem, forms, _ in self._affixes.analyze_suffixes(word)[1:]
        )

    def _attach_affixes(self, stem: str, form: GrammaticalForm) -> dict[str, float]:
        """Return `stem` with each affix of `form.tag`, and its qualifier score (the best is 0)."""
        if not self._affixes.can_take_affixes(stem):
            return {}
        scores = {prefix + stem: 0.0 for prefix in self._affixes.prefixes.get(form.tag, ())}
        for rule in self._affixes.get_rules(stem):
            if rule.form.tag == form.tag:
                mismatch_count = len(form.qualifiers ^ rule.form.qualifiers)
                word, score = rule.attach(stem), mismatch_count * _QUALIFIER_MISMATCH_PENALTY
                scores[word] = max(score, scores.get(word, score))
        best_score = max(scores.values(), default=0.0)
        return {word: score - best_score for word, score in scores.items()}
