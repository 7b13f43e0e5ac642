"""Finds the occurrences of aligned word pairs and phrase pairs in a corpus.

Phrase pairs are extracted from word links (Koehn et al. 2003), but only for the chunks, names and
compounds of either side, and only if they split none on the other side.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.lexicon_induction.annotated_corpus import AnnotatedCorpusSide
from tarjuma.alignment.words.tagged_text import TokenPairs
from tarjuma.linguistics.syntax.chunker import NAME_CONTINUATION, VERB_GROUP
from tarjuma.linguistics.tagging.tagsets import AUX, PART, PROPN, VERB
from tarjuma.runtime.arrays import Array, concatenate_ranges, pack_pair_keys
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.joint_training import BidirectionalAlignment

MAX_TERM_LENGTH = 6  # tokens
_SPANS_PER_BATCH = 10_000


class PairOccurrences(NamedTuple):
    """Aligned pairs of token spans."""

    starts: Array  # int64[2 sides, occurrences]: corpus-wide token indices
    ends: Array
    weights: Array  # float[occurrences]: the probability of the links
    is_complete: Array  # bool[occurrences]: false for a sub-chunk span, which only adds to counts


class _TokenRuns(NamedTuple):
    """A partition of the tokens into runs: for each token, the start and end of its run."""

    starts: Array
    ends: Array

    @classmethod
    def from_mask(cls, continues_run: Array) -> _TokenRuns:
        """`continues_run` is true for each token that is in the same run as the previous one."""
        starts, run_indices = np.flatnonzero(~continues_run), np.cumsum(~continues_run) - 1
        return cls(starts[run_indices], np.r_[starts[1:], len(continues_run)][run_indices])


class _ProjectionSide(NamedTuple):
    """One side's segmentation and links, for projecting spans onto the other side."""

    corpus: AnnotatedCorpusSide
    is_content: Array  # bool[tokens]
    in_verb_group: Array  # bool[tokens]
    atoms: _TokenRuns  # names and hyphenated words, which no phrase may split
    cores: _TokenRuns  # full verb groups, and other chunks without function words at their edges
    min_links: Array  # int64[tokens]: the first linked token; the int32 maximum if there is none
    max_links: Array  # int64[tokens]: the last linked token; -1 if there is none
    link_probabilities: Array  # float[tokens]: the sum of its links' posteriors, clipped to 1


def find_word_occurrences(alignment: BidirectionalAlignment) -> PairOccurrences:
    """Return each link of `alignment` that has a posterior, weighted by that posterior."""
    tokens = np.array(TokenPairs.from_posteriors(alignment))
    posteriors = alignment.posterior_links.values["posterior"]
    return PairOccurrences(
        tokens, tokens + 1, posteriors.astype(float), np.ones(len(posteriors), bool)
    )


def _build_projection_side(
    side: AnnotatedCorpusSide,
    from_tokens: Array,
    to_tokens: Array,
    posterior_tokens: Array,
    posteriors: Array,
) -> _ProjectionSide:
    """Symmetrized links run from `from_tokens`, in `side`, to `to_tokens`.

    `posterior_tokens` holds this side's end of each link that `posteriors` describes.
    """
    token_count, is_content, structure = len(side.word_ids), side.is_content, side.structure
    continues_compound = side.is_hyphen | np.roll(side.is_hyphen, 1)
    continues_chunk = (np.diff(structure.chunk_ids.values, prepend=-1) == 0) | continues_compound
    continues_chunk[side.text.form_ids.offsets[:-1]] = False
    chunks = _TokenRuns.from_mask(continues_chunk)
    in_verb_group = structure.chunk_types.values == VERB_GROUP
    core_sums = np.r_[
        0, np.cumsum(is_content | in_verb_group | continues_compound | np.roll(side.is_hyphen, -1))
    ]
    in_core = (core_sums[1:] > core_sums[chunks.starts]) & (core_sums[:-1] < core_sums[chunks.ends])
    cores = _TokenRuns.from_mask(continues_chunk & in_core & np.roll(in_core, 1))
    atoms = _TokenRuns.from_mask(
        (structure.name_labels.values == NAME_CONTINUATION) | continues_compound
    )
    min_links = np.full(token_count, np.iinfo(np.int32).max, np.int64)
    max_links = np.full(token_count, -1)
    np.minimum.at(min_links, from_tokens, to_tokens)
    np.maximum.at(max_links, from_tokens, to_tokens)
    link_probabilities = np.minimum(np.bincount(posterior_tokens, posteriors, token_count), 1)
    return _ProjectionSide(
        side, is_content, in_verb_group, atoms, cores, min_links, max_links, link_probabilities
    )


