"""Merges each quantity of a sentence into one token that carries its translations."""

import functools
import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from tarjuma.linguistics.quantities.homographs import get_homograph_resolver
from tarjuma.linguistics.quantities.tables import ReadingTables, get_reading_tables, load_table
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import Language, are_related
from tarjuma.text.tokenizer import (
    NORMALIZED_NUMBER,
    CharacterRange,
    Token,
    TokenKind,
    get_tokenizer,
)
lazy from tarjuma.linguistics.quantities.generator import generate_inflections, generate_variants
lazy from tarjuma.linguistics.quantities.parser import (
    QuantityMatch,
    parse_around_noun,
    parse_quantities,
)
lazy from tarjuma.linguistics.quantities.slots import get_dimension
lazy from tarjuma.linguistics.quantities.values import (
    OCCURRENCE,
    Amount,
    Ordinal,
    Quantity,
    get_unit,
)

_get_normalized_form = itemgetter(0)
_DIGIT = r"[\d¼-¾⅐-⅞]"
# A numeral, a mark or a word, as the tokenizer would split them, with the space before it.
_FRAGMENT = re.compile(rf" ?(?:[-−+$£€₹¥৳]?\.?{_DIGIT}(?:[-.,:/]?{_DIGIT})*|[-,،%°]|[^-,،%° ]+)")
# Smaller counts in words are left to the phrase table, which has their idioms: "both", "twice".
_MIN_COUNT = 3
PARTITIVE_DIMENSIONS = "mass", "volume", "serving", "area", "proportion"
# Log priors of a translation that is not the preferred one.
_SYNONYM_PRIOR, UNLIKELY_PRIOR = -1.0, -6.0


class QuantityTranslation(NamedTuple):
    fragments: tuple[str, ...]  # in Latin digits, each with any space that precedes it
    log_prior: float


class QuantityToken(Token):
    """A quantity. Its normalized form is that of a number."""

    quantity: Quantity
    translations: Mapping[tuple[str, ...], QuantityTranslation]  # by normalized forms
    parts: Sequence[Token]  # the tokens that it replaces
    modifies_next = False  # as in "2 kg of rice" and "a 20% discount"

    def select_parts(self, target_text: str) -> list[Token]:
        """Return the numeral among `parts` that `target_text` copies, or else the words."""
        numeral = convert_digits(target_text, "0")
        copies = [part for part in self.parts if convert_digits(part.text, "0") == numeral]
        return copies[:1] or [part for part in self.parts if not part.is_protected] or [self]


def _select_parallel_variants(
    quantity: Quantity, text: str, source: Language, target_variants: list[str]
) -> list[str]:
    """Return those of `target_variants` that correspond to `text`, if that is known.

    Related languages list genders, cases and synonyms in the same order.
    """
    tables, variants = get_reading_tables(source), generate_variants(quantity, source)
    assert tables
    is_parallel = len(variants) == len(target_variants)
    if not (is_parallel or isinstance(quantity, Ordinal)):
        return []
    spellings, spelling = list(map(tables.fold_text, variants)), tables.fold_text(text)
    if spelling not in spellings:
        return []
    index = spellings.index(spelling)
    # Urdu has one ordinal suffix for the feminine and the oblique.
    return target_variants[index : index + 1] if is_parallel or not index else target_variants[1:]


@functools.lru_cache(1 << 12)
def _generate_translations(
    quantity: Quantity, text: str, counts_people: bool, source: Language, target: Language
) -> Mapping[tuple[str, ...], QuantityTranslation]:
    variants = generate_variants(quantity, target, counts_people)
    priors = dict.fromkeys(variants, _SYNONYM_PRIOR) | {variants[0]: 0.0}
    if len(variants) > 1 and are_related(source, target):
        parallel_variants = _select_parallel_variants(quantity, text, source, variants)
        priors = dict.fromkeys(parallel_variants, 0.0) or priors
    priors = dict.fromkeys(generate_inflections(quantity, target), UNLIKELY_PRIOR) | priors
    normalize = get_tokenizer(target).normalizer.normalize
    translations: dict[tuple[str, ...], QuantityTranslation] = {}
    for variant in sorted(priors, key=lambda variant: -priors[variant]):
        fragments = tuple(_FRAGMENT.findall(f" {variant}"))
        forms = tuple(
            NORMALIZED_NUMBER if re.search(_DIGIT, fragment) else normalize(fragment.lstrip())
            for fragment in fragments
        )
        translations.setdefault(forms, QuantityTranslation(fragments, priors[variant]))
    return translations


