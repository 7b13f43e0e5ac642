"""The stack decoder, compared with an exhaustive search."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged, compute_offsets
from tarjuma.smt.decoder.beam_search import (
    PATH_FEATURES,
    REORDERING_FEATURES,
    Decoder,
    DecoderBatch,
    DecoderSettings,
    LanguageModelFeature,
)
from tarjuma.smt.decoder.operation_sequence import (
    MAX_JUMP_DISTANCE,
    ZERO_JUMP_SYMBOL,
    OptionOperations,
)
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney

VOCABULARY_SIZE = 11  # ids 5 to 10 are ordinary words; 11 is out of vocabulary


def make_random_options(
    rng, spans, feature_names=("a", "b"), max_group_size=2
) -> TranslationOptionBatch:
    sizes = rng.integers(1, max_group_size + 1, len(spans))
    targets = Ragged.from_rows(
        [
            rng.integers(5, VOCABULARY_SIZE + 1, rng.integers(1, 4)).tolist()
            for _ in range(sizes.sum())
        ]
    )
    return TranslationOptionBatch(
        spans=np.array([(*span, group) for group, span in enumerate(spans)]).reshape(-1, 3),
        group_offsets=compute_offsets(sizes),
        targets=targets,
        link_masks=np.ones(len(targets.values), np.uint16),
        feature_names=feature_names,
        features=-rng.random((sizes.sum(), len(feature_names)), np.float32),
        reordering=-rng.random((sizes.sum(), 6), np.float32),
        origins=np.full(len(spans), feature_names[0], object),
    )


def make_random_batch(rng, lengths, constrained=False) -> DecoderBatch:
    offsets = compute_offsets(lengths)
    spans = [
        (start, end)
        for sentence_start, sentence_end in pairwise(offsets)
        for start in range(sentence_start, sentence_end)
        for end in range(start + 1, min(start + 3, sentence_end) + 1)
        if end == start + 1 or rng.random() < 0.4
    ]
    duplicate_spans = [span for span in spans if rng.random() < 0.15] or spans[:1]
    options = merge_options(
        [make_random_options(rng, spans), make_random_options(rng, duplicate_spans, ("b", "c"), 1)]
    )
    probabilities = constrained * np.array([[0.15], [0.4], [0.3]])
    walls, is_ordered, is_attached = rng.random((3, offsets[-1])) < probabilities
    return DecoderBatch(offsets, options, walls, is_ordered, is_attached)


def make_random_decoder(rng, model_count=1, **settings) -> Decoder:
    size = VOCABULARY_SIZE
    text = Ragged.from_rows([rng.integers(5, size, rng.integers(1, 9)).tolist() for _ in range(60)])
    symbols = np.arange(size, dtype=np.int32)
    classes = np.minimum(symbols, 5 + symbols % 2)
    models = [
        LanguageModelFeature(
            "word_model", estimate_kneser_ney(text, size, int(rng.integers(1, 5)))[0], symbols
        ),
        LanguageModelFeature(
            "class_model", estimate_kneser_ney(text.map_values(classes), size, 3)[0], classes
        ),
    ][:model_count]
    names = (*PATH_FEATURES, "a", "b", "c", "word_model", "class_model", "operations")
    weights = {name: rng.uniform(-0.3, 1) for name in names}
    return Decoder(models, weights, DecoderSettings(**settings))


def add_random_operations(
    rng, decoder: Decoder, batch: DecoderBatch
) -> tuple[Decoder, DecoderBatch]:
    """Return `decoder` and `batch` with random operations, some of which are jumps."""
    size, option_count = ZERO_JUMP_SYMBOL + 8, len(batch.options.features)
    text = Ragged.from_rows([rng.integers(5, size, 9).tolist() for _ in range(90)])
    symbols = Ragged.from_rows(
        [rng.integers(5, size, rng.integers(1, 5)) for _ in range(option_count)]
    )
    entry_offsets = rng.integers(0, 2, option_count, np.int32)
    exit_offsets = -rng.integers(0, 2, option_count, np.int32)
    return (
        replace(decoder, operation_ngrams=estimate_kneser_ney(text, size, 3)[0]),
        batch._replace(operations=OptionOperations(symbols, entry_offsets, exit_offsets)),
    )


def score_operations(decoder: Decoder, batch: DecoderBatch, path, cursor):
    symbols, (option_symbols, entry_offsets, exit_offsets) = [], batch.operations
    for start, end, option in path:
        if distance := start + entry_offsets[option] - cursor:
            symbols.append(
                ZERO_JUMP_SYMBOL + max(-MAX_JUMP_DISTANCE, min(distance, MAX_JUMP_DISTANCE))
            )
        symbols += option_symbols.get_row(option).tolist()
        cursor = end + exit_offsets[option]
    return (
        decoder.weights["operations"]
        * decoder.operation_ngrams.score(Ragged.from_rows([symbols]))[0]
    )


def enumerate_paths(
    batch: DecoderBatch, sentence_start, sentence_end, limit, covered=frozenset(), previous_end=None
):
    """Yield every sequence of (start, end, option) that the documented constraints allow."""
    gaps = [token for token in range(sentence_start, sentence_end) if token not in covered]
    if not gaps:
        yield []
        return
    for start, end, group in batch.options.spans.tolist():
        tokens = set(range(start, end))
        if not tokens <= set(gaps) or abs(start - (previous_end or sentence_start)) > limit:
            continue
        if start > gaps[0] and (end - gaps[0] > limit or batch.walls[gaps[0] + 1 : end].any()):
            continue
        if batch.is_ordered[start:end].any() and any(
            batch.is_ordered[token] for token in gaps if token < start
        ):
            continue
        must_be_monotone = any(
            sentence_start < token < sentence_end and batch.attached_to_previous[token]
            for token in (start, previous_end or sentence_start)
        )
        if must_be_monotone and start != previous_end:
            continue
        for suffix in enumerate_paths(
            batch, sentence_start, sentence_end, limit, covered | tokens, end
        ):
            for option in range(*batch.options.group_offsets[group : group + 2]):
                yield [(start, end, option), *suffix]


def decode_exhaustively(decoder: Decoder, batch: DecoderBatch, sentence_index):
    """Return the best score of every reachable target word sequence."""
    sentence_start, sentence_end = batch.offsets[sentence_index : sentence_index + 2].tolist()
    options, weights = batch.options, decoder.weights
    option_scores = (options.features @ [weights[name] for name in options.feature_names]).tolist()
    reordering = (options.reordering * [weights[name] for name in REORDERING_FEATURES]).tolist()
    targets = [tuple(options.targets.get_row(option).tolist()) for option in range(len(reordering))]
    best_scores = {}
    for path in enumerate_paths(
        batch, sentence_start, sentence_end, decoder.settings.distortion_limit
    ):
        words, score, previous = (), 0, (sentence_start, sentence_start, None)
        for start, end, option in path:
            orientation = 0 if start == previous[1] else 1 if end == previous[0] else 2
            score += option_scores[option] + reordering[option][orientation] + weights["phrases"]
            score += 0 if previous[2] is None else reordering[previous[2]][3 + orientation]
            score -= weights["distortion"] * abs(start - previous[1])
            words, previous = words + targets[option], (start, end, option)
        if batch.operations:
            score += score_operations(decoder, batch, path, sentence_start)
        best_scores[words] = max(
            score + weights["words"] * len(words), best_scores.get(words, -math.inf)
        )
    rows, totals = Ragged.from_rows(list(best_scores)), np.array(list(best_scores.values()))
    for model in decoder.models:
        symbols = Ragged(model.map_to_symbols(rows.values), rows.offsets)
        totals += weights[model.feature] * model.ngrams.score(symbols)
    return dict(zip(best_scores, totals, strict=True))


@pytest.mark.parametrize("seed", range(24))
def test_nbest_list_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    decoder = make_random_decoder(
        rng, 1 + seed % 2, beam=2000, margin=math.inf, distortion_limit=seed % 6
    )
    batch = make_random_batch(rng, [3, 1, 5, 4], constrained=seed >= 12)
    if seed % 5 == 3:
        decoder, batch = add_random_operations(rng, decoder, batch)
    nbest, one_best = decoder.decode_batch(batch, 15), decoder.decode_batch(batch)
    target_ids = nbest.get_target_ids(batch.options)
    for sentence_index in range(4):
        expected = decode_exhaustively(decoder, batch, sentence_index)
        rows = np.flatnonzero(nbest.sentence_indices == sentence_index)
        texts = [tuple(target_ids.get_row(row).tolist()) for row in rows]
        best_scores = sorted(expected.values(), reverse=True)[:15]
        assert len(set(texts)) == len(texts)
        assert nbest.scores[rows] == pytest.approx(best_scores, abs=1e-3)
        assert nbest.scores[rows] == pytest.approx([expected[text] for text in texts], abs=1e-3)
        assert one_best.scores[sentence_index] == pytest.approx(best_scores[0], abs=1e-3)


@pytest.mark.parametrize(("beam", "limit"), [(1, 6), (3, 0), (10, 6), (10, 60)])
def test_derivations_cover_every_token_once_and_features_sum_to_score(beam, limit):
    rng = np.random.default_rng(beam)
    decoder = make_random_decoder(rng, 2, beam=beam, distortion_limit=limit)
    batch = make_random_batch(rng, [1, 150, 17, 70], constrained=beam == 10 and limit == 6)
    if beam > 1:
        decoder, batch = add_random_operations(rng, decoder, batch)
    derivations = decoder.decode_batch(batch, 5)
    assert set(derivations.sentence_indices) == {0, 1, 2, 3}
    for row, sentence_index in enumerate(derivations.sentence_indices):
        spans = batch.options.spans[derivations.steps.get_row(row)[:, 0]]
        covered = sorted(token for start, end, _ in spans for token in range(start, end))
        assert covered == list(range(*batch.offsets[sentence_index : sentence_index + 2]))
    features = decoder.compute_features(
        batch, derivations, derivations.get_target_ids(batch.options)
    )
    weights = [decoder.weights[name] for name in decoder.get_feature_names(batch.options)]
    assert features @ weights == pytest.approx(derivations.scores, abs=0.01)


def test_every_derivation_uses_the_forced_spans():
    rng = np.random.default_rng(0)
    batch = make_random_batch(rng, [90])
    forced = make_random_options(rng, [(2, 4), (10, 80)], ("c",), 1)
    options = merge_options([batch.options.remove_overlapping_spans(forced), forced])
    derivations = make_random_decoder(rng).decode_batch(batch._replace(options=options), 20)
    assert len(derivations.scores) == 20
    for row in range(20):
        spans = options.spans[derivations.steps.get_row(row)[:, 0]]
        forced_spans = {
            (start, end) for start, end, group in spans if options.origins[group] == "c"
        }
        assert forced_spans == {(2, 4), (10, 80)}


def test_options_with_an_uncovered_token_are_rejected():
    rng = np.random.default_rng(0)
    batch = make_random_batch(rng, [3])._replace(options=make_random_options(rng, [(0, 1), (2, 3)]))
    with pytest.raises(ValueError, match="do not cover"):
        make_random_decoder(rng).decode_batch(batch)


def test_edge_capacity_suffices_when_many_spans_share_an_end():
    rng = np.random.default_rng(0)
    spans = [(start, start + 1) for start in range(8)] + [(start, 8) for start in range(7)]
    batch = DecoderBatch(
        compute_offsets([8]), make_random_options(rng, spans), *np.zeros((3, 8), bool)
    )
    decoder = make_random_decoder(rng, beam=1, distortion_limit=0, margin=1000.0)
    assert len(decoder.decode_batch(batch).scores) == 1
