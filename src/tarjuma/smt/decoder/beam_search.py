"""The phrase-based decoder's interface: settings, input batches and derivations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.storage.model_file import check_invariant
from tarjuma.smt.decoder.expansion import SourceSpans, get_orientation
from tarjuma.smt.decoder.lattice import (
    NO_INDEX,
    SPAN_DTYPE,
    PruningParameters,
    SearchLattice,
    allocate_lattice,
)
from tarjuma.smt.decoder.nbest import NbestScratch, PathBuffer, allocate_paths, collect_paths
from tarjuma.smt.decoder.operation_sequence import (
    OPERATION_FEATURE,
    OptionOperations,
    build_operation_sequences,
)
from tarjuma.smt.decoder.option_scoring import (
    SCORED_OPTION_DTYPE,
    SYMBOL_RANGE_DTYPE,
    DecoderWeights,
    ScoredOptions,
    score_and_sort_options,
)
from tarjuma.smt.decoder.stacks import fill_stacks
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.lm.model import NgramModel, get_model_addresses
from tarjuma.text.vocabulary import UNKNOWN_ID

REORDERING_FEATURES = tuple(
    f"{orientation}_{direction}"
    for direction in ("backward", "forward")
    for orientation in ("monotone", "swap", "discontinuous")
)
# "distortion" is the negated total jump distance; "words" and "phrases" are counts.
PATH_FEATURES = (*REORDERING_FEATURES, "distortion", "words", "phrases")

_BUCKETS_PER_NAT = 8
_NO_ADDED_SYMBOLS: Mapping[str, Array] = MappingProxyType({})


@dataclass(frozen=True)
class DecoderSettings:
    """Pruning and reordering settings. The field names are keys in the model file."""

    beam: int = 20  # hypotheses kept per stack
    distortion_limit: int = 6
    options_per_phrase: int = 20
    margin: float = 12.0  # the beam threshold, in language model nats
    punctuation_walls: bool = False  # forbid reordering across commas and similar punctuation
    mbr: int = 1  # the n-best size for minimum Bayes risk decoding; 1 disables it

    def __post_init__(self) -> None:
        check_range("beam", self.beam, 1, 2000)
        check_range("distortion_limit", self.distortion_limit, 0, 60)
        check_range("options_per_phrase", self.options_per_phrase, 1, 500)
        check_range("mbr", self.mbr, 1, 200)
        check_invariant(self.margin > 0, "the decoder's beam threshold (margin)")


class LanguageModelFeature(NamedTuple):
    """An n-gram model over target words, or over symbols that they map to, such as classes."""

    feature: str  # the name of its weight
    ngrams: NgramModel
    symbols: Array  # int32[vocabulary]: the symbol in `ngrams` of each target word id
    # Returns the symbols of words outside the vocabulary, if the model can score them.
    look_up_oov_symbols: Callable[[Sequence[str]], Array] | None = None

    def map_to_symbols(
        self, target_ids: Array, added_symbols: Mapping[str, Array] = _NO_ADDED_SYMBOLS
    ) -> Array:
        """Return the symbol of each of `target_ids`.

        `added_symbols` is as in DecoderBatch. Other ids beyond the vocabulary count as unknown.
        """
        symbols = self.symbols
        if self.feature in added_symbols:
            symbols = np.concatenate([symbols, added_symbols[self.feature]], dtype=symbols.dtype)
        return symbols[np.where(target_ids < len(symbols), target_ids, UNKNOWN_ID)]


class DecoderBatch(NamedTuple):
    """Non-empty source sentences, with options that can cover each token individually."""

    offsets: Array  # int64[sentences + 1]: the tokens of each sentence
    options: TranslationOptionBatch
    walls: Array  # bool[tokens]: all earlier tokens are translated before this one
    is_ordered: Array  # bool[tokens]: these tokens keep their relative order
    attached_to_previous: (
        Array  # bool[tokens]: translated with, or immediately after, the previous token
    )
    # By LanguageModelFeature.feature: the symbols of the target ids beyond the vocabulary.
    added_symbols: Mapping[str, Array] = _NO_ADDED_SYMBOLS
    operations: OptionOperations | None = None  # if the decoder has an operation sequence model
    source_order: Array | None = (
        None  # SourcePermutation.order, if preordered; only callers read it
    )
    source_ids: Array | None = None  # int32[tokens]: source word ids; only WordDecoder reads them


class Derivations(NamedTuple):
    """The decoder's output, sorted by sentence and then by descending score."""

    sentence_indices: Array  # int32[derivations]
    scores: Array  # float64[derivations]
    steps: Ragged  # int32[steps, 2]: a span index and an option index, in target order
    option_estimates: Array  # float32[options]: context-free scores, for ranking alternatives

    def get_target_ids(self, options: TranslationOptionBatch) -> Ragged:
        """Return the target word ids of each derivation. `options` are those of the batch."""
        return Ragged(self.steps.values[:, 1], self.steps.offsets).expand_values(options.targets)


