"""Supplies the options that a negation needs and that no table has."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.negation.option_builder import OptionBuilder
from tarjuma.engines.phrase_based.negation.plan import NegationPlan
from tarjuma.engines.phrase_based.oov.stemming import translate_by_stem
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.results import GLOSSARY
from tarjuma.linguistics.lexicon.results import LEXICON, ScoredTranslation
from tarjuma.linguistics.negation_generation import Words, inflect_imperative, look_up_imperatives
from tarjuma.linguistics.polarity import Sense, get_polarity_rules
from tarjuma.runtime.arrays import Array
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.smt.decoder.permutation import SourcePermutation
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH

_MAX_PHRASE_COUNT = 3  # from the lexicon, or to inflect


class OptionRepairer:
    """Adds the options of one batch to a builder."""

    def __init__(self, model: PhraseBasedModel, plan: NegationPlan, source: SourceBatch) -> None:
        self._model, self._plan, self._source = model, plan, source
        self._positions = SourcePermutation.from_order(source.order).positions
        self._source_rules, self._rules = map(get_polarity_rules, (model.source, model.target))
        # bool[positions]: the token is in a group whose generated phrases displace all others.
        self.is_forced = np.zeros(len(source.order), bool)
        for group in (
            *plan.command_groups.values(),
            *(g for g, _ in plan.phrase_groups.values()),
            list(plan.fixed_words),
        ):
            self.is_forced[self._positions[group]] = True
        # bool[positions]: the token's own options are replaced by its fallbacks.
        self.is_replaced = plan.senses[source.order] == Sense.ANSWER
        self.is_replaced[self._positions[list(plan.concord_groups)]] = True

    def _get_bounds(self, group: list[int]) -> tuple[int, int]:
        start = int(self._positions[group[0]])
        return start, start + len(group)

    def _is_affirmative(self, words: Words) -> bool:
        return not any(self._rules.classify_word(word.lower()).is_negation for word in words)

    def _filter_affirmative(self, phrases: Iterable[Words]) -> list[Words]:
        return [words for words in phrases if words and self._is_affirmative(words)]

    def _list_indefinites(self, quantifier: int) -> list[Words]:
        """Return the translations of `quantifier` without their negator."""
        sense = Sense(self._plan.senses[quantifier])
        phrases = self._filter_affirmative(words[:-1] for words in self._rules.translations[sense])
        is_subject = sense is Sense.NOBODY and quantifier < min(
            self._plan.concord_groups[quantifier]
        )
        return phrases[:1] if is_subject else phrases

    def _add_concord_options(self, builder: OptionBuilder, lacks_negation: Array) -> None:
        """Add a negator to the options of each verb that must express a quantifier's negation."""
        tokens = self._source.tokens
        for quantifier, verb_group in self._plan.concord_groups.items():
            first, group_end = self._get_bounds(verb_group)
            position, host = int(self._positions[quantifier]), group_end - 1
            following = self._source.preordered_tokens[min(position + 1, first)].normalized_form
            if position < first - 1 and following in self._source_rules.get_list("pronoun_heads"):
                builder.add_phrases(position, position + 2, self._list_indefinites(quantifier))
            if self.is_forced[host]:
                continue
            form = tokens[verb_group[0]].normalized_form
            if first == host and form in self._source_rules.get_list("existential_verbs"):
                builder.add_phrases(host, group_end, self._rules.negative_existentials)
            self._negate_verb_group(builder, verb_group, lacks_negation)

    def _negate_verb_group(
        self, builder: OptionBuilder, verb_group: list[int], lacks_negation: Array
    ) -> None:
        """Add a negator to the options in `lacks_negation` that end with `verb_group`."""
        (first, group_end), spans = self._get_bounds(verb_group), builder.bases.spans
        for start, end, group in spans[spans[:, 1] == group_end].tolist():
            if self.is_forced[start:end].any():
                continue
            host_mask, origin = 1 << end - 1 - start, builder.bases.origins[group]
            verb_mask = 2 * host_mask - (1 << max(first - start, 0))
            builder.groups[start, end, LEXICON if origin == COPY else origin] += (
                negated
                for option in builder.iter_bases(group, lacks_negation)
                for negated in builder.negate_option(option, verb_mask, Sense.NOT, host_mask)
            )

    def _add_contractions(self, builder: OptionBuilder, is_constrained: Array) -> None:
        """Add options for a verb and the next negator, where the target has one word for both.

        They cover no other position that is in `is_constrained`.
        """
        spans, senses = builder.bases.spans, self._plan.senses
        for previous, token in pairwise(self._plan.statement_tokens):
            position = int(self._positions[token])
            if senses[token] != Sense.NOT or self._positions[previous] != position - 1:
                continue
            for start, _, group in spans[spans[:, 1] == position].tolist():
                if (
                    position - start < MAX_PHRASE_LENGTH
                    and not is_constrained[start:position].any()
                ):
                    builder.groups[start, position + 1, builder.bases.origins[group]] += (
                        negated
                        for option in builder.iter_bases(group)
                        if self._is_affirmative(builder.get_words(option.word_ids))
                        for negated in builder.negate_option(
                            option, 0, Sense.NOT, 3 << position - start - 1
                        )
                        if len(negated.word_ids) == len(option.word_ids)
                    )

    def _list_imperatives(self, builder: OptionBuilder, verb: int) -> list[Words]:
        """Return the translations of the token `verb` in the form of a negative command."""
        position, model, token = self._positions[verb], self._model, self._source.tokens[verb]
        phrases = self._filter_affirmative(builder.list_token_phrases(position))
        imperatives = [words for words in phrases if self._rules.is_imperative(words[-1])]
        is_term = GLOSSARY in builder.bases.origins[builder.find_token_groups(position)]
        if model.lexicon and not is_term:
            has_object = verb in self._plan.transitive_verbs
            listed = look_up_imperatives(
                token.normalized_form, has_object, model.source, model.target
            )
            if listed:  # of the table's phrases, only the best is as reliable
                return [*listed, *(words for words in phrases[:1] if words in imperatives)]
        inflected = (
            inflect_imperative(words, model.target) for words in phrases[:_MAX_PHRASE_COUNT]
        )
        return imperatives or [*filter(None, inflected)] or phrases or [(token.text,)]

    def _add_command_options(self, builder: OptionBuilder) -> None:
        for verb, group in self._plan.command_groups.items():
            verb_mask = 1 << group.index(verb)
            negator_mask = (1 << len(group)) - 1 - verb_mask or verb_mask
            builder.groups[*self._get_bounds(group), LEXICON] += (
                negated
                for option in builder.create_entries(
                    self._list_imperatives(builder, verb), verb_mask
                )
                for negated in builder.negate_option(
                    option, verb_mask, Sense.PROHIBITION, negator_mask
                )
            )

    def _translate_stem(self, position: int) -> list[ScoredTranslation]:
        """Return the translations of the affirmative form of a fused word."""
        stem = self._source_rules.strip_negator(
            self._source.preordered_tokens[position].normalized_form
        )
        if not (stem and (handler := self._model.oov_handler)):
            return []
        resources = handler.resources
        translations = resources.get_translations([stem]) or translate_by_stem(stem, resources)
        return [entry for entry in translations if self._is_affirmative(entry.words)]

    def add_negated_options(
        self, builder: OptionBuilder, lacks_negation: Array, is_required: Array
    ) -> None:
        """Add the options of the plan's groups and of fused words.

        `lacks_negation` is bool[options] for `builder.bases`; `is_required` is bool[positions].
        """
        self._add_concord_options(builder, lacks_negation)
        self._add_command_options(builder)
        for verb in self._plan.conjunct_verbs:
            self._negate_verb_group(builder, [verb], lacks_negation)
        for token, word in self._plan.fixed_words.items():
            builder.add_phrases(*self._get_bounds([token]), [(word,)])
        if self._rules.negator_follows_verb:
            self._add_contractions(builder, is_required | self.is_forced | self.is_replaced)
        for group, sense in self._plan.phrase_groups.values():
            # The other phrases of NEITHER are the pronoun's.
            phrases = self._rules.translations[sense][: 1 if sense is Sense.NEITHER else None]
            builder.add_phrases(*self._get_bounds(group), phrases)
        is_fused = (self._plan.senses[self._source.order] == Sense.FUSED) & ~self.is_forced
        for position in np.flatnonzero(is_fused).tolist():
            group_options = builder.groups[position, position + 1, LEXICON]
            for words, score in self._translate_stem(position):
                option = builder.create_entry(words, score)
                is_negated = is_required[position]
                group_options += (
                    builder.negate_option(option, 1, Sense.FUSED, 1) if is_negated else [option]
                )

    def _iter_affirmative_phrases(
        self, builder: OptionBuilder, position: int
    ) -> Iterator[list[Words]]:
        """Yield lists of translations for a token that lost all its options, best list first."""
        token, handler = self._source.preordered_tokens[position], self._model.oov_handler
        if lexicon := self._model.lexicon:
            entries = lexicon.get_translations([token.normalized_form], _MAX_PHRASE_COUNT)
            yield [words for words, _ in entries]
        yield [
            tuple(word for word in words if self._is_affirmative((word,)))
            for words in builder.list_token_phrases(position)
        ]
        if handler:
            yield [words for words, _ in handler.resources.get_transliterations(token.text)]

    def _list_fallbacks(
        self, builder: OptionBuilder, position: int, is_required: bool
    ) -> list[Words]:
        token_index = int(self._source.order[position])
        sense, translations = Sense(self._plan.senses[token_index]), self._rules.translations
        if token_index in self._plan.concord_groups:
            return self._list_indefinites(token_index)
        if is_required or sense in (Sense.TAG, Sense.ECHO):
            return translations.get(sense, translations[Sense.NOT])
        token = self._source.tokens[token_index]
        if sense is Sense.LEXICAL and (phrases := self.look_up_negatives(token.normalized_form)):
            return phrases
        candidates = map(
            self._filter_affirmative, self._iter_affirmative_phrases(builder, position)
        )
        return next(filter(None, candidates), None) or self._spell_token(token.text)

    def _spell_token(self, text: str) -> list[Words]:
        """The last resort. A Latin word is copied, but one in another script would be illegible."""
        handler = self._model.oov_handler
        if not handler or self._model.source.cased:
            return [(text,)]
        return [words for words, _ in handler.resources.get_transliterations(text)] or [(text,)]

    def look_up_negatives(self, form: str) -> list[Words]:
        """Return the lexicon's negative translations of `form`, if its best one is negative."""
        lexicon, classify_word = self._model.lexicon, self._rules.classify_word
        entries = lexicon.get_translations([form], _MAX_PHRASE_COUNT) if lexicon else []
        phrases = [words for words, _ in entries if any(map(classify_word, words))]
        return phrases if phrases and phrases[0] == entries[0].words else []

    def add_fallbacks(
        self, builder: OptionBuilder, is_uncovered: Array, is_required: Array
    ) -> None:
        """Add options for the positions in `is_uncovered`, with a negation if `is_required`."""
        for position in np.flatnonzero(is_uncovered & ~self.is_forced).tolist():
            phrases = self._list_fallbacks(builder, position, is_required[position])
            builder.add_phrases(position, position + 1, phrases)
