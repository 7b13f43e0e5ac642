"""Matches clauses, and their subjects, verbs and objects, across a sentence pair."""

import numpy as np

from tarjuma.alignment.words.tagged_text import (
    TaggedBitext,
    TaggedSide,
    TokenPairs,
    build_join_keys,
)
from tarjuma.linguistics.syntax.chunker import (
    NO_ROLE,
    OBJECT,
    ROLES,
    SUBJECT,
    VERB_GROUP,
    VERB_ROLE,
    ShallowParse,
)
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import AUX, CCONJ, NOUN, PRON, PROPN, PUNCT, SCONJ, VERB
from tarjuma.runtime.arrays import Array, Ragged

_MAX_BOUNDARY_DISTANCE = 0.15  # between matching clause boundaries, in sentence lengths


def mark_run_starts(ids: Ragged) -> Array:
    """Return bool[tokens]: whether an element of `ids` starts a row or differs from the last."""
    is_start: Array = np.diff(ids.values, prepend=-1) != 0
    is_start[ids.offsets[:-1]] = True
    return is_start


def _fill_forward(values: Array, is_start: Array) -> Array:
    """Return for each token the value of the nearest token at or before it with `is_start`."""
    return values[is_start][np.cumsum(is_start) - 1]  # type: ignore[no-any-return]


def match_clauses(sides: TaggedBitext, structures: list[ShallowParse]) -> list[Array]:
    """Return each token's corpus-wide clause id, for each of `sides`. Matching clauses share an id.

    A clause boundary of `structures` counts only if the other side has one at a similar position.
    """
    is_boundary = [np.diff(structure.clause_ids.values, prepend=0) > 0 for structure in structures]
    rows = [side.sentence_indices for side in sides]
    pairs = TokenPairs.from_equal_keys(*map(build_join_keys, rows, rows, is_boundary, strict=True))
    distances = np.abs(
        sides[0].compute_relative_positions()[pairs.source]
        - sides[1].compute_relative_positions()[pairs.target]
    )
    matches = pairs.select(distances <= _MAX_BOUNDARY_DISTANCE).match_one_to_one(sides)
    return [
        side_rows + np.cumsum(~is_unlinked)
        for side_rows, is_unlinked in zip(rows, matches.compute_unlinked_masks(sides), strict=True)
    ]


def _assign_roles(side: TaggedSide, structure: ShallowParse) -> Array:
    """Return each token's grammatical role, without reference to the other side."""
    roles: Array = structure.roles.values.copy()
    # If the input has one constituent per line, the subject ends where its line ends.
    is_subject = roles == SUBJECT
    is_start = mark_run_starts(structure.clause_ids) | (is_subject & ~np.roll(is_subject, 1))
    roles[is_subject & (side.line_numbers != _fill_forward(side.line_numbers, is_start))] = OBJECT
    roles[(structure.chunk_types.values == VERB_GROUP) | side.has_upos(VERB, AUX)] = VERB_ROLE
    roles[side.has_upos(PUNCT, CCONJ, SCONJ)] = NO_ROLE
    return roles


def _project_subjects(
    sides: TaggedBitext, structures: list[ShallowParse], clause_ids: list[Array], roles: list[Array]
) -> None:
    """Update `roles`: the target subject takes whole chunks until it has the source's noun count.

    If only the source is verb-final, the projection is from target to source instead.
    """
    is_verb_final = [get_grammar(side.text.language).verb_last for side in sides]
    to_side = 0 if is_verb_final == [True, False] else 1
    is_noun = [
        side.has_upos(NOUN, PROPN, PRON) & (side_roles != VERB_ROLE)
        for side, side_roles in zip(sides, roles, strict=True)
    ]
    clause_starts = [np.diff(ids, prepend=-1) > 0 for ids in clause_ids]
    # A matched clause contains several of a side's clauses if it has unmatched boundaries.
    in_first_clause = [
        structure.clause_ids.values == _fill_forward(structure.clause_ids.values, is_start)
        for structure, is_start in zip(structures, clause_starts, strict=True)
    ]
    from_side = 1 - to_side
    subject_noun_counts = np.bincount(
        clause_ids[from_side],
        is_noun[from_side] & in_first_clause[from_side] & (roles[from_side] == SUBJECT),
    )
    projected_roles, is_start = roles[to_side], clause_starts[to_side]
    is_chunk_start = is_start | mark_run_starts(structures[to_side].chunk_ids)
    is_chunk_start[1:] |= np.diff(sides[to_side].line_numbers) != 0
    nouns_before = np.cumsum(is_noun[to_side]) - is_noun[to_side]
    needs_nouns = (
        _fill_forward(nouns_before, is_chunk_start) - _fill_forward(nouns_before, is_start)
        < subject_noun_counts[clause_ids[to_side]]
    )
    is_ambiguous = in_first_clause[to_side] & np.isin(projected_roles, (SUBJECT, OBJECT))
    projected_roles[is_ambiguous] = np.where(needs_nouns, SUBJECT, OBJECT)[is_ambiguous]


def match_constituents(
    sides: TaggedBitext, structures: list[ShallowParse], clause_ids: list[Array]
) -> list[Array]:
    """Return each token's constituent id, for each of `sides`: clause id * role count + role.

    `clause_ids` comes from `match_clauses`. A constituent with no counterpart joins the object.
    """
    roles = list(map(_assign_roles, sides, structures, strict=True))
    _project_subjects(sides, structures, clause_ids, roles)
    constituent_ids = [
        ids * len(ROLES) + side_roles for ids, side_roles in zip(clause_ids, roles, strict=True)
    ]
    return [
        np.where(np.isin(ids, other_ids), ids, ids - ids % len(ROLES) + OBJECT)
        for ids, other_ids in (constituent_ids, constituent_ids[::-1])
    ]
