"""Adapts the properties of Word's runs, paragraphs and tables to the target script and direction.

Word stores bold, italic and size twice, for Latin and for complex scripts, and stores a direction
on every run (ECMA-376 part 1, 17.3.2). Styles are read, but never modified.
"""

import re
from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, field

from lxml import etree

from tarjuma.data.documents.segments import Document, SkipReason
from tarjuma.data.formats.xml import XML_SPACE, Element, get_local_name
from tarjuma.text.language import Language

# The schema's order of properties, starting at the first one that this module sets.
_SCHEMA_ORDER = {
    "rPr": """b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof
        snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u effect bdr shd
        fitText vertAlign rtl cs em lang eastAsianLayout specVanish oMath rPrChange""",
    "pPr": """bidi adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents
        suppressOverlap jc textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle
        rPr sectPr pPrChange""",
    "tblPr": """bidiVisual tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd
        tblBorders shd tblLayout tblCellMar tblLook tblCaption tblDescription tblPrChange""",
    "sectPr": "bidi rtlGutter docGrid printerSettings sectPrChange",
}
_SCHEMA_RANKS = {
    tag: {name: rank for rank, name in enumerate(names.split())}
    for tag, names in _SCHEMA_ORDER.items()
}
_LATIN_AND_COMPLEX_PROPERTIES = (("b", "bCs"), ("i", "iCs"), ("sz", "szCs"))
_NON_VISUAL_PROPERTIES = ("lang", "noProof", "rtl", "cs")
_FALSE_VALUES = ("0", "false", "off")
_CODE_STYLE = re.compile(
    r"\b(?:code|verbatim|preformatted|source text|macro)\b(?! of)|^html (?:key|sample|type)", re.I
)
_CODE_FONT = re.compile(r"consolas|menlo|monaco|lucida console|\bcode\b|\bmono\b", re.IGNORECASE)
_SYMBOL_FONT = re.compile(r"symbol$|wingdings|webdings", re.IGNORECASE)
_MAX_STYLE_DEPTH = 20


@dataclass(slots=True, eq=False)
class RunFormat:
    """The formatting of a run. Runs with equal formatting share one instance."""

    cascade: list[Element]  # its direct properties, then those of its styles, nearest first
    skip_reason: SkipReason | None
    is_sub_or_superscript: bool
    run_templates: dict[bool, Element] = field(default_factory=dict)  # by `is_target_script`


def _is_complex_script(language: Language, is_rtl: bool) -> bool:
    return is_rtl or language.script not in ("", "Latin", "Greek", "Cyrillic")


