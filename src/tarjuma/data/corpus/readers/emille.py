"""Reads the EMILLE corpus (Baker et al. 2002): SGML documents in the Corpus Encoding Standard."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.text.html_entities import unescape_html
from tarjuma.text.language import Language
from tarjuma.text.scripts import has_script_letters

_HEADER_END = re.compile(r"</cesHeader\s*>", re.I)
_BLOCK_TAG = re.compile(r"</?(?:p|head|div\d?|list|item|caption|note|row|cell)\b[^<>]*+>", re.I)
_SENTENCE_TAG = re.compile(r"</?s\b[^<>]*+>", re.I)
_TAG = re.compile(r"<[/!?A-Za-z][^<>]*+>")
_SAMPLE_WORDS = 500


class DocumentPair(NamedTuple):
    """A document and its translation, each as a list of paragraphs."""

    name: str
    source: list[str]
    target: list[str]


type DocumentAligner = Callable[[Sequence[DocumentPair]], Sequence[Sequence[tuple[str, str]]]]
"""Returns the sentence pairs of each document pair. An unaligned sentence has an empty side."""


def _extract_paragraphs(markup: str) -> list[str]:
    blocks = _BLOCK_TAG.split(_HEADER_END.split(markup, maxsplit=1)[-1])
    texts = (unescape_html(_TAG.sub("", _SENTENCE_TAG.sub(" ", block))) for block in blocks)
    return [" ".join(text.split()) for text in texts if text.strip()]


def _matches_script(paragraphs: list[str], language: Language) -> bool:
    words = " ".join(paragraphs).split()
    sample = words[:: max(1, len(words) // _SAMPLE_WORDS)]
    return 2 * sum(has_script_letters(word, language) for word in sample) > len(sample)


def pair_documents(
    files: Sequence[InputFile], source: Language, target: Language
) -> list[DocumentPair]:
    """Return each `source` document of `files` with its `target` translation.

    The script determines a document's language. Documents are paired by the file name after its
    language prefix, as in `urd-w-legal.txt`.
    """
    languages = source, target
    documents: tuple[dict[str, tuple[str, list[str]]], ...] = ({}, {})  # per side
    for file in files:
        paragraphs = _extract_paragraphs(file.read_text())
        code, _, name = Path(file.base_name).stem.partition("-")
        sides = [side for side in (0, 1) if _matches_script(paragraphs, languages[side])]
        if len(sides) == 2:
            sides = [side for side in (0, 1) if languages[side].matches_name(code)]
        for side in sides[:1]:
            key = name or code
            documents[side][file.name if key in documents[side] else key] = file.name, paragraphs
    sources, targets = documents
    if len(files) == 2 and len(sources) == len(targets) == 1:
        targets = dict(zip(sources, targets.values(), strict=True))
    pairs = [
        DocumentPair(f"{name} and {targets[key][0]}", paragraphs, targets[key][1])
        for key, (name, paragraphs) in sources.items()
        if key in targets
    ]
    if not pairs:
        raise TarjumaError(
            f"{files[0].name}: found no {source.name} document with its {target.name} "
            "translation. Give both, with the same name after the language, as in "
            "eng-w-legal.txt and urd-w-legal.txt."
        )
    all_documents = {**sources, **targets}
    if unpaired := [all_documents[key][0] for key in sorted(sources.keys() ^ targets.keys())]:
        document_count = format_count(len(unpaired), "document")
        logger.warning("Skipped %s with no translation, such as %s.", document_count, unpaired[0])
    return pairs
