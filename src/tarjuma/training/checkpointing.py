"""Decides whether a training run saves checkpoints, and computes the key that identifies them."""

from importlib import import_module

import xxhash

from tarjuma.runtime.jit.decorators import get_cache_directory
from tarjuma.runtime.storage.checkpoints import CheckpointStore
from tarjuma.runtime.storage.model_file import pack_strings
from tarjuma.training.data_loading import TrainingData

MIN_CHECKPOINT_TOKENS = 2_000_000  # a smaller corpus retrains in under a minute


def open_checkpoint_store(data: TrainingData, parameters: object) -> CheckpointStore:
    """Return the checkpoint store of a run. It saves nothing under MIN_CHECKPOINT_TOKENS tokens.

    The trained model must depend only on `data` and on the repr of `parameters`.
    """
    texts = [data.pairs.source, data.pairs.target, *data.monolingual]
    index_arrays = (
        data.pairs.kept_indices,
        data.corpus_ends,
        data.dictionary_ends,
        data.held_out_indices,
    )
    if sum(len(text.form_ids.values) for text in texts) < MIN_CHECKPOINT_TOKENS:
        return CheckpointStore()
    codes = [text.language.code for text in texts]
    digest = xxhash.xxh3_128(
        ascii((import_module("tarjuma").__version__, codes, data.dev_set, parameters)).encode()
    )
    text_arrays = [
        array
        for text in texts
        for array in (
            *text.form_ids,
            *map(pack_strings, (text.surface_forms, text.normalized_forms)),
        )
    ]
    for array in (*text_arrays, *index_arrays):
        digest.update(f"{array.shape}".encode())
        digest.update(array.data)
    return CheckpointStore(get_cache_directory(), digest.hexdigest())
