"""Operation sequences, sparse features, permutations and MBR against reference implementations."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from sacrebleu import BLEU

from tarjuma.engines.phrase_based.features.sparse import SparseFeatures
from tarjuma.runtime.arrays import Ragged, compute_offsets
from tarjuma.smt.decoder.mbr import compute_expected_gains
from tarjuma.smt.decoder.operation_sequence import (
    ZERO_JUMP_SYMBOL,
    OperationSequenceModel,
    build_operation_sequences,
)
from tarjuma.smt.decoder.permutation import SourcePermutation
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.text.vocabulary import UNKNOWN_ID


def make_options(spans, targets, link_masks) -> TranslationOptionBatch:
    """Return one option for each of `spans`."""
    count = len(spans)
    return TranslationOptionBatch(
        np.column_stack([spans, np.arange(count)]), np.arange(count + 1), Ragged.from_rows(targets),
        np.concatenate(link_masks).astype(np.uint16), (), np.zeros((count, 0), np.float32),
        np.zeros((count, 6), np.float32), np.full(count, "", object),
    )  # fmt: skip


def make_corpus(source, target, links):
    sides = (
        AlignedCorpusSide(Ragged.from_rows([words]), np.zeros(len(words), np.int64))
        for words in (source, target)
    )
    return AlignedCorpus(*sides, Ragged(np.array(links, np.int32), compute_offsets([len(links)])))


def make_random_options(rng, token_count) -> TranslationOptionBatch:
    starts = rng.integers(0, token_count - 4, 40)
    spans = np.column_stack([starts, starts + rng.integers(1, 5, 40)])
    targets = [rng.integers(5, 9, rng.integers(1, 4)).tolist() for _ in spans]
    link_masks = [
        rng.integers(0, 1 << (end - start), len(target))
        for (start, end), target in zip(spans, targets, strict=True)
    ]
    return make_options(spans, targets, link_masks)


def iter_alignments(options: TranslationOptionBatch):
    """Yield each option's source range, and its (target word, linked positions) pairs."""
    for start, end, group in options.spans.tolist():
        (option,) = range(*options.group_offsets[group : group + 2])
        masks = Ragged(options.link_masks, options.targets.offsets).get_row(option).tolist()
        links = [
            [token for token in range(start, end) if mask >> (token - start) & 1] for mask in masks
        ]
        yield (
            range(start, end),
            list(zip(options.targets.get_row(option).tolist(), links, strict=True)),
        )


def test_operation_sequence_is_independent_of_phrase_segmentation():
    source, target = [5, 6, 7, 8, 9], [15, 16, 17, 18, 19]
    model = OperationSequenceModel.train(
        make_corpus(source, target, [(0, 0), (4, 1), (2, 3), (3, 3), (2, 4)])
    )
    sequences = []
    for spans, targets, masks in [
        ([(0, 5)], [target], [[1, 16, 0, 12, 4]]),
        ([(0, 2), (2, 5)], [[15], target[1:]], [[1], [4, 0, 3, 1]]),
        ([(0, 2), (4, 5), (2, 4)], [[15], [16], target[2:]], [[1], [1], [0, 3, 1]]),
    ]:
        operations = model.encode_options(
            make_options(spans, targets, masks), np.array(source, np.int32)
        )
        steps = Ragged.from_rows([range(len(spans))])
        symbols = build_operation_sequences(operations, np.array(spans), steps, np.array([0]))
        sequences.append(symbols.values.tolist())
    assert sequences[0] == sequences[1] == sequences[2] and UNKNOWN_ID not in sequences[0]
    assert [sequences[0][index] - ZERO_JUMP_SYMBOL for index in (2, 4)] == [2, -3]
    assert len(sequences[0]) == 8  # five target words, an unlinked source word and two jumps


def test_sparse_features_count_their_events():
    rng = np.random.default_rng(0)
    source_ids, options = rng.integers(5, 9, 30).astype(np.int32), make_random_options(rng, 30)
    sparse = SparseFeatures.train(make_corpus([5, 6], [7, 8], [(0, 0), (1, 0), (1, 1)]))
    source = SimpleNamespace(preordered_ids=Ragged(source_ids, np.array([0, 30])))
    scored = sparse.score_options(options, source)
    for row, (span, targets) in zip(scored.features, iter_alignments(options), strict=True):
        events = Counter(
            f"{source_ids[token]}:{word}" for word, links in targets for token in links
        )
        events.update(f":{word}" for word, links in targets if not links)
        events.update(
            f"{source_ids[token]}:"
            for token in span
            if all(token not in links for _, links in targets)
        )
        assert row.tolist() == [events[name.split()[1]] for name in scored.feature_names]
    assert scored.features.any(axis=0).sum() == 3 + 4 + 4


def test_permuted_options_cover_and_link_the_same_tokens():
    rng = np.random.default_rng(1)
    order = np.concatenate([start + rng.permutation(3) for start in range(0, 30, 3)])
    options, permutation = make_random_options(rng, 30), SourcePermutation.from_order(order)

    def describe_options(options, token_indices):
        return sorted(
            (
                sorted(token_indices[span]),
                [(word, sorted(token_indices[links])) for word, links in targets],
            )
            for span, targets in iter_alignments(options)
        )

    original = describe_options(options, np.arange(30))
    contiguous = [
        (tokens, targets)
        for tokens, targets in original
        if np.ptp(permutation.positions[tokens]) < len(tokens)
    ]
    assert describe_options(permutation.permute_options(options), order) == contiguous != original


def test_expected_gains_are_posterior_weighted_sentence_bleu():
    rng = np.random.default_rng(2)
    rows = [rng.integers(0, 3, rng.integers(4, 9)).tolist() for _ in range(7)]
    sentence_indices = np.array([0, 0, 0, 1, 2, 2, 2], np.int32)
    log_probabilities = -np.sort(rng.random(7))

    def compute_bleu(hypothesis, reference):
        texts = [" ".join(map(str, rows[row])) for row in (hypothesis, reference)]
        result = BLEU(effective_order=True).sentence_score(texts[0], texts[1:])
        precisions = (np.array(result.counts) + 1) / (np.array(result.totals) + 1)
        log_brevity = min(1 - (result.ref_len + 1) / (result.sys_len + 1), 0)
        return 100 * np.exp(np.log(precisions).mean() + log_brevity)

    expected = [
        np.average(
            [compute_bleu(row, reference) for reference in nbest_rows],
            weights=np.exp(log_probabilities[nbest_rows]),
        )
        for row in range(7)
        for nbest_rows in [np.flatnonzero(sentence_indices == sentence_indices[row])]
    ]
    gains = compute_expected_gains(Ragged.from_rows(rows), sentence_indices, log_probabilities)
    assert gains == pytest.approx(expected, rel=1e-4)
