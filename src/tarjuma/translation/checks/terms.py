"""Checks that a translation uses the glossary's terms, in any inflection."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import AffixSlot
from tarjuma.linguistics.terminology import Glossary, TermToken
from tarjuma.text.digits import convert_digits
from tarjuma.text.findings import Finding
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer

_STEM_CACHE_SIZE = 1 << 16
_MIN_NEUTRAL_STEM_LENGTH, _MAX_NEUTRAL_SUFFIX_LENGTH = 4, 3  # without morphology data


def _list_words(tokens: Iterable[Token]) -> list[str]:
    return [
        convert_digits(token.text, "0").lower()
        if token.is_protected
        else token.normalized_form.rstrip(".")
        for token in tokens
        if token.kind is not TokenKind.PUNCTUATION
    ]


@functools.lru_cache(_STEM_CACHE_SIZE)
def _list_stems(word: str, language: Language) -> frozenset[str]:
    """Return `word` and every stem that it may be an inflection of."""
    if not language.script:
        min_length = max(len(word) - _MAX_NEUTRAL_SUFFIX_LENGTH, _MIN_NEUTRAL_STEM_LENGTH)
        return frozenset([word, *(word[:length] for length in range(min_length, len(word)))])
    word = get_tokenizer(language).normalizer.resolve(word, len)
    return frozenset(
        stem
        for stem, forms, _ in get_affix_rules(language).analyze_suffixes(word)
        if not forms or forms[0].slot is not AffixSlot.DERIVATION
    )


class TermChecker:
    """A source term that has several entries in `glossary` may take any of their translations."""

    def __init__(self, glossary: Glossary, source: Language, target: Language) -> None:
        self._glossary, self._source, self._target = glossary, source, target

    @functools.cached_property
    def _translations(self) -> dict[tuple[str, ...], list[str]]:
        translations, tokenize = defaultdict(list), get_tokenizer(self._source).tokenize
        for term, translation in self._glossary.terms:
            translations[tuple(_list_words(tokenize(term)))].append(translation or term)
        return translations

    def _contains_term(self, words: Sequence[str], term: str, is_verb: bool) -> bool:
        """The words of a verb, such as a noun and its light verb, need not be adjacent."""
        term_words = _list_words(get_tokenizer(self._target).tokenize(term))
        index_sets = [
            {
                index - offset
                for index, word in enumerate(words)
                if not _list_stems(word, self._target).isdisjoint(stems)
            }
            for offset, stems in enumerate(_list_stems(word, self._target) for word in term_words)
        ]
        if all(index_sets) and (is_verb or not index_sets or set.intersection(*index_sets)):
            return True
        return len(term_words) > 1 and "".join(term_words) in words

    def merge_terms(self, tokens: Sequence[Token], line: str) -> list[Token]:
        """Return the source `tokens` of `line` with each term as one token."""
        return self._glossary.merge_terms(tokens, line)

    def find_missing_terms(
        self, tokens: Sequence[Token], merged_tokens: Sequence[Token], target: Sequence[Token]
    ) -> Iterator[Finding]:
        """Yield the terms that `target` lacks. `merged_tokens` are from `merge_terms(tokens)`."""
        plain_tokens, words = set(tokens), _list_words(target)
        for token in merged_tokens:
            if isinstance(token, TermToken):
                term = token.term
                if self._contains_term(words, term.target, term.is_verb):
                    continue
                synonyms = self._translations.get(tuple(_list_words(term.source)), ())
                if not any(self._contains_term(words, text, term.is_verb) for text in synonyms):
                    yield Finding("glossary", f'expected "{term.target}"', token.text, "")
            elif token not in plain_tokens and not self._contains_term(words, token.text, False):
                yield Finding("glossary", "expected the term untranslated", token.text, "")
