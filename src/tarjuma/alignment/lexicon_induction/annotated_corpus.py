"""One language's side of a corpus, with the annotations that lexicon induction needs."""

from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.syntax.chunker import ShallowParse, parse_shallow
from tarjuma.linguistics.tagging.tagsets import (
    ADP,
    AUX,
    CCONJ,
    DET,
    NOUN,
    PART,
    PRON,
    PROPN,
    PUNCT,
    SCONJ,
    UPOS,
)
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.scripts import has_letters, has_script_letters
from tarjuma.text.tokenizer import HYPHEN
from tarjuma.text.truecaser import mark_sentence_starts
from tarjuma.text.vocabulary import NUMBER_ID, RESERVED_FORMS, Vocabulary

IS_FUNCTION_TAG = np.isin(np.arange(len(UPOS)), [ADP, AUX, CCONJ, DET, PART, PRON, SCONJ])
# Without a tagger, a function word is one within this frequency rank and length in characters.
_MAX_FUNCTION_WORD_RANK, _MAX_FUNCTION_WORD_LENGTH = 100, 4


class AnnotatedCorpusSide(NamedTuple):
    """Unless noted otherwise, an array has one element per token of the whole corpus."""

    text: EncodedText
    vocabulary: Vocabulary
    word_ids: Array
    is_word: Array  # bool[vocabulary]: in the language's script; no symbol, number or placeholder
    is_tagged: bool  # if false, `tags` are guessed from frequency and capitalization
    tags: Array
    tag_probabilities: Array  # float32[vocabulary, UPOS]: p(tag | word)
    structure: ShallowParse
    is_hyphen: Array  # bool: a hyphen between two words

    @property
    def is_content(self) -> Array:
        """bool[tokens]: whether the token is a content word."""
        mask: Array = self.is_word[self.word_ids] & ~IS_FUNCTION_TAG[self.tags]
        return mask


def _guess_tags(text: EncodedText, vocabulary: Vocabulary, word_ids: Array) -> Array:
    word_tags = np.array(
        [NOUN if has_letters(key) else PUNCT for key in vocabulary.normalized_forms]
    )
    for word_id, key in enumerate(
        vocabulary.normalized_forms[: min(_MAX_FUNCTION_WORD_RANK, len(vocabulary) // 10)]
    ):
        if len(key) <= _MAX_FUNCTION_WORD_LENGTH and word_tags[word_id] == NOUN:
            word_tags[word_id] = SCONJ  # this tag has a chunk boundary on both sides
    is_capitalized = np.array([form[0].isupper() for form in text.surface_forms])[
        text.form_ids.values
    ]
    is_non_initial = ~mark_sentence_starts(text)
    votes = np.bincount(
        word_ids[is_non_initial], is_capitalized[is_non_initial] - 0.5, len(word_tags)
    )
    word_tags[(votes > 0) & (word_tags == NOUN)] = PROPN
    token_tags: Array = word_tags.astype(np.uint8)[word_ids]
    return token_tags


def annotate_corpus_side(
    text: EncodedText, vocabulary: Vocabulary, upos: Ragged | None
) -> AnnotatedCorpusSide:
    """Return `text` with its ids in `vocabulary`, tags and chunks. Guess tags if `upos` is None."""
    word_ids = text.get_word_ids(vocabulary)[text.form_ids.values]
    is_word = np.array(
        [has_script_letters(key, text.language) for key in vocabulary.normalized_forms]
    )
    is_word[: len(RESERVED_FORMS)] = False
    tags = upos.values.copy() if upos else _guess_tags(text, vocabulary, word_ids)
    is_number_suffix = np.isin(
        word_ids, list(map(vocabulary.get_id, text.language.number_suffixes))
    )
    tags[is_number_suffix & (np.roll(word_ids, 1) == NUMBER_ID)] = PART  # the "st" of "21st"
    counts = np.bincount(word_ids * len(UPOS) + tags, minlength=len(is_word) * len(UPOS))
    probabilities = counts.reshape(len(is_word), -1).astype(np.float32)
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), 1)
    is_hyphen = np.array([key == HYPHEN for key in vocabulary.normalized_forms])[word_ids]
    is_hyphen &= np.roll(is_word[word_ids], 1) & np.roll(is_word[word_ids], -1)
    is_hyphen[text.form_ids.offsets[:-1]] = is_hyphen[text.form_ids.offsets[1:] - 1] = False
    structure = parse_shallow(text, Ragged(tags, text.form_ids.offsets))
    return AnnotatedCorpusSide(
        text, vocabulary, word_ids, is_word, bool(upos), tags, probabilities, structure, is_hyphen
    )
