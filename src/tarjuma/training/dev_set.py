"""The dev set: pairs that tune and score a model whose phrase table was built without them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from tarjuma.data.corpus.cleaning import CleanPairs
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.option_collection import collect_options
from tarjuma.engines.phrase_based.source_batch import BatchVocabulary
from tarjuma.engines.phrase_based.tokenization import tokenize_source
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.errors import format_count, logger
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.tuning.tuner import TuningBatch
from tarjuma.text.sentence_splitter import split_sentences
from tarjuma.text.tokenizer import Token, get_tokenizer
from tarjuma.text.vocabulary import LITERAL_ID, NUMBER_ID
from tarjuma.translation.pipeline import TranslationPipeline

MIN_TUNING_PAIRS = 20
_MIN_PREFERRED_PAIRS = 50
_MAX_DEV_PAIRS = 2000
_MAX_HELD_OUT_PAIRS = 700
_TOKENS_PER_BATCH = 1000

_MAX_MASKED_COUNT = 2  # tuning may mask a word with at most this many training occurrences
_SAMPLE_COUNT, _PREFERRED_SAMPLE_CHARACTERS = 3, 50


class SampleTranslation(NamedTuple):
    """An example for the training summary, which prints the field names as labels."""

    source: str
    translation: str
    reference: str


class DevSet(NamedTuple):
    """The source lines of a dev set, and their reference translations."""

    sources: list[str]
    targets: list[str]

    @classmethod
    def from_rows(cls, pairs: CleanPairs, rows: Array) -> DevSet:
        """Return the dev set that consists of the `rows` of `pairs`."""
        row_list = rows.tolist()
        return cls(
            [pairs.sources[row] for row in row_list], [pairs.targets[row] for row in row_list]
        )


def _hash_lines(lines: Sequence[str]) -> Array:
    """Return uint64[lines], a hash of each line that ignores case and the width of whitespace."""
    normalized = (" ".join(line.lower().split()).encode(errors="surrogatepass") for line in lines)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, normalized), np.uint64, len(lines))


def _sample_rows(rows: Array, max_count: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(np.array(rows, np.int64))[:max_count])


def sample_dev_set(dev_pairs: CleanPairs, training_sources: Sequence[str], seed: int) -> DevSet:
    """Return up to _MAX_DEV_PAIRS of `dev_pairs` whose source is not in `training_sources`.

    Tuning on training pairs would overestimate the reliability of long phrases.
    """
    unseen_rows = dev_pairs.kept_indices[
        ~np.isin(
            _hash_lines(dev_pairs.sources)[dev_pairs.kept_indices], _hash_lines(training_sources)
        )
    ]
    if overlap_count := len(dev_pairs.kept_indices) - len(unseen_rows):
        logger.warning(
            "Left out %s whose source is also in the training text.",
            format_count(overlap_count, "dev pair"),
        )
    return DevSet.from_rows(dev_pairs, _sample_rows(unseen_rows, _MAX_DEV_PAIRS, seed))


def select_held_out_rows(
    pairs: CleanPairs, candidate_rows: Array, preferred_count: int, seed: int
) -> Array:
    """Sample a tenth of `candidate_rows`, among those whose source occurs once in `pairs`.

    The sample is of the first `preferred_count` candidates if they yield _MIN_PREFERRED_PAIRS.
    It has at most _MAX_HELD_OUT_PAIRS rows, and is empty if it would be under MIN_TUNING_PAIRS.
    """
    _, source_ids, source_counts = np.unique(
        _hash_lines(pairs.sources), return_inverse=True, return_counts=True
    )
    for pool, min_count in (
        (candidate_rows[:preferred_count], _MIN_PREFERRED_PAIRS),
        (candidate_rows, MIN_TUNING_PAIRS),
    ):
        unique_rows = pool[source_counts[source_ids[pool]] == 1]
        rows = _sample_rows(unique_rows, min(len(pool) // 10, _MAX_HELD_OUT_PAIRS), seed)
        if len(rows) >= min_count:
            return rows
    return candidate_rows[:0]


def _encode_characters(words: Sequence[str]) -> Ragged:
    """Return the code points of each word, by word id.

    A protected token is always copied correctly, so two dummy characters represent any value.
    """
    rows = [list(map(ord, word)) for word in words]
    rows[NUMBER_ID], rows[LITERAL_ID] = [1, 1], [2, 2]
    return Ragged.from_rows(rows)


def build_tuning_batches(model: PhraseBasedModel, dev_set: DevSet) -> list[TuningBatch]:
    """Return `dev_set` as input for the decoder of `model`, with its references.

    Each line is decoded as one unit, with walls between its sentences. In-domain text has few OOV
    words, so every other sentence has its rarest words masked, to tune the OOV handlers' weights.
    """
    source_tokens: list[list[Token]] = [tokenize_source(model, line) for line in dev_set.sources]
    vocabulary, shards = BatchVocabulary(model.target_vocabulary), []
    for rows in split_into_shards(
        np.array([len(tokens) for tokens in source_tokens]), _TOKENS_PER_BATCH
    ):
        lines = source_tokens[rows.start : rows.stop]
        sentences = [
            tokens[span.start : span.stop]
            for text, tokens in zip(dev_set.sources[rows.start : rows.stop], lines, strict=True)
            for span in split_sentences(text, tokens)
        ]
        batch = collect_options(
            model,
            sentences,
            vocabulary,
            model.search.options_per_phrase,
            max_masked_count=_MAX_MASKED_COUNT,
        )
        batch.walls[batch.offsets[:-1]], batch.attached_to_previous[batch.offsets[:-1]] = (
            True,
            False,
        )
        batch = batch._replace(offsets=compute_offsets(list(map(len, lines))))
        targets = map(get_tokenizer(model.target).tokenize, dev_set.targets[rows.start : rows.stop])
        reference_ids = [
            [vocabulary.get_id(token.normalized_form) for token in tokens] for tokens in targets
        ]
        shards.append((batch, Ragged.from_rows(reference_ids)))
    characters = _encode_characters(
        [*model.target_vocabulary.normalized_forms, *map(str.lower, vocabulary.added_words)]
    )
    return [TuningBatch(batch, references, characters) for batch, references in shards]


def evaluate_model(
    model: PhraseBasedModel, dev_set: DevSet, training_pairs: CleanPairs, executor: Executor
) -> tuple[dict[str, Any], list[SampleTranslation]]:
    """Return the scores of `model` on `dev_set`, and a few short sample translations.

    If `dev_set` is empty, there are no scores, and the samples come from `training_pairs`.
    """
    pairs = (
        dev_set
        if dev_set.sources
        else DevSet.from_rows(training_pairs, training_pairs.kept_indices[:_SAMPLE_COUNT])
    )
    translations = TranslationPipeline(PhraseBasedEngine(model), executor).translate(pairs.sources)
    samples = map(SampleTranslation, pairs.sources, translations, pairs.targets, strict=True)
    ranked_samples = sorted(
        samples, key=lambda sample: abs(len(sample.source) - _PREFERRED_SAMPLE_CHARACTERS)
    )
    scores: dict[str, Any] = {}
    if dev_set.sources:
        scores["pairs"] = len(translations)
        for metric in ("chrF++", "BLEU"):
            scores[metric] = round(
                compute_metric_statistics(metric, translations, [dev_set.targets]).score(), 1
            )
    return scores, ranked_samples[:_SAMPLE_COUNT]


def format_scores(scores: Mapping[str, Any], is_tuned: bool) -> str:
    """Return the summary line for the `scores` of `evaluate_model`."""
    return (
        f"On {format_count(scores['pairs'], 'held-out pair')}"
        f"{', which also tuned the weights' if is_tuned else ''}: "
        f"chrF++ {scores['chrF++']}, BLEU {scores['BLEU']}"
    )
