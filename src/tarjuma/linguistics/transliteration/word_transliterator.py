"""N-best transliteration of words, combining character models, rules and word frequencies."""

import functools
import math
from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np

from tarjuma.linguistics.transliteration.character_model import CharacterModel
from tarjuma.linguistics.transliteration.consonants import (
    list_required_consonants,
    list_written_consonants,
)
from tarjuma.linguistics.transliteration.orthography import repair_orthography
from tarjuma.linguistics.transliteration.rewrite_rules import load_rule_tables
from tarjuma.linguistics.transliteration.rule_based import has_rules, transliterate_by_rule
from tarjuma.runtime.storage import model_file
from tarjuma.text.language import Language, find_data_file, get_language
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.word_frequencies import (
    WordFrequencies,
    hash_words,
    load_builtin_frequencies,
    normalize_by_frequency,
)

type ScoredSpelling = tuple[str, float]  # a spelling and its log probability

_DELETE_PUNCTUATION = str.maketrans("", "", "'.")
_CANDIDATES_PER_MODEL = 24
# Added to a log probability: once if the word lists have the word, and per nat of its count.
_IN_WORD_LIST_BONUS, _LOG_COUNT_WEIGHT = 1.8, 0.3
# Added to the probability of the rule-based spelling; the second if the input has diacritics.
_RULE_WEIGHT, _DIACRITIZED_RULE_WEIGHT = 0.05, 0.4


def is_word_in_script(source: Language, text: str) -> bool:
    """Return whether `text` is a word in the script of `source`.

    For a cased script every letter must belong to it, which excludes symbols such as µm.
    """
    letters = filter(str.isalpha, text) if source.cased and not text.isascii() else ()
    return has_script_letters(text, source) and all(
        has_script_letters(letter, source) for letter in letters
    )


def get_builtin_model_name(target: Language, names_only: bool = False) -> str:
    """Return the file name of the built-in model into `target`; with `names_only`, for names."""
    return f"{'names-' if names_only else ''}to-{target.code}.safetensors"


@functools.cache
def load_builtin_models(source: Language, target: Language) -> list[CharacterModel]:
    """Return the built-in models from `source` to `target`, or else to `target.like`."""
    for code in filter(None, (target.code, target.like)):
        names = (
            get_builtin_model_name(get_language(code), names_only) for names_only in (False, True)
        )
        if paths := [path for name in names if (path := find_data_file(source, name))]:
            return [CharacterModel(model_file.read_arrays(path)[1]) for path in paths]
    return []


