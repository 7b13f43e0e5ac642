"""Matches glossary terms in a sentence, and merges each match into one indivisible token."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import AffixSlot, GrammaticalForm
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, Token, TokenKind, get_tokenizer
from tarjuma.text.word_frequencies import load_builtin_frequencies, normalize_by_frequency
lazy from tarjuma.data.corpus.glossary_reader import read_terms

type GlossarySource = (
    FilePath | Iterable[FilePath] | Mapping[str, str | None] | Iterable[Sequence[str]]
)
"""One or more files, or (term, translation) pairs. A term without a translation is copied."""

MAX_TERM_TOKENS = 50
_MAX_ACRONYM_LENGTH = 5
_MIN_STEM_LENGTH = 3
_CITATION_TAG = "infinitive"  # the form in which glossaries list verbs
_AGREEMENT_TAG = "feminine"  # on a term's last word, it makes a different term
_MAX_WORD_TO_STEM_RATIO = 8  # of counts; a more frequent word is not an inflection of the stem
_ANALYSIS_CACHE_SIZE = 1 << 16


class GlossaryTerm(NamedTuple):
    """A tokenized glossary entry."""

    source: Sequence[Token]
    target: str  # empty if the term is copied untranslated
    is_verb: bool


class TermToken(Token):
    """A matched term that has a translation. Its normalized form is that of its last word."""

    term: GlossaryTerm
    inflections: list[
        tuple[GrammaticalForm, ...]
    ]  # the forms of each possible analysis of the match


class _TokenAnalysis(NamedTuple):
    stem: str  # normalized; the whole token if `forms` is empty
    forms: tuple[GrammaticalForm, ...]


class _TermTrieNode:
    __slots__ = ("children", "terms")

    def __init__(self) -> None:
        self.children: dict[str, _TermTrieNode] = {}
        self.terms: list[GlossaryTerm] = []


def _find_infinitive_stem(word: str, language: Language) -> str | None:
    """Return the stem of `word` if the built-in counts confirm that it is an infinitive."""
    affixes, get_count = get_affix_rules(language), load_builtin_frequencies(language).get_count
    for stem, forms, _ in affixes.analyze_suffixes(word):
        if (
            forms == (GrammaticalForm(_CITATION_TAG),)
            and affixes.count_verb_occurrences(stem, get_count) > get_count(word) / 8
        ):
            return stem
    return None


def _matches_case(term: GlossaryTerm, tokens: Sequence[Token]) -> bool:
    """Return False if an acronym ("IT") or a copied name ("Apple") occurs in lowercase."""
    term_text, input_text = (
        "".join(token.text for token in sequence) for sequence in (term.source, tokens)
    )
    if len(tokens) == 1 and term_text.isupper() and len(term_text) <= _MAX_ACRONYM_LENGTH:
        return input_text.removesuffix("s").isupper()
    return bool(term.target) or term_text.islower() or not input_text.islower()


class Glossary:
    """A trie of `terms`, which are (source text, target text) pairs. Thread-safe."""

    def __init__(self, terms: Iterable[tuple[str, str]], source: Language, target: Language):
        self._source, self._target, self._root = source, target, _TermTrieNode()
        self._affixes = get_affix_rules(source)
        self._get_analyses = functools.lru_cache(_ANALYSIS_CACHE_SIZE)(self._analyze_token)
        self.terms = list(terms)
        for term, translation in self.terms:
            self._add_term(" ".join(term.split()), " ".join(translation.split()))

    def _make_trie_key(self, normalized_form: str, text: str, is_protected: bool) -> str:
        if is_protected:
            return convert_digits(text, "0").lower()
        if get_tokenizer(self._source).normalizer.is_ambiguous(normalized_form):
            normalized_form = normalize_by_frequency(normalized_form, self._source)
        return normalized_form.rstrip(".") or normalized_form

    def _is_verb_entry(self, source_word: str, target_word: str) -> bool:
        """Return whether both words are infinitives.

        A language that lists verbs without a suffix, such as English, is left out of the test.
        """
        pairs = (source_word, self._source), (target_word, self._target)
        stems = [
            _find_infinitive_stem(word, language)
            for word, language in pairs
            if not get_affix_rules(language).verb_first
        ]
        return bool(stems) and all(stems)

    def _add_term(self, term: str, translation: str) -> None:
        tokens = get_tokenizer(self._source).tokenize(term)
        if (
            len(tokens) > 1 and tokens[-1].normalized_form == "."
        ):  # inside a sentence, it belongs to the word
            tokens.pop()
        if len(tokens) > MAX_TERM_TOKENS:
            raise TarjumaError(
                f"The glossary term that begins {term[:40]!r} has over {MAX_TERM_TOKENS} tokens. "
                "Pass whole sentences to `tarjuma learn` instead."
            )
        if not tokens:
            return
        keys = [
            self._make_trie_key(token.normalized_form, token.text, token.is_protected)
            for token in tokens
        ]
        translation = "" if translation == term else translation
        verb_stem = _find_infinitive_stem(keys[-1], self._source)
        is_verb = bool(translation) and self._is_verb_entry(
            keys[-1], translation.rpartition(" ")[2]
        )
        for last_key in dict.fromkeys([keys[-1], *([verb_stem] if is_verb and verb_stem else [])]):
            node = self._root
            for key in (*keys[:-1], last_key):
                node = node.children.setdefault(key, _TermTrieNode())
            node.terms.append(GlossaryTerm(tokens, translation, is_verb))

    def _analyze_token(
        self, normalized_form: str, text: str, is_protected: bool
    ) -> list[_TokenAnalysis]:
        """Return the token unanalyzed, then its inflectional analyses by descending score."""
        key = self._make_trie_key(normalized_form, text, is_protected)
        analyses = [_TokenAnalysis(key, ())]
        if not is_protected and key not in self._affixes.function_words:
            for stem, forms, _ in sorted(
                self._affixes.analyze_suffixes(key)[1:], key=lambda analysis: -analysis.score
            ):
                is_long_enough = len(stem) >= _MIN_STEM_LENGTH or forms[0].is_verbal
                if is_long_enough and forms[0].slot is not AffixSlot.DERIVATION:
                    analyses.append(_TokenAnalysis(stem, forms))
        return analyses

    def _is_valid_inflection(
        self, term: GlossaryTerm, tokens: Sequence[Token], analyses: Sequence[_TokenAnalysis]
    ) -> bool:
        """Return whether `term` can take the forms in `analyses`, which has one item per token."""
        if term.is_verb and len(analyses) == 1 and not analyses[0].forms:
            # A verb's bare stem is often a different word, so only the listed form matches.
            return analyses[0].stem == term.source[0].normalized_form
        for token, (stem, forms) in zip(tokens, analyses, strict=True):
            if not forms:
                continue
            if not term.target or forms[0].is_verbal != term.is_verb:
                return False
            if token is tokens[-1] and forms[0].tag == _AGREEMENT_TAG:
                return False
            get_count = load_builtin_frequencies(self._source).get_count
            if not term.is_verb and get_count(token.normalized_form) > _MAX_WORD_TO_STEM_RATIO * (
                get_count(stem) + 5
            ):
                return False
        return True

    def _find_matches(
        self,
        line: str,
        tokens: Sequence[Token],
        start: int,
        node: _TermTrieNode,
        path: list[_TokenAnalysis],
    ) -> Iterator[tuple[GlossaryTerm, list[_TokenAnalysis]]]:
        """Yield the terms at or below `node` that match from `tokens[start]`, with their paths.

        `path` has the analyses that lead to `node`. Uninflected matches come first.
        """
        end = start + len(path)
        span_tokens = tokens[start:end]
        for term in node.terms:
            if _matches_case(term, span_tokens) and self._is_valid_inflection(
                term, span_tokens, path
            ):
                yield term, path
        if end == len(tokens) or not node.children:
            return
        token = tokens[end]
        if path and "\t" in line[tokens[end - 1].end : token.start]:
            return
        for analysis in self._get_analyses(token.normalized_form, token.text, token.is_protected):
            if child := node.children.get(analysis.stem):
                yield from self._find_matches(line, tokens, start, child, [*path, analysis])

    def merge_terms(self, tokens: Sequence[Token], line: str) -> list[Token]:
        """Return the `tokens` of `line` with each leftmost-longest match merged into one token."""
        merged_tokens, start = [], 0
        while start < len(tokens):
            token, length = tokens[start], 1
            if matches := list(self._find_matches(line, tokens, start, self._root, [])):
                term, path = max(matches, key=lambda match: _rank_match(match[0], match[1], token))
                length = len(path)
                token = _merge_tokens(term, tokens[start : start + length], line)
                if isinstance(token, TermToken):
                    term_paths = [other for other_term, other in matches if other_term is term]
                    token.inflections = (
                        list(map(_get_last_forms, term_paths)) if _get_last_forms(path) else [()]
                    )
            merged_tokens.append(token)
            start += length
        return merged_tokens


def _get_last_forms(path: Sequence[_TokenAnalysis]) -> tuple[GrammaticalForm, ...]:
    """Return the forms of the last inflected token in `path`, or () if there is none."""
    return next((analysis.forms for analysis in reversed(path) if analysis.forms), ())


def _rank_match(
    term: GlossaryTerm, path: Sequence[_TokenAnalysis], first_token: Token
) -> tuple[int, bool, bool]:
    """Return a sort key that prefers longer, then uninflected, then same-case matches."""
    return (
        len(path),
        not _get_last_forms(path),
        term.source[0].text.islower() == first_token.text.islower(),
    )


def _merge_tokens(term: GlossaryTerm, tokens: Sequence[Token], line: str) -> Token:
    start, end = tokens[0].start, tokens[-1].end
    if not term.target:
        if len(tokens) == 1 and tokens[0].normalized_form == NORMALIZED_LITERAL:
            return tokens[0]
        return Token(NORMALIZED_LITERAL, TokenKind.LITERAL, line[start:end], start, end)
    words = [token.normalized_form for token in tokens if token.kind is TokenKind.WORD]
    term_token = TermToken(
        words[-1] if words else "term", TokenKind.WORD, line[start:end], start, end
    )
    term_token.term = term
    return term_token


@functools.lru_cache(8)
def _read_glossary_files(
    fingerprints: tuple[tuple[str, int, int], ...], source: Language, target: Language
) -> Glossary:
    terms = [term for path, _, _ in fingerprints for term in read_terms(path, source, target)]
    return Glossary(terms, source, target)


def _get_file_fingerprint(path: FilePath) -> tuple[str, int, int]:
    """Return a cache key that starts with `path`, and changes when the file does."""
    try:
        status = Path(path).stat()
    except OSError as error:
        raise TarjumaError(f"Cannot read the glossary {path}: {error.strerror}.") from error
    return os.fspath(path), status.st_ino ^ status.st_mtime_ns, status.st_size


def load_glossary(
    glossary: GlossarySource | Glossary, source: Language, target: Language
) -> Glossary:
    """Return `glossary` compiled for `source` and `target`. Files are cached until they change."""
    if isinstance(glossary, Glossary):
        return glossary
    items: list[Any] = (
        list(glossary.items()) if isinstance(glossary, Mapping) else as_list(glossary)
    )
    if all(isinstance(item, str | os.PathLike) for item in items):
        return _read_glossary_files(tuple(map(_get_file_fingerprint, items)), source, target)
    for entry_number, item in enumerate(items, 1):
        is_pair = isinstance(item, tuple | list) and len(item) == 2
        if not is_pair or not isinstance(item[0], str) or not isinstance(item[1] or "", str):
            raise TarjumaError(f"Glossary entry {entry_number} must be a term and its translation.")
    return Glossary(((term, translation or "") for term, translation in items), source, target)
