"""The SRT and WebVTT filter. The text of each cue is replaced in place; all else is kept verbatim.

A sentence that spans several cues is translated whole, and split in proportion to their lengths.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise

from tarjuma.data.documents.segments import (
    CodeRole,
    Document,
    DocumentWriter,
    Fragment,
    InlineCode,
    TextUnit,
    extract_text,
    match_code_pairs,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.html_entities import unescape_html
from tarjuma.text.sentence_splitter import TERMINATORS

_TIMESTAMP = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING_LINE = re.compile(rf"\s*{_TIMESTAMP}\s*-->\s*{_TIMESTAMP}")
_TAG = re.compile(r"(</?[A-Za-z][^<>]*+>|<\d[\d:.]*+>|\{\\[^{}]*+\})")
_TAG_NAME = re.compile(r"<(/?)([A-Za-z]+)")
_SPEAKER_CHANGE = re.compile(
    r"(?:<[^v<>][^<>]*+>|\{[^{}]*+\})*+(?:[-–—♪\[(]|>>|&gt;|<v[ .]|[A-Z ]{2,}:)"
)
_BIDI_CONTROLS = re.compile("[\u200e\u200f\u202a-\u202e]")
_SENTENCE_FINAL_CHARACTERS = (*TERMINATORS, *"♪)]:…\"”'’")
_MAX_PAUSE_SECONDS = 1.0  # between the cues of one sentence
_MAX_CUES_PER_SENTENCE = 4
_MAX_LINES_PER_CUE = 100
_MAX_LINE_LENGTH = 42


@dataclass(slots=True)
class _Cue:
    start_seconds: float
    end_seconds: float
    line_indices: range  # of its text in the file
    fragments: list[Fragment]

    @property
    def has_breaks(self) -> bool:
        return any(
            isinstance(fragment, InlineCode) and fragment.role is CodeRole.BREAK
            for fragment in self.fragments
        )


def _convert_to_seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _parse_cue_text(lines: Sequence[str], is_webvtt: bool) -> Iterator[Fragment]:
    for line_index, line in enumerate(lines):
        line = _BIDI_CONTROLS.sub("", line).strip()
        if line_index:
            yield InlineCode(CodeRole.BREAK, "\n") if _SPEAKER_CHANGE.match(line) else " "
        for index, chunk in enumerate(_TAG.split(line)):
            if not index % 2:
                yield _BIDI_CONTROLS.sub("", unescape_html(chunk)) if is_webvtt else chunk
            elif match := _TAG_NAME.match(chunk):
                yield InlineCode(
                    CodeRole.CLOSING if match[1] else CodeRole.OPENING, chunk, match[2].lower()
                )
            else:  # timestamps within a cue get a key, since their order must be restored
                yield InlineCode(CodeRole.ANCHORED, chunk, "time" if chunk[0] == "<" else None)


def _parse_cues(lines: Sequence[str], is_webvtt: bool, name: str) -> Iterator[_Cue]:
    starts = [index for index, line in enumerate(lines) if "-->" in line and ":" in line]
    if not starts and not is_webvtt and any(map(str.strip, lines)):
        raise TarjumaError(f"{name} has no timing line, such as 00:00:01,000 --> 00:00:02,000.")
    for start, stop in pairwise([*starts, len(lines)]):
        if not (timing := _TIMING_LINE.match(lines[start])):
            raise TarjumaError(f"{name}, line {start + 1}: invalid timestamps. Fix them.")
        if is_webvtt:
            stop = next((index for index in range(start, stop) if not lines[index]), stop)
        elif stop < len(lines) and lines[stop - 1].strip("\ufeff \t").isdecimal():
            stop -= 1  # the sequence number of the next cue
        if text_indices := [index for index in range(start + 1, stop) if lines[index].strip()]:
            if len(text_indices) > _MAX_LINES_PER_CUE:
                raise TarjumaError(
                    f"{name}, line {start + 1}: this cue has over {_MAX_LINES_PER_CUE} lines. "
                    "Look for timing lines that lack their -->."
                )
            times = timing.groups("0")
            fragments = list(_parse_cue_text([lines[index] for index in text_indices], is_webvtt))
            line_indices = range(text_indices[0], text_indices[-1] + 1)
            yield _Cue(
                _convert_to_seconds(*times[:4]),
                _convert_to_seconds(*times[4:]),
                line_indices,
                fragments,
            )


def _is_continuation(cue: _Cue, next_cue: _Cue, next_first_line: str) -> bool:
    """Return whether `next_cue` continues the sentence of `cue`, and no tag is unpaired."""
    for fragments in (cue.fragments, next_cue.fragments):
        paired_count = 2 * len(match_code_pairs(fragments))
        if paired_count != sum(isinstance(fragment, InlineCode) for fragment in fragments):
            return False
    text, next_text = (
        extract_text(cue.fragments).rstrip(),
        extract_text(next_cue.fragments).lstrip(),
    )
    return (
        0 <= next_cue.start_seconds - cue.end_seconds <= _MAX_PAUSE_SECONDS
        and bool(text and next_text)
        and not text.endswith(_SENTENCE_FINAL_CHARACTERS)
        and not _SPEAKER_CHANGE.match(next_first_line)
        and (text.endswith(",") or not next_text[0].isupper())
    )


def _split_proportionally(
    fragments: Sequence[Fragment], weights: Sequence[int]
) -> list[list[Fragment]]:
    """Split at spaces, into chunks in proportion to `weights`; fewer if there are too few words."""
    text = extract_text(fragments)
    spaces = [match.start() for match in re.finditer(r"(?<=\S) (?=\S)", text)]
    split_offsets = set()
    for chunk_count, cumulative_weight in enumerate(accumulate(weights[:-1]), 2):
        if candidates := spaces[: max(1, len(spaces) - len(weights) + chunk_count)]:
            ideal_offset = len(text) * cumulative_weight / sum(weights)
            split_offsets.add(
                split := min((abs(space - ideal_offset), space) for space in candidates)[1]
            )
            spaces = spaces[spaces.index(split) + 1 :]
    chunks: list[list[Fragment]] = [[]]
    offset = 0
    for fragment in fragments:
        if isinstance(fragment, InlineCode):
            chunks[-1].append(fragment)
            continue
        local_offsets = sorted(
            split - offset for split in split_offsets if 0 <= split - offset < len(fragment)
        )
        for start, end in pairwise([-1, *local_offsets, len(fragment)]):
            chunks += [[]] * (start >= 0)
            chunks[-1].append(fragment[start + 1 : end])
        offset += len(fragment)
    return chunks


def _distribute_over_cues(
    fragments: Sequence[Fragment], weights: Sequence[int]
) -> list[list[Fragment]]:
    """Return one chunk per weight. A pair of tags that spans a split is closed and reopened."""
    chunks, open_codes = [], list[InlineCode]()
    for chunk in _split_proportionally(fragments, weights):
        openers = list(open_codes)
        for fragment in chunk:
            if isinstance(fragment, InlineCode) and fragment.role is CodeRole.OPENING:
                open_codes.append(fragment)
            elif isinstance(fragment, InlineCode) and fragment.role is CodeRole.CLOSING:
                open_codes.pop()
        closers = [InlineCode(CodeRole.CLOSING, f"</{code.key}>") for code in reversed(open_codes)]
        chunks.append([*openers, *chunk, *closers])
    return chunks + chunks[-1:] * (len(weights) - len(chunks))


def _render_cue(cue: _Cue, fragments: list[Fragment], is_webvtt: bool, is_rtl: bool) -> list[str]:
    needs_wrapping = not cue.has_breaks and len(extract_text(fragments)) > _MAX_LINE_LENGTH
    timestamps = iter(
        [
            code.payload
            for code in cue.fragments
            if isinstance(code, InlineCode) and code.key == "time"
        ]
    )

    def render_fragment(fragment: Fragment) -> str:
        if isinstance(fragment, InlineCode):
            return str(next(timestamps) if fragment.key == "time" else fragment.payload)
        return escape(fragment, quote=False) if is_webvtt else fragment

    chunks = (
        _split_proportionally(
            fragments, [1] * min(max(2, len(cue.line_indices)), _MAX_LINES_PER_CUE)
        )
        if needs_wrapping
        else [fragments]
    )
    text = "\n".join("".join(map(render_fragment, chunk)) for chunk in chunks)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    # WebVTT takes a line's direction from its first letter. SRT players assume left-to-right.
    template = "{}" if not is_rtl else "\u200f{}" if is_webvtt else "\u202b{}\u202c"
    return list(map(template.format, lines))


def extract_subtitles(data: bytes, document: Document) -> DocumentWriter:
    """Add the sentences of the SRT or WebVTT `data` to `document`, and return its writer."""
    text = document.decode(data)
    lines = re.split(r"\r\n?|\n", text)
    is_webvtt = text.lstrip().startswith("WEBVTT")
    cue_groups: list[list[_Cue]] = []
    for cue in _parse_cues(lines, is_webvtt, document.name):
        last_group = cue_groups[-1] if cue_groups else []
        if 0 < len(last_group) < _MAX_CUES_PER_SENTENCE and _is_continuation(
            last_group[-1], cue, lines[cue.line_indices.start]
        ):
            last_group.append(cue)
        else:
            cue_groups.append([cue])
    units: list[TextUnit] = [
        document.add_unit([fragment for cue in group for fragment in (" ", *cue.fragments)][1:])
        for group in cue_groups
    ]

    def write_subtitles() -> bytes:
        replacements = [[line] for line in lines]  # the output lines for each input line
        for group, unit in zip(cue_groups, units, strict=True):
            if unit.is_translated:
                weights = [len(extract_text(cue.fragments)) for cue in group]
                for cue, chunk in zip(
                    group, _distribute_over_cues(unit.fragments, weights), strict=True
                ):
                    indices = cue.line_indices
                    replacements[indices.start : indices.stop] = [[] for _ in indices]
                    replacements[indices.start] = _render_cue(
                        cue, chunk, is_webvtt, document.is_target_rtl
                    )
        header_lines = lines[: [*lines, ""].index("")] if is_webvtt else []
        for index, line in enumerate(header_lines):
            if line.startswith("Language:"):
                replacements[index] = [f"Language: {document.target.code}"]
        newline = "\r\n" if "\r\n" in text else "\n"
        return newline.join(line for replacement in replacements for line in replacement).encode()

    return write_subtitles
