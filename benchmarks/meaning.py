"""Negations that are lost or invented, counted by patterns that are independent of the decoder's.

The sentences in `benchmarks/data` are model-written, without sight of the rules. Quantities need a
reader, so their translations are written to the work directory (`--work`) for rating.
"""

import csv
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

import tarjuma
from benchmarks import recorded
from benchmarks.context import Context, print_table, train_model
from tarjuma.runtime.files import read_lines

_DATA_DIRECTORY = Path(__file__).with_name("data")
_BUILTIN_DIRECTIONS = ("ur", "hi"), ("pa", "hi"), ("hi", "pa"), ("pa", "ur")
_NEGATORS = {
    "en": r"not|\w+n['’]t|cannot|no|never|none|nobody|nothing|nowhere|neither|nor|without",
    "hi": r"नहीं|नही|न|ना|मत|बिना|बगैर|बग़ैर",
    "ur": r"نہیں|نہ|مت|بغیر|بنا(?= کسی)",
    "pa": r"ਨਹੀਂ|ਨਹੀ|ਨਾ|ਨਾਂਹ|ਮਤ|ਬਿਨਾਂ?|ਬਗੈਰ|ਬਗ਼ੈਰ",
    "bn": r"না|নেই|নয়|নন|নই|নও|নাই|ছাড়াই?|বিনা|\w+(?:ে|েন|য়|ই|ো|িনি)নি|(?:কর|পার|দেখ|শুন|বল)িনি",
}
_PATTERNS = {
    code: regex.compile(unicodedata.normalize("NFC", rf"(?i)\b(?:{pattern})\b"))
    for code, pattern in _NEGATORS.items()
}


def has_negator(text: str, code: str) -> bool:
    """Return whether `text`, in the language `code`, contains a negator."""
    return bool(_PATTERNS[code].search(unicodedata.normalize("NFC", text)))


def read_columns(name: str) -> dict[str, list[str]]:
    """Return the columns of the TSV file `name` in the data directory, by header."""
    header, *rows = csv.reader(read_lines(_DATA_DIRECTORY / name), "excel-tab")
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def count_polarity_errors(
    translator: tarjuma.Translator,
    sources: Sequence[str],
    references: Sequence[str],
    is_negative: bool,
) -> str:
    """Return "errors/pairs" over the pairs whose two sides both have the polarity `is_negative`."""
    selected = [
        source
        for source, reference in zip(sources, references, strict=True)
        if has_negator(source, translator.source) == is_negative
        and has_negator(reference, translator.target) == is_negative
    ]
    outputs = translator.translate(selected)
    error_count = sum(has_negator(output, translator.target) != is_negative for output in outputs)
    return f"{error_count}/{len(selected)}"


def _iter_translators(context: Context) -> Iterator[tuple[str, tarjuma.Translator]]:
    for source, target in recorded.MOSES_QUALITY:
        path = train_model(context, source, target, "default").path
        yield f"{source}-{target}", tarjuma.load(path)
    for source, target in _BUILTIN_DIRECTIONS:
        yield f"{source}-{target} built-in", tarjuma.load(source=source, target=target)


def _compute_row(context: Context, label: str, translator: tarjuma.Translator) -> list[str]:
    codes = translator.source, translator.target
    for name in ("negation.tsv", "quantities.tsv"):
        sources = read_columns(name)[translator.source]
        rows = map("{}\t{}\n".format, sources, translator.translate(sources), strict=True)
        (context.work_directory / f"{label} {name}").write_text("".join(rows), "utf-8")
    short_sentences = [read_columns("negation.tsv")[code] for code in codes]
    flores = [read_lines(f"{context.flores_prefix}.{code}") for code in codes]
    return [label] + [
        count_polarity_errors(translator, *sides, is_negative)
        for sides in (short_sentences, flores)
        for is_negative in (True, False)
    ]


def run_benchmark(context: Context) -> None:
    """Print the lost and invented negations of each direction."""
    header = ["Direction", "Short, lost", "Short, invented", "FLORES, lost", "FLORES, invented"]
    print_table(header, (_compute_row(context, *pair) for pair in _iter_translators(context)))
