"""The document model that all filters share, in XLIFF's terms: text units with inline codes.

An inline code stands for content that a filter preserves: a tag, an image, a field. The translator
sees only a numbered tag in its position.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any

import regex

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import decode_blocks
from tarjuma.text.language import Language
from tarjuma.text.markup.inline_tags import PLACEHOLDER_TAG
from tarjuma.text.protected_spans import TAG
from tarjuma.text.scripts import has_letters, has_script_letters

MAX_TEXT_BYTES = 100 << 20  # of text and markup, which need many times that in memory

_RTL_CHARACTER = regex.compile(r"[\p{bc=AL}\p{bc=R}]")
_ANY_TAG = regex.compile(f"({TAG})", regex.VERBOSE)
_NUMBERED_TAG = regex.compile(rf"(</?\d+/?>|{PLACEHOLDER_TAG})")
_ENCODED_TAG = regex.compile(rf"(\n<br\d+/>\n|</?\d+/?>|{PLACEHOLDER_TAG})")
_DIGIT = regex.compile(r"\d")
_DIRECTION_SAMPLE_UNITS = 200  # these determine the direction of a language with no data files
_LITERAL_TAG = object()  # the key of a code that protects text which looks like a tag


class CodeRole(Enum):
    """How an inline code behaves in translation. The value is the tag that the translator sees."""

    OPENING = "<{}>"
    CLOSING = "</{}>"
    ANCHORED = "<{}/>"  # stays next to the translation of the adjacent word
    PLACEHOLDER = "<ph{}/>"  # is reordered as a word is
    BREAK = "\n<br{}/>\n"  # ends a sentence, and is not reordered


@dataclass(slots=True, eq=False)
class InlineCode:
    """Markup inside a text unit. Codes compare by identity."""

    role: CodeRole
    payload: Any  # what the filter needs to write it back
    key: Hashable = None  # equal for the opening and the closing code of a pair


type Fragment = str | InlineCode


class SkipReason(Enum):
    """Why content was not translated. The lowercase names are the keys of `Report.skipped`."""

    CODE = auto()
    MARKED = auto()  # as not to be translated
    OTHER_LANGUAGE = auto()
    TRANSLATED = auto()
    HIDDEN = auto()
    FIELD = auto()
    OBJECT = auto()
    DESCRIPTION = auto()
    TANGLED = auto()  # its markup could not be preserved


@dataclass(slots=True, eq=False)
class TextUnit:
    """A paragraph, cell, message or the like."""

    fragments: list[Fragment]  # replaced by the translation in `Document.translate`
    has_markup: bool = False  # whether tags within its text are real tags, as in a PO file
    is_translated: bool = False
    is_other_language: bool = False  # it has letters, but none in the source script


def extract_text(fragments: Iterable[Fragment]) -> str:
    """Return the concatenated text of `fragments`, without their inline codes."""
    return "".join([fragment for fragment in fragments if isinstance(fragment, str)])


def match_code_pairs(fragments: Iterable[Fragment]) -> dict[InlineCode, InlineCode]:
    """Return the opening code of each closing code in `fragments`, and demote those not nested.

    A code with no partner becomes ANCHORED. Of two overlapping pairs, one becomes two BREAKs,
    which preserves its order.
    """
    opener_by_closer: dict[InlineCode, InlineCode] = {}
    stack: list[InlineCode] = []
    open_counts: dict[Hashable, int] = defaultdict(int)
    overlapping: dict[Hashable, InlineCode] = {}
    for code in fragments:
        if isinstance(code, str):
            continue
        if code.role is CodeRole.OPENING:
            stack.append(code)
            open_counts[code.key] += 1
        elif code.role is CodeRole.CLOSING and open_counts[code.key]:
            while (opener := stack.pop()).key != code.key:
                open_counts[opener.key] -= 1
                opener.role, overlapping[opener.key] = CodeRole.ANCHORED, opener
            open_counts[code.key] -= 1
            opener_by_closer[code] = opener
        elif code.role is CodeRole.CLOSING:
            code.role = CodeRole.ANCHORED
            if code.key in overlapping:
                code.role = overlapping.pop(code.key).role = CodeRole.BREAK
    for code in stack:
        code.role = CodeRole.ANCHORED
    return opener_by_closer


def _protect_literal_tags(
    fragments: Iterable[Fragment], tag_pattern: regex.Pattern[str]
) -> Iterator[Fragment]:
    """Merge adjacent texts, and turn each match of `tag_pattern` in them into a placeholder."""
    for is_text, group in groupby(fragments, lambda fragment: isinstance(fragment, str)):
        if not is_text:
            yield from group
        elif "<" not in (text := extract_text(group)):
            yield text
        else:
            for index, chunk in enumerate(tag_pattern.split(text)):
                yield InlineCode(CodeRole.PLACEHOLDER, chunk, _LITERAL_TAG) if index % 2 else chunk


def _encode_unit(unit: TextUnit) -> tuple[str, dict[str, Fragment]]:
    """Return the translator's input, and the fragment that each of its tags stands for."""
    fragments = unit.fragments
    if all(isinstance(fragment, str) for fragment in fragments):
        text = extract_text(fragments)
        if unit.has_markup or "<" not in text:
            return text, {}
    opener_by_closer = match_code_pairs(fragments)
    passes_tags_through = unit.has_markup and all(
        isinstance(fragment, str) or fragment.role is CodeRole.PLACEHOLDER for fragment in fragments
    )
    chunks, tag_ids, fragment_by_tag = [], dict[InlineCode, int](), dict[str, Fragment]()
    for fragment in _protect_literal_tags(
        fragments, _NUMBERED_TAG if passes_tags_through else _ANY_TAG
    ):
        if isinstance(fragment, str):
            chunks.append(fragment)
            continue
        tag_id = tag_ids.setdefault(opener_by_closer.get(fragment, fragment), len(tag_ids))
        chunks.append(tag := fragment.role.value.format(tag_id))
        fragment_by_tag[tag] = fragment.payload if fragment.key is _LITERAL_TAG else fragment
    return "".join(chunks), fragment_by_tag


