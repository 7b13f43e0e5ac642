"""Tagged sentences with their shallow parse, and their output formats."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple, overload

import numpy as np

from tarjuma.linguistics.syntax.chunker import (
    CHUNK_TYPES,
    OUTSIDE,
    ROLES,
    ShallowParse,
    parse_shallow,
)
from tarjuma.linguistics.tagging.formats import CONLLU, FORMATS, NUMBERED, split_conllu_row
from tarjuma.linguistics.tagging.tagsets import UPOS
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.errors import check_choice
from tarjuma.text.encoded_text import EncodedText

# Indexed by 2 * chunk type + whether the token starts its chunk.
_BIO_LABELS = [
    "O" if chunk_type == OUTSIDE else f"{prefix}-{name}"
    for chunk_type, name in enumerate(CHUNK_TYPES)
    for prefix in "IB"
]
_REPLACED_MISC_ITEM = re.compile(r"_$|(?:Chunk|Clause|Part|Suffix)=")
_WHITESPACE = re.compile(r"\s")
_BATCH_SENTENCES = 2_000  # converted to Python objects at once


class TaggedWord(NamedTuple):
    """One word of a result. If the tagset has no map to UPOS, only `text` and `tag` are set."""

    text: str
    tag: str  # in the requested tagset, with any suffix tag
    upos: str
    chunk: str  # a BIO label, such as B-NP, I-NP or O
    clause: int  # 1-based
    part: str  # the grammatical role: subject, verb, object or empty
    suffix: str  # the text that the suffix tag covers, if a rule split it off


@functools.lru_cache(1 << 12)
def _format_misc(chunk: str, clause: int, role: str, suffix: str) -> str:
    """Return the MISC column of CoNLL-U, without the empty values."""
    items = {"Chunk": chunk, "Clause": clause, "Part": role, "Suffix": suffix}
    return "|".join(f"{name}={value}" for name, value in items.items() if value)


def _escape_whitespace(word: TaggedWord) -> str:
    return word.text if word.text.isalnum() else _WHITESPACE.sub("_", word.text)


def _format_slash(sentence: Sequence[TaggedWord]) -> str:
    return " ".join([f"{_escape_whitespace(word)}/{word.tag}" for word in sentence])


def _format_numbered(sentence_number: int, sentence: Sequence[TaggedWord]) -> str:
    """Return one line per run of a clause's subject, verb or object.

    A word without a role, such as punctuation, joins an adjacent run.
    """
    runs: list[list[TaggedWord]] = []
    for _, words in groupby(sentence, lambda word: word.clause):
        runs.append([])
        current_role = ""
        for word in words:
            if current_role and word.part not in ("", current_role):
                runs.append([])
            runs[-1].append(word)
            current_role = word.part or current_role
    lines = (" ".join(f"{_escape_whitespace(word)} {word.tag}" for word in run) for run in runs)
    return "".join(f"{sentence_number} {line}\n" for line in lines)


def _format_conllu(
    sentence_number: int, sentence: Sequence[TaggedWord], line: str, has_xpos: bool
) -> str:
    rows, end = [f"# sent_id = {sentence_number}\n# text = {' '.join(line.split())}\n"], 0
    for word_id, word in enumerate(sentence, 1):
        end = line.find(word.text, end) + len(word.text)
        misc = _format_misc(*word[3:])
        if end < len(line) and not line[end].isspace():
            misc = f"{misc}|SpaceAfter=No".lstrip("|")
        text = word.text if word.text.isalnum() else " ".join(word.text.split())
        tags = f"{word.upos or '_'}\t{word.tag if has_xpos else '_'}"
        rows.append(f"{word_id}\t{text}\t_\t{tags}\t_\t_\t_\t_\t{misc or '_'}\n")
    return "".join(rows) + "\n"


@dataclass(eq=False)
class Annotation(Sequence[list[TaggedWord]]):
    """The result of tagging a text: a list of `TaggedWord` for each sentence."""

    text: EncodedText
    tags: Sequence[str]  # by token
    upos: Ragged | None  # None if `tags` have no map to UPOS
    raw_sentences: Sequence[str]  # untokenized
    sentence_numbers: Sequence[int]  # by sentence, for the output
    has_xpos: bool = False  # whether `tags` are from another tagset than UPOS
    suffixes: Sequence[str] = ()  # by token
    accuracy: float | None = None  # in percent, against the tags of the input
    # For CoNLL-U input: its lines and each token's 1-based line number, to preserve other content.
    conllu_input: tuple[Sequence[str], Sequence[int]] | None = field(default=None, repr=False)

    @functools.cached_property
    def structure(self) -> ShallowParse | None:
        return parse_shallow(self.text, self.upos) if self.upos is not None else None

    def __len__(self) -> int:
        return self.text.form_ids.row_count

    def _build_sentences(self, indices: range) -> list[list[TaggedWord]]:
        offsets = self.text.form_ids.offsets[indices.start : indices.stop + 1]
        span, token_count = slice(offsets[0], offsets[-1]), offsets[-1] - offsets[0]

        def decode_ids(names: Sequence[str], ids: Array) -> list[str]:
            return list(map(names.__getitem__, ids.tolist()))

        blank = [""] * token_count
        upos, chunks, clauses, roles = blank, blank, [0] * token_count, blank
        if self.upos is not None and (parse := self.structure):
            starts_chunk = np.diff(parse.chunk_ids.values[span], prepend=-1) != 0
            starts_chunk[offsets[:-1][np.diff(offsets) > 0] - offsets[0]] = True
            upos = decode_ids(UPOS, self.upos.values[span])
            roles = decode_ids(ROLES, parse.roles.values[span])
            chunks = decode_ids(_BIO_LABELS, 2 * parse.chunk_types.values[span] + starts_chunk)
            clauses = (parse.clause_ids.values[span] + 1).tolist()
        texts = decode_ids(self.text.surface_forms, self.text.form_ids.values[span])
        columns = texts, self.tags[span], upos, chunks, clauses, roles, self.suffixes[span] or blank
        words = list(map(TaggedWord._make, zip(*columns, strict=True)))
        return [words[start:end] for start, end in pairwise((offsets - offsets[0]).tolist())]

    @overload
    def __getitem__(self, index: int) -> list[TaggedWord]: ...
    @overload
    def __getitem__(self, index: slice) -> list[list[TaggedWord]]: ...
    def __getitem__(self, index: int | slice) -> list[TaggedWord] | list[list[TaggedWord]]:
        selection = range(len(self))[index]
        if isinstance(selection, range):
            return [self[sentence_index] for sentence_index in selection]
        return self._build_sentences(range(selection, selection + 1))[0]

    def __iter__(self) -> Iterator[list[TaggedWord]]:
        for start in range(0, len(self), _BATCH_SENTENCES):
            yield from self._build_sentences(range(start, min(start + _BATCH_SENTENCES, len(self))))

    def _update_conllu(self, input_lines: Sequence[str], line_numbers: Sequence[int]) -> list[str]:
        """Return `input_lines` with new tag and MISC columns on the rows at `line_numbers`."""
        lines, words = list(input_lines), (word for sentence in self for word in sentence)
        for line_number, word in zip(line_numbers, words, strict=True):
            cells = [cell or "_" for cell in split_conllu_row(lines[line_number - 1])[:10]]
            cells += "_" * (10 - len(cells))
            if self.has_xpos:
                cells[4] = word.tag
            if word.upos and (not self.has_xpos or cells[3] == "_"):
                cells[3] = word.upos
            other_misc = [
                item for item in cells[9].split("|") if not _REPLACED_MISC_ITEM.match(item)
            ]
            cells[9] = "|".join(filter(None, [_format_misc(*word[3:]), *other_misc])) or "_"
            lines[line_number - 1] = "\t".join(cells)
        return [*lines, ""] if lines and lines[-1].strip() else lines

    def lines(self, format: str = CONLLU) -> Iterator[str]:
        """Yield the text of a file in `format`, in strings of zero or more complete lines."""
        check_choice("format", format, FORMATS)
        if format == CONLLU and self.conllu_input:
            yield from (line + "\n" for line in self._update_conllu(*self.conllu_input))
            return
        for sentence_number, sentence, line in zip(
            self.sentence_numbers, self, self.raw_sentences, strict=True
        ):
            if format == NUMBERED:
                yield _format_numbered(sentence_number, sentence)
            elif format != CONLLU:
                yield _format_slash(sentence) + "\n"
            elif sentence:
                yield _format_conllu(sentence_number, sentence, line, self.has_xpos)


class TaggedCorpus(NamedTuple):
    """The result of tagging both sides of a parallel corpus."""

    source: Annotation
    target: Annotation

    def lines(self) -> Iterator[str]:
        """Yield one line per sentence pair: source and target in word/TAG, tab-separated."""
        return (
            f"{_format_slash(source)}\t{_format_slash(target)}\n"
            for source, target in zip(*self, strict=True)
        )
