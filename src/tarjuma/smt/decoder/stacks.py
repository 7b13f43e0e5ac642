"""Phrase-based stack decoding (Koehn 2004), expanding edges in descending order of estimate."""

import numpy as np

from tarjuma.runtime.arrays import Array, Record
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import extend_hash, hash_to_slot, prefetch
from tarjuma.smt.decoder.expansion import (
    SourceSpans,
    add_edges,
    compute_edge_priority,
    estimate_future_scores,
    update_coverage,
)
from tarjuma.smt.decoder.lattice import BUCKET_COUNT, NO_INDEX, PruningParameters, SearchLattice
from tarjuma.smt.decoder.operation_sequence import get_jump_symbol
from tarjuma.smt.decoder.option_scoring import DecoderWeights, ScoredOptions, score_in_context
from tarjuma.smt.lm.model import get_model_view, get_start_state, prefetch_transition, score_word
from tarjuma.smt.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP
from tarjuma.text.vocabulary import END_ID


@inlined
def _enqueue_record(
    lattice: SearchLattice,
    pruning: PruningParameters,
    record: Record,
    index: int,
    loss: float,
    min_bucket: int,
) -> None:
    """Add an edge or node to the bucket queue, unless `loss` exceeds the beam threshold.

    `loss` is its score difference from the best, and selects a bucket from `min_bucket` on.
    """
    if loss <= pruning.beam_threshold:
        bucket = max(min_bucket, int(min(loss / pruning.bucket_width, BUCKET_COUNT - 1)))
        record.next_in_bucket, lattice.buckets[bucket] = lattice.buckets[bucket], index


@inlined
def _link_arc(arcs: Array, node: Record, arc_index: int, orientation: int) -> None:
    """Insert an arc into the node's list of incoming arcs for `orientation`, sorted best first."""
    better, worse = NO_INDEX, node.best_arcs[orientation]
    while (
        worse != NO_INDEX and arcs[worse].scores[orientation] >= arcs[arc_index].scores[orientation]
    ):
        better, worse = worse, arcs[worse].next_best[orientation]
    arcs[arc_index].next_best[orientation] = worse
    if better != NO_INDEX:
        arcs[better].next_best[orientation] = arc_index


@inlined
def _find_or_add_node(lattice: SearchLattice, signature: int, pending_count: int) -> int:
    """Return the index of the pending node with `signature`: `pending_count` if it is new."""
    table = lattice.recombination_table
    slot = hash_to_slot(signature, len(table))
    while table[slot] != NO_INDEX:
        if lattice.pending_nodes[table[slot]].signature == signature:
            node_index: int = table[slot]
            return node_index
        slot = slot + 1 if slot + 1 < len(table) else 0
    table[slot] = pending_count
    lattice.pending_nodes[pending_count].signature = signature
    return pending_count


@kernel
def _pop_expansions(
    scored: ScoredOptions,
    model_addresses: Array,
    stack: int,
    pruning: PruningParameters,
    lattice: SearchLattice,
) -> int:
    """Write the best (edge, option) pairs into `stack` to `lattice.popped`; return their count."""
    row = stack & (len(lattice.edges) - 1)
    edges, best_priority = lattice.edges[row], lattice.best_priorities[row]
    for bucket in range(BUCKET_COUNT):
        lattice.buckets[bucket] = NO_INDEX
    for index in range(lattice.edge_counts[row]):
        _enqueue_record(
            lattice, pruning, edges[index], index, best_priority - edges[index].priority, 0
        )
    lattice.edge_counts[row], lattice.best_priorities[row] = 0, -np.inf
    pop_count, bucket = 0, 0
    while bucket < BUCKET_COUNT and pop_count < pruning.pop_limit:
        index = lattice.buckets[bucket]
        if index == NO_INDEX:
            bucket += 1
            continue
        edge = edges[index]
        lattice.buckets[bucket] = edge.next_in_bucket
        lattice.popped[pop_count, 0], lattice.popped[pop_count, 1] = index, edge.scored_index
        pop_count += 1
        for model in range(len(model_addresses)):  # prefetch the option's first n-gram lookup
            symbol = scored.symbols[
                scored.symbol_ranges[scored.records[edge.scored_index].option_index, model].start
            ]
            prefetch_transition(
                get_model_view(model_addresses, model),
                lattice.last_word_states[edge.node, model],
                symbol,
            )
        edge.scored_index += 1
        if edge.scored_index < edge.scored_end:
            loss = best_priority - compute_edge_priority(edge, scored.records[edge.scored_index])
            _enqueue_record(lattice, pruning, edge, index, loss, bucket)
    return pop_count


