"""Machine translation that you train on your own text.

The public names are imported lazily, so that importing the package loads neither NumPy nor Numba.
"""

lazy from tarjuma.api.checks import check
lazy from tarjuma.api.corrections import (
    corrections_list,
    corrections_remove,
    corrections_save,
    learn,
)
lazy from tarjuma.api.documents import translate_document, translate_html
lazy from tarjuma.api.evaluation import evaluate
lazy from tarjuma.api.giza import export_giza
lazy from tarjuma.api.language_models import (
    lm_convert,
    lm_load,
    lm_perplexity,
    lm_score,
    lm_train,
    lm_words,
)
lazy from tarjuma.api.lexicon import lexicon
lazy from tarjuma.api.moses import export_moses, export_text
lazy from tarjuma.api.sentence_alignment import align_sentences
lazy from tarjuma.api.tagging import check_tags, tag, train_tagger
lazy from tarjuma.api.translation import info, translate
lazy from tarjuma.api.transliteration import train_transliterator, transliterate
lazy from tarjuma.api.word_alignment import align_words
lazy from tarjuma.api.word_classes import classes
lazy from tarjuma.data.corpus.example_corpus import example
lazy from tarjuma.data.corpus.opus import data_fetch, data_list
lazy from tarjuma.linguistics.language_id import detect
lazy from tarjuma.runtime.errors import TarjumaError
lazy from tarjuma.server.main import serve
lazy from tarjuma.training.moses_import import import_moses
lazy from tarjuma.training.pivoting import pivot
lazy from tarjuma.training.trainer import train
lazy from tarjuma.translation.translator import Translator, load

__version__ = "0.4.0"

__all__ = [
    "TarjumaError",
    "Translator",
    "align_sentences",
    "align_words",
    "check",
    "check_tags",
    "classes",
    "corrections_list",
    "corrections_remove",
    "corrections_save",
    "data_fetch",
    "data_list",
    "detect",
    "evaluate",
    "example",
    "export_giza",
    "export_moses",
    "export_text",
    "import_moses",
    "info",
    "learn",
    "lexicon",
    "lm_convert",
    "lm_load",
    "lm_perplexity",
    "lm_score",
    "lm_train",
    "lm_words",
    "load",
    "pivot",
    "serve",
    "tag",
    "train",
    "train_tagger",
    "train_transliterator",
    "translate",
    "translate_document",
    "translate_html",
    "transliterate",
]
