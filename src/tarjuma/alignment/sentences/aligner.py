"""The sentence aligner's entry point: from lines of text to scored beads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import regex

from tarjuma.alignment.sentences.forward_backward import BeadPath
from tarjuma.alignment.sentences.length_model import SentenceLengths, measure_sentences
from tarjuma.alignment.sentences.lexical_model import StemmedSentences, stem_sentences
from tarjuma.alignment.sentences.training import find_bead_paths
from tarjuma.runtime.arrays import compute_offsets
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import Language
from tarjuma.text.sentence_splitter import count_list_marker_tokens, split_sentences
from tarjuma.text.tokenizer import get_tokenizer

_VISIBLE_PATTERN = regex.compile(r"[^\s\x1c-\x1f\p{Default_Ignorable_Code_Point}]")


class Bead(NamedTuple):
    """Sentences that translate each other. For an unmatched sentence, the other side is empty."""

    source: str
    target: str
    score: float  # the posterior probability of exactly this bead
    source_lines: tuple[int, ...]  # 1-based numbers of the input lines that it comes from
    target_lines: tuple[int, ...]
    document: str = ""


class _DocumentSentence(NamedTuple):
    text: str
    line_number: int
    ends_paragraph: bool


def _extract_sentences(
    lines: Sequence[str], language: Language, split: bool
) -> Iterator[_DocumentSentence]:
    tokenizer = get_tokenizer(language)
    for line_number, line in enumerate(lines, 1):
        if not _VISIBLE_PATTERN.search(line):
            continue
        if not split:
            yield _DocumentSentence(" ".join(line.split()), line_number, False)
        else:
            tokens = tokenizer.tokenize(line)
            marker_end = count_list_marker_tokens(line, tokens)
            ends = [span.stop for span in split_sentences(line, tokens) if span.stop != marker_end]
            for start, end in pairwise([0, *ends]):
                text = line[tokens[start].start : tokens[end - 1].end]
                if _VISIBLE_PATTERN.search(text):
                    yield _DocumentSentence(" ".join(text.split()), line_number, end == len(tokens))


def _encode_documents(
    documents: Iterable[list[_DocumentSentence]], language: Language
) -> tuple[StemmedSentences, SentenceLengths]:
    texts, _, paragraph_ends = zip(*chain.from_iterable(documents), strict=True)
    text = encode_lines(texts, language)
    return stem_sentences(text), measure_sentences(text, np.array(paragraph_ends))


def _build_bead(
    sources: Sequence[_DocumentSentence], targets: Sequence[_DocumentSentence], score: float
) -> Bead:
    return Bead(
        " ".join([sentence.text for sentence in sources]),
        " ".join([sentence.text for sentence in targets]),
        round(score, 3),
        tuple(dict.fromkeys(sentence.line_number for sentence in sources)),
        tuple(dict.fromkeys(sentence.line_number for sentence in targets)),
    )


def align_documents(
    documents: Sequence[Sequence[Sequence[str]]],
    source: Language,
    target: Language,
    executor: Executor,
    split: bool = True,
) -> list[list[Bead]]:
    """Return the beads of each (source lines, target lines) pair in `documents`.

    A document's beads contain all of its text exactly once, in order. A line is a paragraph if
    `split` is true, and a sentence otherwise. Pass all documents in one call: the lexical model
    is trained on them jointly.
    """
    sentences = [
        [
            list(_extract_sentences(*side, split))
            for side in zip(document, (source, target), strict=True)
        ]
        for document in executor.progress.track("Reading", documents, len(documents))
    ]
    two_sided_documents = list(filter(all, sentences))
    paths: Iterator[BeadPath] = iter([])
    if two_sided_documents:
        sides = list(zip(*two_sided_documents, strict=True))
        stems, lengths = zip(
            *map(_encode_documents, sides, (source, target), strict=True), strict=True
        )
        side_offsets = [compute_offsets(list(map(len, side))).tolist() for side in sides]
        side_ranges = (map(range, offsets, offsets[1:], strict=False) for offsets in side_offsets)
        document_ranges = list(zip(*side_ranges, strict=True))
        paths = iter(find_bead_paths(list(stems), list(lengths), document_ranges, executor))
    document_beads = []
    for sources, targets in sentences:
        if sources and targets:
            path = next(paths)
            scored_spans = zip(path.spans.tolist(), path.posteriors.tolist(), strict=True)
            beads = [
                _build_bead(sources[slice(*source_span)], targets[slice(*target_span)], score)
                for (source_span, target_span), score in scored_spans
            ]
        else:
            beads = [_build_bead([sentence], [], 1.0) for sentence in sources]
            beads += [_build_bead([], [sentence], 1.0) for sentence in targets]
        document_beads.append(beads)
    return document_beads
