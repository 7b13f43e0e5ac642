"""The files behind a corpus parameter, for checking outputs and deriving their permissions."""

import os
from collections.abc import Iterable

from tarjuma.data.corpus.loader import expand_corpus_paths
from tarjuma.runtime.paths import FilePath
from tarjuma.text.language import Language


def find_corpus_files(
    items: Iterable[object], source: Language, target: Language
) -> list[FilePath]:
    """Return the files and directories that `items` may refer to, skipping in-memory pairs."""
    return expand_corpus_paths(
        [item for item in items if isinstance(item, str | os.PathLike)], source, target
    )
