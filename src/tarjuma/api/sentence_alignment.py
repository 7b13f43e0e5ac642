"""The `align sentences` command."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
lazy from importlib.metadata import version

lazy from lxml import etree

from tarjuma.alignment.sentences.aligner import Bead, align_documents
from tarjuma.data.documents.pairing import find_file_pairs, read_paragraphs
from tarjuma.data.formats.spreadsheets import SHEET_FORMATS, choose_output_format, serialize_sheet
from tarjuma.runtime.atomic_writes import check_output_path, write_bytes
from tarjuma.runtime.errors import TarjumaError, check_fraction, format_count, logger
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.text.language import Language, get_language
from tarjuma.text.scripts import format_wrong_script_hint, has_letters, has_script_letters
lazy from tarjuma.data.formats.xml import add_child, serialize_xml

FORMATS = *SHEET_FORMATS, "tmx"

type DocumentSource = FilePath | Iterable[str]
"""A file, a directory, or lines of text."""


class SentencePairs(list[Bead]):
    """The beads of all documents, in order."""

    def __init__(self, beads: Iterable[Bead], source: Language, target: Language) -> None:
        super().__init__(beads)
        self._language_codes = source.code, target.code

    def pairs(self) -> list[tuple[str, str]]:
        """Return the (source, target) texts of the matched beads, as a corpus for `train`."""
        return [(bead.source, bead.target) for bead in self if bead.source and bead.target]

    def to_bytes(self, format: str = FORMATS[0]) -> bytes:
        """Return the beads as the content of a file in `format`, which is one of FORMATS."""
        if (format := choose_output_format(None, format, FORMATS)) == "tmx":
            return self._serialize_tmx()
        codes = self._language_codes
        text_columns = codes if len(set(codes)) == 2 else ("source", "target")
        header = [*text_columns, "score", "source_line", "target_line", "document"]
        rows = (
            [*bead[:3], *(lines[0] if lines else "" for lines in bead[3:5]), bead.document]
            for bead in self
        )
        return serialize_sheet(header, rows, format)

    def _serialize_tmx(self) -> bytes:
        """Return TMX 1.4. An unmatched sentence is a translation unit with one variant."""
        root = etree.Element("tmx", version="1.4")
        tool_attributes = dict.fromkeys(["creationtool", "o-tmf"], "tarjuma")
        tool_attributes["creationtoolversion"] = version("tarjuma")
        text_attributes = {"segtype": "sentence", "datatype": "plaintext", "adminlang": "en"}
        source_code = self._language_codes[0]
        add_child(root, "header", None, **tool_attributes, **text_attributes, srclang=source_code)
        body = add_child(root, "body")
        for bead in self:
            unit = add_child(body, "tu")
            add_child(unit, "prop", str(bead.score), type="x-score")
            add_child(unit, "prop", bead.document, type="x-document")
            for code, text in zip(self._language_codes, bead[:2], strict=True):
                if text:
                    add_child(add_child(unit, "tuv", lang=code), "seg", text)
        etree.indent(root, " ")
        return serialize_xml(root)


def _validate_lines(document: DocumentSource) -> list[str]:
    """Return the lines of an in-memory `document`, or raise TarjumaError if it is not one."""
    lines = list(document) if isinstance(document, Iterable) else [document]
    if isinstance(document, str) or not all(isinstance(line, str) for line in lines):
        raise TarjumaError("Give two files, two directories, or two lists of strings.")
    return list(map(str, lines))


def _check_script(name: str, documents: Iterable[Sequence[str]], text_language: Language) -> None:
    """Reject `documents` with no letter of `text_language`: usually the arguments are swapped."""
    word_lines = [line for lines in documents for line in lines if has_letters(line)]
    if not word_lines:
        raise TarjumaError(f"{name} contains no words. Give a document in {text_language.name}.")
    if not any(has_script_letters(line, text_language) for line in word_lines):
        raise TarjumaError(f"{name}: {format_wrong_script_hint(word_lines[0], text_language)}.")


def _warn_if_unrelated(name: str, beads: Sequence[Bead]) -> None:
    if 4 * sum(bead.score for bead in beads if bead.source and bead.target) < len(beads):
        logger.warning("%s: few sure pairs. Is the other text its translation?", name)


def _report_dropped_beads(beads: Iterable[Bead]) -> None:
    counts = Counter(
        "unmatched target sentence"
        if not bead.source
        else "low-scoring pair"
        if bead.target
        else "unmatched source sentence"
        for bead in beads
    )
    if counts:
        summary = ", ".join(format_count(counts[reason], reason) for reason in sorted(counts))
        logger.warning("Left out %s.", summary)


def align_sentences(
    original: DocumentSource,
    translation: DocumentSource,
    source: str,
    target: str,
    *,
    output: FilePath | None = None,
    format: str | None = None,
    split: bool = True,
    min_score: float = 0,
    unmatched: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> SentencePairs:
    """Align the sentences of `original`, in `source`, with those of `translation`, in `target`.

    Both are files, directories or lists of lines.

    Args:
        output: A file to write the beads to, in `format` or as its extension implies.
        split: Whether to split paragraphs into sentences; if not, each line is one sentence.
        min_score: Pairs with a lower score, from 0 to 1, are dropped.
        unmatched: Whether to keep sentences that have no translation.

    Returns:
        The beads of all documents, in order.
    """
    check_fraction("min_score", min_score)
    format = choose_output_format(output, format, FORMATS)
    languages = get_language(source), get_language(target)
    if isinstance(original, str | os.PathLike) and isinstance(translation, str | os.PathLike):
        path_pairs = find_file_pairs(original, translation, *languages)
        inputs = [original, translation, *(path for paths in path_pairs for path in paths)]
        check_output_path(output, inputs)
        document_pairs = [
            list(map(read_paragraphs, paths, languages, [split] * 2, strict=True))
            for paths in path_pairs
        ]
        side_names = [get_display_name(original), get_display_name(translation)]
        document_names = [Path(get_display_name(paths[0])).as_posix() for paths in path_pairs]
    else:
        inputs = []
        check_output_path(output, inputs)
        document_pairs = [[_validate_lines(original), _validate_lines(translation)]]
        side_names, document_names = ["The source", "The target"], [""]
    sides = zip(*document_pairs, strict=True)
    for side_name, documents, text_language in zip(side_names, sides, languages, strict=True):
        _check_script(side_name, documents, text_language)
    with open_executor(threads, progress) as executor:
        alignments = align_documents(document_pairs, *languages, executor, split)
    pairs = SentencePairs([], *languages)
    dropped_beads: list[Bead] = []
    for document_name, beads in zip(document_names, alignments, strict=True):
        _warn_if_unrelated(document_name or side_names[0], beads)
        for bead in beads:
            should_keep = bead.score >= min_score if bead.source and bead.target else unmatched
            (pairs if should_keep else dropped_beads).append(bead._replace(document=document_name))
    _report_dropped_beads(dropped_beads)
    if output is not None:
        write_bytes(pairs.to_bytes(format), output, FilePermissions.from_paths(inputs))
    return pairs
