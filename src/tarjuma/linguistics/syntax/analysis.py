"""The part-of-speech tags, chunks and clauses of a text."""

from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.syntax.chunker import ShallowParse, parse_lines, parse_shallow
from tarjuma.linguistics.tagging.tagger import load_builtin_tagger
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.background_compilation import BackgroundCompilation
from tarjuma.text.encoded_text import EncodedText, encode_lines
from tarjuma.text.language import get_language


class Syntax(NamedTuple):
    """The shallow parse of a text."""

    tags: Array  # uint8[tokens], indices into UPOS
    structure: ShallowParse

    @classmethod
    def from_tags(cls, text: EncodedText, tags: Ragged) -> Syntax:
        """Chunk `text`, whose UPOS `tags` are known."""
        return cls(tags.values, parse_shallow(text, tags))


def analyze_syntax(text: EncodedText) -> Syntax | None:
    """Tag and chunk `text`. Return None if no tagger is built in for its language."""
    tagger = load_builtin_tagger(text.language)
    return Syntax.from_tags(text, tagger.tag(text)) if tagger else None


def chunk_one_token() -> None:
    """Call the chunker's kernel with the argument types of any real text."""
    text = encode_lines(["a"], get_language("en"))
    parse_shallow(text, Ragged(np.zeros(1, np.uint8), text.form_ids.offsets))


chunker_compilation = BackgroundCompilation(parse_lines, chunk_one_token)
