"""Rule-based shallow parsing of UPOS-tagged text: chunks, names, clauses and grammatical roles."""

import functools
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import (
    ADJ,
    ADP,
    ADV,
    AUX,
    CCONJ,
    DET,
    NOUN,
    NUM,
    PART,
    PRON,
    PROPN,
    PUNCT,
    SCONJ,
    SYM,
    VERB,
    X,
)
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language

CHUNK_TYPES = "O", "NP", "PP", "VP", "ADJP", "ADVP"
OUTSIDE, NOUN_CHUNK, ADPOSITION_CHUNK, VERB_GROUP, ADJECTIVE_CHUNK, ADVERB_CHUNK = range(6)
ROLES = "", "subject", "verb", "object"
NO_ROLE, SUBJECT, VERB_ROLE, OBJECT = range(4)
NO_NAME, NAME_START, NAME_CONTINUATION = range(3)

# Bit flags of a word, from the language's grammar.toml and from _PUNCTUATION_FLAGS.
(
    _POSSESSIVE, _GENITIVE, _AGENT, _LIGHT_VERB, _VERB_PARTICLE, _CASE_MARKED,
    _CONNECTIVE, _COORDINATOR, _SEPARATOR, _TERMINATOR, _CLOSER, _HYPHEN,
) = 1 << np.arange(12)  # fmt: skip
_ROLE_FLAGS = {
    "possessive": _POSSESSIVE,
    "genitive": _GENITIVE,
    "agent": _AGENT,
    "light_verb": _LIGHT_VERB,
    "verb_particle": _VERB_PARTICLE,
    "case": _CASE_MARKED,
}
_PUNCTUATION_FLAGS = {
    **dict.fromkeys(",،;؛:–—", _SEPARATOR),
    **dict.fromkeys(".?!؟।॥۔", _TERMINATOR),
    **dict.fromkeys(")]}”’", _CLOSER),
    "-": _HYPHEN,
}
_MIN_STEM_LENGTH = 3


class ShallowParse(NamedTuple):
    """Each field has one value per token. Chunks and roles never cross a clause boundary."""

    chunk_ids: Ragged  # int32: the 0-based index of the token's chunk in its line
    chunk_types: Ragged  # uint8: an index into CHUNK_TYPES; each OUTSIDE token is a separate chunk
    name_labels: Ragged  # uint8: NO_NAME, NAME_START or NAME_CONTINUATION
    clause_ids: Ragged  # int32: the 0-based index of the token's clause in its line
    roles: Ragged  # uint8: an index into ROLES; NO_ROLE for connectives and punctuation at an edge


@functools.lru_cache(1 << 17)
def _compute_flags(language: Language, word: str) -> int:
    """Return the bit flags of the normalized `word`."""
    grammar = get_grammar(language)
    roles = grammar.roles.get(word, ())
    if grammar.suffix_roles and word not in grammar.upos_by_word:
        suffixes = (
            word[start:] for start in range(max(_MIN_STEM_LENGTH, len(word) - 8), len(word))
        )
        roles += next(filter(None, map(grammar.suffix_roles.get, suffixes)), ())
    flags = _PUNCTUATION_FLAGS.get(word, 0) | sum({_ROLE_FLAGS[role] for role in roles})
    if meanings := grammar.connectives.get(word):
        flags |= _CONNECTIVE | (_COORDINATOR if {"and", "or"} & set(meanings) else 0)
    return int(flags)


class _TaggedSpan(NamedTuple):
    """The tokens of a line or a clause."""

    tags: Array  # uint8[tokens]: indices into UPOS
    flags: Array  # uint16[tokens]


@inlined
def _get_tag(line: _TaggedSpan, index: int) -> int:
    return line.tags[index] if 0 <= index < len(line.tags) else PUNCT


@inlined
def _has_flag(line: _TaggedSpan, index: int, mask: int) -> bool:
    return 0 <= index < len(line.tags) and (line.flags[index] & mask) != 0


@inlined
def _is_verb(tag: int) -> bool:
    return tag in (VERB, AUX)


