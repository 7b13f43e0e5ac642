"""Corrections embedded in a model file by `Translator.save`, accessed without loading the model."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path

from tarjuma.engines.base import Correction
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.model_file import ArrayStore

_ARRAY_NAME = "corrections"  # alternating source and target lines


def serialize_corrections(pairs: Iterable[Correction]) -> dict[str, Array]:
    """Return the array that embeds `pairs` in a model file; none if there are no pairs."""
    lines = list(chain(*pairs))
    return {_ARRAY_NAME: model_file.pack_strings(lines)} if lines else {}


def deserialize_corrections(stored: ArrayStore) -> list[Correction]:
    """Return the corrections embedded among the arrays `stored`."""
    lines = stored.get_strings(_ARRAY_NAME) if _ARRAY_NAME in stored.arrays else []
    return [Correction(*pair) for pair in batched(lines, 2, strict=True)]


def read_embedded_corrections(model_path: Path) -> tuple[str, list[Correction]]:
    """Return the language pair, such as "en-pa", and the corrections embedded in `model_path`.

    The checksum is not verified, so the corrections survive the retraining of a corrupt model.
    A missing file, or one that is not a model, has none.
    """
    try:
        description, stored = model_file.read_unverified(model_path, [_ARRAY_NAME])
        pairs = deserialize_corrections(stored)
        return f"{description['source']}-{description['target']}" if pairs else "", pairs
    except model_file.CorruptModelError, OSError, KeyError, ValueError:
        return "", []


def write_embedded_corrections(model_path: Path, pairs: Sequence[Correction]) -> None:
    """Replace `model_path` atomically with the same model, embedding exactly `pairs`."""
    description, stored = model_file.read_arrays(model_path, mapped=False)
    arrays = {name: array for name, array in stored.arrays.items() if name != _ARRAY_NAME}
    arrays |= serialize_corrections(pairs)
    with write_atomically(model_path) as stream:
        model_file.write_arrays(stream, description, arrays)
