"""The default word aligner: an HMM over stems, with priors from cognates, tags and dictionaries."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.cognates import compute_phonetic_similarity, pack_phonetic_keys
from tarjuma.linguistics.tagging.tagger import load_builtin_tagger
from tarjuma.linguistics.tagging.tagsets import UPOS
from tarjuma.runtime.arrays import Array, Ragged, find_sorted, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.storage.model_file import ArrayStore
from tarjuma.smt.alignment_models.joint_e_step import JUMP_CLASS_COUNT
from tarjuma.smt.alignment_models.joint_training import (
    AlignerSettings,
    AlignerTables,
    AlignmentPriors,
    BidirectionalAlignment,
)
from tarjuma.smt.alignment_models.partitioned_training import (
    align_partitioned_with_tables,
    train_and_align_partitioned,
)
from tarjuma.smt.alignment_models.posteriors import JUMP_OFFSET
from tarjuma.smt.alignment_models.stems import assign_stem_ids
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID, Vocabulary

type DictionaryLookup = Callable[[Sequence[str]], Iterable[tuple[int, str]]]
"""Maps normalized source words to (index of a source word, normalized translation) pairs."""

type BitextTags = Sequence[Ragged | None]
"""The UPOS tags of the source and of the target side; None for an untagged side."""

_COGNATE_PSEUDO_COUNTS = np.array([0, 0.01, 0.1, 0.5, 1], np.float32)  # by phonetic similarity
_DICTIONARY_PSEUDO_COUNT = 1
_FIRST_WORD_CLASS = 1 + len(UPOS)  # from this class on, each frequent word is a class by itself
_VALUE_STEM_COUNT = 61  # protected values are hashed to these stems, so that equal numbers match


@functools.lru_cache(4)
def _stem_vocabulary(vocabulary: Vocabulary) -> tuple[list[str], Array, Array, dict[str, int]]:
    """Return the words, their stem ids, each stem's first word index, and the id of each stem.

    The words are those of `vocabulary`, followed by the placeholders for protected values.
    """
    words = [
        *vocabulary.normalized_forms,
        *(f"value {index}" for index in range(_VALUE_STEM_COUNT)),
    ]
    stem_index = dict[str, int]()
    stems = assign_stem_ids(words, stem_index)
    return words, stems, np.unique(stems, return_index=True)[1], stem_index


def tag_with_builtin_taggers(texts: Sequence[EncodedText], executor: Executor) -> BitextTags:
    """Return the tags of each of `texts` from its language's built-in tagger, if there is one."""
    taggers = [load_builtin_tagger(text.language) for text in texts]
    return [
        tagger.tag(text, executor) if tagger else None
        for tagger, text in zip(taggers, texts, strict=True)
    ]


def permute_source_side(
    order: Array, texts: Sequence[EncodedText], tags: BitextTags
) -> tuple[tuple[EncodedText, EncodedText], BitextTags]:
    """Return `texts` and `tags` with source token order[p] moved to position p."""
    (source, target), (source_tags, target_tags) = texts, tags
    permuted_source = replace(source, form_ids=source.form_ids.permute_values(order))
    return (permuted_source, target), [
        source_tags and source_tags.permute_values(order),
        target_tags,
    ]


class _WordAlignerSide(NamedTuple):
    """One language's text as input to the alignment models."""

    stems: Ragged
    classes: Array  # uint8[tokens]
    stem_by_word: dict[str, int]  # only for the normalized forms whose stem occurs in the text
    phonetic_keys: Array  # int64[stems]: packed, of each stem's most frequent word

    @classmethod
    def from_text(
        cls, text: EncodedText, vocabulary: Vocabulary, tags: Ragged | None
    ) -> _WordAlignerSide:
        word_ids = text.get_word_ids(vocabulary)
        ranks = word_ids - len(RESERVED_FORMS)
        is_frequent = (ranks >= 0) & (ranks < JUMP_CLASS_COUNT - _FIRST_WORD_CLASS)
        classes = np.where(is_frequent, ranks + _FIRST_WORD_CLASS, 0).astype(np.uint8)
        classes = classes[text.form_ids.values]
        if tags:
            classes = np.where(classes > 0, classes, tags.values + 1)

        oov_forms, values = np.flatnonzero(word_ids == UNKNOWN_ID), text.hash_protected_values()
        words, stems, first_words, stem_index = _stem_vocabulary(vocabulary)
        oov_words = [text.normalized_forms[form] for form in oov_forms.tolist()]
        oov_stems = assign_stem_ids(oov_words, stem_index.copy())
        unique_stems, first_indices = np.unique(oov_stems, return_index=True)
        first_words = np.append(
            first_words, len(words) + first_indices[unique_stems >= len(first_words)]
        )
        word_ids[oov_forms] = len(words) + np.arange(len(oov_forms))
        word_ids[values != 0] = len(vocabulary) + values[values != 0] % _VALUE_STEM_COUNT
        words, stems = words + oov_words, np.append(stems, oov_stems)

        # Only the stems that occur in `text` are processed, so that aligning one pair is fast.
        sentences = text.form_ids.map_values(stems[word_ids])
        phonetic_keys = np.zeros(len(first_words), np.int64)
        stem_occurs = np.bincount(sentences.values, minlength=len(first_words)) > 0
        phonetic_keys[stem_occurs] = pack_phonetic_keys(
            [words[index] for index in first_words[stem_occurs].tolist()]
        )
        used_ids = np.flatnonzero(stem_occurs[stems])
        stem_by_word = dict(
            zip(map(words.__getitem__, used_ids.tolist()), stems[used_ids].tolist(), strict=True)
        )
        return cls(sentences, classes, stem_by_word, phonetic_keys)


