"""The reported metrics: sacreBLEU's chrF++, BLEU and TER, and NIST. All are case-insensitive.

sacreBLEU tokenizes the text, scores the summed statistics and supplies the signatures. The
segment statistics are computed here, over arrays, and are identical to sacreBLEU's.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from tarjuma.evaluation.metrics.ngram_matching import (
    compute_ngram_statistics,
    count_clipped_matches,
    count_ngrams,
)
from tarjuma.evaluation.metrics.ngram_overlap import CHARACTER_ORDER, WORD_ORDER
from tarjuma.evaluation.metrics.sacrebleu_adapter import (
    SacreBleuMetric,
    create_bleu_metric,
    create_chrf_metric,
    create_ter_metric,
)
from tarjuma.evaluation.metrics.ter import count_edits
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    encode_code_points,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor

_CHRF_WORD_ORDER, _NIST_ORDER = 2, 5
# Makes the brevity factor 0.5 for output two thirds as long as the reference.
_NIST_BREVITY_BETA = math.log(0.5) / math.log(1.5) ** 2

type _Texts = Sequence[Sequence[str]]  # the hypotheses, and then each reference set


class MetricStatistics(NamedTuple):
    """One metric's sufficient statistics for each segment of a test set."""

    rows: Array  # float64[segments, statistics]
    score_sums: Callable[[Array], float]  # maps a sum of `rows` to a score
    signature: str  # the metric's settings

    def score(self, segments: Array | slice = slice(None)) -> float:
        """Return the corpus-level score of the rows `segments`, by default of all."""
        return self.score_sums(self.rows[segments].sum(axis=0))


def _wrap_statistics(metric: SacreBleuMetric, rows: Array, texts: _Texts) -> MetricStatistics:
    return MetricStatistics(
        rows.astype(float),
        lambda sums: metric.score_statistics(sums.tolist()),
        metric.get_signature(len(texts) - 1),
    )


def _encode_words(texts: _Texts, metric: SacreBleuMetric) -> list[Ragged]:
    """Return the word ids of each of `texts`, with one vocabulary for all."""
    get_word_id = defaultdict[str, int](count().__next__).__getitem__
    return [
        Ragged.from_rows([list(map(get_word_id, metric.tokenize(line))) for line in lines])
        for lines in texts
    ]


def _encode_characters(lines: Sequence[str]) -> Ragged:
    """Return the code points of each lowercased line, without whitespace."""
    values, offsets = encode_code_points(["".join(line.lower().split()) for line in lines])
    return Ragged(values.copy(), offsets)  # writable like word ids, to share one compiled kernel


def _compute_chrf_statistics(texts: _Texts, executor: Executor) -> MetricStatistics:
    """A row holds the hypothesis n-grams, reference n-grams and matches of each order, against
    the segment's best reference."""
    metric = create_chrf_metric(_CHRF_WORD_ORDER)
    encodings = [
        (list(map(_encode_characters, texts)), CHARACTER_ORDER),
        (_encode_words(texts, metric), _CHRF_WORD_ORDER),
    ]
    segments = np.arange(len(texts[0]), dtype=np.int32)

    def compute_rows(text_index: int) -> Array:
        statistics = [
            compute_ngram_statistics(encoded[0], segments, encoded[text_index], max_order)
            for encoded, max_order in encodings
        ]
        matches, hypothesis_counts, reference_counts = np.concatenate(statistics, 2).swapaxes(0, 1)
        columns = [hypothesis_counts * (reference_counts > 0), reference_counts, matches]
        return np.stack(columns, 2).reshape(len(segments), -1)

    rows_by_reference = np.array(list(executor.map(compute_rows, range(1, len(texts)))))
    if len(rows_by_reference) == 1:
        return _wrap_statistics(metric, rows_by_reference[0], texts)
    scores = [list(map(metric.score_statistics, rows.tolist())) for rows in rows_by_reference]
    return _wrap_statistics(metric, rows_by_reference[np.argmax(scores, axis=0), segments], texts)


def _match_references(
    hypotheses: Ragged, references: Sequence[Ragged], max_order: int, by_position: bool = False
) -> Array:
    """Return `count_clipped_matches` of each hypothesis against its row of all `references`."""
    rows = np.arange(len(references) * hypotheses.row_count, dtype=np.int32)
    reference_rows = np.column_stack(np.split(rows, len(references)))
    return count_clipped_matches(
        hypotheses, reference_rows, Ragged.concatenate(references), max_order, by_position
    )


def _compute_bleu_statistics(texts: _Texts, executor: Executor) -> MetricStatistics:
    """A row holds the hypothesis length, the closest reference length, the matches of each
    order, and the hypothesis n-grams of each order."""
    hypotheses, *references = _encode_words(texts, metric := create_bleu_metric())
    lengths = hypotheses.lengths
    reference_lengths = np.sort([reference.lengths for reference in references], axis=0)
    closest = np.abs(reference_lengths - lengths).argmin(axis=0)
    columns = [
        lengths,
        reference_lengths[closest, np.arange(len(lengths))],
        _match_references(hypotheses, references, WORD_ORDER),
        count_ngrams(lengths, WORD_ORDER),
    ]
    return _wrap_statistics(metric, np.column_stack(columns), texts)


