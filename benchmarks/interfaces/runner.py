"""Times every job, or those selected by `--only JOB`, and prints the table."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import httpx

import tarjuma
from benchmarks.context import (
    Context,
    has_threads_option,
    iter_commands,
    measure_seconds,
    print_table,
)
from benchmarks.interfaces import tool_jobs, translation_jobs
from benchmarks.interfaces.inputs import JobInputs
from benchmarks.interfaces.job import Job, count_lines, make_post_call
from benchmarks.interfaces.tool_jobs import prepare_monolingual
from benchmarks.interfaces.translation_jobs import prepare_corrections, prepare_translate
from benchmarks.server import start_server

_NETWORK_COMMANDS = "data list", "data fetch"
_MUTATING_JOBS = "learn", "corrections remove"

# By the prefix of the command line: the unit of the job's size, and its factory.
JOBS: dict[str, tuple[str, Callable[[JobInputs], Job | None]]] = {
    "example": ("folder", translation_jobs.prepare_example),
    "train": ("pairs", translation_jobs.prepare_train),
    "info": ("pairs", translation_jobs.prepare_info),
    "pivot": ("pairs", translation_jobs.prepare_pivot),
    "translate": ("lines", prepare_translate),
    "translate --nbest": ("lines", partial(prepare_translate, large_size=1_000, nbest=10)),
    "translate --explain": ("lines", partial(prepare_translate, large_size=1_000, explain=True)),
    "translate --format=html": ("pages", translation_jobs.prepare_translate_document),
    "evaluate": ("lines", translation_jobs.prepare_evaluate),
    "evaluate --hypotheses": ("lines", translation_jobs.prepare_evaluate_hypotheses),
    "check": ("pairs", translation_jobs.prepare_check),
    "transliterate": ("lines", translation_jobs.prepare_transliterate),
    "train-transliterator": ("pairs", translation_jobs.prepare_train_transliterator),
    "learn": ("pairs", translation_jobs.prepare_learn),
    "corrections list": ("pairs", partial(prepare_corrections, action="list")),
    "corrections save": ("pairs", partial(prepare_corrections, action="save")),
    "corrections remove": ("pairs", partial(prepare_corrections, action="remove")),
    "align words": ("pairs", tool_jobs.prepare_align_words),
    "align sentences": ("lines", tool_jobs.prepare_align_sentences),
    "lexicon": ("pairs", tool_jobs.prepare_lexicon),
    "tag": ("lines", tool_jobs.prepare_tag),
    "check-tags": ("lines", tool_jobs.prepare_check_tags),
    "train-tagger": ("lines", tool_jobs.prepare_train_tagger),
    "lm train": ("lines", tool_jobs.prepare_lm_train),
    "lm score": ("lines", partial(prepare_monolingual, function=tarjuma.lm_score, needs_lm=True)),
    "lm perplexity": (
        "lines",
        partial(prepare_monolingual, function=tarjuma.lm_perplexity, needs_lm=True),
    ),
    "lm convert": ("lines", tool_jobs.prepare_lm_convert),
    "lm words": ("lines", partial(prepare_monolingual, function=tarjuma.lm_words)),
    "classes": ("lines", partial(prepare_monolingual, function=tarjuma.classes)),
    "export moses": ("pairs", tool_jobs.prepare_export_moses),
    "import moses": ("pairs", tool_jobs.prepare_import_moses),
    "export text": ("lines", tool_jobs.prepare_export_text),
    "export giza": ("pairs", tool_jobs.prepare_export_giza),
}


class JobMeasurement(NamedTuple):
    """A job's input size, its time in each interface, and the command's peak memory."""

    size: int
    command_seconds: float
    python_seconds: float | None
    http_seconds: float | None
    megabytes: float


def _measure_job(name: str, inputs: JobInputs) -> JobMeasurement | None:
    """Time each interface once. On the small input, Python and the server are warmed up first."""
    prepare, context, arguments = partial(JOBS[name][1], inputs), inputs.context, name.split()
    if not (job := prepare()):
        return None
    options = {"threads": context.threads} if has_threads_option(arguments) else {}
    if not inputs.is_large:
        prepare().python_call(**options)
    python_seconds = measure_seconds(job.python_call, repeats=1, **options)
    repeats = 1 if name in _MUTATING_JOBS else inputs.choose_size(3, 1)
    http_seconds = job.http_call and measure_seconds(job.http_call, inputs.client, repeats=repeats)
    usage = context.measure_command(*arguments, *prepare().arguments, repeats=1)
    return JobMeasurement(job.size, usage.seconds, python_seconds, http_seconds, usage.megabytes)


def _measure_server_startup(inputs: JobInputs) -> JobMeasurement:
    """Report the startup time as the command's, and the first response as the HTTP time."""
    model, start = inputs.copy_model(), time.perf_counter()
    with start_server(model) as server, httpx.Client(trust_env=False) as client:
        seconds, client.base_url = time.perf_counter() - start, f"http://127.0.0.1:{server.port}"
        latency = measure_seconds(make_post_call("/translate", ["Who is he?"]), client, repeats=1)
        megabytes = server.process.memory_info().rss / 1e6
    return JobMeasurement(count_lines(f"{inputs.corpus}.en"), seconds, None, latency, megabytes)


def _format_row(name: str, unit: str, measurements: Sequence[JobMeasurement | None]) -> list[str]:
    sizes, *time_columns, megabytes = zip(*filter(None, measurements), strict=True)
    time_cells = (
        " / ".join(f"{float(f'{seconds:.2g}'):g}" for seconds in column if seconds)
        for column in time_columns
    )
    size_cell = " / ".join(f"{size:,}" for size in sizes)
    memory_cell = " / ".join(f"{value:.0f}" for value in megabytes)
    return [f"`{name}`", f"{size_cell} {unit}", *time_cells, memory_cell]


def _iter_rows(context: Context) -> Iterator[list[str]]:
    with ExitStack() as exit_stack:
        input_sets = [JobInputs(context, is_large, exit_stack) for is_large in (False, True)]
        for name in context.job_names or [*JOBS, "serve"]:
            if name == "serve":
                yield _format_row(name, "pairs", list(map(_measure_server_startup, input_sets)))
            else:
                measurements = [_measure_job(name, inputs) for inputs in input_sets]
                yield _format_row(name, JOBS[name][0], measurements)


def run_benchmark(context: Context) -> None:
    job_names = {*JOBS, "serve"}
    command_names = {" ".join(path) for path, _ in iter_commands()}
    if missing_names := command_names - {*job_names, *_NETWORK_COMMANDS}:
        raise SystemExit(f"JOBS has no entry for these commands: {', '.join(missing_names)}.")
    if not job_names.issuperset(context.job_names):
        raise SystemExit(f"--only must be one of: {', '.join(sorted(job_names))}.")
    header = ["Job", "Small / large", "Command, s", "Python, s", "HTTP, s", "Peak memory, MB"]
    print_table(header, _iter_rows(context))