def _expand_spans(starts: Array, ends: Array) -> Array:
    """Return int[MAX_TERM_LENGTH, spans]: token indices, padded by repeating the last one."""
    tokens: Array = np.minimum(starts + np.arange(MAX_TERM_LENGTH)[:, None], ends - 1)
    return tokens


def _is_consistent(side: _ProjectionSide, tokens: Array, starts: Array, ends: Array) -> Array:
    """Return bool[spans]: `tokens` are all words, with content linked only inside the other span.

    That span runs from `starts` to `ends`. A light verb may be unlinked.
    """
    corpus, min_links, max_links = side.corpus, side.min_links[tokens], side.max_links[tokens]
    tags = corpus.tags[tokens]
    in_verb_group = side.in_verb_group[tokens]
    is_content = side.is_content[tokens]
    is_light_verb = in_verb_group & (tags == VERB) & (tags != VERB).any(axis=0)
    is_uncovered = np.where(
        max_links < 0, is_content & ~is_light_verb, (min_links < starts) | (max_links >= ends)
    )
    is_uncovered &= is_content | (in_verb_group & (tags == PART))  # such a particle may be negation
    is_word = corpus.is_word[corpus.word_ids[tokens]] | corpus.is_hyphen[tokens]
    return np.asarray((is_word & ~is_uncovered).all(axis=0) & is_content.any(axis=0))


def _find_chunk_spans(side: _ProjectionSide) -> tuple[Array, Array]:
    """Return the starts and ends of all cores and atoms."""
    starts = [np.flatnonzero(np.diff(runs.starts, prepend=-1)) for runs in (side.cores, side.atoms)]
    return np.concatenate(starts), np.r_[side.cores.ends[starts[0]], side.atoms.ends[starts[1]]]


def _find_subchunk_spans(side: _ProjectionSide) -> tuple[Array, Array]:
    """Return the starts and ends of the non-verbal spans inside cores."""
    is_nominal = side.is_content & ~side.in_verb_group
    starts = np.flatnonzero(is_nominal)
    span_counts = np.minimum(side.cores.ends[starts] - starts, MAX_TERM_LENGTH) - 1
    starts, last_tokens = (
        np.repeat(starts, span_counts),
        concatenate_ranges(starts + 1, span_counts),
    )
    return starts[is_nominal[last_tokens]], last_tokens[is_nominal[last_tokens]] + 1


