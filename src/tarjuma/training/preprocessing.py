"""Converts cleaned pairs to word ids, weights their domains and aligns their words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.words.aligner import (
    BitextTags,
    WordAligner,
    permute_source_side,
    tag_with_builtin_taggers,
)
from tarjuma.alignment.words.dictionary_priors import create_builtin_lookup
from tarjuma.engines.phrase_based import phrase_filters
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.runtime.arrays import Array, Ragged, find_sorted
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.runtime.storage.checkpoints import CheckpointStore
from tarjuma.smt.alignment_models.joint_training import AlignerTables
from tarjuma.smt.alignment_models.symmetrization import POSTERIOR_METHOD, symmetrize_alignment
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.text.encoded_text import EncodedText, encode_lines
from tarjuma.text.language import Language
from tarjuma.text.truecaser import Truecaser, train_truecaser
from tarjuma.text.vocabulary import Vocabulary
from tarjuma.training.data_loading import TrainingData
from tarjuma.training.dictionary_filter import find_word_list_rows
from tarjuma.training.domain_weighting import DomainWeights
from tarjuma.training.settings import DOMAINS, PLAIN_PRESET, PREORDERING, TrainingSettings

_MAX_SAMPLE_PAIRS = 100_000  # for the preorderer and the lexical selection model


class TaggedBitext(NamedTuple):
    """The word aligner's input. Each field has the source side, then the target side."""

    texts: tuple[EncodedText, EncodedText]
    vocabularies: tuple[Vocabulary, Vocabulary]
    tags: BitextTags

    def permute_source(self, order: Array) -> TaggedBitext:
        """Return a copy with source token `order[p]` moved to position p."""
        texts, tags = permute_source_side(order, self.texts, self.tags)
        return TaggedBitext(texts, self.vocabularies, tags)

    def align(
        self,
        methods: Sequence[str],
        settings: TrainingSettings,
        executor: Executor,
        initial_tables: AlignerTables | None = None,
    ) -> tuple[AlignerTables, list[Ragged]]:
        """Train an aligner. Return its tables, and the links symmetrized by each of `methods`."""
        uses_lexicon = settings.builtin and LEXICON in settings.oov_settings
        lookups = (
            [create_builtin_lookup(*(text.language for text in self.texts))] if uses_lexicon else []
        )
        _, alignment = WordAligner.train(
            self.texts, self.vocabularies, executor, lookups, settings.aligner, self.tags,
            initial_tables,
        )  # fmt: skip
        release_free_memory()
        return alignment.tables, [
            symmetrize_alignment(alignment, method, executor) for method in methods
        ]


class AlignedTrainingData(NamedTuple):
    """What the trial model, which excludes the held-out pairs, and the final model share."""

    source: Language
    target: Language
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    bitext: TaggedBitext
    corpus: AlignedCorpus
    aligner_tables: dict[str, Array]
    truecaser: Truecaser
    target_sentences: Ragged  # the pairs' targets, then the monolingual lines
    dictionary_start: int  # the index of the first pair that is from a dictionary
    domains: DomainWeights
    training_indices: Array  # the pairs that train the preorderer and the lexical selection model
    sure_links: Ragged | None  # their high-posterior links, if pre-ordering is enabled
    checkpoints: CheckpointStore

    @property
    def source_text(self) -> EncodedText:
        """The source side of the pairs, in its original word order."""
        return self.bitext.texts[0]

    def get_pair_indices(self, held_out_indices: Array) -> Array:
        """Return the row indices of `corpus`, except `held_out_indices`."""
        return np.delete(np.arange(self.corpus.links.row_count), held_out_indices)

    def get_target_line_indices(self, held_out_indices: Array) -> Array:
        """Return the row indices of `target_sentences`, except `held_out_indices`."""
        return np.delete(np.arange(self.target_sentences.row_count), held_out_indices)


def _build_corpus_sides(
    texts: Sequence[EncodedText], vocabularies: Sequence[Vocabulary], use_phrase_filters: bool
) -> list[AlignedCorpusSide]:
    """Return the word ids of both `texts`, and the values that a phrase pair must preserve.

    Equal values get the same id on both sides. Id 0 means no value.
    """
    values = [text.hash_protected_values() for text in texts]
    if use_phrase_filters:
        phrase_filters.add_protected_values(texts[0], values[0], texts[1], values[1])
    distinct_values = np.setdiff1d(np.concatenate(values), 0)
    values = [
        (find_sorted(distinct_values, form_values) + 1).astype(np.int32) for form_values in values
    ]
    return [
        AlignedCorpusSide(text.to_word_ids(vocabulary), form_values[text.form_ids.values])
        for text, vocabulary, form_values in zip(texts, vocabularies, values, strict=True)
    ]


