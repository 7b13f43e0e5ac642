"""A batch of source sentences as option providers see it, and the protocol of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from tarjuma.linguistics.syntax.analysis import Syntax
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.tokenizer import Token
from tarjuma.text.vocabulary import UNKNOWN_ID, Vocabulary


class BatchVocabulary:
    """The target vocabulary, extended for one batch with ids for the words that it lacks."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._added_ids: dict[str, int] = {}
        self.added_words: list[str] = []  # surface forms, in order of id

    def get_id(self, word: str) -> int:
        """Return the id of `word` in any letter case, adding it if it is OOV."""
        word_id = self._vocabulary.get_id(word.lower())
        return self.add_word(word) if word_id == UNKNOWN_ID else word_id

    def add_word(self, word: str) -> int:
        """Return an id past the vocabulary, which is rendered as exactly `word`."""
        if word not in self._added_ids:
            self._added_ids[word] = len(self._vocabulary) + len(self.added_words)
            self.added_words.append(word)
        return self._added_ids[word]


@dataclass(frozen=True)
class SourceBatch:
    """Tokens are numbered end to end. Option spans count positions in the pre-ordered source."""

    sentences: Sequence[Sequence[Token]]
    tokens: Sequence[Token]  # `sentences`, concatenated
    text: EncodedText
    word_ids: Array  # int32[tokens], in the model's source vocabulary
    syntax: Syntax | None  # if a component of the model reads it
    order: Array  # int64[positions]: the index of the token at each position
    target_vocabulary: BatchVocabulary

    @cached_property
    def preordered_ids(self) -> Ragged:
        """int32[positions]: the word ids, with a row per sentence."""
        return Ragged(self.word_ids[self.order], self.text.form_ids.offsets)

    @cached_property
    def preordered_tokens(self) -> list[Token]:
        """The token at each position."""
        return list(map(self.tokens.__getitem__, self.order.tolist()))

    @cached_property
    def is_oov(self) -> Array:
        """bool[positions]: no table translates the token. Set by the provider that finds out."""
        return np.zeros(len(self.tokens), bool)


class OptionProvider(Protocol):
    """A step of option collection: adds, removes or scores translation options."""

    def __call__(
        self, options: TranslationOptionBatch, source: SourceBatch, /
    ) -> TranslationOptionBatch:
        """Return the options for `source`, given the `options` of the earlier providers."""
