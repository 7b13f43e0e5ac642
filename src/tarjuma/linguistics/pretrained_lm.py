"""The built-in n-gram model of each language. It stores word hashes instead of a word list."""

import functools
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from tarjuma.runtime.arrays import Array, find_sorted
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.array_cache import load_cached_arrays
from tarjuma.smt.decoder.beam_search import LanguageModelFeature
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.lm.sorted_ngrams import SortedNgrams
from tarjuma.text.language import Language, find_data_file
from tarjuma.text.sentence_splitter import FULL_STOPS
from tarjuma.text.tokenizer import TokenKind, get_tokenizer
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID
from tarjuma.text.word_frequencies import hash_words

BUILTIN_LM_FEATURE = "shipped_language_model"  # the feature name in saved weights
BUILTIN_LM_FILE = "ngrams.safetensors"

_MIN_SAMPLE_WORDS = 1000
_MIN_UNSEEN_TEXT_OOV_RATE = 0.002
_FULL_STOP_TO_PERIOD = dict.fromkeys(FULL_STOPS, ".")


def encode_lm_symbols(hashes: Array, words: Sequence[str]) -> Array:
    """Return int32[words]: each word's index in the sorted `hashes`, after the reserved ids.

    A word that is absent maps to UNKNOWN. All full stops share one symbol, because the source's
    full stop is copied through decoding and converted only in the output.
    """
    normalized_forms = map(_FULL_STOP_TO_PERIOD.get, words, map(str.lower, words), strict=True)
    indices = find_sorted(hashes, hash_words(normalized_forms))
    return np.where(indices < 0, UNKNOWN_ID, indices + len(RESERVED_FORMS)).astype(np.int32)


def find_builtin_lm_file(language: Language) -> Path | None:
    """Return the path of the built-in model of `language`, or None.

    A file inherited from another language is ignored, since its vocabulary differs.
    """
    path = find_data_file(language, BUILTIN_LM_FILE)
    return path if path and path.parent.name == language.code else None


@functools.cache
def _load_model_and_hashes(language: Language) -> tuple[NgramModel, Array] | None:
    if not (path := find_builtin_lm_file(language)):
        return None
    store = model_file.read_arrays(path)[1]
    hashes = store.get_array("hashes", np.uint32)
    symbol_count = len(RESERVED_FORMS) + len(hashes)
    ngram_model = load_cached_arrays(
        f"ngrams-{language.code}",
        [path],
        lambda: (
            SortedNgrams.from_quantized_arrays(store, symbol_count)
            .to_model(symbol_count)
            .to_arrays()
        ),
        lambda arrays: NgramModel.from_arrays(arrays, symbol_count),
    )
    return ngram_model, hashes


def load_builtin_lm(language: Language, vocabulary: Sequence[str]) -> LanguageModelFeature | None:
    """Return the built-in model of `language` as a decoder feature, or None if there is none.

    `vocabulary` has the normalized form of each target word id. Other words can be scored too.
    """
    if not (loaded := _load_model_and_hashes(language)):
        return None
    ngram_model, hashes = loaded
    encode_words = functools.partial(encode_lm_symbols, hashes)
    symbols = encode_words(vocabulary)
    symbols[: len(RESERVED_FORMS)] = range(len(RESERVED_FORMS))
    return LanguageModelFeature(BUILTIN_LM_FEATURE, ngram_model, symbols, encode_words)


def is_lm_training_text(language: Language, lines: Sequence[str]) -> bool:
    """Return whether the OOV rate of `lines` is so low that the model was likely trained on them.

    The result is False for a sample of fewer than _MIN_SAMPLE_WORDS words.
    """
    tokens = chain.from_iterable(map(get_tokenizer(language).tokenize, lines))
    words = [token.normalized_form for token in tokens if token.kind is TokenKind.WORD]
    if len(words) < _MIN_SAMPLE_WORDS or not (loaded := _load_model_and_hashes(language)):
        return False
    _, hashes = loaded
    return bool((encode_lm_symbols(hashes, words) == UNKNOWN_ID).mean() < _MIN_UNSEEN_TEXT_OOV_RATE)
