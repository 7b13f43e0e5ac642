"""The result of `align_words`: the links of each line, and their output formats."""

import functools
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tarjuma.alignment.words.svg import render_alignment_svg
from tarjuma.evaluation.metrics.aer import (
    AlignmentScores,
    GoldAlignment,
    read_gold_alignments,
    score_alignments,
)
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.parallel.executor import split_into_shards
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.alignment_models.joint_training import MAX_ALIGNMENT_LENGTH
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide, extract_phrase_pairs
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH
from tarjuma.text.encoded_text import EncodedText

_TOKENS_PER_SHARD = 100_000


class WordAlignments(list[list[tuple[int, int]]]):
    """For each input line, its links as 0-based (source position, target position) pairs."""

    def __init__(self, source: EncodedText, target: EncodedText) -> None:
        super().__init__([] for _ in range(source.form_ids.row_count))
        self._texts = source, target
        self.gold: list[GoldAlignment] = []  # the reference links of the first lines, if any

    def set_links(self, line_indices: Array, links: Ragged) -> None:
        """Store the rows of `links` as the links of the lines at `line_indices`.

        Equal links share one tuple, which reduces memory use to an eighth.
        """
        self._aligned_lines = line_indices, links
        codes = Ragged(
            links.values[:, 0] * MAX_ALIGNMENT_LENGTH + links.values[:, 1], links.offsets
        )
        decode_link = functools.cache(lambda code: divmod(code, MAX_ALIGNMENT_LENGTH))
        for rows in split_into_shards(codes.lengths, _TOKENS_PER_SHARD):
            shard_codes, offsets = codes.slice(rows)
            shard_links = list(map(decode_link, shard_codes.tolist()))
            bounds = pairwise(offsets.tolist())
            for line_index, (start, end) in zip(line_indices[rows].tolist(), bounds, strict=True):
                self[line_index] = shard_links[start:end]

    def read_reference_links(self, path: FilePath | None) -> list[GoldAlignment]:
        """Return the links in `path`, validated against the sentence lengths; [] for no path."""
        lengths = (text.form_ids.lengths.tolist() for text in self._texts)
        return read_gold_alignments(path, list(zip(*lengths, strict=True))) if path else []

    def phrases(self, longest: int = 7) -> Iterator[tuple[int, str, str]]:
        """Yield (0-based line, source phrase, target phrase) for phrases of up to `longest` tokens.

        These are the phrase pairs that are consistent with the links (Koehn et al. 2003).
        """
        check_range("longest", longest, 1, MAX_PHRASE_LENGTH)
        line_indices, links = self._aligned_lines
        for rows in split_into_shards(
            self._texts[0].form_ids.lengths[line_indices], _TOKENS_PER_SHARD
        ):
            texts = [text.take(line_indices[rows]) for text in self._texts]
            source, target = (
                AlignedCorpusSide(text.form_ids, np.zeros_like(text.form_ids.values))
                for text in texts
            )
            source_tokens, target_tokens = (
                [text.surface_forms[form] for form in text.form_ids.values.tolist()]
                for text in texts
            )
            line_by_token = line_indices[rows][source.words.compute_row_indices()].tolist()
            phrase_pairs = extract_phrase_pairs(
                AlignedCorpus(source, target, links.slice(rows)), longest
            )
            for i, j, source_length, target_length, *_ in phrase_pairs.tolist():
                source_phrase = " ".join(source_tokens[i : i + source_length])
                yield (
                    line_by_token[i],
                    source_phrase,
                    " ".join(target_tokens[j : j + target_length]),
                )

    def tokens(self, line: int) -> list[list[str]]:
        """Return the source and target tokens that the links of the 0-based `line` refer to."""
        return [
            [text.surface_forms[form] for form in text.form_ids.get_row(line)]
            for text in self._texts
        ]

    def format_lines(self, with_tokens: bool = False) -> Iterator[str]:
        """Yield lines in Pharaoh format. `with_tokens` prepends a tab-separated column per side."""
        format_link = functools.cache("{0[0]}-{0[1]}".format)
        for line_index, links in enumerate(self):
            sides = self.tokens(line_index) if with_tokens else []
            columns = [" ".join("_".join(token.split()) for token in side) for side in sides]
            yield "\t".join([*columns, " ".join(map(format_link, links))]) + "\n"

    @property
    def scores(self) -> AlignmentScores | None:
        """The evaluation against `gold`, or None if there are no gold links."""
        return score_alignments(self, self.gold) if self.gold else None

    def svg(self, line: int = 0) -> str:
        """Return an SVG grid of the links of the 0-based `line`, with its gold links if any."""
        check_range("line", line, 0, len(self) - 1)
        source, target = self.tokens(line)
        return render_alignment_svg(source, target, self[line], *self.gold[line : line + 1])
