"""Finds the negations of a sentence, and compares those of a source and its translation.

A language's polarity.toml has these tables. Most keys are the lower-case names of `Sense`.
- `words`: space-separated words.
- `patterns`: `fused` and `lexical`, regular expressions for whole words that `words` lacks.
  `\\L<name>` matches a word of `lists.name`. A fused word contains one of `lists.fused_affixes`,
  and the group `stem` is its affirmative form.
- `contexts`: gives `words` another `sense` where the preceding tokens end with `before` and the
  following ones start with `after`. Both are regular expressions over space-separated normalized
  forms, with `^` and `$` as the tokens at the sentence's edges. The first match wins.
- `translations`: the phrases that express each sense. A quantifier's phrase ends with its negator.
- `indefinites` and `verbs`: see the attributes of `PolarityRules`.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple

import regex

from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.tokenizer import Token, get_tokenizer

_NO_MATCH, _UNKNOWN_WORD = "(?!)", "x"
_WORD_CACHE_SIZE = 1 << 17
_SENTENCE_START, _SENTENCE_END = "\x02", "\x03"


class Sense(IntEnum):
    """What a word contributes to polarity. Values from NOT upwards are negations."""

    AFFIRMATIVE = 0
    LEXICAL = auto()  # has a negative meaning: unable, illegal, lack
    ECHO = auto()  # a negator between two copies of a word, which makes it indefinite
    TAG = auto()  # a negator that asks for agreement
    OPTIONAL = auto()  # a negator whose translation needs none: not only, whether or not
    NOT = auto()
    PROHIBITION = auto()
    FUSED = auto()  # a verb and its negator in one word
    ANSWER = auto()  # the interjection
    NO = auto()  # the determiner
    NEVER = auto()
    NOBODY = auto()
    NOTHING = auto()
    NOWHERE = auto()
    NEITHER = auto()
    NOR = auto()
    UNLESS = auto()
    WITHOUT = auto()

    @property
    def is_negation(self) -> bool:
        """Whether a translation must have a counterpart of the word."""
        return self >= Sense.NOT


class Negation(NamedTuple):
    """A negating token of a sentence."""

    token_index: int
    sense: Sense


class PolarityMismatch(NamedTuple):
    """The negating words of two sides that disagree, as written. One side has more of them."""

    source_words: tuple[str, ...]
    target_words: tuple[str, ...]

    @property
    def is_lost(self) -> bool:
        """Whether the translation lacks a negation, as opposed to inventing one."""
        return len(self.source_words) > len(self.target_words)


class PolarityRules:
    """The polarity.toml of a language. A language without that file has no negations."""

    def __init__(self, language: Language) -> None:
        data = load_data_table(language, "polarity.toml")
        self._normalizer = get_tokenizer(language).normalizer
        self._lists: dict[str, Any] = {
            name: frozenset(self._split_words(words))
            for name, words in data.get("lists", {}).items()
        }
        self._senses = {
            word: Sense[name.upper()]
            for name, words in data.get("words", {}).items()
            for word in self._split_words(words)
        }
        self._word_patterns: dict[str, str] = data.get("patterns", {})
        # Compiling is slow, so most patterns are compiled on first use.
        self._get_context_pattern = functools.cache(self._compile_context)
        # Much faster than `_fused_pattern`, and matches every word that it does.
        self._find_affix = re.compile("|".join(self.get_list("fused_affixes")) or _NO_MATCH).search
        self._contexts: dict[str, list[tuple[str, str, Sense]]] = defaultdict(list)
        for context in data.get("contexts", ()):
            before, after = context.get("before", ""), context.get("after", "")
            for word in self._split_words(context["words"]):
                self._contexts[word].append((before, after, Sense[context["sense"].upper()]))
        # The words on which `classify_sentence` may disagree with `classify_word`.
        self.context_dependent_words = frozenset(self._contexts)
        self.is_defined = bool(data)
        verbs = data.get("verbs", {})
        self.negator_follows_verb: bool = verbs.get("negator_follows", False)
        # The slot of paradigms.toml for the verb of a negative command, and a pattern for it.
        self.command_slot: str = verbs.get("command_slot", "")
        self.is_imperative = self._compile_pattern(verbs.get("imperative", _NO_MATCH)).fullmatch
        # Matches verbs that cannot be imperative.
        self.is_inflected_verb = self._compile_pattern(verbs.get("inflected", _NO_MATCH)).fullmatch
        # Matches verbs that end a condition with no conjunction.
        conditional_pattern = self._compile_pattern(verbs.get("conditional", _NO_MATCH))
        self.is_conditional_verb = conditional_pattern.fullmatch
        # These say "there is no" or "has no", after the noun.
        self.negative_existentials = self._split_phrases(verbs.get("negative_existentials", ()))
        self._contractions = [
            (self._compile_pattern(pattern), replacement)
            for pattern, replacement in verbs.get("contractions", ())
        ]
        # The phrases that express each sense in this language, the most neutral first.
        self.translations = {
            Sense[name.upper()]: self._split_phrases(phrases)
            for name, phrases in data.get("translations", {}).items()
        }
        # The phrases that have a quantifier's sense together with a later negator.
        self.indefinites = {
            phrase: Sense[name.upper()]
            for name, phrases in data.get("indefinites", {}).items()
            for phrase in self._split_phrases(phrases)
        }
        self.is_idiom = functools.lru_cache(_WORD_CACHE_SIZE)(self._is_idiom)
        self.classify_word = functools.lru_cache(_WORD_CACHE_SIZE)(self._classify_word)

    @functools.cached_property
    def _fused_pattern(self) -> regex.Pattern[str]:
        return self._compile_pattern(self._word_patterns.get("fused", _NO_MATCH), regex.VERBOSE)

    @functools.cached_property
    def _lexical_pattern(self) -> regex.Pattern[str]:
        return self._compile_pattern(self._word_patterns.get("lexical", _NO_MATCH), regex.VERBOSE)

    def _split_words(self, words: str) -> list[str]:
        return list(map(self._normalizer.normalize, words.split()))

    def _split_phrases(self, phrases: Sequence[str]) -> list[tuple[str, ...]]:
        return [tuple(self._split_words(phrase)) for phrase in phrases]

    def _compile_pattern(self, pattern: str, flags: int = 0) -> regex.Pattern[str]:
        pattern = unicodedata.normalize("NFC", pattern)
        return regex.compile(pattern, flags, ignore_unused=True, **self._lists)

    def _compile_context(self, before: str, after: str) -> regex.Pattern[str]:
        """Return a pattern that matches at the start of a token with that context."""
        before = before and f"(?<= (?:{regex.sub(r'(?<!\[)\^', _SENTENCE_START, before)}) )"
        after = after and f" (?:{after.replace('$', _SENTENCE_END)}) "
        return self._compile_pattern(rf"{before}\S++{after}")

    def _classify_word(self, normalized_form: str) -> Sense:
        """Return the sense of a word out of context."""
        word = self._normalizer.resolve(normalized_form, self._senses.__contains__)
        if word in self._senses:
            return self._senses[word]
        if self._find_affix(word) and self._fused_pattern.fullmatch(word):
            return Sense.FUSED
        is_lexical = self._lexical_pattern.fullmatch(word, concurrent=False)
        return Sense.LEXICAL if is_lexical else Sense.AFFIRMATIVE

    def select_negators(self, normalized_forms: Sequence[str]) -> set[str]:
        """Return the forms that `classify_word` takes for negations, without classifying all."""
        candidates = self._senses.keys() & normalized_forms
        candidates.update(filter(self._find_affix, normalized_forms))
        return {form for form in candidates if self.classify_word(form).is_negation}

    def get_list(self, name: str) -> frozenset[str]:
        """Return the words of `lists.name`, or none if the language has no such list."""
        return frozenset(self._lists.get(name, ()))

    def is_listed(self, normalized_form: str) -> bool:
        """Return whether `words` has the word. If not, any sense of it comes from an affix."""
        return normalized_form in self._senses

    def classify_sentence(self, normalized_forms: Sequence[str]) -> list[Sense]:
        """Return the sense of each token of a sentence."""
        senses = list(map(self.classify_word, normalized_forms))
        if self.context_dependent_words.isdisjoint(normalized_forms):
            return senses
        # The forms of numbers and literals contain a space.
        words = [form.replace(" ", "_") for form in normalized_forms]
        line, offset = f" {_SENTENCE_START} {' '.join(words)} {_SENTENCE_END} ", 3
        for index, word in enumerate(words):
            for before, after, sense in self._contexts.get(word, ()):
                if self._get_context_pattern(before, after).match(line, offset):
                    senses[index] = sense
                    break
            offset += len(word) + 1
        return senses

    def _is_idiom(self, first: str, second: str) -> bool:
        """Return whether two adjacent words have a negator that does not negate: "not only"."""
        senses = self.classify_sentence([_UNKNOWN_WORD, first, second, _UNKNOWN_WORD])
        return Sense.OPTIONAL in senses

    def contract_negator(self, verb: str) -> list[str]:
        """Return the single words that replace `verb` and its negator, if it has such forms."""
        matches = ((pattern.fullmatch(verb), template) for pattern, template in self._contractions)
        return [self._normalizer.normalize(match.expand(text)) for match, text in matches if match]

    def strip_negator(self, normalized_form: str) -> str | None:
        """Return the affirmative form of a FUSED word, or None if it has no regular one."""
        match = self._fused_pattern.fullmatch(normalized_form)
        return match["stem"] if match else None


get_polarity_rules = functools.cache(PolarityRules)


def _classify_tokens(tokens: Sequence[Token], language: Language) -> list[Sense]:
    return get_polarity_rules(language).classify_sentence(
        [token.normalized_form for token in tokens]
    )


def find_negations(tokens: Sequence[Token], language: Language) -> list[Negation]:
    """Return the negations of the sentence `tokens`, without homographs and lexical negatives."""
    senses = _classify_tokens(tokens, language)
    return [Negation(index, sense) for index, sense in enumerate(senses) if sense.is_negation]


class _PolaritySummary(NamedTuple):
    """What `compare_polarity` needs of one side."""

    negations: list[Negation]
    substitute_count: int  # words that may stand for a negation of the other side
    # With "or" after the first negation: the most negations between two coordinators. Else 0.
    max_per_conjunct: int


def _summarize_polarity(tokens: Sequence[Token], language: Language) -> _PolaritySummary:
    senses, connectives = _classify_tokens(tokens, language), get_grammar(language).connectives
    negations = [Negation(index, sense) for index, sense in enumerate(senses) if sense >= Sense.NOT]
    conjunct_counts, has_disjunction = [0], False
    for index in range(negations[0].token_index if negations else len(tokens), len(tokens)):
        conjunct_counts[-1] += senses[index].is_negation
        is_disjunction = "or" in connectives.get(tokens[index].normalized_form, ())
        has_disjunction |= is_disjunction
        if is_disjunction or tokens[index].normalized_form == ",":
            conjunct_counts.append(0)
    substitute_count = sum(map(senses.count, (Sense.LEXICAL, Sense.OPTIONAL, Sense.TAG)))
    return _PolaritySummary(negations, substitute_count, max(conjunct_counts) * has_disjunction)


def _is_surplus_explained(fewer: _PolaritySummary, more: _PolaritySummary) -> bool:
    """Return whether `fewer` has another way of saying each negation that only `more` has."""
    if fewer.max_per_conjunct and more.max_per_conjunct == 1:
        return True  # "not A or B" is "not A, or not B"
    surplus = len(more.negations) - len(fewer.negations)
    if fewer.negations:  # and it is "neither A nor B"
        surplus -= sum(negation.sense is Sense.NOR for negation in more.negations)
    return surplus <= max(fewer.substitute_count - more.substitute_count, 0)


def compare_polarity(
    source_tokens: Sequence[Token],
    target_tokens: Sequence[Token],
    source: Language,
    target: Language,
) -> PolarityMismatch | None:
    """Return the negations of both sides if the translation loses or invents one, else None.

    The result is also None if either language has no polarity data.
    """
    if not (get_polarity_rules(source).is_defined and get_polarity_rules(target).is_defined):
        return None
    sides = _summarize_polarity(source_tokens, source), _summarize_polarity(target_tokens, target)
    if _is_surplus_explained(*sorted(sides, key=lambda side: len(side.negations))):
        return None
    source_words, target_words = (
        tuple(tokens[index].text for index, _ in side.negations)
        for tokens, side in zip((source_tokens, target_tokens), sides, strict=True)
    )
    return PolarityMismatch(source_words, target_words)
