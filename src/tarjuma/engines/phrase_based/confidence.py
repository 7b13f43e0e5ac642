"""Sentence-level quality estimation: a linear regression on chrF++ / 100."""

import functools
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence

from tarjuma.engines.phrase_based.default_weights import LANGUAGE_MODEL
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov import methods
from tarjuma.engines.results import GLOSSARY, LEARNED, QUANTITY, Span
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE
from tarjuma.smt.decoder.copy_options import COPY, PROTECTED_ORIGIN
from tarjuma.smt.decoder.translation_options import PHRASE_TABLE_ORIGIN
from tarjuma.smt.phrases.table import PHRASE_FEATURES
from tarjuma.text.language import DATA_DIRECTORY, are_related
from tarjuma.text.scripts import has_letters

COEFFICIENTS_FILE = DATA_DIRECTORY / "confidence.toml"

# All other origins are pooled as "guess".
_DISTINCT_ORIGINS = (
    PHRASE_TABLE_ORIGIN, LEARNED, GLOSSARY, QUANTITY, PROTECTED_ORIGIN, COPY,
    methods.DIACRITICS, LEXICON, methods.TRANSLITERATION,
)  # fmt: skip
_MIN_LOG_PROBABILITY = -12.0  # per word, so that a model with other scales does not dominate


@functools.cache
def _load_coefficients() -> dict[str, dict[str, float]]:
    return tomllib.loads(COEFFICIENTS_FILE.read_text("utf-8"))


def classify_model(model: PhraseBasedModel) -> str:
    """Return the name of the table of coefficients for `model`."""
    return "trained" if len(model.table) else "built-in"


def compute_predictors(
    model: PhraseBasedModel, features: Mapping[str, float], spans: Sequence[Span], token_count: int
) -> dict[str, float]:
    """Return the regression's inputs, which do not depend on the values of the weights.

    `features` and `spans` are of a translation whose source has `token_count` tokens.
    """
    # The word decoder has no count of words or phrases among its features.
    word_count = max(features.get("words", sum(len(span.target.split()) for span in spans)), 1)
    characters: Counter[str] = Counter()
    for span in spans:
        characters[span.origin if span.origin in _DISTINCT_ORIGINS else "guess"] += len(span.source)
    lm_scores = [
        features[name] for name in (LANGUAGE_MODEL, BUILTIN_LM_FEATURE) if model.weights.get(name)
    ]
    fluency = sum(lm_scores) / max(len(lm_scores), 1) / (word_count + 1)
    return {
        "constant": 1.0,
        "related": float(are_related(model.source, model.target)),
        "shortness": token_count**-0.5,
        "fluency": max(fluency, _MIN_LOG_PROBABILITY),
        "phrases": features.get("phrases", len(spans)) / token_count,
        "length_change": min(abs(word_count - token_count) / token_count, 1),
        **{
            name: max(features.get(name, 0) / word_count, _MIN_LOG_PROBABILITY)
            for name in (*PHRASE_FEATURES, "lexicon_score", "transliteration_score")
        },
        **{name: features.get(name, 0) / word_count for name in ("confirmed", "unlisted_words")},
        **{
            f"{origin}_share": characters[origin] / max(characters.total(), 1)
            for origin in (LEXICON, methods.TRANSLITERATION, "guess")
        },
    }


def _is_untranslated_word(span: Span) -> bool:
    """Copying is right for acronyms and symbols."""
    return span.is_untranslated and has_letters(span.source) and not span.source.isupper()


def estimate_confidence(
    model: PhraseBasedModel, features: Mapping[str, float], spans: Sequence[Span], token_count: int
) -> float:
    """Return a confidence from 0.01 to 0.99. The arguments are as in `compute_predictors`."""
    coefficients = _load_coefficients()[classify_model(model)]
    predictors = compute_predictors(model, features, spans, token_count)
    estimate = sum(coefficients[name] * value for name, value in predictors.items())
    # An untranslated word counts as wrong, even where references leave it untranslated too.
    copied_length = sum(len(span.source) for span in spans if _is_untranslated_word(span))
    estimate *= 1 - copied_length / max(sum(len(span.source) for span in spans), 1)
    return round(min(max(estimate, 0.01), 0.99), 3)
