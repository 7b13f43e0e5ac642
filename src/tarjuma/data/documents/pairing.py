"""Input of sentence alignment: pairs files with their translations, and reads their paragraphs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tarjuma.data.documents import registry
from tarjuma.data.documents.directories import list_directory
from tarjuma.data.documents.segments import CodeRole, Document
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.text.language import Language
from tarjuma.text.sentence_splitter import CLOSING_DELIMITERS, TERMINATORS

_NAME_TOKEN = re.compile(r"[^\W_]+(?:[-_][A-Z]{2}(?![^\W_]))?")  # with its region, as in pa-IN
_NON_TEXT_EXTENSION = re.compile(r"\.(?:png|jpe?g|gif|svg|ico|webp|css|js|woff2?|ttf|db|ini)")
_MAX_NAMES_IN_MESSAGE = 5
_WORD_SEPARATING_ROLES = CodeRole.BREAK, CodeRole.PLACEHOLDER
_WRAP_WIDTHS = range(30, 141)  # in characters
_FULL_LINE_FRACTION = 0.75  # of the wrap width, including the first word of the next line
_SENTENCE_FINAL_CHARACTERS = "".join([*TERMINATORS, *CLOSING_DELIMITERS, "\"':|"])


def _index_documents(
    directory: Path, language: Language, other_language: Language
) -> dict[tuple[str, ...], list[Path]]:
    """Return the files of `directory`, keyed by name without case, extension or language.

    Within a key, files named for `language` are preferred, and those for `other_language` are last.
    """
    candidates = defaultdict(list)
    for relative_path in list_directory(directory)[0]:
        base_path = Path(relative_path.as_posix().removesuffix(".gz"))
        tokens, extension = _NAME_TOKEN.findall(base_path.as_posix()), base_path.suffix.lower()
        if _NON_TEXT_EXTENSION.fullmatch(extension):
            continue
        language_score = sum(
            sign * (1 + index)  # the last language code decides, as in train.en-ur.en
            for index, token in enumerate(tokens)
            for sign, side in ((1, language), (-1, other_language))
            if side.matches_name(token)
        )
        if extension[1:].isalpha():
            tokens.pop()
        key = tuple(
            token.lower()
            for token in tokens
            if not (language.matches_name(token) or other_language.matches_name(token))
        )
        candidates[key].append(
            ((language_score > 0) - (language_score < 0), directory / relative_path)
        )
    return {
        key: [path for rank, path in ranked_paths if rank == max(ranked_paths)[0]]
        for key, ranked_paths in candidates.items()
    }


def _pair_directory_files(
    directories: Sequence[Path], source: Language, target: Language
) -> list[list[Path]]:
    source_files = _index_documents(directories[0], source, target)
    target_files = _index_documents(directories[1], target, source)
    pairs, unpaired = [], set()
    for key in source_files | target_files:
        sources, targets = source_files.get(key, []), target_files.get(key, [])
        if len(sources) == len(targets) == 1:
            matches = [[sources[0], targets[0]]]
        else:
            names = {path.relative_to(directories[1]) for path in targets}
            names &= {path.relative_to(directories[0]) for path in sources}
            matches = [[directory / name for directory in directories] for name in sorted(names)]
        matches = [pair for pair in matches if not pair[0].samefile(pair[1])]
        pairs += matches
        unpaired |= {*sources, *targets} - {path for pair in matches for path in pair}
    if not pairs:
        raise TarjumaError(
            f"No file in {directories[0]} has a counterpart in {directories[1]}. Name each "
            "translation as its original, apart from the language: "
            f"tax.{source.code}.txt, tax.{target.code}.txt."
        )
    if unpaired:
        examples = ", ".join(map(str, sorted(unpaired)[:_MAX_NAMES_IN_MESSAGE]))
        ellipsis = ", ..." if len(unpaired) > _MAX_NAMES_IN_MESSAGE else ""
        logger.warning(
            "Left out %s with no unique counterpart on the other side: %s.",
            format_count(len(unpaired), "file"),
            examples + ellipsis,
        )
    return pairs


def find_file_pairs(
    original: FilePath, translation: FilePath, source: Language, target: Language
) -> Sequence[Sequence[FilePath]]:
    """Return the (source, target) paths for `original` and `translation`.

    They are two files, or two directories, possibly the same, whose files are paired by name.
    """
    paths = Path(original), Path(translation)
    if all(path.is_dir() for path in paths):
        return _pair_directory_files(paths, source, target)
    for path, other_path in (paths, paths[::-1]):
        if path.is_dir():
            raise TarjumaError(
                f"{path} is a directory and {other_path} is not. Give two of a kind."
            )
    if paths[0] == paths[1]:
        raise TarjumaError(f"{original} is given twice. Give a document and its translation.")
    return [(original, translation)]


def unwrap_lines(lines: Sequence[str]) -> list[str]:
    """Return `lines`; if they are hard-wrapped, with each paragraph joined on its first line.

    The continuation lines become empty, which preserves line numbers. Text counts as hard-wrapped
    if most lines are full, and most full lines end inside a sentence.
    """
    lines = [line.strip() for line in lines]
    lengths = sorted(len(line) for line in lines if line)
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    nonfinal_indices = [index for index, pair in enumerate(pairwise(lines)) if all(pair)]
    full_indices = {
        index
        for index in nonfinal_indices
        if len(lines[index]) + len(lines[index + 1].split()[0]) > _FULL_LINE_FRACTION * width
    }
    mid_sentence_count = sum(
        lines[index][-1] not in _SENTENCE_FINAL_CHARACTERS for index in full_indices
    )
    if (
        width not in _WRAP_WIDTHS
        or 2 * len(full_indices) <= len(nonfinal_indices)
        or 2 * mid_sentence_count <= len(full_indices)
    ):
        return lines
    paragraphs: list[list[str]] = [[] for _ in lines]
    start = 0
    for index, line in enumerate(lines):
        start = start if index - 1 in full_indices else index
        paragraphs[start].append(line)
    return list(map(" ".join, paragraphs))


def read_paragraphs(path: FilePath, language: Language, unwrap: bool) -> list[str]:
    """Return the text units of the document `path` in `language`, or the lines of plain text.

    With `unwrap`, the lines of hard-wrapped plain text are joined.
    """
    format = registry.detect_format(path, verb="read")
    if format == registry.TEXT_FORMAT:
        return unwrap_lines(read_lines(path)) if unwrap else read_lines(path)
    if format in ("po", "xliff"):
        raise TarjumaError(f"{path} contains both languages already. Give it as a corpus.")
    registry.read_document(
        path, format, document := Document(get_display_name(path), language, language)
    )
    return [
        "".join(
            [
                fragment
                if isinstance(fragment, str)
                else " " * (fragment.role in _WORD_SEPARATING_ROLES)
                for fragment in unit.fragments
            ]
        )
        for unit in document.units
    ]
