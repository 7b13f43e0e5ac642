"""`tarjuma check`: recall of seeded errors planted in FLORES' references, and false alarms.

The word lists below decide where errors go, independently of the checker's language data.
"""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import regex

import tarjuma
from benchmarks.context import Context, print_table
from tarjuma.runtime.files import read_lines

LANGUAGES = "en", "hi", "ur", "pa", "bn"
_MAX_ERRORS_PER_KIND = 100  # in each direction
# Each row has one word per language, in the order of LANGUAGES.
_NEGATORS = ["not नहीं نہیں ਨਹੀਂ না"]
_NUMBER_WORDS = [
    "three तीन تین ਤਿੰਨ তিন", "four चार چار ਚਾਰ চার", "five पांच پانچ ਪੰਜ পাঁচ",
    "six छह چھ ਛੇ ছয়", "seven सात سات ਸੱਤ সাত", "eight आठ آٹھ ਅੱਠ আট", "ten दस دس ਦਸ দশ",
]  # fmt: skip
_SCALES = [
    "thousand हज़ार ہزار ਹਜ਼ਾਰ হাজার", "million मिलियन ملین ਮਿਲੀਅਨ মিলিয়ন",
    "billion बिलियन بلین ਬਿਲੀਅਨ বিলিয়ন", "lakh लाख لاکھ ਲੱਖ লক্ষ", "crore करोड़ کروڑ ਕਰੋੜ কোটি",
]  # fmt: skip
_UNITS = [
    "km किलोमीटर کلومیٹر ਕਿਲੋਮੀਟਰ কিলোমিটার", "miles मील میل ਮੀਲ মাইল", "meters मीटर میٹر ਮੀਟਰ মিটার",
    "hours घंटे گھنٹے ਘੰਟੇ ঘন্টা", "minutes मिनट منٹ ਮਿੰਟ মিনিট", "years साल سال ਸਾਲ বছর",
    "days दिन دن ਦਿਨ দিন",
]  # fmt: skip
_TERMS = [
    "government सरकार حکومت ਸਰਕਾਰ সরকার", "police पुलिस پولیس ਪੁਲਿਸ পুলিশ", "water पानी پانی ਪਾਣੀ জল",
    "city शहर شہر ਸ਼ਹਿਰ শহর", "country देश ملک ਦੇਸ਼ দেশ", "language भाषा زبان ਭਾਸ਼ਾ ভাষা",
]  # fmt: skip
_RANGE = re.compile(r"(?<![\d.,:/-])(\d+)( ?[-–] ?| (?:to|से|سے|ਤੋਂ|থেকে) )(\d+)(?![.,:/-]?\d)")
_ENGLISH_AUXILIARY = re.compile(r"\b(is|are|was|were|will|can|should|has been)\b")


class Case(NamedTuple):
    """A sentence pair, and the source of randomness for its error."""

    source_text: str
    target_text: str
    source: str
    target: str
    rng: random.Random


type Planter = Callable[[Case], tuple[str, str] | None]
"""Returns the source and the erroneous translation, or None if the pair has no site for it."""


def _list_words(rows: list[str], language: str) -> list[str]:
    return [unicodedata.normalize("NFC", row.split()[LANGUAGES.index(language)]) for row in rows]


def _find_word(word: str, text: str, prefix: str = "") -> regex.Match[str] | None:
    return regex.search(rf"(?<={prefix})(?<![\w-]){word}(?![\w-])", text)


def _splice(text: str, match: re.Match[str] | regex.Match[str], replacement: str) -> str:
    return text[: match.start()] + replacement + text[match.end() :]


def _replace_word(rows: list[str], prefix: str = "", must_be_in_source: bool = True) -> Planter:
    """Return a planter that replaces a word of `rows` that follows the pattern `prefix`."""

    def plant(case: Case) -> tuple[str, str] | None:
        words = _list_words(rows, case.target)
        for source_word, word in zip(_list_words(rows, case.source), words, strict=True):
            match = _find_word(word, case.target_text, prefix)
            if match and (not must_be_in_source or _find_word(source_word, case.source_text)):
                replacement = case.rng.choice([other for other in words if other != word] or [""])
                return case.source_text, _splice(case.target_text, match, replacement)
        return None

    return plant


def _insert_negator(case: Case) -> tuple[str, str] | None:
    (negator,), text = _list_words(_NEGATORS, case.target), case.target_text
    if _find_word(negator, text):
        return None
    if case.target == "en":
        match = _ENGLISH_AUXILIARY.search(text)
    else:  # after the final verb in Bangla, and before it in the others
        match = re.search(r"[^\s।](?=।$)" if case.target == "bn" else r"\S(?= \S+[।۔]$)", text)
    return match and (case.source_text, _splice(text, match, f"{match[0]} {negator}"))


def _change_digit(case: Case) -> tuple[str, str] | None:
    if not (matches := list(re.finditer(r"\d", case.target_text))):
        return None
    match = case.rng.choice(matches)
    digit = case.rng.choice([value for value in range(1, 10) if value != int(match[0])])
    replacement = chr(ord(match[0]) - int(match[0]) + digit)
    return case.source_text, _splice(case.target_text, match, replacement)


