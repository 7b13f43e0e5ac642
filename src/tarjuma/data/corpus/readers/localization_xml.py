"""Readers for the XML formats of translation tools: TMX 1.4, XLIFF 1.2 and 2, and TBX 2 and 3."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import regex

from tarjuma.data.corpus.readers.sentence_pairs import UNREVIEWED, UNTRANSLATED, PairBuffer
from tarjuma.data.formats import xliff
from tarjuma.data.formats.input_file import InputFile
from tarjuma.data.formats.xml import (
    XML_LANG,
    Element,
    get_inherited_attribute,
    get_local_name,
    stream_xml,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import Language
from tarjuma.text.protected_spans import PLACEHOLDER

# A UTF-16 declaration in a file that an editor has saved as UTF-8.
_STALE_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?<\?xml[^>]*?(?i:utf-16)[^>]*+>")
_FORMATTING_CODES = frozenset([*xliff.OPENING_CODES, *xliff.CLOSING_CODES, "it", "ut", "sub"])
_STANDALONE_CODES = frozenset(["ph", "x", "cp"])
_PLACEHOLDER = regex.compile(rf"(?![&\\])(?:{PLACEHOLDER})", regex.VERBOSE)
_REJECTED_STATUS = re.compile("deprecated|superseded|not.?recommended|obsolete|forbidden", re.I)
_STATUS_NOTE_TYPES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_OTHER_LANGUAGES = "in other languages"


def _extract_text(element: Element | None) -> str:
    """Return the text without formatting. A standalone code becomes its placeholder or a space."""
    if element is None:
        return ""
    fragments = [element.text or ""]
    for child in element:
        name = get_local_name(child)
        if name in _STANDALONE_CODES:
            code = child.text or child.get("equiv-text") or child.get("equiv") or ""
            fragments.append(code if _PLACEHOLDER.fullmatch(code) else " ")
        elif name and name not in _FORMATTING_CODES and child.get("mtype") != "x-sdl-deleted":
            fragments.append(_extract_text(child))
        fragments.append(child.tail or "")
    return "".join(fragments)


def iter_units(file: InputFile, *tags: str) -> Iterator[tuple[int, Element]]:
    """Yield each element named in `tags` with its line number, keeping only one in memory."""
    blocks = file.iter_blocks()
    first_block = _STALE_DECLARATION.sub(b"", next(blocks, b""), 1)
    for unit in stream_xml(chain([first_block], blocks), file.name, tags):
        yield unit.sourceline or 0, unit
        unit.clear()
        parent, previous = unit.getparent(), unit.getprevious()
        if parent is not None and previous is not None:
            parent.remove(previous)


class LanguageTagMatcher:
    """Matches a file's language tags against the source and target languages."""

    def __init__(self, file_name: str, source: Language, target: Language) -> None:
        self._file_name, self._languages = file_name, (source, target)
        self._matches_by_tag: dict[str, list[bool]] = {}

    def match(self, tag: str) -> list[bool]:
        """Return whether `tag` names the source language, and whether it names the target."""
        if tag not in self._matches_by_tag:
            self._matches_by_tag[tag] = [language.matches_name(tag) for language in self._languages]
        return self._matches_by_tag[tag]

    def partition(self, variants: Iterable[Element]) -> tuple[list[Element], list[Element]]:
        """Return the source-language and the target-language elements of `variants`."""
        sources, targets = list[Element](), list[Element]()
        for variant in variants:
            is_source, is_target = self.match(variant.get(XML_LANG) or variant.get("lang") or "")
            if is_source and not (is_target and sources):
                sources.append(variant)
            elif is_target:
                targets.append(variant)
        return sources, targets

    def check_languages(self, pairs: PairBuffer) -> PairBuffer:
        """Return `pairs`, or raise TarjumaError if it is empty because a language is absent."""
        is_present = [
            any(matches[side] for matches in self._matches_by_tag.values()) for side in (0, 1)
        ]
        if self._matches_by_tag and not pairs.line_numbers and not all(is_present):
            source, target = self._languages
            raise TarjumaError(
                f"{self._file_name} has no pairs of {source.name} and {target.name}. Its languages "
                f"are {', '.join(sorted(filter(None, self._matches_by_tag))) or 'not marked'}."
            )
        return pairs


