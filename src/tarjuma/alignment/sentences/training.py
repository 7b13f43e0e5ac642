"""Iterative sentence alignment: by length, then with a lexical model of the result (Moore 2002)."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.sentences.forward_backward import (
    BeadPath,
    BeadScores,
    DocumentSideScores,
    find_best_bead_path,
)
from tarjuma.alignment.sentences.length_model import (
    BeadPriors,
    SentenceLengths,
    compute_span_scores,
    estimate_bead_priors,
    initialize_bead_priors,
)
from tarjuma.alignment.sentences.lexical_model import (
    NO_WORD_LINKS,
    BeadTranslationModel,
    BeadWordLinks,
    StemmedSentences,
    align_bead_words,
    compute_cognate_priors,
    compute_lexical_scores,
    estimate_bead_translation_model,
    find_anchor_pairs,
)
from tarjuma.alignment.sentences.search_band import find_search_band
from tarjuma.data.corpus.cleaning import MAX_TOKENS
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.parallel.executor import Executor

_ITERATIONS = 3
_MIN_TRAINING_POSTERIOR = 0.5  # only beads above it train the lexical model
_MAX_TRAINING_TOKEN_PAIRS = 4_000_000  # in those beads

type DocumentRanges = Sequence[range]
"""The source and the target sentence indices of one document. Neither range is empty."""


class _SentenceAlignmentData(NamedTuple):
    stems: list[StemmedSentences]
    lengths: list[SentenceLengths]


def _align_document(
    data: _SentenceAlignmentData,
    models: list[BeadTranslationModel],
    candidate_priors: list[BeadPriors],
    document: DocumentRanges,
) -> list[BeadPath]:
    """Return the best path through `document` under each of `candidate_priors`."""
    stems, lengths = data
    source, target = (stems[side].sentences.slice(document[side]) for side in range(2))
    band = find_search_band(source, target, find_anchor_pairs(models[0], source))
    bands = band, band.transpose()
    lexical_scores = [
        compute_lexical_scores(
            models[side],
            stems[side],
            stems[1 - side],
            document[side],
            document[1 - side],
            bands[side],
        )
        for side in range(2)
    ]

    def score_side(side: int, priors: BeadPriors) -> DocumentSideScores:
        rows, side_lengths = document[side], lengths[side]
        span_arrays = compute_span_scores(
            side_lengths, rows, priors.length_ratio ** (0.5 - side), priors.merge_scores[side]
        )
        return DocumentSideScores(
            bands[side],
            lexical_scores[side],
            *span_arrays,
            side_lengths.ending_classes[rows.start : rows.stop],
        )

    return [
        find_best_bead_path(
            BeadScores(
                score_side(0, priors),
                score_side(1, priors),
                priors.shape_scores,
                priors.ending_scores,
                priors.variance,
            )
        )
        for priors in candidate_priors
    ]


def _align_confident_beads(
    stems: list[StemmedSentences], spans: Array, posteriors: Array, executor: Executor
) -> BeadWordLinks:
    """Return the word links of an evenly spaced sample of the beads with high `posteriors`."""
    token_counts = np.array(
        [np.diff(stems[side].sentences.offsets[spans[:, side]])[:, 0] for side in range(2)]
    )
    is_usable = (posteriors > _MIN_TRAINING_POSTERIOR) & (
        (token_counts > 0) & (token_counts <= MAX_TOKENS)
    ).all(axis=0)
    step = token_counts.prod(axis=0)[is_usable].sum() // _MAX_TRAINING_TOKEN_PAIRS + 1
    return (
        align_bead_words(stems, spans[is_usable][::step], executor)
        if is_usable.any()
        else NO_WORD_LINKS
    )


def find_bead_paths(
    stems: list[StemmedSentences],
    lengths: list[SentenceLengths],
    documents: Sequence[DocumentRanges],
    executor: Executor,
) -> list[BeadPath]:
    """Return a path for each of `documents`, with models that are trained on all of them.

    `stems` and `lengths` each hold the source and the target side of all documents.
    """
    cognates, links = compute_cognate_priors(*stems), NO_WORD_LINKS
    candidate_priors = initialize_bead_priors(*lengths)
    starts = np.array([[[side.start] for side in document] for document in documents])
    for iteration in range(1, _ITERATIONS + 1):
        models = [
            estimate_bead_translation_model(stems, cognates, links, direction)
            for direction in range(2)
        ]
        paths_by_document = executor.map(
            partial(
                _align_document, _SentenceAlignmentData(stems, lengths), models, candidate_priors
            ),
            documents,
        )
        stage = f"Aligning sentences, round {iteration} of {_ITERATIONS}"
        paths_by_prior = list(
            zip(*executor.progress.track(stage, paths_by_document, len(documents)), strict=True)
        )
        best = int(np.argmax([sum(path.log_odds for path in paths) for paths in paths_by_prior]))
        paths = list(paths_by_prior[best])
        if iteration < _ITERATIONS:
            spans = np.concatenate(
                [path.spans + start for path, start in zip(paths, starts, strict=True)]
            )
            posteriors = np.concatenate([path.posteriors for path in paths]).astype(float)
            candidate_priors = [
                estimate_bead_priors(
                    lengths, spans, posteriors, candidate_priors[best].length_ratio
                )
            ]
            links = _align_confident_beads(stems, spans, posteriors, executor)
    return paths
