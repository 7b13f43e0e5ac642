"""A word n-gram model of each language, keyed by hash. The Bible is excluded for its style."""

from pathlib import Path

import numpy as np

from tarjuma.linguistics.pretrained_lm import encode_lm_symbols
from tarjuma.smt.lm.kneser_ney import estimate_ngrams
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language
from tarjuma.text.sentence_splitter import FULL_STOPS
from tarjuma.text.vocabulary import RESERVED_FORMS
from tarjuma.text.word_frequencies import hash_words
from weights.sources import read_monolingual_text

_ORDER, _MIN_TRIGRAM_COUNT = 3, 2


def build_ngram_arrays(data_directory: Path, code: str) -> dict[str, np.ndarray]:
    """Return the arrays of the built-in language model of the language `code`."""
    text = encode_lines(
        read_monolingual_text(data_directory, code, include_bible=False), get_language(code)
    )
    vocabulary = text.build_vocabulary()
    keys = vocabulary.normalized_forms[len(RESERVED_FORMS) :]
    hashes = np.unique(hash_words({*keys} - FULL_STOPS | {"."}))
    assert len(RESERVED_FORMS) + len(hashes) < 1 << 16, "the compact format has 16-bit word ids"
    symbols = np.r_[np.arange(len(RESERVED_FORMS), dtype=np.int32), encode_lm_symbols(hashes, keys)]
    sentences = text.form_ids.map_values(symbols[text.get_word_ids(vocabulary)])
    return {
        "hashes": hashes,
        **estimate_ngrams(sentences, _ORDER, _MIN_TRIGRAM_COUNT)[0].to_quantized_arrays(),
    }
