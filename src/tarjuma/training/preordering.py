"""Pre-orders the training pairs, and trains the components that depend on the new word order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.features.lexical_selection import (
    LEXICAL_SELECTION_FEATURE,
    LexicalSelectionModel,
)
from tarjuma.engines.phrase_based.preordering.constraints import ReorderingConstraints
from tarjuma.engines.phrase_based.preordering.preorderer import Preorderer, compute_target_ranks
from tarjuma.linguistics.syntax.analysis import Syntax
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.smt.alignment_models.joint_training import AlignerTables
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.text.encoded_text import EncodedText
from tarjuma.training.preprocessing import AlignedTrainingData
from tarjuma.training.settings import TrainingSettings

_TOKENS_PER_SHARD = 400_000
_LEXICAL_SELECTION_BYTES_PER_TOKEN = 400


class PreorderedData(NamedTuple):
    """The corpus with its source words in decoding order, and the components tied to that order."""

    corpus: AlignedCorpus
    preorderer: Preorderer | None  # None if the order is unchanged
    get_lexical_selection_model: Callable[
        [], LexicalSelectionModel | None
    ]  # waits for its training


def _compute_source_order(
    preorderer: Preorderer, data: AlignedTrainingData, punctuation_walls: bool, executor: Executor
) -> Array:
    """Return int32[source tokens], the index of the token that moves to each position."""
    text, words, shard_orders = data.source_text, data.corpus.source.words, []
    tags = data.bitext.tags[0]
    for rows in split_into_shards(words.lengths, _TOKENS_PER_SHARD):
        shard = replace(text, form_ids=text.form_ids.slice(rows))
        constraints = ReorderingConstraints.from_forms(
            shard.form_ids, shard.normalized_forms, punctuation_walls
        )
        syntax = Syntax.from_tags(shard, tags.slice(rows)) if tags else None
        order = preorderer.predict_order(
            shard, words.slice(rows).values, syntax, *constraints, executor
        )
        shard_orders.append((order + words.offsets[rows.start]).astype(np.int32))
    return executor.memory.spill_to_disk(np.concatenate(shard_orders))


def _train_preorderer_and_realign(
    data: AlignedTrainingData,
    sample_text: EncodedText,
    sample_syntax: Syntax | None,
    sample_links: Ragged,
    settings: TrainingSettings,
    executor: Executor,
) -> tuple[Preorderer, Array, Ragged] | None:
    """Return a preorderer, its permutation of all source tokens, and the links in that order.

    The sample is the pairs `data.training_indices`. Return None if it yields no preorderer.
    """
    sample = data.corpus.take(data.training_indices)._replace(links=sample_links)
    words = sample.source.words
    ranks = compute_target_ranks(
        words, sample.get_link_token_indices()[0], sample_links.values[:, 1], data.source
    )
    preorderer = Preorderer.train(sample_text, words.values, sample_syntax, ranks, executor)
    if not preorderer:
        return None
    release_free_memory()
    order = _compute_source_order(
        preorderer, data, settings.decoder_settings.punctuation_walls, executor
    )
    # Alignment is more accurate when the source is in the target's word order.
    _, (links,) = data.bitext.permute_source(order).align(
        [settings.symmetrize], settings, executor, AlignerTables(**data.aligner_tables)
    )
    return preorderer, order, links


def preorder_training_data(
    data: AlignedTrainingData, settings: TrainingSettings, executor: Executor
) -> PreorderedData:
    """Pre-order `data` and queue the lexical selection model, each if `settings` enable it."""
    sample_text = data.source_text.take(data.training_indices)
    tags, syntax = data.bitext.tags[0], None
    if tags and (data.sure_links or LEXICAL_SELECTION_FEATURE in settings.components):
        syntax = Syntax.from_tags(sample_text, tags.take(data.training_indices))
    corpus, preorderer, order = data.corpus, None, None
    if data.sure_links:
        stage = partial(
            _train_preorderer_and_realign,
            data, sample_text, syntax, data.sure_links, settings, executor,
        )  # fmt: skip
        if result := data.checkpoints.run("word order", stage):
            (preorderer, order, links), (words, protected_values) = result, corpus.source
            source = AlignedCorpusSide(words.permute_values(order), protected_values[order])
            corpus = executor.memory.spill_to_disk(AlignedCorpus(source, corpus.target, links))
    if LEXICAL_SELECTION_FEATURE not in settings.components:
        return PreorderedData(corpus, preorderer, lambda: None)
    token_indices, _ = corpus.source.words.locate_rows(data.training_indices)
    sample_order = np.arange(len(token_indices)) + (
        0 if order is None else order[token_indices] - token_indices
    )
    sample = corpus.take(data.training_indices)
    task = partial(
        LexicalSelectionModel.train,
        sample_text,
        syntax,
        sample_order,
        sample,
        data.target_vocabulary,
    )
    required_bytes = len(token_indices) * _LEXICAL_SELECTION_BYTES_PER_TOKEN
    return PreorderedData(corpus, preorderer, executor.submit_background(task, required_bytes))
