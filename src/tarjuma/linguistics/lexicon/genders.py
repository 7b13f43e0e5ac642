"""The grammatical gender of the built-in lexicon's nouns."""

import functools
from collections.abc import Mapping

import numpy as np

from tarjuma.linguistics.lexicon.entries import iter_rows, parse_lemmas
from tarjuma.linguistics.lexicon.table import list_source_files
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.storage.array_cache import load_cached_arrays
from tarjuma.runtime.storage.model_file import ArrayStore, pack_strings
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer


def _compile_genders(language: Language) -> dict[str, Array]:
    normalize = get_tokenizer(language).normalizer.normalize
    flags = {
        normalize(lemma.text): lemma.inflection_class.startswith("f")
        for row in iter_rows()
        if row["pos"] == "noun"
        for lemma in parse_lemmas(row, language.code)
    }
    return {
        "nouns": pack_strings(list(flags)),
        "is_feminine": np.fromiter(flags.values(), np.uint8),
    }


def _deserialize_genders(store: ArrayStore) -> Mapping[str, bool]:
    flags = store.get_array("is_feminine", np.uint8).view(bool).tolist()
    return dict(zip(store.get_strings("nouns"), flags, strict=False))


@functools.cache
def load_feminine_flags(language: Language) -> Mapping[str, bool]:
    """Return whether each noun of `language` is feminine, by normalized form."""
    return load_cached_arrays(
        f"genders-{language.code}",
        list_source_files(language, language),
        lambda: _compile_genders(language),
        _deserialize_genders,
    )