@inlined
def _is_noun(tag: int) -> bool:
    return tag in (NOUN, PROPN, X, SYM)


@inlined
def _is_modifier(line: _TaggedSpan, index: int) -> bool:
    tag = _get_tag(line, index)
    if tag == ADV:
        return _get_tag(line, index + 1) == ADJ and not _has_flag(line, index, _CONNECTIVE)
    return tag in (DET, NUM, ADJ) or (tag in (PRON, PART) and _has_flag(line, index, _POSSESSIVE))


@inlined
def _is_in_verb_group(line: _TaggedSpan, index: int, verb_last: bool) -> bool:
    """True for verbs, their particles, adverbs after an auxiliary, and light-verb complements."""
    tag = _get_tag(line, index)
    previous_tag, next_tag = _get_tag(line, index - 1), _get_tag(line, index + 1)
    if _is_verb(tag):
        return True
    if tag == PART and _has_flag(line, index, _VERB_PARTICLE):
        return _is_verb(next_tag) or _is_verb(previous_tag)
    if tag == ADV:
        return next_tag == VERB and (
            previous_tag == AUX or _has_flag(line, index - 1, _VERB_PARTICLE)
        )
    if tag == ADP and not verb_last:  # as in "gave up."
        return (
            previous_tag == VERB
            and next_tag in (PUNCT, ADP)
            and _has_flag(line, index, _VERB_PARTICLE)
        )
    if tag in (NOUN, ADJ) and verb_last and not _has_flag(line, index, _CASE_MARKED | _GENITIVE):
        verb_index = index + 1 + (next_tag == PART)
        precedes_light_verb = _get_tag(line, verb_index) == VERB and _has_flag(
            line, verb_index, _LIGHT_VERB
        )
        return precedes_light_verb and (tag == ADJ or not _is_modifier(line, index - 1))
    return False


@inlined
def _can_extend_noun_chunk(line: _TaggedSpan, index: int, postpositions: bool) -> bool:
    tag, previous_tag = _get_tag(line, index), _get_tag(line, index - 1)
    if _has_flag(line, index, _HYPHEN):
        return previous_tag != ADP and (
            _is_noun(_get_tag(line, index + 1)) or _is_modifier(line, index + 1)
        )
    if _has_flag(line, index - 1, _HYPHEN):
        return True
    if tag == PART:
        return postpositions or _has_flag(line, index, _POSSESSIVE)
    if tag == ADP:
        return postpositions or previous_tag == ADP
    if previous_tag == ADP:
        starts_noun_phrase = _is_noun(tag) or tag == PRON or _is_modifier(line, index)
        return starts_noun_phrase and not postpositions
    if _is_modifier(line, index - 1):
        return _is_noun(tag) or (
            _is_modifier(line, index) and (previous_tag == DET or tag not in (DET, PRON))
        )
    if _is_noun(previous_tag) and not _has_flag(line, index - 1, _CASE_MARKED | _GENITIVE):
        return _is_noun(tag) or (tag == NUM and not postpositions)
    return False


@inlined
def _chunk_line(
    line: _TaggedSpan, verb_last: bool, postpositions: bool, chunk_ids: Array, chunk_types: Array
) -> None:
    """Fill `chunk_ids` and `chunk_types`, greedily from left to right."""
    start, chunk_id = 0, 0
    while start < len(line.tags):
        tag, end = line.tags[start], start + 1
        if _is_in_verb_group(line, start, verb_last):
            chunk_type = VERB_GROUP
            while _is_in_verb_group(line, end, verb_last) and _get_tag(line, end) not in (
                NOUN,
                ADJ,
            ):
                end += 1
            if postpositions and _get_tag(line, end) == ADP:  # करने के लिए
                chunk_type = ADPOSITION_CHUNK
                while _get_tag(line, end) == ADP:
                    end += 1
        elif _is_noun(tag) or tag in (PRON, ADP) or _is_modifier(line, start):
            while (
                end < len(line.tags)
                and not _is_in_verb_group(line, end, verb_last)
                and _can_extend_noun_chunk(line, end, postpositions)
            ):
                end += 1
            chunk_type = ADJECTIVE_CHUNK
            for member_tag in line.tags[start:end]:
                if member_tag == ADP:
                    chunk_type = ADPOSITION_CHUNK
                elif chunk_type == ADJECTIVE_CHUNK and member_tag not in (ADJ, ADV, PART, PUNCT):
                    chunk_type = NOUN_CHUNK
        else:
            chunk_type = ADVERB_CHUNK if tag == ADV else OUTSIDE
        chunk_ids[start:end], chunk_types[start:end] = chunk_id, chunk_type
        start, chunk_id = end, chunk_id + 1


