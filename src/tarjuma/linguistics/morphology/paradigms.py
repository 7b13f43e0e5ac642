"""Generates a lemma's forms from its inflection class. docs/language-data.md has the format."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tarjuma.linguistics.morphology.affixes import get_affix_rules, parse_rule
from tarjuma.text.language import Language, are_related, load_data_table

PARADIGMS_FILE = "paradigms.toml"
ALTERNATIVE_SEPARATOR = " / "
ALTERNATIVE_DECAY = 0.4  # the weight of an alternative, relative to the previous one

type FormsBySlot = dict[str, dict[str, float]]  # slot name -> surface form -> weight

_PLACEHOLDER, _IRREGULAR_SLOTS_KEY = "_", "brackets"
# A slot's weight is multiplied by the factor of each of these features in its name.
_FEATURE_FACTORS = {
    **dict.fromkeys(["feminine", "plural", "oblique", "future", "subjunctive"], 0.5),
    **dict.fromkeys(["first", "second", "polite", "conjunctive", "simultaneous"], 0.3),
}


class _SlotRule(NamedTuple):
    """One alternative for generating the forms of a slot."""

    base_slot: str  # the slot whose forms are the input; empty for the lemma
    pattern: str  # text around _PLACEHOLDER; empty if there are `suffix_rules`
    suffix_rules: list[tuple[str, str, str]]  # (condition, old suffix, new suffix)

    @classmethod
    def from_text(cls, text: str) -> _SlotRule:
        base_slot, _, body = text.rpartition(": ")
        if _PLACEHOLDER in body:
            return cls(base_slot, body, [])
        return cls(base_slot, "", [parse_rule(rule.replace("+", " ")) for rule in body.split()])


def _parse_slot_rules(table: Mapping[str, str]) -> Iterator[tuple[str, list[_SlotRule]]]:
    for slots, text in table.items():
        if slots != _IRREGULAR_SLOTS_KEY:
            rules = list(
                map(_SlotRule.from_text, " ".join(text.split()).split(ALTERNATIVE_SEPARATOR))
            )
            yield from ((slot, rules) for slot in slots.split(", "))


def compute_slot_agreement(first_slot: str, second_slot: str) -> float:
    """Return the weight of pairing two languages' slots, given by name.

    It is 0 unless the features of one name are a subset of the other's.
    """
    features = set(first_slot.split()), set(second_slot.split())
    weight = float(features[0] <= features[1] or features[1] <= features[0])
    for feature in sorted(features[0] | features[1]):
        weight *= _FEATURE_FACTORS.get(feature, 1)
    return weight


class Paradigms:
    """The paradigms of `language`, for translation to or from `other_language`.

    Periphrastic forms (those with auxiliaries) are omitted if the two languages are related.
    """

    def __init__(self, language: Language, other_language: Language) -> None:
        self._data, self._affixes = (
            load_data_table(language, PARADIGMS_FILE),
            get_affix_rules(language),
        )
        periphrastic = (
            {} if are_related(language, other_language) else self._data.get("phrases", {})
        )
        self._rules_by_class = {
            name: dict(_parse_slot_rules(table | periphrastic.get(name, {})))
            for name, table in self._data.items()
            if isinstance(table, dict) and name != "phrases"
        }
        self._inflect_cached = functools.cache(self._inflect)

    def _apply_rule(self, rule: _SlotRule, word: str) -> str:
        """Apply the pattern or the first matching suffix rule; return "" if none matches."""
        if rule.pattern:
            return rule.pattern.replace(_PLACEHOLDER, word)
        for condition, old_suffix, new_suffix in rule.suffix_rules:
            if word.endswith(old_suffix) and self._affixes.matches_condition(
                condition, word.removesuffix(old_suffix)
            ):
                return word.removesuffix(old_suffix) + new_suffix
        return ""

    def _inflect(
        self, word: str, inflection_class: str, irregular_forms: tuple[str, ...]
    ) -> FormsBySlot:
        slots = self._data[inflection_class].get(_IRREGULAR_SLOTS_KEY, "").split(", ")
        forms = {slot: {form: 1.0} for slot, form in zip(slots, irregular_forms, strict=False)}
        forms[""] = {word: 1.0}
        for slot, rules in self._rules_by_class[inflection_class].items():
            if slot not in forms:
                slot_forms, weight = forms.setdefault(slot, {}), 1.0
                for rule in rules:
                    for base_form, base_weight in list(forms.get(rule.base_slot, {}).items()):
                        if form := self._apply_rule(rule, base_form):
                            slot_forms.setdefault(form, weight * base_weight)
                    weight *= ALTERNATIVE_DECAY if slot_forms else 1
        return {slot: forms[slot] for slot in self._rules_by_class[inflection_class]}

    def generate_forms(
        self, lemma: str, inflection_class: str, irregular_forms: Sequence[str] = ()
    ) -> tuple[str, FormsBySlot, str]:
        """Return the text before the head of `lemma`, the head's forms, and the text after it.

        If the language lacks `inflection_class`, the only form is `lemma` itself, in the slot "",
        which agrees with every slot.
        """
        if inflection_class not in self._rules_by_class:
            return "", {"": {lemma: 1.0}}, ""
        words = lemma.split()
        head_index = 0 if inflection_class == "verb" and self._affixes.verb_first else -1
        if any(" " in form for form in irregular_forms) and head_index:
            return "", self._inflect_cached(lemma, inflection_class, tuple(irregular_forms)), ""
        forms = self._inflect_cached(
            words[head_index],
            inflection_class,
            tuple(form.split()[head_index] for form in irregular_forms),
        )
        remainder = (
            lemma.removesuffix(words[head_index])
            if head_index
            else lemma.removeprefix(words[head_index])
        )
        return (remainder, forms, "") if head_index else ("", forms, remainder)
