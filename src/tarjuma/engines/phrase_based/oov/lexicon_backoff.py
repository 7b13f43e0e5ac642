"""Back-off to the lexicon: its translation options, and its feature on phrase table options."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.oov.resources import (
    IN_BUILTIN_FREQUENCIES,
    UNATTESTED,
    ModelOovResources,
)
from tarjuma.linguistics.lexicon.table import Lexicon
from tarjuma.runtime.arrays import Array, Ragged, find_sorted, pack_pair_keys
from tarjuma.smt.decoder.copy_options import get_uncovered_mask
from tarjuma.smt.decoder.permutation import SourcePermutation
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH
from tarjuma.text.encoded_text import EncodedText

_MAX_CORPUS_COUNT = 30  # more frequent words get no lexicon options
_IN_CORPUS_OFFSET = 0.3  # added to the log count of a phrase that the phrase table has


class LexiconMatches(NamedTuple):
    """The lexicon entries that match one batch, in decoding order."""

    options: TranslationOptionBatch
    source_ids: Array  # int32[tokens]: IDs in the lexicon's source vocabulary
    in_lexicon: Array  # bool[tokens]: the lexicon has a single-word entry for the token
    is_deletable: Array  # bool[tokens]: see Lexicon.find_deletable_tokens
    word_pairs: Array  # int64, sorted: keys of (source word ID, ID of a word of its translations)

    @classmethod
    def from_text(
        cls,
        lexicon: Lexicon,
        resources: ModelOovResources,
        text: EncodedText,
        get_target_id: Callable[[str], int],
        permutation: SourcePermutation,
    ) -> LexiconMatches:
        """Match all entries of `lexicon` in `text`, and reorder the matches by `permutation`.

        `get_target_id` maps a target word to its ID in the batch's target vocabulary.
        """
        source_ids, offsets = text.to_word_ids(lexicon.source_words)
        matches = lexicon.collect_options(Ragged(source_ids, offsets))
        lexicon_ids, inverse = np.unique(matches.targets.values, return_inverse=True)
        texts = map(lexicon.target_words.__getitem__, lexicon_ids.tolist())
        target_ids = np.fromiter(map(get_target_id, texts), np.int32, len(lexicon_ids))[inverse]
        (starts, ends), option_indices = (
            matches.get_span_bounds().T,
            matches.targets.compute_row_indices(),
        )
        word_pairs = np.sort(
            pack_pair_keys(source_ids[starts[option_indices]], target_ids)[
                (ends - starts == 1)[option_indices]
            ]
        )
        attestations = resources.get_lexicon_attestations(lexicon_ids)[inverse]
        options = replace(
            matches, targets=Ragged(target_ids, matches.targets.offsets)
        ).with_features(
            unseen_words=np.bincount(
                option_indices, attestations >= IN_BUILTIN_FREQUENCIES, len(starts)
            ),
            unlisted_words=np.bincount(option_indices, attestations == UNATTESTED, len(starts)),
            lexicon_phrase=ends - starts - 1,
        )
        options, source_ids = permutation.permute_options(options), source_ids[permutation.order]
        is_deletable = lexicon.find_deletable_tokens(Ragged(source_ids, offsets))
        return cls(
            options,
            source_ids,
            ~get_uncovered_mask(options, len(source_ids)),
            is_deletable,
            word_pairs,
        )

    def select_backoff_options(
        self, table_options: TranslationOptionBatch, token_counts: Array, compete: bool
    ) -> TranslationOptionBatch:
        """Return the lexicon's options for spans that are rare in or absent from the corpus.

        `token_counts` has each token's corpus count. The count of a span of `table_options` is
        estimated as the lower count of its first and last token. Without `compete`, only spans
        absent from `table_options` get an option, and only one.
        """
        starts, ends, _ = self.options.spans.T
        table_spans = np.sort(pack_pair_keys(*table_options.spans.T[:2]))
        span_counts = np.maximum(np.minimum(token_counts[starts], token_counts[ends - 1]), 1)
        span_counts[find_sorted(table_spans, pack_pair_keys(starts, ends)) < 0] = 0
        keep_mask = span_counts <= _MAX_CORPUS_COUNT * compete
        options = self.options.copy_groups_per_span(
            self.options.spans[keep_mask], None if compete else 1
        )
        span_values = (np.log1p(span_counts) + (span_counts > 0) * _IN_CORPUS_OFFSET)[keep_mask]
        return options.with_features(
            known_in_lexicon=span_values.repeat(np.diff(options.group_offsets))
        )

    def add_confirmed_feature(self, options: TranslationOptionBatch) -> TranslationOptionBatch:
        """Return `options` with the feature `confirmed`.

        It counts the target words that the lexicon lists for their first linked source token.
        """
        option_indices, (starts, ends) = (
            options.targets.compute_row_indices(),
            options.get_span_bounds().T,
        )
        token_indices = np.minimum(
            starts[option_indices] + options.get_first_link_positions(), ends[option_indices] - 1
        )
        linked_pairs = pack_pair_keys(self.source_ids[token_indices], options.targets.values)
        is_confirmed = (find_sorted(self.word_pairs, linked_pairs) >= 0) & (options.link_masks > 0)
        return options.with_features(
            confirmed=np.bincount(option_indices, is_confirmed, len(options.features))
        )


def extend_over_deletable_tokens(
    options: TranslationOptionBatch, is_deletable: Array
) -> TranslationOptionBatch:
    """Return the `options` that follow a deletable token, extended left to cover that token.

    `is_deletable` is bool[tokens]. A token is deleted in this way since no option may be empty.
    """
    starts, ends, _ = options.spans.T
    spans = options.spans[
        (starts > 0) & is_deletable[starts - 1] & (ends - starts < MAX_PHRASE_LENGTH)
    ]
    extended_options = options.copy_groups_per_span(spans - np.array([1, 0, 0]))
    return replace(extended_options, link_masks=extended_options.link_masks << 1).with_features(
        dropped_words=np.ones(len(extended_options.features))
    )
