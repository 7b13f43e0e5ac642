"""The lexical model of beads: the log odds of IBM Model 1 against a unigram model.

The model is estimated from word link counts, with cognates as a prior. Scoring is leave-one-out:
a sentence's own links are subtracted, since otherwise the rare words of any misaligned pair would
confirm that pair.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.cognates import compute_phonetic_keys
from tarjuma.alignment.sentences.search_band import SearchBand
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.joint_training import AlignerSettings, train_and_align
from tarjuma.smt.alignment_models.stems import assign_stem_ids
from tarjuma.smt.alignment_models.symmetrization import symmetrize_links
from tarjuma.text.encoded_text import EncodedText

MAX_MERGED_SENTENCES = 4  # on one side of a bead; must be a power of two
UNIGRAM_WEIGHT = 0.1  # the fraction of a sentence's words that its translation does not explain

# The link pseudo-count of two words that share a cognate key, by the kind of key.
_COGNATE_PSEUDO_COUNTS = {
    "spelling": 2.0,
    "phonetic": 2.0,
    "phonetic prefix": 1.0,
    "short phonetic": 0.5,
}
_PHONETIC_PREFIX_LENGTH = 4  # consonants; a key with fewer is short
_MAX_PAIRS_PER_COGNATE_KEY = 100
_DISCOUNT = 0.5  # subtracted from the link count of each word pair
_MIN_ENTRY_PROBABILITY, _MIN_ANCHOR_PROBABILITY = 0.01, 0.25
_ALIGNER_SETTINGS = AlignerSettings(model1_rounds=3, hmm_rounds=2)
_UNLINKED, _UNSEEN = -1, -2


class StemmedSentences(NamedTuple):
    """One language's side of all the documents."""

    sentences: Ragged  # int32 word ids: a word is a stem, or the value of a number
    counts: Array  # int64[words]
    cognate_index: dict[tuple[str, str], Counter[int]]  # (kind, cognate key) -> counts by word id


class BeadTranslationModel(NamedTuple):
    """Model 1 in one direction, whose conditioning side is called the source."""

    target_ids: Ragged  # a row per source word, with an entry per translation
    weights: Array  # float32[entries]: the link count times the target's inverse frequency
    is_anchor: Array  # bool[entries]: a frequent translation, and a cognate or linked repeatedly
    totals: Array  # float32[source words]: occurrences plus pseudo-counts
    backoff_counts: Array  # float32[source words]: the mass of `totals` left to the unigram model
    inverse_frequencies: Array  # float[target words]: the reciprocal of the relative frequency
    linked_ids: Array  # int32[source tokens]: the linked target word, _UNLINKED or _UNSEEN
    link_counts: Array  # float32[source tokens]: what that link added to its entry's count


class BeadWordLinks(NamedTuple):
    """Word links inside beads. Each field holds an array of token indices per side."""

    training_tokens: list[Array]  # all tokens that the word aligner received
    linked_tokens: list[Array]  # the two ends of each link


class CognatePriors(NamedTuple):
    """Link pseudo-counts for the word pairs that have similar spelling or pronunciation."""

    pairs: Array  # int64[pairs]: sorted pair keys
    pseudo_counts: Array  # float[pairs, 2 directions]


NO_WORD_LINKS = BeadWordLinks(*[[np.zeros(0, np.int64)] * 2] * 2)


def stem_sentences(text: EncodedText) -> StemmedSentences:
    """Return `text` as stem ids, with the stems indexed by their cognate keys."""
    values = text.hash_protected_values().tolist()
    keys = [
        f"= {value}" if value else key
        for key, value in zip(text.normalized_forms, values, strict=True)
    ]
    word_ids = assign_stem_ids(keys)
    cognate_index: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for word_id, key, phonetic_key, count in zip(
        word_ids.tolist(), keys, compute_phonetic_keys(keys), text.form_counts.tolist(), strict=True
    ):
        cognate_index["spelling", key][word_id] += count
        if len(phonetic_key) >= _PHONETIC_PREFIX_LENGTH:
            cognate_index["phonetic", phonetic_key][word_id] += count
            cognate_index["phonetic prefix", phonetic_key[:_PHONETIC_PREFIX_LENGTH]][word_id] += (
                count
            )
        elif phonetic_key:
            cognate_index["short phonetic", phonetic_key][word_id] += count
    sentences = text.form_ids.map_values(word_ids)
    return StemmedSentences(sentences, np.bincount(sentences.values), cognate_index)


