"""Decides which source tokens express each negation, and constrains their order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import numpy as np

from tarjuma.engines.phrase_based.negation.coordination import (
    are_adjacent,
    find_conjuncts,
    find_correlatives,
    find_noun_disjunctions,
    find_preceding_conjunct,
)
from tarjuma.engines.phrase_based.negation.placement import SentenceOrder
from tarjuma.engines.phrase_based.negation.scope import (
    QUANTIFIERS,
    NegationScope,
    TaggedSentence,
    find_indefinites,
    find_negated_phrases,
    find_question_tag,
    find_scopes,
    is_statement,
)
from tarjuma.engines.phrase_based.negation.walls import find_clause_walls
from tarjuma.engines.phrase_based.preordering.constraints import ReorderingConstraints
from tarjuma.linguistics.polarity import Sense, get_polarity_rules
from tarjuma.linguistics.quantities.tokens import QuantityToken
from tarjuma.linguistics.syntax.analysis import Syntax, analyze_syntax
from tarjuma.linguistics.tagging.grammar import get_disjunction, get_grammar
from tarjuma.linguistics.tagging.tagsets import AUX, NUM
from tarjuma.runtime.arrays import Array
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language, are_related
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer


def _classify_sentence(tokens: Sequence[Token], language: Language) -> list[Sense]:
    """Return the sense of each token. The words inside a merged token count as context."""
    rules, tokenize = get_polarity_rules(language), get_tokenizer(language).tokenize
    groups = [[token] if type(token) is Token else tokenize(token.text) for token in tokens]
    senses = rules.classify_sentence([word.normalized_form for group in groups for word in group])
    return [senses[start] for start in accumulate(map(len, groups[:-1]), initial=0)]


def _correct_tag(token: Token, tag: int, language: Language) -> int:
    """Return `tag`, AUX for a negated modal, or NUM for a token whose translation is fixed."""
    if token.is_protected or isinstance(token, QuantityToken):
        return NUM
    rules, form = get_polarity_rules(language), token.normalized_form
    is_negated_modal = rules.classify_word(form).is_negation and form in rules.get_list("modals")
    return AUX if is_negated_modal else tag


def _classify_tokens(text: EncodedText, tokens: Sequence[Token]) -> Array:
    """Return uint8[tokens]: each `Sense`. Glossary terms and quantities are affirmative."""
    rules, forms = get_polarity_rules(text.language), text.normalized_forms
    senses: Array = np.fromiter(map(rules.classify_word, forms), np.uint8)[text.form_ids.values]
    is_dependent = np.fromiter(map(rules.context_dependent_words.__contains__, forms), bool)
    offsets = text.form_ids.offsets.tolist()
    for row in np.flatnonzero(text.form_ids.map_values(is_dependent).sum_rows()).tolist():
        start, end = offsets[row : row + 2]
        senses[start:end] = _classify_sentence(tokens[start:end], text.language)
    for index in np.flatnonzero(senses).tolist():
        token, previous = tokens[index], tokens[index - 1]
        senses[index] *= type(token) is Token
        # The word segmenter can take the last syllable of an OOV word for a negator.
        if token.normalized_form in rules.get_list("suffix_homographs") and index not in offsets:
            is_split = previous.end == token.start and previous.kind is TokenKind.WORD
            word = previous.normalized_form + token.normalized_form
            if is_split and not rules.classify_word(word).is_negation:
                senses[index] = Sense.TAG
    return senses


@dataclass
class NegationPlan:
    """The negations of a batch. Indices are of tokens; a group is adjacent tokens in their order.

    `adjust_order` fills the groups.
    """

    source: Language
    target: Language
    senses: Array  # uint8[tokens]
    # By quantifier: the verb group whose last token gets its negator ("nobody" is "anybody not").
    concord_groups: dict[int, list[int]] = field(default_factory=dict)
    # By verb: the group of a negative command, which is translated as one phrase.
    command_groups: dict[int, list[int]] = field(default_factory=dict)
    transitive_verbs: set[int] = field(default_factory=set)  # those of them that have an object
    # By negator: a group with a fixed translation, such as "nobody" for "anybody not", or a
    # question tag. It includes the negator, unless that is fused with a verb.
    phrase_groups: dict[int, tuple[list[int], Sense]] = field(default_factory=dict)
    # Verbs after "or" that repeat the negator of a statement: "does not eat meat or drink wine".
    conjunct_verbs: list[int] = field(default_factory=list)
    # By token: its only translation. These tokens delimit a negation's scope.
    fixed_words: dict[int, str] = field(default_factory=dict)
    negated_verbs: list[int] = field(default_factory=list)  # of a verb-final source
    _postverbal_negators: list[int] = field(default_factory=list)  # of commands
    statement_tokens: list[int] = field(default_factory=list)  # of indicative verb groups
    _sentences: dict[int, TaggedSentence] = field(default_factory=dict)  # by first token

    @classmethod
    def from_text(
        cls, text: EncodedText, tokens: Sequence[Token], syntax: Syntax | None, target: Language
    ) -> NegationPlan:
        """Find the negations of `text`. Related languages need no analysis of their scope."""
        plan = cls(text.language, target, _classify_tokens(text, tokens))
        plan._find_fixed_tokens(tokens, text.form_ids.offsets)
        rows = np.unique(text.form_ids.compute_row_indices()[plan.senses >= Sense.TAG])
        if are_related(text.language, target) or not len(rows):
            return plan
        starts, ends = text.form_ids.offsets[rows], text.form_ids.offsets[rows + 1]
        syntax_starts = starts
        if not syntax:
            negated_text = text.take(rows)
            syntax, syntax_starts = analyze_syntax(negated_text), negated_text.form_ids.offsets[:-1]
        if not syntax:
            return plan
        for start, end, first in np.column_stack([starts, ends, syntax_starts]).tolist():
            syntax_indices = slice(first, first + end - start)
            plan._sentences[start] = TaggedSentence(
                [token.normalized_form for token in tokens[start:end]],
                plan.senses[start:end].tolist(),
                list(
                    map(
                        partial(_correct_tag, language=text.language),
                        tokens[start:end],
                        syntax.tags[syntax_indices].tolist(),
                        strict=True,
                    )
                ),
                syntax.structure.clause_ids.values[syntax_indices].tolist(),
                text.language,
            )
        return plan

    def _find_fixed_tokens(self, tokens: Sequence[Token], sentence_offsets: Array) -> None:
        """Find the tokens whose polarity depends only on their neighbors."""
        rules, is_boundary = get_polarity_rules(self.source), np.zeros(len(tokens) + 1, bool)
        is_boundary[sentence_offsets] = True
        for index in np.flatnonzero(self.senses).tolist():
            sense, form = self.senses[index], tokens[index].normalized_form
            following = "." if is_boundary[index + 1] else tokens[index + 1].normalized_form
            if sense == Sense.ANSWER and following == ",":  # without it, "no" negates the clause
                self.fixed_words[index + 1] = following
            elif sense == Sense.NOT and not rules.classify_word(form).is_negation:
                self.phrase_groups[index] = [index], Sense.NOT  # the table has only its homograph
            elif sense == Sense.LEXICAL and form in rules.get_list("prohibitive_predicates"):
                is_final = not following[0].isalnum() or rules.classify_word(following).is_negation
                if is_final or following in rules.get_list("finite_verbs"):
                    self.phrase_groups[index] = [index], Sense.LEXICAL
            elif sense == Sense.PROHIBITION and not (following[0].isalnum() or is_boundary[index]):
                verb = tokens[index - 1]
                is_word = type(verb) is Token and verb.kind is TokenKind.WORD
                if is_word and not self.senses[index - 1] and are_related(self.source, self.target):
                    self._postverbal_negators.append(index)

    def add_constraints(self, constraints: ReorderingConstraints) -> None:
        """Keep words from entering or leaving a negated clause, and "no longer" in one piece."""
        walls, _, is_attached = constraints
        for start, sentence in self._sentences.items():
            for index in find_clause_walls(sentence):
                walls[start + index] |= not is_attached[start + index]
            for index, sense in enumerate(sentence.senses, 1):
                if sense == Sense.NOT and sentence.is_listed(index, "negator_complements"):
                    is_attached[start + index] |= not walls[start + index]
            # Directly before the negator, "or" would mean "or not".
            for index in find_noun_disjunctions(sentence):
                pair = slice(start + index, start + index + 2)
                is_attached[pair] |= ~walls[pair]

    def adjust_order(self, order: Array, constraints: ReorderingConstraints) -> None:
        """Make each negator adjacent to its verb in `order`, and attach them in `constraints`."""
        walls, _, is_attached = constraints
        # After the verb, the target's negator would be the particle that urges: "do speak".
        for negator in self._postverbal_negators:
            pair = slice(negator - 1, negator + 1)
            is_free = not (walls[negator] or is_attached[negator - 1 : negator + 2].any())
            if is_free and order[pair].tolist() == [negator - 1, negator]:
                order[pair], is_attached[negator - 1] = (negator, negator - 1), True
        for start, sentence in self._sentences.items():
            indices = slice(start, start + len(sentence.forms))
            arrays = order[indices] - start, walls[indices], is_attached[indices]
            sentence_order = SentenceOrder(sentence, *(array.tolist() for array in arrays))
            if (tag := find_question_tag(sentence)) and sentence_order.can_join(tag[1]):
                group = sentence_order.join_tokens([*tag[1]], tag[0])
                self.phrase_groups[start + tag[0]] = [start + index for index in group], Sense.TAG
                # A verb after the tag's particle would make that a negator.
                self.fixed_words[start + tag[1].stop] = sentence.forms[tag[1].stop]
            for span, sense in find_correlatives(sentence):
                if sentence_order.can_join(span):
                    group = sentence_order.join_tokens([*span], span[0])
                    self.phrase_groups[start + span[0]] = [start + i for i in group], sense
            if get_grammar(self.source).verb_last:
                self._place_negators(start, sentence, sentence_order)
            else:
                self._gather_verb_groups(start, sentence, sentence_order)
            order[indices] = np.add(sentence_order.list_tokens(), start)
            walls[indices], is_attached[indices] = sentence_order.walls, sentence_order.is_attached

    def _gather_verb_groups(
        self, start: int, sentence: TaggedSentence, order: SentenceOrder
    ) -> None:
        for scope in find_scopes(sentence):
            if order.can_join((scope.negator, *scope.verbs)):
                group = [
                    start + index
                    for index in order.gather_verb_group(
                        scope, get_polarity_rules(self.target).negator_follows_verb
                    )
                ]
                if sentence.senses[scope.negator] in QUANTIFIERS:
                    self.concord_groups[start + scope.negator] = group
                if scope.is_command:
                    self.command_groups[start + scope.head] = group
                    if sentence.has_object(scope.head):
                        self.transitive_verbs.add(start + scope.head)
                if is_statement(sentence, scope):
                    self.statement_tokens += group
                self._negate_conjuncts(start, sentence, order, scope)
        for negator, phrase in find_negated_phrases(sentence):
            order.place_after_phrase(negator, phrase)

    def _negate_conjuncts(
        self, start: int, sentence: TaggedSentence, order: SentenceOrder, scope: NegationScope
    ) -> None:
        """Extend the negation of `scope` to each verb that is coordinated with its head."""
        conjuncts = find_conjuncts(sentence, scope)
        if not all(order.can_join([verb]) for _, verb in conjuncts):
            return
        is_adjacent = are_adjacent(scope, conjuncts)
        for _, verb in conjuncts:
            order.place_after_complements(scope._replace(verbs=(verb,), head=verb))
            if sentence.is_disjunction(verb - 1) and (word := get_disjunction(self.target)):
                self.fixed_words[start + verb - 1] = word
            if scope.is_command:
                self.command_groups[start + verb] = [start + verb]
                if sentence.has_object(conjuncts[-1].verb if is_adjacent else verb):
                    self.transitive_verbs.add(start + verb)
            else:
                self.conjunct_verbs.append(start + verb)
        if is_adjacent:
            order.join_conjuncts(scope, conjuncts[-1].verb)

    def _place_negators(self, start: int, sentence: TaggedSentence, order: SentenceOrder) -> None:
        is_verb_final = get_grammar(self.target).verb_last
        scopes = {scope.negator: scope for scope in find_scopes(sentence)}
        for negator, indefinite, sense in () if is_verb_final else find_indefinites(sentence):
            group = [*indefinite, *[negator] * (sentence.senses[negator] != Sense.FUSED)]
            if order.can_join([*indefinite, negator]) and start + negator not in self.phrase_groups:
                verbs = scopes[negator].verbs if negator in scopes else {negator} - {*group}
                order.place_quantifier_group(group, [*verbs], sense is Sense.NEVER)
                self.phrase_groups[start + negator] = [start + i for i in group], sense
        follows_verb = get_polarity_rules(self.target).negator_follows_verb
        for scope in scopes.values():
            is_correlative = self.phrase_groups.get(start + scope.negator, ((), 0))[1] == Sense.NOR
            if is_correlative or not order.can_join((scope.negator, *scope.verbs)):
                continue
            if is_verb_final:
                order.place_in_verb_final_clause(scope, follows_verb)
            else:
                order.place_before_verb(scope, find_preceding_conjunct(sentence, scope))
            self.negated_verbs += (start + verb for verb in scope.verbs)