def _split_into_batches(starts: Array, ends: Array) -> list[Array]:
    """Return the spans of 2 to MAX_TERM_LENGTH tokens, in batches of int64[2, spans]."""
    spans = np.array([starts, ends])[:, (ends - starts > 1) & (ends - starts <= MAX_TERM_LENGTH)]
    return np.array_split(spans, spans.shape[1] // _SPANS_PER_BATCH + 1, axis=1)


def _project_spans(
    source: _ProjectionSide, target: _ProjectionSide, is_complete: bool, spans: Array
) -> Array:
    """Return int64[2 sides, 2, pairs]: starts and ends of valid `spans` and their translations.

    `source` is the side of `spans`. If `is_complete`, translations extend to whole cores or atoms.
    """
    starts, ends = spans
    tokens = _expand_spans(starts, ends)
    is_verbal = source.in_verb_group[starts] & source.in_verb_group[ends - 1]
    link_bounds = np.stack([source.min_links[tokens], source.max_links[tokens]])
    is_content_link = (
        source.is_content[tokens]
        & target.is_content.take(link_bounds, mode="clip")
        & (link_bounds[1] >= 0)
    )
    target_starts = np.where(is_content_link, link_bounds, len(target.is_content) - 1).min(
        axis=(0, 1)
    )
    target_ends = np.where(is_content_link, link_bounds, 0).max(axis=(0, 1)) + 1
    if is_complete:
        target_starts = np.where(
            is_verbal, target.cores.starts[target_starts], target.atoms.starts[target_starts]
        )
        target_ends = np.where(
            is_verbal, target.cores.ends[target_ends - 1], target.atoms.ends[target_ends - 1]
        )
    target_tokens = _expand_spans(target_starts, target_ends)
    has_verb = (
        target.in_verb_group[target_tokens]
        & np.isin(target.corpus.tags[target_tokens], (VERB, AUX))
    ).any(axis=0)
    # In a script without capitals, taggers often mislabel names as verbs.
    is_name = (source.corpus.tags[tokens] == PROPN).all(axis=0) & source.corpus.text.language.cased
    is_same_kind = np.where(
        is_verbal, target.in_verb_group[target_tokens].all(axis=0), ~has_verb | is_name
    )
    core_starts, core_ends = target.cores.starts[target_starts], target.cores.ends[target_ends - 1]
    in_one_core = target.cores.ends[target_starts] == core_ends
    keep_mask = is_content_link.any(axis=(0, 1)) & (target_ends - target_starts <= MAX_TERM_LENGTH)
    keep_mask &= is_same_kind | (not target.corpus.is_tagged)
    keep_mask &= in_one_core | (
        (core_starts == target_starts) & (core_ends == target_ends) & ~is_verbal
    )
    keep_mask &= _is_consistent(source, tokens, target_starts, target_ends)
    keep_mask &= _is_consistent(target, target_tokens, starts, ends)
    return np.array([[starts, ends], [target_starts, target_ends]])[..., keep_mask]


def find_phrase_occurrences(
    sides: Sequence[AnnotatedCorpusSide],
    alignment: BidirectionalAlignment,
    words: PairOccurrences,
    executor: Executor,
) -> PairOccurrences:
    """Return the span pairs that `alignment` links in `sides`, with several tokens on some side.

    `words` is the result of `find_word_occurrences`.
    """
    links = TokenPairs.from_directions(alignment.forward, alignment.reverse, "grow-diag-final")
    projection_sides = [
        _build_projection_side(
            side, links[index], links[1 - index], words.starts[index], words.weights
        )
        for index, side in enumerate(sides)
    ]
    span_sets = []
    for is_complete, direction in product((True, False), range(2)):
        project = partial(
            _project_spans,
            projection_sides[direction],
            projection_sides[1 - direction],
            is_complete,
        )
        batches = _split_into_batches(
            *(_find_chunk_spans if is_complete else _find_subchunk_spans)(
                projection_sides[direction]
            )
        )
        span_sets.append(
            np.concatenate([*executor.map(project, batches)], axis=2)[:: 1 - 2 * direction]
        )
    spans = np.concatenate(span_sets, axis=2)
    unique_indices = np.unique(pack_pair_keys(*spans[0]), return_index=True)[1]
    starts, ends = spans[:, 0, unique_indices], spans[:, 1, unique_indices]
    is_complete = unique_indices < span_sets[0].shape[2] + span_sets[1].shape[2]
    mean_probabilities = []
    for side_index, projection_side in enumerate(projection_sides):
        prefix_sums = (
            np.r_[0, np.cumsum(projection_side.link_probabilities * projection_side.is_content)],
            np.r_[0, projection_side.is_content.cumsum()],
        )
        probability_sums, content_counts = (
            sums[ends[side_index]] - sums[starts[side_index]] for sums in prefix_sums
        )
        mean_probabilities.append(probability_sums / content_counts)
    weights = np.maximum(*mean_probabilities)
    keep_mask = weights > 0.5
    return PairOccurrences(
        starts[:, keep_mask], ends[:, keep_mask], weights[keep_mask], is_complete[keep_mask]
    )
