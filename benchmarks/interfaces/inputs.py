"""The input files, models and server that the jobs share.

The large inputs are Bible verses, Mann Ki Baat text that the model was not trained on, and
the open corpora. None is made by repeating a smaller one.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import httpx

import tarjuma
from benchmarks.context import Context
from benchmarks.open_corpus import write_open_corpus
from benchmarks.peers import write_lines
from benchmarks.server import start_server
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines


class JobInputs:
    """The small or the large inputs, created on demand. Models in the work directory are reused."""

    def __init__(self, context: Context, is_large: bool, exit_stack: ExitStack) -> None:
        self.context, self.is_large = context, is_large
        self._exit_stack, self._path_ids = exit_stack, count()
        self.directory = context.work_directory / "interfaces" / ("large" if is_large else "small")
        self.directory.mkdir(parents=True, exist_ok=True)
        bible_directory = context.data_directory / "parallel/bible"
        self.corpus = (bible_directory if is_large else EXAMPLE_DIRECTORY) / "train"

    def choose_size(self, small: int, large: int) -> int:
        """Return `large` for the large inputs, and otherwise `small`."""
        return large if self.is_large else small

    def make_path(self, extension: str = "") -> Path:
        """Return a path with `extension` that no other job uses."""
        return self.directory / f"{os.getpid()}-{next(self._path_ids)}{extension}"

    def ensure_file(self, name: str, write: Callable[[Path], object]) -> Path:
        """Return the path of `name`, after calling `write` on it if it does not exist."""
        if not (path := self.directory / name).exists():
            write(path)
        return path

    def _write_unique_pairs(self, corpus: Path, pair_count: int) -> Path:
        """Write the first `pair_count` pairs of `corpus` with distinct sources; return a prefix."""
        pairs = dict(zip(read_lines(f"{corpus}.en"), read_lines(f"{corpus}.hi"), strict=True))
        assert len(pairs) >= pair_count
        prefix = self.make_path()
        for code, lines in (("en", pairs), ("hi", pairs.values())):
            write_lines(prefix.with_suffix(f".{code}"), list(lines)[:pair_count])
        return prefix

    def write_speeches(self, pair_count: int) -> Path:
        """Write `pair_count` pairs of Mann Ki Baat, and return their path prefix."""
        corpus = self.context.get_corpus_directory("en", "hi") / "train"
        return self._write_unique_pairs(corpus, pair_count)

    def write_verses(self, pair_count: int) -> Path:
        """Write `pair_count` pairs of the Bible, and return their path prefix."""
        corpus = self.context.data_directory / "parallel/bible/train"
        return self._write_unique_pairs(corpus, pair_count)

    @cached_property
    def open_corpus(self) -> tuple[int, Path]:
        """The pair count and path prefix of a sample of the open corpora."""
        pair_count = self.choose_size(300, 100_000)
        return pair_count, write_open_corpus(self.context, self.make_path(), pair_count)

    @cached_property
    def tagged_text(self) -> tuple[int, Path]:
        """The line count and path of a POS-tagged English text."""
        verses = self.write_verses(line_count := self.choose_size(100, 12_000))
        result, path = tarjuma.tag(verses.with_suffix(".en"), "en", lines=True), self.make_path()
        path.write_text("".join(result.lines()), "utf-8")
        return line_count, path

    @property
    def model(self) -> Path:
        """The default English-Hindi model of `corpus`."""
        return self.ensure_file(
            "en-hi", lambda path: tarjuma.train(self.corpus, "en", "hi").save(path)
        )

    @cached_property
    def truncated_corpus(self) -> tuple[int, Path]:
        """The pair count and prefix for the slowest jobs, to keep the table under eight minutes."""
        prefix = self.make_path()
        for code in ("en", "hi", "pa"):
            lines = read_lines(f"{self.corpus}.{code}")[:6_000]
            write_lines(prefix.with_suffix(f".{code}"), lines)
        return len(lines), prefix

    def ensure_plain_model(self, source: str, target: str) -> Path:
        """Return the path of an untuned plain model of `truncated_corpus`."""
        corpus = self.truncated_corpus[1]
        train = partial(tarjuma.train, corpus, source, target, preset="plain", tune=False)
        return self.ensure_file(f"{source}-{target}.plain", lambda path: train().save(path))

    @cached_property
    def translator(self) -> tarjuma.Translator:
        """`model`, loaded."""
        return tarjuma.load(self.model)

    def copy_model(self, correction_count: int = 0) -> Path:
        """Return `model` under a new path, so that its corrections affect no other job."""
        (path := self.make_path()).hardlink_to(self.model)
        if correction_count:
            tarjuma.learn(self.write_speeches(correction_count), path)
        return path

    @property
    def language_model(self) -> Path:
        """A language model of the target side of `open_corpus`."""
        return self.ensure_file(
            "lm", lambda path: tarjuma.lm_train(f"{self.open_corpus[1]}.hi").save(path)
        )

    @cached_property
    def client(self) -> httpx.Client:
        """An HTTP client of a server that serves a copy of `model`."""
        server = self._exit_stack.enter_context(start_server(self.copy_model()))
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}", timeout=None, trust_env=False
        )
        return self._exit_stack.enter_context(client)
