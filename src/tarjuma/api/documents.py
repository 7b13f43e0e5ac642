"""Translating a document, a directory of documents, or an HTML fragment."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from tarjuma.data.documents import directories, registry
from tarjuma.data.documents.segments import Document, SkipReason, extract_text
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.atomic_writes import check_output_path, write_bytes
from tarjuma.runtime.errors import TarjumaError, format_count
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath, get_display_name
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.text.findings import quote_excerpt
from tarjuma.text.language import get_language
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.translation.memory.store import list_model_files
from tarjuma.translation.source_language import detect_source_language
from tarjuma.translation.translator import Translator, as_text_list, load
lazy from tarjuma.data.documents.filters import html

_SKIP_DESCRIPTIONS = {
    SkipReason.CODE: "{} of code",
    SkipReason.MARKED: "{} marked as not to be translated",
    SkipReason.OTHER_LANGUAGE: "{} in another language, or typed in a legacy font",
    SkipReason.TRANSLATED: "{} already translated",
    SkipReason.HIDDEN: "{} of hidden or deleted text",
    SkipReason.FIELD: "{} of text that Word fills in, such as a date or a cross-reference",
    SkipReason.OBJECT: "{} of embedded content, such as a chart",
    SkipReason.DESCRIPTION: "{} of text that describes a picture",
    SkipReason.TANGLED: "{} whose markup could not be kept in a translation",
}
_MAX_LISTED_FILES, _MAX_LISTED_PASSAGES = 5, 3
_DETECTION_SAMPLE_CHARACTERS = 5000
_UNDETERMINED_LANGUAGE = "und"


@dataclass
class DocumentReport:
    """The result of `translate_document`. File names are relative to the input directory."""

    passages: int = 0  # the number of translated text units: paragraphs, cells, messages and so on
    skipped: Counter[str] = field(default_factory=Counter)  # untranslated fragments, by reason
    translated: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)  # files that are not documents
    left_out: list[str] = field(default_factory=list)  # hidden files, links and devices
    flagged: list[str] = field(default_factory=list)  # the distinct passages that have findings

    def __str__(self) -> str:
        file_count = f" in {format_count(len(self.translated), 'file')}" * (
            len(self.translated) != 1
        )
        lines = [f"Translated {format_count(self.passages, 'passage')}{file_count}."]
        for reason, count in self.skipped.items():
            description = _SKIP_DESCRIPTIONS[SkipReason[reason.upper()]]
            lines.append(f"Left alone: {description.format(format_count(count, 'piece'))}.")
        for label, names in (("Copied unchanged", self.copied), ("Left out", self.left_out)):
            if names:
                unlisted_count = len(names) - _MAX_LISTED_FILES
                suffix = f" and {unlisted_count:,} more" * (unlisted_count > 0)
                lines.append(f"{label}: {', '.join(names[:_MAX_LISTED_FILES])}{suffix}.")
        if flagged_count := len(self.flagged):
            excerpts = ", ".join(map(quote_excerpt, self.flagged[:_MAX_LISTED_PASSAGES]))
            lines.append(
                f"{format_count(flagged_count, 'passage')} may be mistranslated "
                f"({excerpts}{', ...' * (flagged_count > _MAX_LISTED_PASSAGES)}). "
                "`tarjuma check` lists the findings of text, PO and XLIFF files."
            )
        return "\n".join(lines)


def _create_document(name: str, translator: Translator) -> Document:
    return Document(name, translator.engine.source, translator.engine.target)


def _translate_file(
    path: FilePath,
    format: str,
    translator: Translator,
    report: DocumentReport,
    options: dict[str, Any],
) -> bytes:
    """Return the content of the translation of `path`, and add its counts to `report`."""
    document = _create_document(get_display_name(path), translator)
    serialize = registry.read_document(path, format, document)

    def translate_texts(texts: list[str]) -> list[str]:
        results = translator.translate_and_check(texts, document=document.name, **options)
        report.flagged += (
            StrippedText(text).plain_text.split("\n")[line_index]
            for text, result in zip(texts, results, strict=True)
            for line_index in result.flagged_lines
        )
        return [result.text for result in results]

    document.translate(translate_texts)
    content = serialize()
    report.passages += sum(unit.is_translated for unit in document.units)
    report.skipped += Counter(
        {reason.name.lower(): count for reason, count in document.skip_counts.items()}
    )
    return content


def detect_document_language(documents: Iterable[tuple[FilePath, str]], target: str) -> str:
    """Return the language code of `documents`, (path, format) pairs to translate into `target`."""
    sample = ""
    for path, format in documents:
        if path == STANDARD_INPUT:
            raise TarjumaError("Name the language of a document on standard input with `source`.")
        document = Document(
            get_display_name(path), get_language(_UNDETERMINED_LANGUAGE), get_language(target)
        )
        registry.read_document(path, format, document)
        sample += "\n".join(extract_text(unit.fragments) for unit in document.units) + "\n"
        if len(sample) > _DETECTION_SAMPLE_CHARACTERS:
            break
    return detect_source_language(sample, target)


def _select_documents(
    directory: Path, files: list[Path], only_format: str | None
) -> dict[Path, str]:
    """Return the format of each of the `files` of `directory` that is to be translated."""
    formats = {
        file: format
        for file in files
        if (format := registry.FORMAT_BY_EXTENSION.get(file.suffix.lower()))
        and only_format in (None, format)
        and not directories.is_machine_readable(file)
    }
    if not formats:
        extensions = ", ".join(registry.FORMAT_BY_EXTENSION)
        expected = f"{only_format} files" if only_format else f"files that end in {extensions}"
        raise TarjumaError(f"{directory} has no {expected}.")
    return formats


def _list_resource_files(model: FilePath | Translator | None, glossary: object) -> list[FilePath]:
    """Return the files of `model` and `glossary`, whose text a translation may contain."""
    glossary_items = [] if isinstance(glossary, Mapping) else as_list(glossary)
    paths: list[FilePath] = [item for item in glossary_items if isinstance(item, str | PathLike)]
    return (
        paths if model is None or isinstance(model, Translator) else paths + list_model_files(model)
    )


def translate_document(
    path: FilePath,
    model: FilePath | Translator | None = None,
    *,
    output: FilePath,
    source: str | None = None,
    target: str | None = None,
    format: str | None = None,
    **options: Any,
) -> DocumentReport:
    """Translate the file or directory `path` to `output`, keeping each file's format.

    Args:
        model: The model; by default the built-in one from `source` to `target`.
        source: For a built-in model; by default it is detected.
        format: The file's format, by default from its extension. In a directory, only files of
            this format are translated. Other files are copied.
        options: As for `translate`.

    Returns:
        What was translated, skipped, copied and excluded.
    """
    registry.check_file_formats(path, format, output)
    report, input_path, file_format = (
        DocumentReport(),
        Path(path),
        registry.detect_format(path, format),
    )
    if isinstance(options.get("glossary"), Iterator):
        options["glossary"] = list(options["glossary"])
    resource_files = _list_resource_files(model, options.get("glossary"))
    if is_directory := path != STANDARD_INPUT and input_path.is_dir():
        files, excluded_paths = directories.list_directory(input_path)
        formats = _select_documents(input_path, files, format)
        documents: list[tuple[FilePath, str]] = [
            (input_path / file, formats[file]) for file in formats
        ]
        directories.check_output_directory(Path(output), input_path, files)
    else:
        documents = [(path, file_format)]
        check_output_path(output, [path, *resource_files])
    if output == STANDARD_INPUT and (
        is_directory or (file_format == "docx" and sys.stdout.isatty())
    ):
        raise TarjumaError(
            f"Set `output` to a path for the translation of {get_display_name(path)}."
        )
    if model is None and target and not source:
        source = detect_document_language(documents, target)
    translator = load(model, source=source, target=target)
    permissions = translator.permissions & FilePermissions.from_paths(resource_files)
    if is_directory:
        report.left_out = [excluded_path.as_posix() for excluded_path in excluded_paths]
        with directories.write_directory(Path(output), input_path) as staging:
            for file in files:
                file_path = input_path / file
                if file in formats:
                    content = _translate_file(file_path, formats[file], translator, report, options)
                    with staging.create_file(file, permissions) as stream:
                        stream.write(content)
                else:
                    with file_path.open("rb") as original, staging.create_file(file) as stream:
                        shutil.copyfileobj(original, stream)
                (report.translated if file in formats else report.copied).append(file.as_posix())
    else:
        content = _translate_file(path, file_format, translator, report, options)
        report.translated.append(input_path.name)
        write_bytes(content, output, permissions & FilePermissions.from_paths([path]))
    return report


def translate_html(
    text: str | Iterable[str], model: FilePath | Translator | None = None, **options: Any
) -> Any:
    """Return the translation of the HTML fragment `text`; for a list, of each.

    No element or attribute is added. `model` and `options` are as for `translate`.
    """
    translator = load(model, source=options.pop("source", None), target=options.pop("target", None))
    document = _create_document("the HTML", translator)
    pages = [
        (page := html.HtmlExtractor(document), page.extract(fragment))
        for fragment in as_text_list(text)
    ]
    document.translate(lambda texts: translator.translate(texts, document=document.name, **options))
    for page, _ in pages:
        page.update_languages()
    translations = [str(markup) for _, markup in pages]
    return translations[0] if isinstance(text, str) else translations
