"""Comparing the phrase table with a brute-force reference implementation."""

import math
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged, compute_offsets
from tarjuma.smt.decoder.translation_options import look_up_phrases
from tarjuma.smt.lm.counting import compute_counts_of_counts
from tarjuma.smt.lm.kneser_ney import FALLBACK_DISCOUNTS, estimate_discounts
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.smt.phrases.scoring import build_phrase_table
from tarjuma.smt.phrases.table_builder import build_phrase_trie

MAX_LENGTH = 4
PROTECTED_WORD = 3  # the word id of protected tokens


def generate_sentence_pairs(seed):
    """Return (source, target, links, source protected values, target protected values) tuples."""
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(80):
        sides = [rng.integers(3, 10, rng.integers(1, 8)).tolist() for _ in range(2)]
        cells = np.argwhere(rng.random([len(side) for side in sides]) < 0.17).tolist()
        values = [
            [int(rng.integers(1, 3)) * (word == PROTECTED_WORD) for word in side] for side in sides
        ]
        pairs.append((*sides, list(map(tuple, cells)), *values))
    return pairs


def build_corpus(pairs):
    sources, targets, links, source_values, target_values = zip(*pairs, strict=True)
    cells = np.array([cell for row in links for cell in row], np.int32).reshape(-1, 2)
    return AlignedCorpus(
        AlignedCorpusSide(
            Ragged.from_rows(sources), Ragged.from_rows(source_values).values.astype(np.int64)
        ),
        AlignedCorpusSide(
            Ragged.from_rows(targets), Ragged.from_rows(target_values).values.astype(np.int64)
        ),
        Ragged(cells, compute_offsets([len(row) for row in links])),
    )


def build_lexical_scorer(pairs):
    """Return a log lexical weight function, trained on (conditions, words, links) `pairs`."""
    link_counts = Counter(
        (conditions[i], words[j]) for conditions, words, links in pairs for i, j in links
    )
    word_counts = Counter(word for conditions, _, _ in pairs for word in conditions)
    null_counts = Counter(
        word
        for _, words, links in pairs
        for j, word in enumerate(words)
        if all(j != linked_j for _, linked_j in links)
    )

    def score_words(conditions, words, links, positions):
        total = 0
        for j in positions:
            weights = [
                link_counts[conditions[i], words[j]] / word_counts[conditions[i]]
                for i, linked_j in links
                if linked_j == j
            ]
            total += math.log(
                np.mean(weights) if weights else null_counts[words[j]] / null_counts.total()
            )
        return total

    return score_words


def classify_orientation(monotone, swap):
    return 0 if monotone and not swap else 1 if swap and not monotone else 2


def extract_by_brute_force(pairs):
    """Return each phrase pair's occurrences, as (lexical weights, orientations, link masks)."""
    reversed_pairs = [
        (target, source, [(j, i) for i, j in links]) for source, target, links, _, _ in pairs
    ]
    score_direct = build_lexical_scorer([pair[:3] for pair in pairs])
    score_inverse = build_lexical_scorer(reversed_pairs)
    occurrences = defaultdict(list)
    for (source, target, links, source_values, target_values), reversed_pair in zip(
        pairs, reversed_pairs, strict=True
    ):
        corners = {*links, (-1, -1), (len(source), len(target))}
        for source_start, source_end in combinations(range(len(source) + 1), 2):
            for target_start, target_end in combinations(range(len(target) + 1), 2):
                inside = [
                    (source_start <= i < source_end, target_start <= j < target_end)
                    for i, j in links
                ]
                is_consistent = set(inside) - {(False, False)} == {(True, True)}
                length = max(source_end - source_start, target_end - target_start)
                if length > MAX_LENGTH or not is_consistent:
                    continue
                if list(filter(None, source_values[source_start:source_end])) != list(
                    filter(None, target_values[target_start:target_end])
                ):
                    continue
                lexical = (
                    score_inverse(*reversed_pair, range(source_start, source_end)),
                    score_direct(source, target, links, range(target_start, target_end)),
                )
                backward = classify_orientation(
                    (source_start - 1, target_start - 1) in corners,
                    (source_end, target_start - 1) in corners,
                )
                forward = classify_orientation(
                    (source_end, target_end) in corners, (source_start - 1, target_end) in corners
                )
                masks = [
                    sum(1 << i - source_start for i, j in links if j == position)
                    for position in range(target_start, target_end)
                ]
                key = tuple(source[source_start:source_end]), tuple(target[target_start:target_end])
                occurrences[key].append((lexical, (backward, 3 + forward), masks))
    return occurrences


