"""Regroups tokens into lexemes: numerals, dictionary phrases, and stems apart from suffixes."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from tarjuma.linguistics.quantities.homographs import Sense, get_homograph_resolver
from tarjuma.linguistics.quantities.tables import SENSE_SEPARATOR, ReadingTables
from tarjuma.linguistics.quantities.values import Quantity
from tarjuma.text.digits import convert_digits
from tarjuma.text.tokenizer import DASH, HYPHEN, NORMALIZED_LITERAL, NORMALIZED_NUMBER, Token

_QUANTITY, _OTHER = Sense.QUANTITY, Sense.OTHER
_SUFFIXED_SENSES = Sense.TEMPORAL, Sense.RISING, Sense.FALLING, Sense.SINGLE
_MAX_NUMERAL_LENGTH = 30
_INTEGER = r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d{1,3}(?:[ \u00a0\u2009\u202f]\d{3})+|\d+)"
_DECIMAL = re.compile(rf"[-−+]?(?:{_INTEGER}(?:\.\d+)?|\.\d+)")
_FRACTION = re.compile(r"(?:(\d+) )?(\d)/([1-9]\d?)|(\d*)([¼-¾⅐-⅞])")
_NUMERAL = r"(?:[1-9]|0(?!\d)|\d+(?=:))[\d.,:]*"
_PAIR = re.compile(rf"({_NUMERAL})([-– ])([$£€₹¥৳]?)({_NUMERAL})")
_CURRENCY = re.compile(r"([$£€₹¥৳₨]?)(.*?)([$£€₹¥৳₨]?)")
_ATTACHED_CURRENCY = re.compile(r"(Rs|Tk|INR|PKR|USD)(\d+(?:\.\d+)?)")


@dataclass(slots=True)
class Item:
    """A lexeme, or a quantity parsed from several. It covers tokens `start` to `end`."""

    form: str  # a lexeme; `NORMALIZED_NUMBER` for a numeral; empty for a parsed quantity
    text: str  # as written; of a numeral, in Latin digits
    start: int
    end: int
    quantity: Quantity | None = None
    ambiguity: int = 0  # 0, AMBIGUOUS, HOMOGRAPH or VAGUE
    is_confirmed: bool = False  # a homograph that its context makes a number


AMBIGUOUS = 1  # a number only with a unit or inside a larger quantity: "one", दो
HOMOGRAPH = 2  # usually another word, even before a unit of time: اسی دن
VAGUE = 3  # a scale word without a coefficient: "several hundred years"


@functools.lru_cache(1 << 10)
def parse_numeral(numeral: str) -> Fraction | None:
    """Return the value of a decimal or a common fraction in Latin digits, else None."""
    if len(numeral) > _MAX_NUMERAL_LENGTH:
        return None
    if numeral.isdecimal():
        return Fraction(int(numeral))
    if _DECIMAL.fullmatch(numeral):
        return Fraction(re.sub(r"[,\s]", "", numeral).replace("−", "-"))
    if not (match := _FRACTION.fullmatch(numeral)):
        return None
    if match[5]:
        return int(match[4] or 0) + Fraction(unicodedata.numeric(match[5])).limit_denominator(10)
    fraction = Fraction(int(match[2]), int(match[3]))
    return int(match[1] or 0) + fraction if 0 < fraction < 1 else None


def _split_number_token(text: str) -> Iterator[tuple[str, str]]:
    """Yield the form and the text of each numeral and symbol in a number token."""
    match = _CURRENCY.fullmatch(text if text.isascii() else convert_digits(text, "0"))
    assert match
    prefix, body, suffix = match.groups()
    if prefix:
        yield prefix, prefix
    if parse_numeral(body) is None and (pair := _PAIR.fullmatch(body)):
        yield NORMALIZED_NUMBER, pair[1]
        if pair[2] != " ":
            yield HYPHEN, pair[2]
        if pair[3]:
            yield pair[3], pair[3]
        body = pair[4]
    yield NORMALIZED_NUMBER, body
    if suffix:
        yield suffix, suffix


def _split_tokens(
    tokens: Sequence[Token], indices: range, line: str, tables: ReadingTables
) -> list[Item]:
    items: list[Item] = []
    compounds, has_tabs = tables.compounds, "\t" in line
    resolver = get_homograph_resolver(tables)
    for index in indices:
        form, _, text, start, _ = token = tokens[index]
        if has_tabs and index and "\t" in line[tokens[index - 1].end : start]:
            items.append(Item("\t", "", index, index))
        sense = resolver.find_sense(tokens, index) if form in resolver.rules else None
        is_confirmed = sense is _QUANTITY
        # A subclass is already merged, such as a glossary term.
        if type(token) is not Token or sense is _OTHER:
            items.append(Item(NORMALIZED_LITERAL, text, index, index + 1))
        elif sense and sense in _SUFFIXED_SENSES:
            items.append(Item(form + SENSE_SEPARATOR + sense, text, index, index + 1))
        elif form == NORMALIZED_NUMBER:
            items += (Item(*pair, index, index + 1) for pair in _split_number_token(text))
            # A decimal mark that is a letter, as in 2ء5.
            if (
                len(items) > 2
                and tokens[index - 1].normalized_form in tables.decimal_marks
                and tokens[index - 2].end + 1 == start
                and items[-3].form == NORMALIZED_NUMBER
                and len(items[-3].text) < 4
                and items[-3].text.isdecimal()
            ):
                numeral = f"{items[-3].text}.{items[-1].text}"
                items[-3:] = [Item(NORMALIZED_NUMBER, numeral, index - 2, index + 1)]
        elif form == NORMALIZED_LITERAL and (match := _ATTACHED_CURRENCY.fullmatch(text)):
            items.append(Item(match[1].lower(), match[1], index, index + 1))
            items.append(Item(NORMALIZED_NUMBER, match[2], index, index + 1))
        elif lexemes := compounds.get(form):
            if items and items[-1].form == HYPHEN and lexemes[0][0] == "{":
                items.pop()  # between a numeral and its case suffix
            items += (
                Item(lexeme, text, index, index + 1, is_confirmed=is_confirmed)
                for lexeme in lexemes
            )
        else:
            form = HYPHEN if form == DASH and len(text) == 1 else form.rstrip(".") or form
            items.append(Item(form, text, index, index + 1, None, 0, is_confirmed))
    return items


def split_lexemes(
    tokens: Sequence[Token], indices: range, line: str, tables: ReadingTables
) -> list[Item]:
    """Return the lexemes of the `tokens` at `indices`. Each leftmost-longest phrase is one."""
    items, lengths_by_word = _split_tokens(tokens, indices, line, tables), tables.phrase_lengths
    index = 0
    while index < len(items):
        for length in lengths_by_word.get(items[index].form, ()):
            run = items[index : index + length]
            if (form := " ".join([item.form for item in run])) in tables.phrases:
                items[index : index + length] = [Item(form, run[0].text, run[0].start, run[-1].end)]
                break
        index += 1
    return items
