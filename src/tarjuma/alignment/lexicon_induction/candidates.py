"""The term pairs that are candidates for the lexicon, with their filters and features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.cognates import compute_phonetic_similarity, pack_phonetic_keys
from tarjuma.alignment.lexicon_induction.annotated_corpus import (
    IS_FUNCTION_TAG,
    AnnotatedCorpusSide,
)
from tarjuma.alignment.lexicon_induction.occurrences import (
    PairOccurrences,
    find_phrase_occurrences,
    find_word_occurrences,
)
from tarjuma.alignment.lexicon_induction.terms import (
    INFLECTION_BITS,
    TermInventory,
    build_term_inventory,
    join_term_words,
)
from tarjuma.linguistics.tagging.tagsets import (
    ADJ,
    ADP,
    ADV,
    AUX,
    CCONJ,
    DET,
    PART,
    PRON,
    PROPN,
    SCONJ,
    UPOS,
    VERB,
)
from tarjuma.runtime.arrays import Array, find_sorted, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.joint_training import BidirectionalAlignment

_HIGH_PROBABILITY, _LOW_PROBABILITY = 0.2, 0.03
_MIN_MUTUAL_COUNT = 3  # expected links between a function word and a content word
_FUNCTION_TAG_COMPATIBILITY = sum(  # int[UPOS, UPOS]: nonzero if the tags translate each other
    np.outer(*[np.isin(np.arange(len(UPOS)), group)] * 2)
    for group in ([ADP, PART, SCONJ], [AUX, VERB], [DET, PRON], [CCONJ, SCONJ])
)
_MIN_FRAGMENT_FRACTION = 0.6  # a pair is a fragment if this fraction of it is in longer terms
_MIN_COMPOUND_COUNT = 2
# A sub-chunk span, such as "فٹ بال", is a term if it translates a word with this probability.
_MIN_COMPOUND_PROBABILITY = 0.4
_MIN_COGNATE_SIMILARITY, _MIN_SIMILARITY_PER_CONSONANT = 2, 0.6


class TermPairCandidates(NamedTuple):
    """All observed term pairs, sorted by pair key. Arrays are per pair unless noted otherwise."""

    sides: Sequence[AnnotatedCorpusSide]
    terms: Sequence[TermInventory]
    occurrences: PairOccurrences
    pair_indices: Array  # int[occurrences]: the pair of each occurrence
    pairs: Array  # int32[2 sides, pairs]: term ids
    counts: Array  # int: the number of occurrences
    weights: Array  # float: the sum of their weights
    probabilities: Array  # float[2 sides, pairs]: `weights` divided by that side's term count
    is_complete: Array  # bool: an occurrence is complete, or the phrase often translates one word
    is_cognate: Array  # bool


def _detect_cognates(
    sides: Sequence[AnnotatedCorpusSide], terms: Sequence[TermInventory], pairs: Array
) -> Array:
    """Return bool[pairs]: whether the two terms are spelled the same or phonetically similar."""
    texts = [
        join_term_words(inventory.word_ids, list(side.vocabulary.normalized_forms))
        for side, inventory in zip(sides, terms, strict=True)
    ]
    source_keys, target_keys = (
        pack_phonetic_keys([text.replace(" ", "") for text in side_texts]) for side_texts in texts
    )
    consonant_counts = (
        np.log2(np.maximum(source_keys[pairs[0]], target_keys[pairs[1]]) + 1) // 4 + 1
    )
    thresholds = np.maximum(
        _MIN_COGNATE_SIMILARITY, _MIN_SIMILARITY_PER_CONSONANT * consonant_counts
    )
    target_ids = {text: term_id for term_id, text in enumerate(texts[1])}
    is_identical = np.array([target_ids.get(text, -1) for text in texts[0]])[pairs[0]] == pairs[1]
    is_cognate: Array = is_identical | (
        compute_phonetic_similarity(pack_pair_keys(*pairs), source_keys, target_keys) >= thresholds
    )
    return is_cognate


def find_candidates(
    sides: Sequence[AnnotatedCorpusSide], alignment: BidirectionalAlignment, executor: Executor
) -> TermPairCandidates:
    """Return the pairs of words and phrases that `alignment` links in `sides`."""
    words = find_word_occurrences(alignment)
    phrases = find_phrase_occurrences(sides, alignment, words, executor)
    is_word_pair = np.all(
        [
            side.is_word[side.word_ids[starts]]
            for side, starts in zip(sides, words.starts, strict=True)
        ],
        0,
    )
    occurrences = PairOccurrences(
        *(
            np.concatenate([word_field[..., is_word_pair], phrase_field], axis=-1)
            for word_field, phrase_field in zip(words, phrases, strict=True)
        )
    )
    terms, term_ids = zip(
        *map(build_term_inventory, sides, occurrences.starts, occurrences.ends, strict=True),
        strict=True,
    )
    keys, pair_indices, counts = np.unique(
        pack_pair_keys(*term_ids), return_inverse=True, return_counts=True
    )
    pairs, weights = (
        np.array(unpack_pair_keys(keys)),
        np.bincount(pair_indices, occurrences.weights),
    )
    probabilities = np.array(
        [np.minimum(weights / terms[index].counts[pairs[index]], 1) for index in range(2)]
    )
    is_cognate = _detect_cognates(sides, terms, pairs)
    is_complete = np.bincount(pair_indices, occurrences.is_complete) > 0
    for direction in range(2):
        is_single_word = terms[direction].word_ids.lengths[pairs[direction]] == 1
        is_complete |= (
            is_single_word
            & (counts >= _MIN_COMPOUND_COUNT)
            & (probabilities[direction] >= _MIN_COMPOUND_PROBABILITY)
        )
    return TermPairCandidates(
        sides,
        terms,
        occurrences,
        pair_indices,
        pairs,
        counts,
        weights,
        probabilities,
        is_complete,
        is_cognate,
    )


def _get_head_tag_probabilities(candidates: TermPairCandidates) -> list[Array]:
    """Return float32[pairs, UPOS] per side: the tag distribution of the term's head word."""
    return [
        candidates.sides[side].tag_probabilities[
            candidates.terms[side].head_ids[candidates.pairs[side]]
        ]
        for side in range(2)
    ]


