"""The `classes` command."""

from collections.abc import Iterable

from tarjuma.api.language_models import read_sentences
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.lm.mkcls_format import build_class_table
from tarjuma.smt.lm.word_classes import cluster_words

_MAX_CLASS_COUNT = 1000


def classes(
    files: FilePath | Iterable[FilePath], *, lang: str | None = None, count: int = 50
) -> dict[str, int]:
    """Cluster the words of `files` by their neighbours into `count` classes.

    Text is tokenized as `lang`, or split at spaces if that is None. Return each word's class id.
    """
    check_range("count", count, 1, _MAX_CLASS_COUNT)
    sentences, words = read_sentences(files, lang)
    return build_class_table(words, sentences, cluster_words(sentences, len(words), count).tolist())
