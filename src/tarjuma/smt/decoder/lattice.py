"""The record types and preallocated arrays of the search lattice of one sentence."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array

NO_INDEX = -1
BUCKET_COUNT = 256  # of the bucket queue, an approximate priority queue

# A source span with translation options. Positions are relative to the start of the sentence.
SPAN_DTYPE = np.dtype(
    [
        ("start", "i4"),
        ("end", "i4"),
        ("scored_start", "i4"),  # its options are ScoredOptions.records[scored_start:scored_end]
        ("scored_end", "i4"),
        ("attached_end", "i4"),  # `end`, extended over the attached tokens that must come next
        ("prerequisite", "i4"),  # a position that must be covered first, if not negative
    ]
)

# A recombined hypothesis: the state of a partial translation that affects later phrases. The
# last phrase has one reordering score per orientation of the next phrase, so a node stores its
# best incoming arc per orientation. Phrases with different reordering scores can then recombine.
NODE_DTYPE = np.dtype(
    [
        ("signature", "i8"),  # hash of coverage and model states; equal signatures recombine
        ("coverage", "i8"),  # bit k is set if position first_gap + k is covered
        ("first_gap", "i4"),  # the first uncovered position
        ("start", "i4"),  # of the last phrase, if the next can swap with it; otherwise first_gap
        ("end", "i4"),  # of the last phrase
        ("exit_offset", "i4"),  # of the last option, as in OptionOperations
        ("best_arcs", "i4", 3),  # by orientation of the next phrase
        ("scores", "f4", 3),  # of `best_arcs`
        ("future_score", "f4"),  # estimate for the uncovered tokens
        ("priority", "f4"),  # score plus all estimates
        ("next_in_bucket", "i4"),
    ],
    align=True,
)

# A scored transition into a node.
ARC_DTYPE = np.dtype(
    [
        ("previous_node", "i4"),
        ("orientation", "i4"),  # relative to the last phrase of `previous_node`
        ("span", "i4"),
        ("scored_index", "i4"),  # into ScoredOptions.records
        ("scores", "f4", 3),  # of the best path that ends with this arc, by next orientation
        ("next_best", "i4", 3),  # the next best arc into the same node, or NO_INDEX
    ]
)

# A pending expansion: a node and a span that may follow it. The span's options are popped in
# descending order of estimate.
EDGE_DTYPE = np.dtype(
    [
        ("node", "i4"),
        ("span", "i4"),
        ("scored_index", "i4"),  # the next option to pop
        ("scored_end", "i4"),  # exclusive
        ("orientation", "i4"),
        ("priority", "f4"),  # with the span's first option
        ("score", "f4"),  # without the option's score
        ("future_score", "f4"),
        ("future_with_distortion", "f4"),  # `future_score` plus the unavoidable distortion cost
        ("next_in_bucket", "i4"),
    ]
)


class PruningParameters(NamedTuple):
    """The decoder's settings in the form that kernels read."""

    beam_size: int  # nodes kept per stack
    pop_limit: int  # options scored in context per stack
    distortion_limit: int  # the maximum jump distance
    beam_threshold: float  # the maximum score difference from the best hypothesis of a stack
    bucket_width: float  # the score range of one bucket
    nbest_size: int  # derivations per sentence
    emulate_moses: bool  # as in Decoder


class SearchLattice(NamedTuple):
    """The decoder's working memory. Stack k holds the nodes that cover k source tokens."""

    nodes: Array  # NODE_DTYPE[stacks * beam_size]
    states: Array  # int32[stacks * beam_size, models]: the n-gram model states of each node
    last_word_states: Array  # like `states`, with the history truncated to its last word
    arcs: Array  # ARC_DTYPE[stacks * pop_limit]
    pending_nodes: Array  # NODE_DTYPE[pop_limit]: the current stack before pruning
    popped: Array  # int32[pop_limit, 2]: an edge index and a scored option index
    popped_states: Array  # int32[pop_limit, models]: the states after each row of `popped`
    recombination_table: Array  # int32: hash table of indices into `pending_nodes`
    buckets: Array  # int32[BUCKET_COUNT]: linked list heads
    edges: Array  # EDGE_DTYPE[ring_size, capacity]: edges into stack k are in row k % ring_size
    edge_counts: Array  # int64[ring_size]
    best_priorities: Array  # float32[ring_size]: the maximum priority in each row of `edges`
    gap_future_scores: Array  # float32[stacks, distortion_limit + 1]: by start and length
    suffix_future_scores: Array  # float32[stacks]: from a position to the end of the sentence


def allocate_lattice(
    max_length: int,
    spans: Array,
    max_incoming_spans: int,
    model_count: int,
    pruning: PruningParameters,
) -> SearchLattice:
    """Return an uninitialized lattice for sentences of up to `max_length` tokens.

    `spans` is the batch's SPAN_DTYPE array, `max_incoming_spans` bounds the spans that lead into
    one stack, and `model_count` is the number of n-gram models.
    """
    stack_count, beam_size, pop_limit = max_length + 1, pruning.beam_size, pruning.pop_limit
    max_span_length = int((spans["end"] - spans["start"]).max(initial=1))
    ring_size = 1 << (max_span_length - 1).bit_length()
    return SearchLattice(
        np.empty(stack_count * beam_size, NODE_DTYPE),
        np.empty((stack_count * beam_size, model_count), np.int32),
        np.empty((stack_count * beam_size, model_count), np.int32),
        np.empty(stack_count * pop_limit, ARC_DTYPE),
        np.empty(pop_limit, NODE_DTYPE),
        np.empty((pop_limit, 2), np.int32),
        np.empty((pop_limit, model_count), np.int32),
        np.empty(3 * pop_limit, np.int32),
        np.empty(BUCKET_COUNT, np.int32),
        np.empty(
            (ring_size, beam_size * (pruning.distortion_limit + 1) * max_incoming_spans), EDGE_DTYPE
        ),
        np.empty(ring_size, np.int64),
        np.empty(ring_size, np.float32),
        np.empty((stack_count, pruning.distortion_limit + 1), np.float32),
        np.empty(stack_count, np.float32),
    )