def _decode_unit(text: str, fragment_by_tag: dict[str, Fragment]) -> list[Fragment] | None:
    """Return the fragments of the translation `text`, or None if a tag is missing or repeated.

    That happens if reordering brings separate characters together in the form of a tag.
    """
    if not fragment_by_tag:
        return [text]
    chunks = _ENCODED_TAG.split(text)
    if sorted(chunks[1::2]) != sorted(fragment_by_tag):
        return None
    # A literal end tag must not be reordered before its start tag.
    literals = [fragment for fragment in fragment_by_tag.values() if isinstance(fragment, str)]
    if any(literal.startswith("</") for literal in literals):
        tags = [tag for tag in chunks[1::2] if isinstance(fragment_by_tag[tag], str)]
        fragment_by_tag = fragment_by_tag | dict(zip(tags, literals, strict=True))
    return [
        fragment_by_tag[chunk] if index % 2 else chunk
        for index, chunk in enumerate(chunks)
        if chunk
    ]


def matches_language_tag(language: Language, tag: str) -> bool:
    """Return whether `tag` names `language`, allowing a region even if it has no data files."""
    return language.matches_name(tag) or (
        not language.script and language.matches_name(regex.split("[-_]", tag)[0])
    )


class Document:
    """The text units of one file, which are translated in one batch. `name` is for messages."""

    def __init__(self, name: str, source: Language, target: Language) -> None:
        self.name, self.source, self.target = name, source, target
        self.units: list[TextUnit] = []
        self.skip_counts: Counter[SkipReason] = Counter()
        self.is_source_rtl = self.is_target_rtl = False  # set by `translate`

    @property
    def target_direction(self) -> str:
        """The value of HTML's `dir` attribute for the translation."""
        return "rtl" if self.is_target_rtl else "ltr"

    def decode(self, data: bytes) -> str:
        """Return `data` decoded from UTF-8, -16 or -32."""
        return "".join(decode_blocks([data], self.name))

    def add_unit(self, fragments: list[Fragment], has_markup: bool = False) -> TextUnit:
        """Append and return a text unit of `fragments`."""
        self.units.append(unit := TextUnit(fragments, has_markup))
        return unit

    def check_target_language(self, tag: str) -> None:
        """Raise TarjumaError unless `tag`, of the file's existing translations, is the target's."""
        if not matches_language_tag(self.target, tag):
            raise TarjumaError(
                f"{self.name} contains translations into {tag}, but the model translates into "
                f"{self.target.code}. Start from an untranslated file, or use another model."
            )

    def _iter_translatable_units(self) -> Iterator[TextUnit]:
        for unit in self.units:
            text = extract_text(unit.fragments)
            if has_script_letters(text, self.source):
                yield unit
            elif has_letters(text):
                unit.is_other_language = True
                self.skip_counts[SkipReason.OTHER_LANGUAGE] += 1
            elif _DIGIT.search(text):  # the digits may be converted
                yield unit

    def translate(self, translate_texts: Callable[[list[str]], list[str]]) -> None:
        """Translate the units in place, with one call of `translate_texts` on distinct texts."""
        units = list(self._iter_translatable_units())
        encoded_units = list(map(_encode_unit, units))
        texts = list(dict.fromkeys(text for text, _ in encoded_units))
        translations = dict(zip(texts, translate_texts(texts), strict=True))
        self.is_source_rtl = is_right_to_left(self.source, texts)
        self.is_target_rtl = is_right_to_left(self.target, list(translations.values()))
        for unit, (text, fragment_by_tag) in zip(units, encoded_units, strict=True):
            if (fragments := _decode_unit(translations[text], fragment_by_tag)) is None:
                self.skip_counts[SkipReason.TANGLED] += 1
            else:
                unit.fragments, unit.is_translated = fragments, True


def is_right_to_left(language: Language, texts: Sequence[str]) -> bool:
    """Return whether `language` is right-to-left. If its script is unknown, `texts` decide."""
    if language.script:
        return language.script in ("Arabic", "Hebrew", "Syriac", "Thaana")
    sample = _ENCODED_TAG.sub("", " ".join(texts[:_DIRECTION_SAMPLE_UNITS]))
    return 2 * len(_RTL_CHARACTER.findall(sample)) > sum(map(str.isalpha, sample))


type DocumentWriter = Callable[[], bytes]
"""Returns the content of the translated file. Call it after `Document.translate`."""

type DocumentFilter = Callable[[bytes, Document], DocumentWriter]
"""Adds the text units of a file's content to a document, and returns its writer."""