@inlined
def _is_connective(line: _TaggedSpan, index: int) -> bool:
    tag = _get_tag(line, index)
    return tag in (CCONJ, SCONJ) or (
        tag in (ADV, PRON, DET) and _has_flag(line, index, _CONNECTIVE)
    )


@inlined
def _can_start_clause(line: _TaggedSpan, chunk_ids: Array, index: int) -> bool:
    """True at a connective, or at its preposition if it has one, and after a separator."""
    if chunk_ids[index] == chunk_ids[index - 1] or _is_connective(line, index - 1):
        return False
    chunk_continues = index + 1 < len(chunk_ids) and chunk_ids[index + 1] == chunk_ids[index]
    has_connective = _is_connective(
        line, index + (chunk_continues and _get_tag(line, index) == ADP)
    )
    return has_connective or (
        _has_flag(line, index - 1, _SEPARATOR) and not _has_flag(line, index, _CLOSER)
    )


@inlined
def _split_clauses(
    line: _TaggedSpan, verb_last: bool, chunk_ids: Array, chunk_types: Array, clause_ids: Array
) -> None:
    """Fill `clause_ids`. A boundary needs a verb on both sides, so noun lists are not split."""
    # Backward pass: set `clause_ids` to 1 at each candidate boundary that a verb follows.
    verb_in_span = verb_in_sentence = False
    for index in range(len(chunk_ids) - 1, 0, -1):
        if _has_flag(line, index, _TERMINATOR):
            verb_in_span = verb_in_sentence = False
        elif chunk_types[index] == VERB_GROUP:
            verb_in_span = verb_in_sentence = True
        if _can_start_clause(line, chunk_ids, index):
            is_clausal = _is_connective(line, index) and not _has_flag(line, index, _COORDINATOR)
            clause_ids[index] = verb_in_sentence if verb_last or is_clausal else verb_in_span
            verb_in_span = False
    # Forward pass: split at the candidates that a verb precedes, and between sentences.
    clause_id, has_verb, is_terminated = 0, False, False
    for index in range(len(chunk_ids)):
        starts_sentence = is_terminated and not _has_flag(line, index, _TERMINATOR | _CLOSER)
        if (has_verb and clause_ids[index]) or (
            starts_sentence and chunk_ids[index] != chunk_ids[index - 1]
        ):
            clause_id, has_verb, is_terminated = clause_id + 1, False, False
        clause_ids[index] = clause_id
        has_verb |= chunk_types[index] == VERB_GROUP
        is_terminated |= _has_flag(line, index, _TERMINATOR)


@inlined
def _find_chunk_end(chunk_ids: Array, index: int) -> int:
    end = index + 1
    while end < len(chunk_ids) and chunk_ids[end] == chunk_ids[index]:
        end += 1
    return end


@inlined
def _label_subject(
    clause: _TaggedSpan, chunk_ids: Array, chunk_types: Array, verb_index: int, roles: Array
) -> None:
    """In a verb-final clause, label the first caseless or agent noun chunk, with its genitives."""
    start = index = 0
    while index < verb_index:
        end = _find_chunk_end(chunk_ids, index)
        if not _has_flag(clause, end - 1, _GENITIVE):
            is_caseless = chunk_types[index] == NOUN_CHUNK and not _has_flag(
                clause, end - 1, _CASE_MARKED
            )
            if (is_caseless and not _is_connective(clause, index)) or _has_flag(
                clause, end - 1, _AGENT
            ):
                roles[start:end] = SUBJECT
                if not (_has_flag(clause, end, _COORDINATOR) and _get_tag(clause, end) == CCONJ):
                    return
                index, start = end + 1, end
                continue
            start = end
        index = end


