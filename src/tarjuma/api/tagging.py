"""The `tag`, `train-tagger` and `check-tags` commands."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tarjuma.data.corpus.cleaning import find_wrong_script_lines
from tarjuma.data.corpus.drop_report import list_dropped_pairs, log_dropped_pairs
from tarjuma.data.corpus.loader import CorpusSource, read_corpora
from tarjuma.linguistics.syntax.annotation import Annotation, TaggedCorpus
from tarjuma.linguistics.syntax.detailed_tagset import ChunkedWord, get_detailed_tagset
from tarjuma.linguistics.syntax.validation import TagDiagnostic, find_validation_errors
from tarjuma.linguistics.tagging.crf_training import TaggerSettings, train_crf_tagger
from tarjuma.linguistics.tagging.formats import (
    CONLLU,
    FORMATS,
    TaggedText,
    detect_tagged_format,
    parse_tagged_text,
    read_tagged_file,
)
from tarjuma.linguistics.tagging.grammar import convert_to_upos
from tarjuma.linguistics.tagging.tagger import MAX_TAGS, Tagger, load_tagger, require_builtin_tagger
from tarjuma.linguistics.tagging.tagsets import UPOS, UPOS_TAGSET_NAME, detect_tagset
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, check_choice, check_range, logger
from tarjuma.runtime.files import read_lines, split_lines
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.text.encoded_text import EncodedText, encode_lines
from tarjuma.text.language import Language, get_language
from tarjuma.text.scripts import format_wrong_script_hint
from tarjuma.text.sentence_splitter import split_sentences
from tarjuma.text.tokenizer import Token, get_tokenizer

PLAIN_TEXT_FORMAT = "text"
type TaggerSource = Tagger | FilePath | Iterable[Tagger | FilePath] | None


def _select_taggers(user_taggers: Sequence[Tagger], languages: Sequence[Language]) -> list[Tagger]:
    """Return for each of `languages` its tagger among `user_taggers`, or else the built-in one."""
    by_language = {tagger.language: tagger for tagger in user_taggers}
    if len(by_language) < len(user_taggers) or not set(by_language) <= set(languages):
        tagger_codes = ", ".join(tagger.language.code for tagger in user_taggers)
        text_codes = " and ".join(text_language.code for text_language in languages)
        raise TarjumaError(
            f"The taggers are for {tagger_codes}, and the text is in {text_codes}. "
            "Give at most one `model` for each language."
        )
    return [
        by_language.get(text_language) or require_builtin_tagger(text_language)
        for text_language in languages
    ]


def _encode_sentences(
    lines: Iterable[str], text_language: Language
) -> tuple[EncodedText, list[str]]:
    """Split `lines` into sentences, and return them encoded and as their original text."""
    sentence_texts = []

    def generate_sentences() -> Iterator[list[Token]]:
        for line in lines:
            tokens = get_tokenizer(text_language).tokenize(line)
            for span in split_sentences(line, tokens):
                sentence_texts.append(line[tokens[span.start].start : tokens[span.stop - 1].end])
                yield tokens[span.start : span.stop]

    return EncodedText.from_tokens(generate_sentences(), text_language), sentence_texts


def _build_annotation(
    text: EncodedText, sentence_texts: Sequence[str], tags: list[str], input_name: str
) -> Annotation:
    """Combine `text` with its `tags`, and map those to UPOS if their tagset is known."""
    if 2 * (is_wrong_script := find_wrong_script_lines(text)).sum() > np.count_nonzero(
        text.form_ids.lengths
    ):
        hint = format_wrong_script_hint(
            sentence_texts[int(is_wrong_script.argmax())], text.language
        )
        logger.warning("%s: %s.", input_name, hint)
    tagset = detect_tagset(tag_counts := Counter(tags), text.language)
    upos = (
        convert_to_upos(text, tags, tagset) if tagset.has_sufficient_coverage(tag_counts) else None
    )
    sentence_ids = range(1, len(sentence_texts) + 1)
    has_xpos = not set(tag_counts) <= set(UPOS)
    return Annotation(text, tags, upos, sentence_texts, sentence_ids, has_xpos)


def _apply_detailed_tagset(annotation: Annotation, tagset: str) -> Annotation:
    """Convert `annotation` to the language's detailed tagset if `tagset` names that."""
    rules, structure = get_detailed_tagset(annotation.text.language), annotation.structure
    if not rules or rules.name != tagset:
        return annotation
    if annotation.upos is None or not structure:
        raise TarjumaError(
            f'`tagset="{tagset}"` is derived from Universal POS tags, and the tags of this text '
            "have no mapping to those."
        )
    keys = map(
        annotation.text.normalized_forms.__getitem__, annotation.text.form_ids.values.tolist()
    )
    columns = annotation.upos, structure.chunk_ids, structure.chunk_types, structure.clause_ids
    words = list(
        map(ChunkedWord, keys, *(column.values.tolist() for column in columns), strict=True)
    )
    sentence_bounds = pairwise(annotation.upos.offsets.tolist())
    tags = [tag for start, end in sentence_bounds for tag in rules.tag(words[start:end])]
    labels = [f"{tag}+{suffix_tag}" if suffix_tag else tag for tag, suffix_tag, _ in tags]
    return replace(annotation, tags=labels, has_xpos=True, suffixes=[tag.suffix for tag in tags])


