"""Ranks and filters the candidate term pairs, and converts them to lexicon entries."""

import functools
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tarjuma.alignment.lexicon_induction.candidates import (
    TermPairCandidates,
    compute_admissible_mask,
    compute_candidate_features,
)
from tarjuma.alignment.lexicon_induction.schema import InducedLexiconEntry
from tarjuma.alignment.lexicon_induction.terms import (
    find_head_tokens,
    join_term_words,
    truecase_terms,
)
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import NOUN, PROPN, UPOS
from tarjuma.runtime.arrays import Array, find_group_maxima
from tarjuma.runtime.errors import check_choice, check_fraction, check_range

WEIGHTS_FILE = Path(__file__).with_name("weights.toml")
_ENTRY_KINDS = "words", "phrases", "names", "cognates"
_IDEAL_EXAMPLE_LENGTH = 10  # tokens
_CASED_VOTE_WEIGHT = 2  # names are tagged more reliably in a language with capitals


@dataclass(frozen=True)
class LexiconFilters:
    """The filters on entries. The fields are parameters of `tarjuma.lexicon`."""

    top: int = 5
    min_count: int = 1
    min_confidence: float = 0.1
    only: str | None = None

    def __post_init__(self) -> None:
        check_range("top", self.top, 1, 1000)
        check_range("min_count", self.min_count, 1, 10**9)
        check_fraction("min_confidence", self.min_confidence)
        check_choice("only", self.only or _ENTRY_KINDS[0], _ENTRY_KINDS)


@functools.cache
def _load_weights() -> dict[str, dict[str, float]]:
    return tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))


def _score_features(features: Mapping[str, Array], model_name: str) -> Array:
    return np.asarray(
        sum(features[name] * weight for name, weight in _load_weights()[model_name].items())
    )


def _rank_candidates(candidates: TermPairCandidates) -> tuple[Array, Array]:
    """Return the admissible pair indices, by source and then best first, and all confidences.

    A pair's confidence is raised to the maximum over the lower-ranked pairs of its source.
    """
    features, indices = (
        compute_candidate_features(candidates),
        np.flatnonzero(compute_admissible_mask(candidates)),
    )
    indices = indices[
        np.lexsort((-_score_features(features, "rank")[indices], candidates.pairs[0, indices]))
    ]
    confidences = np.rint(1000 / (1 + np.exp(-_score_features(features, "confidence")))).astype(
        np.int64
    )
    # The offsets restart the running maximum at each source term.
    offsets = candidates.pairs[0, indices].astype(np.int64) * 2000
    confidences[indices] = (
        np.maximum.accumulate((confidences[indices] - offsets)[::-1])[::-1] + offsets
    )
    return indices, confidences / 1000


def _infer_pos_tags(candidates: TermPairCandidates) -> tuple[Array, Array]:
    """Return for each pair the source's most frequent tag in it, and whether it is a name."""
    occurrences = candidates.occurrences
    pair_count = len(candidates.counts)
    votes = np.zeros(len(candidates.counts))
    for side, starts, ends in zip(
        candidates.sides, occurrences.starts, occurrences.ends, strict=True
    ):
        is_name = (side.tags[starts] == PROPN) & (side.tags[ends - 1] == PROPN)
        vote_weight = _CASED_VOTE_WEIGHT if side.text.language.cased else 1
        votes += vote_weight * np.bincount(candidates.pair_indices, is_name - 0.5)
    tags = candidates.sides[0].tags[
        find_head_tokens(candidates.sides[0], occurrences.starts[0], occurrences.ends[0])
    ]
    tag_counts = np.bincount(
        candidates.pair_indices * len(UPOS) + tags, minlength=pair_count * len(UPOS)
    )
    majority_tags = tag_counts.reshape(pair_count, len(UPOS)).argmax(axis=1)
    return np.where(
        votes > 0, PROPN, np.where(majority_tags == PROPN, NOUN, majority_tags)
    ), votes > 0


