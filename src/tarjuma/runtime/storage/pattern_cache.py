"""A disk cache of large regular expressions, which `regex` compiles in pure Python."""

import pickle

import numpy as np
import regex
import xxhash

from tarjuma.runtime.storage.array_cache import load_cached_arrays


def compile_cached_pattern(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """Return `regex.compile(pattern, flags)`, from the private cache directory if it is there."""
    key = xxhash.xxh3_64_hexdigest(f"{regex.__version__} {flags} {pattern}".encode())
    compiled: regex.Pattern[str] = load_cached_arrays(
        f"pattern-{key}",
        (),
        lambda: {"pickle": np.frombuffer(pickle.dumps(regex.compile(pattern, flags)), np.uint8)},
        lambda store: pickle.loads(store.arrays["pickle"].data),
    )
    return compiled
