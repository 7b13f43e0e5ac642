"""From tokens to the decoder's input: pre-order the source, then run the option providers."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from tarjuma.engines.phrase_based.components import MOSES_VOCABULARY, OPERATION_MODEL, PREORDERER
from tarjuma.engines.phrase_based.fidelity.literals import (
    add_literal_constraints,
    attach_adpositions,
)
from tarjuma.engines.phrase_based.glossary_options import force_glossary_terms
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.negation.options import enforce_polarity
from tarjuma.engines.phrase_based.negation.plan import NegationPlan
from tarjuma.engines.phrase_based.number_word_options import remove_wrong_numbers
from tarjuma.engines.phrase_based.oov.handler import OovHandler
from tarjuma.engines.phrase_based.oov.methods import DIACRITICS, REPLACE
from tarjuma.engines.phrase_based.oov.queries import OovSourceText, has_diacritics
from tarjuma.engines.phrase_based.preordering.constraints import ReorderingConstraints
from tarjuma.engines.phrase_based.quantity_options import (
    find_attached_words,
    find_coordination_walls,
    force_quantities,
)
from tarjuma.engines.phrase_based.source_batch import BatchVocabulary, OptionProvider, SourceBatch
from tarjuma.engines.phrase_based.symbol_options import force_fixed_translations
from tarjuma.engines.results import LEARNED
from tarjuma.linguistics.polarity import get_polarity_rules
from tarjuma.linguistics.syntax.analysis import Syntax, analyze_syntax
from tarjuma.runtime.arrays import Array
from tarjuma.smt.decoder.beam_search import DecoderBatch
from tarjuma.smt.decoder.copy_options import create_copy_options, get_uncovered_mask
from tarjuma.smt.decoder.permutation import SourcePermutation
from tarjuma.smt.decoder.translation_options import (
    TranslationOptionBatch,
    look_up_phrases,
    merge_options,
)
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.tokenizer import Token, TokenKind
from tarjuma.text.vocabulary import LITERAL_ID, NUMBER_ID, UNKNOWN_ID

_COPIED_PUNCTUATION = frozenset("“”:")  # whatever the corpus translates them as


def _encode_source(
    model: PhraseBasedModel, text: EncodedText, tokens: Sequence[Token], max_masked_count: int
) -> Array:
    word_ids: Array = text.get_word_ids(model.source_vocabulary)[text.form_ids.values]
    if moses_vocabulary := model.components.get(MOSES_VOCABULARY):
        word_ids = moses_vocabulary.resolve_surface_forms(tokens, word_ids, text.form_ids.offsets)
    if model.oov and max_masked_count:
        counts = model.oov.statistics.source_counts[word_ids]
        is_masked = counts <= text.form_ids.compute_row_indices() % 2 * max_masked_count
        word_ids[is_masked & (word_ids > LITERAL_ID)] = UNKNOWN_ID
    if model.oov and DIACRITICS not in model.oov.methods:
        is_marked = [
            has_diacritics(token, model.source) and not token.is_protected for token in tokens
        ]
        word_ids[is_marked] = UNKNOWN_ID
    return word_ids


def _plan_negations(
    model: PhraseBasedModel, tokens: Sequence[Token], text: EncodedText, syntax: Syntax | None
) -> NegationPlan | None:
    """Return None for a baseline model, or if either language has no polarity data."""
    rules = map(get_polarity_rules, (model.source, model.target))
    if not (model.preserves_meaning and all(language_rules.is_defined for language_rules in rules)):
        return None
    return NegationPlan.from_text(text, tokens, syntax, model.target)


def preorder_source(
    model: PhraseBasedModel, tokens: Sequence[Token], text: EncodedText, word_ids: Array
) -> tuple[Array, ReorderingConstraints, Syntax | None, NegationPlan | None]:
    """Return the token index at each position, the constraints by token, and the analyses."""
    constraints = ReorderingConstraints.from_forms(
        text.form_ids, text.normalized_forms, model.search.punctuation_walls
    )
    offsets, is_literal = text.form_ids.offsets, word_ids == LITERAL_ID
    # Positional placeholders such as `%s %s` must keep their order.
    for index in np.flatnonzero(is_literal).tolist():
        constraints.is_ordered[index] |= tokens[index].kind is TokenKind.PLACEHOLDER
    if model.preserves_meaning:
        add_literal_constraints(constraints, tokens, offsets, is_literal)
    syntax = analyze_syntax(text) if model.components.needs_syntax else None
    if syntax and model.preserves_meaning:
        constraints.walls[find_coordination_walls(tokens, syntax)] = True
        is_attached = find_attached_words(tokens, offsets, syntax, model.source)
        constraints.attached_to_previous[is_attached & ~constraints.walls] = True
    if negations := _plan_negations(model, tokens, text, syntax):
        negations.add_constraints(constraints)
    order = np.arange(len(tokens))
    if preorderer := model.components.get(PREORDERER):
        order = preorderer.predict_order(text, word_ids, syntax, *constraints)
        if model.preserves_meaning:
            languages = model.source, model.target
            attach_adpositions(order, constraints, tokens, offsets, is_literal, languages)
    if negations:
        negations.adjust_order(order, constraints)
    return order, constraints, syntax, negations


def _is_protected(word_ids: Array) -> Array:
    is_protected: Array = (word_ids == NUMBER_ID) | (word_ids == LITERAL_ID)
    return is_protected


def _create_copy_options(mask: Array, source: SourceBatch) -> TranslationOptionBatch:
    """Return a pass-through option for each position in `mask`."""
    positions, get_id = np.flatnonzero(mask), source.target_vocabulary.get_id
    ids = np.array(
        [get_id(source.preordered_tokens[index].normalized_form) for index in positions.tolist()]
    )
    return create_copy_options(
        positions, ids, _is_protected(source.preordered_ids.values[positions])
    )


def _look_up_phrases(
    model: PhraseBasedModel, source: SourceBatch, options_per_phrase: int
) -> TranslationOptionBatch:
    options = look_up_phrases(model.table, source.preordered_ids, options_per_phrase)
    if not (moses_vocabulary := model.components.get(MOSES_VOCABULARY)):
        return options
    # Numbers are protected, so an imported phrase with a digit could only invent one.
    return options.filter_options(
        options.targets.map_values(moses_vocabulary.has_digit).sum_rows() == 0
    )


def _copy_oov_words(options: TranslationOptionBatch, source: SourceBatch) -> TranslationOptionBatch:
    """The provider of a model without OOV handling: pass OOV words through, as Moses does."""
    source.is_oov[:] = get_uncovered_mask(options, len(source.tokens))
    return merge_options([options, _create_copy_options(source.is_oov, source)])


def _handle_oov_words(
    handler: OovHandler,
    replaces_after_decoding: bool,
    options: TranslationOptionBatch,
    source: SourceBatch,
) -> TranslationOptionBatch:
    """Add the OOV candidates. Names and `_COPIED_PUNCTUATION` displace all other options."""
    vocabulary, text = source.target_vocabulary, source.text
    option_sets, names, is_copied, source.is_oov[:] = handler.collect_options(
        OovSourceText(source.sentences, source.tokens, text, source.word_ids),
        options,
        vocabulary.add_word if replaces_after_decoding else vocabulary.get_id,
        SourcePermutation.from_order(source.order),
    )
    # A word that a correction translates is not forced to be a name.
    starts, ends, _ = options.spans[(options.origins == LEARNED)[options.spans[:, 2]]].T
    names = names.copy_groups_per_span(
        names.spans[~np.isin(names.spans[:, 0], starts[ends - starts == 1])]
    )
    is_punctuation = np.array([key in _COPIED_PUNCTUATION for key in text.normalized_forms])
    punctuation = _create_copy_options(is_punctuation[text.form_ids.values[source.order]], source)
    forced = merge_options([names, punctuation])
    option_sets.append(_create_copy_options(is_copied, source))
    return merge_options(
        [*(option_set.remove_overlapping_spans(forced) for option_set in option_sets), forced]
    )


def list_option_providers(
    model: PhraseBasedModel, negations: NegationPlan | None
) -> list[OptionProvider]:
    """Return the providers of `model`, in the order that they run after phrase look-up."""
    oov_provider: OptionProvider = _copy_oov_words
    if handler := model.oov_handler:
        oov_provider = partial(_handle_oov_words, handler, model.oov_methods.strategy == REPLACE)
    providers = [oov_provider]
    if model.preserves_meaning:
        # A token whose entries are all filtered out is then handled as an OOV word.
        providers = [model.option_filter, oov_provider, partial(force_fixed_translations, model)]
    return [
        *providers,
        partial(force_glossary_terms, model),
        partial(remove_wrong_numbers, model),
        partial(force_quantities, model),
        partial(enforce_polarity, model, negations),
        *model.components.option_providers,
    ]


def _encode_added_words(model: PhraseBasedModel, words: Sequence[str]) -> dict[str, Array]:
    """Return the symbols of `words` for each n-gram feature that has an open vocabulary."""
    if model.oov_methods.strategy == REPLACE:
        return {}
    return {
        lm.feature: lm.look_up_oov_symbols(words)
        for lm in model.decoder.models
        if lm.look_up_oov_symbols
    }


def collect_options(
    model: PhraseBasedModel,
    sentences: Sequence[Sequence[Token]],
    target_vocabulary: BatchVocabulary,
    options_per_phrase: int,
    *,
    extra_providers: Sequence[OptionProvider] = (),
    max_masked_count: int = 0,
) -> DecoderBatch:
    """Return the decoder's input for `sentences`, adding new words to `target_vocabulary`.

    `extra_providers` run before the model's. For tuning, every other sentence treats the words
    seen at most `max_masked_count` times as OOV.
    """
    tokens, text = (
        list(chain.from_iterable(sentences)),
        EncodedText.from_tokens(sentences, model.source),
    )
    word_ids = _encode_source(model, text, tokens, max_masked_count)
    order, constraints, syntax, negations = preorder_source(model, tokens, text, word_ids)
    walls, ordered, attached = constraints
    source = SourceBatch(sentences, tokens, text, word_ids, syntax, order, target_vocabulary)
    options = _look_up_phrases(model, source, options_per_phrase)
    for provider in (*extra_providers, *list_option_providers(model, negations)):
        options = provider(options, source)

    (ids, offsets), is_oov, attached = source.preordered_ids, source.is_oov, attached[order]
    # An OOV word stays after an OOV word, as in a name, and after a number, as its unit.
    attached[1:] |= is_oov[1:] & (is_oov | _is_protected(ids))[:-1] & (np.diff(order) == 1)
    operation_model = model.components.get(OPERATION_MODEL)
    operations = operation_model and operation_model.encode_options(options, ids)
    symbols = _encode_added_words(model, target_vocabulary.added_words)
    return DecoderBatch(
        offsets, options, walls, ordered[order], attached, symbols, operations, order, ids
    )
