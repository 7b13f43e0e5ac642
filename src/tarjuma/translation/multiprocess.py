"""Translates a large input in worker processes, each of which loads the model from its path."""

import json
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from tarjuma.linguistics.terminology import load_glossary
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.paths import FilePath
from tarjuma.translation.chunks import InputChunk
from tarjuma.translation.pipeline import Pipeline
from tarjuma.translation.translator import Translator, load

CHARACTERS_PER_CHUNK = 12_000  # about one batch, so that all processes finish together

type _ChunkTask[Result] = Callable[[Pipeline, InputChunk], Result]

# A worker's pipeline, by the ID of the latest job. Tasks arrive pickled, and Dask runs no per-job
# initializer, so only module state lasts from one chunk to the next. Unlike `lru_cache`, this
# frees the previous model before it loads the next, and only one of a worker's threads loads it.
_pipeline_cache: dict[bytes, Pipeline] = {}
_pipeline_cache_lock = threading.Lock()


def _compute_fingerprint(translator: Translator) -> str:
    content = json.dumps([translator.checksum, translator.info(), translator.corrections()])
    return xxhash.xxh3_64_hexdigest(content.encode())


class _WorkerJob(NamedTuple):
    """The arguments from which a worker recreates the pipeline of the calling process."""

    job_id: bytes
    caller_pid: int
    model_path: Path | None  # None for a built-in model
    languages: dict[str, Any]  # `source` and `target`
    pickled_options: bytes  # pickled only once, since a glossary may have many terms
    fingerprint: str  # of the caller's model and corrections

    def _create_pipeline(self) -> Pipeline:
        if os.getpid() != self.caller_pid:
            logger.disabled = True  # the caller logs the same messages
        advice = "Every worker needs the same model and corrections at the same paths."
        try:
            translator = load(self.model_path, **self.languages)
            pipeline = translator.create_pipeline(Executor(1), **pickle.loads(self.pickled_options))
        except TarjumaError as error:
            raise TarjumaError(f"{advice} One worker reports: {error}") from error
        if _compute_fingerprint(translator) != self.fingerprint:
            raise TarjumaError(f"{advice} They differ on one worker, or changed during this run.")
        return pipeline

    def run_task[Result](self, task: _ChunkTask[Result], chunk: InputChunk) -> Result:
        """Return `task(pipeline, chunk)`. The first call in a process creates the pipeline."""
        with _pipeline_cache_lock:
            if self.job_id not in _pipeline_cache:
                _pipeline_cache.clear()
                _pipeline_cache[self.job_id] = self._create_pipeline()
            pipeline = _pipeline_cache[self.job_id]
        return task(pipeline, chunk)


def translate_in_processes[Result](
    task: _ChunkTask[Result],
    chunks: Iterable[InputChunk],
    translator: Translator,
    model_path: FilePath | None,
    executor: Executor,
    options: dict[str, Any],
) -> Iterator[Result]:
    """Yield `task(pipeline, chunk)` for each of `chunks`, in order.

    `translator` was loaded from `model_path`, and `options` go to its `create_pipeline`.
    Only the calling process emits warnings, since only it sees every line.
    """
    # `without` and `glossary` may be iterators or pipes, which can be read only once.
    options, glossary = options | {"without": as_list(options.get("without"))}, None
    if glossary_source := options.pop("glossary", None):
        glossary = load_glossary(
            glossary_source, translator.engine.source, translator.engine.target
        )
    warning_pipeline = translator.create_pipeline(executor, glossary=glossary, **options)
    local_task = partial(
        task,
        translator.create_pipeline(Executor(1), glossary=glossary, emit_warnings=False, **options),
    )
    options |= {"glossary": glossary and glossary.terms, "emit_warnings": False}
    job = _WorkerJob(
        os.urandom(16), os.getpid(), Path(model_path).absolute() if model_path else None,
        {"source": translator.source, "target": translator.target},
        pickle.dumps(options), _compute_fingerprint(translator),
    )  # fmt: skip

    def check_chunk(chunk: InputChunk) -> InputChunk:
        for text in chunk.texts:
            warning_pipeline.check_text(text)
        return chunk

    return executor.map_processes(partial(job.run_task, task), map(check_chunk, chunks), local_task)
