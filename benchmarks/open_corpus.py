"""The English-Hindi corpora of the `open` data directory, for benchmarks that need real text."""

import gzip
from pathlib import Path

from benchmarks.context import Context

# ALT is first, so that `train` holds its dev set out from ALT.
_GENERAL_CORPUS_NAMES = (
    "alt", "jhu-wikipedia", "tatoeba", "storybooks", "xquad", "microsoft-courses", "massive",
)  # fmt: skip


def get_corpus_prefixes(context: Context) -> list[Path]:
    """Return the path prefixes of 132,000 pairs: the general corpora, then Mann Ki Baat."""
    return [
        *(context.data_directory / "open" / name / "en-hi/train" for name in _GENERAL_CORPUS_NAMES),
        context.get_corpus_directory("en", "hi") / "train",
    ]


def write_open_corpus(context: Context, prefix: Path, pair_count: int) -> Path:
    """Write `pair_count` pairs with distinct sources to `prefix`.en and .hi; return `prefix`."""
    pairs: dict[bytes, bytes] = {}
    for corpus in get_corpus_prefixes(context)[:-1]:
        sides = (Path(f"{corpus}.{code}.gz").read_bytes() for code in ("en", "hi"))
        pairs.update(zip(*(gzip.decompress(side).splitlines() for side in sides), strict=True))
    if len(pairs) < pair_count:
        raise ValueError(f"`pair_count` is {pair_count}, but there are only {len(pairs)} pairs.")
    for code, lines in (("en", pairs), ("hi", pairs.values())):
        Path(f"{prefix}.{code}").write_bytes(b"\n".join(list(lines)[:pair_count]) + b"\n")
    return prefix