def _check_tagset(name: str, languages: Sequence[Language]) -> None:
    detailed_names = [rules.name for rules in map(get_detailed_tagset, languages) if rules]
    check_choice("tagset", name, (UPOS_TAGSET_NAME, *detailed_names))


def _compute_accuracy(annotation: Annotation, reference: TaggedText) -> float:
    """Return the percentage of correct tags. Different tagsets are compared as Universal POS."""
    reference_labels = [word.label for word in reference.iter_words()]
    text_language = annotation.text.language
    if not any(reference_labels):
        raise TarjumaError(f"{reference.name} has no tags to score against.")
    tagset = reference.resolve_tagset(text_language)
    if annotation.upos is None or tagset is detect_tagset(Counter(annotation.tags), text_language):
        label_pairs = zip(annotation.tags, reference_labels, strict=True)
        return 100 * float(np.mean([actual == expected for actual, expected in label_pairs]))
    return 100 * float(np.mean(annotation.upos.values == reference.to_upos(text_language).values))


def _tag_corpus(
    corpus_source: CorpusSource, languages: Sequence[Language], taggers: Sequence[Tagger],
    tagset: str, tokenized: bool, executor: Executor,
) -> TaggedCorpus:  # fmt: skip
    corpora, annotations = read_corpora(corpus_source, languages[0], languages[1]), []
    for corpus in corpora:
        log_dropped_pairs(list_dropped_pairs(corpus))
    sides = (
        [line for corpus in corpora for line in corpus.sources],
        [line for corpus in corpora for line in corpus.targets],
    )
    for text_language, tagger, lines in zip(languages, taggers, sides, strict=True):
        tracked_lines = executor.progress.track(f"Reading {text_language.name}", lines, len(lines))
        text = encode_lines(tracked_lines, text_language, tokenized)
        annotation = _build_annotation(
            text, lines, tagger.predict_labels(text, executor), corpora[0].name
        )
        annotations.append(_apply_detailed_tagset(annotation, tagset))
    return TaggedCorpus(*annotations)


def _read_input(text: str | os.PathLike[str] | Iterable[str]) -> tuple[list[str], str]:
    """Return the lines of `text`, and the name by which messages refer to it."""
    if isinstance(text, os.PathLike):
        return read_lines(path := os.fspath(text)), get_display_name(path)
    lines = split_lines(text) if isinstance(text, str) else list(text)
    if not all(isinstance(line, str) for line in lines):
        raise TarjumaError("`text` must be a string, a list of strings, or a Path.")
    return lines, "the text"


def _parse_input(
    lines: list[str], input_name: str, format: str | None, requires_tags: bool, column: str | None
) -> TaggedText | None:
    """Parse tagged `lines`, or return None for plain text.

    Unless `requires_tags`, text whose tags are in no known tagset is taken for plain text.
    """
    check_choice("input_format", format or PLAIN_TEXT_FORMAT, (PLAIN_TEXT_FORMAT, *FORMATS))
    format = format or detect_tagged_format(lines, allow_unknown_tags=requires_tags)
    if requires_tags or format not in (None, PLAIN_TEXT_FORMAT):
        return parse_tagged_text(lines, input_name, format, column)
    return None


