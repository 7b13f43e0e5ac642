"""Finds the reordering walls that keep each negation in its own clause or conjunct."""

from collections.abc import Iterator

from tarjuma.engines.phrase_based.negation.coordination import (
    are_adjacent,
    find_conjuncts,
    find_correlatives,
    find_preceding_conjunct,
)
from tarjuma.engines.phrase_based.negation.scope import (
    TaggedSentence,
    find_complements,
    find_negated_phrases,
    find_question_tag,
    find_scopes,
)
from tarjuma.linguistics.polarity import Sense
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import ADP, AUX, CCONJ, PUNCT, SCONJ, VERB

# Their clauses can follow the main clause in every language.
_FOLLOWING_CLAUSE_CONNECTIVES = frozenset(
    {"and", "or", "but", "that", "because", "so", "then", "if", "although"}
)


def _find_boundary_walls(sentence: TaggedSentence) -> list[int]:
    """Return the first tokens of the negated clauses and of their successors.

    A relative or adverbial clause has none unless punctuation sets it off, since it may move.
    """
    clause_ids, walls, phrases = (
        sentence.clause_ids,
        list[int](),
        dict(find_negated_phrases(sentence)),
    )
    negated_ids = {
        clause_ids[index] for index, sense in enumerate(sentence.senses) if sense >= Sense.OPTIONAL
    }
    if tag := find_question_tag(sentence):
        walls += [tag[1].start - 1, tag[1].start, tag[1].stop]
    for index in range(1, len(clause_ids)):
        follows_idiom = index == 2 and sentence.senses[0] == Sense.OPTIONAL  # "no doubt he came"
        if sentence.senses[index - 1] == Sense.ANSWER and sentence.tags[index] == PUNCT:
            walls += range(index, min(index + 2, len(clause_ids)))
        elif (
            sentence.senses[index] == Sense.UNLESS
            or (follows_idiom and sentence.is_listed(index, "subjects"))
            or (index + 1 in phrases and sentence.tags[index] == CCONJ)
            or (index in phrases and sentence.tags[index - 1] == PUNCT)
        ):
            walls.append(index)
        elif clause_ids[index] != clause_ids[index - 1] and not negated_ids.isdisjoint(
            clause_ids[index - 1 : index + 1]
        ):
            if sentence.tags[index - 1] == PUNCT:
                walls += [index - 1, index]
            elif sentence.tags[index] in (
                CCONJ,
                SCONJ,
            ) and not _FOLLOWING_CLAUSE_CONNECTIVES.isdisjoint(sentence.get_connectives(index)):
                walls.append(index)
    return walls


def _find_verb_final_walls(sentence: TaggedSentence) -> Iterator[int]:
    """Yield the clause boundaries that `clause_ids` lacks, since a clause has no verb or marker."""
    for index in range(1, len(sentence.forms) - 1):
        is_comma, follows_negator = (
            sentence.forms[index] == ",",
            sentence.senses[index - 1] >= Sense.NOT,
        )
        if sentence.rules.is_conditional_verb(sentence.forms[index - 1]) or (
            follows_negator and (is_comma or sentence.is_listed(index - 1, "negative_copulas"))
        ):
            yield from range(index, index + 1 + is_comma)
        elif "but" in sentence.get_connectives(index) or (is_comma and sentence.is_verb(index - 1)):
            rest = range(index + 1, len(sentence.forms))
            end = next(filter(sentence.is_verb, rest), rest.stop)
            if not is_comma or max(sentence.senses[index:end]) >= Sense.NOT:
                yield from (index, index + 1)
    for scope in find_scopes(sentence):
        end = max(scope.negator, *scope.verbs) + 1
        meanings = {m for index in range(scope.negator) for m in sentence.get_connectives(index)}
        is_subordinate = not meanings.isdisjoint({"which", "when"})
        is_subordinate |= sentence.get_tag(end) != PUNCT and "then" in sentence.get_connectives(end)
        if is_subordinate and sentence.get_tag(end) not in (PUNCT, ADP):
            yield end


def find_clause_walls(sentence: TaggedSentence) -> set[int]:
    """Return the tokens that no other may cross from the left, or it would change its polarity."""
    walls = set(_find_boundary_walls(sentence))
    for span, _ in find_correlatives(sentence):
        walls.update((span.start, span.stop))
    if verb_last := get_grammar(sentence.language).verb_last:
        walls.update(_find_verb_final_walls(sentence))
    for index, tag in enumerate(sentence.tags):
        if tag == CCONJ and sentence.starts_clause(index + 1):
            walls.update((index, index + 1))
    for scope in find_scopes(sentence):
        if sentence.is_reported_command(scope.negator):
            walls.add(scope.negator)
        if verb_last:
            walls -= {index + 1 for index in find_preceding_conjunct(sentence, scope)}
            continue
        conjuncts = find_conjuncts(sentence, scope)
        boundaries = {index for first, verb in conjuncts for index in range(first, verb + 1)}
        walls = walls - boundaries if are_adjacent(scope, conjuncts) else walls | boundaries
        # The main verb follows a negated relative clause: "those who did not pay went home".
        first, end = min(scope.negator, *scope.verbs), find_complements(sentence, scope).stop
        is_relative = first > 1 and {"which", "that"} & {*sentence.get_connectives(first - 1)}
        if (is_relative and sentence.get_tag(end) in (VERB, AUX)) or sentence.starts_clause(end):
            walls.add(end)
        # An affirmative relative clause precedes: "the bus that I took did not stop".
        has_auxiliary = sentence.get_tag(first) == AUX and sentence.senses[scope.negator] < Sense.NO
        if has_auxiliary and sentence.get_tag(first - 1) == VERB:
            walls.add(first)
    return {index for index in walls if 0 < index < len(sentence.forms)}
