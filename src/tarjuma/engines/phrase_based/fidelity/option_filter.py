"""The option provider that removes phrase table entries that come from bad word alignments."""

from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.fidelity.word_classes import ONE_BIT, WordClasses, WordFlag
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, concatenate_ranges
from tarjuma.smt.decoder.translation_options import PHRASE_TABLE_ORIGIN, TranslationOptionBatch
from tarjuma.text.language import Language, are_related
from tarjuma.text.vocabulary import UNKNOWN_ID, Vocabulary

# Below this direct log probability, function words and content words do not translate each other.
_MIN_CLASS_CHANGE_SCORE = -3.0


class _Phrases(NamedTuple):
    """A value per phrase. A mask is over the positions of the source span that words link to."""

    flags: Array  # the union of the words' WordFlag
    numbers: Array
    units: Array
    word_mask: Array
    content_mask: Array
    literal_mask: Array
    unlinked_content_count: Array
    consonants: Array  # the packed phonetic key of a one-word phrase, else 0

    @classmethod
    def from_words(cls, phrases: Ragged, links: Array, classes: WordClasses) -> _Phrases:
        """Summarize the non-empty `phrases` of word ids, whose words have the masks `links`."""
        word_ids, starts = phrases.values, phrases.offsets[:-1]
        flags = classes.classify(word_ids)
        masks = (
            links * _has_flag(flags, flag)
            for flag in (WordFlag.WORD, WordFlag.CONTENT, WordFlag.LITERAL)
        )
        columns = flags, classes.numbers[word_ids], classes.units[word_ids], *masks
        is_unlinked = _has_flag(flags, WordFlag.CONTENT) & (links == 0)
        return cls._make([
            *(np.bitwise_or.reduceat(column, starts) for column in columns),
            np.add.reduceat(is_unlinked, starts, dtype=np.int32),
            classes.consonants[word_ids[starts]] * (phrases.lengths == 1),
        ])  # fmt: skip


def _has_flag(flags: Array, flag: WordFlag) -> Array:
    has_flag: Array = flags & flag.value > 0
    return has_flag


def _find_changed_quantities(source: _Phrases, target: _Phrases) -> Array:
    """Return bool[options]: a number word or a unit differs. "One" may stand for an article."""
    added, dropped = target.numbers & ~source.numbers, source.numbers & ~target.numbers
    is_changed: Array = (added & ~ONE_BIT != 0) & (
        _has_flag(target.flags, WordFlag.NUMBER_WORD) | (source.numbers != 0)
    )
    is_changed |= (dropped & ~ONE_BIT != 0) & _has_flag(source.flags, WordFlag.NUMBER_WORD)
    is_changed |= (source.units != 0) & (target.units != 0) & (source.units & target.units == 0)
    return is_changed


def _find_changed_content(source: _Phrases, target: _Phrases, is_improbable: Array) -> Array:
    """Return bool[options]: a content word is deleted, or invented from no content word."""
    deleted_count = np.bitwise_count(source.content_mask & ~target.word_mask)
    is_changed: Array = deleted_count > target.unlinked_content_count
    is_source_lexical, is_target_lexical = (
        _has_flag(side.flags, WordFlag.LEXICAL) for side in (source, target)
    )
    is_changed |= is_target_lexical & (source.word_mask == 0)
    is_changed |= (target.content_mask != 0) & (target.content_mask & source.word_mask == 0)
    is_changed |= is_improbable & ~is_source_lexical & _has_flag(target.flags, WordFlag.CONTENT)
    is_changed |= is_improbable & ~is_target_lexical & _has_flag(source.flags, WordFlag.CONTENT)
    return is_changed


def _find_truncated_cognates(source: _Phrases, target: _Phrases) -> Array:
    """Return bool[options]: the target word's consonants are a proper prefix of the source's."""
    bit_counts = (np.frexp(target.consonants)[1].astype(np.int64) + 3) // 4 * 4
    difference = source.consonants ^ target.consonants
    is_prefix = (difference != 0) & (difference & ((1 << bit_counts) - 1) == 0)
    is_truncated: Array = is_prefix & (target.consonants != 0) & (source.content_mask != 0)
    return is_truncated


class OptionFilter:
    """An `OptionProvider` for one model. It may leave tokens uncovered, for the OOV handler."""

    def __init__(
        self, languages: tuple[Language, Language], vocabularies: tuple[Vocabulary, Vocabulary]
    ) -> None:
        self._source_classes, self._target_classes = (
            WordClasses(language, vocabulary.normalized_forms)
            for language, vocabulary in zip(languages, vocabularies, strict=True)
        )
        self._are_related = are_related(*languages)

    def _summarize_spans(self, options: TranslationOptionBatch, word_ids: Array) -> _Phrases:
        """Return the source phrase of each option. Spans that share a group have equal words."""
        bounds = np.tile([0, 1], (len(options.origins), 1))
        bounds[options.spans[:, 2]] = options.spans[:, :2]
        starts, lengths = bounds[:, 0], bounds[:, 1] - bounds[:, 0]
        positions = concatenate_ranges(starts, lengths)
        phrases = _Phrases.from_words(
            Ragged(word_ids[positions], compute_offsets(lengths)),
            (1 << positions - starts.repeat(lengths)).astype(np.uint16),
            self._source_classes,
        )
        sizes = np.diff(options.group_offsets)
        return _Phrases._make(column.repeat(sizes) for column in phrases)

    def __call__(
        self, options: TranslationOptionBatch, batch: SourceBatch, /
    ) -> TranslationOptionBatch:
        """Return `options` without the table entries that invent or drop something."""
        if not len(options.spans):
            return options
        source = self._summarize_spans(options, batch.preordered_ids.values)
        word_ids, offsets = options.targets
        word_ids = np.where(word_ids < len(self._target_classes.flags), word_ids, UNKNOWN_ID)
        target = _Phrases.from_words(
            Ragged(word_ids, offsets), options.link_masks, self._target_classes
        )
        scores = options.features[:, options.feature_names.index("phrase_direct")]
        # Symbols are copied. A phrase would output two literals in source order, whatever roles.
        is_bad = _has_flag(target.flags, WordFlag.SYMBOL)
        is_bad |= np.bitwise_count(source.literal_mask) > 1
        is_bad |= _find_changed_quantities(source, target)
        is_bad |= _find_changed_content(source, target, scores < _MIN_CLASS_CHANGE_SCORE)
        if self._are_related:
            is_bad |= _find_truncated_cognates(source, target)
        is_bad &= (options.origins == PHRASE_TABLE_ORIGIN).repeat(np.diff(options.group_offsets))
        return options.filter_options(~is_bad)
