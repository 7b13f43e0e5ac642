"""Builds the word preset's model: a noisy channel, in which the target generates the source."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tarjuma.engines.phrase_based.components import ALIGNER_TABLES, CHANNEL_MODEL, ModelComponents
from tarjuma.engines.phrase_based.default_weights import INITIAL_WEIGHTS
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.ibm_training import (
    IbmModelChain,
    cluster_chain_words,
    compute_floored_log,
    parse_chain_schedule,
)
from tarjuma.smt.decoder.beam_search import DecoderSettings
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.smt.phrases.table_builder import build_table_from_entries
from tarjuma.smt.word_decoder.decoder import CHANNEL_FEATURE, ChannelModel, compute_channel_weights
from tarjuma.text.sentence_splitter import CLOSING_DELIMITERS, DELIMITER_PAIRS
from tarjuma.text.vocabulary import LITERAL_ID, Vocabulary
from tarjuma.training.model_builder import ModelFactory, create_training_record
from tarjuma.training.preprocessing import AlignedTrainingData
from tarjuma.training.settings import TrainingSettings

_MAX_TRANSLATIONS = 10  # per source word, as in Germann et al. 2001
_MIN_DIRECT_PROBABILITY = 0.01  # the fraction of a source word's links that a translation needs
_MAX_INSERTION_HOSTS = 4  # this many top translations also get entries with an inserted word
_MAX_INSERTIONS_PER_SIDE = 3

_DECODER_SETTINGS = DecoderSettings(
    options_per_phrase=_MAX_TRANSLATIONS + 2 * _MAX_INSERTION_HOSTS * _MAX_INSERTIONS_PER_SIDE
)


def _rank_within_groups(group_ids: Array, scores: Array) -> tuple[Array, Array]:
    """Return the sort order by group, then descending score; and in that order, in-group ranks."""
    order = np.lexsort((-scores, group_ids))
    return order, np.arange(len(order)) - np.searchsorted(group_ids[order], group_ids[order])


def _compute_translatable_mask(vocabulary: Vocabulary) -> Array:
    """Return bool[words]: false for protected text, brackets and quotes, which are only copied."""
    return np.array(
        [
            word_id > LITERAL_ID and form not in DELIMITER_PAIRS and form not in CLOSING_DELIMITERS
            for word_id, form in enumerate(vocabulary.normalized_forms)
        ]
    )


def _find_zero_fertility_neighbors(
    chain: IbmModelChain, offset: int, is_translatable: Array
) -> Ragged:
    """Return, by target word id, the most frequent zero-fertility words at `offset` (-1 or 1).

    The source side of `chain` is the model's target side.
    """
    words, rows, links = chain.source.values, chain.source.compute_row_indices(), chain.links
    linked_indices = (chain.source.offsets[links.compute_row_indices()] + links.values)[
        links.values >= 0
    ]
    is_fertile = np.bincount(linked_indices, minlength=len(words)) > 0
    has_insertion = np.roll(~is_fertile & is_translatable[words], -offset) & (
        np.roll(rows, -offset) == rows
    )
    pairs = pack_pair_keys(words, np.roll(words, -offset))[is_fertile & has_insertion]
    keys, counts = np.unique(pairs, return_counts=True)
    order, ranks = _rank_within_groups(keys >> 32, counts)
    host_ids, neighbor_ids = unpack_pair_keys(keys[order[ranks < _MAX_INSERTIONS_PER_SIDE]])
    return Ragged(
        neighbor_ids, compute_offsets(np.bincount(host_ids, minlength=len(chain.classes[0])))
    )


def _build_word_table(
    chain: IbmModelChain, source_vocabulary: Vocabulary, target_vocabulary: Vocabulary
) -> PhraseTable:
    """Return a table of each source word's translations, most probable first.

    They are followed by the top translations with a zero-fertility word inserted on either side.
    """
    targets, sources = unpack_pair_keys(chain.keys)
    direct_probabilities = chain.pair_counts / (
        np.bincount(sources, chain.pair_counts)[sources] + 1e-9
    )
    is_translatable = _compute_translatable_mask(target_vocabulary)
    candidates = np.flatnonzero(
        (direct_probabilities >= _MIN_DIRECT_PROBABILITY)
        & _compute_translatable_mask(source_vocabulary)[sources]
        & is_translatable[targets]
    )
    order, ranks = _rank_within_groups(
        sources[candidates], direct_probabilities[candidates] * chain.translation[candidates]
    )
    # Indices into `chain.keys`. `pairs` gets one for each table entry.
    pairs, top_pairs = (
        candidates[order[ranks < max_count]]
        for max_count in (_MAX_TRANSLATIONS, _MAX_INSERTION_HOSTS)
    )
    phrases, links = [Ragged(targets[pairs], np.arange(len(pairs) + 1))], [np.ones(len(pairs))]
    for offset in (-1, 1):
        neighbors = _find_zero_fertility_neighbors(chain, offset, is_translatable)
        counts = neighbors.lengths[targets[top_pairs]]
        inserted_ids = neighbors.values[
            concatenate_ranges(neighbors.offsets[targets[top_pairs]], counts)
        ]
        pairs = np.append(pairs, host_pairs := np.repeat(top_pairs, counts))
        words = np.stack([targets[host_pairs], inserted_ids][::offset], axis=1).ravel()
        phrases.append(Ragged(words, 2 * np.arange(len(host_pairs) + 1)))
        links.append(np.tile([1, 0][::offset], len(host_pairs)))
    features = np.zeros((len(pairs), len(PHRASE_FEATURES)))
    features[:, PHRASE_FEATURES.index(CHANNEL_FEATURE)] = np.log(chain.translation[pairs])
    features[:, PHRASE_FEATURES.index("phrase_direct")] = np.log(direct_probabilities[pairs])
    return build_table_from_entries(
        Ragged(sources[pairs], np.arange(len(pairs) + 1)),
        Ragged.concatenate(phrases),
        np.concatenate(links),
        features,
        np.zeros((len(pairs), 6)),
        np.zeros((len(pairs), 2)),
    )


class WordBasedModelBuilder:
    """The word preset's counterpart of `create_model_factories`, called in the same way.

    The constructor validates `settings`, so that an error is raised before any data is read.
    """

    def __init__(self, settings: TrainingSettings) -> None:
        self._schedule = parse_chain_schedule(
            4 if settings.chain is None else settings.chain, require_fertility=True
        )
        weights = compute_channel_weights(0.5 if settings.tm_weight is None else settings.tm_weight)
        self._weights = dict.fromkeys(INITIAL_WEIGHTS, 0.0) | weights

    def __call__(
        self,
        data: AlignedTrainingData,
        held_out_sets: Sequence[Array],
        settings: TrainingSettings,
        executor: Executor,
    ) -> list[ModelFactory]:
        return [
            partial(self._build_model, data, held_out_indices, settings, executor)
            for held_out_indices in held_out_sets
        ]

    def _build_model(
        self,
        data: AlignedTrainingData,
        held_out_indices: Array,
        settings: TrainingSettings,
        executor: Executor,
    ) -> PhraseBasedModel:
        corpus = data.corpus.take(data.get_pair_indices(held_out_indices))
        targets = data.target_sentences.take(data.get_target_line_indices(held_out_indices))
        sizes = len(data.source_vocabulary), len(data.target_vocabulary)
        classes = cluster_chain_words(
            [(corpus.source.words, sizes[0]), (targets, sizes[1])], executor
        )
        chain = IbmModelChain(corpus.target.words, corpus.source.words, classes[::-1], executor)
        chain.train(self._schedule)
        if not len(held_out_indices):
            chain.log_perplexities(f"{data.target.name} to {data.source.name}")
        channel = ChannelModel(
            chain.build_fertility_distortion_model(self._schedule[-1]),
            compute_floored_log(chain.null_probabilities),
            *classes,
        )
        table = _build_word_table(chain, data.source_vocabulary, data.target_vocabulary)
        return PhraseBasedModel(
            data.source, data.target, data.source_vocabulary, data.target_vocabulary,
            truecaser=data.truecaser,
            table=table,
            language_model=estimate_kneser_ney(targets, sizes[1], settings.lm_order, executor)[0],
            builtin=False,
            weights=self._weights,
            search=_DECODER_SETTINGS,
            training=create_training_record(data, held_out_indices, table, settings)
            | {"perplexity": [iteration._asdict() for iteration in chain.iterations]},
            components=ModelComponents(
                {CHANNEL_MODEL: channel, ALIGNER_TABLES: data.aligner_tables}
            ),
        )  # fmt: skip
