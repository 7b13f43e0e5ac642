"""Finds the verb group that each negation of a source sentence belongs to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tarjuma.linguistics.polarity import PolarityRules, Sense, get_polarity_rules
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import (
    ADJ,
    ADP,
    ADV,
    AUX,
    CCONJ,
    DET,
    INTJ,
    NOUN,
    NUM,
    PART,
    PRON,
    PROPN,
    PUNCT,
    SCONJ,
    VERB,
)
from tarjuma.text.language import Language

CLAUSE_NEGATORS = frozenset({Sense.NOT, Sense.PROHIBITION, Sense.FUSED})
# A language with negative concord says these as an indefinite word plus a negated verb.
QUANTIFIERS = frozenset(
    {Sense.NO, Sense.NEVER, Sense.NOBODY, Sense.NOTHING, Sense.NOWHERE, Sense.NEITHER, Sense.UNLESS}
)

_VERBAL = AUX, VERB
_NOMINAL = NOUN, PROPN, PRON, DET, ADJ, NUM
_MAX_SKIPPED_COUNT = 3  # adverbs, or words of an inverted subject, between a negator and its verb
_MAX_SUBJECT_LENGTH, _MAX_CHAIN_LENGTH = 12, 4


class NegationScope(NamedTuple):
    """A negation and its verb group, as token indices."""

    negator: int
    verbs: tuple[int, ...]  # in source order, without the negator
    head: int  # the verb that the negator stays with
    is_command: bool = False


@dataclass(frozen=True)
class TaggedSentence:
    """Parallel lists, with one element per token."""

    forms: Sequence[str]
    senses: Sequence[int]
    tags: Sequence[int]  # indices into UPOS
    clause_ids: Sequence[int]
    language: Language

    @property
    def rules(self) -> PolarityRules:
        """The polarity data of `language`."""
        return get_polarity_rules(self.language)

    def get_connectives(self, index: int) -> tuple[str, ...]:
        """Return the meanings that grammar.toml gives the token at `index` as a connective."""
        return get_grammar(self.language).connectives.get(self.forms[index], ())

    def get_tag(self, index: int) -> int:
        """Return the tag at `index`, or PUNCT outside the sentence."""
        return self.tags[index] if 0 <= index < len(self.tags) else PUNCT

    def is_listed(self, index: int, list_name: str) -> bool:
        """Return whether the token at `index` exists and is in that list of polarity.toml."""
        return 0 <= index < len(self.forms) and self.forms[index] in self.rules.get_list(list_name)

    def is_disjunction(self, index: int) -> bool:
        """Return whether the token at `index` exists and means "or", without a negation."""
        is_affirmative = 0 <= index < len(self.forms) and not self.senses[index]
        return is_affirmative and "or" in self.get_connectives(index)

    def is_verb(self, index: int) -> bool:
        """Return whether the token at `index` is a verb with no negation of its own."""
        return self.get_tag(index) in _VERBAL and self.senses[index] < Sense.OPTIONAL

    def has_auxiliary(self, negator: int) -> bool:
        """Return whether the token at `negator` includes a verb, as "isn't" does."""
        is_contraction = self.tags[negator] in _VERBAL or "'" in self.forms[negator]
        return is_contraction or self.senses[negator] == Sense.FUSED

    def starts_clause(self, index: int) -> bool:
        """Return whether the token at `index` is a subject pronoun before a finite verb."""
        is_finite = self.get_tag(index + 1) == AUX or not self.is_listed(index, "object_pronouns")
        return (
            self.is_listed(index, "subjects") and self.get_tag(index + 1) in _VERBAL and is_finite
        )

    def is_reported_command(self, negator: int) -> bool:
        """Return whether the token at `negator` is that of "told him not to"."""
        verbs = range(negator - 1 - _MAX_SKIPPED_COUNT, negator - 1)
        has_verb = any(self.is_listed(index, "command_verbs") for index in verbs)
        return has_verb and self.get_tag(negator + 1) == PART

    def has_object(self, verb: int) -> bool:
        """Return whether a noun phrase or a gerund directly follows the token at `verb`."""
        return self.get_tag(verb + 1) in (*_NOMINAL, VERB)

    def skip_tags(self, index: int, tags: Sequence[int], max_count: int) -> int:
        """Return the first index from `index` on with none of `tags`, at most `max_count` later."""
        end = index + max_count
        while index < end and self.get_tag(index) in tags and self.senses[index] < Sense.OPTIONAL:
            index += 1
        return index

    def collect_verb_chain(self, index: int) -> list[int]:
        """Return the auxiliaries from `index` on and their main verb, skipping adverbs."""
        chain: list[int] = []
        while self.is_verb(index) and len(chain) < _MAX_CHAIN_LENGTH:
            chain.append(index)
            if self.tags[index] == VERB:
                break
            index = self.skip_tags(index + 1, [ADV], _MAX_SKIPPED_COUNT)
        return chain

    def lacks_subject(self, index: int) -> bool:
        """Return whether the verb group at `index` starts its clause, as a command's does."""
        while index and self.tags[index - 1] in (ADV, INTJ):
            index -= 1
        if self.get_tag(index - 1) == CCONJ and index > 1:  # it shares the first conjunct's mood
            first = self.skip_tags(0, (ADV, INTJ), _MAX_SKIPPED_COUNT)
            return self.tags[first] == VERB or self.is_listed(first, "command_auxiliaries")
        return self.get_tag(index - 1) in (PUNCT, CCONJ) and self.forms[-1] != "?"


