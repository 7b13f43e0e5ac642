"""Compiles the decoder, which is the largest kernel, in parallel with the rest of a first run."""

import numpy as np

from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.jit.background_compilation import BackgroundCompilation
from tarjuma.smt.decoder.beam_search import (
    PATH_FEATURES,
    Decoder,
    DecoderBatch,
    DecoderSettings,
    LanguageModelFeature,
    decode_sentences,
)
from tarjuma.smt.decoder.copy_options import COPY, create_copy_options
from tarjuma.text.vocabulary import RESERVED_FORMS
lazy from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney


def decode_one_token() -> None:
    """Call the decoder's kernels with the argument types of any real batch."""
    word_ids = np.arange(len(RESERVED_FORMS), dtype=np.int32)
    ngrams, _ = estimate_kneser_ney(Ragged.from_rows([[]]), len(word_ids), 1)
    weights = dict.fromkeys([*PATH_FEATURES, COPY, "language_model"], 1.0)
    models = [LanguageModelFeature("language_model", ngrams, word_ids)]
    options = create_copy_options(np.arange(1), word_ids[-1:], np.zeros(1, bool))
    batch = DecoderBatch(np.arange(2), options, *np.zeros((3, 1), bool))
    Decoder(models, weights, DecoderSettings()).decode_batch(batch)


decoder_compilation = BackgroundCompilation(decode_sentences, decode_one_token)
