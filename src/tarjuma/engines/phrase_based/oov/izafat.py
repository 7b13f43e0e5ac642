"""Translates Persian compounds: izafat "X-e-Y", written with zer or hamza, and "X-o-Y" with vao."""

import functools
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import regex

from tarjuma.engines.phrase_based.oov.candidates import OovResources, select_best_candidates
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.inflector import Inflector
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import HYPHEN, Token, TokenKind, get_tokenizer
from tarjuma.text.word_frequencies import load_builtin_frequencies

_LINKER_E, _LINKER_O = "e", "o"  # keys of the `compounds` table in the target's affix data

# Log probabilities.
_COMPOSITIONAL_SCORE = -1.0
_PATTERN_RANK_SCORE = -0.4  # per preceding pattern in the target's list
_TRANSLITERATED_COMPOUND_SCORE = -1.5
_TRANSLITERATED_CONSTITUENT_SCORE = -1.0
_AMBIGUOUS_LINKER_SCORE = -1.0  # the linker's character also occurs in ordinary words

_MAX_CANDIDATES = 7
_MIN_CONSTITUENT_LENGTH = 2
_MAX_UNSPACED_LENGTH = 24


class IzafatCompound(NamedTuple):
    """A possible compound over the tokens `start` to `end` (exclusive) of a sentence."""

    start: int
    end: int
    first: str  # the constituents' normalized forms, without the linker
    second: str
    linker: str  # "e" or "o"
    score: float = 0.0  # a log probability


class _LinkerOrthography:
    """The spellings of the two linkers in a source language."""

    def __init__(self, language: Language) -> None:
        self.affixes = get_affix_rules(language)
        data = self.affixes.izafat
        self.normalize = get_tokenizer(language).normalizer.normalize
        self.zer: str = data["zer"]
        self.vao: str = data["vao"]
        self.base_by_hamza_suffix: dict[str, str] = data["hamza"] | data["doubtful_hamza"]
        self.ambiguous_suffixes = tuple(data["doubtful_hamza"])
        self.hamza_suffixes = tuple(self.base_by_hamza_suffix)
        self.exceptions = frozenset(data["ordinary_words"].split()) | self.affixes.function_words
        self.final_zer = regex.compile(rf"{self.zer}[\p{{M}}\p{{Cf}}]*$")

    def strip_hamza(self, word: str) -> str:
        """Return the normalized `word` without its final hamza, unless it is an exception."""
        if word in self.exceptions:
            return word
        suffix = next((suffix for suffix in self.hamza_suffixes if word.endswith(suffix)), "")
        return word.removesuffix(suffix) + self.base_by_hamza_suffix.get(suffix, "")

    def is_constituent(self, word: str) -> bool:
        return len(word) >= _MIN_CONSTITUENT_LENGTH and word not in self.affixes.function_words

    def generate_spellings(self, compound: IzafatCompound) -> Iterator[tuple[str, ...]]:
        """Yield each token sequence that `compound` can be written as."""
        first, second, vao = compound.first, compound.second, self.vao
        if compound.linker == _LINKER_O:
            yield from ((first, vao, second), (first + vao, second), (first, vao + second))
            yield (first + vao + second,)
            return
        hamza_forms = (
            first.removesuffix(base) + suffix
            for suffix, base in self.base_by_hamza_suffix.items()
            if first.endswith(base)
        )
        for spelling in (first, *hamza_forms):
            yield from ((spelling, second), (spelling + second,))


_get_orthography = functools.cache(_LinkerOrthography)


def find_compounds(tokens: Sequence[Token], resources: OovResources) -> list[IzafatCompound]:
    """Return the possible compounds in the sentence `tokens`; none if its language lacks izafat."""
    if not get_affix_rules(resources.source).izafat:
        return []
    return list(_iter_compounds(tokens, _get_orthography(resources.source), resources))


