"""Translation options from corrections, scored approximately as if they were training data.

At lookup time, their counts are combined with the phrase table's, and the language models are
interpolated, per phrase, with a cache model of the corrections' target text.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from tarjuma.data.corpus.cleaning import MAX_TOKENS
from tarjuma.engines.base import Correction
from tarjuma.engines.phrase_based.adaptation.phrase_index import (
    MAX_INDEXED_PHRASE_LENGTH,
    PhraseIndex,
    hash_forms,
    hash_phrases,
)
from tarjuma.engines.phrase_based.adaptation.table_counts import PhraseTableCounts
from tarjuma.engines.phrase_based.adaptation.word_alignment import (
    align_with_model,
    align_with_new_aligner,
)
from tarjuma.engines.phrase_based.default_weights import LANGUAGE_MODEL
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.option_collection import preorder_source
from tarjuma.engines.phrase_based.phrase_filters import (
    add_protected_values,
    mask_unaligned_oov_words,
)
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.phrase_based.tokenization import tokenize_source
from tarjuma.engines.results import LEARNED
from tarjuma.linguistics.polarity import compare_polarity
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_sorted,
    unpack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.smt.phrases.scoring import compute_reordering_scores
from tarjuma.smt.phrases.table import PHRASE_FEATURES
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.tokenizer import Token, get_tokenizer
from tarjuma.text.truecaser import mark_sentence_starts
from tarjuma.text.vocabulary import UNKNOWN_ID

_MIN_PAIRS_TO_TRAIN_ALIGNER = 200
_MIN_SEED_PROBABILITY, _MIN_SEED_COUNT = 0.1, 2  # for a word pair to seed that aligner
_MAX_OPTIONS_PER_PHRASE = 5
_CORRECTION_WEIGHT = 2.0  # of an occurrence in a correction, relative to the training corpus
_DISCOUNT = 0.9  # subtracted from each phrase pair's count
_CACHE_PRIOR_TOKENS = 10
_CACHE_DECAY = 0.2  # a probability factor for each word of a phrase after its first
_OOV_CONTEXT_COST = 2.0  # nats that a language model's OOV word costs the words after it


def _permute_links(links: Ragged, sources: Ragged, order: Array) -> Ragged:
    """Return `links` for the pre-ordered `sources`, which have token `order[p]` at position p."""
    tokens, values = (
        sources.offsets[links.compute_row_indices()] + links.values[:, 0],
        links.values.copy(),
    )
    values[:, 0] += np.argsort(order)[tokens] - tokens
    return Ragged(values, links.offsets)


def _hash_tokens(text: EncodedText) -> Array:
    normalizer = get_tokenizer(text.language).normalizer
    forms = [normalizer.resolve(form, lambda _: 0) for form in text.normalized_forms]
    hashes: Array = hash_forms(forms)[text.form_ids.values]
    return hashes


def _select_target_forms(model: PhraseBasedModel, text: EncodedText) -> list[str]:
    """Return each token's normalized form if `model` can truecase it, else its surface form."""
    in_vocabulary = (text.get_word_ids(model.target_vocabulary) != UNKNOWN_ID).tolist()
    forms = [
        form if is_known or not any(map(str.isalpha, form)) else surface_form
        for form, surface_form, is_known in zip(
            text.normalized_forms, text.surface_forms, in_vocabulary, strict=True
        )
    ]
    texts = list(map(forms.__getitem__, text.form_ids.values.tolist()))
    lexicon = model.lexicon
    if text.language.cased and lexicon:
        for index in np.flatnonzero(mark_sentence_starts(text)).tolist():
            if texts[index].istitle() and texts[index].lower() in lexicon.target_words:
                texts[index] = texts[index].lower()  # capitalized only as the first word
    return texts


def _paraphrases_negation(model: PhraseBasedModel, source_text: str, target: list[Token]) -> bool:
    """Return whether one side has an extra negation, as in "no fee" for "free".

    The phrases of such a pair are antonyms, so it applies only as a whole sentence.
    """
    if not model.preserves_meaning:
        return False
    source = get_tokenizer(model.source).tokenize(source_text)
    return compare_polarity(source, target, model.source, model.target) is not None