def _classify_cognates(candidates: TermPairCandidates) -> Array:
    """Return each pair's `cognate` field. Matching pronouns and kinship terms count as cognates."""
    kinds, pairs = np.where(candidates.is_cognate, "sound", "").astype(object), candidates.pairs
    for kind, table_name in ("pronoun", "pronouns"), ("kinship", "kinship"):
        source_meanings, target_meanings = (
            {side.vocabulary.get_id(key): set(meanings) for key, meanings in table.items()}
            for side in candidates.sides
            for table in [getattr(get_grammar(side.text.language), table_name)]
        )
        in_both_tables = np.isin(pairs[0], list(source_meanings)) & np.isin(
            pairs[1], list(target_meanings)
        )
        for index in np.flatnonzero(in_both_tables).tolist():
            if source_meanings[pairs[0, index]] & target_meanings[pairs[1, index]]:
                kinds[index] = kind
    return kinds


def _select_examples(candidates: TermPairCandidates) -> Array:
    """Return for each pair the index of a sentence with probable links and a near-ideal length."""
    forms = [side.text.form_ids for side in candidates.sides]
    rows = forms[0].compute_row_indices()[candidates.occurrences.starts[0]]
    length_penalties = sum(
        np.abs(np.log(side_forms.lengths / _IDEAL_EXAMPLE_LENGTH)) for side_forms in forms
    )
    scores = (
        4 * candidates.occurrences.weights
        + candidates.occurrences.is_complete
        - np.asarray(length_penalties)[rows]
    )
    best_rows: Array = rows[
        find_group_maxima(candidates.pair_indices, scores, len(candidates.counts))
    ]
    return best_rows


def select_entries(
    candidates: TermPairCandidates,
    get_example: Callable[[int], tuple[str, str]],
    filters: LexiconFilters,
) -> list[InducedLexiconEntry]:
    """Return the entries for the `candidates` that pass `filters`, sorted by source term.

    `get_example` returns the two sentences at an index. It is called with ascending indices,
    since the sentences may be on disk.
    """
    indices, confidences = _rank_candidates(candidates)
    (tags, is_name), cognate_kinds = _infer_pos_tags(candidates), _classify_cognates(candidates)
    keep_mask = (candidates.counts >= filters.min_count) & (confidences >= filters.min_confidence)
    if filters.only:
        is_word = candidates.terms[0].word_ids.lengths[candidates.pairs[0]] == 1
        keep_mask &= (is_word, ~is_word, is_name, cognate_kinds != "")[
            _ENTRY_KINDS.index(filters.only)
        ]
    indices = indices[keep_mask[indices]]
    source_ids = candidates.pairs[0, indices]
    indices = indices[
        np.arange(len(indices)) - np.searchsorted(source_ids, source_ids) < filters.top
    ]
    words = [
        terms.word_ids.take(candidates.pairs[side, indices])
        for side, terms in enumerate(candidates.terms)
    ]
    tag_names = UPOS if candidates.sides[0].is_tagged else [""] * len(UPOS)
    example_rows = _select_examples(candidates)[indices].tolist()
    examples = {row: get_example(row) for row in sorted(set(example_rows))}
    columns = (
        *map(truecase_terms, candidates.sides, words, strict=True),
        confidences[indices].tolist(),
        candidates.counts[indices].tolist(),
        *np.maximum(candidates.probabilities[:, indices].round(4), 1e-4).tolist(),
        [tag_names[tag] for tag in tags[indices].tolist()],
        is_name[indices].tolist(),
        cognate_kinds[indices].tolist(),
        *zip(*map(examples.__getitem__, example_rows), strict=True),
    )
    entries = list(map(InducedLexiconEntry._make, zip(*columns, strict=True)))
    sort_keys = join_term_words(words[0], list(candidates.sides[0].vocabulary.normalized_forms))
    return [entries[index] for index in sorted(range(len(sort_keys)), key=sort_keys.__getitem__)]
