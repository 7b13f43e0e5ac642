"""A feature that scores a word's translations, and their inflections, by its sentence context."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.features.lexical_selection_network import (
    EMBEDDING_SIZE,
    BilinearEmbeddings,
    CandidatePhrases,
    score_candidate_phrases,
    train_embeddings,
)
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.linguistics.syntax.analysis import Syntax
from tarjuma.linguistics.syntax.chunker import CHUNK_TYPES, ROLES, SUBJECT, VERB_ROLE
from tarjuma.linguistics.syntax.token_features import (
    SUFFIX_BUCKET_COUNT,
    find_nearest_marked,
    find_neighbor_indices,
    hash_suffixes,
)
from tarjuma.linguistics.tagging.tagsets import ADP, PART, UPOS
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, set_read_only
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.quantization import round_to_step
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.vocabulary import UNKNOWN_ID, Vocabulary

LEXICAL_SELECTION_FEATURE = "context"

_COMPONENT_NAME = "the context model"
_SOURCE_WORD_COUNT = 3000  # the most frequent source words are features
_TARGET_WORD_COUNT = 8000  # the most frequent target words have embeddings
_MIN_TRAINING_TOKENS = 1000
_QUANTIZATION_STEP = 1 / 32


def _find_clause_heads(syntax: Syntax, rows: Array) -> Iterator[Array]:
    """Yield, per token, its clause's subject head, last verb token and first verb token, or -1."""
    clauses = np.cumsum(
        np.diff(pack_pair_keys(rows, syntax.structure.clause_ids.values), prepend=-1) != 0
    )
    roles = syntax.structure.roles.values
    subjects = np.flatnonzero((roles == SUBJECT) & (syntax.tags != ADP) & (syntax.tags != PART))
    verbs = np.flatnonzero(roles == VERB_ROLE)
    for token_indices in (subjects[::-1], verbs[::-1], verbs):
        head_by_clause = np.full(clauses[-1] + 1, -1)
        clause_ids, first_indices = np.unique(clauses[token_indices], return_index=True)
        head_by_clause[clause_ids] = token_indices[first_indices]
        yield head_by_clause[clauses]


def _extract_features(
    text: EncodedText, word_ids: Array, order: Array, syntax: Syntax | None
) -> tuple[Array, int]:
    """Return int32[positions, templates] of feature IDs, and the size of the feature space.

    `word_ids` is in source order, and `order` has the token at each position of the result.
    """
    rows, words = (
        text.form_ids.compute_row_indices(),
        np.where(word_ids < _SOURCE_WORD_COUNT, word_ids, UNKNOWN_ID),
    )
    suffixes = hash_suffixes(text.normalized_forms)[text.form_ids.values]
    neighbors = {distance: find_neighbor_indices(rows, distance) for distance in range(-2, 3)}

    def gather_window(values: Array, distances: Iterable[int]) -> list[Array]:
        """Return, for each of `distances`, the neighbors' `values` + 1; 0 outside the sentence."""
        padded_values = np.append(values.astype(np.int32) + 1, np.int32(0))
        return [padded_values[neighbors[distance]] for distance in distances]

    columns = [(column, _SOURCE_WORD_COUNT) for column in gather_window(words[order], range(-2, 3))]
    columns += [
        (column, SUFFIX_BUCKET_COUNT) for column in gather_window(suffixes[order], range(-1, 2))
    ]
    columns += [
        (column[order], _SOURCE_WORD_COUNT) for column in gather_window(words, (-2, -1, 1, 2))
    ]
    if syntax:
        columns += [
            (column, len(UPOS)) for column in gather_window(syntax.tags[order], range(-2, 3))
        ]
        parse = syntax.structure
        chunk_roles = len(ROLES) * parse.chunk_types.values + parse.roles.values
        columns.append((chunk_roles[order], len(ROLES) * len(CHUNK_TYPES)))
        for heads in _find_clause_heads(syntax, rows):
            columns.append((np.where(heads < 0, 0, words[heads] + 1)[order], _SOURCE_WORD_COUNT))
            columns.append(
                (np.where(heads < 0, 0, suffixes[heads] + 1)[order], SUFFIX_BUCKET_COUNT)
            )
    offsets = compute_offsets([size + 1 for _, size in columns])
    features = np.stack([values for values, _ in columns], axis=1, dtype=np.int32, casting="unsafe")
    features += offsets[:-1].astype(np.int32)
    return features, int(offsets[-1])


def _find_affiliations(
    first_links: Array, is_linked: Array, rows: Array, fallbacks: Array
) -> Array:
    """Return each target word's first linked source token, or that of its nearest linked word.

    The words of a row without links get that row's element of `fallbacks`.
    """
    nearest = find_nearest_marked(is_linked, rows, prefer_left=True)
    return np.where(nearest >= 0, first_links[nearest], fallbacks[rows])


def _get_target_units(word_ids: Array, suffix_by_word: Array) -> Array:
    """Return int64[words, 2]: the embedding rows of each target word and of its suffix."""
    word_rows = np.where(word_ids < _TARGET_WORD_COUNT, word_ids, UNKNOWN_ID)
    return np.column_stack([word_rows, _TARGET_WORD_COUNT + suffix_by_word[word_ids]])


