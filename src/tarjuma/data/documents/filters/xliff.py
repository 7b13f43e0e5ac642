"""The XLIFF 1.2 and 2 filter. Untranslated segments get a target that is marked for review."""

import re
from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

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
from tarjuma.data.formats import xliff
from tarjuma.data.formats.xliff import XLIFF_1, XLIFF_2, XliffVersion
from tarjuma.data.formats.xml import (
    XML_LANG,
    XML_SPACE,
    Element,
    get_inherited_attribute,
    get_local_name,
    parse_xml,
    sanitize_xml_text,
    serialize_xml,
)
from tarjuma.runtime.errors import TarjumaError

_CONTAINER_TAGS = ("g", "mrk", "pc")
_OPENING_TAGS, _CLOSING_TAGS = (*xliff.OPENING_CODES, "sm"), (*xliff.CLOSING_CODES, "em")
_INDENTATION = re.compile(r"\r?\n[ \t]+")
_ANGULAR_TAG_ID = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")


def _create_inline_code(element: Element) -> InlineCode:
    name, payload = get_local_name(element), deepcopy(element)
    if element.get("canReorder", "yes") != "yes" or "lb" in (
        element.get("ctype"),
        _get_subtype(element),
    ):
        return InlineCode(CodeRole.BREAK, payload)
    if name in _OPENING_TAGS or name in _CLOSING_TAGS:
        key = element.get("startRef") or element.get("rid") or element.get("id")
        return InlineCode(
            CodeRole.OPENING if name in _OPENING_TAGS else CodeRole.CLOSING, payload, key
        )
    if match := _ANGULAR_TAG_ID.fullmatch(element.get("id", "")):
        return InlineCode(
            CodeRole.OPENING if match[1] == "START" else CodeRole.CLOSING, payload, match[2]
        )
    return InlineCode(CodeRole.ANCHORED if name in ("", "it") else CodeRole.PLACEHOLDER, payload)


def _get_subtype(element: Element) -> str:
    return element.get("subType", "").removeprefix("xlf:")


def _is_protected(element: Element) -> bool:
    return element.get("translate") == "no" or element.get("mtype") == "protected"


