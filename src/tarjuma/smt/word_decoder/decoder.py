"""The noisy-channel word-based decoder, with the batch and result types of `Decoder`."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_group_maxima,
    set_read_only,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.storage.model_file import ArrayStore, check_bounds, check_invariant
from tarjuma.smt.alignment_models.fertility_distortion import (
    FERTILITY_COUNT,
    WORD_CLASS_COUNT,
    FertilityDistortionModel,
    get_distortion_table_shape,
)
from tarjuma.smt.decoder.beam_search import Decoder, DecoderBatch, Derivations
from tarjuma.smt.decoder.nbest import allocate_paths
from tarjuma.smt.decoder.translation_options import PHRASE_TABLE_ORIGIN, TranslationOptionBatch
from tarjuma.smt.word_decoder.greedy_search import (
    UNIT_DTYPE,
    UNIT_OPTION_DTYPE,
    GreedyScratch,
    GreedySearchInput,
    decode_sentence,
)
from tarjuma.text.vocabulary import UNKNOWN_ID

# The table's feature for log t(source | target). Its weight applies to the whole channel model.
CHANNEL_FEATURE = "phrase_inverse"


def compute_channel_weights(tm_weight: float) -> dict[str, float]:
    """Return the channel and language model weights, in the ratio `tm_weight` : 1 - `tm_weight`.

    At 0.5, a score is the log of P(target) P(source, alignment | target).
    """
    if not isinstance(tm_weight, int | float) or not 0 < tm_weight <= 1:
        raise TarjumaError(f"`tm_weight` must be greater than 0 and at most 1, not {tm_weight!r}.")
    return {CHANNEL_FEATURE: 2.0 * tm_weight, "language_model": 2.0 * (1 - tm_weight)}


class ChannelModel(NamedTuple):
    """The parameters of P(source, alignment | target) other than the translation table.

    The names of all fields but the first are array names in the model file.
    """

    fertility_distortion: FertilityDistortionModel
    nulls: Array  # float32[source words]: log t(source | null)
    source_classes: Array  # uint8[source words]
    target_classes: Array  # uint8[target words]

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to save, by name."""
        ibm_model, fertilities, distortions, insertion_probability = self.fertility_distortion
        scalars = np.array([ibm_model, insertion_probability], np.float32)
        tables = {"numbers": scalars, "fertilities": fertilities, "placements": distortions}
        return tables | dict(zip(self._fields[1:], self[1:], strict=True))

    @classmethod
    def from_arrays(cls, store: ArrayStore, source_size: int, target_size: int) -> ChannelModel:
        """Return the validated model in `store`, for vocabularies of the two given sizes."""
        component_name = "the word model"
        ibm_model, insertion_probability = store.get_array("numbers", np.float32).tolist()
        check_invariant(ibm_model in (3, 4) and 0 < insertion_probability < 1, component_name)
        log_tables = [
            store.get_array(name, np.float32, 1 + (name == "fertilities"))
            for name in ("fertilities", "placements", "nulls")
        ]
        classes = [store.get_array(name, np.uint8) for name in cls._fields[2:]]
        expected_shapes = [
            (target_size, FERTILITY_COUNT),
            (np.prod(get_distortion_table_shape(ibm_model)),),
            (source_size,),
            (source_size,),
            (target_size,),
        ]
        check_invariant(
            [array.shape for array in log_tables + classes] == expected_shapes, component_name
        )
        for array in log_tables:
            check_bounds(array, -1000, 1, component_name)
        check_bounds(np.concatenate(classes), 0, WORD_CLASS_COUNT, component_name)
        fertilities, distortions, nulls = log_tables
        return cls(
            FertilityDistortionModel(
                int(ibm_model), fertilities, distortions, insertion_probability
            ),
            nulls,
            *classes,
        )


def _segment_into_units(options: TranslationOptionBatch, token_count: int) -> tuple[Array, Array]:
    """Segment the tokens from left to right, taking the shortest span at each start.

    Return the start of each unit, and the indices of the spans that equal a unit, in source order.
    """
    starts, ends, _ = options.spans.T
    min_ends = np.full(token_count, token_count + 1)
    np.minimum.at(min_ends, starts, ends)
    unit_starts, token, next_starts = [], 0, min_ends.tolist()
    while token < token_count:
        unit_starts.append(token)
        token = next_starts[token]
    if token > token_count:
        raise ValueError("No complete hypothesis: `batch.options` do not cover a sentence.")
    spans = np.flatnonzero(np.isin(starts, unit_starts) & (ends == min_ends[starts]))
    return np.array(unit_starts), spans[np.argsort(starts[spans], kind="stable")]


