"""Compares the placeholders, addresses and tags of a source and its translation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import regex

from tarjuma.text.findings import Finding
from tarjuma.text.protected_spans import BRACKETED_TEXT
from tarjuma.text.tokenizer import Token, TokenKind

_ADDRESS = re.compile(r"[\w+]+://|www\.|mailto:|[^@]+@")
_BRACKETED_TEXT = regex.compile(BRACKETED_TEXT, regex.VERBOSE)  # such as <your full name>
_ARGUMENT_INDEX = re.compile(r"(?<=^%)\d+\$")
_POSITIONAL_CONVERSION = re.compile(r"%[-+#0-9.*]*[a-zA-Z]{1,3}")
_MESSAGE_FORMAT = re.compile(r"\{\w+\s*,\s*(?:plural|select)")  # its branches are translated
_TAG_NAME = re.compile(r"<(/?[\w:.-]+)")
_IDENTIFYING_ATTRIBUTE = re.compile(r"""\s(id|href|src)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_PERCENT_PREFIX = re.compile(r"(?<![\d%])%(\d++(?:\.\d++)?)(?![$A-Za-z])")

type _KeyedText = tuple[str, str]
"""The string by which an item is compared, and the item as written."""


def move_percent_signs(text: str, other_text: str) -> str:
    """Return `text` with %20 as 20%, unless `other_text` suggests that it is a placeholder.

    Typists of right-to-left scripts put the sign first.
    """
    if "%" not in text or _PERCENT_PREFIX.search(other_text):
        return text
    numerals = set(re.findall(r"\d+(?:\.\d+)?", other_text))
    return _PERCENT_PREFIX.sub(lambda m: f"{m[1]}%" if m[1] in numerals else m[0], text)


def _list_placeholders(tokens: Sequence[Token]) -> list[_KeyedText]:
    """Return the placeholders, URLs and email addresses. HTML entities are only spelling."""
    return [
        (match[0].replace(" ", "") if (match := _MESSAGE_FORMAT.match(text)) else key, text)
        for _, kind, text, _, _ in tokens
        if (kind is TokenKind.PLACEHOLDER and text[0] != "&")
        or (kind is TokenKind.LITERAL and _ADDRESS.match(text))
        for key in [text.replace(" ", "")]
    ]


def _list_tags(tokens: Sequence[Token]) -> list[_KeyedText]:
    """Return the tags, keyed without attributes such as `alt`, which may be translated."""
    tags = []
    for text in (token.text for token in tokens if token.kind is TokenKind.TAG):
        if _BRACKETED_TEXT.fullmatch(text):
            continue
        if name := _TAG_NAME.match(text):
            attributes = sorted(map("".join, _IDENTIFYING_ATTRIBUTE.findall(text)))
            tags.append((" ".join([name[1].lower(), *attributes]), text))
        elif not text.startswith("<!--"):
            tags.append((text, text))
    return tags


def _subtract_items(items: Sequence[_KeyedText], others: Sequence[_KeyedText]) -> list[str]:
    surplus = Counter(key for key, _ in items) - Counter(key for key, _ in others)
    return list(map(dict(items).__getitem__, surplus.elements()))


def _compare_items(
    check: str, sources: Sequence[_KeyedText], targets: Sequence[_KeyedText]
) -> Iterator[Finding]:
    lost, added = _subtract_items(sources, targets), _subtract_items(targets, sources)
    for source, target in zip_longest(lost, added, fillvalue=""):
        message = "changed" if source and target else "missing" if source else "added"
        yield Finding(check, message, source, target)


def compare_placeholders(source: Sequence[Token], target: Sequence[Token]) -> list[Finding]:
    """Return the lost, added and changed placeholders, and any unnumbered ones out of order."""
    sides = _list_placeholders(source), _list_placeholders(target)
    if sides[0] == sides[1]:
        return []
    if not all(any(_ARGUMENT_INDEX.search(key) for key, _ in side) for side in sides):
        # A translation may number the arguments in order to reorder them.
        sources, targets = (
            [(_ARGUMENT_INDEX.sub("", key), text) for key, text in side] for side in sides
        )
        sides = sources, targets
    if findings := list(_compare_items("placeholder", *sides)):
        return findings
    source_order, target_order = (
        " ".join(text for _, text in side if _POSITIONAL_CONVERSION.fullmatch(text))
        for side in sides
    )
    if source_order and target_order and source_order != target_order:
        return [Finding("placeholder", "order changed", source_order, target_order)]
    return []


def _count_nesting_errors(tags: Sequence[_KeyedText]) -> int:
    """Count the end tags that do not close the innermost open element."""
    names = [key.partition(" ")[0] for key, _ in tags]
    closed_names = {name[1:] for name in names if name[0] == "/"}
    open_names, error_count = list[str](), 0
    for name in names:
        if name in closed_names:
            open_names.append(name)
        elif name[0] == "/":
            error_count += not open_names or open_names.pop() != name[1:]
    return error_count


def compare_tags(source: Sequence[Token], target: Sequence[Token]) -> list[Finding]:
    """Return the lost, added and changed tags, or else one finding if their nesting is broken."""
    sources, targets = _list_tags(source), _list_tags(target)
    if sources == targets:
        return []
    if findings := list(_compare_items("tag", sources, targets)):
        return findings
    if _count_nesting_errors(targets) <= _count_nesting_errors(sources):
        return []
    source_tags, target_tags = ("".join(text for _, text in tags) for tags in (sources, targets))
    return [Finding("tag", "nesting broken", source_tags, target_tags)]