@kernel
def _score_and_recombine(
    source: SourceSpans,
    scored: ScoredOptions,
    model_addresses: Array,
    weights: DecoderWeights,
    stack: int,
    pop_count: int,
    is_last: bool,
    pruning: PruningParameters,
    lattice: SearchLattice,
) -> int:
    """Score the popped expansions in context, and recombine them into `lattice.pending_nodes`.

    Return the number of pending nodes. If `is_last`, all recombine into one goal node.
    """
    edges, first_arc = lattice.edges[stack & (len(lattice.edges) - 1)], stack * pruning.pop_limit
    for pop_index in range(pop_count):
        edge, arc = edges[lattice.popped[pop_index, 0]], lattice.arcs[first_arc + pop_index]
        arc.previous_node, arc.span, arc.scored_index = (
            edge.node,
            edge.span,
            lattice.popped[pop_index, 1],
        )
        option = scored.records[arc.scored_index]
        score = edge.score + option.score + option.backward[edge.orientation]
        for model in range(len(model_addresses)):
            ngrams, state, jump_score = (
                get_model_view(model_addresses, model),
                lattice.states[edge.node, model],
                0.0,
            )
            if model == scored.operation_model_index:
                node = lattice.nodes[edge.node]
                distance = (
                    source.spans[edge.span].start
                    + option.entry_offset
                    - node.end
                    - node.exit_offset
                )
                if distance:
                    jump_score, state = score_word(ngrams, state, get_jump_symbol(distance))
            symbol_range = scored.symbol_ranges[option.option_index, model]
            log_probability, state = score_in_context(ngrams, scored, symbol_range, state)
            if is_last:
                log_probability += score_word(ngrams, state, END_ID)[0]
            score += weights.models[model] * (jump_score + log_probability)
            lattice.popped_states[pop_index, model] = state
        arc.orientation = edge.orientation
        for orientation in range(3):
            arc.scores[orientation] = score if is_last else score + option.forward[orientation]

    for slot in range(len(lattice.recombination_table)):
        lattice.recombination_table[slot] = NO_INDEX
    pending_count = 0
    for pop_index in range(pop_count):
        edge, arc = edges[lattice.popped[pop_index, 0]], lattice.arcs[first_arc + pop_index]
        previous, span = lattice.nodes[edge.node], source.spans[edge.span]
        first_gap, coverage = update_coverage(
            previous.first_gap, previous.coverage, span.start, span.end
        )
        can_swap = span.start > first_gap and not (coverage >> (span.start - 1 - first_gap)) & 1
        start = span.start if can_swap else first_gap
        exit_offset = scored.records[arc.scored_index].exit_offset
        signature = extend_hash(
            extend_hash(0, coverage),
            (exit_offset << 58) | (first_gap << 38) | (start << 19) | span.end,
        )
        forward = scored.records[arc.scored_index].forward
        if pruning.emulate_moses:  # Moses' state includes the last span and its reordering scores
            for value in (span.start + 0, int(forward[0] * 1e6), int(forward[1] * 1e6)):
                signature = extend_hash(signature, value)
        for model in range(len(model_addresses)):
            signature = extend_hash(signature, lattice.popped_states[pop_index, model])
        node_index = _find_or_add_node(lattice, 0 if is_last else signature, pending_count)
        node = lattice.pending_nodes[node_index]
        if node_index == pending_count:
            pending_count += 1
            node.first_gap, node.coverage, node.start, node.end = (
                first_gap,
                coverage,
                start,
                span.end,
            )
            node.future_score, node.priority, node.exit_offset = (
                edge.future_score,
                edge.future_with_distortion,
                exit_offset,
            )
            node.priority -= forward[0] * pruning.emulate_moses
            for orientation in range(3):
                node.best_arcs[orientation], node.scores[orientation] = NO_INDEX, -np.inf
        for orientation in range(3):
            arc.next_best[orientation] = NO_INDEX
            if pruning.nbest_size > 1:
                _link_arc(lattice.arcs, node, first_arc + pop_index, orientation)
            is_best = arc.scores[orientation] > node.scores[orientation]
            node.best_arcs[orientation] = (
                first_arc + pop_index if is_best else node.best_arcs[orientation]
            )
            node.scores[orientation] = max(node.scores[orientation], arc.scores[orientation])
    return pending_count


@inlined
def _get_best_feasible_score(node: Record) -> float:
    """Return the maximum of `node.scores` over the orientations that its coverage allows."""
    can_be_monotone = (
        node.end >= node.first_gap and not (node.coverage >> (node.end - node.first_gap)) & 1
    )
    monotone = node.scores[MONOTONE if can_be_monotone else DISCONTINUOUS]
    swap = node.scores[SWAP if node.start > node.first_gap else DISCONTINUOUS]
    best_score: float = max(monotone, swap, node.scores[DISCONTINUOUS])
    return best_score


