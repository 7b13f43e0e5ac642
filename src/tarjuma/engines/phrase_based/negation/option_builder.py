"""Creates translation options from phrases, or from other options with a negator added."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.source_batch import BatchVocabulary
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.linguistics.negation_generation import Words, negate_phrase
from tarjuma.linguistics.polarity import Sense
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.smt.decoder.copy_options import DEFAULT_REORDERING_SCORES
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch

_MAX_BASE_COUNT = 8  # options of a group that others are derived from
_NO_BASE = -1
_RANK_PENALTY = -1.0  # the log probability of a phrase, relative to the previous one of its list


class NewOption(NamedTuple):
    """An option that is not yet in a batch."""

    word_ids: Sequence[int]
    link_masks: Sequence[int]
    base: int = _NO_BASE  # the option whose scores it takes; without one, it is a lexicon entry
    log_probability: float = 0.0  # of a lexicon entry


class OptionBuilder:
    """Collects new options, which may derive from those of `bases`."""

    def __init__(
        self, model: PhraseBasedModel, vocabulary: BatchVocabulary, bases: TranslationOptionBatch
    ) -> None:
        self._model, self._vocabulary, self.bases = model, vocabulary, bases
        # By span start, span end and origin.
        self.groups: dict[tuple[int, int, str], list[NewOption]] = defaultdict(list)

    def get_words(self, word_ids: Iterable[int]) -> Words:
        """Return the normalized forms or, for added words, the surface forms of `word_ids`."""
        forms, added = self._model.target_vocabulary.normalized_forms, self._vocabulary.added_words
        return tuple(
            forms[word_id] if word_id < len(forms) else added[word_id - len(forms)]
            for word_id in word_ids
        )

    def iter_bases(self, group: int, mask: Array | None = None) -> Iterator[NewOption]:
        """Yield the first options of `group` in `bases`, of those in `mask` if it is given."""
        indices, targets = (
            np.arange(*self.bases.group_offsets[group : group + 2]),
            self.bases.targets,
        )
        indices = indices if mask is None else indices[mask[indices]]
        for index in indices[:_MAX_BASE_COUNT].tolist():
            words = slice(*targets.offsets[index : index + 2].tolist())
            link_masks = self.bases.link_masks[words].tolist()
            yield NewOption(targets.values[words].tolist(), link_masks, index)

    def find_token_groups(self, position: int) -> list[int]:
        """Return the groups of `bases` that cover only the token at `position`."""
        starts, ends, groups = self.bases.spans.T
        return list(groups[(starts == position) & (ends == position + 1)])

    def list_token_phrases(self, position: int) -> list[Words]:
        """Return the best phrases of `bases` for the token at `position`."""
        groups = self.find_token_groups(position)
        return [
            self.get_words(option.word_ids) for group in groups for option in self.iter_bases(group)
        ]

    def create_entry(self, words: Words, log_probability: float, link_mask: int = 1) -> NewOption:
        """Return `words` as an option with the features of a lexicon entry."""
        word_ids = list(map(self._vocabulary.get_id, words))
        return NewOption(word_ids, [link_mask] * len(words), _NO_BASE, log_probability)

    def create_entries(self, phrases: Iterable[Words], link_mask: int = 1) -> list[NewOption]:
        """Return an entry for each of `phrases`, which are in descending order of probability."""
        return [
            self.create_entry(words, rank * _RANK_PENALTY, link_mask)
            for rank, words in enumerate(dict.fromkeys(phrases))
        ]

    def add_phrases(self, start: int, end: int, phrases: Iterable[Words]) -> None:
        """Add `phrases`, in descending order of probability, for the span from `start` to `end`."""
        self.groups[start, end, LEXICON] += self.create_entries(phrases, (1 << end - start) - 1)

    def negate_option(
        self, option: NewOption, verb_mask: int, sense: Sense, negator_mask: int
    ) -> Iterator[NewOption]:
        """Yield `option` with a negator of `sense` at its words that are linked to `verb_mask`."""
        word_ids, masks = option.word_ids, option.link_masks
        words = self.get_words(word_ids)
        indices = [index for index, word in enumerate(words) if word[0].isalpha()]
        if not (indices := [index for index in indices if masks[index] & verb_mask] or indices):
            return
        verb_indices = range(indices[0], indices[-1] + 1)
        for start, end, new_words in negate_phrase(words, verb_indices, sense, self._model.target):
            new_ids = list(map(self._vocabulary.get_id, new_words))
            yield option._replace(
                word_ids=[*word_ids[:start], *new_ids, *word_ids[end:]],
                link_masks=[*masks[:start], *[negator_mask] * len(new_ids), *masks[end:]],
            )

    def build_batch(self) -> TranslationOptionBatch:
        """Return the collected options, with the feature names of `bases`."""
        groups = {key: group for key, group in self.groups.items() if group}
        rows = [option for group in groups.values() for option in group]
        base_indices = np.array([option.base for option in rows], np.int64)
        has_base, names = base_indices != _NO_BASE, self.bases.feature_names
        features = np.zeros((len(rows), len(names)), np.float32)
        reordering = DEFAULT_REORDERING_SCORES[None].repeat(len(rows), axis=0)
        if LEXICON in names:
            features[:, names.index(LEXICON)] = 1
            features[:, names.index("lexicon_score")] = [option.log_probability for option in rows]
        features[has_base] = self.bases.features[base_indices[has_base]]
        reordering[has_base] = self.bases.reordering[base_indices[has_base]]
        spans = [(start, end, index) for index, (start, end, _) in enumerate(groups)]
        return TranslationOptionBatch(
            spans=np.array(spans, np.int64).reshape(-1, 3),
            group_offsets=compute_offsets(list(map(len, groups.values()))),
            targets=Ragged.from_rows([option.word_ids for option in rows]),
            link_masks=np.array([mask for option in rows for mask in option.link_masks], np.uint16),
            feature_names=names,
            features=features,
            reordering=reordering,
            origins=np.array([origin for _, _, origin in groups], object),
        )
