"""Moses' token escaping, and the vocabularies of an imported Moses system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.storage import model_file
from tarjuma.text.tokenizer import Token, TokenKind
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID

MOSES_SPLIT_HYPHEN = "@-@"
_ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}
_UNESCAPES = {entity: character for character, entity in _ESCAPES.items()} | {
    "&apos;": "'",
    "&quot;": '"',
    "&bar;": "|",
    MOSES_SPLIT_HYPHEN: "-",
}
_DIGIT = re.compile(r"\d")
_ESCAPE_SEQUENCE, _ESCAPE_TABLE = re.compile("|".join(_UNESCAPES)), str.maketrans(_ESCAPES)


def escape_moses_text(text: str) -> str:
    """Return `text` with the characters that are special to Moses replaced by entities."""
    return text.translate(_ESCAPE_TABLE)


def unescape_moses_token(token: str) -> str:
    """Return `token` with Moses' entities and its split hyphen "@-@" replaced by characters."""
    return _ESCAPE_SEQUENCE.sub(lambda match: _UNESCAPES[match[0]], token)


def _index_tokens(tokens: Sequence[str]) -> dict[str, int]:
    """Return the ID of each of `tokens`, except the reserved ones."""
    first_id = len(RESERVED_FORMS)
    return {token: word_id for word_id, token in enumerate(tokens[first_id:], first_id)}


@dataclass(frozen=True)
class MosesVocabulary:
    """The original tokens of an imported system, by word ID.

    Several tokens may share a normalized form; the most frequent of them has the lowest ID.
    """

    source: Sequence[str]
    target: Sequence[str]
    oov_score: Array  # float32[1]: the weighted score of copying an OOV word

    @cached_property
    def source_ids(self) -> dict[str, int]:
        """The ID of each source token."""
        return _index_tokens(self.source)

    @cached_property
    def target_ids(self) -> dict[str, int]:
        """The ID of each target token."""
        return _index_tokens(self.target)

    @cached_property
    def has_digit(self) -> Array:
        """bool[target vocabulary]: the unescaped token contains a digit."""
        return np.array([bool(_DIGIT.search(unescape_moses_token(token))) for token in self.target])

    @cached_property
    def _source_id_by_text(self) -> dict[str, int]:
        return {
            unescape_moses_token(token): word_id
            for token, word_id in reversed(self.source_ids.items())
        }

    def resolve_surface_forms(
        self, tokens: Sequence[Token], word_ids: Array, offsets: Array
    ) -> Array:
        """Return `word_ids`, looked up by normalized form, preferring exact matches of `tokens`.

        `offsets` are the sentence starts. As in truecasing, a first word's case is ignored.
        """
        sentence_starts, resolved_ids = set(offsets.tolist()), word_ids.tolist()
        for index, token in enumerate(tokens):
            if resolved_ids[index] == UNKNOWN_ID or (
                token.kind is TokenKind.WORD and index not in sentence_starts
            ):
                resolved_ids[index] = self._source_id_by_text.get(token.text, resolved_ids[index])
        return np.array(resolved_ids, np.int32)

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        return {
            "source": model_file.pack_strings(self.source),
            "target": model_file.pack_strings(self.target),
            "unknown_score": self.oov_score,
        }

    @classmethod
    def from_arrays(
        cls, store: model_file.ArrayStore, source_size: int, target_size: int
    ) -> MosesVocabulary:
        """Load the tokens from `store` and validate them against the two vocabulary sizes."""
        score = store.get_array("unknown_score", np.float32)
        vocabulary = cls(store.get_strings("source"), store.get_strings("target"), score)
        sizes = len(vocabulary.source), len(vocabulary.target), len(score)
        model_file.check_invariant(
            sizes == (source_size, target_size, 1) and abs(score[0]) < 1e6, "the Moses vocabulary"
        )
        return vocabulary
