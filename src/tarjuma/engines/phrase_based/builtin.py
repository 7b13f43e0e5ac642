"""Models without a corpus: the built-in lexicon and language model, and the OOV methods."""

import functools
import tomllib
from collections.abc import Mapping

import numpy as np

from tarjuma.engines.phrase_based.default_weights import (
    INITIAL_OOV_WEIGHTS,
    INITIAL_WEIGHTS,
    LANGUAGE_MODEL,
    make_monotone,
)
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov import methods
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.word_statistics import WordStatistics
from tarjuma.linguistics.lexicon.compiler import is_script_variant_pair
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.linguistics.lexicon.table import load_builtin_lexicon
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.decoder.beam_search import DecoderSettings
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.text.language import DATA_DIRECTORY, Language
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.truecaser import Truecaser
from tarjuma.text.vocabulary import Vocabulary
lazy from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney

WEIGHTS_FILE = DATA_DIRECTORY / "builtin.toml"
INITIAL_BUILTIN_WEIGHTS = (
    INITIAL_WEIGHTS | INITIAL_OOV_WEIGHTS | {LANGUAGE_MODEL: 0.0, BUILTIN_LM_FEATURE: 0.4}
)

_SCRIPT_CONVERSION_METHODS = (methods.DIACRITICS, LEXICON, methods.TRANSLITERATION)


@functools.cache
def _load_weights() -> dict[tuple[str, str], dict[str, float]]:
    tables = tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))
    return {(name.split("-")[0], name.split("-")[1]): weights for name, weights in tables.items()}


def list_directions() -> list[tuple[str, str]]:
    """Return the source and target code of each built-in phrase-based model."""
    return list(_load_weights())


def _create_empty_table() -> PhraseTable:
    return PhraseTable(
        source_keys=np.zeros(0, np.int64),
        entry_offsets=np.zeros(2, np.int64),
        ranking=np.zeros(0, np.int32),
        word_offsets=np.zeros(1, np.int64),
        words=np.zeros(0, np.int32),
        links=np.zeros(0, np.uint16),
        features=np.zeros((0, len(PHRASE_FEATURES)), np.float32),
        reordering=np.zeros((0, 6), np.float32),
        counts=np.zeros((0, 2), np.float32),
    )


def create_lexicon_model(
    source: Language, target: Language, weights: Mapping[str, float]
) -> PhraseBasedModel:
    """Return a model with `weights`, the lexicon's source vocabulary and no target vocabulary."""
    lexicon = load_builtin_lexicon(source, target)
    assert lexicon is not None
    source_words = lexicon.source_words
    target_words = Vocabulary.from_counts({}, get_tokenizer(target).normalizer)
    zeros = np.zeros(len(source_words), np.int32)
    segmenter = WordSegmenter.train(source, Ragged.from_rows([]), source_words)
    statistics = WordStatistics(
        zeros, zeros[: len(target_words)], zeros.astype(np.uint8), segmenter, None
    )
    enabled = (
        _SCRIPT_CONVERSION_METHODS
        if is_script_variant_pair(source, target)
        else methods.OOV_METHODS
    )
    return PhraseBasedModel(
        source=source,
        target=target,
        source_vocabulary=source_words,
        target_vocabulary=target_words,
        truecaser=Truecaser(
            target_words.normalized_forms,
            np.zeros(0, np.int64),
            np.zeros((0, 2), np.int32),
            zero="0",
        ),
        table=_create_empty_table(),
        language_model=estimate_kneser_ney(Ragged.from_rows([[]]), len(target_words), 1)[0],
        weights=weights,
        search=make_monotone(DecoderSettings()),
        training={"data": {"pairs": 0}},
        builtin=True,
        oov=OovModel(statistics, methods.OovSettings(enabled)),
    )


@functools.cache
def load_builtin_model(source: Language, target: Language) -> PhraseBasedModel:
    """Return the model of a direction in `list_directions`."""
    return create_lexicon_model(source, target, _load_weights()[source.code, target.code])
