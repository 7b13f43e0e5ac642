"""The polarity and quantity comparisons, as findings."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from tarjuma.linguistics.polarity import compare_polarity
from tarjuma.linguistics.quantities.comparison import QuantityMismatch, compare_quantities
from tarjuma.linguistics.quantities.tables import load_table
from tarjuma.text.findings import Finding
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import Token, TokenKind


def find_polarity_errors(
    source_tokens: Sequence[Token],
    target_tokens: Sequence[Token],
    source: Language,
    target: Language,
) -> list[Finding]:
    """Return one finding if the translation loses or invents a negation."""
    if not (mismatch := compare_polarity(source_tokens, target_tokens, source, target)):
        return []
    message = "negation missing" if mismatch.is_lost else "negation added"
    return [Finding("polarity", message, *map(", ".join, mismatch))]


def _index_numerals(tokens: Sequence[Token]) -> dict[str, str]:
    """Return the numerals of `tokens` by their digits, since separators differ between locales."""
    numerals = (
        numeral
        for token in tokens
        if token.kind is TokenKind.NUMBER
        for numeral in re.findall(r"\d+(?:[.,٫٬']\d+|\s\d{3}\b)*", token.text)
    )
    return {
        "".join(str(int(digit)) for digit in text if digit.isdecimal()).lstrip("0"): text
        for text in numerals
    }


def _compare_numerals(source: Sequence[Token], target: Sequence[Token]) -> list[QuantityMismatch]:
    """The language-neutral comparison. An unpaired number of up to two digits may be in words."""
    sources, targets = _index_numerals(source), _index_numerals(target)
    lost = [text for key, text in sources.items() if key not in targets]
    added = [text for key, text in targets.items() if key not in sources]
    return [
        QuantityMismatch("value" if left and right else "missing" if left else "added", left, right)
        for left, right in zip_longest(lost, added, fillvalue="")
        if (left and right) or len(left + right) > 2
    ]


def find_quantity_errors(
    source_text: str,
    target_text: str,
    source: Language,
    target: Language,
    source_tokens: Sequence[Token],
    target_tokens: Sequence[Token],
) -> list[Finding]:
    """Return the changed quantities; if a language has no quantity data, the changed numerals."""
    if load_table(source) and load_table(target):
        mismatches = compare_quantities(
            source_text, target_text, source, target, source_tokens, target_tokens
        )
    else:
        mismatches = _compare_numerals(source_tokens, target_tokens)
    return [
        Finding("quantity", kind if kind in ("missing", "added") else f"{kind} changed", *values)
        for kind, *values in mismatches
    ]
