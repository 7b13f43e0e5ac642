"""The kinds of model file, and the format version that they share."""

from collections.abc import Callable, Mapping
from typing import Any

from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.storage.model_file import ArrayStore, open_model

FORMAT_VERSION = 3

# The values of `kind` in a model file's header.
TRANSLATOR = "translator"
TRANSLITERATOR = "transliterator"
ALIGNER = "aligner"
NGRAMS = "language model"
TAGGER = "tagger"


def open_model_file[Loaded](
    path: FilePath, deserialize: Callable[[Mapping[str, Any], ArrayStore], Loaded]
) -> Loaded:
    """Return `deserialize(header, arrays)` for the verified model file at `path`."""
    return open_model(path, deserialize, FORMAT_VERSION, "train")
