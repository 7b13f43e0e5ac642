"""Word alignment within matching clauses, and within their subjects, verbs and objects."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from tarjuma.alignment.words.baselines.clause_matching import (
    mark_run_starts,
    match_clauses,
    match_constituents,
)
from tarjuma.alignment.words.tagged_text import (
    TaggedBitext,
    TaggedSide,
    TokenPairs,
    build_join_keys,
    find_phonetic_matches,
)
from tarjuma.linguistics.syntax.chunker import (
    ROLES,
    VERB_GROUP,
    VERB_ROLE,
    ShallowParse,
    parse_shallow,
)
from tarjuma.linguistics.tagging.tagsets import ADJ, ADV, NOUN, NUM, PRON, PROPN, UPOS, VERB, X
from tarjuma.linguistics.transliteration.word_transliterator import (
    WordTransliterator,
    load_builtin_transliterator,
)
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.joint_training import AlignerSettings, train_and_align
from tarjuma.smt.alignment_models.stems import assign_stem_ids
from tarjuma.text.tokenizer import get_tokenizer

_MIN_EDIT_SIMILARITY = 0.75
_TRANSLITERATIONS_PER_WORD = 3


def _build_tag_matrix(*groups: tuple[str, str]) -> Array:
    """Return symmetric bool[UPOS, UPOS], true on the product of each group's two tag lists."""
    matrix = np.zeros((len(UPOS), len(UPOS)), bool)
    for left, right in groups:
        matrix[np.ix_(*([*map(UPOS.index, tags.split())] for tags in (left, right)))] = True
    return matrix | matrix.T


_COMPATIBLE_TAGS = (
    "NOUN PROPN ADJ NUM SYM X", "ADJ ADV DET NUM", "PRON DET", "ADP PART SCONJ", "CCONJ SCONJ",
    "VERB AUX", "PUNCT", "INTJ",
)  # fmt: skip
# The tag pairs that are allowed for a link of one direction, and forbidden even for one of both.
_IS_COMPATIBLE = _build_tag_matrix(*((tags, tags) for tags in _COMPATIBLE_TAGS))
_IS_FORBIDDEN = _build_tag_matrix(("NOUN PROPN ADJ", "ADP AUX CCONJ SCONJ PUNCT"))
_TAGS_LINKED_BY_ELIMINATION = NOUN, PROPN, ADJ, ADV, NUM, VERB, PRON


def _stem_tokens(side: TaggedSide) -> Array:
    return assign_stem_ids(side.text.normalized_forms)[side.text.form_ids.values]


def _align_constituents(
    sides: TaggedBitext, constituent_ids: list[Array], executor: Executor
) -> TokenPairs:
    """Return the HMM's grow-diag links, with each pair of constituents as a sentence pair."""
    shared_ids = np.intersect1d(constituent_ids[0], constituent_ids[1])
    tokens = [np.flatnonzero(np.isin(ids, shared_ids)) for ids in constituent_ids]
    tokens = [
        indices[np.argsort(ids[indices], kind="stable")]
        for ids, indices in zip(constituent_ids, tokens, strict=True)
    ]
    if not len(shared_ids):
        return TokenPairs(*tokens)
    source, target = (
        Ragged(
            _stem_tokens(side)[indices],
            compute_offsets(np.unique(ids[indices], return_counts=True)[1]),
        )
        for side, ids, indices in zip(sides, constituent_ids, tokens, strict=True)
    )
    alignment = train_and_align(source, target, AlignerSettings(), executor)
    tags = [side.upos[indices] for side, indices in zip(sides, tokens, strict=True)]
    is_verb = shared_ids % len(ROLES) == VERB_ROLE

    def filter_by_tags(
        direction: Ragged, opposite: Ragged, from_tags: Array, to_tags: Array
    ) -> Ragged:
        """Return `direction` without the links that the tags forbid."""
        rows = direction.compute_row_indices()
        linked_tokens = opposite.offsets[rows] + np.maximum(direction.values, 0)
        is_mutual = opposite.values[linked_tokens] == np.arange(len(rows)) - direction.offsets[rows]
        tag_pairs = from_tags, to_tags[linked_tokens]
        keep_mask = is_verb[rows] | np.where(
            is_mutual, ~_IS_FORBIDDEN[tag_pairs], _IS_COMPATIBLE[tag_pairs]
        )
        return Ragged(np.where(keep_mask, direction.values, -1), direction.offsets)

    forward = filter_by_tags(alignment.forward, alignment.reverse, tags[1], tags[0])
    reverse = filter_by_tags(alignment.reverse, alignment.forward, tags[0], tags[1])
    links = TokenPairs.from_directions(forward, reverse, "grow-diag")
    return TokenPairs(tokens[0][links.source], tokens[1][links.target])