def _compute_ter_statistics(texts: _Texts, executor: Executor) -> MetricStatistics:
    """A row holds the minimum edit count over the references, and their mean length."""
    hypotheses, *references = _encode_words(texts, metric := create_ter_metric())
    edit_counts = [count_edits(hypotheses, reference, executor) for reference in references]
    mean_lengths = np.mean([reference.lengths for reference in references], axis=0)
    return _wrap_statistics(metric, np.c_[np.min(edit_counts, axis=0), mean_lengths], texts)


def _score_nist_sums(sums: Array) -> float:
    information, ngram_counts = sums[:_NIST_ORDER], sums[_NIST_ORDER:-1]
    if not ngram_counts[0] or not sums[-1]:
        return 0.0
    brevity = math.exp(_NIST_BREVITY_BETA * math.log(min(ngram_counts[0] / sums[-1], 1)) ** 2)
    return float((information / np.maximum(ngram_counts, 1)).sum() * brevity)


def _sum_matched_information(hypotheses: Ragged, references: Sequence[Ragged]) -> Iterator[Array]:
    """Yield float64[segments] for each order: the information of the clipped matches, in bits.

    An n-gram's information is -log2(its count / the count of its prefix) over all `references`.
    """
    is_match = _match_references(hypotheses, references, _NIST_ORDER, by_position=True) > 0
    corpus, hypothesis_end = Ragged.concatenate([hypotheses, *references]), len(hypotheses.values)
    rows, starts = corpus.compute_row_indices(), np.arange(len(corpus.values))
    # The id of the n-gram at each of `starts`, and the reference count of each id. At first there
    # is only the empty n-gram.
    ngram_ids, counts = np.zeros(len(starts), np.int64), np.array([len(starts) - hypothesis_end])
    for last_offset in range(_NIST_ORDER):
        is_within_row = starts + last_offset < corpus.offsets[rows + 1]
        starts, rows, prefix_counts = starts[is_within_row], rows[is_within_row], counts
        keys = pack_pair_keys(ngram_ids[is_within_row], corpus.values[starts + last_offset])
        keys, ngram_ids = np.unique(keys, return_inverse=True)
        counts = np.bincount(ngram_ids[starts >= hypothesis_end], minlength=len(keys))
        matched = np.flatnonzero(is_match[starts[starts < hypothesis_end], last_offset])
        match_keys, match_counts = np.unique(
            pack_pair_keys(rows[matched], ngram_ids[matched]), return_counts=True
        )
        segments, matched_ids = unpack_pair_keys(match_keys)
        probabilities = counts[matched_ids] / prefix_counts[keys[matched_ids] >> 32]
        yield np.bincount(segments, match_counts * -np.log2(probabilities), hypotheses.row_count)


def _compute_nist_statistics(texts: _Texts, executor: Executor) -> MetricStatistics:
    """NIST (Doddington 2002). A row holds the matched information of each order, the hypothesis
    n-grams of each order, and the mean reference length."""
    hypotheses, *references = _encode_words(texts, create_bleu_metric())
    columns = [
        *_sum_matched_information(hypotheses, references),
        count_ngrams(hypotheses.lengths, _NIST_ORDER),
        np.mean([reference.lengths for reference in references], axis=0),
    ]
    signature = f"nrefs:{len(references)}|case:lc|tok:intl|order:{_NIST_ORDER}"
    return MetricStatistics(np.column_stack(columns), _score_nist_sums, signature)


_STATISTICS_FUNCTIONS = {
    "chrF++": _compute_chrf_statistics,
    "BLEU": _compute_bleu_statistics,
    "TER": _compute_ter_statistics,
    "NIST": _compute_nist_statistics,
}
METRIC_NAMES = tuple(_STATISTICS_FUNCTIONS)


def compute_metric_statistics(
    metric_name: str,
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    executor: Executor | None = None,
) -> MetricStatistics:
    """Return the segment statistics of `metric_name`, one of METRIC_NAMES, on NFC-normalized text.

    Each element of `references` is a reference set, with one line for each of `hypotheses`.
    Without an `executor`, one thread is used.
    """
    texts = [
        [unicodedata.normalize("NFC", line) for line in lines]
        for lines in (hypotheses, *references)
    ]
    if any(len(lines) != len(hypotheses) for lines in references):
        raise ValueError(
            f"Each set in `references` must have one line per hypothesis ({len(hypotheses)})."
        )
    return _STATISTICS_FUNCTIONS[metric_name](texts, executor or Executor(1))