class _XliffInlineParser:
    """Converts inline content to fragments.

    A code's payload is protected text, an element to append, or ("enter" or "exit", container).
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._protected_ids: set[str | None] = set()  # of the open <sm translate="no"> markers

    def iter_fragments(self, element: Element) -> Iterator[Fragment]:
        yield from self._convert_text(element.text, element)
        for child in element:
            name = get_local_name(child)
            if _is_protected(child):
                self._document.skip_counts[SkipReason.MARKED] += 1
                if name == "sm":
                    self._protected_ids.add(child.get("id"))
            elif name == "em":
                self._protected_ids.discard(child.get("startRef"))
            if name in _CONTAINER_TAGS and not _is_protected(child):
                is_fixed = xliff.is_segment_marker(child) or child.get("canReorder", "yes") != "yes"
                yield InlineCode(
                    CodeRole.BREAK if is_fixed else CodeRole.OPENING, ("enter", child), child
                )
                yield from self.iter_fragments(child)
                yield InlineCode(
                    CodeRole.BREAK if is_fixed else CodeRole.CLOSING, ("exit", child), child
                )
            else:
                yield _create_inline_code(child)
            yield from self._convert_text(child.tail, element)

    def _convert_text(self, text: str | None, parent: Element) -> Iterator[Fragment]:
        if text and self._protected_ids:
            yield InlineCode(CodeRole.PLACEHOLDER, text)
        elif text and "\n" in text and get_inherited_attribute(parent, XML_SPACE) != "preserve":
            yield _INDENTATION.sub(" ", text)
        elif text:
            yield text


def _fill_target(target: Element, fragments: list[Fragment]) -> None:
    target.text, target[:] = None, []
    parents, previous = [target], None
    for fragment in fragments:
        payload = fragment if isinstance(fragment, str) else fragment.payload
        if isinstance(payload, str):
            payload = sanitize_xml_text(
                payload
            )  # a correction or a term may contain a control character
            if previous is None:
                parents[-1].text = (parents[-1].text or "") + payload
            else:
                previous.tail = (previous.tail or "") + payload
        elif not isinstance(payload, tuple):
            payload.tail, previous = None, payload
            parents[-1].append(payload)
        elif payload[0] == "enter":
            parents.append(etree.SubElement(parents[-1], payload[1].tag, payload[1].attrib))
            previous = None
        else:
            previous = parents.pop()


def _get_text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _has_translation(unit: Element, source: Element) -> bool:
    """A target that copies `source` and has an initial state does not count."""
    target = unit.find("{*}target")
    if target is None:
        return False
    if not _get_text(target):
        return not _get_text(source) and len(target) > 0
    is_initial = xliff.get_state(unit, target) in (*xliff.UNTRANSLATED_STATES, xliff.INITIAL_STATE)
    return not (is_initial and _get_text(target) == _get_text(source))


def _write_target(
    unit: Element, source: Element, text_unit: TextUnit, version: XliffVersion
) -> Element:
    if (target := unit.find("{*}target")) is None:
        target = source.makeelement(str(source.tag).removesuffix(get_local_name(source)) + "target")
        source.addnext(target)
        target.tail, source.tail = source.tail, unit.text
        if space := source.get(XML_SPACE):
            target.set(XML_SPACE, space)
    _fill_target(target, text_unit.fragments)
    (target if version is XLIFF_1 else unit).attrib.update(version.machine_translation_state)
    return target


def _set_languages(
    scope: Element, version: XliffVersion, has_translations: bool, document: Document
) -> None:
    source_tag = scope.get(version.source_language_attribute)
    if (
        source_tag
        and document.source.script
        and not matches_language_tag(document.source, source_tag)
    ):
        raise TarjumaError(
            f"{document.name}, line {scope.sourceline}: its source language is {source_tag}, but "
            f"the model's is {document.source.code}. Use another model, or correct "
            f"{version.source_language_attribute}."
        )
    if (target_tag := scope.get(version.target_language_attribute)) and has_translations:
        document.check_target_language(target_tag)
    if not target_tag or not matches_language_tag(document.target, target_tag):
        scope.set(version.target_language_attribute, document.target.code)


def extract_xliff(data: bytes, document: Document) -> DocumentWriter:
    """Add the untranslated segments of the XLIFF `data` to `document`, and return its writer."""
    root = parse_xml(data, document.name)
    if get_local_name(root) != "xliff":
        raise TarjumaError(f"{document.name} is not XLIFF: its root is <{get_local_name(root)}>.")
    version = XLIFF_2 if root.get("version", "").startswith("2") else XLIFF_1
    pending_units = []
    # A scope is the element that declares the languages.
    for scope in [root] if version is XLIFF_2 else root.findall("{*}file"):
        translated_count = document.skip_counts[SkipReason.TRANSLATED]
        parser, parent = _XliffInlineParser(document), None
        for unit in scope.iter("{*}" + version.unit_tag):
            if unit.getparent() is not parent:  # an <sm> marker may span sibling segments
                parser, parent = _XliffInlineParser(document), unit.getparent()
            sources = unit.findall("{*}seg-source") or unit.findall("{*}source")
            if not sources or not xliff.is_translatable(unit):
                document.skip_counts[SkipReason.MARKED] += 1
            elif _has_translation(unit, sources[0]):
                document.skip_counts[SkipReason.TRANSLATED] += 1
            elif fragments := list(parser.iter_fragments(sources[0])):
                text_unit = document.add_unit(fragments, has_markup=True)
                pending_units.append((scope, unit, sources[0], text_unit))
        has_translations = document.skip_counts[SkipReason.TRANSLATED] > translated_count
        _set_languages(scope, version, has_translations, document)

    def write_xliff() -> bytes:
        for scope, unit, source, text_unit in pending_units:
            if not text_unit.is_other_language:
                target = _write_target(unit, source, text_unit, version)
                if XML_LANG in target.attrib:
                    target.set(XML_LANG, scope.get(version.target_language_attribute, ""))
        if version is XLIFF_2:
            for file in root.iterfind("{*}file"):
                file.set("trgDir", document.target_direction)
        return serialize_xml(root)

    return write_xliff