@kernel
def decode_sentences(
    source: SourceSpans,
    scored: ScoredOptions,
    target_ids: Array,
    model_addresses: Array,
    weights: DecoderWeights,
    pruning: PruningParameters,
    lattice: SearchLattice,
    scratch: NbestScratch,
    paths: PathBuffer,
) -> bool:
    """Decode every sentence into `paths`. Return False if one has no complete hypothesis."""
    for index in range(len(source.offsets) - 1):
        goal_node = fill_stacks(source, scored, model_addresses, weights, index, pruning, lattice)
        if goal_node == NO_INDEX:
            return False
        length, nbest_size = source.offsets[index + 1] - source.offsets[index], pruning.nbest_size
        collect_paths(
            lattice, scored.records, target_ids, goal_node, index, length, nbest_size, scratch,
            paths,
        )  # fmt: skip
    return True


@kernel
def _sum_features(
    derivations: Derivations,
    sentence_offsets: Array,
    spans: Array,
    word_offsets: Array,
    features: Array,
    reordering: Array,
    sums: Array,
) -> None:
    """Add each derivation's PATH_FEATURES, then its options' `features`, to its row of `sums`."""
    steps = derivations.steps
    for row in range(len(sums)):
        previous_option, previous_start = (
            NO_INDEX,
            sentence_offsets[derivations.sentence_indices[row]],
        )
        previous_end = previous_start
        for step_index in range(steps.offsets[row], steps.offsets[row + 1]):
            span, option = steps.values[step_index, 0], steps.values[step_index, 1]
            start, end = spans[span, 0], spans[span, 1]
            orientation = get_orientation(previous_start, previous_end, start, end)
            sums[row, orientation] += reordering[option, orientation]
            if previous_option != NO_INDEX:
                sums[row, 3 + orientation] += reordering[previous_option, 3 + orientation]
            sums[row, 6] -= abs(start - previous_end)
            sums[row, 7] += word_offsets[option + 1] - word_offsets[option]
            sums[row, 8] += 1
            for feature in range(features.shape[1]):
                sums[row, 9 + feature] += features[option, feature]
            previous_option, previous_start, previous_end = option, start, end


def _build_source_spans(batch: DecoderBatch) -> tuple[SourceSpans, Array]:
    """Return the batch's sorted spans, and the index of each in `batch.options.spans`."""
    options, token_count = batch.options, batch.offsets[-1]
    span_order = np.argsort(pack_pair_keys(options.spans[:, 0], options.spans[:, 1]), kind="stable")
    starts, ends, groups = options.spans[span_order].T
    sentence_starts = np.repeat(batch.offsets[:-1], np.diff(batch.offsets))
    ordered_tokens = np.concatenate([[NO_INDEX], np.flatnonzero(batch.is_ordered)])
    ordered_counts = compute_offsets(batch.is_ordered)
    is_attached = np.append(batch.attached_to_previous, False)
    is_attached[batch.offsets] = False
    attached_ends = np.flatnonzero(~is_attached)[compute_offsets(~is_attached)[ends]]
    has_ordered_token = ordered_counts[attached_ends] > ordered_counts[starts]
    spans = np.empty(len(span_order), SPAN_DTYPE)
    spans["start"], spans["end"] = starts - sentence_starts[starts], ends - sentence_starts[starts]
    spans["scored_start"] = options.group_offsets[groups]
    spans["scored_end"] = options.group_offsets[groups + 1]
    spans["attached_end"] = attached_ends - sentence_starts[starts]
    spans["prerequisite"] = (
        np.where(has_ordered_token, ordered_tokens[ordered_counts[starts]], NO_INDEX)
        - sentence_starts[starts]
    )
    is_wall = np.append(batch.walls, True)
    is_wall[batch.offsets] = True
    next_walls = np.flatnonzero(is_wall)[np.cumsum(is_wall[:-1])] - sentence_starts
    span_offsets = compute_offsets(np.bincount(starts, minlength=token_count))
    return SourceSpans(batch.offsets, spans, span_offsets, is_attached, next_walls), span_order


