"""The Markdown filter. Only the text of paragraphs, headings and table cells is rewritten."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple
from urllib.parse import unquote

import regex
from markdown_it.token import Token

from tarjuma.data.documents.filters.html import HtmlExtractor, render_html, split_template_code
from tarjuma.data.documents.filters.html_tokenizer import tokenize_html
from tarjuma.data.documents.filters.markdown_parser import (
    MAX_LIST_DEPTH,
    get_markdown_parser,
    get_token_source,
)
from tarjuma.data.documents.segments import (
    CodeRole,
    Document,
    DocumentWriter,
    Fragment,
    InlineCode,
    SkipReason,
    TextUnit,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.html_entities import unescape_html

_CODE_BLOCKS = ("fence", "code_block", "math_block", "math_block_label", "front_matter")
_CONTAINER_BLOCKS = ("blockquote_open", "list_item_open", "footnote_reference_open")
_EMPHASIS_TAGS = ("em", "strong", "s")
# Directives of site generators, and alerts. Each must remain on a separate line.
_DIRECTIVE = re.compile(r"\s*(?::::|!!!|\?\?\?|\[![A-Za-z]+\]|\[TOC\]|\{[%{:].*\}\s*$)")
# A task checkbox or definition marker, the text, and an attribute list such as {#id}.
_PREFIX_TEXT_ATTRIBUTES = re.compile(r"(\[[ xX]\] +|: +)?(.*?)( \{[#:.][^{}]*\})?", re.DOTALL)
_WIKILINK_OR_EMOJI = re.compile(r"(\[\[[^\[\]]++\]\]|:[a-z][a-z0-9_+-]*+:)")
_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<&~$]|!$")
_BLOCK_MARKER = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[-+*#=]+(?: |$)|>|~~~))", re.MULTILINE)
_TAG_ONLY_LINE = re.compile(r"</?(?!script|style|pre|textarea)[A-Za-z][^<>]*>\s*")
_ANCHOR_LINK = re.compile(r"(?:\]\(|\]: |href=\")#([^\s)\"]+)")
_LINE_TERMINATOR = re.compile(r"\r\n?")


class _MarkdownImage(NamedTuple):
    alt_text: TextUnit
    destination: str  # the source text after the alt text

    def __str__(self) -> str:
        text = render_html(self.alt_text.fragments).replace("[", r"\[").replace("]", r"\]")
        return f"![{text}]{self.destination}"


class _MarkdownUnit(NamedTuple):
    """A text unit, with the context that is needed to render its translation."""

    unit: TextUnit
    markup_types: list[str]
    escapes: dict[int, str]  # by code point: the source's backslash escape or entity
    line_break: str
    in_table: bool


def _list_markup_types(tokens: Sequence[Token]) -> list[str]:
    return sorted(
        token.type for token in tokens if token.type not in ("text", "text_special", "softbreak")
    )


def _consume_tokens(tokens: list[Token]) -> Iterator[Token]:
    """Yield and remove each of `tokens`, which need far more memory than their text."""
    tokens.reverse()
    while tokens:
        yield tokens.pop()


class _MarkdownExtractor:
    """Adds the units of `source` to `document`, and records the edits that replace them."""

    def __init__(self, source: str, document: Document) -> None:
        self._document, self._source = document, source
        self._lines = source.split("\n")
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._environment: dict[str, object] = {}
        self.page = HtmlExtractor(document)
        tokens = get_markdown_parser().parse(source, self._environment)
        # The type and the line range of each top-level block.
        self.blocks = [(token.type, token.map) for token in tokens if not token.level and token.map]
        # The start offset, end offset and renderer of each replacement, in source order.
        self.edits: list[tuple[int, int, Callable[[], str]]] = []
        self._cursor = 0  # the offset up to which the source is consumed
        self._linked_anchors = set(map(unquote, _ANCHOR_LINK.findall(source)))
        for previous, token in pairwise(chain([Token("", "", 0)], _consume_tokens(tokens))):
            if token.level >= 2 * MAX_LIST_DEPTH and token.type in _CONTAINER_BLOCKS:
                raise TarjumaError(
                    f"{document.name}, line {(token.map or [0])[0] + 1}: lists or quotations are "
                    f"nested more than {MAX_LIST_DEPTH} deep. Flatten them."
                )
            if token.type in _CODE_BLOCKS:
                document.skip_counts[SkipReason.CODE] += 1
            elif token.type == "html_block":
                self._extract_html_block(token)
            elif token.type == "inline" and token.content:
                self._extract_text_block(token, in_table=previous.tag in ("th", "td"))
                if previous.type == "heading_open":
                    self._keep_anchor(token.content)

    def _keep_anchor(self, heading: str) -> None:
        """GitHub derives an anchor from the heading's text, so translation would break links."""
        anchor = regex.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        if anchor in self._linked_anchors:
            self.edits.append((self._cursor, self._cursor, lambda: f' <a id="{anchor}"></a>'))

    def get_line_offset(self, line_index: int) -> int:
        return min(self._line_offsets[line_index], len(self._source))

    def get_line(self, line_index: int) -> str:
        return "".join(self._lines[line_index : line_index + 1])

    def _parse_inline(self, text: str) -> list[Token]:
        parser = get_markdown_parser()
        return parser.inline.parse(text, parser, self._environment, [])

    def _locate_lines(self, token: Token, lines: list[str], in_table: bool = False) -> list[int]:
        """Return the source offset of each of the block's `lines`, or [] if one is not found."""
        offsets = []
        for line_index, line in enumerate(lines, (token.map or [0])[0]):
            start = max(self._line_offsets[line_index], self._cursor)
            end = self.get_line_offset(line_index + 1)
            offsets.append(
                (self._source.find if in_table else self._source.rfind)(line, start, end)
            )
        if -1 in offsets:
            self._document.skip_counts[SkipReason.TANGLED] += 1
            return []
        self._cursor = offsets[-1] + len(lines[-1])
        return offsets

    def _get_continuation_prefix(self, offset: int) -> str:
        """Return the quote markers and indentation that continue the block at `offset`."""
        return re.sub(
            r"[^>\t]", " ", self._source[self._source.rfind("\n", 0, offset) + 1 : offset]
        )

    def _extract_html_block(self, token: Token) -> None:
        content = token.content.strip()
        lines = content.split("\n") if token.level == 0 else [*map(str.strip, content.split("\n"))]
        if offsets := self._locate_lines(token, lines):
            # A tag that is alone on the first line must remain so, or the block is no longer HTML.
            split = len(lines[0]) + 1 if _TAG_ONLY_LINE.fullmatch(lines[0]) else 0
            outputs = self.page.extract(content[:split]), self.page.extract(content[split:])
            newline = "\n" + (self._get_continuation_prefix(offsets[0]) if token.level else "")
            self.edits.append(
                (
                    offsets[0],
                    self._cursor,
                    lambda: "".join(map(str, outputs)).replace("\n", newline),
                )
            )

    def _extract_text_block(self, token: Token, in_table: bool) -> None:
        lines = [line.lstrip() for line in token.content.split("\n")]
        source_lines = [line.replace("|", r"\|") for line in lines] if in_table else lines
        offsets = self._locate_lines(token, source_lines, in_table)
        for is_directive, group in groupby(
            range(len(offsets)), lambda index: bool(_DIRECTIVE.match(lines[index]))
        ):
            if is_directive:
                continue
            indices = list(group)
            match = _PREFIX_TEXT_ATTRIBUTES.fullmatch("\n".join(lines[index] for index in indices))
            prefix, content, attributes = match.groups("") if match else ("", "", "")
            start, end = offsets[indices[0]], offsets[indices[-1]] + len(source_lines[indices[-1]])
            hard_break = "\\\n" if "\\\n" in content else "  \n"
            line_break = "" if in_table else hard_break + self._get_continuation_prefix(start)
            text = self._extract_unit(content, line_break, in_table)
            start, end = start + len(prefix), end - len(attributes)
            render = functools.partial(self._render_unit, text, self._source[start:end])
            self.edits.append((start, end, render))

    def _extract_unit(self, content: str, line_break: str, in_table: bool) -> _MarkdownUnit:
        tokens, page, escapes = self._parse_inline(content), self.page, {}
        in_autolink = False
        for token in tokens:
            source = get_token_source(token)
            if token.markup == "autolink":
                if not (in_autolink := token.nesting == 1):
                    page.fragments.append(InlineCode(CodeRole.PLACEHOLDER, source))
            elif in_autolink:
                continue
            elif token.type == "html_inline":
                for html_token in tokenize_html(source):
                    page.add_token(html_token)
            elif token.type == "hardbreak":
                page.fragments.append(InlineCode(CodeRole.BREAK, None))
            elif page.is_skipping:
                page.add_verbatim(source)
            elif token.type == "text_special" and len(token.content) == 1:
                escapes[ord(token.content)] = source
                page.fragments.append(token.content)
            else:
                page.fragments += self._convert_token(token, source)
        return _MarkdownUnit(
            page.finish_unit(), _list_markup_types(tokens), escapes, line_break, in_table
        )

    def _convert_token(self, token: Token, source: str) -> Iterator[Fragment]:
        if token.type == "text":
            for index, chunk in enumerate(_WIKILINK_OR_EMOJI.split(token.content)):
                yield from (
                    [InlineCode(CodeRole.PLACEHOLDER, chunk)]
                    if index % 2
                    else split_template_code(chunk)
                )
        elif token.type == "softbreak":
            yield " "
        elif token.nesting:
            yield InlineCode(
                CodeRole.OPENING if token.nesting == 1 else CodeRole.CLOSING, source, token.tag
            )
        elif (
            token.type == "image" and token.content and not _SPECIAL_CHARACTER.search(token.content)
        ):
            destination = source[len(token.content) + 3 :]
            destination = f"[{token.content}]" if destination in ("", "[]") else destination
            alt_text = self._document.add_unit([unescape_html(token.content).replace("\n", " ")])
            yield InlineCode(CodeRole.PLACEHOLDER, _MarkdownImage(alt_text, destination))
        else:
            yield InlineCode(
                CodeRole.ANCHORED if token.type == "footnote_ref" else CodeRole.PLACEHOLDER, source
            )

    def _render_unit(self, text: _MarkdownUnit, source: str) -> str:
        """Return the least escaped Markdown that parses to the same markup types as `source`."""
        if not text.unit.is_translated and "![" not in source and "<" not in source:
            return source
        fragments = text.unit.fragments
        for escape_level in range(3):
            result = "".join(
                _render_fragment(fragment, text.escapes, escape_level) for fragment in fragments
            ).strip(" ")
            if not (text.markup_types or _SPECIAL_CHARACTER.search(result)):
                break
            tokens = self._parse_inline(result.replace("\n", "\\\n"))
            if _list_markup_types(tokens) == text.markup_types:
                break
        if text.in_table:
            return result.replace("|", r"\|")
        return _BLOCK_MARKER.sub(r"\1\\", result).replace("\n", text.line_break)


