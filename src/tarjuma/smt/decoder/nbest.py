"""Extraction of the n best lattice paths with distinct target word sequences.

Paths are extended backward from the goal node. The forward scores are exact, so paths complete in
descending order of score. A path is discarded if a better one has reached the same node with the
same target words after it.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import extend_hash, find_slot
from tarjuma.smt.decoder.lattice import NO_INDEX, SearchLattice

# A partial path from an arc to the goal node.
_SUFFIX_DTYPE = np.dtype(
    [
        ("words_hash", "i8"),  # of its target words
        ("arc", "i4"),  # its first arc
        ("next_orientation", "i4"),  # of the phrase after `arc`
        ("next_suffix", "i4"),  # the path after `arc`, or NO_INDEX
        ("loss", "f4"),  # the score of the best path minus that of its best completion
    ]
)
# Suffix capacity per source token and requested path. If it is exhausted, the list is shorter.
_SUFFIXES_PER_TOKEN = 16


class NbestScratch(NamedTuple):
    """The working memory of `collect_paths`."""

    suffixes: Array  # _SUFFIX_DTYPE
    heap: Array  # int32: a min-heap, by loss, of the suffixes not yet extended
    visited: Array  # int64: a hash set of (node, target words after it)


class PathBuffer(NamedTuple):
    """The output arrays for the paths of a batch."""

    path_count: Array  # int64[1]: the number of paths written
    sentence_indices: Array  # int32[paths]
    scores: Array  # float64[paths]
    offsets: Array  # int64[paths + 1]: into `steps`
    steps: Array  # int32[steps, 2]: a span index and an option index, in target order


def allocate_paths(lengths: Array, nbest_size: int) -> tuple[NbestScratch, PathBuffer]:
    """Return scratch and output arrays for `nbest_size` paths per sentence of these `lengths`."""
    capacity = (int(lengths.max()) + 1) * nbest_size * _SUFFIXES_PER_TOKEN
    max_paths, max_steps = len(lengths) * nbest_size, int(lengths.sum()) * nbest_size
    return (
        NbestScratch(
            np.empty(capacity, _SUFFIX_DTYPE),
            np.empty(capacity, np.int32),
            np.empty(capacity + 1, np.int64),
        ),
        PathBuffer(
            np.zeros(1, np.int64),
            np.empty(max_paths, np.int32),
            np.empty(max_paths),
            np.zeros(max_paths + 1, np.int64),
            np.empty((max_steps, 2), np.int32),
        ),
    )


@inlined
def _push_suffix(scratch: NbestScratch, index: int, suffix_index: int) -> None:
    """Add `suffix_index` to the heap, whose first free element is at `index`."""
    heap, loss = scratch.heap, scratch.suffixes[suffix_index].loss
    while index > 0 and scratch.suffixes[heap[(index - 1) >> 1]].loss > loss:
        heap[index] = heap[(index - 1) >> 1]
        index = (index - 1) >> 1
    heap[index] = suffix_index


@inlined
def _pop_suffix(scratch: NbestScratch, new_size: int) -> int:
    """Remove and return the minimum-loss suffix, leaving `new_size` elements in the heap."""
    heap, suffixes = scratch.heap, scratch.suffixes
    top: int = heap[0]
    last, index = heap[new_size], 0
    while 2 * index + 1 < new_size:
        child = 2 * index + 1
        child += (
            child + 1 < new_size and suffixes[heap[child + 1]].loss < suffixes[heap[child]].loss
        )
        if suffixes[heap[child]].loss >= suffixes[last].loss:
            break
        heap[index], index = heap[child], child
    heap[index] = last
    return top


@inlined
def _mark_visited(visited: Array, slot_count: int, key: int) -> bool:
    """Add the nonzero `key` to the hash set, and return whether it was absent."""
    slot = find_slot(visited[:slot_count], key)
    is_new: bool = visited[slot] == 0
    visited[slot] = key
    return is_new


@inlined
def _set_suffix(
    scratch: NbestScratch, index: int, arc: int, orientation: int, next_suffix: int, loss: float
) -> None:
    suffix = scratch.suffixes[index]
    suffix.arc, suffix.next_orientation, suffix.next_suffix, suffix.loss = (
        arc,
        orientation,
        next_suffix,
        loss,
    )


@kernel
def collect_paths(
    lattice: SearchLattice,
    records: Array,
    target_ids: Array,
    goal_node: int,
    sentence_index: int,
    length: int,
    nbest_size: int,
    scratch: NbestScratch,
    paths: PathBuffer,
) -> None:
    """Append up to `nbest_size` paths from node 0 to `goal_node` to `paths`, best first.

    `records` is ScoredOptions.records, `target_ids` holds the target words of all options, and
    `length` is the number of source tokens.
    """
    suffixes, arcs = scratch.suffixes, lattice.arcs
    capacity = (length + 1) * nbest_size * _SUFFIXES_PER_TOKEN
    for slot in range(capacity):
        scratch.visited[slot] = 0
    _set_suffix(scratch, 0, lattice.nodes[goal_node].best_arcs[0], 0, NO_INDEX, 0.0)
    scratch.heap[0] = 0
    suffix_count, heap_size, path_count = 1, 1, 0
    while heap_size > 0 and path_count < nbest_size and suffix_count + 2 * length < capacity:
        heap_size -= 1
        index, is_complete = _pop_suffix(scratch, heap_size), False
        while not is_complete:
            suffix = suffixes[index]
            arc, orientation = arcs[suffix.arc], suffix.next_orientation
            if arc.next_best[orientation] != NO_INDEX:  # queue the deviation by the next best arc
                loss = suffix.loss + (
                    arc.scores[orientation] - arcs[arc.next_best[orientation]].scores[orientation]
                )
                _set_suffix(
                    scratch, suffix_count, arc.next_best[orientation], orientation,
                    suffix.next_suffix, loss,
                )  # fmt: skip
                _push_suffix(scratch, heap_size, suffix_count)
                suffix_count, heap_size = suffix_count + 1, heap_size + 1
            option = records[arc.scored_index]
            suffix.words_hash = (
                suffixes[suffix.next_suffix].words_hash if suffix.next_suffix != NO_INDEX else 0
            )
            for offset in range(option.word_start + option.length - 1, option.word_start - 1, -1):
                suffix.words_hash = extend_hash(suffix.words_hash, target_ids[offset])
            node_key = 3 * arc.previous_node + arc.orientation if arc.previous_node else 0
            if not _mark_visited(
                scratch.visited, capacity, extend_hash(suffix.words_hash, node_key) | 1
            ):
                break
            is_complete = arc.previous_node == 0
            if not is_complete:
                best_arc = lattice.nodes[arc.previous_node].best_arcs[arc.orientation]
                _set_suffix(scratch, suffix_count, best_arc, arc.orientation, index, suffix.loss)
                index, suffix_count = suffix_count, suffix_count + 1
        if is_complete:
            path_index, step_index = paths.path_count[0], paths.offsets[paths.path_count[0]]
            paths.sentence_indices[path_index] = sentence_index
            paths.scores[path_index] = lattice.nodes[goal_node].scores[0] - suffixes[index].loss
            while index != NO_INDEX:
                arc = arcs[suffixes[index].arc]
                paths.steps[step_index, 0], paths.steps[step_index, 1] = (
                    arc.span,
                    records[arc.scored_index].option_index,
                )
                index, step_index = suffixes[index].next_suffix, step_index + 1
            paths.offsets[path_index + 1], paths.path_count[0] = step_index, path_index + 1
            path_count += 1