class WordTransliterator:
    """A uniform mixture of `models` plus the rule-based spelling, rescored by `word_lists`.

    Without `mix_rules`, the rules apply only to words for which no model has a candidate.
    An instance is false if it has neither models nor rules.
    """

    def __init__(
        self,
        source: Language,
        target: Language,
        models: Sequence[CharacterModel],
        word_lists: Sequence[WordFrequencies],
        mix_rules: bool,
    ) -> None:
        self.source, self.target = source, target
        self._normalizer = get_tokenizer(source).normalizer
        self._models, self._word_lists = models, word_lists
        self._has_rules = has_rules(source, target)
        self._rule_weight = _RULE_WEIGHT * mix_rules

    @property
    def has_models(self) -> bool:
        return bool(self._models)

    def __bool__(self) -> bool:
        return self.has_models or self._has_rules

    def _compute_mixtures(
        self, forms: Sequence[str], nbest_size: int, min_probability: float
    ) -> list[dict[str, float]]:
        """Return, for each normalized form in `forms`, its spellings' mixture probabilities."""
        mixtures: list[dict[str, float]] = [{} for _ in forms]
        for model in self._models:
            indices = [index for index, form in enumerate(forms) if model.can_transliterate(form)]
            if not indices:
                continue
            supported_forms = [forms[index] for index in indices]
            word_indices, texts, scores = model.transliterate(supported_forms, nbest_size)
            starts = np.flatnonzero(np.diff(word_indices, prepend=-1))
            posteriors = np.exp(scores - np.maximum.reduceat(scores, starts)[word_indices])
            posteriors /= np.add.reduceat(posteriors, starts)[word_indices] * len(self._models)
            keep_mask = posteriors >= min_probability
            columns = (
                word_indices[keep_mask].tolist(),
                compress(texts, keep_mask.tolist()),
                posteriors[keep_mask].tolist(),
            )
            for word_index, text, posterior in zip(*columns, strict=True):
                mixture = mixtures[indices[word_index]]
                mixture[text] = mixture.get(text, 0) + posterior
        return mixtures

    def _remove_unfaithful_spellings(
        self, forms: Sequence[str], mixtures: list[dict[str, float]]
    ) -> list[dict[str, float]]:
        """Return `mixtures` without spellings that lack a consonant of their word in `forms`.

        A mixture is never emptied. A word listed under `words` in the rules gets that spelling.
        """
        direction = f"{self.source.code}-{self.target.code}"
        listed = load_rule_tables(self.source).get("words", {}).get(direction, {})
        written = iter(list_written_consonants([text for mixture in mixtures for text in mixture]))
        filtered = []
        for form, required, mixture in zip(
            forms, list_required_consonants(forms), mixtures, strict=False
        ):
            complete = {
                text: weight
                for text, weight in mixture.items()
                if len(next(written)) >= len(required)
            }
            filtered.append({listed[form]: 1.0} if form in listed else complete or mixture)
        return filtered

    def transliterate(
        self,
        words: Sequence[str],
        nbest_size: int,
        candidates_per_model: int = _CANDIDATES_PER_MODEL,
        min_probability: float = 0,
        preserves_syllables: bool = False,
    ) -> list[list[ScoredSpelling]]:
        """Return 0 to `nbest_size` well-formed spellings of each of `words`, best first.

        Each model generates at least `candidates_per_model`. Except for a word's best spelling,
        those below `min_probability` are pruned. With `preserves_syllables`, so are those that omit
        a consonant.
        """
        forms = [
            normalize_by_frequency(word, self.source).translate(_DELETE_PUNCTUATION)
            for word in words
        ]
        mixtures = self._compute_mixtures(
            forms, max(2 * nbest_size, candidates_per_model), min_probability / 10
        )
        for word, form, mixture in zip(words, forms, mixtures, strict=True):
            mixture.pop("", None)
            if self._has_rules and (self._rule_weight or not mixture):
                has_diacritics = any(map(word.__contains__, self.source.optional_marks))
                rule_input = self._normalizer.normalize_spelling(word) if has_diacritics else form
                if text := transliterate_by_rule(rule_input, self.source, self.target):
                    weight = _DIACRITIZED_RULE_WEIGHT if has_diacritics else self._rule_weight or 1
                    mixture[text] = mixture.get(text, 0) + weight
        if preserves_syllables:
            mixtures = self._remove_unfaithful_spellings(forms, mixtures)
        texts = [text for mixture in mixtures for text in mixture]
        hashes, counts = hash_words(texts), np.zeros(len(texts))
        for word_list in self._word_lists:
            counts += word_list.get_counts_by_hash(hashes)
        weights = np.array([weight for mixture in mixtures for weight in mixture.values()]) + 1e-30
        weights *= np.where(
            counts > 0, math.exp(_IN_WORD_LIST_BONUS) * counts**_LOG_COUNT_WEIGHT, 1
        )
        candidates = list(zip(weights.tolist(), texts, strict=True))
        offsets = np.cumsum([0, *map(len, mixtures)]).tolist()
        return [
            self._select_nbest(candidates[start:end], nbest_size, min_probability)
            for start, end in pairwise(offsets)
        ]

    def _select_nbest(
        self, candidates: list[tuple[float, str]], nbest_size: int, min_probability: float
    ) -> list[ScoredSpelling]:
        """Normalize one word's (weight, text) `candidates`, and return the best distinct ones."""
        total, nbest = sum(weight for weight, _ in candidates), dict[str, float]()
        for weight, text in sorted(candidates, reverse=True):
            if len(nbest) == nbest_size or (nbest and weight < min_probability * total):
                break
            if text := repair_orthography(text, self.target):
                nbest.setdefault(text, math.log(weight / total))
        return list(nbest.items())


def load_builtin_transliterator(
    source: Language,
    target: Language,
    models: Sequence[CharacterModel] = (),
    word_lists: Sequence[WordFrequencies] = (),
) -> WordTransliterator:
    """Return the built-in `source` to `target` transliterator, plus `models` and `word_lists`."""
    models = [*models, *load_builtin_models(source, target)]
    return WordTransliterator(
        source, target, models, [*word_lists, load_builtin_frequencies(target)], mix_rules=True
    )
