"""Translation options, the decoder's input: scored target phrases for source spans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, concatenate_ranges
from tarjuma.runtime.storage.model_file import check_invariant, check_scores
from tarjuma.smt.phrases.table import PhraseTable

PHRASE_TABLE_ORIGIN = "phrase table"


@dataclass(frozen=True)
class TranslationOptionBatch:
    """The translation options of a batch of sentences, whose tokens are indexed consecutively.

    Each span refers to a non-empty group of options. Spans may share a group, and several spans
    may cover the same tokens.
    """

    spans: Array  # int[spans, 3]: start token, end token (exclusive), group index
    group_offsets: Array  # int64[groups + 1]: the options of each group
    targets: Ragged  # int32 word ids of each option; ids beyond the vocabulary are batch-local
    link_masks: (
        Array  # uint16, parallel to targets.values: bit k links the word to token k of the span
    )
    feature_names: tuple[str, ...]
    features: Array  # float32[options, features]
    reordering: Array  # float32[options, 6]: as in PhraseTable
    origins: Array  # object[groups]: the name of each group's option provider

    def select_spans(self, spans: Array) -> TranslationOptionBatch:
        """Return the options of `spans` only, without the groups that they do not refer to."""
        new_spans = spans.copy()
        groups, new_spans[:, 2] = np.unique(spans[:, 2], return_inverse=True)
        return self._select_groups(new_spans, groups)

    def copy_groups_per_span(
        self, spans: Array, max_group_size: int | None = None
    ) -> TranslationOptionBatch:
        """Return the options of `spans` only, with a separate copy of its group for each span.

        Each copy is truncated to its first `max_group_size` options.
        """
        new_spans = spans.copy()
        new_spans[:, 2] = np.arange(len(spans))
        return self._select_groups(new_spans, spans[:, 2], max_group_size)

    def _select_groups(
        self, spans: Array, groups: Array, max_group_size: int | None = None
    ) -> TranslationOptionBatch:
        group_starts = self.group_offsets[groups]
        sizes = self.group_offsets[groups + 1] - group_starts
        sizes = sizes if max_group_size is None else np.minimum(sizes, max_group_size)
        return self._select_options(spans, groups, sizes, concatenate_ranges(group_starts, sizes))

    def filter_options(self, keep_mask: Array) -> TranslationOptionBatch:
        """Return the options where `keep_mask` is true, and the spans that still have one."""
        sizes = Ragged(keep_mask, self.group_offsets).sum_rows()
        spans = self.spans[sizes[self.spans[:, 2]] > 0]
        spans[:, 2] = compute_offsets(sizes > 0)[spans[:, 2]]
        return self._select_options(
            spans, np.flatnonzero(sizes), sizes[sizes > 0], np.flatnonzero(keep_mask)
        )

    def _select_options(
        self, spans: Array, groups: Array, group_sizes: Array, option_indices: Array
    ) -> TranslationOptionBatch:
        word_indices, word_offsets = self.targets.locate_rows(option_indices)
        return TranslationOptionBatch(
            spans=spans,
            group_offsets=compute_offsets(group_sizes),
            targets=Ragged(self.targets.values[word_indices], word_offsets),
            link_masks=self.link_masks[word_indices],
            feature_names=self.feature_names,
            features=self.features.take(option_indices, axis=0),
            reordering=self.reordering.take(option_indices, axis=0),
            origins=self.origins[groups],
        )

    def get_span_bounds(self) -> Array:
        """Return int64[options, 2]: the start and end of one span of each option, or (0, 0)."""
        bounds = np.zeros((len(self.origins), 2), np.int64)
        bounds[self.spans[:, 2]] = self.spans[:, :2]
        return np.repeat(bounds, np.diff(self.group_offsets), axis=0)

    def get_first_link_positions(self) -> Array:
        """Return, for each of `targets.values`, the span position of its first linked token.

        The value is meaningful only for linked words.
        """
        positions: Array = np.bitwise_count((self.link_masks - 1) & ~self.link_masks)
        return positions

    def with_features(self, **columns: Array) -> TranslationOptionBatch:
        """Return these options with one more feature per keyword, which has a value per option."""
        new_columns = (column.astype(np.float32) for column in columns.values())
        features = np.column_stack([self.features, *new_columns])
        return replace(self, feature_names=(*self.feature_names, *columns), features=features)

    def with_forced_options(self, forced: TranslationOptionBatch) -> TranslationOptionBatch:
        """Return these options plus `forced`, which replaces all spans that it overlaps."""
        return (
            merge_options([self.remove_overlapping_spans(forced), forced])
            if len(forced.spans)
            else self
        )

    def remove_overlapping_spans(self, forced: TranslationOptionBatch) -> TranslationOptionBatch:
        """Return these options without the spans that overlap a span of `forced`."""
        if not len(forced.spans):
            return self
        is_forced = np.zeros(max(self.spans[:, 1].max(initial=0), forced.spans[:, 1].max()), bool)
        is_forced[
            concatenate_ranges(forced.spans[:, 0], forced.spans[:, 1] - forced.spans[:, 0])
        ] = True
        forced_counts = compute_offsets(is_forced)
        keep_mask = forced_counts[self.spans[:, 0]] == forced_counts[self.spans[:, 1]]
        return replace(self, spans=self.spans[keep_mask])


def merge_options(option_sets: Sequence[TranslationOptionBatch]) -> TranslationOptionBatch:
    """Return the concatenation of `option_sets`. A feature that a set lacks is 0 in its options."""
    names = tuple(dict.fromkeys(name for options in option_sets for name in options.feature_names))
    columns = dict(zip(names, range(len(names)), strict=True))
    features = np.zeros(
        (sum(len(options.features) for options in option_sets), len(names)), np.float32
    )
    spans = np.concatenate([options.spans for options in option_sets], dtype=np.int64)
    group_offsets = [option_sets[0].group_offsets[:1]]
    option_count = group_count = span_count = 0
    for options in filter(lambda options: len(options.origins), option_sets):
        group_offsets.append(options.group_offsets[1:] + option_count)
        spans[span_count : (span_count := span_count + len(options.spans)), 2] += group_count
        rows = features[option_count : (option_count := option_count + len(options.features))]
        if options.feature_names == names[: len(options.feature_names)]:  # a slice is much faster
            rows[:, : len(options.feature_names)] = options.features
        else:
            rows[:, [columns[name] for name in options.feature_names]] = options.features
        group_count += len(options.origins)
    return TranslationOptionBatch(
        spans=spans,
        group_offsets=np.concatenate(group_offsets),
        targets=Ragged.concatenate(options.targets for options in option_sets),
        link_masks=np.concatenate([options.link_masks for options in option_sets]),
        feature_names=names,
        features=features,
        reordering=np.concatenate([options.reordering for options in option_sets]),
        origins=np.concatenate([options.origins for options in option_sets]),
    )


def look_up_phrases(
    table: PhraseTable,
    sentences: Ragged,
    options_per_phrase: int,
    origin: str = PHRASE_TABLE_ORIGIN,
) -> TranslationOptionBatch:
    """Return the best `options_per_phrase` entries of `table` for every span of `sentences`.

    `sentences` holds source word ids, and `origin` labels the options.
    """
    spans = table.find_matches(sentences)
    nodes, spans[:, 2] = np.unique(spans[:, 2], return_inverse=True)
    entry_starts = table.entry_offsets[nodes]
    sizes = np.minimum(table.entry_offsets[nodes + 1] - entry_starts, options_per_phrase)
    entries = table.ranking[concatenate_ranges(entry_starts, sizes)]
    word_indices, word_offsets = table.targets.locate_rows(entries)
    options = TranslationOptionBatch(
        spans=spans,
        group_offsets=compute_offsets(sizes),
        targets=Ragged(table.words[word_indices], word_offsets),
        link_masks=table.links[word_indices],
        feature_names=table.feature_names,
        features=table.features.take(entries, axis=0),
        reordering=table.reordering.take(entries, axis=0),
        origins=np.full(len(nodes), origin, object),
    )
    _validate_entries(options, entries, entry_starts, table.entry_offsets[nodes + 1])
    return options


def _validate_entries(
    options: TranslationOptionBatch, entries: Array, starts: Array, ends: Array
) -> None:
    """Check the looked-up table `entries`, which must lie in [starts, ends) for each group.

    Entries are validated on use, because validating all would slow the loading of a large model.
    """
    component_name, sizes = "the phrase table", np.diff(options.group_offsets)
    check_invariant(
        (entries >= starts.repeat(sizes)).all() and (entries < ends.repeat(sizes)).all(),
        component_name,
    )
    check_scores(options.features, component_name)
    check_scores(options.reordering, component_name)
    target_lengths, span_lengths = options.targets.lengths, np.diff(options.get_span_bounds())[:, 0]
    links_in_span = options.link_masks & ((1 << span_lengths.repeat(target_lengths)) - 1)
    check_invariant(
        target_lengths.all() and np.array_equal(links_in_span > 0, options.link_masks > 0),
        component_name,
    )
