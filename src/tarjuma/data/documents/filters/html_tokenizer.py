"""A lossless HTML tokenizer. It is the only user of `HTMLParser`, and only of its public API."""

from collections import deque
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from itertools import accumulate
from sys import intern

from tarjuma.text.html_entities import sanitize_references

type HtmlToken = tuple[str, str, str, Mapping[str, str]]
"""The kind (start, empty, end, text or other), the source text, a tag's name and its attributes."""

_VOID_ELEMENTS = "area base br col embed hr img input link meta param source track wbr".split()  # noqa: SIM905
_NO_ATTRIBUTES: Mapping[str, str] = {}


class _TokenScanner(HTMLParser):
    """Fills `tokens` with the start offset, kind, name and attributes of each token."""

    def __init__(self, source: str) -> None:
        super().__init__()
        # Indexed by line number, from 1.
        self._line_offsets = [0, 0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self.tokens: deque[tuple[int, str, str, Mapping[str, str]]] = deque()
        self.feed(sanitize_references(source))
        # The remainder is text, or an unclosed tag that extends to the end, as in a browser.
        if remainder := source[self._get_offset() :]:
            self._add_token("other" if remainder.startswith("<") and remainder != "<" else "text")

    def _get_offset(self) -> int:
        line_number, column = self.getpos()
        return self._line_offsets[line_number] + column

    def _add_token(self, kind: str, name: str = "", attributes: object = ()) -> None:
        pairs = reversed(attributes) if isinstance(attributes, list) else ()  # the first one wins
        values = {intern(key): value or "" for key, value in pairs}
        self.tokens.append((self._get_offset(), kind, intern(name), values or _NO_ATTRIBUTES))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._add_token("empty" if tag in _VOID_ELEMENTS else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._add_token("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add_token("end", tag)

    def handle_data(self, data: str) -> None:
        if not self.tokens or self.tokens[-1][1] != "text":
            self._add_token("text")

    def handle_comment(self, data: str) -> None:
        self._add_token("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def tokenize_html(source: str) -> Iterator[HtmlToken]:
    """Yield tokens whose source texts concatenate to `source`, releasing each as it is yielded."""
    tokens = _TokenScanner(source).tokens
    if prefix := source[: tokens[0][0]] if tokens else source:
        yield "other", prefix, "", _NO_ATTRIBUTES
    while tokens:
        start, kind, name, attributes = tokens.popleft()
        yield kind, intern(source[start : tokens[0][0] if tokens else None]), name, attributes
