"""Compiles the lexicon's rows into a phrase table of all inflected forms, for one direction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.lexicon import entries
from tarjuma.linguistics.lexicon.entries import Lemma, parse_lemmas
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.paradigms import (
    ALTERNATIVE_DECAY,
    PARADIGMS_FILE,
    Paradigms,
    compute_slot_agreement,
)
from tarjuma.linguistics.transliteration.rule_based import transliterate_by_rule
from tarjuma.linguistics.transliteration.word_transliterator import load_builtin_transliterator
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.storage import model_file
from tarjuma.smt.decoder.copy_options import DEFAULT_REORDERING_SCORES
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH, PhraseTable
from tarjuma.smt.phrases.table_builder import build_phrase_trie
from tarjuma.text.language import Language, get_language, load_data_table
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.vocabulary import RESERVED_FORMS
from tarjuma.text.word_frequencies import load_builtin_frequencies

MAX_TRANSLATIONS_PER_PHRASE = 16

_NON_VERB_OPEN_CLASSES = ("noun", "name", "adj", "adv")
_LOG_COUNT_WEIGHT = 0.3  # in ranking, scales the log count of a translation's rarest word

type _Sense = tuple[str, list[Lemma], list[Lemma]]  # part of speech, source and target lemmas


class _InflectedForms(NamedTuple):
    """All forms of all lemmas of one language. The arrays are indexed by form, sorted by sense."""

    sense_ids: Array
    slot_ids: Array
    phrase_ids: Array
    weights: Array
    slot_names: list[str]  # by slot id
    phrases: list[str]  # by phrase id


def _get_base_language_code(variant: Language) -> str:
    """Return the code of the language that `variant` writes in another script, or ""."""
    code: str = load_data_table(variant, PARADIGMS_FILE).get("respells", "")
    return code


def is_script_variant_pair(source: Language, target: Language) -> bool:
    """Return whether `source` and `target` are one language in two scripts."""
    return (
        _get_base_language_code(source) == target.code
        or _get_base_language_code(target) == source.code
    )


def _tokenize_lemma(text: str, lemma_language: Language) -> list[str]:
    """Return the tokens of `text`. A bare clitic ('s) stays whole, although it has no host word."""
    if text.startswith("'") and text[1:] in lemma_language.clitics:
        return [text]
    return [word for _, word in get_tokenizer(lemma_language).split_forms(text)]


def _normalize_lemma(lemma: Lemma, lemma_language: Language) -> Lemma:
    """Return `lemma` tokenized and normalized in the same way as input sentences."""
    normalize = get_tokenizer(lemma_language).normalizer.normalize
    text, *irregular_forms = (
        " ".join(map(normalize, _tokenize_lemma(text, lemma_language)))
        for text in (lemma.text, *lemma.irregular_forms)
    )
    return Lemma(text, lemma.inflection_class, tuple(irregular_forms))


def _truecase_lemma(lemma: Lemma, target: Language) -> Lemma:
    """Return `lemma` for a cased `target`: acronyms keep their case, and names are capitalized."""
    words = _tokenize_lemma(lemma.text, target)
    if lemma.inflection_class == "name":
        function_words = get_affix_rules(target).function_words
        words = [
            word if word in function_words and len(words) > 1 else word[0].upper() + word[1:]
            for word in words
        ]
    return _normalize_lemma(lemma, target)._replace(text=" ".join(words))


def _parse_column(
    rows: Sequence[dict[str, str]], column_language: Language, is_target: bool
) -> list[list[Lemma]]:
    """Return each row's lemmas in `column_language`.

    In a script variant, an empty open-class cell is transliterated from the base language.
    """
    prepare = _truecase_lemma if is_target and column_language.cased else _normalize_lemma
    cells = [
        [prepare(lemma, column_language) for lemma in parse_lemmas(row, column_language.code)]
        for row in rows
    ]
    if not (base_code := _get_base_language_code(column_language)):
        return cells
    base_cells = {
        row_index: [
            _normalize_lemma(lemma, get_language(base_code))
            for lemma in parse_lemmas(row, base_code)
        ]
        for row_index, row in enumerate(rows)
        if not cells[row_index] and row["pos"] in (*_NON_VERB_OPEN_CLASSES, "verb")
    }
    words = sorted(
        {word for cell in base_cells.values() for lemma in cell for word in lemma.text.split()}
    )
    nbest_lists = load_builtin_transliterator(
        get_language(base_code), column_language
    ).transliterate(words, 1, 10)
    transliterations = {
        word: nbest[0][0] if nbest else word for word, nbest in zip(words, nbest_lists, strict=True)
    }

    def transliterate_lemma(lemma: Lemma) -> Lemma:
        # Verbs use rules: the character model may be another language's, with other suffixes.
        *modifiers, head = lemma.text.split()
        head = (
            transliterate_by_rule(head, get_language(base_code), column_language)
            if lemma.inflection_class == "verb"
            else transliterations[head]
        )
        return Lemma(
            " ".join([*map(transliterations.__getitem__, modifiers), head]),
            lemma.inflection_class,
            (),
        )

    for row_index, cell in base_cells.items():
        cells[row_index] = list(map(transliterate_lemma, cell))
    return cells


def _iter_senses(
    rows: Sequence[dict[str, str]], source: Language, target: Language
) -> Iterator[_Sense]:
    """Yield one sense per row or, between script variants, one per pair of alternatives."""
    columns = (
        _parse_column(rows, source, is_target=False),
        _parse_column(rows, target, is_target=True),
    )
    for row, source_lemmas, target_lemmas in zip(rows, *columns, strict=True):
        if not is_script_variant_pair(source, target):
            yield row["pos"], source_lemmas, target_lemmas
        elif len(source_lemmas) == len(target_lemmas):
            yield from (
                (row["pos"], [source_lemma], [target_lemma])
                for source_lemma, target_lemma in zip(source_lemmas, target_lemmas, strict=True)
            )


def _add_closed_compounds(pos: str, cell: list[Lemma], source: Language) -> list[Lemma]:
    """Add each two-word lemma without its space, since uncased scripts use both spellings."""
    if source.cased or pos not in _NON_VERB_OPEN_CLASSES:
        return cell
    open_compounds = (lemma for lemma in cell if lemma.text.count(" ") == 1)
    return cell + [
        Lemma(lemma.text.replace(" ", ""), lemma.inflection_class, ()) for lemma in open_compounds
    ]


def _inflect_lemmas(cells: Sequence[Sequence[Lemma]], paradigms: Paradigms) -> _InflectedForms:
    slot_to_id, phrase_to_id = (defaultdict[str, int](count().__next__) for _ in range(2))
    records = []
    for sense_id, cell in enumerate(cells):
        for rank, lemma in enumerate(cell):
            before, forms_by_slot, after = paradigms.generate_forms(*lemma)
            weight = ALTERNATIVE_DECAY**rank
            records += [
                (
                    sense_id,
                    slot_to_id[slot],
                    phrase_to_id[before + form + after],
                    weight * form_weight,
                )
                for slot, forms in forms_by_slot.items()
                for form, form_weight in forms.items()
            ]
    *id_columns, weights = np.array(records).reshape(-1, 4).T
    sense_ids, slot_ids, phrase_ids = (column.astype(np.int32) for column in id_columns)
    return _InflectedForms(
        sense_ids, slot_ids, phrase_ids, weights, list(slot_to_id), list(phrase_to_id)
    )


def _join_forms(source: _InflectedForms, target: _InflectedForms) -> tuple[Array, Array, Array]:
    """Join forms that have the same sense and agreeing slots.

    Return the source phrase id, target phrase id and summed weight of each distinct pair.
    """
    agreement = np.array(
        [
            [compute_slot_agreement(source_slot, target_slot) for target_slot in target.slot_names]
            for source_slot in source.slot_names
        ]
    )
    agreeing_slots = Ragged.from_rows([np.flatnonzero(row).tolist() for row in agreement]).take(
        source.slot_ids
    )
    form_indices = agreeing_slots.compute_row_indices()
    target_keys = pack_pair_keys(target.sense_ids, target.slot_ids)
    order = np.argsort(target_keys, kind="stable")
    query_keys = pack_pair_keys(source.sense_ids[form_indices], agreeing_slots.values)
    starts, ends = (target_keys[order].searchsorted(query_keys, side) for side in ("left", "right"))
    source_indices = np.repeat(form_indices, ends - starts)
    target_indices = order[concatenate_ranges(starts, ends - starts)]
    weights = source.weights[source_indices] * target.weights[target_indices]
    weights *= agreement[source.slot_ids[source_indices], target.slot_ids[target_indices]]
    pairs, pair_ids = np.unique(
        pack_pair_keys(source.phrase_ids[source_indices], target.phrase_ids[target_indices]),
        return_inverse=True,
    )
    return *unpack_pair_keys(pairs), np.bincount(pair_ids, weights)


def _encode_phrases(phrases: Sequence[str]) -> tuple[list[str], Ragged]:
    """Return the vocabulary of `phrases`, and the word ids of each phrase."""
    word_to_id = defaultdict[str, int](count(len(RESERVED_FORMS)).__next__)
    word_ids = np.fromiter(map(word_to_id.__getitem__, " ".join(phrases).split(" ")), np.int32)
    offsets = compute_offsets([phrase.count(" ") + 1 for phrase in phrases])
    return [*RESERVED_FORMS, *word_to_id], Ragged(word_ids, offsets)


def _compute_log_probabilities(phrase_ids: Array, weights: Array) -> Array:
    """Return log(each pair's weight / its phrase's total weight).

    The total is floored at 1, so that the pairs of a low-weight phrase keep low scores.
    """
    log_probabilities: Array = np.log(
        weights / np.maximum(np.bincount(phrase_ids, weights), 1)[phrase_ids]
    )
    return log_probabilities


def compile_lexicon(source: Language, target: Language) -> dict[str, Array]:
    """Return the arrays of the `Lexicon` from `source` to `target`.

    In its phrase table, the lexical weights are copies of the phrase probabilities.
    """
    rows = list(entries.iter_rows())
    senses = [sense for sense in _iter_senses(rows, source, target) if sense[1] and sense[2]]
    source_forms = _inflect_lemmas(
        [_add_closed_compounds(*sense[:2], source) for sense in senses], Paradigms(source, target)
    )
    target_forms = _inflect_lemmas([sense[2] for sense in senses], Paradigms(target, source))
    source_ids, target_ids, weights = _join_forms(source_forms, target_forms)
    inverse = _compute_log_probabilities(target_ids, weights)
    direct = _compute_log_probabilities(source_ids, weights)

    null_rows = (row for row in rows if row[target.code] == entries.NULL_CELL)
    deletable_texts = [
        _normalize_lemma(lemma, source).text
        for row in null_rows
        for lemma in parse_lemmas(row, source.code)
    ]
    source_words, source_phrases = _encode_phrases([*source_forms.phrases, *deletable_texts])
    target_words, target_phrases = _encode_phrases(target_forms.phrases)
    word_counts = load_builtin_frequencies(target).get_counts(map(str.lower, target_words))
    min_counts = np.minimum.reduceat(
        word_counts[target_phrases.values], target_phrases.offsets[:-1]
    )
    trie_keys, nodes = build_phrase_trie(source_phrases)
    order = np.lexsort(
        (-direct - _LOG_COUNT_WEIGHT * np.log1p(min_counts[target_ids]), nodes[source_ids])
    )
    pair_counts = np.bincount(nodes[source_ids], minlength=len(trie_keys) + 1)
    entry_counts = np.minimum(pair_counts, MAX_TRANSLATIONS_PER_PHRASE)
    kept_indices = order[concatenate_ranges(compute_offsets(pair_counts)[:-1], entry_counts)]
    entry_words = target_phrases.take(target_ids[kept_indices])
    table = PhraseTable(
        source_keys=trie_keys,
        entry_offsets=compute_offsets(entry_counts),
        ranking=np.arange(len(kept_indices), dtype=np.int32),
        word_offsets=entry_words.offsets,
        words=entry_words.values,
        links=np.full(len(entry_words.values), 2**MAX_PHRASE_LENGTH - 1, np.uint16),
        features=np.stack([inverse, inverse, direct, direct], 1)[kept_indices].astype(np.float32),
        reordering=np.tile(DEFAULT_REORDERING_SCORES, (len(kept_indices), 1)),
        counts=np.zeros((1, 2), np.float32),
    )
    deletable = source_phrases.slice(range(len(source_forms.phrases), source_phrases.row_count))
    is_deletable = np.zeros(len(source_words), np.uint8)
    is_deletable[deletable.values[deletable.offsets[:-1][deletable.lengths == 1]]] = True
    return {
        "source_words": model_file.pack_strings(source_words),
        "target_words": model_file.pack_strings(target_words),
        "is_mute": is_deletable,
        **model_file.prefix_array_names("table", table.to_arrays()),
    }