def compute_cognate_priors(source: StemmedSentences, target: StemmedSentences) -> CognatePriors:
    """Return pseudo-counts for the words of `source` and `target` that share a cognate key.

    The pseudo-count is lower if the frequencies of the two words differ.
    """
    pair_weights: defaultdict[int, float] = defaultdict(float)
    for (kind, cognate_key), source_counts in source.cognate_index.items():
        target_counts = target.cognate_index.get((kind, cognate_key))
        if target_counts and len(source_counts) * len(target_counts) <= _MAX_PAIRS_PER_COGNATE_KEY:
            weight = _COGNATE_PSEUDO_COUNTS[kind] / max(
                source_counts.total(), target_counts.total()
            )
            for source_id, source_count in source_counts.items():
                for target_id, target_count in target_counts.items():
                    key = source_id << 32 | target_id
                    pair_weights[key] = max(pair_weights[key], weight * source_count * target_count)
    pairs = np.array(sorted(pair_weights), np.int64)
    weights = np.array([pair_weights[pair] for pair in pairs.tolist()])
    source_ids, target_ids = unpack_pair_keys(pairs)
    return CognatePriors(
        pairs, np.c_[weights / source.counts[source_ids], weights / target.counts[target_ids]]
    )


def align_bead_words(
    sides: list[StemmedSentences], spans: Array, executor: Executor
) -> BeadWordLinks:
    """Return the intersection of both word alignment directions, trained on the beads `spans`.

    `spans` is int[beads, 2 sides, 2], as in BeadPath.
    """
    tokens, texts = [], []
    for side_index, side in enumerate(sides):
        starts, ends = side.sentences.offsets[spans[:, side_index]].T
        tokens.append(concatenate_ranges(starts, ends - starts))
        texts.append(Ragged(side.sentences.values[tokens[-1]], compute_offsets(ends - starts)))
    alignment = train_and_align(texts[0], texts[1], _ALIGNER_SETTINGS, executor)
    links = symmetrize_links(alignment.forward, alignment.reverse, "intersection")
    rows = links.compute_row_indices()
    return BeadWordLinks(
        tokens,
        [tokens[index][texts[index].offsets[rows] + links.values[:, index]] for index in range(2)],
    )


def estimate_bead_translation_model(
    sides: list[StemmedSentences], cognates: CognatePriors, links: BeadWordLinks, direction: int
) -> BeadTranslationModel:
    """Return the model conditioned on sides[direction], estimated from `links` and `cognates`."""
    source, target = sides[direction], sides[1 - direction]
    tokens, word_count = links.linked_tokens[direction], len(source.counts)
    linked_ids = np.full(len(source.sentences.values), _UNSEEN, np.int32)
    linked_ids[links.training_tokens[direction]] = _UNLINKED
    linked_ids[tokens] = target.sentences.values[links.linked_tokens[1 - direction]]
    cognate_ids = unpack_pair_keys(cognates.pairs)
    link_keys = pack_pair_keys(source.sentences.values[tokens], linked_ids[tokens])
    pairs, entries = np.unique(
        np.r_[link_keys, pack_pair_keys(cognate_ids[direction], cognate_ids[1 - direction])],
        return_inverse=True,
    )
    source_ids, target_ids = unpack_pair_keys(pairs)
    link_entries, cognate_entries = np.split(entries, [len(tokens)])
    raw_counts = np.bincount(link_entries, minlength=len(pairs))
    prior = np.bincount(cognate_entries, cognates.pseudo_counts[:, direction], len(pairs))
    counts = np.maximum(raw_counts - _DISCOUNT, 0) + prior
    occurrences = np.bincount(
        source.sentences.values[links.training_tokens[direction]], minlength=word_count
    )
    totals = occurrences + 1 + np.bincount(source_ids, prior, word_count)
    keep_mask = counts >= _MIN_ENTRY_PROBABILITY * totals[source_ids]
    inverse_frequencies = len(target.sentences.values) / target.counts
    link_counts = np.zeros(len(linked_ids), np.float32)
    link_counts[tokens] = keep_mask[link_entries] * (1 - _DISCOUNT / raw_counts[link_entries])
    return BeadTranslationModel(
        Ragged(
            target_ids[keep_mask],
            compute_offsets(np.bincount(source_ids[keep_mask], minlength=word_count)),
        ),
        (counts * inverse_frequencies[target_ids])[keep_mask].astype(np.float32),
        (
            (counts >= _MIN_ANCHOR_PROBABILITY * totals[source_ids])
            & ((raw_counts > 1) | (prior > 0))
        )[keep_mask],
        totals.astype(np.float32),
        (totals - np.bincount(source_ids, counts * keep_mask, word_count)).astype(np.float32),
        inverse_frequencies,
        linked_ids,
        link_counts,
    )


