"""Parsers for tagged text: CoNLL-U, `word/TAG+SUFFIX`, and numbered lines of words and tags."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from sys import intern
from typing import NamedTuple

from tarjuma.linguistics.tagging.grammar import convert_to_upos
from tarjuma.linguistics.tagging.tagsets import Tagset, detect_tagset, load_tagsets
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer

CONLLU, SLASH, NUMBERED = FORMATS = "conllu", "slash", "numbered"
COLUMNS = "upos", "xpos"

_CONLLU_ID = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_PRINTABLE_ASCII = re.compile(r"[!-~]+")
_ATTACHED_PUNCTUATION = re.compile(r"(/[A-Z0-9$+]{2,})([.,])/\2(?!\S)")  # complex/NN1./.
_DETECTION_SAMPLE_LINES = 200


class ParsedWord(NamedTuple):
    """One word of a tagged file."""

    text: str
    tag: str  # empty if it has none
    suffix_tag: str  # the suffix tag, such as SFON in NNP+SFON, or empty
    line_number: int  # 1-based, in the file

    @property
    def label(self) -> str:
        """The tag, joined to the suffix tag if there is one."""
        return f"{self.tag}+{self.suffix_tag}" if self.suffix_tag else self.tag


type ParseErrorHandler = Callable[[int, str], None]
"""Receives the line number and the message of a parse error."""


def _make_word(text: str, label: str, line_number: int) -> ParsedWord:
    text, label = intern(text), intern(label)
    if "+" not in label:
        return ParsedWord(text, label, "", line_number)
    tag, _, suffix_tag = label.partition("+")
    return (
        ParsedWord(text, tag, suffix_tag, line_number)
        if tag and suffix_tag
        else ParsedWord(text, label, "", line_number)
    )


def _split_fields(line: str) -> list[str]:
    """Split `line` at tabs and ASCII spaces only: a word may contain other whitespace."""
    return [field for field in line.replace("\t", " ").split(" ") if field]


def _iter_conllu_rows(
    lines: Sequence[str], on_error: ParseErrorHandler
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each word, skipping multiword ranges and empty nodes."""
    for line_number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = split_conllu_row(line)
        if len(cells) < 4 or not _CONLLU_ID.fullmatch(cells[0]) or not cells[1]:
            on_error(line_number, "a CoNLL-U row needs a tab-separated ID, word, lemma and tag")
        elif cells[0].isdigit():
            yield line_number, cells


def _parse_conllu(
    lines: Sequence[str], on_error: ParseErrorHandler, column: str | None
) -> list[list[ParsedWord]]:
    has_upos = (cells[3] not in ("_", "") for _, cells in _iter_conllu_rows(lines, lambda *_: None))
    tag_index = 3 + COLUMNS.index(column or COLUMNS[not any(has_upos)])
    sentences: list[list[ParsedWord]] = [[]]
    for line_number, cells in _iter_conllu_rows(lines, on_error):
        if cells[0] == "1":
            sentences.append([])
        if cells[0] != str(len(sentences[-1]) + 1):
            on_error(line_number, f"word {cells[0]} is out of order; number the words from 1")
        label = cells[tag_index] if tag_index < len(cells) and cells[tag_index] != "_" else ""
        sentences[-1].append(_make_word(cells[1], label, line_number))
    return list(filter(None, sentences))


