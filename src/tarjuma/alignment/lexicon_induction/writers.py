"""Serializes lexicon entries as a spreadsheet, a TBX termbase or a web page."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

lazy from lxml import etree

from tarjuma.alignment.lexicon_induction.schema import InducedLexiconEntry
from tarjuma.data.formats.spreadsheets import SHEET_FORMATS, choose_output_format, serialize_sheet
from tarjuma.text.language import Language
lazy from tarjuma.data.formats.xml import XML_LANG, Element, add_child, serialize_xml

LEXICON_FORMATS = *SHEET_FORMATS, "tbx", "html"
DEFAULT_LEXICON_FORMAT = LEXICON_FORMATS[0]

_TBX_POS = {
    "NOUN": "noun",
    "PROPN": "properNoun",
    "VERB": "verb",
    "AUX": "verb",
    "ADJ": "adjective",
    "ADV": "adverb",
}
_TBX_NOTE_FIELDS = "confidence", "count", "p_target", "p_source", "pos", "name", "cognate"


def _add_concept(
    body: Element, concept_id: int, entry: InducedLexiconEntry, codes: list[str]
) -> None:
    concept = add_child(body, "termEntry", id=f"c{concept_id}")
    fields = ((name, value) for name in _TBX_NOTE_FIELDS if (value := getattr(entry, name)))
    note = "; ".join(f"{name}: {'yes' if content is True else content}" for name, content in fields)
    add_child(concept, "note", note)
    for side, (term, example) in enumerate(zip(entry[:2], entry[-2:], strict=True)):
        group = add_child(add_child(concept, "langSet", lang=codes[side]), "tig")
        add_child(group, "term", term)
        if entry.pos and side == 0:
            add_child(group, "termNote", _TBX_POS.get(entry.pos, "other"), type="partOfSpeech")
        add_child(group, "descrip", example, type="context")


def _serialize_tbx(entries: Sequence[InducedLexiconEntry], languages: Sequence[Language]) -> bytes:
    """Return TBX (ISO 30042:2008). Each entry is a concept: translations need not be synonyms."""
    root = etree.Element("martif", {"type": "TBX", XML_LANG: "en"})
    source_description = add_child(
        add_child(add_child(root, "martifHeader"), "fileDesc"), "sourceDesc"
    )
    add_child(source_description, "p", "Extracted from a corpus by tarjuma")
    body, codes = (
        add_child(add_child(root, "text"), "body"),
        [language.code for language in languages],
    )
    for concept_id, entry in enumerate(entries, 1):
        _add_concept(body, concept_id, entry, codes)
    etree.indent(root, " ")
    return serialize_xml(root)


def _serialize_html(entries: Sequence[InducedLexiconEntry], languages: Sequence[Language]) -> bytes:
    """Return a page with the entries as inert JSON. Its security policy allows only page.js."""
    example_ids: dict[tuple[str, ...], int] = {}
    rows = [
        [*entry[:-2], example_ids.setdefault(entry[-2:], len(example_ids))] for entry in entries
    ]
    language_data = [
        {"name": language.name, "tag": language.code, "respellings": dict(language.respellings)}
        for language in languages
    ]
    data = {"languages": language_data, "entries": rows, "examples": list(example_ids)}
    template, script = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("page.html", "page.js")
    )
    substitutions = {
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "script": script,
        "data": json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    }
    return Template(template).substitute(substitutions).encode(errors="replace")


def serialize_lexicon(
    entries: Sequence[InducedLexiconEntry], languages: Sequence[Language], format: str
) -> bytes:
    """Return `entries` as a file in `format`. `languages` is the source and the target language."""
    format = choose_output_format(None, format, LEXICON_FORMATS)
    if format in SHEET_FORMATS:
        return serialize_sheet(InducedLexiconEntry._fields, entries, format)
    return (_serialize_tbx if format == "tbx" else _serialize_html)(entries, languages)
