"""Run fast_align (in the directory $FAST_ALIGN_DIR) and eflomal (the executable $EFLOMAL)."""

from pathlib import Path

from tarjuma.runtime.files import read_lines

from . import find_executable, require_executable, run_command, write_lines

_EXECUTABLES = {"fast_align": ("FAST_ALIGN_DIR", "fast_align"), "eflomal": ("EFLOMAL",)}


def list_installed() -> list[str]:
    """Return the names of the aligners that `run_aligner` can run on this machine."""
    return [name for name, location in _EXECUTABLES.items() if find_executable(*location)]


def run_aligner(
    name: str, source_lines: list[str], target_lines: list[str], work_directory: Path, threads: int
) -> tuple[float, list[str], list[str]]:
    """Return the wall seconds of both directions, and the forward and reverse `i-j` lines.

    The input lines are tokenized, and `i` is the source position. A pair with an empty side gets
    no links.
    """
    if name not in _EXECUTABLES:
        raise ValueError(f"unknown aligner {name!r}: choose from {', '.join(_EXECUTABLES)}")
    pairs = [
        (_escape_line(source), _escape_line(target))
        for source, target in zip(source_lines, target_lines, strict=True)
    ]
    keep_mask = [all(pair) for pair in pairs]
    directory = work_directory.resolve() / name
    directory.mkdir(parents=True, exist_ok=True)
    write_lines(directory / "corpus", (" ||| ".join(pair) for pair in pairs if all(pair)))
    runner = _run_fast_align if name == "fast_align" else _run_eflomal
    seconds = runner(require_executable(*_EXECUTABLES[name]), directory, threads)
    return (
        seconds,
        _read_links(directory / "forward", keep_mask),
        _read_links(directory / "reverse", keep_mask),
    )


def _escape_line(line: str) -> str:
    """Collapse whitespace, and escape the character of the column separator."""
    return " ".join(line.replace("|", "&#124;").split())


def _run_fast_align(program: Path, directory: Path, threads: int) -> float:
    command, log = [program, "-i", "corpus", "-d", "-o", "-v"], directory / "log"
    forward_seconds = run_command(command, log, threads, directory / "forward")
    return forward_seconds + run_command([*command, "-r"], log, threads, directory / "reverse")


def _run_eflomal(program: Path, directory: Path, threads: int) -> float:
    command = [program, "-i", "corpus", "-f", "forward", "-r", "reverse", "--overwrite"]
    return run_command(command, directory / "log", threads)


def _read_links(path: Path, keep_mask: list[bool]) -> list[str]:
    """Return the lines of `path`, with an empty line inserted wherever `keep_mask` is false."""
    lines = read_lines(path)
    if len(lines) != sum(keep_mask):
        raise RuntimeError(f"{path} has {len(lines)} lines for {sum(keep_mask)} sentence pairs")
    remaining_lines = iter(lines)
    return [next(remaining_lines).strip() if is_kept else "" for is_kept in keep_mask]
