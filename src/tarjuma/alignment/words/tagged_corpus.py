"""Builds the tagged sides of a corpus, from the user's tags or those of the built-in taggers."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tarjuma.alignment.words.tagged_text import TaggedSide
from tarjuma.data.corpus.loader import CorpusSource, expand_corpus_paths
from tarjuma.linguistics.tagging.formats import (
    CONLLU,
    NUMBERED,
    TaggedText,
    detect_tagged_format,
    parse_tagged_text,
)
from tarjuma.linguistics.tagging.grammar import convert_to_upos
from tarjuma.linguistics.tagging.tagsets import UPOS, load_tagsets
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.files import read_lines
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language


def build_side_from_builtin_tags(text: EncodedText, tags: Ragged | None) -> TaggedSide:
    """Return `text` with the built-in tagger's UPOS `tags`. Raise TarjumaError if they are None."""
    if tags is None:
        raise TarjumaError(
            f"There is no built-in tagger for {text.language.name}. "
            "Tag both sides first, and pass `tagged=True`."
        )
    return TaggedSide(text, tags.values, tags.values, UPOS, np.zeros(len(tags.values), np.int32))


def build_side_from_user_tags(
    tagged: TaggedText, language: Language, tagset_name: str | None
) -> TaggedSide:
    """Return the side for the user's `tagged` text. If `tagset_name` is None, detect the tagset.

    Raise TarjumaError if too many of the tags are not in the tagset.
    """
    text, labels = tagged.encode(language), tagged.get_labels()
    tagset = tagged.resolve_tagset(language, tagset_name)
    tag_counts = Counter(word.tag for word in tagged.iter_words())
    if not tagset.has_sufficient_coverage(tag_counts):
        expected = f'`tagset="{tagset_name}"`' if tagset_name else "any known tagset"
        raise TarjumaError(
            f"{tagged.name}: the {language.name} tags do not match {expected}. "
            f"Use one of {', '.join(load_tagsets())}."
        )
    if unknown_tags := [tag for tag in tag_counts if not tagset.has_tag(tag)]:
        examples = ", ".join(unknown_tags[:5])
        logger.warning(
            "%s: tagset %s does not define %s; read as X.", tagged.name, tagset.name, examples
        )
    tag_ids = {tag: index for index, tag in enumerate(tag_counts)}
    tags, line_numbers = (
        np.array([(tag_ids[word.tag], word.line_number) for word in tagged.iter_words()], np.int32)
        .reshape(-1, 2)
        .T
    )
    tag_names = ["" if tag in tagset.suffix_tags else tag for tag in tag_ids]
    upos = convert_to_upos(text, labels, tagset).values
    return TaggedSide(text, upos, tags, tag_names, line_numbers * (tagged.format == NUMBERED))


def _match_sentence_order(source: TaggedText, target: TaggedText) -> list[TaggedText]:
    """Return both texts, with the sentences of `target` in the order of those of `source`."""
    targets_by_id = dict(zip(target.sentence_numbers, target.sentences, strict=True))
    if source.format == target.format == NUMBERED:
        if unpaired_ids := set(source.sentence_numbers) ^ set(target.sentence_numbers):
            raise TarjumaError(
                f"Sentence {min(unpaired_ids)} is in only one of {source.name} and {target.name}. "
                "Add it to the other file, or remove it."
            )
        ordered_targets = [targets_by_id[sentence_id] for sentence_id in source.sentence_numbers]
        return [source, TaggedText(target.name, NUMBERED, ordered_targets, source.sentence_numbers)]
    if len(source.sentences) != len(targets_by_id):
        raise TarjumaError(
            f"{source.name} has {format_count(len(source.sentences), 'sentence')} "
            f"but {target.name} has "
            f"{len(targets_by_id):,}. The counts must be equal; tag plain text with "
            "`tarjuma tag --lines`."
        )
    return [source, target]


def read_tagged_files(corpus: CorpusSource, languages: Sequence[Language]) -> list[TaggedText]:
    """Return both sides of `corpus`, in the order of `languages`.

    Return [] unless it is two files, at least one in a multi-line format (CoNLL-U or numbered).
    """
    paths = [item for item in as_list(corpus) if isinstance(item, str | os.PathLike)]
    files = [Path(file) for file in expand_corpus_paths(paths, *languages) if Path(file).is_file()]
    if len(files) != 2:
        return []
    file_extensions = [[suffix[1:] for suffix in file.suffixes] for file in files]
    if all(
        any(map(language.matches_name, extensions))
        for language, extensions in zip(languages[::-1], file_extensions, strict=True)
    ):
        files = files if languages[0] is languages[1] else files[::-1]
    texts = list(map(read_lines, files))
    if not {CONLLU, NUMBERED} & set(map(detect_tagged_format, texts)):
        return []
    return _match_sentence_order(*map(parse_tagged_text, texts, map(str, files), strict=True))
