"""Sparse lexical features (Hasler et al. 2012): a weight for each frequent word and word pair."""

from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.runtime.arrays import Array, find_sorted, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.storage import model_file
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH
from tarjuma.text.vocabulary import RESERVED_FORMS

_FREQUENT_WORD_IDS = range(len(RESERVED_FORMS), len(RESERVED_FORMS) + 25)
_FREQUENT_PAIR_COUNT = 50
_NULL_WORD = (1 << 31) - 1


class SparseFeatures(NamedTuple):
    """Each feature counts an event in an option: an aligned word pair, insertion or deletion."""

    events: Array  # int64, sorted: keys of (source word ID, target word ID); one may be _NULL_WORD

    @classmethod
    def train(cls, corpus: AlignedCorpus) -> SparseFeatures:
        """Select the most frequent aligned pairs of `corpus`, and frequent words' null events."""
        sources, targets = corpus.get_link_token_indices()
        links = pack_pair_keys(
            corpus.source.words.values[sources], corpus.target.words.values[targets]
        )
        pairs, counts = np.unique(links, return_counts=True)
        word_ids, nulls = np.array(_FREQUENT_WORD_IDS), np.full(len(_FREQUENT_WORD_IDS), _NULL_WORD)
        top_pairs = pairs[np.argsort(-counts, kind="stable")[:_FREQUENT_PAIR_COUNT]]
        return cls(
            np.sort(
                [*top_pairs, *pack_pair_keys(word_ids, nulls), *pack_pair_keys(nulls, word_ids)]
            )
        )

    @property
    def names(self) -> list[str]:
        """The feature names: `sparse 7:12` by word ID, `sparse 7:` (deletion) or `sparse :12`."""
        sides = (side.tolist() for side in unpack_pair_keys(self.events))
        names = (f"sparse {source}:{target}" for source, target in zip(*sides, strict=True))
        return [name.replace(str(_NULL_WORD), "") for name in names]

    def score_options(
        self, options: TranslationOptionBatch, source: SourceBatch
    ) -> TranslationOptionBatch:
        """Return `options`, which translate `source`, with a feature for each event."""
        source_ids = source.preordered_ids.values
        (starts, ends), option_indices = (
            options.get_span_bounds().T,
            options.targets.compute_row_indices(),
        )
        target_ids, bits = options.targets.values, np.arange(MAX_PHRASE_LENGTH)
        coverage_masks = np.zeros(len(starts), np.uint16)
        np.bitwise_or.at(coverage_masks, option_indices, options.link_masks)
        in_span = bits < (ends - starts)[:, None]
        link_targets, link_positions = np.nonzero(
            (options.link_masks[:, None] >> bits) & in_span[option_indices]
        )
        deletion_options, deletion_positions = np.nonzero(
            (~coverage_masks[:, None] >> bits) & in_span
        )
        insertions = np.flatnonzero(options.link_masks == 0)
        events = [
            pack_pair_keys(
                source_ids[starts[option_indices[link_targets]] + link_positions],
                target_ids[link_targets],
            ),
            pack_pair_keys(
                source_ids[starts[deletion_options] + deletion_positions], np.array(_NULL_WORD)
            ),
            pack_pair_keys(np.array(_NULL_WORD), target_ids[insertions]),
        ]
        columns = find_sorted(self.events, np.concatenate(events))
        rows = np.concatenate(
            [option_indices[link_targets], deletion_options, option_indices[insertions]]
        )
        counts = np.zeros((len(self.events), len(starts)), np.float32)
        np.add.at(counts, (columns[columns >= 0], rows[columns >= 0]), 1)
        return options.with_features(**dict(zip(self.names, counts, strict=True)))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        return self._asdict()

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore) -> SparseFeatures:
        """Load the events from `store` and validate their order."""
        model_file.check_sorted(
            events := store.get_array("events", np.int64), "the sparse features"
        )
        return cls(events)
