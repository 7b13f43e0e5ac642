"""Train and run Phonetisaurus with its defaults. $PHONETISAURUS contains its PyPI package."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tarjuma.runtime.files import read_lines

from . import run_command, write_lines


def is_installed() -> bool:
    """Return whether $PHONETISAURUS contains the package."""
    root = os.environ.get("PHONETISAURUS")
    return bool(root) and Path(root, "phonetisaurus/__main__.py").is_file()


class Phonetisaurus:
    """One model, stored in `directory`. Completed training is skipped and returns its old time."""

    def __init__(self, directory: Path, threads: int) -> None:
        self.directory = directory.resolve()
        self.threads = threads

    def train(self, pairs: Iterable[Sequence[str]]) -> float:
        """Train on `pairs`, with target letters as phonemes, and return the wall seconds."""
        timing_path = self.directory / "seconds"
        if not timing_path.exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            entries = (" ".join([source, *target]) for source, target in pairs)
            write_lines(self.directory / "lexicon", entries)
            write_lines(timing_path, [repr(self._run("train", "lexicon"))])
        return float(read_lines(timing_path)[0])

    def apply(self, words: Sequence[str], nbest_size: int) -> tuple[float, list[list[str]]]:
        """Return the wall seconds, and up to `nbest_size` spellings of each word, best first."""
        output = self.directory / "output"
        seconds = self._run("predict", f"--nbest={nbest_size}", "--", *words, output=output)
        spellings: dict[str, list[str]] = {word: [] for word in words}
        for word, *letters in map(str.split, read_lines(output)):
            spellings[word].append("".join(letters))
        return seconds, [spellings[word] for word in words]

    def _run(self, subcommand: str, *arguments: str, output: Path | None = None) -> float:
        package = Path(os.environ["PHONETISAURUS"]).absolute()
        # Its scripts start the first python3 on PATH, which could be a slow wrapper.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        command = ["env", f"PYTHONPATH={package}", f"PATH={path}", sys.executable, "-m"]
        command += ["phonetisaurus", subcommand, "--model=model.fst", *arguments]
        return run_command(command, self.directory / "log", self.threads, output)
