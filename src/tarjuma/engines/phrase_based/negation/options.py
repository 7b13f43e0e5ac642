"""The option provider that leaves only options with the polarity of their source span."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.negation.option_builder import OptionBuilder
from tarjuma.engines.phrase_based.negation.plan import NegationPlan
from tarjuma.engines.phrase_based.negation.repair import OptionRepairer
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.results import GLOSSARY, LEARNED, QUANTITY
from tarjuma.linguistics.polarity import Sense, get_polarity_rules
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.runtime.arrays import (
    Array,
    compute_offsets,
    pack_pair_keys,
    shift_mask_right,
    unpack_pair_keys,
)
from tarjuma.smt.decoder.copy_options import get_uncovered_mask
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.text.language import are_related

_EXEMPT_ORIGINS = GLOSSARY, QUANTITY  # their words are prescribed, and their tokens affirmative
_MAX_PREFIX_LENGTH = 3  # a lexical negative this short is a prefix, and a negator translates it


class _Requirements(NamedTuple):
    """bool[positions] masks: what the translation of each source token must or may contain."""

    required: Array  # one negation
    omissible: Array  # of `required`: a phrase of several tokens may do without it
    permitted: Array  # one negation or none
    lexical: Array  # a lexical negative, or a negation instead, or neither
    antonymous: Array  # of `lexical`: not neither, which would give its opposite
    has_content: Array  # more than a bare negator
    idiomatic: Array  # a negator that does not negate
    indicative: Array  # no negator of commands and conditions
    negated: Array  # no new lexical negative beside the negator, which would cancel it


def _find_requirements(
    plan: NegationPlan, source: SourceBatch, repairer: OptionRepairer
) -> _Requirements:
    senses, is_related = plan.senses, are_related(plan.source, plan.target)
    source_rules, target_rules = map(get_polarity_rules, (plan.source, plan.target))
    required, has_content = senses >= Sense.NOT, senses == Sense.FUSED
    omissible, permitted, antonymous, indicative, negated = np.zeros((5, len(senses)), bool)
    negated[plan.negated_verbs], required[plan.conjunct_verbs] = True, True
    indicative[plan.statement_tokens] = True
    for index in np.flatnonzero((senses > Sense.AFFIRMATIVE) & ~required).tolist():
        sense, form = Sense(senses[index]), source.tokens[index].normalized_form
        if sense is Sense.LEXICAL:
            has_content[index] = len(form) > _MAX_PREFIX_LENGTH
            antonymous[index] = not source_rules.is_listed(form) and bool(
                repairer.look_up_negatives(form)
            )
        elif sense is Sense.OPTIONAL:
            required[index] = is_negator = source_rules.classify_word(form).is_negation
            permitted[index], omissible[index] = not is_negator, is_negator and not is_related
        else:  # a particle, which only some languages say with a negator
            is_negator = any(map(target_rules.classify_word, target_rules.translations[sense][0]))
            required[index], permitted[index] = is_related, is_negator and not is_related
    for quantifier, group in plan.concord_groups.items():
        required[quantifier], required[group[-1]] = False, True
    required[list(plan.phrase_groups)] = False
    lexical, idiomatic = senses == Sense.LEXICAL, (senses > 0) & (senses < Sense.NOT)
    masks = required, omissible, permitted, lexical, antonymous, has_content, idiomatic, indicative
    return _Requirements(*(mask[source.order] for mask in (*masks, negated)))


def _list_target_forms(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> tuple[Array, list[str], int]:
    """Return the distinct word ids of `options`, their lower-case forms, and the number of ids."""
    forms, added_words = (
        model.target_vocabulary.normalized_forms,
        source.target_vocabulary.added_words,
    )
    is_used = np.zeros(len(forms) + len(added_words), bool)
    is_used[options.targets.values] = True
    known_ids, added_indices = map(np.flatnonzero, np.split(is_used, [len(forms)]))
    used_forms = list(map(forms.__getitem__, known_ids.tolist()))
    used_forms += map(str.lower, map(added_words.__getitem__, added_indices.tolist()))
    return np.flatnonzero(is_used), used_forms, len(is_used)


def _find_negator_ids(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> Array:
    """Return bool[target ids]: the word occurs in `options` and is a negation."""
    word_ids, forms, id_count = _list_target_forms(model, options, source)
    negators, is_negator = (
        get_polarity_rules(model.target).select_negators(forms),
        np.zeros(id_count, bool),
    )
    is_negator[word_ids] = np.fromiter(map(negators.__contains__, forms), bool, len(forms))
    return is_negator


def _classify_target_words(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> Array:
    """Return uint8[target ids]: the `Sense` of each word that occurs in `options`.

    Every negator that a statement cannot have counts as PROHIBITION.
    """
    word_ids, forms, id_count = _list_target_forms(model, options, source)
    rules, senses = get_polarity_rules(model.target), np.zeros(id_count, np.uint8)
    modal_negators = rules.get_list("modal_negators")
    senses[word_ids] = [
        Sense.PROHIBITION if form in modal_negators else rules.classify_word(form) for form in forms
    ]
    return senses


def _count_words(options: TranslationOptionBatch, is_counted: Array) -> Array:
    """Return how many words of each option have `is_counted[id]`; 0 if it is exempt."""
    word_indices = np.flatnonzero(is_counted[options.targets.values])
    option_indices = np.searchsorted(options.targets.offsets, word_indices, "right") - 1
    groups = np.searchsorted(options.group_offsets, option_indices, "right") - 1
    option_indices = option_indices[~np.isin(options.origins[groups], _EXEMPT_ORIGINS)]
    return np.bincount(option_indices, minlength=options.targets.row_count)


def _find_idioms(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch, senses: Array
) -> Array:
    """Return bool[options]: it has a pair of words like "not only". `senses` is by target id."""
    word_ids, option_indices = options.targets.values, options.targets.compute_row_indices()
    is_negator = senses[word_ids] >= Sense.NOT
    starts = np.flatnonzero((is_negator[:-1] | is_negator[1:]) & (np.diff(option_indices) == 0))
    pairs, inverse = np.unique(
        pack_pair_keys(word_ids[starts], word_ids[starts + 1]), return_inverse=True
    )
    get_words = OptionBuilder(model, source.target_vocabulary, options).get_words
    words = (get_words(ids.tolist()) for ids in unpack_pair_keys(pairs))
    is_idiom = np.fromiter(
        map(get_polarity_rules(model.target).is_idiom, *words, strict=True), bool
    )
    return (
        np.bincount(option_indices[starts[is_idiom[inverse]]], minlength=options.targets.row_count)
        > 0
    )


def _find_clause_openers(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> Array:
    """Return bool[options]: it ends with "that", so a following negator is in the next clause."""
    word_ids, forms, id_count = _list_target_forms(model, options, source)
    connectives, is_opener = get_grammar(model.target).connectives, np.zeros(id_count, bool)
    is_opener[word_ids] = ["that" in connectives.get(form, ()) for form in forms]
    ends_with_opener: Array = is_opener[options.targets.values[options.targets.offsets[1:] - 1]]
    return ends_with_opener


def _sum_spans(mask: Array, bounds: Array) -> Array:
    """Return the number of true elements of `mask` in each (start, end) of `bounds`."""
    totals = compute_offsets(mask)
    sums: Array = totals[bounds[:, 1]] - totals[bounds[:, 0]]
    return sums


def _find_compatible_options(
    options: TranslationOptionBatch, target_senses: Array, senses: Array, masks: _Requirements
) -> tuple[Array, Array]:
    """Return two bool[options]: it has the polarity of its span; it lacks just one negation.

    A lexical negative stands for a negation of the other side, unless that side has one too.
    No two spans may share a group.
    """
    bounds = options.get_span_bounds()
    counts = _Requirements(*(_sum_spans(mask, bounds) for mask in masks))
    negation_count = _count_words(options, target_senses >= Sense.NOT)
    lexical_count = _count_words(options, np.isin(target_senses, (Sense.LEXICAL, Sense.OPTIONAL)))
    surplus, lexical_surplus = negation_count - counts.required, lexical_count - counts.lexical
    is_phrase, sense = bounds[:, 1] - bounds[:, 0] > 1, senses[bounds[:, 0]]
    can_be_lexical = is_phrase | np.isin(sense, (Sense.FUSED, Sense.WITHOUT, Sense.OPTIONAL))
    max_deficit = can_be_lexical * np.maximum(lexical_surplus, 0) + is_phrase * counts.omissible
    max_surplus = counts.permitted - np.minimum(lexical_surplus, 0)
    is_compatible = (-max_deficit <= surplus) & (surplus <= max_surplus)
    is_compatible &= surplus + lexical_count + is_phrase * counts.omissible >= counts.antonymous
    is_compatible &= (counts.indicative == 0) | (
        _count_words(options, target_senses == Sense.PROHIBITION) == 0
    )
    is_compatible &= (counts.negated == 0) | (surplus + lexical_surplus <= 0)
    # A bare negator translates only another of its kind: "without" is not "not".
    word_sense = target_senses[options.targets.values[options.targets.offsets[:-1]]]
    is_bare = ~is_phrase & (options.targets.lengths == 1) & (word_sense >= Sense.NOT)
    is_other_kind = (sense >= Sense.NOT) & (
        (word_sense == Sense.WITHOUT) != (sense == Sense.WITHOUT)
    )
    is_other_kind |= (counts.has_content > 0) & (word_sense == Sense.NOT)
    is_compatible &= ~(is_bare & is_other_kind)
    return is_compatible, ~is_compatible & (surplus == -1) & (lexical_count >= counts.antonymous)


def _find_displaced_spans(options: TranslationOptionBatch, repairer: OptionRepairer) -> Array:
    """Return bool[spans]: generated phrases replace it. Only a correction may compete with them."""
    (starts, ends, groups), is_forced = options.spans.T, repairer.is_forced
    is_inside = np.append(is_forced & shift_mask_right(is_forced), False)
    competes = (options.origins[groups] == LEARNED) & ~is_inside[starts] & ~is_inside[ends]
    is_displaced: Array = (_sum_spans(is_forced, options.spans) > 0) & ~competes
    is_displaced |= repairer.is_replaced[starts] & (ends - starts == 1)
    return is_displaced


def enforce_polarity(
    model: PhraseBasedModel,
    plan: NegationPlan | None,
    options: TranslationOptionBatch,
    source: SourceBatch,
) -> TranslationOptionBatch:
    """Return `options` without those that lose or invent a negation, plus their replacements."""
    if not plan:
        return options
    repairer, senses = OptionRepairer(model, plan, source), plan.senses[source.order]
    masks = _find_requirements(plan, source, repairer)
    # Most spans are affirmative, and keep sharing their groups.
    is_marked_token = (senses > 0) | masks.required | masks.indicative | repairer.is_forced
    is_marked_token |= masks.negated
    is_marked = _sum_spans(is_marked_token, options.spans) > 0
    plain = replace(options, spans=options.spans[~is_marked])
    plain = plain.filter_options(_count_words(plain, _find_negator_ids(model, plain, source)) == 0)

    marked = options.copy_groups_per_span(options.spans[is_marked])
    target_senses = _classify_target_words(model, marked, source)
    is_compatible, lacks_negation = _find_compatible_options(marked, target_senses, senses, masks)
    is_idiomatic = _sum_spans(masks.idiomatic, marked.get_span_bounds()) > 0
    is_compatible &= is_idiomatic | ~_find_idioms(model, marked, source, target_senses)
    is_before_verb = np.append(masks.indicative[1:] & masks.indicative[:-1], False)
    ends_in_verb_group = is_before_verb[marked.get_span_bounds()[:, 1] - 1]
    is_compatible &= ~(ends_in_verb_group & _find_clause_openers(model, marked, source))
    is_displaced = _find_displaced_spans(marked, repairer)
    compatible = replace(marked, spans=marked.spans[~is_displaced]).filter_options(is_compatible)
    builder = OptionBuilder(model, source.target_vocabulary, marked)
    repairer.add_negated_options(builder, lacks_negation, masks.required)
    option_sets = [plain, compatible, builder.build_batch()]

    is_uncovered = np.all([get_uncovered_mask(batch, len(senses)) for batch in option_sets], axis=0)
    builder = OptionBuilder(model, source.target_vocabulary, options)
    repairer.add_fallbacks(builder, is_uncovered, masks.required)
    return merge_options([*option_sets, builder.build_batch()])
