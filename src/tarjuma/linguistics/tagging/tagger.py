"""A linear-chain tagger over hashed features, with 8-bit weights."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tarjuma.linguistics.tagging.features import (
    TEMPLATES,
    UNIGRAM_TEMPLATE_COUNT,
    WINDOW_RADIUS,
    HashIndex,
    TagDictionary,
    classify_line_case,
    compute_attributes,
    encode_word_types,
    find_hash,
    get_form_id,
    hash_feature,
    hash_unigram_feature,
)
from tarjuma.runtime.arrays import Array, Ragged, set_read_only
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.model_kinds import TAGGER
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language, find_data_file, get_language

FORMAT_VERSION = 1
BUILTIN_TAGGER_FILE = "tagger.safetensors"
MAX_TAGS = 255
_SHARD_TOKENS = 100_000


class TaggerWeights(NamedTuple):
    """The quantized weights of a linear-chain model."""

    features: HashIndex
    emissions: Array  # int8[features, tags]
    transitions: Array  # int32[tags + 1, tags], by (previous, next); the last row starts a line


@inlined
def find_best_tag(scores: Array) -> int:
    """Return the index of the first maximum of `scores`."""
    best_tag = 0
    for tag in range(1, len(scores)):
        if scores[tag] > scores[best_tag]:
            best_tag = tag
    return best_tag


@inlined
def _add_feature(weights: TaggerWeights, hash_value: int, scores: Array) -> None:
    row = find_hash(weights.features, hash_value)
    if row >= 0:
        for tag in range(len(scores)):
            scores[tag] += weights.emissions[row, tag]


@kernel
def _score_words(
    weights: TaggerWeights, templates: Array, attributes: Array, scores: Array
) -> None:
    """Fill scores, int16[words + 1, window, tags], with a word's unigram scores at each offset."""
    for word_id in range(len(attributes)):
        for template in range(UNIGRAM_TEMPLATE_COUNT):
            hash_value = hash_unigram_feature(templates, template, attributes[word_id])
            _add_feature(
                weights, hash_value, scores[word_id, WINDOW_RADIUS + templates[template, 0, 0]]
            )


@inlined
def _advance_viterbi(
    transitions: Array, max_gains: Array, previous_scores: Array, scores: Array, backpointers: Array
) -> None:
    """Run one Viterbi step, skipping previous tags whose deficit no transition can make up."""
    best_tag = find_best_tag(previous_scores)
    for tag in range(len(scores)):
        scores[tag], backpointers[tag] = transitions[best_tag, tag], best_tag
    for previous in range(len(previous_scores)):
        delta = previous_scores[previous] - previous_scores[best_tag]
        if delta + max_gains[best_tag, previous] > 0:
            for tag in range(len(scores)):
                if delta + transitions[previous, tag] > scores[tag]:
                    scores[tag], backpointers[tag] = delta + transitions[previous, tag], previous


@kernel
def _decode_lines(
    weights: TaggerWeights, max_gains: Array, templates: Array, attributes: Array,
    word_scores: Array, lines: Ragged, path_scores: Array, backpointers: Array, tags: Array,
) -> None:  # fmt: skip
    """Fill `tags`. Scratch: path_scores int32[2, tags], backpointers uint8[max length, tags]."""
    for line_index in range(len(lines.offsets) - 1):
        start = lines.offsets[line_index]
        line = lines.values[start : lines.offsets[line_index + 1]]
        line_case = classify_line_case(attributes, line)
        for position in range(len(line)):
            scores = path_scores[position % 2]
            if position:
                _advance_viterbi(
                    weights.transitions, max_gains, path_scores[1 - position % 2], scores,
                    backpointers[position],
                )  # fmt: skip
            else:
                for tag in range(len(scores)):
                    scores[tag] = weights.transitions[-1, tag]
            for window_index in range(2 * WINDOW_RADIUS + 1):
                form_id = get_form_id(line, position + window_index - WINDOW_RADIUS, attributes)
                for tag in range(len(scores)):
                    scores[tag] += word_scores[form_id, window_index, tag]
            for template in range(UNIGRAM_TEMPLATE_COUNT, len(templates)):
                hash_value = hash_feature(
                    templates, template, attributes, line, position, line_case
                )
                _add_feature(weights, hash_value, scores)
        best_tag = find_best_tag(path_scores[(len(line) - 1) % 2])
        for position in range(len(line) - 1, -1, -1):
            tags[start + position] = best_tag
            best_tag = backpointers[position, best_tag]