def split_conllu_row(line: str) -> list[str]:
    """Return the cells of `line`, split at tabs or, if it has none, at spaces."""
    if "\t" not in line:
        return _split_fields(line)
    return [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")


def _parse_slash(lines: Sequence[str], on_error: ParseErrorHandler) -> Iterator[list[ParsedWord]]:
    for line_number, line in enumerate(lines, 1):
        words = []
        for field in _split_fields(_ATTACHED_PUNCTUATION.sub(r"\1 \2/\2", line)):
            text, _, label = field.rpartition("/")
            if text and label:
                words.append(_make_word(text, label, line_number))
            else:
                on_error(line_number, f"{field[:40]!r} is not word/TAG; add a slash and a tag")
        yield words


def _parse_numbered(
    lines: Sequence[str], on_error: ParseErrorHandler
) -> dict[int, list[ParsedWord]]:
    """Return the words of each sentence, by sentence number."""
    sentences: dict[int, list[ParsedWord]] = {}
    for line_number, line in enumerate(lines, 1):
        if not (fields := _split_fields(line)):
            continue
        sentence_number = fields.pop(0)
        if len(fields) % 2:  # tolerate one duplicated tag, which the format's published sample has
            duplicate_indices = (
                index for index in range(2, len(fields), 2) if fields[index] == fields[index - 1]
            )
            if duplicate_index := next(duplicate_indices, 0):
                del fields[duplicate_index]
        if not sentence_number.isdecimal() or len(sentence_number) > 18:
            on_error(line_number, "the line must start with its sentence number")
        elif len(fields) % 2:
            on_error(
                line_number, "a word or a tag is missing; write each word, a space and its tag"
            )
        else:
            pairs = zip(fields[::2], fields[1::2], strict=True)
            sentences.setdefault(int(sentence_number), []).extend(
                _make_word(*pair, line_number) for pair in pairs
            )
    return sentences


def _is_well_formed_tag(field: str) -> bool:
    return bool(_PRINTABLE_ASCII.fullmatch(field)) and field == field.upper()


def _is_known_tag(field: str) -> bool:
    return _is_well_formed_tag(field) and any(
        tagset.get_upos_candidates(field) for tagset in load_tagsets().values()
    )


def _detect_line_format(line: str, is_tag: Callable[[str], bool]) -> str | None:
    cells, fields = split_conllu_row(line), _split_fields(line)
    if len(cells) >= 10 and _CONLLU_ID.fullmatch(cells[0]) and "_" in cells:
        return CONLLU
    partitions = [field.rpartition("/") for field in fields]
    tags = [tag for text, _, tag in partitions if text and is_tag(tag)]
    if 2 * len(tags) > len(fields) and any(map(str.isupper, tags)):
        return SLASH
    tags = [field for field in fields[2::2] if is_tag(field)] if fields[0].isdecimal() else []
    if 4 * len(tags) > len(fields) and any(map(str.isupper, tags)):
        return NUMBERED
    return None


def detect_tagged_format(lines: Sequence[str], allow_unknown_tags: bool = True) -> str | None:
    """Return the most frequent format among the first `lines`, or None for plain text.

    With `allow_unknown_tags=False`, only built-in tagsets count, so "1 NEW ROAD" is plain text.
    """
    content_lines = (line for line in lines if line.strip() and not line.startswith("# "))
    is_tag = _is_well_formed_tag if allow_unknown_tags else _is_known_tag
    votes = Counter(
        _detect_line_format(line, is_tag) for line in islice(content_lines, _DETECTION_SAMPLE_LINES)
    )
    return max((*FORMATS, None), key=votes.__getitem__) if votes else None


@dataclass(frozen=True)
class TaggedText:
    """A parsed tagged file. In `word/TAG` format, every line is a sentence, even if empty."""

    name: str  # for error messages
    format: str
    sentences: list[list[ParsedWord]]
    sentence_numbers: Sequence[
        int
    ]  # by sentence: read from the numbered format, otherwise 1, 2, ...

    def iter_words(self) -> Iterator[ParsedWord]:
        """Yield the words of all sentences, in order."""
        return (word for sentence in self.sentences for word in sentence)

    def encode(self, language: Language) -> EncodedText:
        """Return the words encoded as pretokenized text of `language`; they may contain spaces."""
        form_ids: dict[str, int] = {}
        rows = [
            [form_ids.setdefault(word.text, len(form_ids)) for word in sentence]
            for sentence in self.sentences
        ]
        normalized_forms = list(map(get_tokenizer(language).normalizer.normalize, form_ids))
        return EncodedText(language, Ragged.from_rows(rows), list(form_ids), normalized_forms)

    def resolve_tagset(self, language: Language, name: str | None = None) -> Tagset:
        """Return the tagset called `name` or, by default, the one that best covers the tags."""
        if name is None:
            return detect_tagset(Counter(word.tag for word in self.iter_words()), language)
        check_choice("tagset", name, tuple(load_tagsets()))
        return load_tagsets()[name]

    def to_upos(self, language: Language, tagset: str | None = None) -> Ragged:
        """Return each word's uint8 index into UPOS. By default, `tagset` is detected."""
        return convert_to_upos(
            self.encode(language), self.get_labels(), self.resolve_tagset(language, tagset)
        )

    def get_labels(self) -> list[str]:
        """Return each word's `label`. Raise TarjumaError if a word has no tag."""
        if untagged := next((word for word in self.iter_words() if not word.tag), None):
            raise TarjumaError(
                f"{self.name}, line {untagged.line_number}: {untagged.text[:40]!r} "
                "has no tag. Add one, "
                "or check which column holds the tags."
            )
        return [word.label for word in self.iter_words()]


def parse_tagged_text(
    lines: Sequence[str],
    name: str = "the text",
    format: str | None = None,
    column: str | None = None,
    on_error: ParseErrorHandler | None = None,
) -> TaggedText:
    """Parse `lines` in `format`, which is detected by default. `name` is used in error messages.

    `column` selects the tags of CoNLL-U: by default UPOS, or XPOS if UPOS is empty.
    A malformed line is passed to `on_error`; the default handler raises TarjumaError.
    """

    def raise_error(line_number: int, message: str) -> None:
        raise TarjumaError(f"{name}, line {line_number}: {message}.")

    if not (format := format or detect_tagged_format(lines)):
        raise TarjumaError(
            f"{name} does not look like tagged text. Use CoNLL-U, word/TAG or numbered lines, "
            "or specify the input format."
        )
    check_choice("format", format, FORMATS)
    check_choice("column", column or COLUMNS[0], COLUMNS)
    on_error = on_error or raise_error
    if format == NUMBERED:
        by_number = _parse_numbered(lines, on_error)
        return TaggedText(name, format, list(by_number.values()), list(by_number))
    if format == CONLLU:
        sentences = _parse_conllu(lines, on_error, column)
    else:
        sentences = list(_parse_slash(lines, on_error))
    return TaggedText(name, format, sentences, range(1, len(sentences) + 1))


def read_tagged_file(
    path: FilePath, format: str | None = None, column: str | None = None
) -> TaggedText:
    """Read the file at `path`. `format` and `column` are as in `parse_tagged_text`."""
    return parse_tagged_text(read_lines(path), get_display_name(path), format, column)
