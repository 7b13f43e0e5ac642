"""The hash of the package's source code, which keys everything that is cached on disk."""

from pathlib import Path

import xxhash

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def compute_source_digest(directory: Path = PACKAGE_DIRECTORY) -> str:
    """Return a hash of the path and content of every Python file under `directory`.

    A kernel inlines functions and constants of other modules, so no smaller set of files is safe.
    """
    digest = xxhash.xxh3_64()
    for path in sorted(directory.rglob("*.py")):
        digest.update(path.relative_to(directory).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()
