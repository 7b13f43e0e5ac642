"""Compact models: pruned and quantized in training, so that their files compress losslessly.

Count pruning happens earlier, while phrases and n-grams are counted.
"""

from collections.abc import Mapping
from dataclasses import replace

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.storage.model_file import prefix_array_names
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.lm.packing import pack_automaton
lazy from tarjuma.smt.phrases.pruning import prune_table, quantize_table

_RECORD_KEY = "compact"  # in PhraseBasedModel.training
_AUTOMATON_SUFFIX = ".transitions"


def is_compact(model: PhraseBasedModel) -> bool:
    """Return whether `model` is a result of `compact_model`."""
    return bool(model.training.get(_RECORD_KEY))


def compact_model(model: PhraseBasedModel) -> PhraseBasedModel:
    """Return `model` with only the table entries that its decoder reads, and quantized scores.

    The table must be ranked, and the n-gram models must be Kneser-Ney estimates.
    """
    table = quantize_table(prune_table(model.table, model.search.options_per_phrase))
    data_sizes = {**model.training["data"], "phrase_pairs": len(table)}
    return replace(
        model,
        table=table,
        components=model.components.quantize(),
        training={**model.training, "data": data_sizes, _RECORD_KEY: True},
    )


def pack_ngram_models(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the `arrays` of a model file, with every NgramModel among them in packed form."""
    packed_arrays = dict(arrays)
    for name in arrays:
        if name.endswith(_AUTOMATON_SUFFIX):
            prefix = name.removesuffix(_AUTOMATON_SUFFIX)
            fields = (packed_arrays.pop(f"{prefix}.{field}") for field in NgramModel._fields)
            packed_arrays |= prefix_array_names(prefix, pack_automaton(*fields))
    return packed_arrays
