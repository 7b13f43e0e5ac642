"""A language's affix rules, for analysis and generation. docs/language-data.md has their format."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import regex

from tarjuma.linguistics.morphology.features import AffixSlot, GrammaticalForm
from tarjuma.text.language import Language, load_data_table

type WordCountFunction = Callable[[str], int]

_MIN_STEM_LENGTH = 2
_MIN_STEM_LENGTH_AFTER_PREFIX = 3
_WHOLE_STEM, _AFTER_CONSONANT, _AFTER_VOWEL, _DOUBLE_LETTER = _CONDITIONS = "^", "C", "V", "="


class SuffixRule(NamedTuple):
    """Generates `form` from a stem by replacing `old_suffix` with `new_suffix`."""

    form: GrammaticalForm
    slot: AffixSlot
    score: float  # the log probability that a word ending in `new_suffix` is this form
    condition: str  # on the text before `old_suffix`: one of _CONDITIONS, or empty for any text
    old_suffix: str
    new_suffix: str

    def attach(self, stem: str) -> str:
        """Return `stem` with the rule applied. The condition is not checked."""
        if self.condition == _DOUBLE_LETTER:
            return stem + stem[-1] + self.new_suffix
        return stem.removesuffix(self.old_suffix) + self.new_suffix


class MorphologicalAnalysis(NamedTuple):
    """One segmentation of a word into a stem and affixes."""

    stem: str
    forms: tuple[GrammaticalForm, ...]  # one per affix, innermost first
    score: float  # the sum of the affixes' log probabilities


def parse_rule(text: str) -> tuple[str, str, str]:
    """Return the condition, old suffix and new suffix of a rule such as "Cy>ies"."""
    left_side, new_suffix = text.split(">")
    condition = left_side[0] if left_side.startswith(_CONDITIONS) else ""
    return condition, left_side[len(condition) :], new_suffix


def _parse_rules(table: Mapping[str, Any]) -> Iterator[SuffixRule]:
    for name, (probability, rules) in table.items():
        form = GrammaticalForm.from_name(name)
        slot, score = form.slot, math.log(probability)
        for rule in rules.split():
            yield SuffixRule(form, slot, score, *parse_rule(rule))


def _matches_word_class(rule: SuffixRule, verbal: bool | None) -> bool:
    is_inflection = rule.slot in (AffixSlot.INFLECTION, AffixSlot.CASE)
    return verbal is None or (is_inflection and rule.form.is_verbal == verbal)


class AffixRules:
    """The contents of a language's morphology.toml, indexed for analysis and generation."""

    def __init__(self, language: Language) -> None:
        data = load_data_table(language, "morphology.toml")
        self._script_letter = regex.compile(rf"\p{{{language.script or 'L'}}}")
        self.patterns: Mapping[str, Sequence[str]] = data.get("patterns", {})
        self.compounds: Mapping[str, Sequence[str]] = data.get("compounds", {})
        self.izafat: Mapping[str, Any] = data.get("izafat", {})
        self.function_words = frozenset(data.get("function_words", "").split())
        self.light_verb: str = data.get("light_verb", "")
        self.verb_first: bool = data.get("verb_first", False)
        self.governed_tag: str = data.get("governed", "")  # the tag that a postposition requires
        self._vowels = frozenset(data.get("vowels", ""))
        self._verb_only_tag = data.get("verb_sign", "")
        self.prefixes = {tag: row[1].split() for tag, row in data.get("prefixes", {}).items()}
        self._prefixes_by_initial: dict[str, list[tuple[str, GrammaticalForm, float]]] = {}
        for tag, (probability, prefixes) in data.get("prefixes", {}).items():
            for prefix in prefixes.split():
                entry = (prefix, GrammaticalForm(tag), math.log(probability))
                self._prefixes_by_initial.setdefault(prefix[0], []).append(entry)
        self._irregular_rules: dict[str, list[SuffixRule]] = {}  # by stem
        self._regular_rules: list[SuffixRule] = []
        # By `new_suffix`. Each of its own suffixes is also a key, so a scan can stop at a miss.
        self._rules_by_suffix: dict[str, list[SuffixRule]] = {}
        for rule in _parse_rules(data.get("endings", {})):
            self._add_rule(rule)
        self._get_regular_rules = functools.lru_cache(1 << 12)(self._find_regular_rules)
        # If a stem ends in one of these, the preceding letter also determines which rules apply.
        self._old_suffix_tails = {
            rule.old_suffix[start:]
            for rule in self._regular_rules
            for start in range(len(rule.old_suffix))
        }

    def _add_rule(self, rule: SuffixRule) -> None:
        if rule.condition == _WHOLE_STEM:
            self._irregular_rules.setdefault(rule.old_suffix, []).append(rule)
        else:
            self._regular_rules.append(rule)
        for start in range(1, len(rule.new_suffix)):
            self._rules_by_suffix.setdefault(rule.new_suffix[start:], [])
        self._rules_by_suffix.setdefault(rule.new_suffix, []).append(rule)

    def matches_condition(self, condition: str, base: str) -> bool:
        """Return whether a rule's `condition` holds for `base`, the text before its suffix."""
        if condition == _WHOLE_STEM or not base:
            return condition == _WHOLE_STEM and not base
        return not condition or (base[-1] in self._vowels) == (condition == _AFTER_VOWEL)

    def _strip_suffix(self, word: str) -> Iterator[tuple[str, SuffixRule]]:
        """Yield each stem and rule that generate `word` in one step."""
        for start in range(len(word) - 1, -1, -1):
            if (rules := self._rules_by_suffix.get(word[start:])) is None:
                return
            for rule in rules:
                base = word[:start]
                if rule.condition == _DOUBLE_LETTER:
                    base = base[:-1] if base[-1:] == base[-2:-1] else ""
                if self.matches_condition(rule.condition, base) and (
                    len(base + rule.old_suffix) >= _MIN_STEM_LENGTH or not base
                ):
                    yield base + rule.old_suffix, rule

    def analyze_suffixes(self, word: str) -> list[MorphologicalAnalysis]:
        """Return `word` unanalyzed, then every segmentation of it into a stem and suffixes.

        The stems are not checked against any vocabulary.
        """
        analyses = [MorphologicalAnalysis(word, (), 0.0)]
        for stem, forms, score in analyses:  # breadth-first: the loop appends to this list
            outer_slot = forms[0].slot if forms else len(AffixSlot)
            if outer_slot:
                for inner_stem, rule in self._strip_suffix(stem):
                    if rule.slot < outer_slot:
                        analyses.append(
                            MorphologicalAnalysis(
                                inner_stem, (rule.form, *forms), score + rule.score
                            )
                        )
        return analyses

    def analyze_prefixes(self, word: str) -> list[MorphologicalAnalysis]:
        """Return every segmentation of `word` into one prefix and a stem."""
        return [
            MorphologicalAnalysis(word[len(prefix) :], (form,), score)
            for prefix, form, score in self._prefixes_by_initial.get(word[:1], ())
            if word.startswith(prefix) and len(word) - len(prefix) >= _MIN_STEM_LENGTH_AFTER_PREFIX
        ]

    def _find_regular_rules(self, tail: str, verbal: bool | None) -> list[SuffixRule]:
        return [
            rule
            for rule in self._regular_rules
            if tail.endswith(rule.old_suffix)
            and _matches_word_class(rule, verbal)
            and self.matches_condition(rule.condition, tail[: len(tail) - len(rule.old_suffix)])
        ]

    def get_rules(self, stem: str, verbal: bool | None = None) -> list[SuffixRule]:
        """Return the rules that apply to `stem`. An irregular form replaces the regular one.

        `verbal=True` selects only verb inflections, and `verbal=False` only noun inflections.
        """
        tail = stem[-1:]
        while tail in self._old_suffix_tails and len(tail) < len(stem):
            tail = stem[-len(tail) - 1 :]
        regular = self._get_regular_rules(tail, verbal)
        if stem not in self._irregular_rules:
            return regular
        irregular = [
            rule for rule in self._irregular_rules[stem] if _matches_word_class(rule, verbal)
        ]
        irregular_forms = {rule.form for rule in irregular}
        return irregular + [rule for rule in regular if rule.form not in irregular_forms]

    def can_take_affixes(self, word: str) -> bool:
        """Return False if `word` is in another script or ends in a non-letter (an abbreviation)."""
        return bool(self._script_letter.match(word[-1:], concurrent=False))

    def count_verb_occurrences(self, stem: str, get_count: WordCountFunction) -> int:
        """Return the frequency, by `get_count`, of `stem` in the one form that only verbs have."""
        rules = (
            rule for rule in self.get_rules(stem, True) if rule.form.tag == self._verb_only_tag
        )
        return max((get_count(rule.attach(stem)) for rule in rules), default=0)


@functools.cache
def get_affix_rules(language: Language) -> AffixRules:
    """Return the affix rules of `language`; the rule set is empty if it has no morphology.toml."""
    return AffixRules(language)