def compute_smoothed_log_probability(counts, pair, condition_side):
    discounts = estimate_discounts(compute_counts_of_counts(np.array(list(counts.values()))))
    discounts = FALLBACK_DISCOUNTS if discounts is None else discounts
    condition_counts = [
        count
        for other_pair, count in counts.items()
        if other_pair[condition_side] == pair[condition_side]
    ]
    continuation_probability = sum(
        other_pair[1 - condition_side] == pair[1 - condition_side] for other_pair in counts
    ) / len(counts)
    backoff_mass = sum(discounts[min(count, 3)] for count in condition_counts)
    return math.log(
        (counts[pair] - discounts[min(counts[pair], 3)] + backoff_mass * continuation_probability)
        / sum(condition_counts)
    )


@pytest.mark.parametrize("seed", range(3))
def test_table_matches_brute_force_extraction(seed, executor):
    pairs = generate_sentence_pairs(seed)
    table = build_phrase_table(build_corpus(pairs), MAX_LENGTH, executor)
    expected = extract_by_brute_force(pairs)
    counts = {pair: len(occurrences) for pair, occurrences in expected.items()}
    assert sorted(table.counts[:, 0]) == sorted(counts.values())
    sources = Ragged.from_rows([pair[0] for pair in pairs])
    options, checked_pairs = look_up_phrases(table, sources, 1000), set()
    for start, end, group in options.spans:
        for option in range(*options.group_offsets[group : group + 2]):
            pair = tuple(sources.values[start:end]), tuple(options.targets.get_row(option))
            if pair in checked_pairs:
                continue
            checked_pairs.add(pair)
            features, occurrences = options.features[option], expected[pair]
            assert features[::2] == pytest.approx(
                [compute_smoothed_log_probability(counts, pair, side) for side in (1, 0)], abs=1e-4
            )
            best = max(sum(lexical) for lexical, _, _ in occurrences)
            masks = Ragged(options.link_masks, options.targets.offsets).get_row(option).tolist()
            assert features[1::2].sum() == pytest.approx(best, abs=1e-4)
            assert any(
                np.allclose(lexical, features[1::2], atol=1e-4) and occurrence_masks == masks
                for lexical, _, occurrence_masks in occurrences
            )
            orientation_counts = np.bincount(
                [orientation for _, orientations, _ in occurrences for orientation in orientations],
                minlength=6,
            )
            probabilities = (orientation_counts + 0.5) / (len(occurrences) + 1.5)
            assert options.reordering[option] == pytest.approx(np.log(probabilities), abs=1e-4)
    assert checked_pairs == set(expected)


def test_lookup_returns_only_the_top_ranked_entries(executor):
    table = build_phrase_table(build_corpus(generate_sentence_pairs(0)), MAX_LENGTH, executor)
    table, word = table.rank_entries(table.features[:, 2]), Ragged.from_rows([[7]])
    all_scores = look_up_phrases(table, word, 1000).features[:, 2]
    assert len(all_scores) > 2
    assert list(look_up_phrases(table, word, 2).features[:, 2]) == sorted(all_scores)[:-3:-1]


def test_corpus_without_links_gives_an_empty_table(executor):
    table = build_phrase_table(build_corpus([([5], [6], [], [0], [0])]), MAX_LENGTH, executor)
    assert not len(
        look_up_phrases(table.rank_entries(np.zeros(0)), Ragged.from_rows([[5]]), 5).spans
    )


def test_phrase_trie_round_trips_each_phrase():
    rng = np.random.default_rng(0)
    phrases = [rng.integers(5, 9, rng.integers(1, 6)).tolist() for _ in range(300)]
    keys, nodes = build_phrase_trie(Ragged.from_rows(phrases))
    phrases_by_node = [[]]
    for key in keys.tolist():
        phrases_by_node.append([*phrases_by_node[key >> 32], key & 0xFFFFFFFF])
    assert [phrases_by_node[node] for node in nodes] == phrases
    assert (np.diff(keys) > 0).all()