def _sample_training_indices(rows: Array, domains: DomainWeights) -> Array:
    """Return at most _MAX_SAMPLE_PAIRS of `rows`, with fewer from the domains of low weight."""
    sampled_rows: Array = rows[
        np.random.default_rng(0).random(len(rows)) ** 2 < domains.get_line_weights(rows)
    ]
    return sampled_rows[:: len(sampled_rows) // _MAX_SAMPLE_PAIRS + 1]


def _fit_domain_weights(
    data: TrainingData, targets: EncodedText, settings: TrainingSettings
) -> DomainWeights:
    """`targets` has the target side of the kept pairs, then the monolingual lines."""
    corpus_ends, line_count = data.corpus_ends, targets.form_ids.row_count
    if DOMAINS not in settings.components or corpus_ends[0] == line_count:
        return DomainWeights.from_single_domain(line_count)
    line_counts = np.diff([0, *corpus_ends, len(data.pairs.kept_indices)]).tolist()
    line_counts += [text.form_ids.row_count for text in data.monolingual]
    vocabulary, rows = (
        targets.build_vocabulary(),
        np.delete(np.arange(line_count), data.held_out_indices),
    )
    dev_targets = encode_lines(data.in_domain_targets, targets.language).to_word_ids(vocabulary)
    return DomainWeights.fit(
        line_counts, len(corpus_ends), targets.to_word_ids(vocabulary), rows, dev_targets
    )


def align_training_data(
    data: TrainingData, settings: TrainingSettings, executor: Executor, checkpoints: CheckpointStore
) -> AlignedTrainingData:
    """Weight the domains of `data`, build its vocabularies and truecaser, tag it and align it."""
    pairs, monolingual = data.pairs, data.monolingual
    texts = (
        pairs.source.take(pairs.kept_indices).spill_to_disk(executor),
        pairs.target.take(pairs.kept_indices).spill_to_disk(executor),
    )
    target_text = EncodedText.join([texts[1], *monolingual]).spill_to_disk(executor)
    domains = _fit_domain_weights(data, target_text, settings)
    target_text = domains.attach_line_weights(target_text)
    vocabularies = (
        domains.attach_line_weights(texts[0]).build_vocabulary(),
        target_text.build_vocabulary(),
    )
    get_truecaser = executor.submit_background(
        lambda _: train_truecaser(target_text, vocabularies[1])
    )
    bitext = TaggedBitext(texts, vocabularies, tag_with_builtin_taggers(texts, executor))
    release_free_memory()
    methods = [settings.symmetrize, *[POSTERIOR_METHOD] * (PREORDERING in settings.components)]
    tables, links = checkpoints.run("word links", lambda: bitext.align(methods, settings, executor))
    links = list(map(executor.memory.spill_to_disk, links))
    source, target = map(
        executor.memory.spill_to_disk,
        _build_corpus_sides(texts, vocabularies, settings.preset != PLAIN_PRESET),
    )
    corpus = AlignedCorpus(source, target, links[0])

    target_sentences = target.words
    if monolingual:
        target_sentences = executor.memory.spill_to_disk(target_text.to_word_ids(vocabularies[1]))
    dictionary_start = int(data.corpus_ends[-1])
    if DOMAINS in settings.components and len(data.dictionary_ends):
        boundaries = np.append(dictionary_start, data.dictionary_ends)
        domains = domains.with_word_lists(find_word_list_rows(corpus, boundaries))
    training_indices = _sample_training_indices(
        np.delete(np.arange(dictionary_start), data.held_out_indices), domains
    )
    return AlignedTrainingData(
        texts[0].language, texts[1].language, *vocabularies, bitext, corpus, tables._asdict(),
        get_truecaser(), target_sentences, dictionary_start, domains,
        training_indices, links[1].take(training_indices) if links[1:] else None, checkpoints,
    )  # fmt: skip
