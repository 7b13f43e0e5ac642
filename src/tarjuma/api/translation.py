"""The `translate` and `info` functions, and the streaming of a text file for the command line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

from tarjuma.api.output_formats import FormattedChunk, OutputFormat
from tarjuma.linguistics.language_id import has_words
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, format_count
from tarjuma.runtime.files import read_blocks
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.translation import multiprocess
from tarjuma.translation.chunks import InputChunk, group_into_chunks
from tarjuma.translation.source_language import detect_source_language
from tarjuma.translation.translator import TranslationArguments, Translator, as_text_list, load
lazy from tarjuma.api.transliteration import load_word_transliterator
lazy from tarjuma.translation.script_conversion import TextTransliterator

_MULTIPROCESS_THRESHOLD_BYTES = 300_000  # below this, starting processes costs more than they gain
_MAX_LISTED_LINES = 5
_UNLIMITED_CHUNK_LENGTH = 1 << 30  # characters: one chunk per block


def _should_use_processes(byte_count: int, executor: Executor) -> bool:
    return bool(executor.cluster) or (
        executor.threads > 1 and byte_count > _MULTIPROCESS_THRESHOLD_BYTES
    )


def translate(
    text: str | Iterable[str],
    model: FilePath | Translator | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    nbest: int | None = None,
    features: bool = False,
    explain: bool = False,
    scheduler: str | None = None,
    **options: Unpack[TranslationArguments],
) -> Any:
    """Load `model` and return the result of its `translate`, `nbest` or `explain` for `text`.

    Without `model`, the built-in one from `source` to `target` is used, and `source` is detected
    if it is not set. `scheduler` is the address of a Dask cluster to translate on.
    """
    output_format, texts = OutputFormat(nbest, features, explain), as_text_list(text)
    if model is None and target and not source:
        source = detect_source_language("\n".join(texts), target)
    if scheduler and isinstance(model, Translator):
        raise TarjumaError("With `scheduler`, `model` must be a path, not a loaded model.")
    translator = load(model, source=source, target=target)
    pipeline_options: dict[str, Any] = dict(options)
    threads = pipeline_options.pop("threads", None)
    progress = pipeline_options.pop("progress", None)
    byte_count = sum(len(item.encode(errors="replace")) for item in texts)
    with open_executor(threads, progress, scheduler=scheduler) as executor:
        is_distributable = scheduler or len(texts) > 1
        if (
            is_distributable
            and _should_use_processes(byte_count, executor)
            and not isinstance(model, Translator)
        ):
            chunks = list(group_into_chunks([texts], multiprocess.CHARACTERS_PER_CHUNK))
            chunk_results = multiprocess.translate_in_processes(
                output_format.translate_chunk, chunks, translator, model, executor, pipeline_options
            )
            chunk_results = executor.progress.track("Translating", chunk_results, len(chunks) or 1)
            results = list(chain.from_iterable(chunk_results))
        else:
            pipeline = translator.create_pipeline(executor, **pipeline_options)
            results = list(output_format.translate_chunk(pipeline, InputChunk(0, texts)))
    return results[0] if isinstance(text, str) else results


def info(
    model: FilePath | Translator | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
) -> dict[str, Any]:
    """Return `Translator.info` of `model`, or of the built-in one from `source` to `target`."""
    return load(model, source=source, target=target).info()


class _ProgressReader:
    """Reads a file in blocks. As a callback, scales progress within a block to the whole file."""

    def __init__(self, path: FilePath, progress: Progress | None) -> None:
        self._path, self._progress = path, progress
        self.file_size = Path(path).stat().st_size if Path(path).is_file() else 0
        self._block_start = self._block_size = 0  # in bytes of UTF-8

    def read_blocks(self) -> Iterator[str]:
        for block in read_blocks(self._path):
            self._block_start += self._block_size
            self._block_size = len(block.encode())
            yield block

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._progress:
            total_bytes = max(self.file_size, self._block_start + self._block_size)
            self._progress(stage, self._block_start + self._block_size * done // total, total_bytes)


def _detect_stream_language(blocks: Iterator[str], target: str) -> tuple[str, Iterator[str]]:
    """Return the language of the first of `blocks` with words, and a new iterator over them all."""
    consumed_blocks = []
    for block in blocks:
        consumed_blocks.append(block)
        if has_words(block):
            break
    return (
        detect_source_language("".join(consumed_blocks[-1:]), target),
        chain(consumed_blocks, blocks),
    )


@dataclass
class FileTranslation:
    """The output of `translate_file`. Iterating over it runs the translation."""

    chunks: Iterator[FormattedChunk]  # produced as the input arrives
    permissions: FilePermissions  # the bound for a file that they are written to
    flagged_lines: list[int] = field(default_factory=list)  # with findings so far; from 1

    def __iter__(self) -> Iterator[str]:
        first_line = 1
        for chunk in self.chunks:
            self.flagged_lines += (first_line + index for index in chunk.flagged_lines)
            first_line += chunk.line_count
            yield chunk.text

    def summarize_findings(self) -> str:
        """Return a one-line summary of `flagged_lines`, or "" if there are none."""
        if not (line_count := len(self.flagged_lines)):
            return ""
        numbers = ", ".join(map(str, self.flagged_lines[:_MAX_LISTED_LINES]))
        return (
            f"{format_count(line_count, 'line')} may be mistranslated "
            f"(line{'s' * (line_count > 1)} {numbers}{', ...' * (line_count > _MAX_LISTED_LINES)})."
            " `tarjuma check` lists the findings."
        )


def translate_file(
    path: FilePath,
    model: FilePath | None,
    *,
    source: str | None = None,
    target: str | None = None,
    nbest: int | None,
    features: bool = False,
    explain: bool,
    as_json: bool,
    threads: int | None,
    progress: Progress | None,
    scheduler: str | None = None,
    **options: Any,
) -> FileTranslation:
    """Load `model`, and return the output of `tarjuma translate` for the text file `path`.

    `as_json` selects JSON Lines. The other arguments are those of `translate`.
    """
    output_format = OutputFormat(nbest, features, explain, as_json)
    reader = _ProgressReader(path, progress)
    blocks = reader.read_blocks()
    if model is None and target and not source:
        source, blocks = _detect_stream_language(blocks, target)
    translator = load(model, source=source, target=target)

    def generate_output() -> Iterator[FormattedChunk]:
        with open_executor(threads, reader, scheduler=scheduler) as executor:
            if _should_use_processes(reader.file_size, executor):
                chunks = output_format.split_input(blocks, multiprocess.CHARACTERS_PER_CHUNK)
                for result in multiprocess.translate_in_processes(
                    output_format.translate_and_format, chunks, translator, model, executor, options
                ):
                    executor.progress.report("Translating")
                    yield result
            else:
                pipeline = translator.create_pipeline(executor, **options)
                for chunk in output_format.split_input(blocks, _UNLIMITED_CHUNK_LENGTH):
                    yield output_format.translate_and_format(pipeline, chunk)

    inputs = [path, *as_list(options.get("glossary"))]
    permissions = translator.permissions & FilePermissions.from_paths(inputs)
    return FileTranslation(generate_output(), permissions)


def transliterate_file(
    path: FilePath,
    source: str | None,
    target: str | None,
    model: FilePath | None,
    nbest: int | None,
    threads: int | None,
) -> Iterator[str]:
    """Yield the output of `tarjuma transliterate` for the text file `path`, as it is read.

    The other arguments are those of `transliterate`.
    """
    word_transliterator, output_format = (
        load_word_transliterator(source, target, model),
        OutputFormat(nbest),
    )
    with open_executor(threads) as executor:
        transliterator = TextTransliterator(
            word_transliterator, 1 if nbest is None else nbest, executor
        )
        for chunk in output_format.split_input(read_blocks(path), _UNLIMITED_CHUNK_LENGTH):
            nbest_lists = transliterator.transliterate_nbest(chunk.texts)
            yield output_format.format_results(
                chunk,
                [best.text for best, *_ in nbest_lists] if output_format.is_plain else nbest_lists,
            )