def translate_izafat(
    compounds: Sequence[IzafatCompound], resources: OovResources
) -> list[tuple[int, int, list[ScoredTranslation]]]:
    """Return (start, end, best candidates) for each distinct span of one sentence's `compounds`."""
    candidates_by_span: dict[tuple[int, int], list[ScoredTranslation]] = {}
    for compound in compounds:
        for words, score in _generate_candidates(
            compound, _get_orthography(resources.source), resources
        ):
            candidates_by_span.setdefault(compound[:2], []).append(
                ScoredTranslation(words, score + compound.score)
            )
    return [
        (start, end, select_best_candidates(candidates, _MAX_CANDIDATES))
        for (start, end), candidates in sorted(candidates_by_span.items())
    ]


def _iter_compounds(
    tokens: Sequence[Token], orthography: _LinkerOrthography, resources: OovResources
) -> Iterator[IzafatCompound]:
    zer, vao, suffixes = orthography.zer, orthography.vao, orthography.hamza_suffixes
    get_count = resources.get_source_count

    def get_constituent(index: int) -> str:
        """Return the normalized form of `tokens[index]`, or "" if it cannot be a constituent."""
        is_word = 0 <= index < len(tokens) and tokens[index].kind is TokenKind.WORD
        return (
            tokens[index].normalized_form
            if is_word and orthography.is_constituent(tokens[index].normalized_form)
            else ""
        )

    for index, (word, _, text, _, _) in enumerate(tokens):
        if word == vao:
            if (first := get_constituent(index - 1)) and (second := get_constituent(index + 1)):
                yield IzafatCompound(index - 1, index + 2, first, second, _LINKER_O)
            continue
        has_linker = zer in text or word.endswith(suffixes)
        if has_linker and get_constituent(index) and (second := get_constituent(index + 1)):
            score = _score_linker(tokens[index], orthography, resources)
            if score is not None:
                first = orthography.strip_hamza(word)
                yield IzafatCompound(index, index + 2, first, second, _LINKER_E, score)
        if not get_count(word) and len(word) <= _MAX_UNSPACED_LENGTH and get_constituent(index):
            neighbors = get_constituent(index - 1), get_constituent(index + 1)
            for compound in _split_unspaced_word(index, tokens[index], *neighbors, orthography):
                if _is_plausible(compound, word, orthography, resources):
                    yield compound


def _score_linker(
    token: Token, orthography: _LinkerOrthography, resources: OovResources
) -> float | None:
    """Return the log probability that `token` ends in the linker -e, or None if it does not."""
    word, get_count = token.normalized_form, resources.get_source_count
    if orthography.final_zer.search(token.text, concurrent=False):
        return 0.0
    if not word.endswith(orthography.hamza_suffixes) or word in orthography.exceptions:
        return None
    if not word.endswith(orthography.ambiguous_suffixes):
        return 0.0
    base = orthography.strip_hamza(word)
    is_noun = (
        get_count(base)
        and orthography.is_constituent(base)
        and not orthography.affixes.count_verb_occurrences(base, get_count)
    )
    return _AMBIGUOUS_LINKER_SCORE if is_noun else None


def _split_unspaced_word(
    index: int, token: Token, previous_word: str, next_word: str, orthography: _LinkerOrthography
) -> Iterator[IzafatCompound]:
    """Yield each analysis of the OOV `token` at `index` as containing a linker without spaces."""
    word, vao, score = token.normalized_form, orthography.vao, _AMBIGUOUS_LINKER_SCORE
    if previous_word and word.startswith(vao):
        yield IzafatCompound(index - 1, index + 1, previous_word, word[1:], _LINKER_O, score)
    if next_word and word.endswith(vao):
        yield IzafatCompound(index, index + 2, word[:-1], next_word, _LINKER_O, score)
    for offset in _find_end_offsets(vao, word):
        yield IzafatCompound(index, index + 1, word[: offset - 1], word[offset:], _LINKER_O, score)
    offsets = {
        len(orthography.normalize(token.text[:offset]))
        for offset in _find_end_offsets(orthography.zer, token.text)
    }
    offsets.update(
        offset
        for suffix in orthography.hamza_suffixes
        for offset in _find_end_offsets(suffix, word)
    )
    for offset in sorted(offsets):
        first = orthography.strip_hamza(word[:offset])
        yield IzafatCompound(index, index + 1, first, word[offset:], _LINKER_E, score)


