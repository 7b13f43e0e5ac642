"""The result types of `translate` and `transliterate`, and their formats on the command line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tarjuma.engines.phrase_based.moses.feature_names import format_nbest_line
from tarjuma.engines.results import Candidate, CandidateWithFeatures
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import split_lines
from tarjuma.translation.chunks import InputChunk, group_into_chunks
from tarjuma.translation.pipeline import Pipeline

# Bounds the memory of a chunk's explanations or n-best lists. It is divided by the whole multiples
# of _BASE_NBEST_SIZE in `nbest`.
_MAX_DETAILED_CHUNK_LENGTH = 100_000
_BASE_NBEST_SIZE = 10


def _split_block(block: str, min_length: int) -> Iterator[str]:
    """Yield substrings of `block` that end at the first line feed after `min_length` characters."""
    start = 0
    while start < len(block):
        end = block.find("\n", start + min_length) + 1 or len(block)
        yield block[start:end]
        start = end


def _format_json_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, check_circular=False, default=vars)
    for separator in "\x85\u2028\u2029":  # valid in JSON, but line terminators to some readers
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


def _format_candidate(line_index: int, candidate: Candidate) -> str:
    if isinstance(candidate, CandidateWithFeatures):
        return format_nbest_line(line_index, candidate.text, candidate.features, candidate.score)
    return f"{line_index + 1}\t{candidate.score:.3f}\t{candidate.text}"


class FormattedChunk(NamedTuple):
    """The command's output for a chunk of `line_count` input lines."""

    text: str
    line_count: int
    flagged_lines: list[int]  # the indices, within the chunk, of the lines that have findings


@dataclass(frozen=True)
class OutputFormat:
    """Selects the result for each text: by default its best translation, as plain text."""

    nbest: int | None = None  # an n-best list of this size
    features: bool = False  # with each candidate's feature values
    explain: bool = False  # an explanation
    as_json: bool = False  # JSON Lines, of explanations unless `nbest` is set

    def __post_init__(self) -> None:
        if self.features and self.nbest is None:
            raise TarjumaError("`features` requires `nbest`.")
        if self.explain and self.nbest is not None:
            raise TarjumaError("`explain` cannot be combined with `nbest`.")

    @property
    def is_plain(self) -> bool:
        """Whether the result is only the best translation."""
        return self == OutputFormat()

    def split_input(self, blocks: Iterable[str], chunk_length: int) -> Iterator[InputChunk]:
        """Yield `blocks` of complete lines in chunks of up to about `chunk_length` characters.

        In plain format a text is several lines with their terminators; otherwise it is one line.
        """
        if self.is_plain:
            return group_into_chunks(
                (_split_block(block, chunk_length) for block in blocks), chunk_length
            )
        max_length = _MAX_DETAILED_CHUNK_LENGTH // max(1, (self.nbest or 1) // _BASE_NBEST_SIZE)
        return group_into_chunks(map(split_lines, blocks), min(chunk_length, max_length))

    def translate_chunk(self, pipeline: Pipeline, chunk: InputChunk) -> Sequence[Any]:
        """Return the translation, n-best list or explanation of each text of `chunk`."""
        if self.nbest is not None:
            return pipeline.translate_nbest(chunk.texts, self.nbest, self.features)
        return pipeline.translate(chunk.texts) if self.is_plain else pipeline.explain(chunk.texts)

    def format_results(self, chunk: InputChunk, results: Sequence[Any]) -> str:
        """Return the command's output for `results`, which has one item per text of `chunk`."""
        if self.is_plain:
            return "".join(results)
        rows: Iterable[str]
        if self.nbest is None:
            rows = map(_format_json_line if self.as_json else str, results)
        elif self.as_json:
            pairs = zip(chunk.texts, results, strict=True)
            rows = (
                _format_json_line({"source": line, "candidates": candidates})
                for line, candidates in pairs
            )
        else:
            indexed_results = enumerate(results, chunk.start_index)
            rows = (
                _format_candidate(line_index, candidate)
                for line_index, candidates in indexed_results
                for candidate in candidates
            )
        return "\n".join(rows) + "\n"

    def translate_and_format(self, pipeline: Pipeline, chunk: InputChunk) -> FormattedChunk:
        """Return the command's output for `chunk`, translated by `pipeline`."""
        line_count, flagged_lines = 0, list[int]()
        if self.is_plain:
            translations = pipeline.translate_and_check(chunk.texts)
            for text, translation in zip(chunk.texts, translations, strict=True):
                flagged_lines += (line_count + index for index in translation.flagged_lines)
                line_count += text.count("\n")
            results: Sequence[Any] = [translation.text for translation in translations]
        else:
            results, line_count = self.translate_chunk(pipeline, chunk), len(chunk.texts)
            flagged_lines = [
                index
                for index, result in enumerate(results)
                if self.nbest is None and any(sentence.findings for sentence in result.sentences)
            ]
        return FormattedChunk(self.format_results(chunk, results), line_count, flagged_lines)