@inlined
def _label_roles(
    clause: _TaggedSpan, verb_last: bool, chunk_ids: Array, chunk_types: Array, roles: Array
) -> None:
    """Fill `roles`. The verb is the first verb group, or the last if `verb_last`.

    All that is neither subject nor verb is the object.
    """
    length = verb_index = len(chunk_types)
    for index in range(length):
        starts_verb_group = chunk_types[index] == VERB_GROUP and (
            not index or chunk_ids[index - 1] != chunk_ids[index]
        )
        if starts_verb_group and (verb_last or verb_index == length):
            verb_index = index
    roles[:] = OBJECT
    if verb_last:
        _label_subject(clause, chunk_ids, chunk_types, verb_index, roles)
    else:
        roles[:verb_index] = SUBJECT
    if verb_index < length:
        roles[verb_index : _find_chunk_end(chunk_ids, verb_index)] = VERB_ROLE
    for index in range(length):
        if chunk_types[index] != OUTSIDE and not (
            _is_connective(clause, index) and chunk_types[index] == ADVERB_CHUNK
        ):
            break
        roles[index] = NO_ROLE
    for index in range(length - 1, -1, -1):
        if clause.tags[index] != PUNCT:
            break
        roles[index] = NO_ROLE


@kernel
def parse_lines(
    offsets: Array, tags: Array, flags: Array, verb_last: bool, postpositions: bool,
    chunk_ids: Array, chunk_types: Array, name_labels: Array, clause_ids: Array, roles: Array,
) -> None:  # fmt: skip
    """Fill the last five arrays, which are zeroed, with the fields of `ShallowParse`."""
    for line_index in range(len(offsets) - 1):
        first, last = offsets[line_index], offsets[line_index + 1]
        line = _TaggedSpan(tags[first:last], flags[first:last])
        _chunk_line(line, verb_last, postpositions, chunk_ids[first:last], chunk_types[first:last])
        _split_clauses(
            line, verb_last, chunk_ids[first:last], chunk_types[first:last], clause_ids[first:last]
        )
        start = first
        for index in range(first, last):
            follows_name = (
                index > first
                and name_labels[index - 1]
                and chunk_ids[index - 1] == chunk_ids[index]
            )
            is_name_hyphen = (
                _has_flag(line, index - first, _HYPHEN)
                and _get_tag(line, index - first + 1) == PROPN
            )
            if tags[index] == PROPN or (follows_name and is_name_hyphen):
                name_labels[index] = NAME_CONTINUATION if follows_name else NAME_START
            end = index + 1
            if end == last or clause_ids[end] != clause_ids[index]:
                clause = _TaggedSpan(tags[start:end], flags[start:end])
                _label_roles(
                    clause,
                    verb_last,
                    chunk_ids[start:end],
                    chunk_types[start:end],
                    roles[start:end],
                )
                start = end


def parse_shallow(text: EncodedText, tags: Ragged) -> ShallowParse:
    """Return the shallow parse of `text`. `tags` has one index into UPOS per token."""
    language, form_ids = text.language, text.form_ids.values
    if len(form_ids) != len(tags.values):
        raise ValueError(f"`text` has {len(form_ids)} tokens, but `tags` has {len(tags.values)}.")
    grammar = get_grammar(language)
    flags = np.array([_compute_flags(language, word) for word in text.normalized_forms], np.uint16)[
        form_ids
    ]
    dtypes = np.int32, np.uint8, np.uint8, np.int32, np.uint8
    fields = [np.zeros(len(form_ids), dtype) for dtype in dtypes]
    parse_lines(
        tags.offsets, tags.values.astype(np.uint8), flags,
        grammar.verb_last, grammar.postpositions, *fields,
    )  # fmt: skip
    return ShallowParse(*(Ragged(field, tags.offsets) for field in fields))
