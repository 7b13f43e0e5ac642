"""Decoding of HTML character references."""

import html
import re

_OVERSIZED_REFERENCE = re.compile(r"&#[0-9](?=[0-9]{100})")


def sanitize_references(text: str) -> str:
    """Return `text`, at the same length, with oversized decimal references made hexadecimal.

    `int` rejects a huge decimal string, whereas a huge hexadecimal reference decodes to U+FFFD.
    """
    return _OVERSIZED_REFERENCE.sub("&#x", text)


def unescape_html(text: str) -> str:
    """Return `text` with its character references decoded."""
    return html.unescape(sanitize_references(text)) if "&" in text else text
