"""One id space for a language's terms: words keep their vocabulary ids, and phrases follow."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.lexicon_induction.annotated_corpus import AnnotatedCorpusSide
from tarjuma.alignment.lexicon_induction.occurrences import MAX_TERM_LENGTH
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import SLOT_BY_TAG, AffixSlot
from tarjuma.linguistics.tagging.tagsets import VERB
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_sorted,
    pack_pair_keys,
)
from tarjuma.text.tokenizer import HYPHEN
from tarjuma.text.truecaser import train_truecaser

INFLECTION_BITS = {
    name: 1 << bit
    for bit, name in enumerate(
        tag for tag in SLOT_BY_TAG if SLOT_BY_TAG[tag] != AffixSlot.DERIVATION
    )
}


class TermInventory(NamedTuple):
    """One language's words and phrases. Each field is indexed by term id."""

    word_ids: Ragged  # the term's word ids
    counts: Array  # its frequency in the corpus
    head_ids: Array  # the word that determines its part of speech
    family_ids: Array  # an id that the inflected forms of one word share
    base_ids: Array  # the word that it is an inflection of, or -1 if that is not in the corpus
    inflection_masks: Array  # INFLECTION_BITS of its apparent suffixes
    inflection_probabilities: Array  # float: that a word with its suffix is inflected


def _index_phrases(side: AnnotatedCorpusSide, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Return for each span a key that equal word sequences share, and the sequence's frequency."""
    lengths, rows = ends - starts, side.text.form_ids.compute_row_indices()
    phrase_keys, counts = np.zeros((2, len(starts)), np.int64)
    # Each step extends the span prefixes by a word, and keeps the corpus positions that match one.
    prefix_ids = side.word_ids[starts]
    positions = np.flatnonzero(np.isin(side.word_ids, side.word_ids[starts]))
    match_ids = side.word_ids[positions]
    for step in range(1, MAX_TERM_LENGTH):
        is_longer = lengths > step
        keys = pack_pair_keys(prefix_ids[is_longer], side.word_ids[starts[is_longer] + step])
        keys, prefix_ids[is_longer] = np.unique(keys, return_inverse=True)
        in_sentence = positions + step < side.text.form_ids.offsets[rows[positions] + 1]
        positions = positions[in_sentence]
        match_ids = find_sorted(
            keys, pack_pair_keys(match_ids[in_sentence], side.word_ids[positions + step])
        )
        positions, match_ids = positions[match_ids >= 0], match_ids[match_ids >= 0]
        phrase_keys[is_longer] = prefix_ids[is_longer] * MAX_TERM_LENGTH + step
        counts[is_longer] = np.bincount(match_ids)[prefix_ids[is_longer]]
    return phrase_keys, counts


def _analyze_morphology(
    side: AnnotatedCorpusSide,
) -> tuple[list[int], list[int], list[int], list[float]]:
    """Return the last four fields of TermInventory for each word of the vocabulary.

    A word's family is that of its candidate stem that the most words share.
    """
    affixes, vocabulary = get_affix_rules(side.text.language), side.vocabulary
    word_analyses = [
        [
            analysis
            for analysis in affixes.analyze_suffixes(key)
            if all(form.slot != AffixSlot.DERIVATION for form in analysis.forms)
        ]
        for key in vocabulary.normalized_forms
    ]
    stem_counts = Counter(
        stem for analyses in word_analyses for stem in {analysis.stem for analysis in analyses}
    )
    id_by_word = {key: word_id for word_id, key in enumerate(vocabulary.normalized_forms)}
    family_by_stem: dict[str, int] = {}
    family_ids, base_ids, inflection_masks, log_probabilities = [], [], [], []
    for word_id, analyses in enumerate(word_analyses):
        stem = max((analysis.stem for analysis in analyses), key=stem_counts.__getitem__)
        family_ids.append(family_by_stem.setdefault(stem, word_id))
        inflections = [analysis for analysis in analyses[1:] if stem_counts[analysis.stem] > 1]
        bases = [
            analysis
            for analysis in inflections
            if id_by_word.get(analysis.stem, word_id) != word_id
        ]
        base_ids.append(
            id_by_word[max(bases, key=lambda analysis: analysis.score).stem] if bases else -1
        )
        inflection_masks.append(
            sum({INFLECTION_BITS[form.tag] for analysis in inflections for form in analysis.forms})
        )
        log_probabilities.append(
            max((analysis.score for analysis in analyses[1:]), default=-np.inf)
        )
    return family_ids, base_ids, inflection_masks, np.exp(log_probabilities).tolist()


def find_head_tokens(side: AnnotatedCorpusSide, starts: Array, ends: Array) -> Array:
    """Return the first verb of each span from `starts` to `ends`, or else its last token."""
    heads = ends - 1
    for step in reversed(range(MAX_TERM_LENGTH)):
        tokens = np.minimum(starts + step, ends - 1)
        heads = np.where(side.tags[tokens] == VERB, tokens, heads)
    return heads


def build_term_inventory(
    side: AnnotatedCorpusSide, starts: Array, ends: Array
) -> tuple[TermInventory, Array]:
    """Return the terms of `side`, and the term id of each span from `starts` to `ends`."""
    word_count, phrase_spans = len(side.vocabulary), np.flatnonzero(ends - starts > 1)
    phrase_keys, counts = _index_phrases(side, starts[phrase_spans], ends[phrase_spans])
    _, first_indices, phrase_indices = np.unique(
        phrase_keys, return_index=True, return_inverse=True
    )
    term_ids = side.word_ids[starts]
    term_ids[phrase_spans] = word_count + phrase_indices
    starts, ends = starts[phrase_spans[first_indices]], ends[phrase_spans[first_indices]]
    tokens, lengths = (
        concatenate_ranges(starts, ends - starts),
        np.r_[np.ones(word_count, int), ends - starts],
    )
    family_ids, base_ids, inflection_masks, inflection_probabilities = _analyze_morphology(side)
    phrase_zeros = np.zeros(len(starts), int)
    return TermInventory(
        Ragged(
            np.r_[np.arange(word_count, dtype=np.int32), side.word_ids[tokens]],
            compute_offsets(lengths),
        ),
        np.r_[np.bincount(side.word_ids, minlength=word_count), counts[first_indices]],
        np.r_[np.arange(word_count), side.word_ids[find_head_tokens(side, starts, ends)]],
        np.r_[family_ids, word_count + np.arange(len(starts))],
        np.r_[base_ids, phrase_zeros - 1],
        np.r_[inflection_masks, phrase_zeros],
        np.r_[inflection_probabilities, phrase_zeros],
    ), term_ids


def join_term_words(terms: Ragged, texts: list[str]) -> list[str]:
    """Return each row of `terms`, which indexes `texts`, as a string.

    Words are separated by spaces, except around hyphens and before clitics.
    """
    words = [texts[index] for index in terms.values.tolist()]
    offsets = terms.offsets.tolist()
    phrases = (" ".join(words[start:end]) for start, end in pairwise(offsets))
    return [
        phrase.replace(f" {HYPHEN} ", HYPHEN).replace(" '", "'").replace(" ’", "’")
        for phrase in phrases
    ]


def truecase_terms(side: AnnotatedCorpusSide, terms: Ragged) -> list[str]:
    """Return each row of word ids in `terms` in its usual non-initial surface form in `side`."""
    truecaser = train_truecaser(side.text, side.vocabulary)
    return join_term_words(
        Ragged(truecaser.select_spellings(terms), terms.offsets), list(truecaser.spellings)
    )