def _link_transliterations(sides: TaggedBitext, masks: list[Array], builtin: bool) -> TokenPairs:
    """Link the tokens in `masks` that reach _MIN_EDIT_SIMILARITY after transliteration."""
    source, target = (side.text for side in sides)
    pairs, _ = find_phonetic_matches(sides, masks, 2)
    form_pairs = pack_pair_keys(
        source.form_ids.values[pairs.source], target.form_ids.values[pairs.target]
    )
    unique_pairs, pair_indices = np.unique(form_pairs, return_inverse=True)
    source_forms, target_forms = (form_ids.tolist() for form_ids in unpack_pair_keys(unique_pairs))
    words = [source.normalized_forms[form] for form in source_forms]
    spellings = {word: [word] for word in words}
    languages = source.language, target.language
    transliterator = (
        load_builtin_transliterator(*languages)
        if builtin
        else WordTransliterator(*languages, [], [], True)
    )
    if transliterator and source.language.script != target.language.script:
        normalize = get_tokenizer(target.language).normalizer.normalize
        for word, candidates in zip(
            spellings,
            transliterator.transliterate(list(spellings), _TRANSLITERATIONS_PER_WORD),
            strict=True,
        ):
            spellings[word] += [normalize(text) for text, _ in candidates]
    similarities = np.array(
        [
            max(
                Levenshtein.normalized_similarity(spelling, target.normalized_forms[form])
                for spelling in spellings[word]
            )
            for word, form in zip(words, target_forms, strict=True)
        ]
    )[pair_indices]
    is_similar = similarities >= _MIN_EDIT_SIMILARITY
    return pairs.select(is_similar).match_one_to_one(sides, similarities[is_similar])


def _link_by_elimination(
    sides: TaggedBitext, links: TokenPairs, group_ids: list[Array]
) -> TokenPairs:
    """Link two unlinked tokens if each is the only one with its tag on its side of a group."""
    pairs = TokenPairs.from_equal_keys(
        *(
            build_join_keys(
                ids, side.upos, is_unlinked & side.has_upos(*_TAGS_LINKED_BY_ELIMINATION)
            )
            for side, ids, is_unlinked in zip(
                sides, group_ids, links.compute_unlinked_masks(sides), strict=True
            )
        )
    )
    return pairs.select(np.logical_and(*(np.bincount(tokens)[tokens] == 1 for tokens in pairs)))


def _complete_verb_groups(
    sides: TaggedBitext, structures: list[ShallowParse], links: TokenPairs
) -> TokenPairs:
    """Return links for the unlinked tokens of linked verb groups, as for "was" in "was built"."""
    in_verb_group = [structure.chunk_types.values == VERB_GROUP for structure in structures]
    chunk_ids = [np.cumsum(mark_run_starts(structure.chunk_ids)) for structure in structures]
    verb_links = links.select(in_verb_group[0][links.source] & in_verb_group[1][links.target])
    new_links, is_unlinked = [], links.compute_unlinked_masks(sides)
    for side in range(2):
        same_chunk = TokenPairs.from_equal_keys(
            np.where(is_unlinked[side], chunk_ids[side], -1), chunk_ids[side][verb_links[side]]
        )
        tokens = same_chunk.source, verb_links[1 - side][same_chunk.target]
        new_links.append(TokenPairs(tokens[side], tokens[1 - side]))
    return TokenPairs.concatenate(*new_links)


def align_clausewise(sides: TaggedBitext, executor: Executor, builtin: bool = True) -> Ragged:
    """Return the links of `sides`, in the format of `symmetrize`.

    If `builtin` is false, words are transliterated by rules only, without the built-in models.
    """
    structures = [parse_shallow(side.text, side.upos_by_sentence) for side in sides]
    clause_ids = match_clauses(sides, structures)
    constituent_ids = match_constituents(sides, structures, clause_ids)
    executor.progress.report("Transliterating")
    is_content = [side.has_upos(NOUN, PROPN, ADJ, X) for side in sides]
    transliterations = _link_transliterations(sides, is_content, builtin)
    links = TokenPairs.concatenate(
        transliterations,
        _align_constituents(sides, constituent_ids, executor).remove_conflicts(transliterations),
    )
    for group_ids in (constituent_ids, clause_ids):
        links = TokenPairs.concatenate(links, _link_by_elimination(sides, links, group_ids))
    links = TokenPairs.concatenate(links, _complete_verb_groups(sides, structures, links))
    return links.to_links(side.text.form_ids for side in sides)
