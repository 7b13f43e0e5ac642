"""Converts a Word paragraph to a text unit, and its translation back to runs.

Word splits text into runs wherever it was edited, so runs of equal format are merged. The format
of most of the text needs no inline code; each other format becomes a pair of codes.
"""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import regex
from lxml import etree

from tarjuma.data.documents.filters.docx_properties import DocxFormatter, RunFormat
from tarjuma.data.documents.segments import (
    CodeRole,
    Document,
    Fragment,
    InlineCode,
    SkipReason,
    match_code_pairs,
)
from tarjuma.data.formats.xml import Element, sanitize_xml_text
from tarjuma.text.scripts import has_letters

_CONTAINER_TAGS = frozenset(
    ["hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "fldSimple", "dir", "bdo"]
)
_CHARACTER_BY_TAG = {"noBreakHyphen": "\u2011", "softHyphen": "", "lastRenderedPageBreak": ""}
_BREAK_TAGS = frozenset(["br", "cr", "tab", "ptab"])
_PLACEHOLDER_TAGS = frozenset(["fldSimple", "oMath", "oMathPara", "sym", "object", "ruby", "pgNum"])
_TRANSLATABLE_FIELDS = ("HYPERLINK", "TOC", "FORMTEXT")  # Word computes the text of the others
_COMPUTED_CONTROLS = ("date", "dropDownList", "checkbox", "citation")
_LATIN_SPAN = regex.compile(r"(\p{Latin}(?:[\p{Latin}\p{M}\d !#-'*-/:=?@_~\\]*[\p{Latin}\d])?)")


class _TextRun(NamedTuple):
    text: str
    format: RunFormat
    element: Element  # a run that contains only this text


@dataclass(slots=True)
class _DocxCodePayload:
    """The elements that an inline code writes and, for a pair, the context that it opens."""

    elements: list[Element] = field(default_factory=list)
    container: Element | None = None  # receives what follows, until a code with `ends_container`
    ends_container: bool = False
    format: RunFormat | None = None  # of the text inside the pair


class _FieldMarker(NamedTuple):
    """The key of an inline code for one run of a complex field."""

    kind: str  # begin, instruction, separate or end
    instruction: str


type _ParagraphItem = _TextRun | InlineCode


def _get_elements(item: _ParagraphItem) -> list[Element]:
    return [item.element] if isinstance(item, _TextRun) else item.payload.elements


class DocxParagraph:
    """The <w:p> `element`, which is added to `document` as `unit`."""

    def __init__(self, element: Element, formatter: DocxFormatter, document: Document) -> None:
        self.element, self._formatter, self._document = element, formatter, document
        self._w = formatter.w
        self._style_id = formatter.get_paragraph_style(element)
        # (parent, child) pairs. The tree is modified only if the paragraph is translated.
        self._pending_removals: list[tuple[Element, Element]] = []
        self._pending_moves: list[tuple[Element, Element]] = []  # each into a separate run
        self._has_fields = False
        self.is_code = formatter.is_code_style(self._style_id)
        items = [] if self.is_code else list(self._iter_items(element))
        self._root_payload = _DocxCodePayload()
        self.unit = document.add_unit(
            self._build_fragments(self._collapse_fields(items) if self._has_fields else items)
        )

    def _iter_items(self, parent: Element) -> Iterator[_ParagraphItem]:
        for child in parent:
            if (name := str(child.tag).rpartition("}")[2]).endswith("Pr"):
                continue
            self._pending_removals.append((parent, child))
            container = child.find(f"{self._w}sdtContent") if name == "sdt" else child
            if name == "r":
                yield from self._iter_run_items(child)
            elif name in _CONTAINER_TAGS and container is not None and not self._is_computed(child):
                yield InlineCode(CodeRole.OPENING, _DocxCodePayload([child], container), child)
                yield from self._iter_items(container)
                yield InlineCode(CodeRole.CLOSING, _DocxCodePayload(ends_container=True), child)
            elif name.endswith(("Start", "End")):  # a bookmark, a comment's range or the like
                role = CodeRole.OPENING if name.endswith("Start") else CodeRole.CLOSING
                kind = name.removesuffix("Start").removesuffix("End")
                yield InlineCode(role, _DocxCodePayload([child]), (kind, child.get(f"{self._w}id")))
            elif name != "proofErr":
                if name in _CONTAINER_TAGS:
                    self._count_skipped_field([child])
                self._document.skip_counts[SkipReason.HIDDEN] += name in ("del", "moveFrom")
                yield InlineCode(
                    CodeRole.PLACEHOLDER
                    if name in (*_PLACEHOLDER_TAGS, "sdt")
                    else CodeRole.ANCHORED,
                    _DocxCodePayload([child]),
                )

    def _is_computed(self, element: Element) -> bool:
        """Return whether `element` is a field or a content control whose text Word computes."""
        if (instruction := element.get(f"{self._w}instr")) is not None:
            return not instruction.strip().upper().startswith(_TRANSLATABLE_FIELDS)
        return any(element.findall(f"{self._w}sdtPr/{{*}}{name}") for name in _COMPUTED_CONTROLS)

    def _count_skipped_field(self, elements: list[Element]) -> None:
        texts = (text.text or "" for element in elements for text in element.iter(f"{self._w}t"))
        self._document.skip_counts[SkipReason.FIELD] += any(map(has_letters, texts))

    def _remove_data_bindings(self) -> None:
        """Word would reset a bound control, such as the title, from the file's properties."""
        tag = f"{self._w}sdt"
        for control in [*self.element.iterancestors(tag), *self.element.iter(tag)]:
            if not self._is_computed(control):
                for properties in control.iterfind(f"{self._w}sdtPr"):
                    etree.strip_elements(properties, "{*}dataBinding")

    def _iter_run_items(self, run: Element) -> Iterator[_ParagraphItem]:
        children = list(run)
        properties = children.pop(0) if children and children[0].tag == f"{self._w}rPr" else None
        run_format = self._formatter.get_run_format(properties, self._style_id)
        for child in children:
            child_run, name = run, str(child.tag).rpartition("}")[2]
            if len(children) > 1:
                child_run = run.makeelement(run.tag)
                child_run.extend([] if properties is None else [deepcopy(properties)])
                # Not a copy: other DocxParagraphs refer to the paragraphs inside a text box.
                self._pending_moves.append((child_run, child))
            if name == "t" or name in _CHARACTER_BY_TAG:
                text = _CHARACTER_BY_TAG.get(name, child.text or "").replace("\n", " ")
                if run_format.skip_reason and text:
                    self._document.skip_counts[run_format.skip_reason] += 1
                    yield InlineCode(
                        CodeRole.PLACEHOLDER
                        if run_format.skip_reason is SkipReason.CODE
                        else CodeRole.ANCHORED,
                        _DocxCodePayload([child_run]),
                    )
                elif run_format.is_sub_or_superscript and text and not has_letters(text):
                    yield InlineCode(CodeRole.ANCHORED, _DocxCodePayload([child_run]))
                elif text:
                    yield _TextRun(text, run_format, child_run)
            elif name in ("fldChar", "instrText"):
                self._has_fields = True
                kind = child.get(f"{self._w}fldCharType", "instruction")
                yield InlineCode(
                    CodeRole.ANCHORED,
                    _DocxCodePayload([child_run]),
                    _FieldMarker(kind, child.text or ""),
                )
            else:
                is_placeholder = name in _PLACEHOLDER_TAGS or child.find("{*}inline") is not None
                role = CodeRole.PLACEHOLDER if is_placeholder else CodeRole.ANCHORED
                yield InlineCode(
                    CodeRole.BREAK if name in _BREAK_TAGS else role, _DocxCodePayload([child_run])
                )

    def _collapse_fields(self, items: list[_ParagraphItem]) -> list[_ParagraphItem]:
        """Replace the runs of each field (begin, instructions, separate, result, end) by codes.

        The markers of a field that continues in another paragraph become breaks.
        """
        result: list[_ParagraphItem] = []
        field_starts: list[int] = []
        for item in items:
            result.append(item)
            if isinstance(item, InlineCode) and isinstance(item.key, _FieldMarker):
                item.role = CodeRole.BREAK
                if item.key.kind == "begin":
                    field_starts.append(len(result) - 1)
                elif item.key.kind == "end" and field_starts:
                    start = field_starts.pop()
                    result[start:] = _collapse_field(result[start:])
                    if (
                        isinstance(last := result[-1], InlineCode)
                        and last.role is CodeRole.PLACEHOLDER
                    ):
                        self._count_skipped_field(last.payload.elements)
        return result

    def _assign_dominant_formats(self, items: list[_ParagraphItem]) -> None:
        """Give the paragraph, and each pair of codes, the format of most of its characters."""
        scopes: list[tuple[_DocxCodePayload, Counter[RunFormat]]] = [
            (self._root_payload, Counter())
        ]
        for item in [*items, InlineCode(CodeRole.CLOSING, None)]:
            if isinstance(item, _TextRun):
                scopes[-1][1][item.format] += len(item.text)
            elif item.role is CodeRole.OPENING:
                scopes.append((item.payload, Counter()))
            elif item.role is CodeRole.CLOSING:
                payload, lengths = scopes.pop()
                payload.format = max(lengths, key=lengths.__getitem__, default=None)
                if scopes and not scopes[-1][1] and payload.format:
                    scopes[-1][1][payload.format] = 0

    def _build_fragments(self, items: list[_ParagraphItem]) -> list[Fragment]:
        """Return `items` as fragments, with a code pair around text in a non-dominant format."""
        match_code_pairs([item for item in items if isinstance(item, InlineCode)])
        self._assign_dominant_formats(items)
        fragments: list[Fragment] = []
        dominant_formats, open_format = [self._root_payload.format], None
        for item in items:
            item_format = open_format
            if isinstance(item, _TextRun):
                item_format = None if item.format is dominant_formats[-1] else item.format
            elif item.role is CodeRole.OPENING:
                item_format = None
                dominant_formats.append(item.payload.format)
            elif item.role is CodeRole.CLOSING:
                item_format = None
                dominant_formats.pop()
            if item_format is not open_format:
                if open_format:
                    fragments.append(InlineCode(CodeRole.CLOSING, _DocxCodePayload(), open_format))
                if item_format:
                    payload = _DocxCodePayload(format=item_format)
                    fragments.append(InlineCode(CodeRole.OPENING, payload, item_format))
                open_format = item_format
            fragments.append(item.text if isinstance(item, _TextRun) else item)
        if open_format:
            fragments.append(InlineCode(CodeRole.CLOSING, _DocxCodePayload(), open_format))
        return fragments

    def write_translation(self) -> None:
        """Replace the content of `element` by the translated fragments of `unit`."""
        self._remove_data_bindings()
        for run, child in self._pending_moves:
            run.append(child)
        for parent, child in self._pending_removals:
            parent.remove(child)
        containers, formats = [self.element], [self._root_payload.format]
        for fragment in self.unit.fragments:
            if isinstance(fragment, str):
                if run_format := formats[-1]:
                    containers[-1].extend(self._create_runs(fragment, run_format))
                continue
            payload: _DocxCodePayload = fragment.payload
            containers[-1].extend(payload.elements)
            if payload.container is not None:
                containers.append(payload.container)
            elif payload.ends_container:
                containers.pop()
            if fragment.role is CodeRole.OPENING:
                formats.append(payload.format or formats[-1])
            elif fragment.role is CodeRole.CLOSING:
                formats.pop()

    def _create_runs(self, text: str, run_format: RunFormat) -> Iterator[Element]:
        """Word reverses the order of Latin words in a right-to-left run, so they get other runs."""
        text = sanitize_xml_text(text, "")
        for index, chunk in enumerate(
            _LATIN_SPAN.split(text) if self._document.is_target_rtl else [text]
        ):
            if chunk:
                yield self._formatter.create_run(run_format, chunk, is_target_script=index % 2 == 0)


def _collapse_field(items: list[_ParagraphItem]) -> list[_ParagraphItem]:
    """Return one field's `items` as a pair of codes around translatable text, or as one code."""
    markers = {
        index: item.key
        for index, item in enumerate(items)
        if isinstance(item, InlineCode) and isinstance(item.key, _FieldMarker)
    }
    instruction = "".join(marker.instruction for marker in markers.values()).strip().upper()
    result_start = next(
        (index + 1 for index, marker in markers.items() if marker.kind == "separate"), 0
    )
    is_translatable = result_start and instruction.startswith(_TRANSLATABLE_FIELDS)
    opaque_items = items[:result_start] if is_translatable else items
    if any(
        isinstance(item, InlineCode)
        and (item.payload.container is not None or item.payload.ends_container)
        for item in opaque_items
    ):
        return items
    payload = _DocxCodePayload(
        [element for item in opaque_items for element in _get_elements(item)]
    )
    if not is_translatable:
        return [InlineCode(CodeRole.PLACEHOLDER if result_start else CodeRole.ANCHORED, payload)]
    key = object()
    closing_code = InlineCode(CodeRole.CLOSING, _DocxCodePayload(_get_elements(items[-1])), key)
    return [InlineCode(CodeRole.OPENING, payload, key), *items[result_start:-1], closing_code]
