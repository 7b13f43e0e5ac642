"""Maps tarjuma's features to Moses' feature names, for moses.ini and n-best lists."""

from collections.abc import Mapping

from tarjuma.smt.decoder.beam_search import REORDERING_FEATURES
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.smt.phrases.table import PHRASE_FEATURES

# By Moses feature: tarjuma's feature names, and the factor that converts their values to Moses'.
MOSES_FEATURES: dict[str, tuple[tuple[str, ...], float]] = {
    "LexicalReordering0": (REORDERING_FEATURES, 1),
    "Distortion0": (("distortion",), 1),
    "LM0": (("language_model",), 1),
    "WordPenalty0": (("words",), -1),
    "PhrasePenalty0": (("phrases",), 1),
    "TranslationModel0": (PHRASE_FEATURES, 1),
    "UnknownWordPenalty0": ((COPY,), -100),
}
STANDARD_FEATURES = frozenset(name for names, _ in MOSES_FEATURES.values() for name in names)


def format_nbest_line(
    sentence_index: int, text: str, features: Mapping[str, float], score: float
) -> str:
    """Return a line of a Moses n-best list for the hypothesis `text`.

    `sentence_index` starts at 0. `features` without a Moses equivalent keep their names.
    """
    groups = [
        (label, [features[name] * factor for name in names if name in features])
        for label, (names, factor) in MOSES_FEATURES.items()
    ]
    groups += [(name, [value]) for name, value in features.items() if name not in STANDARD_FEATURES]
    feature_text = " ".join(
        " ".join([f"{label}=", *(f"{value + 0:.7g}" for value in values)])
        for label, values in groups
        if values
    )
    return f"{sentence_index} ||| {text.replace('|', '&#124;')} ||| {feature_text} ||| {score:.7g}"
