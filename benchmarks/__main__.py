"""Run benchmarks, and print their tables as Markdown."""

import argparse
import compileall
import logging
import tempfile
from pathlib import Path

import tarjuma
from benchmarks import (
    alignment,
    builtin,
    checks,
    classic,
    compactness,
    components,
    confidence,
    documents,
    endurance,
    learning,
    lexicon,
    meaning,
    oov,
    pivoting,
    quality,
    scale,
    segmentation,
    sentences,
    server,
    speed,
    tagging,
    transliteration,
)
from benchmarks.context import Context, compile_kernels
from benchmarks.interfaces import runner as interfaces_runner

BENCHMARKS = {
    "quality": quality.run_benchmark,
    "meaning": meaning.run_benchmark,
    "parts": components.run_benchmark,
    "builtin": builtin.run_benchmark,
    "unknown": oov.run_benchmark,
    "pivoting": pivoting.run_benchmark,
    "transliteration": transliteration.run_benchmark,
    "segmentation": segmentation.run_benchmark,
    "speed": speed.run_benchmark,
    "compactness": compactness.run_benchmark,
    "scale": scale.run_benchmark,
    "interfaces": interfaces_runner.run_benchmark,
    "confidence": confidence.run_benchmark,
    "checks": checks.run_benchmark,
    "learning": learning.run_benchmark,
    "tagging": tagging.run_benchmark,
    "alignment": alignment.run_benchmark,
    "classic": classic.run_benchmark,
    "sentences": sentences.run_benchmark,
    "lexicon": lexicon.run_benchmark,
    "documents": documents.run_benchmark,
    "server": server.run_benchmark,
    "endurance": endurance.run_benchmark,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--work", type=Path, help="keep files here, and reuse the peers' models")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", action="append", default=[], help="a job of interfaces")
    arguments = parser.parse_args()
    if unknown_names := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark: {', '.join(unknown_names)}")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is missing; set --data to the corpus directory")
    compileall.compile_dir(Path(tarjuma.__file__).parent, quiet=1)  # as installing a wheel does
    logging.getLogger("tarjuma").setLevel(logging.ERROR)  # warnings would interrupt the tables
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = (arguments.work or Path(temporary_directory)).resolve()
        work_directory.mkdir(parents=True, exist_ok=True)
        context = Context(
            arguments.data.resolve(), work_directory, arguments.threads, tuple(arguments.only)
        )
        compile_kernels(context)
        for name in arguments.names or BENCHMARKS:
            print(f"\n## {name}\n", flush=True)
            BENCHMARKS[name](context)


main()
