"""The feature weights that tuning starts from, and that an untuned model uses."""

from dataclasses import replace

from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE, find_builtin_lm_file
from tarjuma.smt.decoder.beam_search import DecoderSettings
from tarjuma.text.language import Language

LANGUAGE_MODEL = "language_model"  # the feature of the model's own language model

# Moses' standard features.
INITIAL_WEIGHTS = {
    LANGUAGE_MODEL: 0.5,
    "phrase_inverse": 0.35,
    "lexical_inverse": 0.2,
    "phrase_direct": 0.35,
    "lexical_direct": 0.15,
    "monotone_backward": 0.3,
    "swap_backward": 0.15,
    "discontinuous_backward": 0.7,
    "monotone_forward": 0.3,
    "swap_forward": 0.15,
    "discontinuous_forward": 0.6,
    "distortion": 0.2,
    "words": 1.1,
    "phrases": 0.1,
    "copy": -2.0,
}
# The features of OOV handling.
INITIAL_OOV_WEIGHTS = {
    "segmentation": -1.5,
    "segmentation_score": 0.5,
    "izafat": -1.0,
    "izafat_score": 0.5,
    "lexicon": 0.8,
    "lexicon_score": 0.4,
    "lexicon_inverse": 0.2,
    "lexicon_phrase": 0.3,
    "confirmed": 0.4,
    "dropped_words": -0.3,
    "stemming": -1.5,
    "stemming_score": 0.5,
    "inflection": -1.5,
    "inflection_score": 0.5,
    "spelling": -1.0,
    "spelling_score": 0.5,
    "acronym": -1.0,
    "acronym_score": 0.5,
    "transliteration": -2.0,
    "transliteration_score": 1.2,
    "unseen_words": 0.5,
    "unlisted_words": -0.6,
    "known_transliterated": -1.5,
    "known_in_lexicon": -0.4,
    "name": 1.5,
}
# For a model that runs the built-in language model beside its own.
_TWO_LM_WEIGHTS = {LANGUAGE_MODEL: 0.3, BUILTIN_LM_FEATURE: 0.25}
_SMALL_CORPUS_LINES = 1000
_SMALL_CORPUS_LM_WEIGHTS = {LANGUAGE_MODEL: 0.1, BUILTIN_LM_FEATURE: 0.45}
# Without a dev set, the corpus' translation of a word outranks the OOV candidates.
UNTUNED_WEIGHTS = {"known_transliterated": -6.0, "known_in_lexicon": -6.0}
# Format 1 was tuned without these features, so they get weights that change little.
FORMAT_1_MISSING_WEIGHTS = {
    **dict.fromkeys(["lexicon_inverse", "lexicon_phrase", "confirmed"], 0.0),
    "dropped_words": -1.0,
}


def get_initial_oov_weights(
    target: Language, builtin: bool, target_line_count: int = _SMALL_CORPUS_LINES
) -> dict[str, float]:
    """Return the OOV weights, and if `builtin`, those of both language models of `target`."""
    is_small = target_line_count < _SMALL_CORPUS_LINES
    lm_weights = _SMALL_CORPUS_LM_WEIGHTS if is_small else _TWO_LM_WEIGHTS
    return INITIAL_OOV_WEIGHTS | (lm_weights if builtin and find_builtin_lm_file(target) else {})


def make_monotone(search: DecoderSettings) -> DecoderSettings:
    """Return `search` for languages with one word order, where a narrow beam loses nothing."""
    return replace(search, beam=8, distortion_limit=0)
