"""Reads every unit of a bilingual file, for checking.

Training skips drafts and untranslated units, and drops inline codes. These readers keep them.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import regex

from tarjuma.data.corpus.readers.sentence_pairs import PairBuffer
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import Language
from tarjuma.text.protected_spans import PLACEHOLDER, TAG
lazy from tarjuma.data.corpus.readers import localization_xml
lazy from tarjuma.data.corpus.readers.registry import read_pairs
lazy from tarjuma.data.formats import xliff
lazy from tarjuma.data.formats.po import parse_po
lazy from tarjuma.data.formats.xml import Element, get_inherited_attribute, get_local_name

_STANDALONE_CODES = frozenset(["ph", "x", "it", "ut", "bx", "bpt", "sc", "ex", "ept", "ec"])
_PAIRED_CODES = frozenset(["g", "pc", "hi"])


class ReviewUnit(NamedTuple):
    """A source and its translation, which may be empty."""

    line_number: int
    source: str
    target: str
    context: str = ""  # units with different contexts may translate one source differently
    is_malformed: bool = False  # then `source` is the whole row


def _format_code(element: Element, name: str) -> str:
    """Return the placeholder or tag that `element` stands for, or else `element` as a void tag."""
    code = element.text or ""
    if regex.fullmatch(f"{TAG}|{PLACEHOLDER}", code, regex.VERBOSE):
        return code
    return f"<{name}{_format_id(element)}/>"


def _format_id(element: Element) -> str:
    return f' id="{code_id}"' if (code_id := element.get("id")) else ""


def _extract_tagged_text(element: Element | None) -> str:
    if element is None:
        return ""
    fragments = [element.text or ""]
    for child in element:
        if (name := get_local_name(child)) in _STANDALONE_CODES:
            fragments.append(_format_code(child, name))
        elif name in _PAIRED_CODES:
            fragments.append(f"<{name}{_format_id(child)}>{_extract_tagged_text(child)}</{name}>")
        elif name and child.get("mtype") != "x-sdl-deleted":
            fragments.append(_extract_tagged_text(child))
        fragments.append(child.tail or "")
    return "".join(fragments)


def _get_direction(
    location: str, source_tag: str, target_tag: str, source: Language, target: Language
) -> int:
    """Return 1 if the tags name `source` and `target`, or -1 if swapped. An empty tag matches."""
    for direction in (1, -1):
        sides = zip((source, target)[::direction], (source_tag, target_tag), strict=True)
        if all(
            not tag
            or language.matches_name(tag)
            or tag.lower().replace("_", "-").startswith(f"{language.code.lower()}-")
            for language, tag in sides
        ):
            return direction
    raise TarjumaError(
        f"{location} is marked as {' to '.join(filter(None, (source_tag, target_tag)))}, "
        f"not {source.name} and {target.name}. Check `source` and `target`."
    )


def _read_po_units(file: InputFile, source: Language, target: Language) -> Iterator[ReviewUnit]:
    catalog = parse_po(file.read_text(), file.name)
    declared_tag = catalog.metadata.get("Language", "").partition("@")[0]
    direction = _get_direction(file.name, "", declared_tag, source, target)
    for entry in catalog:
        if entry.obsolete or entry.msgid == "translator-credits":
            continue
        forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        for index, form in enumerate(forms):
            # The first form may also cover zero, so "One file" may be translated as "%d files".
            adds_count = any(mark in form and mark not in entry.msgid for mark in "%{")
            is_plural = entry.msgid_plural and (index or adds_count or len(forms) == 1)
            sides = (entry.msgid_plural if is_plural else entry.msgid, form)[::direction]
            yield ReviewUnit(entry.linenum or 1, sides[0], sides[1], f"{index} {entry.msgctxt}")


def _read_xliff_units(file: InputFile, source: Language, target: Language) -> Iterator[ReviewUnit]:
    versions = xliff.XLIFF_1, xliff.XLIFF_2
    for line_number, unit in localization_xml.iter_units(file, *(v.unit_tag for v in versions)):
        source_tag, target_tag = (
            get_inherited_attribute(unit, *map(attrgetter(f"{side}_language_attribute"), versions))
            for side in ("source", "target")
        )
        if xliff.is_translatable(unit):
            location = f"{file.name}, line {line_number}"
            direction = _get_direction(location, source_tag, target_tag, source, target)
            for sides in localization_xml.pair_segments(unit, unit.find("{*}target")):
                source_text, target_text = map(_extract_tagged_text, sides[::direction])
                yield ReviewUnit(line_number, source_text, target_text)


def _read_tmx_units(file: InputFile, source: Language, target: Language) -> Iterator[ReviewUnit]:
    matcher = localization_xml.LanguageTagMatcher(file.name, source, target)
    units: list[ReviewUnit] = []
    for line_number, unit in localization_xml.iter_units(file, "tu"):
        sources, targets = (
            [_extract_tagged_text(variant.find("{*}seg")) for variant in variants]
            for variants in matcher.partition(unit.iterchildren("{*}tuv"))
        )
        if sources or targets:
            units += (ReviewUnit(line_number, [*sources, ""][0], text) for text in targets or [""])
    matcher.check_languages(PairBuffer())
    return iter(units)


def read_review_units(file: InputFile, source: Language, target: Language) -> list[ReviewUnit]:
    """Return the units of the bilingual `file` in line order, including malformed rows."""
    readers = {"po": _read_po_units, "xliff": _read_xliff_units, "tmx": _read_tmx_units}
    if reader := readers.get(file.format):
        return list(reader(file, source, target))
    pairs = read_pairs(file, source, target)
    return sorted(
        [
            *(ReviewUnit(*pair) for pair in pairs),
            *(
                ReviewUnit(line, file.lines[line - 1] if pairs.line_count else "", "", "", True)
                for line in pairs.malformed_lines
            ),
        ],
        key=attrgetter("line_number"),
    )