def _render_fragment(fragment: Fragment, escapes: dict[int, str], escape_level: int) -> str:
    """Level 0 uses the source's `escapes`, and level 1 escapes all special characters.

    Level 2 also writes emphasis as HTML, which is valid in any position.
    """
    if isinstance(fragment, str):
        return (
            _SPECIAL_CHARACTER.sub(r"\\\g<0>", fragment)
            if escape_level
            else fragment.translate(escapes)
        )
    if fragment.payload is None:
        return "\n"
    source = str(fragment.payload)
    if fragment.key in _EMPHASIS_TAGS and source[0] in "*_~":
        if escape_level == 2:
            return f"<{'/' * (fragment.role is CodeRole.CLOSING)}{fragment.key}>"
        return source.replace("_", "*") if escape_level else source
    return source.replace("\n", " ")


def _iter_rtl_insertions(
    extractor: _MarkdownExtractor, document: Document
) -> Iterator[tuple[int, str]]:
    """Yield offsets and tags that wrap text, but not code, in divs: Markdown has no direction."""
    # A div must not overlap an HTML element, which may span several blocks.
    has_html = any(block_type == "html_block" for block_type, _ in extractor.blocks)
    excluded_types = ("front_matter",) if has_html else _CODE_BLOCKS
    for is_excluded, group in groupby(extractor.blocks, lambda block: block[0] in excluded_types):
        if not is_excluded:
            line_indices = [line_index for _, bounds in group for line_index in bounds]
            yield (
                extractor.get_line_offset(line_indices[0]),
                f'<div lang="{document.target.code}" dir="rtl" markdown="1">\n\n',
            )
            yield (
                extractor.get_line_offset(line_indices[-1]),
                "\n</div>\n" + "\n" * bool(extractor.get_line(line_indices[-1])),
            )


def extract_markdown(data: bytes, document: Document) -> DocumentWriter:
    """Add the text units of the Markdown `data` to `document`, and return its writer."""
    original = document.decode(data)
    source = _LINE_TERMINATOR.sub("\n", original).replace("\0", "\ufffd")
    extractor = _MarkdownExtractor(source, document)

    def write_markdown() -> bytes:
        extractor.page.update_languages()
        edits = [(start, end, render()) for start, end, render in extractor.edits]
        if document.is_target_rtl and not any(
            "dir" in tag.attributes for tag in extractor.page.tags[:1]
        ):
            edits += [
                (offset, offset, text) for offset, text in _iter_rtl_insertions(extractor, document)
            ]
        chunks, cursor = list[str](), 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            chunks += source[cursor:start], text
            cursor = end
        result = "".join([*chunks, source[cursor:]])
        return (result.replace("\n", "\r\n") if "\r\n" in original else result).encode()

    return write_markdown