class Tagger:
    """A trained tagger for `language`, whose tag names are `tags`. Thread-safe."""

    def __init__(
        self,
        language: Language,
        tags: Sequence[str],
        dictionary: TagDictionary,
        weights: TaggerWeights,
    ) -> None:
        self.language, self.tags = language, tuple(tags)
        self.dictionary, self.weights = dictionary, weights
        self.permissions = UNRESTRICTED  # of the files that it came from; `save` applies them
        # _max_gains[a, b] is the maximum over t of transitions[b, t] - transitions[a, t].
        transitions = weights.transitions[:-1]
        self._max_gains = np.array([(transitions - row).max(axis=1) for row in transitions])

    def tag(self, text: EncodedText, executor: Executor | None = None) -> Ragged:
        """Return a uint8 index into `self.tags` for each token of `text`."""
        attributes = compute_attributes(
            encode_word_types(text.surface_forms, text.normalized_forms), self.dictionary
        )
        scores = np.zeros((len(attributes), 2 * WINDOW_RADIUS + 1, len(self.tags)), np.int16)
        _score_words(self.weights, TEMPLATES, attributes, scores)

        def tag_shard(line_indices: range) -> Array:
            lines = text.form_ids.slice(line_indices)
            tags = np.empty(len(lines.values), np.uint8)
            path_scores = np.zeros((2, len(self.tags)), np.int32)
            backpointers = np.zeros((lines.lengths.max(), len(self.tags)), np.uint8)
            shared_arguments = self.weights, self._max_gains, TEMPLATES, attributes, scores
            _decode_lines(*shared_arguments, lines, path_scores, backpointers, tags)
            return tags

        shard_tags = (executor.map if executor else map)(
            tag_shard, split_into_shards(text.form_ids.lengths, _SHARD_TOKENS)
        )
        return Ragged(np.concatenate([np.zeros(0, np.uint8), *shard_tags]), text.form_ids.offsets)

    def predict_labels(self, text: EncodedText, executor: Executor | None = None) -> list[str]:
        """Return the tag name of each token of `text`."""
        return list(map(self.tags.__getitem__, self.tag(text, executor).values.tolist()))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays of a tagger file, by name."""
        return {
            "tags": model_file.pack_strings(self.tags),
            "words": self.dictionary.words.hashes,
            "classes": self.dictionary.classes,
            "features": self.weights.features.hashes,
            "rows": self.weights.emissions,
            "transitions": self.weights.transitions,
        }

    @classmethod
    def from_arrays(cls, language: Language, store: model_file.ArrayStore) -> Tagger:
        """Validate and load the arrays of `to_arrays` from `store`."""
        tags = store.get_strings("tags")
        words, features = (store.get_array(name, np.uint32) for name in ("words", "features"))
        classes = store.get_array("classes", np.uint16, 2)
        emissions = store.get_array("rows", np.int8, 2)
        transitions = store.get_array("transitions", np.int32, 2)
        model_file.check_invariant(
            len(tags) <= MAX_TAGS
            and classes.shape == (len(words), 2)
            and emissions.shape == (len(features), len(tags))
            and transitions.shape == (len(tags) + 1, len(tags)),
            "the tagger's array shapes",
        )
        model_file.check_scores(transitions, "the tagger's weights")
        for hashes in (words, features):
            model_file.check_sorted(hashes, "the tagger's hashes")
        return cls(
            language,
            tags,
            TagDictionary(HashIndex.from_hashes(words), set_read_only(classes)),
            TaggerWeights(
                HashIndex.from_hashes(features),
                set_read_only(emissions),
                set_read_only(transitions),
            ),
        )

    def save(self, path: FilePath) -> None:
        """Write the tagger to `path` atomically."""
        metadata = {"format": FORMAT_VERSION, "kind": TAGGER, "language": self.language.code}
        with write_atomically(path, self.permissions) as stream:
            model_file.write_arrays(stream, metadata, self.to_arrays())


@functools.cache
def load_builtin_tagger(language: Language) -> Tagger | None:
    """Return the built-in tagger of `language`, whose `tags` are UPOS, or None."""
    path = find_data_file(language, BUILTIN_TAGGER_FILE)
    return Tagger.from_arrays(language, model_file.read_arrays(path)[1]) if path else None


def require_builtin_tagger(language: Language) -> Tagger:
    """Return the built-in tagger of `language`, or raise TarjumaError if there is none."""
    if tagger := load_builtin_tagger(language):
        return tagger
    raise TarjumaError(
        f"No tagger ships for {language.name}. Train one with `tarjuma train-tagger`, and use it "
        "with `tarjuma tag -m`."
    )


def load_tagger(path: FilePath) -> Tagger:
    """Load the tagger file at `path`. Raise TarjumaError if it is corrupt or of another kind."""

    def deserialize_tagger(metadata: Mapping[str, Any], store: model_file.ArrayStore) -> Tagger:
        if metadata["kind"] != TAGGER:
            raise TarjumaError(f"{path} is not a tagger. Create one with `tarjuma train-tagger`.")
        return Tagger.from_arrays(get_language(metadata["language"]), store)

    tagger = model_file.open_model(path, deserialize_tagger, FORMAT_VERSION, "train-tagger")
    tagger.permissions = FilePermissions.from_paths([path])
    return tagger
