"""Corpus statistics that training collects for the OOV methods."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.transliteration.character_model import CharacterModel
from tarjuma.linguistics.transliteration.graphones import TransliterationPair
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.runtime.arrays import Array, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.parallel.executor import split_into_shards
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.spill import KeyedSums, merge_keyed_sums
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.text.language import Language
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.vocabulary import RESERVED_FORMS, Vocabulary

# How often a source word is capitalized when it is not sentence-initial.
NEVER_CAPITALIZED, SOMETIMES_CAPITALIZED, MOSTLY_CAPITALIZED = range(3)
_LINKS_PER_SHARD = 1_000_000


class WordStatistics(NamedTuple):
    """Word counts, capitalization, and the word segmentation and transliteration models."""

    source_counts: Array  # int32[source vocabulary]
    target_counts: Array  # int32[target vocabulary]
    capitalization: Array  # uint8[source vocabulary]: one of the *_CAPITALIZED constants
    segmenter: WordSegmenter
    mined_model: CharacterModel | None  # trained on the transliteration pairs mined from the corpus

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        return {
            "source_counts": self.source_counts,
            "target_counts": self.target_counts,
            "capitalised": self.capitalization,
            **model_file.prefix_array_names("spaces", self.segmenter.to_arrays()),
            **model_file.prefix_array_names(
                "mined", self.mined_model.arrays if self.mined_model else {}
            ),
        }

    @classmethod
    def from_arrays(
        cls,
        store: model_file.ArrayStore,
        source: Language,
        source_vocabulary: Vocabulary,
        target_vocabulary_size: int,
    ) -> WordStatistics:
        """Load the statistics from `store` and validate them against the vocabulary sizes."""
        mined_store = store.get_component("mined")
        statistics = cls(
            store.get_array("source_counts", np.int32),
            store.get_array("target_counts", np.int32),
            store.get_array("capitalised", np.uint8),
            WordSegmenter.from_arrays(store.get_component("spaces"), source, source_vocabulary),
            CharacterModel(mined_store) if mined_store.arrays else None,
        )
        expected_sizes = [len(source_vocabulary), target_vocabulary_size, len(source_vocabulary)]
        model_file.check_invariant(
            [len(array) for array in statistics[:3]] == expected_sizes, "the word counts"
        )
        for counts in statistics[:2]:
            model_file.check_bounds(counts, 0, 2**31, "the word counts")
        return statistics


def extract_one_to_one_pairs(
    corpus: AlignedCorpus,
    vocabularies: tuple[Vocabulary, Vocabulary],
    languages: tuple[Language, Language],
) -> Iterator[TransliterationPair]:
    """Yield the distinct word pairs that `corpus` aligns one-to-one, most frequent first.

    Pairs with a reserved word, or a word that is not in its language's script, are excluded.
    """

    def count_shard_pairs(sentence_range: range) -> KeyedSums:
        shard = corpus.slice(sentence_range)
        sources, targets = shard.get_link_token_indices()
        is_one_to_one = (np.bincount(sources)[sources] == 1) & (np.bincount(targets)[targets] == 1)
        linked_ids = (
            shard.source.words.values[sources[is_one_to_one]],
            shard.target.words.values[targets[is_one_to_one]],
        )
        return np.unique(pack_pair_keys(*linked_ids), return_counts=True)

    shards = split_into_shards(corpus.links.lengths, _LINKS_PER_SHARD) or [range(0)]
    pairs, counts = merge_keyed_sums(map(count_shard_pairs, shards))
    ids_by_side = unpack_pair_keys(pairs[np.argsort(-counts, kind="stable")])
    words_by_side = []
    for vocabulary, language, word_ids in zip(vocabularies, languages, ids_by_side, strict=True):
        forms = [
            form if has_script_letters(form, language) else ""
            for form in vocabulary.normalized_forms
        ]
        forms[: len(RESERVED_FORMS)] = [""] * len(RESERVED_FORMS)
        words_by_side.append(map(forms.__getitem__, word_ids.tolist()))
    return filter(all, zip(*words_by_side, strict=True))
