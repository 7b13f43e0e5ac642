"""The HTML filter. Text is replaced in place, so markup and template code are kept verbatim."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import chain, pairwise
from typing import NamedTuple

from tarjuma.data.documents.filters.html_tokenizer import HtmlToken, tokenize_html
from tarjuma.data.documents.segments import (
    CodeRole,
    Document,
    DocumentWriter,
    Fragment,
    InlineCode,
    SkipReason,
    TextUnit,
    matches_language_tag,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.html_entities import unescape_html
from tarjuma.text.markup.inline_tags import BLOCK_ELEMENTS


def _split_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODE_ELEMENTS = _split_names("code kbd math pre samp script style textarea tt var xmp")
_EMBEDDED_ELEMENTS = _split_names(
    "audio button canvas iframe noscript object select svg text video"
)
_UNIT_BOUNDARIES = (
    (BLOCK_ELEMENTS - {"br"})
    | _EMBEDDED_ELEMENTS
    | _split_names("pre desc search colgroup datalist template")
)
_INVISIBLE_ELEMENTS = _split_names("script style")
_IMPLICITLY_CLOSED_BY = {  # for the elements whose end tag is optional
    "p": _UNIT_BOUNDARIES - _EMBEDDED_ELEMENTS - {"option", "optgroup", "template"},
    "li": {"li"},
    "dt": {"dt", "dd"},
    "dd": {"dt", "dd"},
    "td": {"td", "th", "tr", "tbody", "tfoot"},
    "th": {"td", "th", "tr", "tbody", "tfoot"},
    "tr": {"tr", "tbody", "tfoot"},
    "option": {"option", "optgroup"},
    "head": {"body"},
}
_TEXT_ATTRIBUTES = ("title", "alt", "placeholder", "label", "aria-label", "aria-description")
_TEXT_META_NAMES = _split_names(
    "description keywords og:title og:description twitter:title twitter:description"
)
_ATTRIBUTE = re.compile(r"""(?<=[\s"'])([^\s"'/>=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
_TEMPLATE_CODE = re.compile(r"(\{\{\{?[^{}]*+\}?\}\}|\{[%#][^{}]*+\}|<[%?][^<]*?[%?]>)")
_TEMPLATE_STATEMENT = re.compile(
    r"\{[%#]|\{\{[-~ ]*(?:[#/^<%]|(?:else|end|if|range|with)\b)|<[%?](?!=)"
)
_COLLAPSIBLE_WHITESPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_CHARSET = re.compile(rb"""<meta[^<>]*?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_DOCTYPE = re.compile(r"\s*<!doctype[^<>]*>", re.IGNORECASE)
_LTR_CODE_STYLE = "<style>pre,code,kbd,samp{direction:ltr;unicode-bidi:isolate}</style>"
_WHITESPACE = " \t\r\n\f"


@dataclass(slots=True, eq=False)
class HtmlStartTag:
    """A start tag. `str` gives its source text with `attribute_changes` applied."""

    raw: str
    name: str
    attributes: Mapping[str, str]
    skip_reason: SkipReason | None = None  # of the element's content
    attribute_changes: dict[str, str | TextUnit] = field(default_factory=dict)

    def __str__(self) -> str:
        values = {
            name: value if isinstance(value, str) else render_html(value.fragments)
            for name, value in self.attribute_changes.items()
            if isinstance(value, str) or value.is_translated
        }
        if not values:
            return self.raw

        def pop_attribute(name: str) -> str:
            return '{}="{}"'.format(name, values.pop(name).replace('"', "&quot;"))

        raw = _ATTRIBUTE.sub(
            lambda match: (
                pop_attribute(match[1].lower()) if match[1].lower() in values else match[0]
            ),
            self.raw,
        )
        end = len(self.name) + 1
        return raw[:end] + "".join(f" {pop_attribute(name)}" for name in list(values)) + raw[end:]


def render_html(fragments: list[Fragment]) -> str:
    """Return `fragments` as HTML: text is escaped, and a code gives the `str` of its payload."""
    return "".join(
        escape(fragment, quote=False) if isinstance(fragment, str) else str(fragment.payload)
        for fragment in fragments
    )


def split_template_code(text: str) -> Iterator[Fragment]:
    """Yield `text` with template expressions as placeholders, and statements as breaks."""
    for index, chunk in enumerate(_TEMPLATE_CODE.split(text)):
        if index % 2:
            is_statement = _TEMPLATE_STATEMENT.match(chunk)
            yield InlineCode(CodeRole.BREAK if is_statement else CodeRole.PLACEHOLDER, chunk)
        else:
            yield chunk


def _parse_text(raw: str) -> Iterator[Fragment]:
    for fragment in split_template_code(raw):
        yield (
            _COLLAPSIBLE_WHITESPACE.sub(" ", unescape_html(fragment))
            if isinstance(fragment, str)
            else fragment
        )


class _MarkupList(list[object]):
    """Source text, tags and units. `str` concatenates them in their current state."""

    __slots__ = ()

    def __str__(self) -> str:
        return "".join(map(str, self))


class _HtmlUnit(NamedTuple):
    source: _MarkupList
    unit: TextUnit

    def __str__(self) -> str:
        return render_html(self.unit.fragments) if self.unit.is_translated else str(self.source)


class HtmlExtractor:
    """Adds the text units of HTML to `document`. The HTML may arrive in chunks, as in Markdown."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._open_tags: list[HtmlStartTag] = []
        self._open_counts: Counter[str] = Counter()
        self._page_language = ""
        self.tags: list[HtmlStartTag] = []
        self.top_level_tags: list[HtmlStartTag] = []
        self.fragments: list[Fragment] = []  # of the current unit
        self._unit_source = _MarkupList()
        self._output = _MarkupList()

    @property
    def is_skipping(self) -> bool:
        """Whether the current element's content is not translated."""
        return bool(self._open_tags and self._open_tags[-1].skip_reason)

    def _get_skip_reason(self, name: str, attributes: Mapping[str, str]) -> SkipReason | None:
        parent_reason = self._open_tags[-1].skip_reason if self._open_tags else None
        translate = attributes.get("translate", "inherit").lower()
        if translate == "no" or "notranslate" in attributes.get("class", "").split():
            return SkipReason.MARKED
        if parent_reason and (parent_reason is SkipReason.CODE or translate not in ("yes", "")):
            return parent_reason
        if name in _CODE_ELEMENTS and (
            translate != "yes" or name in _INVISIBLE_ELEMENTS or name == "pre"
        ):
            return SkipReason.CODE
        language = attributes.get("lang", "")
        if name in ("html", "body"):  # their lang is often a template's default, and wrong
            self._page_language = language or self._page_language
        elif language not in ("", self._page_language) and not matches_language_tag(
            self._document.source, language
        ):
            return SkipReason.OTHER_LANGUAGE
        return None

    def _add_start_tag(self, raw: str, name: str, attributes: Mapping[str, str]) -> HtmlStartTag:
        if name in _UNIT_BOUNDARIES:
            self._close_implied_elements(name)
        tag = HtmlStartTag(raw, name, attributes, self._get_skip_reason(name, attributes))
        if tag.skip_reason and not self.is_skipping:
            self._document.skip_counts[tag.skip_reason] += 1
        if not tag.skip_reason or (tag.skip_reason is SkipReason.CODE and not self.is_skipping):
            text_attributes = [*_TEXT_ATTRIBUTES] if name not in ("link", "style") else []
            meta_name = attributes.get("name") or attributes.get("property", "")
            if name == "meta" and meta_name.lower() in _TEXT_META_NAMES:
                text_attributes.append("content")
            if name == "input" and attributes.get("type") in ("button", "submit", "reset"):
                text_attributes.append("value")
            for key in filter(attributes.get, text_attributes):
                tag.attribute_changes[key] = self._document.add_unit(
                    list(split_template_code(attributes[key]))
                )
        self.tags.append(tag)
        if not self._open_tags:
            self.top_level_tags.append(tag)
        return tag

    def _close_implied_elements(self, name: str) -> None:
        while self._open_tags and name in _IMPLICITLY_CLOSED_BY.get(self._open_tags[-1].name, ()):
            self._open_counts[self._open_tags.pop().name] -= 1

    def _close_element(self, name: str) -> None:
        while self._open_counts[name]:
            self._open_counts[closed_name := self._open_tags.pop().name] -= 1
            if closed_name == name:
                return

    def add_verbatim(self, source: object, role: CodeRole = CodeRole.PLACEHOLDER) -> None:
        """Add untranslated `source`. Adjacent sources merge into one code of the first `role`."""
        last = self.fragments[-1] if self.fragments else ""
        if isinstance(last, InlineCode) and isinstance(last.payload, _MarkupList):
            last.payload.append(source)
        else:
            self.fragments.append(InlineCode(role, _MarkupList([source])))

    def add_token(self, token: HtmlToken, ends_unit: bool = False) -> None:
        """Add `token` to the current unit, or with `ends_unit`, to the output after that unit."""
        kind, raw, name, attributes = token
        was_skipping = self.is_skipping
        payload: object = raw
        if kind in ("start", "empty"):
            payload = tag = self._add_start_tag(raw, name, attributes)
            if kind == "start":
                self._open_tags.append(tag)
                self._open_counts[name] += 1
        elif kind == "end":
            self._close_element(name)
        if ends_unit:
            self._flush_unit(suffix=payload)
            return
        self._unit_source.append(payload)
        if (
            name in _UNIT_BOUNDARIES
            or (name == "br" and not was_skipping)
            # The tags of a translate="yes" element inside a translate="no" one.
            or (was_skipping and not self.is_skipping and kind == "start")
            or (self.is_skipping and not was_skipping and kind == "end")
        ):
            self.fragments.append(InlineCode(CodeRole.BREAK, payload))
        elif was_skipping or self.is_skipping:
            self.add_verbatim(
                payload, CodeRole.ANCHORED if name in _INVISIBLE_ELEMENTS else CodeRole.PLACEHOLDER
            )
        elif kind == "text":
            self.fragments += _parse_text(raw)
        else:
            self._add_inline_tag(token, payload)

    def _add_inline_tag(self, token: HtmlToken, payload: object) -> None:
        kind, raw, name, _ = token
        role = {"start": CodeRole.OPENING, "end": CodeRole.CLOSING}.get(kind, CodeRole.ANCHORED)
        if name in ("img", "input") and kind == "empty":
            last = self.fragments[-1] if self.fragments else ""
            follows_text = isinstance(last, str) and last.strip()
            role = CodeRole.PLACEHOLDER if follows_text else CodeRole.ANCHORED
        elif raw.startswith("<?"):
            role = CodeRole.BREAK if _TEMPLATE_STATEMENT.match(raw) else CodeRole.PLACEHOLDER
        elif kind == "start" and name == "a" and self._is_after_end_tag("a"):
            self.fragments.append(InlineCode(CodeRole.BREAK, ""))  # separates the links of a menu
        self.fragments.append(InlineCode(role, payload, name))

    def _is_after_end_tag(self, name: str) -> bool:
        for fragment in reversed(self.fragments[-2:]):
            if isinstance(fragment, InlineCode):
                return fragment.role is CodeRole.CLOSING and fragment.key == name
            if fragment.strip(" |·"):
                break
        return False

    def finish_unit(self) -> TextUnit:
        """Add the current fragments to the document as a unit, and return it."""
        unit = self._document.add_unit(self.fragments)
        self.fragments, self._unit_source = [], _MarkupList()
        return unit

    def _flush_unit(self, suffix: object = "") -> None:
        if self.fragments:
            self._output.append(_HtmlUnit(self._unit_source, self.finish_unit()))
        self._output.append(suffix)

    def extract(self, source: str) -> object:
        """Add the units of `source`. After translation, the result's `str` is the new HTML."""
        for token, next_token in pairwise(chain(tokenize_html(source), [None])):
            assert token
            kind, raw, name, _ = token
            if kind != "text" or self.is_skipping:
                self.add_token(token, ends_unit=name in _UNIT_BOUNDARIES)
                continue
            # Indentation is preserved, unless it is within a sentence.
            start, end = 0, len(raw)
            if not self.fragments:
                start = end - len(raw.lstrip(_WHITESPACE))
                self._flush_unit(suffix=raw[:start])
            if next_token is None or next_token[2] in _UNIT_BOUNDARIES:
                end = max(start, len(raw.rstrip(_WHITESPACE)))
            if start < end:
                self.fragments += _parse_text(raw[start:end])
                self._unit_source.append(raw[start:end])
            if end < len(raw):
                self._flush_unit(suffix=raw[end:])
        self._flush_unit()
        output, self._output = self._output, _MarkupList()
        return output

    def update_languages(self) -> None:
        """Set the existing `lang` and `dir` attributes of translated elements to the target's."""
        document = self._document
        for tag in self.tags:
            if not tag.skip_reason:
                for name in ("lang", "xml:lang"):
                    if name in tag.attributes:
                        tag.attribute_changes[name] = document.target.code
                if tag.attributes.get("dir", "").lower() == (
                    "rtl" if document.is_source_rtl else "ltr"
                ):
                    tag.attribute_changes["dir"] = document.target_direction


def _decode_html(data: bytes, document: Document) -> str:
    """Decode `data` as Unicode if that is valid, and else in the charset that it declares."""
    try:
        return document.decode(data)
    except TarjumaError as error:
        try:
            encoding = codecs.lookup(b"".join(_CHARSET.findall(data, 0, 4096)[:1]).decode()).name
            return data.decode("cp1252" if encoding in ("iso8859-1", "ascii") else encoding)
        except LookupError, ValueError:
            raise error from None


def _add_declarations(page: HtmlExtractor, document: Document) -> str:
    """Declare language, direction and charset. Return the new tags if there is no head or html."""
    first_tags = {tag.name: tag for tag in reversed(page.tags)}
    new_tags = '<meta charset="utf-8">'
    for tag in page.tags:
        if tag.name == "meta" and "charset" in tag.attributes:
            tag.attribute_changes["charset"], new_tags = "utf-8", ""
        elif tag.attributes.get("http-equiv", "").lower() == "content-type":
            tag.attribute_changes["content"], new_tags = "text/html; charset=utf-8", ""
        elif tag.attributes.get("http-equiv", "").lower() == "content-language":
            tag.attribute_changes["content"] = document.target.code
    roots = [first_tags["html"]] if "html" in first_tags else page.top_level_tags
    for tag in roots:
        if not tag.skip_reason and (tag.name in _UNIT_BOUNDARIES or tag.name in ("a", "span")):
            tag.attribute_changes |= {
                "lang": document.target.code,
                "dir": document.target_direction,
            }
    if "html" in first_tags and "xmlns" in first_tags["html"].attributes:
        new_tags = new_tags.replace(">", "/>")
    if document.is_target_rtl and first_tags.keys() & {"pre", "code", "kbd", "samp"}:
        new_tags += _LTR_CODE_STYLE
    if parent := first_tags.get("head") or first_tags.get("html"):
        parent.raw, parent.attribute_changes = f"{parent}{new_tags}", {}
        return ""
    return new_tags


def extract_html(data: bytes, document: Document) -> DocumentWriter:
    """Add the text units of the page `data` to `document`, and return its writer."""
    page = HtmlExtractor(document)
    output = page.extract(_decode_html(data, document))

    def write_html() -> bytes:
        page.update_languages()
        new_tags = _add_declarations(page, document)
        text = re.sub(r"""\A(<\?xml[^>]*encoding=["'])[\w-]+""", r"\1utf-8", str(output))
        if doctype := _DOCTYPE.match(text):  # without one, the file is a partial page
            text = doctype[0] + new_tags + text[doctype.end() :]
        return text.encode()

    return write_html