def _swap_range_ends(case: Case) -> tuple[str, str] | None:
    match = _RANGE.search(case.target_text)
    if not match or int(match[1]) == int(match[3]):
        return None
    return case.source_text, _splice(case.target_text, match, match.expand(r"\3\2\1"))


def _lose_placeholder(case: Case) -> tuple[str, str]:
    words = case.source_text.split()
    placeholder = case.rng.choice(["%s", "%1$d", "{name}", "{0}", "{{count}}", "%(user)s", "$HOME"])
    words.insert(case.rng.randrange(len(words)), placeholder)
    return " ".join(words), case.target_text


def _lose_tag(case: Case) -> tuple[str, str]:
    tags = case.rng.choice([("<b>", "</b>"), ('<a href="/x">', "</a>"), ('<g id="1">', "</g>")])

    def wrap_word(text: str, start_tag: str, end_tag: str) -> str:
        words = text.split()
        index = case.rng.randrange(len(words))
        return " ".join([*words[:index], start_tag + words[index] + end_tag, *words[index + 1 :]])

    remaining_tags = case.rng.choice([("", ""), (tags[0], ""), ("", tags[1])])
    return wrap_word(case.source_text, *tags), wrap_word(case.target_text, *remaining_tags)


def _truncate_target(case: Case) -> tuple[str, str]:
    """Keep the first 30% to 70% of the words."""
    words = case.target_text.split()
    return case.source_text, " ".join(words[: round(len(words) * case.rng.uniform(0.3, 0.7))])


# By error kind: the check that must report it, and its planter.
_PLANTERS: dict[str, tuple[str, Planter]] = {
    "Negator deleted": ("polarity", _replace_word(_NEGATORS)),
    "Negator inserted": ("polarity", _insert_negator),
    "Digit": ("quantity", _change_digit),
    "Number word": ("quantity", _replace_word(_NUMBER_WORDS)),
    "Scale": ("quantity", _replace_word(_SCALES, r"\d ", must_be_in_source=False)),
    "Unit": ("quantity", _replace_word(_UNITS, r"\d ", must_be_in_source=False)),
    "Range ends": ("quantity", _swap_range_ends),
    "Placeholder": ("placeholder", _lose_placeholder),
    "Tag": ("tag", _lose_tag),
    "Truncated": ("omitted", _truncate_target),
    "Untranslated": ("untranslated", lambda case: (case.source_text, case.source_text)),
    "Term": ("glossary", _replace_word(_TERMS)),
}


class PlantedError(NamedTuple):
    kind: str
    source_text: str
    target_text: str
    is_found: bool


def plant_errors(pairs: list[tuple[str, str]], source: str, target: str) -> Iterator[PlantedError]:
    """An error is found only if its own check has a finding that the original pair lacks."""
    glossary = dict(zip(_list_words(_TERMS, source), _list_words(_TERMS, target), strict=True))
    for kind, (check_name, plant) in _PLANTERS.items():
        rng = random.Random(f"{source} {target} {kind}")
        cases = [
            (pair, planted_pair)
            for pair in rng.sample(pairs, len(pairs))
            if (planted_pair := plant(Case(*pair, source, target, rng)))
        ]
        options = {"glossary": glossary} if check_name == "glossary" else {}
        for versions in cases[:_MAX_ERRORS_PER_KIND]:
            before, after = (
                set(tarjuma.check([pair], source=source, target=target, **options))
                for pair in versions
            )
            is_found = any(finding.check == check_name for finding in after - before)
            yield PlantedError(kind, *versions[1], is_found)


def read_pairs(prefix: Path, source: str, target: str) -> list[tuple[str, str]]:
    """Return the sentence pairs of the corpus at `prefix`, in NFC."""
    sources, targets = (
        [unicodedata.normalize("NFC", line) for line in read_lines(f"{prefix}.{language}")]
        for language in (source, target)
    )
    return list(zip(sources, targets, strict=True))


def print_accuracy(prefix: Path) -> None:
    """Print recall and false alarms on the corpus at `prefix` by direction, then recall by kind."""
    planted_counts, found_counts, alarm_rates = Counter[str](), Counter[str](), []

    def iter_rows() -> Iterator[list[str]]:
        for source, target in permutations(LANGUAGES, 2):
            pairs = read_pairs(prefix, source, target)
            findings = tarjuma.check(pairs, source=source, target=target)
            alarm_rates.append(len({finding.line for finding in findings}) / len(pairs))
            errors = list(plant_errors(pairs, source, target))
            planted_counts.update(error.kind for error in errors)
            found_counts.update(found_kinds := [error.kind for error in errors if error.is_found])
            recall = len(found_kinds) / len(errors)
            yield [f"{source}-{target}", len(errors), f"{recall:.1%}", f"{alarm_rates[-1]:.1%}"]
        recall = found_counts.total() / planted_counts.total()
        mean_alarm_rate = sum(alarm_rates) / len(alarm_rates)
        yield ["All", planted_counts.total(), f"{recall:.1%}", f"{mean_alarm_rate:.1%}"]

    print_table(["Direction", "Planted", "Found", "Reference lines flagged"], iter_rows())
    print_table(
        ["Error", "Planted", "Found"],
        (
            [kind, total, f"{found_counts[kind] / total:.1%}"]
            for kind, total in planted_counts.items()
        ),
    )


def run_benchmark(context: Context) -> None:
    print_accuracy(context.flores_prefix)