def _count_max_incoming_spans(spans: Array) -> int:
    """Bound the spans that lead into one stack: the sum over lengths of the maximum per start."""
    lengths = spans[:, 1] - spans[:, 0]
    max_length = int(lengths.max())
    cells = spans[:, 0] * max_length + lengths - 1
    counts = np.bincount(cells, minlength=(int(spans[:, 0].max()) + 1) * max_length)
    return int(counts.reshape(-1, max_length).max(axis=0).sum())


@dataclass(frozen=True)
class Decoder:
    """A stack decoder for a log-linear model with `weights` by feature name."""

    models: Sequence[LanguageModelFeature]
    weights: Mapping[str, float]
    settings: DecoderSettings
    operation_ngrams: NgramModel | None = None  # the n-grams of the operation sequence model
    pops_per_node: int = 5  # the pop limit divided by the beam size
    emulate_moses: bool = False  # recombine and prune as Moses does, reproducing its search errors

    @cached_property
    def _ngram_models(self) -> dict[str, NgramModel]:
        """All n-gram models by feature name. The operation sequence model is last."""
        models = {model.feature: model.ngrams for model in self.models}
        return models | (
            {OPERATION_FEATURE: self.operation_ngrams} if self.operation_ngrams else {}
        )

    def _get_weight_vector(self, names: Sequence[str]) -> Array:
        return np.array([self.weights[name] for name in names], np.float32)

    @property
    def score_scale(self) -> float:
        """The score difference of one language model nat. The weights' scale is arbitrary."""
        model_weight = sum(abs(self.weights[feature]) for feature in self._ngram_models)
        return max(model_weight, 0.03 * sum(map(abs, self.weights.values())), 1e-9)

    def _get_pruning_parameters(self, nbest_size: int) -> PruningParameters:
        beam_size, score_scale = self.settings.beam, self.score_scale
        return PruningParameters(
            beam_size=beam_size,
            pop_limit=beam_size * self.pops_per_node,
            distortion_limit=self.settings.distortion_limit,
            beam_threshold=self.settings.margin * score_scale * (2 if self.emulate_moses else 1),
            bucket_width=score_scale / _BUCKETS_PER_NAT,
            nbest_size=nbest_size,
            emulate_moses=self.emulate_moses,
        )

    def _score_options(
        self, batch: DecoderBatch, model_addresses: Array, weights: DecoderWeights
    ) -> ScoredOptions:
        options = batch.options
        target_ids, word_offsets = options.targets
        symbols_by_model = [
            Ragged(model.map_to_symbols(target_ids, batch.added_symbols), word_offsets)
            for model in self.models
        ]
        entry_exit_offsets = np.zeros((len(options.features), 2), np.int32)
        if self.operation_ngrams and batch.operations:
            symbols_by_model.append(batch.operations.symbols)
            entry_exit_offsets[:, 0] = batch.operations.entry_offsets
            entry_exit_offsets[:, 1] = batch.operations.exit_offsets
        option_count, symbol_count = len(options.features), 0
        symbol_ranges = np.empty((option_count, len(model_addresses)), SYMBOL_RANGE_DTYPE)
        for column, symbols in zip(symbol_ranges.T, symbols_by_model, strict=True):
            column["start"], column["length"] = symbol_count + symbols.offsets[:-1], symbols.lengths
            symbol_count += len(symbols.values)
        scored = ScoredOptions(
            np.empty(option_count, SCORED_OPTION_DTYPE),
            symbol_ranges,
            np.concatenate([symbols.values for symbols in symbols_by_model]),
            np.empty(symbol_count, np.float32),
            len(self.models) if self.operation_ngrams else NO_INDEX,
        )
        score_and_sort_options(
            options.group_offsets, word_offsets, options.features, options.reordering,
            entry_exit_offsets, model_addresses, weights, scored, np.empty(1, SCORED_OPTION_DTYPE),
        )  # fmt: skip
        if self.emulate_moses:  # Moses' estimates exclude the reordering scores
            records, group_starts = scored.records, options.group_offsets[:-1]
            records["estimate"] -= records["forward"].max(axis=1)
            records["full_estimate"][group_starts] = np.maximum.reduceat(
                records["estimate"], group_starts
            )
        return scored

    def decode_batch(self, batch: DecoderBatch, nbest_size: int = 1) -> Derivations:
        """Return up to `nbest_size` derivations per sentence of `batch`, with distinct target
        word sequences, in descending order of score."""
        target_ids, lengths = batch.options.targets.values, np.diff(batch.offsets)
        model_addresses = get_model_addresses(list(self._ngram_models.values()))
        weights = DecoderWeights(
            self._get_weight_vector(batch.options.feature_names),
            self._get_weight_vector(list(self._ngram_models)),
            self._get_weight_vector(REORDERING_FEATURES),
            *self._get_weight_vector(["distortion", "words", "phrases"]),
        )
        scored = self._score_options(batch, model_addresses, weights)
        source, span_order = _build_source_spans(batch)
        pruning = self._get_pruning_parameters(nbest_size)
        lattice = allocate_lattice(
            int(lengths.max()),
            source.spans,
            _count_max_incoming_spans(batch.options.spans),
            len(model_addresses),
            pruning,
        )
        scratch, paths = allocate_paths(lengths, nbest_size)
        if not decode_sentences(
            source, scored, target_ids, model_addresses, weights, pruning, lattice, scratch, paths
        ):
            raise ValueError("No complete hypothesis: `batch.options` do not cover a sentence.")
        count = paths.path_count[0]
        steps = Ragged(paths.steps[: paths.offsets[count]], paths.offsets[: count + 1])
        steps.values[:, 0] = span_order[steps.values[:, 0]]
        estimates = np.empty(len(scored.records), np.float32)
        estimates[scored.records["option_index"]] = scored.records["full_estimate"]
        return Derivations(paths.sentence_indices[:count], paths.scores[:count], steps, estimates)

    def get_zero_features(self) -> dict[str, float]:
        """Return 0.0 for every feature, by name."""
        return dict.fromkeys(sorted(self.weights), 0.0)

    def compute_named_features(
        self, batch: DecoderBatch, derivations: Derivations
    ) -> list[dict[str, float]]:
        """Return the value of every feature, by name, for each of the `derivations` of `batch`."""
        names, zeros = self.get_feature_names(batch.options), self.get_zero_features()
        rows = self.compute_features(
            batch, derivations, derivations.get_target_ids(batch.options)
        ).tolist()
        return [zeros | dict(zip(names, row, strict=True)) for row in rows]

    def get_feature_names(self, options: TranslationOptionBatch) -> tuple[str, ...]:
        """Return the column names of `compute_features` for a batch with these `options`."""
        return (*PATH_FEATURES, *options.feature_names, *self._ngram_models)

    def compute_features(
        self, batch: DecoderBatch, derivations: Derivations, target_ids: Ragged
    ) -> Array:
        """Return float32[derivations, features], whose weighted row sums are the scores.

        `target_ids` is `derivations.get_target_ids(batch.options)`.
        """
        options = batch.options
        sums = np.zeros((target_ids.row_count, len(self.get_feature_names(options))), np.float32)
        scores = options.features, options.reordering
        _sum_features(
            derivations, batch.offsets, options.spans, options.targets.offsets, *scores, sums
        )
        for column, model in enumerate(self.models, -len(self._ngram_models)):
            symbols = model.map_to_symbols(target_ids.values, batch.added_symbols)
            sums[:, column] = model.ngrams.score(Ragged(symbols, target_ids.offsets))
        if self.operation_ngrams and batch.operations:
            steps, offsets = derivations.steps
            step_spans, starts = (
                options.spans[steps[:, 0]],
                batch.offsets[derivations.sentence_indices],
            )
            sequences = build_operation_sequences(
                batch.operations, step_spans, Ragged(steps[:, 1], offsets), starts
            )
            sums[:, -1] = self.operation_ngrams.score(sequences)
        return sums