def find_anchor_pairs(model: BeadTranslationModel, sentences: Ragged) -> Array:
    """Return the pair keys of the anchor entries of `model` whose source occurs in `sentences`."""
    source_ids = np.unique(sentences.values)
    entries, offsets = model.target_ids.locate_rows(source_ids)
    pairs = pack_pair_keys(
        np.repeat(source_ids, np.diff(offsets)), model.target_ids.values[entries]
    )
    anchor_pairs: Array = pairs[model.is_anchor[entries]]
    return anchor_pairs


@inlined
def _accumulate_odds(
    model: BeadTranslationModel, text: Ragged, sentence: int, repeat_counts: Array, odds: Array
) -> float:
    """Add to odds[w] the sum of t(w | token) / p(w) over the tokens of row `sentence` of `text`.

    The backoff term of that sum is the same for every w, and is returned instead.
    `repeat_counts` is scratch space that is all zeros on entry and on exit.
    """
    tokens, backoff = range(text.offsets[sentence], text.offsets[sentence + 1]), 0.0
    for token in tokens:
        repeat_counts[text.values[token]] += 1
    for token in tokens:
        word_id, linked_id = text.values[token], model.linked_ids[token]
        held_out = repeat_counts[word_id] * (linked_id != _UNSEEN)
        scale = 1 / (model.totals[word_id] - held_out)
        for entry in range(
            model.target_ids.offsets[word_id], model.target_ids.offsets[word_id + 1]
        ):
            odds[model.target_ids.values[entry]] += scale * model.weights[entry]
        backoff += scale * (
            model.backoff_counts[word_id] - held_out * (1 - model.link_counts[token])
        )
        if linked_id >= 0:
            odds[linked_id] -= (
                scale * held_out * model.link_counts[token] * model.inverse_frequencies[linked_id]
            )
    for token in tokens:
        repeat_counts[text.values[token]] = 0
    return backoff


@kernel
def _score_band(
    model: BeadTranslationModel,
    source: Ragged,
    target: Ragged,
    band: SearchBand,
    repeat_counts: Array,
    odds: Array,
    scratch: Array,
    scores: Array,
) -> None:
    """Fill `scores`, the result of `compute_lexical_scores`.

    `odds` and `backoffs` are ring buffers of `_accumulate_odds` for the latest source sentences.
    """
    backoffs, scales, products = scratch[0], scratch[1], scratch[2]
    for row in range(1, len(band.first_columns)):
        slot, oldest = row % MAX_MERGED_SENTENCES, max(row - MAX_MERGED_SENTENCES, 0)
        for token in range(source.offsets[max(oldest - 1, 0)], source.offsets[oldest]):
            source_id = source.values[token]
            for entry in range(
                model.target_ids.offsets[source_id], model.target_ids.offsets[source_id + 1]
            ):
                odds[model.target_ids.values[entry], slot] = 0
        backoffs[slot] = _accumulate_odds(model, source, row - 1, repeat_counts, odds[:, slot])
        for k in range(MAX_MERGED_SENTENCES):
            token_count = source.offsets[row] - source.offsets[max(row - 1 - k, 0)]
            scales[k] = (1 - UNIGRAM_WEIGHT) / token_count
        for column in range(max(band.first_columns[row], 1), band.last_columns[row] + 1):
            end = target.offsets[column]
            for start in range(target.offsets[column - 1], end, 32):  # more factors could overflow
                products[:] = 1
                for token in range(start, min(start + 32, end)):
                    total, target_id = 0.0, target.values[token]
                    for k in range(MAX_MERGED_SENTENCES):
                        slot = (row - k) & (MAX_MERGED_SENTENCES - 1)
                        total += odds[target_id, slot] + backoffs[slot]
                        products[k] *= UNIGRAM_WEIGHT + max(total, 0) * scales[k]
                for k in range(MAX_MERGED_SENTENCES):
                    scores[band.row_offsets[row] + column, k] += np.log(products[k])


def compute_lexical_scores(
    model: BeadTranslationModel,
    source: StemmedSentences,
    target: StemmedSentences,
    rows: range,
    columns: range,
    band: SearchBand,
) -> Array:
    """Return float32[nodes, k]: the log odds of `model` against the unigram model, over `band`.

    The value at node (i, j) is for target sentence j - 1 given the k + 1 source sentences before
    i. `rows` and `columns` are one document's sentence indices in `source` and `target`.
    """
    scores = np.zeros((band.node_count, MAX_MERGED_SENTENCES), np.float32)
    _score_band(
        model,
        Ragged(source.sentences.values, source.sentences.offsets[rows.start : rows.stop + 1]),
        Ragged(target.sentences.values, target.sentences.offsets[columns.start : columns.stop + 1]),
        band,
        np.zeros(len(source.counts), np.int32),
        np.zeros((len(target.counts), MAX_MERGED_SENTENCES)),
        np.zeros((3, MAX_MERGED_SENTENCES)),
        scores,
    )
    return scores
