"""Restricts the options of unparsed number words, and of the words that follow a quantity."""

import functools
from dataclasses import replace
from fractions import Fraction

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.linguistics.quantities.homographs import Sense, get_homograph_resolver
from tarjuma.linguistics.quantities.tables import ReadingTables, get_reading_tables, split_forms
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.text.tokenizer import NORMALIZED_NUMBER, Token


def _find_values(source: SourceBatch, tables: ReadingTables) -> dict[int, Fraction | None]:
    """Return by token index the value of each number word but "one"; None if it is no number."""
    resolver, form_ids = get_homograph_resolver(tables), source.text.form_ids
    words = resolver.rules.keys() & tables.value_words
    words |= {word for word, value in tables.numbers.items() if value != 1}
    is_word = np.fromiter(map(words.__contains__, source.text.normalized_forms), bool)
    indices = np.flatnonzero(is_word[form_ids.values])
    rows = np.searchsorted(form_ids.offsets, indices, "right") - 1
    values: dict[int, Fraction | None] = {}
    for index, row in zip(indices.tolist(), rows.tolist(), strict=True):
        sense = resolver.find_sense(source.sentences[row], index - form_ids.offsets[row])
        if sense is Sense.OTHER:
            values[index] = None
        elif (value := tables.numbers.get(source.tokens[index].normalized_form)) is not None:
            values[index] = value
    return values


def _find_counted_words(source: SourceBatch, tables: ReadingTables) -> list[int]:
    """Return the indices of the tokens that follow a number once preordered, and start none."""
    tokens, sentence_starts = source.preordered_tokens, set(source.text.form_ids.offsets.tolist())
    return [
        int(source.order[index + 1])
        for index, token in enumerate(tokens[:-1])
        if token.normalized_form == NORMALIZED_NUMBER
        and index + 1 not in sentence_starts
        and type(following := tokens[index + 1]) is Token
        and following.normalized_form not in tables.triggers
        and following.normalized_form not in tables.value_words
    ]


@functools.cache
def _get_quantity_suffixes(tables: ReadingTables) -> frozenset[tuple[str, ...]]:
    """Return the word sequences that make the preceding number a bound or an ordinal."""
    bounds = [
        elements[1:]
        for rule in ("more_than", "less_than")
        for template in split_forms(tables.table["templates"][rule]).readable
        for elements in tables.split_template(template)
        if elements[0] == "{quantity}"
    ]
    suffixes = split_forms(tables.table.get("ordinal_suffixes", "")).readable
    return frozenset(map(tuple, [*bounds, *map(tables.split_elements, suffixes)]))


def _is_permitted(word: str, values: set[Fraction | None], tables: ReadingTables) -> bool:
    """Return whether the target `word` may translate source words that have `values`."""
    if word not in tables.value_words or word in tables.common_words:
        return True
    return values != {None} and tables.numbers.get(word, 1) in (1, *values)


def remove_wrong_numbers(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> TranslationOptionBatch:
    """Return `options` without those such as डेढ़ for "half", or "two" for دو "give".

    The word after a quantity adds no number, bound or ordinal suffix to it.
    A single word keeps its options if it has no others.
    """
    source_tables = model.preserves_meaning and get_reading_tables(model.source)
    if not source_tables:
        return options
    counted = dict.fromkeys(_find_counted_words(source, source_tables))
    values = counted | _find_values(source, source_tables)
    if not (values and (tables := get_reading_tables(model.target))):
        return options
    suffixes = _get_quantity_suffixes(tables)
    counts = np.append(0, np.cumsum(np.isin(source.order, list(values))))
    is_affected = counts[options.spans[:, 1]] > counts[options.spans[:, 0]]
    affected = options.copy_groups_per_span(options.spans[is_affected])
    forms = model.target_vocabulary.normalized_forms
    added_words = source.target_vocabulary.added_words
    word_ids, offsets = affected.targets.values.tolist(), affected.targets.offsets.tolist()
    words = [forms[i] if i < len(forms) else added_words[i - len(forms)] for i in word_ids]
    is_kept = np.ones(affected.targets.row_count, bool)
    options_by_word: dict[int, list[int]] = {}  # by position
    for start, end, group in affected.spans.tolist():
        indices = range(*affected.group_offsets[group : group + 2])
        span_values = {values[i] for i in source.order[start:end].tolist() if i in values}
        is_counted = not counted.keys().isdisjoint(source.order[start:end].tolist())
        for index in indices:
            target = tuple(words[offsets[index] : offsets[index + 1]])
            is_kept[index] = all(_is_permitted(word, span_values, tables) for word in target) and (
                not is_counted or suffixes.isdisjoint((target[:1], target[:2], target[:3]))
            )
        if end == start + 1:
            options_by_word.setdefault(start, []).extend(indices)
    for word_options in options_by_word.values():
        is_kept[word_options] |= not is_kept[word_options].any()
    if is_kept.all():
        return options
    unaffected = replace(options, spans=options.spans[~is_affected])
    return merge_options([unaffected, affected.filter_options(is_kept)])