@dataclass(frozen=True)
class WordDecoder(Decoder):
    """A greedy decoder for IBM Model 3 or 4, which uses only the first of `models`.

    The distortion limit bounds each reordering move, not the sum of the moves.
    """

    channel: ChannelModel = field(kw_only=True)

    def _build_search_input(self, batch: DecoderBatch, option_scores: Array) -> GreedySearchInput:
        options = batch.options
        fertility_distortion, null_scores, source_classes, target_classes = self.channel
        unit_starts, spans = _segment_into_units(options, batch.offsets[-1])
        groups, (target_ids, word_offsets) = options.spans[spans, 2], options.targets
        sizes = np.diff(options.group_offsets)[groups]
        option_indices = concatenate_ranges(options.group_offsets[groups], sizes)
        fertile_indices = find_group_maxima(
            options.targets.compute_row_indices(), options.link_masks, len(option_scores)
        )
        unit_options = np.empty(len(option_indices), UNIT_OPTION_DTYPE)
        unit_options["span"] = np.repeat(spans, sizes)
        unit_options["option_index"] = option_indices
        unit_options["word_start"] = word_offsets[option_indices]
        unit_options["length"] = options.targets.lengths[option_indices]
        unit_options["fertile_position"] = (
            fertile_indices[option_indices] - word_offsets[option_indices]
        )
        unit_options["fertile_word"] = target_ids[fertile_indices[option_indices]]
        unit_options["score"] = option_scores[option_indices]

        units = np.empty(len(unit_starts), UNIT_DTYPE)
        span_offsets = np.searchsorted(
            options.spans[spans, 0], np.append(unit_starts, batch.offsets[-1])
        )
        option_offsets = compute_offsets(sizes)[span_offsets]
        units["option_start"], units["option_end"] = option_offsets[:-1], option_offsets[1:]
        source_ids = (
            np.full(len(unit_starts), UNKNOWN_ID)
            if batch.source_ids is None
            else batch.source_ids[unit_starts]
        )
        units["word_class"] = source_classes[source_ids]
        units["zone"] = np.cumsum(batch.walls)[unit_starts]
        units["is_ordered"] = batch.is_ordered[unit_starts]
        is_attached = batch.attached_to_previous[unit_starts] & ~np.isin(unit_starts, batch.offsets)
        units["attached_to_previous"] = is_attached
        can_be_spurious = options.origins[groups[span_offsets[:-1]]] == PHRASE_TABLE_ORIGIN
        can_be_spurious &= ~(is_attached | np.roll(is_attached, -1))
        weight = float(self.weights[CHANNEL_FEATURE])
        units["null_score"] = np.where(can_be_spurious, weight * null_scores[source_ids], -np.inf)
        model = self.models[0]
        return GreedySearchInput(
            offsets=np.searchsorted(unit_starts, batch.offsets),
            units=units,
            options=unit_options,
            symbols=model.map_to_symbols(target_ids, batch.added_symbols),
            target_ids=target_ids,
            target_classes=set_read_only(target_classes),
            fertility_distortion=fertility_distortion,
            language_model=model.ngrams,
            channel_weight=weight,
            language_model_weight=float(self.weights[model.feature]),
            max_swap_size=self.settings.distortion_limit + 1,
        )

    def decode_batch(self, batch: DecoderBatch, nbest_size: int = 1) -> Derivations:
        """Return the `nbest_size` best distinct hypotheses visited for each sentence of `batch`.

        Each step of a derivation is the option of one head unit.
        """
        options, lengths = batch.options, np.diff(batch.offsets)
        option_scores = options.features @ self._get_weight_vector(options.feature_names)
        inputs, max_length = self._build_search_input(batch, option_scores), int(lengths.max())
        scratch = GreedyScratch.allocate(
            max_length, max_length * inputs.options["length"].max(), nbest_size
        )
        _, paths = allocate_paths(lengths, nbest_size)
        for sentence_index in range(len(lengths)):
            decode_sentence(inputs, sentence_index, scratch, paths)
        count = paths.path_count[0]
        steps = Ragged(paths.steps[: paths.offsets[count]], paths.offsets[: count + 1])
        return Derivations(
            paths.sentence_indices[:count], paths.scores[:count], steps, option_scores
        )

    def get_zero_features(self) -> dict[str, float]:
        """Return 0.0 for the channel and language model features."""
        return {CHANNEL_FEATURE: 0.0, self.models[0].feature: 0.0}

    def get_feature_names(self, options: TranslationOptionBatch) -> tuple[str, ...]:
        """Return the names of the channel and language model features, for any `options`."""
        return CHANNEL_FEATURE, self.models[0].feature

    def compute_features(
        self, batch: DecoderBatch, derivations: Derivations, target_ids: Ragged
    ) -> Array:
        """Return float32[derivations, 2]: the channel and language model log probabilities."""
        model = self.models[0]
        symbols = Ragged(
            model.map_to_symbols(target_ids.values, batch.added_symbols), target_ids.offsets
        )
        lm_scores = model.ngrams.score(symbols)
        channel_scores = derivations.scores - self.weights[model.feature] * lm_scores
        return np.stack([channel_scores / self.weights[CHANNEL_FEATURE], lm_scores], axis=1).astype(
            np.float32
        )