def read_tmx(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return each unit's first `source` variant, paired with each of its `target` variants."""
    pairs, matcher = PairBuffer(), LanguageTagMatcher(file.name, source, target)
    for line_number, unit in iter_units(file, "tu"):
        sources, targets = matcher.partition(unit.iterchildren("{*}tuv"))
        if not sources or not targets:
            pairs.skipped_lines[UNTRANSLATED].append(line_number)
            continue
        for variant in targets:
            pairs.add_unit(
                line_number,
                _extract_text(sources[0].find("{*}seg")),
                _extract_text(variant.find("{*}seg")),
            )
    return matcher.check_languages(pairs)


def _extract_terms(sections: list[Element]) -> list[tuple[str, str]]:
    """Return each term of `sections` with its status, preferred terms first."""
    terms = []
    for term in (term for section in sections for term in section.iter("{*}term")):
        group = term.getparent()
        notes = (
            note.text or ""
            for note in (() if group is None else group)
            if note.get("type", get_local_name(note)) in _STATUS_NOTE_TYPES
        )
        terms.append((_extract_text(term), " ".join(notes)))
    return sorted(terms, key=lambda term: "preferred" not in term[1].lower())


def read_tbx(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return each `source` term of a concept, paired with each non-deprecated `target` term."""
    pairs, matcher = PairBuffer(), LanguageTagMatcher(file.name, source, target)
    for line_number, concept in iter_units(file, "termEntry", "conceptEntry"):
        source_terms, target_terms = map(
            _extract_terms, matcher.partition(concept.iter("{*}langSet", "{*}langSec"))
        )
        translations = [
            term for term, status in target_terms if not _REJECTED_STATUS.search(status)
        ]
        for term, _ in source_terms or [("", "")]:
            for translation in translations or [""]:
                pairs.add_unit(line_number, term, translation)
    return matcher.check_languages(pairs)


def pair_segments(
    unit: Element, target: Element | None
) -> list[tuple[Element | None, Element | None]]:
    """Return the sentence pairs that XLIFF 1.2 marks inside `unit`, or else the whole unit."""

    def index_markers(side: Element | None) -> dict[str | None, Element]:
        markers = () if side is None else side.iter("{*}mrk")
        return {marker.get("mid"): marker for marker in markers if xliff.is_segment_marker(marker)}

    sources, targets = index_markers(unit.find("{*}seg-source")), index_markers(target)
    if sources and targets:
        return [(marker, targets.get(marker_id)) for marker_id, marker in sources.items()]
    return [(unit.find("{*}source"), target)]


def read_xliff(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return the translated and reviewed segments of `file`, which may be in either direction."""
    pairs, matcher = PairBuffer(), LanguageTagMatcher(file.name, source, target)
    versions = xliff.XLIFF_1, xliff.XLIFF_2
    source_attributes = [version.source_language_attribute for version in versions]
    target_attributes = [version.target_language_attribute for version in versions]

    @functools.cache
    def get_direction(source_tag: str, target_tag: str) -> int:
        """Return 1 if the tags match, -1 if they are swapped, else 0. A missing tag matches."""
        first, second = (
            matcher.match(tag) if tag else [True, True] for tag in (source_tag, target_tag)
        )
        return 1 if first[0] and second[1] else -1 if first[1] and second[0] else 0

    for line_number, unit in iter_units(file, *(version.unit_tag for version in versions)):
        translation = unit.find("{*}target")
        state = xliff.get_state(unit, translation)
        direction = get_direction(
            get_inherited_attribute(unit, *source_attributes),
            get_inherited_attribute(unit, *target_attributes),
        )
        if not direction:
            pairs.skipped_lines[_OTHER_LANGUAGES].append(line_number)
        elif not xliff.is_translatable(unit):
            continue
        elif state in xliff.UNTRANSLATED_STATES or not _extract_text(translation).strip():
            pairs.skipped_lines[UNTRANSLATED].append(line_number)
        elif xliff.needs_review(unit, state):
            pairs.skipped_lines[UNREVIEWED].append(line_number)
        else:
            for sides in pair_segments(unit, translation):
                pairs.add_unit(line_number, *map(_extract_text, sides[::direction]))
    return matcher.check_languages(pairs) if _OTHER_LANGUAGES in pairs.skipped_lines else pairs