@inlined
def _move_best_to_front(nodes: Array, head: int) -> int:
    """Move the highest-priority node of the bucket list at `head` to its front; return it."""
    best, before_best, index = head, NO_INDEX, head
    while nodes[index].next_in_bucket != NO_INDEX:
        if nodes[nodes[index].next_in_bucket].priority > nodes[best].priority:
            best, before_best = nodes[index].next_in_bucket, index
        index = nodes[index].next_in_bucket
    if best != head:
        nodes[before_best].next_in_bucket, nodes[best].next_in_bucket = (
            nodes[best].next_in_bucket,
            head,
        )
    return best


@kernel
def _prune_stack(
    scored: ScoredOptions,
    model_addresses: Array,
    stack: int,
    pending_count: int,
    pruning: PruningParameters,
    lattice: SearchLattice,
) -> int:
    """Copy the pending nodes that survive pruning into `stack`, and return their count."""
    pending, best_priority = lattice.pending_nodes, np.float32(-np.inf)
    for bucket in range(BUCKET_COUNT):
        lattice.buckets[bucket] = NO_INDEX
    for index in range(pending_count):
        score = (
            pending[index].scores[0]
            if pruning.emulate_moses
            else _get_best_feasible_score(pending[index])
        )
        pending[index].priority += score
        best_priority = max(best_priority, pending[index].priority)
    for index in range(pending_count - 1, -1, -1):
        _enqueue_record(
            lattice, pruning, pending[index], index, best_priority - pending[index].priority, 0
        )
    node_count, max_node_count, bucket = 0, min(pending_count, pruning.beam_size), 0
    while node_count < max_node_count and bucket < BUCKET_COUNT:
        index = lattice.buckets[bucket]
        if index == NO_INDEX:
            bucket += 1
            continue
        if pruning.emulate_moses:  # Moses prunes by exact score, not by bucket
            index = _move_best_to_front(pending, index)
        lattice.buckets[bucket] = pending[index].next_in_bucket
        node_index, arc_index = stack * pruning.beam_size + node_count, pending[index].best_arcs[0]
        lattice.nodes[node_index] = pending[index]
        option = scored.records[lattice.arcs[arc_index].scored_index]
        for model in range(len(model_addresses)):
            state = lattice.popped_states[arc_index - stack * pruning.pop_limit, model]
            ngrams, symbol_range = (
                get_model_view(model_addresses, model),
                scored.symbol_ranges[option.option_index, model],
            )
            last_symbol = scored.symbols[symbol_range.start + symbol_range.length - 1]
            lattice.states[node_index, model] = state
            lattice.last_word_states[node_index, model] = ngrams.unigrams[last_symbol].next_state
            prefetch(ngrams.states, state)
        node_count += 1
    return node_count


@inlined
def fill_stacks(
    source: SourceSpans,
    scored: ScoredOptions,
    model_addresses: Array,
    weights: DecoderWeights,
    sentence_index: int,
    pruning: PruningParameters,
    lattice: SearchLattice,
) -> int:
    """Decode sentence `sentence_index` of `source` into `lattice`, whose root is node 0.

    Return the index of the goal node, the only node of the last stack, or NO_INDEX if no
    hypothesis covers the sentence.
    """
    sentence_start = source.offsets[sentence_index]
    length = source.offsets[sentence_index + 1] - sentence_start
    estimate_future_scores(source, scored.records, sentence_start, length, lattice)
    for row in range(len(lattice.edges)):
        lattice.edge_counts[row], lattice.best_priorities[row] = 0, -np.inf
    root = lattice.nodes[0]
    root.first_gap = root.coverage = root.start = root.end = root.exit_offset = 0
    root.scores[0] = root.scores[1] = root.scores[2] = 0
    root.future_score = lattice.suffix_future_scores[0]
    for model in range(len(model_addresses)):
        state = get_start_state(get_model_view(model_addresses, model))
        lattice.states[0, model] = lattice.last_word_states[0, model] = state
    count = int(length > 0)  # a literal 1 would make Numba compile the callees twice
    for stack in range(length):
        add_edges(
            source, scored.records, sentence_start, length, stack, count, weights.distortion,
            pruning, lattice,
        )  # fmt: skip
        is_last = stack + 1 == length
        count = _pop_expansions(scored, model_addresses, stack + 1, pruning, lattice)
        count = _score_and_recombine(
            source, scored, model_addresses, weights, stack + 1, count, is_last, pruning, lattice
        )
        count = _prune_stack(scored, model_addresses, stack + 1, count, pruning, lattice)
    return length * pruning.beam_size if count else NO_INDEX