def tag(
    text: str | os.PathLike[str] | CorpusSource,
    lang: str | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    model: TaggerSource = None,
    tagset: str = UPOS_TAGSET_NAME,
    input_format: str | None = None,
    tokenized: bool = False,
    lines: bool = False,
    keep_tags: bool = False,
    score: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Annotation | TaggedCorpus:
    """Find the parts of speech, chunks and clauses of `text`.

    Args:
        text: A string, a list of lines or a Path in `lang`; or a corpus in `source` and `target`.
        model: Taggers from `train_tagger`, at most one per language; else the built-in ones.
        tagset: "upos", or the name of the language's detailed tagset.
        input_format: "text" or a tagged format; by default it is detected.
        tokenized: Whether to split at spaces only, with each line as one sentence.
        lines: Whether each line is one sentence; otherwise plain text is split into sentences.
        keep_tags: Whether to use the input's tags, and run no tagger.
        score: Whether to set the result's `accuracy`, measured against the input's tags.

    Returns:
        The annotation of the text, or of both sides of the corpus.
    """
    if bool(source) != bool(target) or (source and (lang or input_format or keep_tags or score)):
        raise TarjumaError(
            "For a corpus, give both `source` and `target`. "
            "`lang`, `input_format`, `keep_tags` and `score` are for a single text."
        )
    user_taggers = [
        item if isinstance(item, Tagger) else load_tagger(item) for item in as_list(model)
    ]
    if source and target:
        languages = [get_language(source), get_language(target)]
        _check_tagset(tagset, languages)
        taggers = _select_taggers(user_taggers, languages)
        with open_executor(threads, progress) as executor:
            return _tag_corpus(text, languages, taggers, tagset, tokenized, executor)
    if keep_tags and (model or score):
        raise TarjumaError("`keep_tags=True` runs no tagger. Omit `model` and `score`.")
    if not lang and not user_taggers:
        raise TarjumaError("Name the language with `lang`, or give a tagger as `model`.")
    text_language = get_language(lang) if lang else user_taggers[0].language
    _check_tagset(tagset, [text_language])
    tagger = None if keep_tags else _select_taggers(user_taggers, [text_language])[0]
    input_lines, input_name = _read_input(text)  # type: ignore[arg-type]
    uses_xpos = tagger and (tagset != UPOS_TAGSET_NAME or not set(tagger.tags) <= set(UPOS))
    column = "xpos" if uses_xpos else None
    tagged_input = _parse_input(input_lines, input_name, input_format, keep_tags or score, column)
    with open_executor(threads, progress) as executor:
        if tagged_input:
            annotation = _annotate_tagged_text(
                tagged_input, input_lines, text_language, tagger, executor
            )
        else:
            assert tagger
            tracked_lines = executor.progress.track("Reading", input_lines, len(input_lines))
            if lines or tokenized:
                encoded_text = encode_lines(tracked_lines, text_language, tokenized)
                sentence_texts = input_lines
            else:
                encoded_text, sentence_texts = _encode_sentences(tracked_lines, text_language)
            tags = tagger.predict_labels(encoded_text, executor)
            annotation = _build_annotation(encoded_text, sentence_texts, tags, input_name)
    annotation = _apply_detailed_tagset(annotation, tagset)
    if tagged_input and score:
        return replace(annotation, accuracy=_compute_accuracy(annotation, tagged_input))
    return annotation


def _annotate_tagged_text(
    tagged_text: TaggedText, lines: list[str], text_language: Language, tagger: Tagger | None,
    executor: Executor,
) -> Annotation:  # fmt: skip
    """Annotate the tokens of `tagged_text`, parsed from `lines`. With no `tagger`, tags stay."""
    text = tagged_text.encode(text_language)
    tags = tagger.predict_labels(text, executor) if tagger else tagged_text.get_labels()
    sentence_texts = [" ".join(word.text for word in words) for words in tagged_text.sentences]
    is_conllu = tagged_text.format == CONLLU
    original = (
        (lines, [word.line_number for word in tagged_text.iter_words()]) if is_conllu else None
    )
    annotation = _build_annotation(text, sentence_texts, tags, tagged_text.name)
    return replace(annotation, sentence_numbers=tagged_text.sentence_numbers, conllu_input=original)


def train_tagger(
    files: FilePath | Iterable[FilePath],
    lang: str,
    *,
    input_format: str | None = None,
    column: str | None = None,
    rounds: int = TaggerSettings.rounds,
    progress: Progress | None = None,
) -> Tagger:
    """Return a tagger for `lang`, trained for `rounds` epochs on `files` in any tagset.

    `input_format`, and the `column` of CoNLL-U ("upos" or "xpos"), are detected by default.
    A suffix tag and its word's tag are learned as one label.
    """
    check_range("rounds", rounds, 1, 100)
    text_language = get_language(lang)
    paths = as_list(files)
    texts = [read_tagged_file(path, input_format, column) for path in paths]
    labels = [label for text in texts for label in text.get_labels()]
    label_ids = {label: label_id for label_id, label in enumerate(sorted(set(labels)))}
    if not 2 <= len(label_ids) <= MAX_TAGS:
        raise TarjumaError(
            f"{' and '.join(text.name for text in texts) or 'No file'}: a tagger needs 2 to "
            f"{MAX_TAGS} different tags, not {len(label_ids):,}. "
            "Check `input_format` and `column`."
        )
    allowed_mask = np.eye(len(label_ids), dtype=bool)[list(map(label_ids.__getitem__, labels))]
    text = EncodedText.join([text.encode(text_language) for text in texts])
    with open_executor(1, progress) as executor:
        tagger = train_crf_tagger(
            text, list(label_ids), allowed_mask, TaggerSettings(rounds), executor
        )
    tagger.permissions = FilePermissions.from_paths(paths)
    return tagger


def check_tags(
    file: FilePath,
    lang: str,
    *,
    tagset: str | None = None,
    input_format: str | None = None,
    column: str | None = None,
) -> list[TagDiagnostic]:
    """Return the format and annotation errors of a tagged `file` in `lang`, in line order.

    `tagset`, `input_format` and the `column` of CoNLL-U are detected by default.
    """
    text_language, errors = get_language(lang), list[TagDiagnostic]()
    column = column or (None if tagset in (None, UPOS_TAGSET_NAME) else "xpos")
    tagged_text = parse_tagged_text(
        read_lines(file),
        get_display_name(file),
        input_format,
        column,
        lambda line_number, message: errors.append(TagDiagnostic(line_number, message)),
    )
    errors += find_validation_errors(
        tagged_text, text_language, tagged_text.resolve_tagset(text_language, tagset)
    )
    return sorted(errors, key=lambda error: error.line)