def _find_end_offsets(substring: str, word: str) -> Iterator[int]:
    start = -1
    while (start := word.find(substring, start + 1)) >= 0:
        yield start + len(substring)


def _is_plausible(
    compound: IzafatCompound,
    unspaced_word: str,
    orthography: _LinkerOrthography,
    resources: OovResources,
) -> bool:
    """Return whether to accept `compound` as an analysis of `unspaced_word`.

    Names and loanwords contain the same letters, so two in-vocabulary constituents do not suffice.
    """
    constituents = compound.first, compound.second
    if not all(
        orthography.is_constituent(word) and resources.get_source_count(word)
        for word in constituents
    ):
        return False
    if any(_translate_as_phrase(compound, orthography, resources)):
        return True
    # An initial vao is attached so often that the builtin frequencies list such spellings as words.
    has_noninitial_vao = (
        compound.linker == _LINKER_O and unspaced_word != orthography.vao + compound.second
    )
    if has_noninitial_vao and load_builtin_frequencies(resources.source).get_count(unspaced_word):
        return False
    return min(map(len, constituents)) > _MIN_CONSTITUENT_LENGTH


def _translate_as_phrase(
    compound: IzafatCompound, orthography: _LinkerOrthography, resources: OovResources
) -> Iterator[ScoredTranslation]:
    for spelling in orthography.generate_spellings(compound):
        if all(map(resources.get_source_count, spelling)):
            yield from resources.get_translations(spelling)


def _generate_candidates(
    compound: IzafatCompound, orthography: _LinkerOrthography, resources: OovResources
) -> Iterator[ScoredTranslation]:
    """Yield the best candidates of each type, so that no type displaces the others."""
    yield from select_best_candidates(_translate_as_phrase(compound, orthography, resources), 2)
    yield from select_best_candidates(_translate_compositionally(compound, resources), 4)
    yield from select_best_candidates(_transliterate_compound(compound, resources), 1)


def _translate_compositionally(
    compound: IzafatCompound, resources: OovResources
) -> Iterator[ScoredTranslation]:
    """Yield the constituents' translations, combined by each of the target's compound patterns."""
    affixes = get_affix_rules(resources.target)
    inflector = Inflector(affixes, resources.get_target_count)
    nbest_lists = [
        _translate_constituent(word, inflector, resources)
        for word in (compound.first, compound.second)
    ]
    for first, second in product(*nbest_lists):
        for rank, pattern in enumerate(affixes.compounds.get(compound.linker, ())):
            words = inflector.build_compound(pattern, first.words, second.words)
            yield ScoredTranslation(
                words,
                _COMPOSITIONAL_SCORE + first.score + second.score + rank * _PATTERN_RANK_SCORE,
            )


def _translate_constituent(
    word: str, inflector: Inflector, resources: OovResources
) -> list[ScoredTranslation]:
    """Return the best translations of `word` without function words, else its transliteration."""
    translations = resources.get_translations([word]) if resources.get_source_count(word) else ()
    candidates = (
        ScoredTranslation(inflector.strip_function_words(words), score)
        for words, score in translations
    )
    return select_best_candidates(
        (candidate for candidate in candidates if candidate.words), 2
    ) or [
        ScoredTranslation(words, score + _TRANSLITERATED_CONSTITUENT_SCORE)
        for words, score in resources.get_transliterations(word)[:1]
    ]


def _transliterate_compound(
    compound: IzafatCompound, resources: OovResources
) -> Iterator[ScoredTranslation]:
    linkers = get_affix_rules(resources.target).compounds.get(f"{compound.linker}_sound", ())
    first_nbest, second_nbest = map(
        resources.get_transliterations, (compound.first, compound.second)
    )
    for first, linker, second in product(first_nbest[:1], linkers, second_nbest[:1]):
        words = (*first.words, HYPHEN, linker, HYPHEN, *second.words)
        yield ScoredTranslation(words, _TRANSLITERATED_COMPOUND_SCORE + first.score + second.score)
