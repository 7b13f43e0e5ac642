"""Noisy-channel word segmentation, which restores omitted spaces and removes inserted ones.

docs/oov.md describes the method. In this module, a `form` is a token's normalized form.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import compress, count
from math import log
from operator import add, itemgetter
from typing import NamedTuple

import regex

from tarjuma.linguistics.word_segmentation.search import (
    TokenSegmentation,
    find_best_path,
    find_best_segmentations,
)
from tarjuma.linguistics.word_segmentation.word_model import (
    CharacterNgramModel,
    OpenVocabularyModel,
    ScoredWord,
    WordBigramModel,
)
from tarjuma.runtime.arrays import Array, Ragged, find_consecutive_runs
from tarjuma.runtime.storage import model_file
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer
from tarjuma.text.vocabulary import END_ID, RESERVED_FORMS, START_ID, Vocabulary
from tarjuma.text.word_frequencies import load_builtin_frequencies

_DATA_FILE = "spacing.toml"
_MAX_WORD_LENGTH = 20  # in letters
_MAX_TOKEN_LENGTH = 500
_CACHE_SIZE = 1 << 15
_COMMON_WORD_SCORE = log(2e-5)  # a more probable word is split only in a line that omits spaces
_SPLIT_THRESHOLD, _JOIN_THRESHOLD = 8.0, 2.0  # candidates this far below the best are pruned
_FREQUENT_WORD_SCORE = log(1e-3)  # a more probable word suggests a split even beside an OOV word
_LONG_REMAINDER_LENGTH = 7  # more letters than this beside a known word may be several words
_DEFAULT_OMISSION_SCORE = -3.0  # log P(omitted space), before the line's omission model is chosen
_INSERTION_SCORE = -7.0  # log P(space inside a word)
_MIN_SPLIT_LOG_ODDS = -3.0  # less probable splits are mostly of names


class _SpaceOmissionModel(NamedTuple):
    """A channel model of how a line was typed, in log probabilities."""

    prior: float
    omission_score: float  # for each optional space that is omitted
    retention_score: float  # for each one that is typed


_RARE_OMISSION = _SpaceOmissionModel(0.0, -10.0, 0.0)
_OMISSION_MODELS = (
    _RARE_OMISSION,
    _SpaceOmissionModel(-5.0, log(0.25), log(0.75)),
    _SpaceOmissionModel(-5.0, log(0.97), log(0.03)),
)


class WordSegmenter:
    """Splits and joins tokens. For a language without spacing data, it is an empty no-op."""

    def __init__(self, decoder: _SegmentationDecoder | None) -> None:
        self._decoder = decoder

    @classmethod
    def train(cls, language: Language, sentences: Ragged, vocabulary: Vocabulary) -> WordSegmenter:
        """Train on `sentences` of word ids, or on `vocabulary` alone if they are empty."""
        if not load_data_table(language, _DATA_FILE) or len(vocabulary) == len(RESERVED_FORMS):
            return cls(None)
        vocabulary_size = len(vocabulary)
        bigrams = (
            WordBigramModel.train(sentences, vocabulary_size)
            if len(sentences.values)
            else WordBigramModel.from_vocabulary_size(vocabulary_size)
        )
        character_lm = CharacterNgramModel.train(vocabulary.normalized_forms[len(RESERVED_FORMS) :])
        return cls(_SegmentationDecoder(language, vocabulary, bigrams, character_lm))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays that `from_arrays` reads."""
        if not self._decoder:
            return {}
        model = self._decoder.model
        bigram_arrays = model_file.prefix_array_names("pairs", model.bigrams._asdict())
        return bigram_arrays | model_file.prefix_array_names(
            "letters", model.character_lm.to_arrays()
        )

    @classmethod
    def from_arrays(
        cls, store: model_file.ArrayStore, language: Language, vocabulary: Vocabulary
    ) -> WordSegmenter:
        """Load the arrays in `store`, which were trained for `language` and `vocabulary`."""
        if not store.arrays or not load_data_table(language, _DATA_FILE):
            return cls(None)
        bigrams = WordBigramModel.from_arrays(store.get_component("pairs"), len(vocabulary))
        character_lm = CharacterNgramModel.from_arrays(store.get_component("letters"))
        return cls(_SegmentationDecoder(language, vocabulary, bigrams, character_lm))

    def segment(self, tokens: Sequence[Token], line: str) -> list[Token]:
        """Return `tokens`, which are consecutive in `line`, split and joined. Thread-safe."""
        return self._decoder.segment(tokens, line) if self._decoder else list(tokens)

    def find_splits(self, form: str) -> list[tuple[tuple[str, ...], float]]:
        """Return up to two splits of `form` into vocabulary words, with log odds against `form`."""
        return list(self._decoder.find_splits(form)) if self._decoder else []


