"""Symmetrizing the alignments of the two directions (Och and Ney 2003; Koehn et al. 2003)."""

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.alignment_models.joint_training import BidirectionalAlignment

_FORWARD, _REVERSE = 1, 2
_BOTH = _FORWARD | _REVERSE

# For each heuristic: the directions that an initial link must be in, whether to run the grow step,
# and how many of a link's two words must be unaligned for the final step to add it (3: never).
_HEURISTICS = {
    "grow-diag-final-and": (_BOTH, True, 2),
    "grow-diag-final": (_BOTH, True, 1),
    "grow-diag": (_BOTH, True, 3),
    "intersection": (_BOTH, False, 3),
    "union": (_BOTH, False, 0),
    "forward": (_FORWARD, False, 3),
    "reverse": (_REVERSE, False, 3),
}
POSTERIOR_METHOD = "posterior"  # selects the links whose mean posterior exceeds POSTERIOR_THRESHOLD
POSTERIOR_THRESHOLD = 0.5
SYMMETRIZATION_METHODS = (*_HEURISTICS, POSTERIOR_METHOD)
_TOKENS_PER_SHARD = 100_000


@kernel
def _select_links(
    candidates: Ragged,
    directions: Array,
    grow: bool,
    min_unaligned: int,
    grid: Array,
    is_selected: Array,
) -> None:
    """Run the grow and final steps, updating `is_selected`, which has one flag per candidate.

    `grid` is a zeroed alignment matrix with a border; its last row and column flag aligned words.
    """
    links, flag_index = candidates.values, len(grid) - 1
    for sentence in range(len(candidates.offsets) - 1):
        start, end = candidates.offsets[sentence], candidates.offsets[sentence + 1]
        # Stage 0 enters the initial links, 1 is the grow step, and 2 and 3 are the final step for
        # the forward and the reverse links.
        stage = 0
        while stage <= 3:
            has_changed = False
            for link in range(start, end):
                i, j = links[link, 0] + 1, links[link, 1] + 1
                unaligned_count = 2 - grid[i, flag_index] - grid[flag_index, j]
                if stage == 1 and grow and unaligned_count > 0:
                    for row in range(i - 1, i + 2):
                        for column in range(j - 1, j + 2):
                            is_selected[link] |= grid[row, column] != 0
                elif stage > 1 and directions[link] & (stage - 1):
                    is_selected[link] |= unaligned_count >= min_unaligned
                if is_selected[link] and not grid[i, j]:
                    grid[i, j] = grid[i, flag_index] = grid[flag_index, j] = 1
                    has_changed = True
            stage += not (stage == 1 and has_changed)
        for link in range(start, end):
            i, j = links[link, 0] + 1, links[link, 1] + 1
            grid[i, j] = grid[i, flag_index] = grid[flag_index, j] = 0


def _compute_link_keys(links: Ragged, source_offsets: Array, is_reverse: bool) -> Array:
    """Return the pair key (source token index in the corpus, target position) of each link."""
    tokens = np.flatnonzero(links.values >= 0)
    sentences, linked_positions = links.compute_row_indices()[tokens], links.values[tokens]
    if is_reverse:
        return pack_pair_keys(tokens, linked_positions)
    return pack_pair_keys(
        source_offsets[sentences] + linked_positions, tokens - links.offsets[sentences]
    )


def symmetrize_links(forward: Ragged, reverse: Ragged, method: str) -> Ragged:
    """Combine `forward` and `reverse`, as in BidirectionalAlignment, by the heuristic `method`.

    Return sorted int32[links, 2] per sentence: a source position and a target position.
    """
    initial_directions, grow, min_unaligned = _HEURISTICS[method]
    tagged_keys = [
        _compute_link_keys(forward, reverse.offsets, is_reverse=False) * 4 + _FORWARD,
        _compute_link_keys(reverse, reverse.offsets, is_reverse=True) * 4 + _REVERSE,
    ]
    sorted_keys = np.sort(np.concatenate(tagged_keys))
    group_starts = np.flatnonzero(np.diff(sorted_keys >> 2, prepend=-1))
    directions = np.add.reduceat(sorted_keys & 3, group_starts)
    source_tokens, target_positions = unpack_pair_keys(sorted_keys[group_starts] >> 2)
    sentences = reverse.compute_row_indices()[source_tokens]
    source_positions = (source_tokens - reverse.offsets[sentences]).astype(np.int32)
    links = np.stack([source_positions, target_positions], axis=1)

    def compute_link_offsets(sentences: Array) -> Array:
        return compute_offsets(np.bincount(sentences, minlength=reverse.row_count))

    is_selected = directions & initial_directions == initial_directions
    size = max(forward.lengths.max(), reverse.lengths.max()) + 3
    grid = np.zeros((size, size), np.int8)
    candidates = Ragged(links, compute_link_offsets(sentences))
    _select_links(candidates, directions, grow, min_unaligned, grid, is_selected)
    return Ragged(links[is_selected], compute_link_offsets(sentences[is_selected]))


def symmetrize_alignment(
    alignment: BidirectionalAlignment, method: str, executor: Executor | None = None
) -> Ragged:
    """Return the links of `alignment`, as `symmetrize_links` does, for any `method`.

    `method` is one of SYMMETRIZATION_METHODS. With an `executor`, shards run in parallel.
    """
    if method != POSTERIOR_METHOD:

        def symmetrize_shard(rows: range) -> Ragged:
            return symmetrize_links(
                alignment.forward.slice(rows), alignment.reverse.slice(rows), method
            )

        shard_ranges = split_into_shards(alignment.reverse.lengths, _TOKENS_PER_SHARD)
        return Ragged.concatenate(
            (executor.map if executor else map)(symmetrize_shard, shard_ranges)
        )
    candidates, offsets = alignment.posterior_links
    is_selected = candidates["posterior"] > POSTERIOR_THRESHOLD
    links = np.stack([candidates["source"][is_selected], candidates["target"][is_selected]], axis=1)
    return Ragged(links, compute_offsets(is_selected)[offsets])
