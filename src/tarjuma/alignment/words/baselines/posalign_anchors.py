"""PosAlign's anchor links: cognates in the broad sense of Ummi and Huda (2008), and full names."""

from collections import defaultdict

import numpy as np

from tarjuma.alignment.words.tagged_text import (
    TaggedBitext,
    TaggedSide,
    TokenPairs,
    build_join_keys,
    find_phonetic_matches,
)
from tarjuma.linguistics.tagging.features import normalize_punctuation_and_digits
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import ADJ, DET, NOUN, PRON, PROPN, X
from tarjuma.runtime.arrays import Array, Ragged, concatenate_ranges
from tarjuma.text.digits import convert_digits
from tarjuma.text.scripts import has_letters
from tarjuma.text.whitespace_fields import create_id_map

_MIN_NAME_SIMILARITY = 2  # phonetic, if both words are tagged as names; one more if only one is


def _build_concept_keys(
    side: TaggedSide, concept_ids: defaultdict[str, int]
) -> tuple[Array, Array]:
    """Return a token index and a join key for each language-independent concept of each token."""
    grammar, text = get_grammar(side.text.language), side.text
    default_ids, ids_as_pronoun = [], []
    for key, surface_form, value in zip(
        text.normalized_forms, text.surface_forms, text.hash_protected_values(), strict=True
    ):
        concepts = [f"kin {meaning}" for meaning in grammar.kinship.get(key, ())]
        if value or any(map(str.isdecimal, key)):
            concepts.append(convert_digits(surface_form, "0").replace(",", ""))
        elif not has_letters(key):
            concepts.append(normalize_punctuation_and_digits(key))
        default_ids.append([concept_ids[concept] for concept in concepts])
        pronoun_ids = [
            concept_ids[f"pronoun {meaning}"] for meaning in grammar.pronouns.get(key, ())
        ]
        ids_as_pronoun.append(default_ids[-1] + pronoun_ids)
    rows = text.form_ids.values + len(default_ids) * side.has_upos(PRON, DET)
    token_concepts = Ragged.from_rows(default_ids + ids_as_pronoun).take(rows)
    tokens = token_concepts.compute_row_indices()
    return tokens, build_join_keys(
        side.sentence_indices[tokens], token_concepts.values, tokens >= 0
    )


def link_cognates(sides: TaggedBitext) -> TokenPairs:
    """Link the similar-sounding names, numbers, punctuation, pronouns and kin terms of `sides`."""
    concept_ids = create_id_map()
    (sources, source_keys), (targets, target_keys) = (
        _build_concept_keys(side, concept_ids) for side in sides
    )
    matches = TokenPairs.from_equal_keys(source_keys, target_keys)
    concept_links = TokenPairs(sources[matches.source], targets[matches.target]).match_one_to_one(
        sides
    )
    is_nominal = [side.has_upos(PROPN, NOUN, ADJ, X) for side in sides]
    phonetic_pairs, scores = find_phonetic_matches(sides, is_nominal, _MIN_NAME_SIMILARITY)
    name_counts = sum(
        side.has_upos(PROPN)[tokens] for side, tokens in zip(sides, phonetic_pairs, strict=True)
    )
    is_reliable = (name_counts > 0) & (scores + name_counts >= _MIN_NAME_SIMILARITY + 2)
    name_links = phonetic_pairs.select(is_reliable).match_one_to_one(sides, scores[is_reliable])
    return TokenPairs.concatenate(concept_links, name_links.remove_conflicts(concept_links))


def _link_compound_names(anchors: TokenPairs, source: TaggedSide, target: TaggedSide) -> TokenPairs:
    """Return the links of the compound names in `target` whose first token is in `anchors`."""
    is_name = target.has_upos(PROPN)
    target_rows = target.sentence_indices
    source_rows = source.sentence_indices
    continues_name = is_name & np.roll(is_name, 1) & (np.diff(target_rows, prepend=-1) == 0)
    run_ids = np.cumsum(~continues_name)
    starts = anchors.select(is_name[anchors.target] & ~continues_name[anchors.target])
    lengths = np.bincount(run_ids)[run_ids[starts.target]]
    fits_sentence = (
        starts.source + lengths <= source.text.form_ids.offsets[source_rows[starts.source] + 1]
    )
    starts, lengths = starts.select(fits_sentence), lengths[fits_sentence]
    tags = source.upos
    ends = starts.source + lengths
    name_sums, nominal_sums = (
        np.r_[0, np.cumsum(source.has_upos(*upos))] for upos in ([PROPN], [PROPN, NOUN, ADJ])
    )
    is_all_names = name_sums[ends] - name_sums[starts.source] == lengths
    is_noun_phrase = (tags[ends - 1] == NOUN) & (
        nominal_sums[ends] - nominal_sums[starts.source] == lengths
    )
    keep_mask = (tags[starts.source] == PROPN) & (is_all_names | is_noun_phrase)
    return TokenPairs(
        *(concatenate_ranges(tokens[keep_mask], lengths[keep_mask]) for tokens in starts)
    )


def add_compound_names(anchors: TokenPairs, sides: TaggedBitext) -> TokenPairs:
    """Return `anchors` plus monotone links for each multiword name whose first token is anchored.

    The name is linked to as many tokens of the other side. Those must be names, or else nouns and
    adjectives that end in a noun.
    """
    forward_links = _link_compound_names(anchors, *sides).remove_conflicts(anchors)
    anchors = TokenPairs.concatenate(anchors, forward_links)
    reverse_links = _link_compound_names(TokenPairs(*anchors[::-1]), sides[1], sides[0])
    return TokenPairs.concatenate(
        anchors, TokenPairs(*reverse_links[::-1]).remove_conflicts(anchors)
    )
