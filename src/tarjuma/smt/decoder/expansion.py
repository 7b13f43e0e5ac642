"""Hypothesis expansion under the reordering constraints, and future score estimation."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Record
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.numba_internals import count_trailing_zeros
from tarjuma.smt.decoder.lattice import PruningParameters, SearchLattice
from tarjuma.smt.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP


class SourceSpans(NamedTuple):
    """The spans and reordering constraints of a batch, in the form that kernels read."""

    offsets: Array  # int64[sentences + 1]: the tokens of each sentence
    spans: Array  # SPAN_DTYPE[spans], sorted by start and then by end
    span_offsets: Array  # int64[tokens + 1]: the spans that start at each token
    attached_to_previous: Array  # bool[tokens + 1]: as in DecoderBatch
    next_walls: Array  # int64[tokens]: the first later position that has a wall before it


@inlined
def get_orientation(previous_start: int, previous_end: int, start: int, end: int) -> int:
    """Return the orientation of span [start, end) after span [previous_start, previous_end)."""
    if start == previous_end:
        return MONOTONE
    return SWAP if end == previous_start else DISCONTINUOUS


@inlined
def update_coverage(first_gap: int, coverage: int, start: int, end: int) -> tuple[int, int]:
    """Return a node's `first_gap` and `coverage` after also covering span [start, end)."""
    if start > first_gap:
        return first_gap, coverage | (((1 << (end - start)) - 1) << (start - first_gap))
    coverage >>= min(end - start, 63)
    covered_count = count_trailing_zeros(~coverage)
    return end + covered_count, coverage >> covered_count


@kernel
def estimate_future_scores(
    source: SourceSpans, records: Array, sentence_start: int, length: int, lattice: SearchLattice
) -> None:
    """Fill `lattice` with the best context-free score of each short gap and sentence suffix.

    The sentence has `length` tokens from `sentence_start`. `records` is ScoredOptions.records.
    """
    gap_scores, suffix_scores = lattice.gap_future_scores, lattice.suffix_future_scores
    gap_scores[length, 0] = suffix_scores[length] = 0
    for start in range(length - 1, -1, -1):
        max_width = min(gap_scores.shape[1] - 1, length - start)
        gap_scores[start, 0], suffix_scores[start] = 0, -np.inf
        for width in range(1, max_width + 1):
            gap_scores[start, width] = -np.inf
        for index in range(
            source.span_offsets[sentence_start + start],
            source.span_offsets[sentence_start + start + 1],
        ):
            end, best_option = source.spans[index].end, records[source.spans[index].scored_start]
            estimate = best_option.full_estimate
            suffix_scores[start] = max(suffix_scores[start], estimate + suffix_scores[end])
            for width in range(end - start, max_width + 1):
                remainder = gap_scores[end, width - (end - start)]
                gap_scores[start, width] = max(gap_scores[start, width], estimate + remainder)


@inlined
def _get_future_score(lattice: SearchLattice, start: int, end: int, length: int) -> float:
    """Return the future score of gap [start, end) in a sentence of `length` tokens."""
    score: float = (
        lattice.suffix_future_scores[start]
        if end == length
        else lattice.gap_future_scores[start, end - start]
    )
    return score


@inlined
def compute_edge_priority(edge: Record, option: Record) -> float:
    """Return the estimated total score of expanding `edge` with the scored `option`."""
    priority: float = (
        edge.score
        + edge.future_with_distortion
        + option.estimate
        + option.backward[edge.orientation]
    )
    return priority


@kernel
def add_edges(
    source: SourceSpans,
    records: Array,
    sentence_start: int,
    length: int,
    stack: int,
    node_count: int,
    distortion_weight: np.float32,
    pruning: PruningParameters,
    lattice: SearchLattice,
) -> None:
    """Add an edge to `lattice` for each span that may follow each node of `stack`.

    As in Moses, a phrase that leaves a gap must end within the distortion limit of that gap.
    """
    for node_index in range(stack * pruning.beam_size, stack * pruning.beam_size + node_count):
        node = lattice.nodes[node_index]
        first_gap, coverage = node.first_gap, node.coverage
        window_end = min(
            first_gap + pruning.distortion_limit, source.next_walls[sentence_start + first_gap]
        )
        gap_start = first_gap
        for start in range(first_gap, max(window_end, first_gap + 1)):
            coverage_from_start = coverage >> (start - first_gap)
            if coverage_from_start & 1:
                gap_start = start + 1
                continue
            must_be_monotone = (
                source.attached_to_previous[sentence_start + start]
                or source.attached_to_previous[sentence_start + node.end]
            )
            if abs(start - node.end) > (0 if must_be_monotone else pruning.distortion_limit):
                continue
            gap_end = (
                start + count_trailing_zeros(coverage_from_start) if coverage_from_start else length
            )
            max_end = gap_end if start == first_gap else min(gap_end, window_end)
            distortion_cost = distortion_weight * np.float32(abs(start - node.end))
            # The future score of all uncovered tokens outside [start, gap_end).
            outside_score = node.future_score - _get_future_score(
                lattice, gap_start, gap_end, length
            )
            outside_score += lattice.gap_future_scores[gap_start, start - gap_start]
            for span_index in range(
                source.span_offsets[sentence_start + start],
                source.span_offsets[sentence_start + start + 1],
            ):
                span = source.spans[span_index]
                if span.attached_end > max_end:
                    break
                if (
                    span.prerequisite >= first_gap
                    and not (coverage >> (span.prerequisite - first_gap)) & 1
                ):
                    continue
                covered_count = stack + span.end - start
                row = covered_count & (len(lattice.edges) - 1)
                edge = lattice.edges[row, lattice.edge_counts[row]]
                edge.node, edge.span, edge.scored_index = node_index, span_index, span.scored_start
                edge.orientation = get_orientation(node.start, node.end, start, span.end)
                edge.score = node.scores[edge.orientation] - distortion_cost
                edge.future_score = outside_score + _get_future_score(
                    lattice, span.end, gap_end, length
                )
                # Future distortion: back to the first gap, then over the covered tokens
                # (Moore and Quirk 2007).
                next_gap = first_gap if start > first_gap else span.end
                distance = (
                    0 if pruning.emulate_moses else span.end - next_gap + covered_count - next_gap
                )
                edge.future_with_distortion = edge.future_score - distortion_weight * np.float32(
                    distance
                )
                edge.scored_end = span.scored_end
                edge.priority = priority = compute_edge_priority(edge, records[span.scored_start])
                # An edge below the threshold is not counted, so the next edge overwrites it.
                lattice.edge_counts[row] += (
                    priority > lattice.best_priorities[row] - pruning.beam_threshold
                )
                lattice.best_priorities[row] = max(lattice.best_priorities[row], priority)
