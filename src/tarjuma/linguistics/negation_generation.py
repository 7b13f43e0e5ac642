"""Generates negated phrases and negative commands from affirmative ones."""

import functools
from itertools import islice

from tarjuma.linguistics.lexicon.entries import LANGUAGE_CODES, iter_rows, parse_lemmas
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import GrammaticalForm
from tarjuma.linguistics.morphology.inflector import Inflector
from tarjuma.linguistics.morphology.paradigms import Paradigms
from tarjuma.linguistics.polarity import Sense, get_polarity_rules
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.text.language import Language, get_language
from tarjuma.text.word_frequencies import load_builtin_frequencies

type Words = tuple[str, ...]

_CACHE_SIZE = 1 << 12
_MAX_VERB_LENGTH = 3  # a preverbal negator is tried before this many words of a verb phrase


def negate_phrase(
    words: Words, verb_indices: range, sense: Sense, language: Language
) -> list[tuple[int, int, Words]]:
    """Return each edit `words[start:end] = new_words` that negates the verb at `verb_indices`."""
    rules, last = get_polarity_rules(language), verb_indices[-1]
    negators = rules.translations.get(sense, rules.translations[Sense.NOT])
    if rules.negator_follows_verb:
        contractions = rules.contract_negator(words[last])
        return [(last, last + 1, (word,)) for word in contractions] or [
            (last + 1, last + 1, negator) for negator in negators
        ]
    negators = negators if sense is Sense.FUSED else negators[:1]
    roles = get_grammar(language).roles
    light_verbs = [
        index for index in verb_indices[1:] if "light_verb" in roles.get(words[index], ())
    ]
    indices = (
        [last]
        if sense is Sense.PROHIBITION
        else light_verbs[:1] or verb_indices[-_MAX_VERB_LENGTH:]
    )
    return [(index, index, negator) for index in indices for negator in negators]


@functools.cache
def _list_verb_rows() -> list[dict[str, str]]:
    return [row for row in iter_rows() if row["pos"] == "verb"]


@functools.lru_cache(_CACHE_SIZE)
def _look_up_verb_rows(lemma_text: str, language: Language) -> list[dict[str, str]]:
    return [
        row
        for row in _list_verb_rows()
        if lemma_text in row.get(language.code, "")
        and any(lemma.text == lemma_text for lemma in parse_lemmas(row, language.code))
    ]


def is_verb_lemma(form: str, language: Language) -> bool:
    """Return whether the lexicon has `form` as the lemma of a verb."""
    return bool(_look_up_verb_rows(form, language))


_get_paradigms = functools.cache(Paradigms)


def _is_intransitive(row: dict[str, str]) -> bool:
    """Return whether any language lists its first verb of the lexicon's `row` as intransitive."""
    return any(
        lemma.text.split()[-1]
        in get_polarity_rules(get_language(code)).get_list("intransitive_verbs")
        for code in LANGUAGE_CODES
        for lemma in parse_lemmas(row, code)[:1]
    )


@functools.lru_cache(_CACHE_SIZE)
def look_up_imperatives(
    verb: str, has_object: bool, source: Language, target: Language
) -> tuple[Words, ...]:
    """Return the lexicon's translations of the lemma `verb`, in the form of a negative command.

    With `has_object`, transitive senses exclude the others. Both languages must be in the lexicon.
    """
    rows = _look_up_verb_rows(verb, source)
    rows = [row for row in rows if not (has_object and _is_intransitive(row))] or rows
    slot, imperatives = get_polarity_rules(target).command_slot, list[Words]()
    for row in rows:
        for lemma in parse_lemmas(row, target.code):
            before, forms_by_slot, after = _get_paradigms(target, source).generate_forms(*lemma)
            forms = islice(forms_by_slot.get(slot, ()), 1)
            imperatives += (tuple(f"{before}{form}{after}".split()) for form in forms)
    return tuple(imperatives)


@functools.lru_cache(_CACHE_SIZE)
def inflect_imperative(words: Words, language: Language) -> Words | None:
    """Return the verb or noun `words` in the form of a negative command, or None."""
    rules = get_polarity_rules(language)
    inflector = Inflector(get_affix_rules(language), load_builtin_frequencies(language).get_count)
    phrases = inflector.reinflect(words, (), [GrammaticalForm.from_name(rules.command_slot)])
    return next((phrase.words for phrase in phrases if rules.is_imperative(phrase.head)), None)