def _detect_function_word_noise(candidates: TermPairCandidates) -> Array:
    """Return bool[pairs]: whether the pair is a spurious link of a function word.

    A function word and a content word must each often translate the other. The threshold is lower
    for adverbs and adjectives, since languages differ in which of them are function words. Two
    function words must be a frequent pair, more so if their tags differ, as for "the" and "का".
    """
    tags, is_noise = _get_head_tag_probabilities(candidates), np.zeros(len(candidates.counts), bool)
    is_function = [
        (tags[side] @ IS_FUNCTION_TAG > 0.5)
        & (candidates.terms[side].word_ids.lengths[candidates.pairs[side]] == 1)
        for side in range(2)
    ]
    for direction in range(2):
        thresholds = np.where(
            tags[direction][:, [ADJ, ADV]].sum(axis=1) > 0.5, _LOW_PROBABILITY, _HIGH_PROBABILITY
        )
        is_mutual = (candidates.probabilities[direction] >= _HIGH_PROBABILITY) & (
            candidates.probabilities[1 - direction] >= thresholds
        )
        is_mutual &= candidates.weights >= _MIN_MUTUAL_COUNT
        is_noise |= is_function[1 - direction] & ~is_function[direction] & ~is_mutual
    is_compatible = ((tags[0] @ _FUNCTION_TAG_COMPATIBILITY) * tags[1]).sum(
        axis=1
    ) >= _HIGH_PROBABILITY
    forward, reverse = candidates.probabilities
    is_frequent = np.where(
        is_compatible, (forward >= 0.05) | (reverse >= 0.4), np.maximum(forward, reverse) >= 0.5
    )
    is_noise |= is_function[0] & is_function[1] & ~is_frequent
    return is_noise


def _detect_fragments(candidates: TermPairCandidates) -> Array:
    """Return bool[pairs]: word pairs that occur mostly inside a word to non-verbal phrase pair."""
    keys, is_fragment = pack_pair_keys(*candidates.pairs), np.zeros(len(candidates.counts), bool)
    for direction, phrase_tags in enumerate(_get_head_tag_probabilities(candidates)[::-1]):
        word_ids, phrase_ids = candidates.pairs[direction], candidates.pairs[1 - direction]
        term_words = candidates.terms[1 - direction].word_ids
        outer_pairs = np.flatnonzero(
            candidates.is_complete
            & (candidates.terms[direction].word_ids.lengths[word_ids] == 1)
            & (term_words.lengths[phrase_ids] > 1)
            & (phrase_tags[:, VERB] < 0.5)
            & (candidates.counts >= _MIN_COMPOUND_COUNT)
        )
        phrase_words = term_words.take(phrase_ids[outer_pairs])
        outer_pairs = outer_pairs[phrase_words.compute_row_indices()]
        inner_pairs = find_sorted(
            keys,
            pack_pair_keys(*(word_ids[outer_pairs], phrase_words.values)[:: 1 - 2 * direction]),
        )
        outer_pairs, inner_pairs = outer_pairs[inner_pairs >= 0], inner_pairs[inner_pairs >= 0]
        nested_counts = np.bincount(inner_pairs, candidates.counts[outer_pairs], len(is_fragment))
        is_fragment |= nested_counts >= _MIN_FRAGMENT_FRACTION * candidates.counts
        # Links often miss a word of the phrase, so a word that rarely occurs outside it counts too.
        term_counts = candidates.terms[1 - direction].counts
        is_bound = (
            term_counts[phrase_ids[outer_pairs]]
            >= _MIN_FRAGMENT_FRACTION * term_counts[candidates.pairs[1 - direction, inner_pairs]]
        )
        is_frequent = (
            candidates.counts[outer_pairs] >= _HIGH_PROBABILITY * candidates.counts[inner_pairs]
        )
        is_fragment[inner_pairs[is_bound & is_frequent]] = True
    return is_fragment