def _find_preverbal_scope(sentence: TaggedSentence, negator: int) -> NegationScope | None:
    """Return the scope of a negator that follows the first auxiliary or is fused with it."""
    first = negator - (not sentence.has_auxiliary(negator) and sentence.is_verb(negator - 1))
    is_infinitive = sentence.get_tag(negator + 1) == PART
    start = sentence.skip_tags(negator + 1 + is_infinitive, [ADV], _MAX_SKIPPED_COUNT)
    is_hortative = sentence.is_listed(negator - 2, "hortatives") and not is_infinitive  # "let us"
    first = negator if is_hortative else first
    governs_verb = is_hortative or (sentence.is_listed(first, "modals") and not is_infinitive)
    subject_tags = (PRON, DET, PROPN) if sentence.forms[-1] == "?" else (PRON, DET)
    if governs_verb and sentence.get_tag(start) in subject_tags:  # an inverted subject
        start = sentence.skip_tags(start, (*_NOMINAL, ADV), _MAX_SKIPPED_COUNT)
        governs_verb = False
    chain = sentence.collect_verb_chain(start)
    if governs_verb and not chain and sentence.get_tag(start) in (NOUN, PROPN, ADJ, ADP):
        chain = [start]  # the tagger took the verb for its homograph
    if is_infinitive and sentence.get_tag(first) == VERB:
        first = negator
    if not (verbs := (*range(first, negator), *chain)):
        return None
    is_command = bool(chain) and sentence.is_listed(first, "command_auxiliaries")
    is_command &= sentence.lacks_subject(first)
    # Word for word, "you must not" would mean "you need not".
    is_command |= (
        len(chain) == 1
        and sentence.is_listed(first, "obligation_modals")
        and sentence.is_listed(first - 1, "addressees")
    )
    if chain and sentence.is_reported_command(negator):
        verbs, is_command = (negator + 1, *chain), True
    return NegationScope(negator, verbs, verbs[-1], is_command or (is_hortative and bool(chain)))


def _find_quantifier_verb(sentence: TaggedSentence, negator: int) -> int | None:
    """Return a verb of the group that the negative quantifier at `negator` is an argument of."""
    sense, previous = sentence.senses[negator], negator - 1
    if sense == Sense.NEVER:
        following = sentence.skip_tags(negator + 1, (ADV, PART), _MAX_SKIPPED_COUNT)
        return next(filter(sentence.is_verb, (following, previous)), None)
    if sentence.get_tag(previous) == ADP:
        if sense in (Sense.NO, Sense.NEITHER):
            return None  # "with no money" does not negate the verb
        previous -= 1
    if sentence.is_listed(previous, "possessive_verbs") or sentence.get_tag(previous) == AUX:
        return previous
    if sense != Sense.UNLESS and (
        sentence.is_verb(previous) or sentence.get_tag(previous) in _NOMINAL
    ):
        following = sentence.skip_tags(negator + 1, _NOMINAL, _MAX_SKIPPED_COUNT)
        if sentence.get_tag(following) == AUX:
            return following
        while sentence.get_tag(previous) in (*_NOMINAL, ADP):
            previous -= 1
        if sentence.is_verb(previous):
            return previous
    following = sentence.skip_tags(negator + 1, (*_NOMINAL, ADP, ADV), _MAX_SUBJECT_LENGTH)
    return following if sentence.is_verb(following) else None


