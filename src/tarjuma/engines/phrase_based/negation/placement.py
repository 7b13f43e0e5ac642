"""Reorders one sentence so that each negator is with its verb, on the target language's side."""

from collections.abc import Sequence
from itertools import chain, pairwise

from tarjuma.engines.phrase_based.negation.scope import (
    QUANTIFIERS,
    NegationScope,
    TaggedSentence,
    find_complements,
)
from tarjuma.linguistics.polarity import Sense
from tarjuma.linguistics.tagging.tagsets import ADP, AUX, PUNCT, VERB
from tarjuma.text.tokenizer import HYPHEN


class SentenceOrder:
    """The order of a sentence's tokens, as blocks that no move splits or takes across a wall.

    `walls` and `is_attached` are as in ReorderingConstraints, and are updated in place.
    """

    def __init__(
        self, sentence: TaggedSentence, order: list[int], walls: list[bool], is_attached: list[bool]
    ) -> None:
        self._sentence, self.walls, self.is_attached = sentence, walls, is_attached
        self._blocks = [[order[0]]]
        for previous, token in pairwise(order):
            if is_attached[token] or HYPHEN in (sentence.forms[previous], sentence.forms[token]):
                self._blocks[-1].append(token)
            else:
                self._blocks.append([token])

    def list_tokens(self) -> list[int]:
        """Return the token at each position."""
        return list(chain.from_iterable(self._blocks))

    def _find_block(self, token: int) -> int:
        return next(index for index, block in enumerate(self._blocks) if token in block)

    def _is_one_segment(self, tokens: Sequence[int]) -> bool:
        return not any(self.walls[min(tokens) + 1 : max(tokens) + 1])

    def can_join(self, tokens: Sequence[int]) -> bool:
        """Return whether each of `tokens` is a block of its own, with no wall between them."""
        return self._is_one_segment(tokens) and all([token] in self._blocks for token in tokens)

    def join_tokens(self, tokens: list[int], anchor: int) -> list[int]:
        """Make `tokens` one attached block in place of `anchor`, one of them, and return it."""
        self._blocks[self._find_block(anchor)] = [*tokens]
        self._blocks = [
            block for block in self._blocks if block == tokens or block[0] not in tokens
        ]
        for token in tokens[1:]:
            self.is_attached[token] = True
        return tokens

    def _move_block(self, token: int, destination: int, after: bool) -> None:
        """Move the block of `token` next to that of `destination`, unless a wall is between."""
        if self._is_one_segment([token, destination]):
            block = self._blocks.pop(self._find_block(token))
            self._blocks.insert(self._find_block(destination) + after, block)

    def place_after_phrase(self, negator: int, phrase: range) -> None:
        """Put `negator` directly after the tokens of `phrase`."""
        if self.can_join([negator]) and self._is_one_segment([negator, *phrase]):
            self._move_block(negator, max(phrase, key=self._find_block), after=True)
            self.is_attached[negator] = True

    def place_quantifier_group(
        self, group: list[int], verbs: Sequence[int], is_adverb: bool
    ) -> None:
        """Make `group` one block before `verbs`; directly before them if `is_adverb`."""
        self.join_tokens(group, group[0])
        first_verb = min(verbs, key=self._find_block, default=None)
        if first_verb is not None and (
            is_adverb or self._find_block(first_verb) < self._find_block(group[0])
        ):
            self._move_block(group[0], first_verb, after=False)

    def place_in_verb_final_clause(self, scope: NegationScope, follows_verb: bool) -> None:
        """Put the negator of a verb-final source on the side that a verb-final target has it."""
        if follows_verb:
            head = max(scope.verbs, key=self._find_block)
            self.join_tokens([head, scope.negator], head)
        else:
            self.join_tokens([scope.negator, scope.head], scope.head)

    def place_before_verb(self, scope: NegationScope, conjunct: range) -> None:
        """Put the negator of a verb-final source before a main verb or after an auxiliary.

        `conjunct` is "A or" before the verbs of `scope`; it goes directly before the first of them.
        """
        if conjunct and self.can_join(members := [*conjunct, scope.negator, *scope.verbs]):
            *others, last = scope.verbs
            tokens = [last, scope.negator, *conjunct, *others]
            self.join_tokens(tokens if others else [scope.negator, *conjunct, last], members[0])
            return
        negator, head, tags = scope.negator, scope.head, self._sentence.tags
        offsets = {self._find_block(verb) - self._find_block(negator): verb for verb in scope.verbs}
        if 1 in offsets:
            self.join_tokens([negator, offsets[1]], negator)
        elif -1 in offsets and tags[offsets[-1]] != VERB:
            self.join_tokens([offsets[-1], negator], negator)
        else:
            self.join_tokens([head, negator] if tags[head] == AUX else [negator, head], head)

    def gather_verb_group(self, scope: NegationScope, follows_verb: bool) -> list[int]:
        """Make the verb group one block after its complements, and return it in order."""
        is_quantifier = self._sentence.senses[scope.negator] in QUANTIFIERS
        members = [*scope.verbs] if is_quantifier else [*scope.verbs, scope.negator]
        last = scope.negator if follows_verb else None
        members.sort(
            key=lambda token: (token != scope.head, token == last, self._find_block(token))
        )
        is_particle = not self._sentence.has_auxiliary(scope.negator)
        if members[-1] == scope.negator and is_particle and not follows_verb:
            members[-2:] = scope.negator, members[-2]
        has_do_support = self._sentence.is_listed(min(members), "support_auxiliaries")
        if has_do_support and not (follows_verb or is_quantifier or scope.is_command):
            members.sort()  # the negator precedes the main verb, as in the target
        group = self.join_tokens(members, scope.head)
        self.place_after_complements(scope)
        if is_quantifier:
            self._place_quantifier(scope)
        return group

    def place_after_complements(self, scope: NegationScope) -> None:
        """Put the block of `scope.head` after the tokens that `find_complements` returns."""
        following = find_complements(self._sentence, scope)
        complements = [token for token in following if self._is_one_segment([scope.head, token])]
        if (last := max([scope.head, *complements], key=self._find_block)) != scope.head:
            self._move_block(scope.head, last, after=True)

    def join_conjuncts(self, scope: NegationScope, last: int) -> None:
        """Join the blocks from `scope.head` to the token `last`, in source order, at `last`."""
        indices = list(dict.fromkeys(map(self._find_block, range(scope.head, last + 1))))
        tokens = [token for index in indices for token in self._blocks[index]]
        if self._is_one_segment(tokens):
            self.join_tokens(tokens, last)
            if scope.negator not in tokens:  # a quantifier
                self._move_block(scope.negator, last, after=False)

    def _place_quantifier(self, scope: NegationScope) -> None:
        """Put a quantifier before its verb; a determiner also directly before its noun."""
        sentence, negator = self._sentence, scope.negator
        sense, following = sentence.senses[negator], negator + 1
        is_determiner = sense in (Sense.NO, Sense.NEITHER) or sentence.is_listed(
            following, "pronoun_heads"
        )
        has_noun = sentence.get_tag(following) not in (PUNCT, ADP) and following not in scope.verbs
        if is_determiner and has_noun and not self.walls[following]:
            self._move_block(negator, following, after=False)
            index = self._find_block(negator)
            self.is_attached[self._blocks[index + 1][0]] = True
            self._blocks[index : index + 2] = [self._blocks[index] + self._blocks[index + 1]]
        elif sense == Sense.NEVER:
            self._move_block(negator, scope.head, after=False)
        if self._find_block(negator) > self._find_block(scope.head):
            self._move_block(negator, scope.head, after=False)
        if sense in (Sense.NOBODY, Sense.NOTHING):
            self._pin_subject(negator, scope.verbs[0])

    def _pin_subject(self, subject: int, verb: int) -> None:
        """Keep an initial pronoun first: later, it could read as the determiner of a noun."""
        block = self._blocks[self._find_block(subject)]
        end, is_initial = subject + len(block), subject == 0 or self.walls[subject]
        if not (is_initial and block == [*range(subject, end)] and end <= verb):
            return
        if self._sentence.tags[end] != ADP and not self.is_attached[end]:
            self._blocks.remove(block)
            self._blocks.insert(self._find_block(self.list_tokens()[subject]), block)
            self.walls[end] = True
