"""The tuning loop: decode the dev set, optimize on the accumulated n-best lists, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.evaluation.metrics.ngram_overlap import (
    compute_bleu,
    compute_chrf,
    compute_overlap_statistics,
)
from tarjuma.runtime.arrays import Array, Ragged, pack_pair_keys
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.decoder.beam_search import Decoder, DecoderBatch
from tarjuma.smt.decoder.translation_options import merge_options
from tarjuma.smt.tuning.mira import CandidatePool, compute_dot_products, optimize_weights


@dataclass(frozen=True)
class TuningSettings:
    """The size of the tuning loop. The field names are keys in the model file."""

    rounds: int = 7
    candidates: int = 50  # the n-best size, per sentence and round


class TuningBatch(NamedTuple):
    """A batch of dev sentences with their references."""

    batch: DecoderBatch
    references: Ragged  # word ids, in the vocabulary of the batch's options
    word_characters: Ragged  # the code points of each word id


class _DecodedBatch(NamedTuple):
    best_statistics: Array  # of each sentence's 1-best translation
    pool: CandidatePool  # including the candidates of previous rounds


def compute_objective(sums: Array) -> Array:
    """Return the geometric mean of chrF++ and BLEU from flattened statistics `sums`, [..., 30].

    chrF++ alone favours long output and BLEU short output; in this mean neither dominates.
    """
    statistics = sums.reshape(*sums.shape[:-1], 3, -1)
    score: Array = np.sqrt(compute_chrf(statistics) * compute_bleu(statistics, smoothing=1))
    return score


def _decode_candidates(
    decoder: Decoder, nbest_size: int, task: tuple[TuningBatch, list[CandidatePool]]
) -> _DecodedBatch:
    """Decode the batch of `task`, and merge its n-best lists with the task's previous pools."""
    dev, previous_pools = task
    derivations = decoder.decode_batch(dev.batch, nbest_size)
    target_ids = derivations.get_target_ids(dev.batch.options)
    statistics = compute_overlap_statistics(
        target_ids, derivations.sentence_indices, dev.references, dev.word_characters
    )
    features = decoder.compute_features(dev.batch, derivations, target_ids)
    pool = CandidatePool(
        derivations.sentence_indices, features, statistics.reshape(len(features), -1)
    )
    is_best = np.diff(pool.sentence_indices, prepend=-1) > 0
    return _DecodedBatch(
        pool.statistics[is_best], _deduplicate_pool(_concatenate_pools([*previous_pools, pool]))
    )


def _concatenate_pools(pools: Sequence[CandidatePool]) -> CandidatePool:
    return CandidatePool(*map(np.concatenate, zip(*pools, strict=True)))


def _deduplicate_pool(pool: CandidatePool) -> CandidatePool:
    """Return `pool` sorted by sentence, with one candidate per distinct feature vector."""
    fingerprints = compute_dot_products(
        pool.features, np.sqrt(np.arange(pool.features.shape[1]) + np.pi)
    )
    keys = pack_pair_keys(pool.sentence_indices, fingerprints.view(np.uint32))
    _, unique_indices = np.unique(keys, return_index=True)
    return CandidatePool(*(array.take(unique_indices, axis=0) for array in pool))


def tune_weights(
    decoder: Decoder,
    dev_batches: Sequence[TuningBatch],
    settings: TuningSettings,
    seed: int,
    executor: Executor,
) -> dict[str, float]:
    """Return the weights of the round with the best objective on `dev_batches`.

    The first round uses `decoder.weights`, so the result is never worse than those. `seed`
    determines MIRA's sentence order, and `executor` decodes the batches in parallel.
    """
    # Merging with an empty set that has every feature gives all batches the same columns.
    empty_options = merge_options(
        [dev.batch.options.select_spans(dev.batch.options.spans[:0]) for dev in dev_batches]
    )
    dev_batches = [
        dev._replace(
            batch=dev.batch._replace(options=merge_options([empty_options, dev.batch.options]))
        )
        for dev in dev_batches
    ]
    names = decoder.get_feature_names(empty_options)
    rng = np.random.default_rng(seed)
    batch_offsets = np.cumsum([0, *(dev.references.row_count for dev in dev_batches)]).tolist()
    previous_pools: list[list[CandidatePool]] = [[] for _ in dev_batches]
    best_weights, best_score = decoder.weights, -np.inf
    for round_index in executor.progress.track(
        "Tuning", range(settings.rounds + 1), settings.rounds + 1
    ):
        is_last = round_index == settings.rounds
        decode = partial(_decode_candidates, decoder, 1 if is_last else settings.candidates)
        best_statistics, pools = zip(
            *executor.map(decode, zip(dev_batches, previous_pools, strict=True)), strict=True
        )
        sums = np.concatenate(best_statistics).sum(axis=0, dtype=float)
        if (score := float(compute_objective(sums))) > best_score:
            best_weights, best_score = decoder.weights, score
        if not is_last:
            previous_pools = [[pool] for pool in pools]
            corpus_pool = _concatenate_pools(
                [
                    pool._replace(sentence_indices=pool.sentence_indices + offset)
                    for pool, offset in zip(pools, batch_offsets, strict=False)
                ]
            )
            weights = np.array([decoder.weights[name] for name in names])
            tuned = optimize_weights(corpus_pool, weights, compute_objective, rng).round(6).tolist()
            decoder = replace(
                decoder, weights={**decoder.weights, **dict(zip(names, tuned, strict=True))}
            )
    return dict(best_weights)
