"""Resolves a corpus argument (files, directories, prefixes, OPUS names, pairs) to parallel text."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

from tarjuma.data.corpus.readers.delimited import is_parallel_table
from tarjuma.data.corpus.readers.emille import DocumentAligner, pair_documents
from tarjuma.data.corpus.readers.registry import read_pairs
from tarjuma.data.formats.disk_backed_lines import LineSequence
from tarjuma.data.formats.input_file import InputFile, list_visible_files
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.files import COMPRESSION_EXTENSIONS
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath
from tarjuma.text.language import Language
from tarjuma.text.scripts import are_sides_swapped
lazy from tarjuma.data.corpus.opus import data_fetch

type CorpusSource = FilePath | Iterable[FilePath] | Iterable[Sequence[str]]
"""A file, directory, prefix or `opus:NAME`, several of them, or (source, target) pairs."""

OPUS_PREFIX = "opus:"
_TABLE_EXTENSIONS = (".csv", ".tsv")
_METADATA_FILE = re.compile(r"(?i)\b(readme|licen[cs]e)[^/]*$|\.(ids|xml|scores)$")
_MAX_NAMES_IN_MESSAGE = 5


@dataclass(frozen=True)
class ParallelCorpus:
    """Sentence pairs as they were read, before tokenization and cleaning."""

    name: str
    sources: Sequence[str]
    targets: Sequence[str]
    line_numbers: Sequence[int]  # of each pair in its file, from 1
    line_count: int  # of a file with one pair per line; 0 for other formats
    malformed_lines: Sequence[int] = ()
    extra_references: Sequence[Sequence[str]] = ()  # the reference translations after the first

    def with_line_per_pair(self) -> ParallelCorpus:
        """Return this corpus, with its pairs numbered from 1 if its format is not line-based."""
        pair_count = len(self.sources)
        renumbered = replace(self, line_numbers=range(1, pair_count + 1), line_count=pair_count)
        return self if self.line_count else renumbered


def check_line_counts(name: str, line_count: int, other_name: str, other_line_count: int) -> None:
    """Raise TarjumaError unless the files `name` and `other_name` have equal line counts."""
    if line_count != other_line_count:
        raise TarjumaError(
            f"{name} has {format_count(line_count, 'line')} "
            f"but {other_name} has {other_line_count:,}. "
            "They must match line for line; look for a split, missing or extra line."
        )


def _read_parallel_files(name: str, files: Sequence[InputFile]) -> ParallelCorpus:
    """Read a source file and its target files. Trailing blank lines need no counterpart."""
    sides = [file.lines for file in files]
    length = min(map(len, sides))
    if any(
        line.strip()
        for lines in sides
        for line in LineSequence([lines]).slice_range(length, len(lines))
    ):
        for file, lines in zip(files[1:], sides[1:], strict=True):
            check_line_counts(files[0].name, len(sides[0]), file.name, len(lines))
    sources, targets, *references = (
        lines.slice_range(0, length) if isinstance(lines, LineSequence) else lines[:length]
        for lines in sides
    )
    for file in files:
        file.release_lines()
    return ParallelCorpus(
        name, sources, targets, range(1, length + 1), length, extra_references=references
    )


def _find_language_files(prefix: Path, language: Language) -> list[Path]:
    """Return prefix.pa under any alias of `language`, or else prefix.pa.0, prefix.pa.1, ..."""
    names = [language.code, *language.aliases]
    stems = [f"{prefix}.{name}" for name in (*names, *map(str.upper, names))]
    for stem in stems:
        for extension in ("", *COMPRESSION_EXTENSIONS):
            if (path := Path(stem + extension)).is_file():
                return [path]
    return list(takewhile(Path.is_file, (Path(f"{stems[0]}.{index}") for index in count())))


def _is_file_or_stream(path: FilePath) -> bool:
    return path == STANDARD_INPUT or (Path(path).exists() and not Path(path).is_dir())


def _format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - _MAX_NAMES_IN_MESSAGE
    return ", ".join(names[:_MAX_NAMES_IN_MESSAGE]) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )


class _CorpusLoader:
    def __init__(self, source: Language, target: Language, progress: Progress | None) -> None:
        self.source, self.target, self.progress = source, target, progress
        self.unaligned_documents: list[InputFile] = []  # these need sentence alignment first

    def _parse_name(self, file: InputFile) -> tuple[Path, list[Language]]:
        """Return the path without its extension, and the languages that the extension names.

        A language pair such as `en-pa` names neither.
        """
        languages = self.source, self.target
        stem, _, extension = file.base_name.removesuffix(".txt").rpartition(".")
        codes = re.split("[-_]", extension)
        is_language_pair = self.source is not self.target and all(
            any(map(language.matches_name, codes))
            and extension not in (language.code.lower(), *language.aliases)
            for language in languages
        )
        matches = (
            []
            if is_language_pair
            else [language for language in languages if language.matches_name(extension)]
        )
        return Path(file.name).parent / stem, matches

    def _get_named_languages(self, file: InputFile) -> list[Language]:
        return self._parse_name(file)[1]

    def _is_bilingual(self, file: InputFile) -> bool:
        return (
            file.format != "text"
            or any(extension in _TABLE_EXTENSIONS for extension in Path(file.base_name).suffixes)
            or is_parallel_table(file.lines, self.source, self.target)
        )

    def _swap_if_reversed(self, corpus: ParallelCorpus) -> ParallelCorpus:
        if not are_sides_swapped(corpus.sources, corpus.targets, self.source, self.target):
            return corpus
        logger.warning(
            "%s: the source is in %s and the target in %s, so the sides are swapped.",
            *(corpus.name, self.target.name, self.source.name),
        )
        return replace(corpus, sources=corpus.targets, targets=corpus.sources)

    def _read_bilingual_file(self, file: InputFile) -> ParallelCorpus:
        pairs = read_pairs(file, self.source, self.target)
        file.release_lines()
        return self._swap_if_reversed(
            ParallelCorpus(
                file.name,
                *pairs.get_sides(),
                pairs.line_numbers,
                pairs.line_count,
                pairs.malformed_lines,
            )
        )

    def _find_counterpart(
        self, file: InputFile, candidates: Iterable[InputFile]
    ) -> InputFile | None:
        """Return the candidate that is named as `file`, but for the other language."""
        stem, languages = self._parse_name(file)
        expected = stem, [other for other in (self.source, self.target) if other not in languages]
        return next(
            (
                candidate
                for candidate in candidates
                if languages and self._parse_name(candidate) == expected
            ),
            None,
        )

    def _read_file_pair(self, first: InputFile, second: InputFile) -> ParallelCorpus:
        files = [first, second]
        first_languages, second_languages = map(self._get_named_languages, files)
        if first_languages == [self.target] or second_languages == [self.source]:
            files.reverse()
        corpus = _read_parallel_files(" and ".join(file.name for file in files), files)
        return corpus if first_languages or second_languages else self._swap_if_reversed(corpus)

    def _read_file(self, file: InputFile, pending: list[InputFile | FilePath]) -> ParallelCorpus:
        """Read a bilingual `file`, or one side whose counterpart is then removed from `pending`."""
        languages = self._get_named_languages(file)
        other = self._find_counterpart(
            file, (item for item in pending if isinstance(item, InputFile))
        )
        if other is None and pending and isinstance(pending[0], InputFile):
            other = (
                None
                if len(languages) == 1 and self._get_named_languages(pending[0]) == languages
                else pending[0]
            )
        if file.format != "text" or (not languages and other is None):
            return self._read_bilingual_file(file)
        if (not languages or other is None) and self._is_bilingual(file):
            return self._read_bilingual_file(file)
        if (
            other
            and other.format == "text"
            and (self._get_named_languages(other) or not self._is_bilingual(other))
        ):
            pending.remove(other)
            return self._read_file_pair(file, other)
        raise TarjumaError(
            f"{file.name} contains one language, and no file after it contains the other. "
            f"Give each {self.source.name} file and then its {self.target.name} file, or use a "
            f"common prefix, as in train.{self.source.code} and train.{self.target.code}."
        )

    def _read_collection(self, name: str, files: list[InputFile]) -> list[ParallelCorpus]:
        """Read the `files` of a directory or archive, each recognized by its format or name."""
        corpora, skipped, document_count = [], [], len(self.unaligned_documents)
        while files:
            file = files.pop(0)
            if file.format == "sgml":
                self.unaligned_documents.append(file)
            elif counterpart := self._find_counterpart(file, files):
                files.remove(counterpart)
                corpora.append(self._read_file_pair(file, counterpart))
            elif file.format not in ("text", "zip", "other") or (
                file.base_name.endswith(_TABLE_EXTENSIONS)
            ):
                corpora.append(self._read_bilingual_file(file))
            elif not _METADATA_FILE.search(file.base_name):
                skipped.append(file)
        if not corpora and len(self.unaligned_documents) == document_count:
            if len(skipped) == 1 and skipped[0].format == "text" and self._is_bilingual(skipped[0]):
                return [self._read_bilingual_file(skipped[0])]
            raise TarjumaError(
                f"{name} contains no corpus of {self.source.name} and {self.target.name}"
                f"{', only ' * bool(skipped)}{_format_names([file.name for file in skipped])}. "
                f"Check the language codes, or give the two sides a common prefix, as in "
                f"train.{self.source.code} and train.{self.target.code}."
            )
        if len(corpora) > 1:
            logger.warning("%s: read %s.", name, _format_names([corpus.name for corpus in corpora]))
        if skipped:
            logger.warning("%s: skipped %s.", name, _format_names([file.name for file in skipped]))
        return corpora

    def _resolve_name(self, name: str) -> list[ParallelCorpus]:
        """Read a `name` that is not a file: an OPUS corpus, a prefix or a directory."""
        if name.lower().startswith(OPUS_PREFIX):
            path = data_fetch(name, self.source.code, self.target.code, progress=self.progress)
            return self._read_collection(name, InputFile.from_path(path, name).list_members())
        source_paths = _find_language_files(Path(name), self.source)
        target_paths = _find_language_files(Path(name), self.target)
        if source_paths and target_paths:
            files = [InputFile.from_path(path) for path in (source_paths[0], *target_paths)]
            return [_read_parallel_files(name, files)]
        if name and Path(name).is_dir():
            return self._read_collection(
                name, list(map(InputFile.from_path, list_visible_files(name)))
            )
        raise TarjumaError(
            f"Found neither a file {name} nor both of {name}.{self.source.code} and "
            f"{name}.{self.target.code}. Check the path and the language codes."
        )

    def read(self, paths: Sequence[FilePath]) -> Iterator[ParallelCorpus]:
        pending = [
            InputFile.from_path(path) if _is_file_or_stream(path) else path for path in paths
        ]
        while pending:
            item = pending.pop(0)
            if not isinstance(item, InputFile):
                yield from self._resolve_name(os.fspath(item))
            elif item.format == "zip":
                yield from self._read_collection(item.name, item.list_members())
            elif item.format == "sgml":
                self.unaligned_documents.append(item)
            else:
                yield self._read_file(item, pending)


def _build_corpus_from_pairs(pairs: Sequence[object]) -> ParallelCorpus:
    sources, targets = [], []
    for pair_number, pair in enumerate(pairs, 1):
        sides = (
            tuple(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | dict) else ()
        )
        if len(sides) != 2 or not all(isinstance(side, str) for side in sides):
            raise TarjumaError(f"Pair {pair_number} must be two strings: a source and its target.")
        sources.append(sides[0])
        targets.append(sides[1])
    return ParallelCorpus("the pairs given", sources, targets, range(1, len(pairs) + 1), len(pairs))


def expand_corpus_paths(
    paths: Iterable[FilePath], source: Language, target: Language
) -> list[FilePath]:
    """Return `paths`, and every file that they may refer to as directories or as prefixes."""
    files: list[FilePath] = []
    for path in paths:
        sides = [_find_language_files(Path(path), language) for language in (source, target)]
        files += [path, *sides[0], *sides[1], *([] if all(sides) else list_visible_files(path))]
    return files


def read_corpora(
    corpus_source: CorpusSource,
    source: Language,
    target: Language,
    progress: Progress | None = None,
    align_documents: DocumentAligner | None = None,
) -> list[ParallelCorpus]:
    """Return one corpus per prefix, bilingual file or file pair, or one for a list of pairs.

    `progress` reports downloads. EMILLE documents need `align_documents`, which
    `alignment.sentences.corpus_loader` supplies.
    """
    items: list[object] = as_list(corpus_source)
    paths: list[FilePath] = [item for item in items if isinstance(item, str | os.PathLike)]
    if not items or len(paths) < len(items):
        return [_build_corpus_from_pairs(items)]
    loader = _CorpusLoader(source, target, progress)
    corpora = list(loader.read(paths))
    if loader.unaligned_documents:
        documents = pair_documents(loader.unaligned_documents, source, target)
        if align_documents is None:
            raise TarjumaError(f"{documents[0].name} are documents. Give sentence pairs instead.")
        for document, pairs in zip(documents, align_documents(documents), strict=True):
            corpora.append(replace(_build_corpus_from_pairs(pairs), name=document.name))
    return corpora