def compute_admissible_mask(candidates: TermPairCandidates) -> Array:
    """Return bool[pairs]: the `candidates` that are complete, and neither noise nor fragments."""
    mask: Array = candidates.is_complete & ~(
        _detect_function_word_noise(candidates) | _detect_fragments(candidates)
    )
    return mask


def compute_candidate_features(candidates: TermPairCandidates) -> dict[str, Array]:
    """Return the features of the linear rank and confidence models, for each of `candidates`.

    The feature names are the keys of weights.toml.
    """
    source_ids, target_ids = candidates.pairs
    source, target = candidates.terms
    weights = candidates.weights

    def compute_pooling_gain(source_groups: Array, target_groups: Array) -> Array:
        """Return the log ratio of the total weight of each pair's group to the pair's weight."""
        groups = np.unique(pack_pair_keys(source_groups, target_groups), return_inverse=True)[1]
        gain: Array = np.log(np.bincount(groups, weights)[groups] / weights)
        return gain

    max_target_weights = np.zeros(len(target.head_ids))
    np.maximum.at(max_target_weights, target_ids, weights)
    inflected_pairs = np.flatnonzero(target.base_ids[target_ids] >= 0)
    base_keys = pack_pair_keys(
        source_ids[inflected_pairs], target.base_ids[target_ids[inflected_pairs]]
    )
    base_pairs = find_sorted(pack_pair_keys(source_ids, target_ids), base_keys)
    inflection_weights = np.bincount(
        base_pairs[base_pairs >= 0], weights[inflected_pairs[base_pairs >= 0]], len(weights)
    )
    source_tags, target_tags = _get_head_tag_probabilities(candidates)
    is_base_source = source.base_ids[source_ids] < 0
    target_masks = target.inflection_masks[target_ids]
    lengths = source.word_ids.lengths[source_ids], target.word_ids.lengths[target_ids]
    is_infinitive = is_base_source & (target_masks & INFLECTION_BITS["infinitive"] > 0)
    loanword_weights = np.bincount(
        target_ids, weights * candidates.is_cognate * (1 - source_tags[:, PROPN])
    )
    inflection_features = {
        f"{name} target": target_masks & bit > 0 for name, bit in INFLECTION_BITS.items()
    }
    return {
        "constant": np.ones(len(weights)),
        "count": np.log(weights),
        "posterior": np.log(weights / candidates.counts),
        "forward": np.log(candidates.probabilities[0]),
        "reverse": np.log(candidates.probabilities[1] + 0.05),
        "best for the target": np.log(weights / max_target_weights[target_ids]),
        "lone target": target.counts[target_ids] == 1,
        "both families": compute_pooling_gain(
            source.family_ids[source_ids], target.family_ids[target_ids]
        ),
        "target family": compute_pooling_gain(source_ids, target.family_ids[target_ids]),
        "rare form": np.log(
            np.bincount(target.family_ids, target.counts)[target.family_ids[target_ids]]
            / target.counts[target_ids]
        ),
        "inflections of the target": np.log1p(inflection_weights / weights),
        "target has a base": target.base_ids[target_ids] >= 0,
        "both have a base": (target.base_ids[target_ids] >= 0) & ~is_base_source,
        "target ending": target.inflection_probabilities[target_ids],
        "both have an ending": target.inflection_probabilities[target_ids] * ~is_base_source,
        "same inflection": source.inflection_masks[source_ids] & target_masks > 0,
        "infinitive": is_infinitive * source_tags[:, VERB] * target_tags[:, VERB],
        "same tag": (source_tags * target_tags).sum(axis=1),
        "target verb": target_tags[:, VERB],
        "cognate": candidates.is_cognate,
        "cognate name": candidates.is_cognate * source_tags[:, PROPN],
        "loanword": loanword_weights[target_ids] / target.counts[target_ids],
        "word and phrase": (lengths[0] == 1) != (lengths[1] == 1),
        **inflection_features,
    }
