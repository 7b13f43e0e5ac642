"""Lexicon induction: how often an English word's top translation is in a public dictionary."""

import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import tarjuma
from benchmarks.context import Context, print_table
from tarjuma.runtime.files import read_lines

TARGET_CODES = "hi", "ur", "pa", "bn"
_CONFIDENCE_BINS = 0, 0.2, 0.4, 0.6, 0.8  # lower bounds


def normalize_text(text: str) -> str:
    """Return `text` in NFC and lower case."""
    return unicodedata.normalize("NFC", text).lower()


def read_dictionary(data_directory: Path, code: str) -> dict[str, set[str]]:
    """Return the translations into `code` of each English word in the public dictionaries."""
    dictionary = defaultdict(set)
    for path in data_directory.glob(f"dictionary/*/en-{code}.tsv"):
        for source, target, *_ in (
            normalize_text(row).split("\t") for row in read_lines(path) if "\t" in row
        ):
            dictionary[source].add(target)
    return dict(dictionary)


def is_dev_word(word: str) -> bool:
    """Return whether `word` is in the half of English words used to fit weights and settings."""
    return zlib.crc32(word.encode()) % 2 == 0


def _format_percentage(hits: list[bool]) -> str:
    return f"{100 * sum(hits) / len(hits):.1f}"


def _iter_accuracy_rows(
    context: Context, hits_by_bin: defaultdict[float, list[bool]]
) -> Iterator[list[str]]:
    """Score the dictionary words with a count of at least 3, and fill `hits_by_bin`.

    A word without an entry counts as an error.
    """
    for code in TARGET_CODES:
        corpus = context.get_corpus_directory("en", code) / "train"
        dictionary = read_dictionary(context.data_directory, code)
        counts = Counter(re.findall("[a-z]+", " ".join(read_lines(f"{corpus}.en")).lower()))
        words = [word for word, count in counts.items() if count >= 3 and word in dictionary]
        entries = tarjuma.lexicon(corpus, "en", code, builtin=False, threads=context.threads)
        best = {normalize_text(entry.source): entry for entry in reversed(entries)}
        hits = {
            word: word in best and normalize_text(best[word].target) in dictionary[word]
            for word in words
        }
        for word in words:
            if word in best and not is_dev_word(word):
                bound = max(low for low in _CONFIDENCE_BINS if low <= best[word].confidence)
                hits_by_bin[bound].append(hits[word])
        halves = [
            [hits[word] for word in words if is_dev_word(word) == is_dev]
            for is_dev in (True, False)
        ]
        percentages = map(_format_percentage, [*halves, list(hits.values())])
        yield [f"en-{code}", f"{len(entries):,}", *percentages]


def run_benchmark(context: Context) -> None:
    hits_by_bin = defaultdict(list)
    header = ["Pair", "Entries", "Dev half", "Other half", "All"]
    print_table(header, _iter_accuracy_rows(context, hits_by_bin))
    rows = [[low, len(hits), _format_percentage(hits)] for low, hits in sorted(hits_by_bin.items())]
    print_table(["Confidence from", "Words of the other half", "Listed"], rows)
    corpus = context.get_corpus_directory("en", "hi") / "train"
    usages = {
        name: context.measure_command("lexicon", corpus, "--from=en", "--to=hi", f"--format={name}")
        for name in ("tsv", "xlsx", "tbx", "html")
    }
    rows = [
        [name, f"{usage.seconds:.1f} s", f"{usage.megabytes:.0f} MB"]
        for name, usage in usages.items()
    ]
    print_table(["en-hi as", "Time", "Memory"], rows)