class LexicalSelectionModel(NamedTuple):
    """The model of the `context` feature."""

    embeddings: BilinearEmbeddings
    suffix_by_word: Array  # int32[target vocabulary]: suffix buckets
    uses_syntax: bool  # whether the features include the builtin tagger's analysis

    @classmethod
    def train(
        cls,
        text: EncodedText,
        syntax: Syntax | None,
        order: Array,
        corpus: AlignedCorpus,
        target_vocabulary: Vocabulary,
        executor: Executor,
    ) -> LexicalSelectionModel | None:
        """Train on `corpus`, whose source side is pre-ordered. Return None if it is too short.

        `text` and `syntax` are in source order; `order` has their token at each corpus position.
        """
        if len(source_ids := corpus.source.words.values) < _MIN_TRAINING_TOKENS:
            return None
        suffixes = hash_suffixes(target_vocabulary.normalized_forms).astype(np.int32)
        features, feature_count = _extract_features(
            text, source_ids[np.argsort(order)], order, syntax
        )
        targets, (first_links, masks) = corpus.target.words, corpus.compute_link_masks()
        affiliations = _find_affiliations(
            first_links, masks > 0, targets.compute_row_indices(), corpus.source.words.offsets
        )
        units = _get_target_units(targets.values[np.argsort(affiliations, kind="stable")], suffixes)
        offsets = 2 * compute_offsets(np.bincount(affiliations, minlength=len(source_ids)))
        translations = Ragged(units.ravel(), offsets)
        sizes = feature_count, _TARGET_WORD_COUNT + SUFFIX_BUCKET_COUNT
        del first_links, masks, affiliations
        release_free_memory()
        embeddings = train_embeddings(source_ids, features, translations, sizes, executor)
        embeddings.targets[np.bincount(units.ravel(), minlength=sizes[1]) < 2] = 0
        return cls(
            BilinearEmbeddings(*map(set_read_only, embeddings)), suffixes, syntax is not None
        )

    def score_options(
        self, options: TranslationOptionBatch, source: SourceBatch
    ) -> TranslationOptionBatch:
        """Return `options` with the feature for `source`, and thus with one group per span."""
        word_ids, added_words = source.word_ids, source.target_vocabulary.added_words
        syntax = source.syntax if self.uses_syntax else None
        features, feature_count = _extract_features(source.text, word_ids, source.order, syntax)
        model_file.check_invariant(feature_count == len(self.embeddings.features), _COMPONENT_NAME)
        targets, zeros = options.targets, np.zeros(len(options.features), np.int64)
        affiliations = _find_affiliations(
            options.get_first_link_positions(),
            options.link_masks > 0,
            targets.compute_row_indices(),
            zeros,
        )
        units = _get_target_units(
            targets.values, np.concatenate([self.suffix_by_word, hash_suffixes(added_words)])
        )
        units[targets.values >= len(self.suffix_by_word), 0] = UNKNOWN_ID
        phrases = CandidatePhrases(
            options.spans, options.group_offsets, targets.offsets, affiliations, units
        )
        options = options.with_features(context=zeros).copy_groups_per_span(options.spans)
        scores = np.empty(len(options.features), np.float32)
        contexts = np.empty((len(word_ids), EMBEDDING_SIZE), np.float32)
        score_candidate_phrases(self.embeddings, features, phrases, contexts, scores)
        options.features[:, -1] = scores
        return options

    def quantize(self) -> LexicalSelectionModel:
        """Return a copy with the embeddings rounded for a compact model."""
        matrices = (round_to_step(matrix, _QUANTIZATION_STEP) for matrix in self.embeddings)
        return self._replace(embeddings=BilinearEmbeddings(*matrices))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        syntax_flag = np.array([self.uses_syntax], np.uint8)
        return {"endings": self.suffix_by_word, "tagged": syntax_flag, **self.embeddings._asdict()}

    @classmethod
    def from_arrays(
        cls, store: model_file.ArrayStore, target_vocabulary_size: int
    ) -> LexicalSelectionModel:
        """Load the model from `store` and validate it against `target_vocabulary_size`."""
        embeddings = BilinearEmbeddings(
            *(store.get_array(name, np.float32, 2) for name in BilinearEmbeddings._fields)
        )
        suffixes, shape = (
            store.get_array("endings", np.int32),
            (_TARGET_WORD_COUNT + SUFFIX_BUCKET_COUNT, EMBEDDING_SIZE),
        )
        model_file.check_invariant(
            embeddings.targets.shape == shape and len(suffixes) == target_vocabulary_size,
            _COMPONENT_NAME,
        )
        model_file.check_invariant(embeddings.features.shape[1] == EMBEDDING_SIZE, _COMPONENT_NAME)
        model_file.check_bounds(suffixes, 0, SUFFIX_BUCKET_COUNT, _COMPONENT_NAME)
        for matrix in embeddings:
            model_file.check_bounds(matrix, -1000, 1000, _COMPONENT_NAME)
        return cls(embeddings, suffixes, bool(store.get_array("tagged", np.uint8).any()))