def _build_priors(
    source: _WordAlignerSide, target: _WordAlignerSide, dictionaries: Sequence[DictionaryLookup]
) -> AlignmentPriors:
    words, stems = list(source.stem_by_word), list(source.stem_by_word.values())
    stem_pairs = [
        (stems[index], target.stem_by_word[translation])
        for look_up in (enumerate, *dictionaries)  # `enumerate` translates each word as itself
        for index, translation in look_up(words)
        if translation in target.stem_by_word
    ]
    entry_keys = np.unique(pack_pair_keys(*np.array(stem_pairs, np.int32).reshape(-1, 2).T))
    phonetic_keys = source.phonetic_keys, target.phonetic_keys

    def compute_pseudo_counts(pairs: Array) -> Array:
        counts: Array = _COGNATE_PSEUDO_COUNTS.take(
            compute_phonetic_similarity(pairs, *phonetic_keys), mode="clip"
        )
        has_entry = np.zeros(len(phonetic_keys[0]), bool)
        has_entry[unpack_pair_keys(entry_keys)[0]] = True
        candidates = np.flatnonzero(has_entry[pairs >> 32])
        counts[candidates[find_sorted(entry_keys, pairs[candidates]) >= 0]] = (
            _DICTIONARY_PSEUDO_COUNT
        )
        return counts

    return AlignmentPriors(source.classes, target.classes, compute_pseudo_counts)


def _prepare_inputs(
    texts: Sequence[EncodedText],
    vocabularies: Sequence[Vocabulary],
    dictionaries: Sequence[DictionaryLookup],
    tags: BitextTags | None,
    executor: Executor,
) -> tuple[Ragged, Ragged, AlignmentPriors]:
    """Return the source stem ids, the target stem ids, and the priors over them."""
    source, target = map(
        _WordAlignerSide.from_text,
        texts,
        vocabularies,
        tags or tag_with_builtin_taggers(texts, executor),
        strict=True,
    )
    priors = _build_priors(source, target, dictionaries)
    return (
        executor.memory.spill_to_disk(source.stems),
        executor.memory.spill_to_disk(target.stems),
        priors,
    )


@dataclass(frozen=True)
class WordAligner:
    """A trained word aligner. Every sentence of its input must have 1 to MAX_LENGTH tokens."""

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    tables: AlignerTables

    @classmethod
    def train(
        cls,
        texts: tuple[EncodedText, EncodedText],
        vocabularies: tuple[Vocabulary, Vocabulary],
        executor: Executor,
        dictionaries: Sequence[DictionaryLookup] = (),
        settings: AlignerSettings | None = None,
        tags: BitextTags | None = None,
        initial_tables: AlignerTables | None = None,
    ) -> tuple[WordAligner, BidirectionalAlignment]:
        """Return an aligner trained on `texts`, and its alignment of them.

        The word pairs of `dictionaries` get pseudo-counts. `tags` defaults to the output of the
        built-in taggers. `initial_tables` is as for `train_and_align_partitioned`.
        """
        source, target, priors = _prepare_inputs(texts, vocabularies, dictionaries, tags, executor)
        alignment = train_and_align_partitioned(
            source, target, settings or AlignerSettings(), executor, priors, initial_tables
        )
        return cls(*vocabularies, alignment.tables), alignment

    def align(
        self,
        texts: tuple[EncodedText, EncodedText],
        executor: Executor,
        dictionaries: Sequence[DictionaryLookup] = (),
        tags: BitextTags | None = None,
    ) -> BidirectionalAlignment:
        """Return the alignment of `texts` with fixed tables. The arguments are as for `train`."""
        vocabularies = self.source_vocabulary, self.target_vocabulary
        source, target, priors = _prepare_inputs(texts, vocabularies, dictionaries, tags, executor)
        return align_partitioned_with_tables(self.tables, source, target, executor, priors)

    @classmethod
    def from_vocabularies(
        cls, source_vocabulary: Vocabulary, target_vocabulary: Vocabulary
    ) -> WordAligner:
        """Return an untrained aligner, which uses only the priors and prefers monotone links."""
        jumps = np.tile(1000 / (1 + abs(np.arange(SIMD_LANES) - JUMP_OFFSET - 1)) ** 4, (2, 1))
        empty = np.zeros(0, np.float32)
        tables = AlignerTables(
            np.zeros(0, np.int64), empty.reshape(0, 2), empty, empty, jumps.astype(np.float32)
        )
        return cls(source_vocabulary, target_vocabulary, tables)

    @classmethod
    def from_arrays(
        cls, store: ArrayStore, source_vocabulary: Vocabulary, target_vocabulary: Vocabulary
    ) -> WordAligner:
        """Return the aligner whose tables are the arrays in `store`."""
        return cls(source_vocabulary, target_vocabulary, AlignerTables.from_arrays(store))