def _find_quantifier_scope(sentence: TaggedSentence, negator: int) -> NegationScope | None:
    is_never = sentence.senses[negator] == Sense.NEVER
    if (
        is_never
        and sentence.lacks_subject(negator)
        and sentence.get_tag(negator + 1) in (VERB, NOUN)
        and not sentence.rules.is_inflected_verb(sentence.forms[negator + 1])
    ):
        return NegationScope(negator, (negator + 1,), negator + 1, is_command=True)
    if sentence.senses[negator] == Sense.NEITHER and Sense.NOR in sentence.senses[negator:]:
        return None
    if (verb := _find_quantifier_verb(sentence, negator)) is None or not sentence.is_verb(verb):
        return None
    verbs = sentence.collect_verb_chain(verb) if verb > negator else [verb]
    first = negator if is_never and verb > negator else verbs[0]
    while sentence.get_tag(first := first - 1) == AUX and len(verbs) < _MAX_CHAIN_LENGTH:
        verbs.insert(0, first)
    return NegationScope(negator, tuple(verbs), verbs[-1])


def _find_verb_final_scope(sentence: TaggedSentence, negator: int) -> NegationScope | None:
    """Return the scope of a negator among the verbs at the end of a clause."""
    if sentence.senses[negator] == Sense.FUSED or sentence.is_listed(negator, "negative_copulas"):
        return None
    start, end = negator, negator + 1
    while sentence.is_verb(end):
        end += 1
    # Where the negator usually precedes its verb, an earlier verb may be another clause's.
    takes_previous = sentence.rules.negator_follows_verb or sentence.get_tag(end - 1) != VERB
    while takes_previous and sentence.is_verb(start - 1) and negator - start < 2:
        start -= 1
    if sentence.rules.negator_follows_verb and start < negator:
        return NegationScope(negator, tuple(range(start, negator)), negator - 1)
    verbs = (*range(start, negator), *range(negator + 1, end))
    head = negator + 1 if end > negator + 1 else negator - 1
    return NegationScope(negator, verbs, head) if verbs else None


def _is_bare_imperative(sentence: TaggedSentence, scope: NegationScope) -> bool:
    """Return whether `scope` is a command whose verb precedes the negator: "Tell nobody"."""
    verb = scope.head
    is_main_verb = sentence.tags[verb] == VERB and not sentence.is_listed(verb, "possessive_verbs")
    is_base_form = is_main_verb and not sentence.rules.is_inflected_verb(sentence.forms[verb])
    return is_base_form and verb == 0 < scope.negator and sentence.lacks_subject(verb)


def find_scopes(sentence: TaggedSentence) -> list[NegationScope]:
    """Return the scopes of those negations of `sentence` that have a verb. No two share one."""
    scopes, used_indices, verb_last = [], set[int](), get_grammar(sentence.language).verb_last
    negators = [index for index, sense in enumerate(sentence.senses) if sense in CLAUSE_NEGATORS]
    quantifiers = [index for index, sense in enumerate(sentence.senses) if sense in QUANTIFIERS]
    for negator in negators if verb_last else negators + quantifiers:
        if verb_last:
            scope = _find_verb_final_scope(sentence, negator)
        elif negator in quantifiers:
            scope = _find_quantifier_scope(sentence, negator)
        else:
            scope = _find_preverbal_scope(sentence, negator)
            if not scope and negator == 0:  # "Not all came", "No more than two came"
                scope = _find_quantifier_scope(sentence, negator)
        if scope and not verb_last and _is_bare_imperative(sentence, scope):
            scope = scope._replace(is_command=True)
        if scope and used_indices.isdisjoint(members := (negator, *scope.verbs)):
            scopes.append(scope)
            used_indices.update(members)
    return scopes


def find_negated_phrases(sentence: TaggedSentence) -> Iterator[tuple[int, range]]:
    """Yield each negator of a phrase with no finite verb, and that phrase.

    Examples are "but not on Sunday", "No sound" and "without asking".
    """
    for negator, sense in enumerate(sentence.senses):
        if sense == Sense.NOT and negator > 1 and sentence.tags[negator - 1] in (CCONJ, PUNCT):
            end = sentence.skip_tags(negator + 1, (*_NOMINAL, ADP, ADV), _MAX_SUBJECT_LENGTH)
            is_bare = not sentence.has_auxiliary(negator) and end > negator + 1
            if is_bare and sentence.get_tag(end) == PUNCT:
                yield negator, range(negator + 1, end)
        elif sense == Sense.WITHOUT and sentence.get_tag(negator + 1) == VERB:
            yield negator, range(negator + 1, negator + 2)
        elif sense == Sense.NO and sentence.get_tag(negator - 1) in (CCONJ, PUNCT):
            end = sentence.skip_tags(negator + 1, (*_NOMINAL, ADP, CCONJ), _MAX_SUBJECT_LENGTH)
            if end > negator + 1 and sentence.get_tag(end) == PUNCT:
                yield negator, range(negator + 1, end)