class DocxFormatter:
    """Resolves formatting through `styles`, the root of styles.xml, and creates translated runs.

    `namespace`, stored as `w`, is WordprocessingML's namespace in braces.
    """

    def __init__(self, namespace: str, styles: Element | None, document: Document) -> None:
        self.w, self._document = namespace, document
        self._styles: dict[str, Element] = {}
        self._default_style_id = ""
        self._default_properties: list[Element] = []
        self._format_cache: dict[object, RunFormat] = {}
        self._code_style_cache: dict[str, bool] = {}
        if styles is not None:
            w = namespace
            self._default_properties = styles.findall(f"{w}docDefaults/{w}rPrDefault/{w}rPr")
            for style in styles.iterfind(f"{w}style"):
                self._styles[style_id := style.get(f"{w}styleId", "")] = style
                if style.get(f"{w}type") == "paragraph" and style.get(f"{w}default") == "1":
                    self._default_style_id = style_id

    def _get_property(self, properties: Element | None, name: str) -> str | None:
        element = None if properties is None else properties.find(self.w + name)
        return None if element is None else element.get(f"{self.w}val", "1")

    def _iter_style_chain(self, style_id: str | None) -> Iterator[Element]:
        for _ in range(_MAX_STYLE_DEPTH):
            if (style := self._styles.get(style_id or "")) is None:
                return
            yield style
            style_id = self._get_property(style, "basedOn")

    def _resolve_property(self, cascade: list[Element], name: str) -> str | None:
        return next(filter(None, (self._get_property(level, name) for level in cascade)), None)

    def get_paragraph_style(self, paragraph: Element) -> str:
        """Return the style id of `paragraph`, or else that of the default style."""
        return (
            self._get_property(paragraph.find(f"{self.w}pPr"), "pStyle") or self._default_style_id
        )

    def is_code_style(self, style_id: str | None) -> bool:
        """Return whether the style `style_id`, or one that it is based on, is named as for code."""
        if style_id not in self._code_style_cache:
            names = (
                self._get_property(style, "name") or ""
                for style in self._iter_style_chain(style_id)
            )
            self._code_style_cache[style_id or ""] = any(map(_CODE_STYLE.search, names))
        return self._code_style_cache[style_id or ""]

    def get_run_format(self, properties: Element | None, paragraph_style_id: str) -> RunFormat:
        """Return the shared format of a run with the direct `properties`, its <w:rPr>."""
        key = (
            paragraph_style_id,
            *(() if properties is None else self._iter_cache_key(properties)),
        )
        if (run_format := self._format_cache.get(key)) is None:
            run_format = self._format_cache[key] = self._create_format(
                properties, paragraph_style_id
            )
        return run_format

    def _iter_cache_key(self, properties: Element) -> Iterator[object]:
        for element in properties.iterdescendants():
            if (name := get_local_name(element)) not in _NON_VISUAL_PROPERTIES:
                attributes = [item for item in element.items() if item[0] != f"{self.w}hint"]
                if attributes or name != "rFonts":
                    yield name, *attributes

    def _create_format(self, properties: Element | None, paragraph_style_id: str) -> RunFormat:
        w = self.w
        direct = etree.Element(f"{w}rPr") if properties is None else deepcopy(properties)
        style_id = self._get_property(direct, "rStyle")
        styles = [*self._iter_style_chain(style_id), *self._iter_style_chain(paragraph_style_id)]
        cascade = [direct, *(level for style in styles for level in style.iterfind(f"{w}rPr"))]
        cascade += self._default_properties
        font = "".join(fonts.get(f"{w}ascii", "") for fonts in direct.iterfind(f"{w}rFonts"))
        skip_reason = None
        if (self._resolve_property(cascade, "vanish") or "0") not in _FALSE_VALUES:
            skip_reason = SkipReason.HIDDEN
        elif self.is_code_style(style_id) or _CODE_FONT.search(font) or _SYMBOL_FONT.match(font):
            skip_reason = SkipReason.CODE
        return RunFormat(
            cascade,
            skip_reason,
            self._resolve_property(cascade, "vertAlign") in ("superscript", "subscript"),
        )

    def _set_property(self, properties: Element, name: str, value: str | None) -> Element:
        """Add or replace the property `name`. The value "1", for true, is written as no value."""
        ranks = _SCHEMA_RANKS[get_local_name(properties)]
        for old_element in properties.findall(self.w + name):
            properties.remove(old_element)
        element = etree.SubElement(properties, self.w + name)
        if value not in (None, "1"):
            element.set(f"{self.w}val", value or "")
        for sibling in properties:
            # Extensions of later versions, in other namespaces, follow all standard properties.
            is_extension = not str(sibling.tag).startswith(self.w)
            if is_extension or ranks.get(get_local_name(sibling), -1) > ranks[name]:
                sibling.addprevious(element)
                break
        return element

    def _create_target_properties(self, cascade: list[Element], is_target_script: bool) -> Element:
        document, properties = self._document, deepcopy(cascade[0])
        was_complex = _is_complex_script(document.source, document.is_source_rtl)
        is_complex = (
            _is_complex_script(document.target, document.is_target_rtl) and is_target_script
        )
        for names in _LATIN_AND_COMPLEX_PROPERTIES if was_complex != is_complex else ():
            old_name, new_name = names[was_complex], names[is_complex]
            for level in cascade:  # up to the nearest level that sets either
                value = self._get_property(level, old_name)
                if value and value != self._get_property(level, new_name):
                    self._set_property(properties, new_name, value)
                if value or self._get_property(level, new_name):
                    break
        for name in _NON_VISUAL_PROPERTIES:
            if name != "noProof":
                etree.strip_elements(properties, self.w + name)
        for fonts in properties.iterfind(f"{self.w}rFonts"):
            fonts.attrib.pop(f"{self.w}hint", "")
        if document.is_target_rtl and is_target_script:
            self._set_property(properties, "rtl", "1")
        elif self._resolve_property(cascade[1:], "rtl"):
            self._set_property(properties, "rtl", "0")
        if is_target_script:
            language_tag = document.target.locale or document.target.code
            self._set_property(properties, "lang", None).set(
                self.w + ("bidi" if is_complex else "val"), language_tag
            )
        return properties

    def create_run(self, run_format: RunFormat, text: str, is_target_script: bool) -> Element:
        """Return a <w:r> of `text`. `is_target_script` is False for Latin within RTL text."""
        if is_target_script not in run_format.run_templates:
            run = run_format.run_templates[is_target_script] = etree.Element(
                f"{self.w}r", nsmap={"w": self.w[1:-1]}
            )
            run.append(self._create_target_properties(run_format.cascade, is_target_script))
            etree.SubElement(run, f"{self.w}t").set(XML_SPACE, "preserve")
        run = copy(run_format.run_templates[is_target_script])
        run[1].text = text
        return run

    def set_direction(self, element: Element, is_rtl: bool) -> None:
        """Set the direction of `element`, which is a paragraph, a table or a section."""
        tag, properties = get_local_name(element), element
        if tag != "sectPr":
            child = element.find(f"{self.w}{tag}Pr")
            if child is None:
                element.insert(0, child := element.makeelement(f"{self.w}{tag}Pr"))
            properties = child
        if tag == "p" and self._document.is_source_rtl:
            # Right-to-left text is often only right-aligned, in a left-to-right paragraph.
            styles = self._iter_style_chain(self.get_paragraph_style(element))
            cascade = [
                properties,
                *(level for style in styles for level in style.iterfind(f"{self.w}pPr")),
            ]
            was_rtl = (self._resolve_property(cascade, "bidi") or "0") not in _FALSE_VALUES
            if not was_rtl and self._resolve_property(cascade, "jc") in ("right", "end"):
                self._set_property(properties, "jc", "left")
        self._set_property(properties, "bidiVisual" if tag == "tbl" else "bidi", str(int(is_rtl)))
