"""The implementation of OovResources for a phrase-based model."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tarjuma.engines.phrase_based.oov.methods import TRANSLITERATION, OovSettings
from tarjuma.engines.phrase_based.oov.word_statistics import WordStatistics
from tarjuma.linguistics.lexicon.results import LEXICON, ScoredTranslation
from tarjuma.linguistics.lexicon.table import get_top_translations, load_builtin_lexicon
from tarjuma.linguistics.transliteration.word_transliterator import (
    WordTransliterator,
    is_word_in_script,
    load_builtin_transliterator,
)
from tarjuma.runtime.arrays import Array
from tarjuma.smt.phrases.table import PhraseTable
from tarjuma.text.language import Language, get_language, list_language_codes
from tarjuma.text.scripts import detect_script, has_script_letters
from tarjuma.text.vocabulary import RESERVED_FORMS, Vocabulary
from tarjuma.text.word_frequencies import WordFrequencies, load_builtin_frequencies

# The attestation of a target word: in the training corpus, only in the builtin frequencies, or
# in neither.
IN_CORPUS, IN_BUILTIN_FREQUENCIES, UNATTESTED = range(3)

_MAX_TRANSLATIONS, _MAX_TRANSLITERATIONS = 3, 4
_TRANSLITERATION_CANDIDATE_COUNT = 10  # fewer than `transliterate` rescores, for speed
_MIN_TRANSLITERATION_PROBABILITY = 0.01
_LEXICON_PSEUDO_COUNT = 3  # a lexicon entry is as reliable as a corpus word with this count
_CACHE_SIZE = 1 << 16


class ModelOovResources:
    """Cached lookups in a model's word counts, phrase table, lexicon and transliterators.

    `builtin` enables the builtin lexicon, word frequencies and transliteration weights.
    """

    def __init__(
        self,
        languages: tuple[Language, Language],
        vocabularies: tuple[Vocabulary, Vocabulary],
        table: PhraseTable,
        statistics: WordStatistics,
        settings: OovSettings,
        builtin: bool,
        preserves_meaning: bool = False,
    ) -> None:
        self.source, self.target = languages
        self.preserves_meaning = preserves_meaning
        self._source_vocabulary, self._target_vocabulary = vocabularies
        self._table, self.statistics, self.has_corpus = table, statistics, len(table) > 0
        self._use_builtin, self._use_transliteration = builtin, TRANSLITERATION in settings
        self.source_counts: dict[str, int]
        self.target_counts: dict[str, int]
        self.source_counts, self.target_counts = (
            dict(zip(vocabulary.normalized_forms, counts.tolist(), strict=True))
            for vocabulary, counts in zip(vocabularies, statistics[:2], strict=True)
        )
        # The vocabulary is sorted by frequency, so the most frequent word with letters decides.
        scripts = map(
            detect_script, self._target_vocabulary.normalized_forms[len(RESERVED_FORMS) :]
        )
        self.target_script = self.target.script.upper() or next(filter(None, scripts), "")
        self.lexicon = load_builtin_lexicon(*languages) if builtin and LEXICON in settings else None
        self._lexicon_attestations = np.full(  # by target word ID; -1 until computed
            len(self.lexicon.target_words) if self.lexicon else 0, -1, np.int8
        )
        self._transliteration_cache: dict[str, list[ScoredTranslation]] = {}
        self._builtin_frequencies = (
            load_builtin_frequencies(self.target) if builtin else WordFrequencies.from_counts({})
        )
        self._get_builtin_count = functools.lru_cache(_CACHE_SIZE)(
            self._builtin_frequencies.get_count
        )
        self._get_cached_translations = functools.lru_cache(_CACHE_SIZE)(self._look_up_translations)
        self._transliterators: dict[Language, WordTransliterator] = {}

    @cached_property
    def _source_counts_with_lexicon(self) -> dict[str, int]:
        """The source word counts, plus a pseudo-count for each single-word lexicon entry."""
        counts = self.source_counts.copy()
        for word in self.lexicon.list_single_word_entries() if self.lexicon else ():
            counts[word] = counts.get(word, 0) + _LEXICON_PSEUDO_COUNT
        return counts

    @cached_property
    def _target_frequencies(self) -> WordFrequencies:
        return WordFrequencies.from_counts(self.target_counts)

    def get_transliterator(self, source: Language) -> WordTransliterator:
        """Return the transliterator from `source` into the target script.

        The mined character model is used only if `source` is the model's source language.
        """
        if source not in self._transliterators:
            mined_models = (
                [self.statistics.mined_model]
                if self.statistics.mined_model and source is self.source
                else []
            )
            arguments = source, self.target, mined_models, [self._target_frequencies]
            self._transliterators[source] = (
                load_builtin_transliterator(*arguments)
                if self._use_builtin
                else WordTransliterator(*arguments, mix_rules=True)
            )
        return self._transliterators[source]

    def get_source_count(self, word: str) -> int:
        """Return the corpus count of the source `word`, plus its lexicon pseudo-count."""
        return self._source_counts_with_lexicon.get(word, 0)

    def get_target_count(self, word: str) -> int:
        """Return the corpus count of the target `word`, plus its builtin frequency."""
        return self.target_counts.get(word, 0) + self._get_builtin_count(word)

    def get_attestation(self, word: str) -> int:
        """Return IN_CORPUS, IN_BUILTIN_FREQUENCIES or UNATTESTED for a normalized target `word`."""
        if self.target_counts.get(word):
            return IN_CORPUS
        return IN_BUILTIN_FREQUENCIES if self._get_builtin_count(word) else UNATTESTED

    def get_lexicon_attestations(self, word_ids: Array) -> Array:
        """Return the attestation of each of `word_ids`, IDs in the lexicon's target vocabulary."""
        assert self.lexicon is not None
        if len(uncached_ids := word_ids[self._lexicon_attestations[word_ids] < 0]):
            forms = [self.lexicon.target_words[index].lower() for index in uncached_ids.tolist()]
            in_corpus = np.fromiter(map(bool, map(self.target_counts.get, forms)), bool)
            fallbacks = np.where(
                self._builtin_frequencies.get_counts(forms), IN_BUILTIN_FREQUENCIES, UNATTESTED
            )
            self._lexicon_attestations[uncached_ids] = np.where(in_corpus, IN_CORPUS, fallbacks)
        attestations: Array = self._lexicon_attestations[word_ids]
        return attestations

    def get_translations(self, words: Sequence[str]) -> Sequence[ScoredTranslation]:
        """Return the top translations of the source phrase `words`, best first.

        The lexicon takes precedence if the phrase table lacks the phrase, or it is a rare word.
        """
        return self._get_cached_translations(tuple(words))

    def _look_up_translations(self, words: tuple[str, ...]) -> list[ScoredTranslation]:
        source_ids = list(map(self._source_vocabulary.get_id, words))
        table_translations = get_top_translations(
            self._table, source_ids, self._target_vocabulary.normalized_forms, _MAX_TRANSLATIONS
        )
        is_rare = len(words) == 1 and self.source_counts.get(words[0], 0) < _LEXICON_PSEUDO_COUNT
        if self.lexicon and (is_rare or not table_translations):
            return self.lexicon.get_translations(words, _MAX_TRANSLATIONS) or table_translations
        return table_translations

    def get_transliterations(self, word: str) -> Sequence[ScoredTranslation]:
        """Return the top transliterations of `word`, best first."""
        return self.transliterate_words([word])[0]

    def _detect_language(self, word: str) -> Language | None:
        """Return the source or a third language, by the script of `word`; None for the target's."""
        if has_script_letters(word, self.source):
            return self.source if is_word_in_script(self.source, word) else None
        if has_script_letters(word, self.target):
            return None
        return next(
            (
                candidate
                for candidate in map(get_language, list_language_codes())
                if has_script_letters(word, candidate)
            ),
            None,
        )

    def transliterate_words(self, words: Sequence[str]) -> list[list[ScoredTranslation]]:
        """Return the top transliterations of each of `words`; empty lists if disabled."""
        if len(cache := self._transliteration_cache) > _CACHE_SIZE:
            cache = self._transliteration_cache = {}
        words_by_language = defaultdict(list)
        for word in dict.fromkeys(words) if self._use_transliteration else ():
            if word not in cache and (source := self._detect_language(word)):
                words_by_language[source].append(word)
        for source, uncached_words in words_by_language.items():
            nbest_lists = self.get_transliterator(source).transliterate(
                uncached_words,
                _MAX_TRANSLITERATIONS,
                _TRANSLITERATION_CANDIDATE_COUNT,
                _MIN_TRANSLITERATION_PROBABILITY,
                self.preserves_meaning,
            )
            for word, nbest in zip(uncached_words, nbest_lists, strict=True):
                cache[word] = [ScoredTranslation((text,), score) for text, score in nbest]
        return [cache.get(word, []) for word in words]