def find_question_tag(sentence: TaggedSentence) -> tuple[int, range] | None:
    """Return the negator and the tokens of a final ", isn't it?", without the punctuation."""
    end = len(sentence.forms) - 1
    for start in range(end - 1, max(end - _MAX_CHAIN_LENGTH, 0), -1):
        if sentence.forms[start - 1] == "," and sentence.forms[end] == "?":
            senses = sentence.senses[start:end]
            is_tag = Sense.TAG in senses and max(senses) == Sense.TAG
            return (start + senses.index(Sense.TAG), range(start, end)) if is_tag else None
    return None


def is_statement(sentence: TaggedSentence, scope: NegationScope) -> bool:
    """Return whether `scope` is a finite verb group in a clause with no subordinator."""
    first = min(scope.negator, *scope.verbs)
    clause = [i for i in range(first) if sentence.clause_ids[i] == sentence.clause_ids[first]]
    meanings = {meaning for index in clause for meaning in sentence.get_connectives(index)}
    is_finite = sentence.get_tag(scope.negator + 1) != PART
    is_finite &= sentence.senses[scope.negator] != Sense.UNLESS
    return is_finite and not scope.is_command and meanings <= {"and", "but", "because", "why"}


def is_noun_disjunction(sentence: TaggedSentence, index: int) -> bool:
    """Return whether the token at `index` is "or", and only a noun phrase follows in its clause."""
    start = sentence.skip_tags(index + 1, (DET, NUM, ADJ), _MAX_SKIPPED_COUNT)
    is_noun = sentence.get_tag(start) in (NOUN, PROPN)
    return (
        is_noun and sentence.is_disjunction(index) and sentence.get_tag(start + 1) in (PUNCT, ADP)
    )


def find_complements(sentence: TaggedSentence, scope: NegationScope) -> range:
    """Return the tokens after the verb group of `scope` that a verb-final language puts first."""
    start = end = (
        max(scope.verbs[-1], scope.negator if scope.negator == scope.verbs[-1] + 1 else 0) + 1
    )
    while (tag := sentence.get_tag(end)) not in (PUNCT, AUX) and not sentence.starts_clause(end):
        if tag == CCONJ:
            if end == start or not is_noun_disjunction(sentence, end):
                break
            end += 1
            continue
        is_nonfinite = scope.is_command and tag == SCONJ and sentence.get_tag(end + 1) == VERB
        if not is_nonfinite and (tag == SCONJ or sentence.get_connectives(end)):
            break
        is_governed = scope.is_command or sentence.tags[end - 1] in (PART, ADP)
        if tag == VERB and not is_governed:
            break
        end += 1
    return range(start, end)


def _match_indefinite(sentence: TaggedSentence, start: int) -> tuple[range, Sense] | None:
    for end in (start + 2, start + 1):
        phrase = tuple(sentence.forms[start:end])
        if sense := sentence.rules.indefinites.get(phrase):
            is_repeated = sentence.forms.count(phrase[0]) > 1  # "sometimes", "some ... others"
            is_determiner = (
                sentence.is_listed(start, "determiners") and sentence.get_tag(end) in _NOMINAL
            )
            return None if is_repeated or is_determiner else (range(start, end), sense)
    return None


def find_indefinites(sentence: TaggedSentence) -> Iterator[tuple[int, range, Sense]]:
    """Yield each negator of a verb-final sentence that makes an earlier indefinite a quantifier.

    The other two values are the indefinite's tokens and the quantifier's sense.
    """
    for negator, sense in enumerate(sentence.senses):
        if sense not in CLAUSE_NEGATORS or sentence.is_listed(negator, "negative_copulas"):
            continue
        verb_start = negator
        while (
            sense != Sense.FUSED and negator - verb_start < 2 and sentence.is_verb(verb_start - 1)
        ):
            verb_start -= 1
        for start in range(verb_start - 1, max(verb_start - _MAX_SUBJECT_LENGTH, -1), -1):
            if sentence.tags[start] in (*_VERBAL, PUNCT) or sentence.get_connectives(start):
                break
            if match := _match_indefinite(sentence, start):
                yield negator, *match
                break
