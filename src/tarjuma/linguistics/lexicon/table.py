"""The built-in, model-written lexicon as a phrase table of all inflected forms."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tarjuma.linguistics.lexicon import entries
from tarjuma.linguistics.lexicon.compiler import MAX_TRANSLATIONS_PER_PHRASE, compile_lexicon
from tarjuma.linguistics.lexicon.results import LEXICON, ScoredTranslation
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.array_cache import load_cached_arrays
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, look_up_phrases
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.text.language import Language, find_data_file
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.vocabulary import Vocabulary
from tarjuma.text.word_frequencies import FREQUENCIES_FILE_NAME

_DIRECT_COLUMN, _INVERSE_COLUMN = map(PHRASE_FEATURES.index, ("phrase_direct", "phrase_inverse"))
_LEXICON_FEATURES = ("lexicon_score", "lexicon_inverse", "lexicon")
_LOAD_LOCK = threading.Lock()


def get_top_translations(
    table: PhraseTable, source_ids: Sequence[int], target_words: Sequence[str], max_count: int
) -> list[ScoredTranslation]:
    """Return the top `max_count` translations of the phrase `source_ids` in `table`.

    They are lowercased words of `target_words`, scored by the direct phrase log probability.
    """
    indices = table.find_entries(source_ids)[:max_count]
    targets, scores = table.targets, table.features[indices, _DIRECT_COLUMN].tolist()
    return [
        ScoredTranslation(
            tuple(target_words[word].lower() for word in targets.get_row(index).tolist()), score
        )
        for index, score in zip(indices.tolist(), scores, strict=True)
    ]


class Lexicon:
    """The lexicon for one direction. It has separate vocabularies, so any model can use it."""

    def __init__(self, store: model_file.ArrayStore, source: Language) -> None:
        normalizer = get_tokenizer(source).normalizer
        self.source_words = Vocabulary(store.get_strings("source_words"), normalizer)
        self.target_words = store.get_strings("target_words")  # truecased surface forms
        self.table = PhraseTable.from_arrays(store.get_component("table"), len(self.target_words))
        # bool[source words]: the target language has no counterpart, as with articles.
        self.is_deletable = store.get_array("is_mute", np.uint8).view(bool)

    def list_single_word_entries(self) -> list[str]:
        """Return the source words that have a one-word entry in the table."""
        word_ids = np.arange(len(self.source_words) + 1)
        matched_ids = self.table.find_matches(Ragged(word_ids[:-1], word_ids))[:, 0]
        return list(map(self.source_words.normalized_forms.__getitem__, matched_ids.tolist()))

    def find_deletable_tokens(self, sentences: Ragged) -> Array:
        """Return bool[tokens]: the word is deletable, and is not the last of its sentence."""
        mask: Array = self.is_deletable[sentences.values]
        mask[sentences.offsets[1:] - 1] = False
        return mask

    def get_translations(self, words: Sequence[str], max_count: int) -> list[ScoredTranslation]:
        """Return the top `max_count` translations of the normalized source phrase `words`."""
        source_ids = list(map(self.source_words.get_id, words))
        return get_top_translations(self.table, source_ids, self.target_words, max_count)

    def collect_options(self, sentences: Ragged) -> TranslationOptionBatch:
        """Return options, in `target_words` ids, for `sentences` of `source_words` ids."""
        options = look_up_phrases(self.table, sentences, MAX_TRANSLATIONS_PER_PHRASE, LEXICON)
        features = np.ones((len(options.features), len(_LEXICON_FEATURES)), np.float32)
        features[:, :2] = options.features[:, [_DIRECT_COLUMN, _INVERSE_COLUMN]]
        return replace(options, feature_names=_LEXICON_FEATURES, features=features)


def list_source_files(source: Language, target: Language) -> list[Path]:
    """Return the data files that key the cached table. The cache directory covers the code."""
    rule_files = sorted(entries.LEXICON_DIRECTORY.parent.rglob("*.toml"))
    frequency_files = filter(
        None, (find_data_file(language, FREQUENCIES_FILE_NAME) for language in (source, target))
    )
    return [*entries.list_lexicon_files(), *rule_files, *frequency_files]


@functools.cache
def _load_lexicon(source: Language, target: Language) -> Lexicon:
    return load_cached_arrays(
        f"lexicon-{source.code}-{target.code}",
        list_source_files(source, target),
        lambda: compile_lexicon(source, target),
        lambda store: Lexicon(store, source),
    )


def load_builtin_lexicon(source: Language, target: Language) -> Lexicon | None:
    """Return the built-in lexicon, or None if `source` is `target` or either has no column."""
    if source is target or not {source.code, target.code} <= {*entries.LANGUAGE_CODES}:
        return None
    with _LOAD_LOCK:
        return _load_lexicon(source, target)
