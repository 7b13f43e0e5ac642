"""Finds the conjuncts that share a negation: "not A or B", and "neither A nor B"."""

from collections.abc import Iterator
from typing import NamedTuple

from tarjuma.engines.phrase_based.negation.scope import (
    NegationScope,
    TaggedSentence,
    find_complements,
    find_scopes,
    is_noun_disjunction,
)
from tarjuma.linguistics.negation_generation import is_verb_lemma
from tarjuma.linguistics.polarity import Sense
from tarjuma.linguistics.tagging.tagsets import ADJ, AUX, NOUN, PUNCT, VERB


class Conjunct(NamedTuple):
    """A verb that is coordinated with a negated one, as token indices."""

    separator: int  # the first token of "or", ", or", or a comma of a list that ends with "or"
    verb: int


def _is_conjunct_verb(sentence: TaggedSentence, index: int, follows_bare_verb: bool) -> bool:
    """Return whether the token at `index` is a verb. The tagger prefers nouns after "or"."""
    tag = sentence.get_tag(index)
    if tag not in (VERB, NOUN, ADJ) or sentence.senses[index] >= Sense.OPTIONAL:
        return False
    if tag == VERB:
        return not sentence.rules.is_inflected_verb(sentence.forms[index]) or follows_bare_verb
    if sentence.is_verb(index + 1):  # it is the subject of another clause
        return False
    form, language = sentence.forms[index], sentence.language
    return follows_bare_verb or (sentence.has_object(index) and is_verb_lemma(form, language))


def find_conjuncts(sentence: TaggedSentence, scope: NegationScope) -> list[Conjunct]:
    """Return the later verbs that the negator of `scope` applies to, in a verb-medial language."""
    conjuncts, confirmed_count = list[Conjunct](), 0
    is_shared = sentence.senses[scope.negator] in (Sense.NOT, Sense.FUSED, Sense.NEVER)
    while is_shared and sentence.tags[scope.head] != AUX:
        complements = find_complements(sentence, scope)
        last = complements.stop
        if sentence.is_disjunction(last + 1) and sentence.forms[last] == ",":
            last += 1
        is_disjunction = sentence.is_disjunction(last)
        is_separator = is_disjunction or sentence.forms[last : last + 1] == [","]
        if not (is_separator and _is_conjunct_verb(sentence, last + 1, not complements)):
            break
        conjuncts.append(Conjunct(complements.stop, last + 1))
        confirmed_count = len(conjuncts) if is_disjunction else confirmed_count
        scope = scope._replace(verbs=(last + 1,), head=last + 1)
    return conjuncts[:confirmed_count]


def are_adjacent(scope: NegationScope, conjuncts: list[Conjunct]) -> bool:
    """Return whether there are `conjuncts` and only the last verb has complements."""
    verbs = scope.head, *(conjunct.verb for conjunct in conjuncts)
    return bool(conjuncts) and all(
        conjunct.separator == verb + 1 for conjunct, verb in zip(conjuncts, verbs, strict=False)
    )


def find_noun_disjunctions(sentence: TaggedSentence) -> list[int]:
    """Return the index of each "or" between two nouns."""
    indices = [
        index
        for index in range(1, len(sentence.forms))
        if sentence.tags[index - 1] == NOUN and is_noun_disjunction(sentence, index)
    ]
    scopes = find_scopes(sentence) if indices else []
    verbs = {verb for scope in scopes for _, verb in find_conjuncts(sentence, scope)}
    return [index for index in indices if index + 1 not in verbs]


def find_preceding_conjunct(sentence: TaggedSentence, scope: NegationScope) -> range:
    """Return the tokens "A or" of a verb-final "A or B not", or an empty range."""
    first = min(scope.negator, *scope.verbs)
    is_shared = sentence.is_disjunction(first - 1) and sentence.get_tag(first - 2) == VERB
    return range(first - 2 * is_shared, first)


def find_correlatives(sentence: TaggedSentence) -> Iterator[tuple[range, Sense]]:
    """Yield the tokens and the sense of each "neither" and "nor" that introduces a conjunct."""
    senses = sentence.senses
    for index, sense in enumerate(senses):
        if sentence.is_listed(index, "modal_negators") and sense == Sense.NOT:
            # Directly before a verb, it is the negator of an ordinary clause.
            is_first = sentence.get_tag(index + 1) not in (VERB, AUX, PUNCT)
        else:
            is_first = sense == Sense.NEITHER
        following = next((other for other in senses[index + 1 :] if other >= Sense.NOT), None)
        is_second = sense == Sense.NOR and max(senses[:index], default=0) >= Sense.NOT
        if is_second or (is_first and following == Sense.NOR):
            end = index + 1 + sentence.is_listed(index + 1, "correlative_particles")
            yield range(index, end), Sense.NOR if is_second else Sense.NEITHER