class _SegmentationDecoder:
    def __init__(
        self,
        language: Language,
        vocabulary: Vocabulary,
        bigrams: WordBigramModel,
        character_lm: CharacterNgramModel,
    ) -> None:
        self.model = OpenVocabularyModel(
            bigrams, character_lm, vocabulary, load_builtin_frequencies(language)
        )
        self._normalizer = get_tokenizer(language).normalizer
        rules = load_data_table(language, _DATA_FILE)
        self._boundary = regex.compile(f"(?:{rules['after']})(?={rules['before']})")
        self._optional_space = regex.compile(f"(?<={rules['after']}) (?={rules['before']})")
        self._suffixes = frozenset(rules.get("endings", ()))
        self._known_forms = frozenset(vocabulary.normalized_forms)
        memoize = functools.lru_cache(_CACHE_SIZE)
        self._look_up_word = memoize(self.model.look_up_word)
        self._score_word = memoize(self.model.score_word)
        self._get_segmentations = memoize(self._compute_segmentations)
        self._is_suspect = memoize(self._check_suspect)
        self._get_join = memoize(self._compute_join)
        self.find_splits = memoize(self._compute_splits)

    def _find_boundaries(self, form: str) -> list[int]:
        """Return the offsets in `form` at which a space may have been omitted."""
        if len(form) > _MAX_TOKEN_LENGTH:
            return []
        return [match.end() for match in self._boundary.finditer(form, concurrent=False)]

    def _list_spans(self, form: str) -> list[tuple[int, int]]:
        """Return the spans of `form` that could be words, excluding the whole."""
        boundaries = [0, *self._find_boundaries(form), len(form)]
        return [
            (start, end)
            for index, start in enumerate(boundaries, 1)
            for end in boundaries[index : index + _MAX_WORD_LENGTH]
            if end - start <= min(_MAX_WORD_LENGTH, len(form) - 1)
            and not (start and form[start:end] in self._suffixes)
        ]

    def _score_unsplit(self, form: str) -> TokenSegmentation:
        word = self._score_word(form)
        return TokenSegmentation(word.score, (word,))

    def _compute_segmentations(self, form: str) -> tuple[TokenSegmentation, ...]:
        """Return `form` unsplit, followed by its splits within _SPLIT_THRESHOLD of the best."""
        unsplit = self._score_unsplit(form)
        words_by_span, oov_spans = {}, []
        for start, end in self._list_spans(form):
            if word := self._look_up_word(form[start:end]):
                words_by_span[start, end] = word
            elif end - start > 2:
                oov_spans.append((start, end))
        if words_by_span and oov_spans:
            words_by_span.update(
                zip(oov_spans, self.model.score_oov_spans(form, oov_spans), strict=True)
            )
        splits = find_best_segmentations(self.model, words_by_span, len(form))
        min_score = max([unsplit.score, *(split.score for split in splits)]) - _SPLIT_THRESHOLD
        return unsplit, *(split for split in splits if split.score > min_score)

    def _check_suspect(self, form: str) -> bool:
        """Return whether `form` probably has an omitted space, so that its line needs decoding."""
        if form in self._known_forms and self._score_word(form).score > _COMMON_WORD_SCORE:
            return False
        if not any(
            self._is_plausible_split(form[:offset], form[offset:])
            for offset in self._find_boundaries(form)
        ):
            return False
        return _compute_split_gain(self._get_segmentations(form), _DEFAULT_OMISSION_SCORE) > 0

    def _is_plausible_split(self, left: str, right: str) -> bool:
        """A fast filter on a split into `left` and `right`, so most OOV words skip the search."""
        if right in self._suffixes:
            return False
        for word, remainder in ((left, right), (right, left)):
            if word in self._known_forms and (
                (
                    len(word) > 1
                    and len(remainder) > 2
                    and self._score_word(word).score > _FREQUENT_WORD_SCORE
                )
                or (len(word) > 2 and len(remainder) > _LONG_REMAINDER_LENGTH)
                or remainder in self._known_forms
            ):
                return True
        return False

    def _compute_join(self, left: str, right: str) -> TokenSegmentation | None:
        """Return `left + right` as one word, or None if it is _JOIN_THRESHOLD below the two."""
        first, second, word = map(self._score_word, (left, right, left + right))
        separate_score = first.score + second.score + self.model.score_context(first.id, second)
        score = word.score + _INSERTION_SCORE
        return (
            TokenSegmentation(score, (word,), 2)
            if score > separate_score - _JOIN_THRESHOLD
            else None
        )

    def _compute_splits(self, form: str) -> list[tuple[tuple[str, ...], float]]:
        words_by_span = {
            (start, end): self._score_word(form[start:end])
            for start, end in self._list_spans(form)
            if form[start:end] in self._known_forms
        }
        splits = []
        for score, words, _ in find_best_segmentations(self.model, words_by_span, len(form)):
            log_odds = (
                score + _DEFAULT_OMISSION_SCORE * (len(words) - 1) - self._score_word(form).score
            )
            if words and log_odds > _MIN_SPLIT_LOG_ODDS:
                splits.append((tuple(word.normalized_form for word in words), log_odds))
        return sorted(splits, key=itemgetter(1), reverse=True)[:2]

    def segment(self, tokens: Sequence[Token], line: str) -> list[Token]:
        forms = list(map(itemgetter(0), tokens))
        lattice: dict[int, list[TokenSegmentation]] = {}  # the edges, by start token index
        channel = _RARE_OMISSION
        if suspect_indices := list(compress(count(), map(self._is_suspect, forms))):
            channel = self._select_omission_model(
                [forms[index] for index in suspect_indices], tokens, line
            )
            for index in suspect_indices if channel is _RARE_OMISSION else range(len(forms)):
                if (
                    tokens[index].kind is TokenKind.WORD
                    and len(segmentations := self._get_segmentations(forms[index])) > 1
                ):
                    lattice[index] = list(segmentations)
        joined_forms = map(add, forms, forms[1:], strict=False)
        for index in compress(count(), map(self._known_forms.__contains__, joined_forms)):
            join = self._get_join(forms[index], forms[index + 1])
            if join and _can_join(tokens, index, line):
                lattice.setdefault(index + 1, [self._score_unsplit(forms[index + 1])])
                lattice.setdefault(index, [self._score_unsplit(forms[index])]).append(join)
        output = list(tokens)
        for run in reversed(list(find_consecutive_runs(sorted(lattice)))):
            previous_id = (
                self.model.vocabulary.get_id(forms[run.start - 1]) if run.start else START_ID
            )
            next_word = self._score_word(
                forms[run.stop] if run.stop < len(forms) else RESERVED_FORMS[END_ID]
            )
            edges = [lattice[index] for index in run]
            path = find_best_path(self.model, edges, previous_id, next_word, channel.omission_score)
            output[run.start : run.stop] = self._apply_path(tokens, run.start, path, line)
        return output

    def _select_omission_model(
        self, suspect_forms: Sequence[str], tokens: Sequence[Token], line: str
    ) -> _SpaceOmissionModel:
        """Return the most probable model, given `suspect_forms` and the optional spaces typed."""
        text = line[tokens[0].start : tokens[-1].end]
        space_count = len(self._optional_space.findall(text, concurrent=False))
        candidates = list(map(self._get_segmentations, suspect_forms))
        return max(
            _OMISSION_MODELS,
            key=lambda channel: (
                channel.prior
                + channel.retention_score * space_count
                + sum(
                    _compute_split_gain(segmentations, channel.omission_score)
                    for segmentations in candidates
                )
            ),
        )

    def _apply_path(
        self, tokens: Sequence[Token], index: int, path: Sequence[TokenSegmentation], line: str
    ) -> Iterator[Token]:
        """Yield the tokens for `path`, which starts at `tokens[index]`."""
        for edge in path:
            if edge.token_count > 1:
                start, end = tokens[index].start, tokens[index + edge.token_count - 1].end
                yield Token(
                    edge.words[0].normalized_form, TokenKind.WORD, line[start:end], start, end
                )
            else:
                yield from self._split_token(tokens[index], edge.words)
            index += edge.token_count

    def _split_token(self, token: Token, words: Sequence[ScoredWord]) -> list[Token]:
        """Split `token` into `words`. Diacritics stay with their letter; no ligature is split."""
        subtokens, start, text = [], 0, token.text
        for form, _, _ in words[:-1]:
            end = start + len(form)
            if text != token.normalized_form:
                ends = range(min(len(text) - 1, start + 4 * len(form)), start, -1)
                end = next(
                    (stop for stop in ends if self._normalizer.normalize(text[start:stop]) == form),
                    0,
                )
                if not end:
                    return [token]
            subtokens.append(_slice_token(token, form, start, end))
            start = end
        if not subtokens:
            return [token]
        return [*subtokens, _slice_token(token, words[-1].normalized_form, start, len(text))]


def _slice_token(token: Token, form: str, start: int, end: int) -> Token:
    return Token(
        form, TokenKind.WORD, token.text[start:end], token.start + start, token.start + end
    )


def _compute_split_gain(segmentations: Sequence[TokenSegmentation], omission_score: float) -> float:
    """Return the log odds of the best of `segmentations` against the first, the unsplit token."""
    best_score = max(
        [score + omission_score * (len(words) - 1) for score, words, _ in segmentations]
    )
    return best_score - segmentations[0].score


def _can_join(tokens: Sequence[Token], index: int, line: str) -> bool:
    left, right = tokens[index], tokens[index + 1]
    return left.kind is right.kind is TokenKind.WORD and line[left.end : right.start] in (
        " ",
        "\u00a0",
    )