def _needs_rule(match: QuantityMatch, tokens: Sequence[Token]) -> bool:
    """Return False for what is ambiguous, idiomatic, or copied as a protected number."""
    if match.is_ambiguous or (len(tokens) == 1 and tokens[0].kind is TokenKind.NUMBER):
        return False
    if not isinstance(amount := match.quantity, Amount):
        return True
    if amount.unit == OCCURRENCE:
        return amount.value >= _MIN_COUNT
    return bool(amount.unit) or amount.has_digits or amount.value not in range(_MIN_COUNT)


def _has_partitive(match: QuantityMatch, tokens: Sequence[Token], tables: ReadingTables) -> bool:
    """Return whether "of" joins `match` to a bare noun that it measures: "2 kg of rice"."""
    following = tokens[match.end : match.end + 2]
    if len(following) < 2 or following[0].normalized_form not in tables.partitives:
        return False
    quantity = match.quantity
    is_fraction = isinstance(quantity, Amount) and not quantity.unit and 0 < quantity.value < 1
    return (
        (is_fraction or get_dimension(get_unit(quantity)) in PARTITIVE_DIMENSIONS)
        and not match.is_ambiguous
        and type(following[0]) is Token
        and following[1].kind is TokenKind.WORD
        and following[1].normalized_form not in tables.determiners
    )


def _has_article(match: QuantityMatch, tokens: Sequence[Token], tables: ReadingTables) -> bool:
    """Return whether an article precedes the measure: "a 20% discount", not "vitamin A 5 mg"."""
    previous = tokens[match.start - 1]
    return (
        previous.normalized_form in tables.indefinite_articles
        and type(previous) is Token
        and (previous.text.islower() or match.start == 1)
        and bool(get_unit(match.quantity))
    )


def _create_token(
    match: QuantityMatch,
    line: str,
    extent: CharacterRange,
    noun: str,
    languages: tuple[Language, Language],
) -> QuantityToken:
    """Return the token of `match` at `extent`. `noun` is the normalized form that follows it."""
    tables = get_reading_tables(languages[0])
    assert tables
    token = QuantityToken(NORMALIZED_NUMBER, TokenKind.WORD, line[slice(*extent)], *extent)
    token.quantity = match.quantity
    token.translations = _generate_translations(
        match.quantity, match.text, noun in tables.person_nouns, *languages
    )
    return token


def merge_quantities(
    tokens: Sequence[Token], line: str, source: Language, target: Language
) -> list[Token]:
    """Return the `tokens` of `line`, with a `QuantityToken` for each quantity that needs one.

    A case suffix on a quantity's last word follows it as a separate token. So does a noun inside
    a quantity, whose `end` is then that of the quantity.
    """
    if not (tables := get_reading_tables(source)) or not load_table(target):
        return list(tokens)
    resolver = get_homograph_resolver(tables)
    if resolver.triggers.isdisjoint(map(_get_normalized_form, tokens)):
        return list(tokens)  # without importing the parser
    merged, position, languages = list[Token](), 0, (source, target)
    for match in parse_quantities(tokens, line, source):
        if match.start < position:
            continue
        is_partitive = _has_partitive(match, tokens, tables)
        match = match._replace(end=match.end + 1) if is_partitive else match
        run, following = tokens[match.start : match.end], tokens[match.end : match.end + 1]
        noun = following[0].normalized_form if following else ""
        start, end = run[0].start, run[-1].end
        # Related languages put the noun in the same position.
        if not are_related(source, target) and (
            whole := parse_around_noun(match, tokens, line, source)
        ):
            token = _create_token(whole, line, (start, end), noun, languages)
            token.parts = tokens[whole.start : whole.end]
            merged += *tokens[position : match.start], token
            merged.append(following[0]._replace(end=tokens[whole.end - 1].end))
            position = whole.end
        elif _needs_rule(match, run):
            if is_attributive := match.start > position and _has_article(match, tokens, tables):
                match = match._replace(start=match.start - 1)
                run, start = tokens[match.start : match.end], tokens[match.start].start
            split = end - (
                max(tables.count_suffix_characters(run[-1].text), 1) if match.suffix else 0
            )
            token = _create_token(match, line, (start, split), noun, languages)
            token.parts, token.modifies_next = run, is_partitive or is_attributive
            merged += *tokens[position : match.start], token
            if match.suffix:
                merged.append(Token(match.suffix, TokenKind.WORD, line[split:end], split, end))
            position = match.end
    merged += tokens[position:]
    resolver.substitute_synonyms(merged)
    return merged