@dataclass(frozen=True)
class DynamicPhraseTable:
    """An immutable table of the phrase pairs in a set of corrections for `model`."""

    model: PhraseBasedModel
    table_counts: PhraseTableCounts
    index: PhraseIndex
    correction_records: Mapping[
        Correction, tuple[int, int]
    ]  # (ID, target token count); ID -1 if not indexed
    next_correction_id: int
    token_count: int  # of the target sides

    @classmethod
    def from_model(cls, model: PhraseBasedModel) -> DynamicPhraseTable:
        """Return an empty table for `model`."""
        return cls(model, PhraseTableCounts.from_model(model), PhraseIndex.create_empty(), {}, 0, 0)

    def with_corrections(
        self, corrections: Iterable[Correction], executor: Executor
    ) -> DynamicPhraseTable:
        """Return a table of exactly `corrections`, reusing the ones that are already indexed."""
        model, index, records = self.model, self.index, {}
        new_pairs: list[tuple[list[Token], list[Token]]] = []
        for correction in corrections:
            if correction in self.correction_records:
                records[correction] = self.correction_records[correction]
                continue
            source_text = StrippedText(correction.source).plain_text
            source = tokenize_source(model, source_text)
            target = get_tokenizer(model.target).tokenize(
                StrippedText(correction.target).plain_text
            )
            records[correction] = -1, 0
            has_valid_length = all(0 < len(side) <= MAX_TOKENS for side in (source, target))
            if has_valid_length and not _paraphrases_negation(model, source_text, target):
                records[correction] = self.next_correction_id + len(new_pairs), len(target)
                new_pairs.append((source, target))
        if removed_ids := [
            self.correction_records[pair][0]
            for pair in self.correction_records.keys() - records.keys()
        ]:
            index = index.remove_corrections(removed_ids)
        if new_pairs:
            index = self._index_pairs(index, new_pairs, executor)
        next_id = self.next_correction_id + len(new_pairs)
        token_count = sum(length for _, length in records.values())
        return DynamicPhraseTable(model, self.table_counts, index, records, next_id, token_count)

    def _iter_seed_pairs(self, source_forms: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yield (index into `source_forms`, target word) for the table's frequent word pairs."""
        index_by_id = {
            self.model.source_vocabulary.get_id(form): index
            for index, form in enumerate(source_forms)
        }
        sources, targets = unpack_pair_keys(self.table_counts.word_pairs)
        min_counts = np.maximum(
            _MIN_SEED_PROBABILITY * self.table_counts.word_totals[0][sources], _MIN_SEED_COUNT
        )
        is_frequent = self.table_counts.word_pair_counts[:-1] >= min_counts
        for source, target in zip(
            sources[is_frequent].tolist(), targets[is_frequent].tolist(), strict=True
        ):
            if source in index_by_id:
                yield index_by_id[source], self.model.target_vocabulary.normalized_forms[target]

    def _index_pairs(
        self, index: PhraseIndex, pairs: Sequence[Sequence[list[Token]]], executor: Executor
    ) -> PhraseIndex:
        """Pre-order and align the tokenized `pairs`, and return `index` with their phrases."""
        model, sources = self.model, [pair[0] for pair in pairs]
        source = EncodedText.from_tokens(sources, model.source)
        target = EncodedText.from_tokens([pair[1] for pair in pairs], model.target)
        values = source.hash_protected_values(), target.hash_protected_values()
        add_protected_values(source, values[0], target, values[1])
        sides = [
            AlignedCorpusSide(text.to_word_ids(vocabulary), form_values[text.form_ids.values])
            for text, vocabulary, form_values in zip(
                (source, target),
                (model.source_vocabulary, model.target_vocabulary),
                values,
                strict=True,
            )
        ]
        order = preorder_source(
            model, list(chain.from_iterable(sources)), source, sides[0].words.values
        )[0]
        if len(pairs) < _MIN_PAIRS_TO_TRAIN_ALIGNER:
            links = _permute_links(
                align_with_model(model, (source, target), executor), source.form_ids, order
            )
        else:
            links = align_with_new_aligner(
                model, (source, target), order, self._iter_seed_pairs, executor
            )
        (word_ids, offsets), protected_values = sides[0]
        corpus = AlignedCorpus(
            AlignedCorpusSide(Ragged(word_ids[order], offsets), protected_values[order]),
            sides[1],
            links,
        )
        mask_unaligned_oov_words(corpus)
        return index.add_corrections(
            corpus,
            self.next_correction_id + np.arange(len(pairs)),
            (_hash_tokens(source)[order], _hash_tokens(target)),
            self.table_counts.compute_lexical_weights(corpus),
            _select_target_forms(model, target),
        )

    def _match_spans(
        self, token_hashes: Array, sentences: Ragged
    ) -> tuple[Array, Array, Array, Array]:
        """Return the spans of `sentences` that are indexed, as rows of (start, end, group).

        A group is a distinct source phrase. The other three arrays have, per group, its first
        occurrence in the index, its number of occurrences, and its count in the phrase table.
        """
        index, positions = self.index, np.arange(len(token_hashes))
        hashes = hash_phrases(token_hashes)
        max_lengths = np.repeat(sentences.offsets[1:], sentences.lengths) - positions
        last_offsets, starts = np.nonzero(
            np.arange(MAX_INDEXED_PHRASE_LENGTH)[:, None] < max_lengths
        )  # length - 1
        is_indexed = find_sorted(index.source_hashes, hashes[last_offsets, starts]) >= 0
        last_offsets, starts = last_offsets[is_indexed], starts[is_indexed]
        phrases, first_spans, groups = np.unique(
            hashes[last_offsets, starts], return_index=True, return_inverse=True
        )
        corpus_counts = np.zeros(hashes.shape)
        matches = self.model.table.find_matches(sentences)
        match_starts, match_ends, nodes = matches[
            matches[:, 1] - matches[:, 0] <= MAX_INDEXED_PHRASE_LENGTH
        ].T
        corpus_counts[match_ends - match_starts - 1, match_starts] = (
            self.table_counts.source_phrase_counts[nodes]
        )
        group_starts = index.source_hashes.searchsorted(phrases)
        group_ends = index.source_hashes.searchsorted(phrases, "right")
        spans = np.column_stack([starts, starts + last_offsets + 1, groups])
        return (
            spans,
            group_starts,
            group_ends - group_starts,
            corpus_counts[last_offsets[first_spans], starts[first_spans]],
        )

    def _compute_lm_gains(
        self, targets: Ragged, counts: Array, added_words: Sequence[str]
    ) -> tuple[Array, Array]:
        """Return each target phrase's weighted gain from the cache, and its expected corpus count.

        `counts` are those of `targets` in the corrections. `added_words` extend the vocabulary.
        """
        model, gains, expected_counts = self.model, np.zeros(len(counts)), np.zeros(len(counts))
        cache_scores = np.log((counts - _DISCOUNT) / (self.token_count + _CACHE_PRIOR_TOKENS))
        cache_scores += (targets.lengths - 1) * np.log(_CACHE_DECAY)
        for lm in model.decoder.models:
            if lm.feature in (LANGUAGE_MODEL, BUILTIN_LM_FEATURE):
                added_symbols = (
                    {lm.feature: lm.look_up_oov_symbols(added_words)}
                    if lm.look_up_oov_symbols
                    else {}
                )
                symbols = Ragged(lm.map_to_symbols(targets.values, added_symbols), targets.offsets)
                scores = lm.ngrams.score(symbols, add_boundaries=False)
                oov_counts = Ragged(symbols.values == UNKNOWN_ID, symbols.offsets).sum_rows()
                gain = np.logaddexp(0, cache_scores - scores) + _OOV_CONTEXT_COST * oov_counts
                gains += model.weights[lm.feature] * gain
                if lm.feature == LANGUAGE_MODEL:
                    expected_counts = np.exp(scores) * self.table_counts.word_totals[1].sum()
        return gains, expected_counts

    def add_options(
        self, table_options: TranslationOptionBatch, source: SourceBatch
    ) -> TranslationOptionBatch:
        """Return `table_options` and the options that the corrections give for `source`."""
        index, text, order = self.index, source.text, source.order
        sentences, vocabulary = source.preordered_ids, source.target_vocabulary
        spans, group_starts, source_counts, corpus_counts = self._match_spans(
            _hash_tokens(text)[order], sentences
        )
        occurrences = index.occurrences.take(concatenate_ranges(group_starts, source_counts))
        groups = np.repeat(np.arange(len(source_counts)), source_counts)

        # An entry is a distinct phrase pair. Its latest occurrence represents it and breaks ties.
        keys = occurrences["target"] + groups.astype(np.uint64)
        _, entries, counts = np.unique(keys, return_inverse=True, return_counts=True)
        latest = np.zeros(len(counts), np.int64)
        np.maximum.at(latest, entries, np.arange(len(occurrences)))
        pruning_scores = np.log(counts) + 0.1 * occurrences["lexical"][latest].sum(axis=1)
        ranking = np.lexsort((-latest, -pruning_scores, groups[latest]))
        sizes = np.bincount(groups[latest], minlength=len(source_counts))
        top_entries = ranking[
            concatenate_ranges(
                compute_offsets(sizes)[:-1], np.minimum(sizes, _MAX_OPTIONS_PER_PHRASE)
            )
        ]
        pairs, pair_groups = occurrences.take(latest[top_entries]), groups[latest[top_entries]]

        targets, links = self._get_target_phrases(pairs, vocabulary.get_id)
        target_counts = index.target_hashes.searchsorted(pairs["target"], "right")
        target_counts -= index.target_hashes.searchsorted(pairs["target"])
        gains, expected_counts = self._compute_lm_gains(
            targets, counts[top_entries], vocabulary.added_words
        )
        pair_counts = _CORRECTION_WEIGHT * (counts[top_entries] - _DISCOUNT)
        inverse = np.log(pair_counts / (_CORRECTION_WEIGHT * target_counts + expected_counts))
        direct = np.log(
            pair_counts / (_CORRECTION_WEIGHT * source_counts + corpus_counts)[pair_groups]
        )
        columns = inverse, pairs["lexical"][:, 0], direct, pairs["lexical"][:, 1], gains
        options = TranslationOptionBatch(
            spans=spans,
            group_offsets=compute_offsets(np.minimum(sizes, _MAX_OPTIONS_PER_PHRASE)),
            targets=targets,
            link_masks=links,
            feature_names=(*PHRASE_FEATURES, LEARNED),
            features=np.column_stack(columns).astype(np.float32),
            reordering=compute_reordering_scores(occurrences, entries, len(counts))[top_entries],
            origins=np.full(len(source_counts), LEARNED, object),
        )
        return merge_options([table_options, options])

    def _get_target_phrases(
        self, occurrences: Array, get_target_id: Callable[[str], int]
    ) -> tuple[Ragged, Array]:
        """Return the target word IDs of `occurrences`, and each word's uint16 link mask."""
        lengths = occurrences["target_length"].astype(np.int64)
        token_indices = concatenate_ranges(occurrences["target_start"], lengths)
        unique_indices, inverse = np.unique(token_indices, return_inverse=True)
        texts = list(map(self.index.target_texts.__getitem__, unique_indices.tolist()))
        id_by_text = {text: get_target_id(text) for text in dict.fromkeys(texts)}
        ids = np.fromiter(map(id_by_text.__getitem__, texts), np.int32, len(texts))
        tokens = self.index.target_tokens[token_indices]
        shifts = (tokens["first_link"] - np.repeat(occurrences["source_start"], lengths)).clip(
            0, MAX_INDEXED_PHRASE_LENGTH
        )
        links = (tokens["links"] << shifts).astype(np.uint16)
        return Ragged(ids[inverse], compute_offsets(lengths)), links
