"""Accuracy and speed of character models, compared with Phonetisaurus on the same word pairs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import tarjuma
from benchmarks import recorded
from benchmarks.context import Context, measure_seconds, print_table
from benchmarks.peers import phonetisaurus, write_lines
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer

_NBEST_SIZE = 5


def _read_single_word_pairs(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in read_lines(path) if " " not in line]


def _find_monolingual_files(context: Context, code: str) -> list[Path]:
    patterns = f"parallel/mann-ki-baat/*/train.{code}", f"parallel/bible/train.{code}"
    return [path for pattern in patterns for path in sorted(context.data_directory.glob(pattern))]


def _format_times(job: str, peer_seconds: float | None, *durations: float) -> list[str]:
    if peer_seconds is None:
        return [job, "", *(f"{seconds:.3g} s" for seconds in durations)]
    cells = (f"{seconds:.3g} s ({peer_seconds / seconds:.1f}×)" for seconds in durations)
    return [job, f"{peer_seconds:.3g} s", *cells]


def _measure_dataset(
    context: Context, name: str, source: str, target: str
) -> tuple[list[str], list[list[str]]]:
    """Return the accuracy row and the timing rows of the dataset `name`."""
    prefix = context.data_directory / f"transliteration/{name}/{source}-{target}"
    pairs = _read_single_word_pairs(Path(f"{prefix}.train.tsv"))
    normalize, references = (
        get_tokenizer(get_language(target)).normalizer.normalize,
        defaultdict(set),
    )
    for word, spelling in _read_single_word_pairs(Path(f"{prefix}.test.tsv")):
        references[word].add(normalize(spelling))
    words, threads = list(references), context.threads
    model_path = context.work_directory / "transliterator"
    corpus = write_lines(context.work_directory / "pairs.tsv", map("\t".join, pairs))

    def format_accuracy(nbest_lists: Sequence[Sequence[str]]) -> str:
        def compute_top_k_accuracy(k: int) -> float:
            error_count = sum(
                gold.isdisjoint(map(normalize, candidates[:k]))
                for gold, candidates in zip(references.values(), nbest_lists, strict=True)
            )
            return 100 * (1 - error_count / len(words))

        return f"{compute_top_k_accuracy(1):.1f} ({compute_top_k_accuracy(_NBEST_SIZE):.1f})"

    def train_transliterator(**options):
        return tarjuma.train_transliterator(
            corpus, source, target, builtin=False, threads=threads, **options
        )

    def apply_model(model) -> list[list[str]]:
        nbest_lists = tarjuma.transliterate(
            words, source, target, model=model, nbest=_NBEST_SIZE, threads=threads
        )
        return [[candidate.text for candidate in candidates] for candidates in nbest_lists]

    if phonetisaurus.is_installed():
        directory = context.work_directory / f"phonetisaurus/{name}-{source}-{target}"
        peer = phonetisaurus.Phonetisaurus(directory, threads)
        peer_training_seconds = peer.train(pairs)
        peer_decoding_seconds, spellings = peer.apply(words, _NBEST_SIZE)
        peer_accuracy = format_accuracy(spellings)
    else:
        *accuracies, peer_training_seconds = recorded.PHONETISAURUS[name, source, target]
        peer_accuracy, peer_decoding_seconds = "{} ({})".format(*accuracies), None

    languages = f"--from={source}", f"--to={target}"
    command = "train-transliterator", corpus, *languages, "--no-builtin", "-o", model_path
    repeats = 1 if name == "dakshina" else 3
    training_durations = (
        context.measure_command(*command, repeats=repeats).seconds,
        measure_seconds(train_transliterator, repeats=repeats),
    )
    input_path = write_lines(context.work_directory / "input", words)
    command = "transliterate", input_path, "-m", model_path, f"--nbest={_NBEST_SIZE}"
    decoding_durations = (
        context.measure_command(*command).seconds,
        measure_seconds(apply_model, model_path),
    )
    label = f"`{name}` {source}-{target}"
    timing_rows = [
        _format_times(f"train on {len(pairs):,}", peer_training_seconds, *training_durations),
        _format_times(f"apply to {len(words):,}", peer_decoding_seconds, *decoding_durations),
    ]
    row = [label, peer_accuracy, format_accuracy(apply_model(model_path))]
    if name == "dakshina":  # its test words were not held out from the built-in models
        model = train_transliterator(words=_find_monolingual_files(context, target))
        row += ["", format_accuracy(apply_model(model))]
    else:
        row += [format_accuracy(apply_model(None)), ""]
    return row, [[label, *cells] for cells in timing_rows]


def run_benchmark(context: Context) -> None:
    if not phonetisaurus.is_installed():
        print("Phonetisaurus is not installed, so its recorded figures stand in.\n")
    results = [_measure_dataset(context, *dataset) for dataset in recorded.PHONETISAURUS]
    header = ["Top-1 (top-5)", "Phonetisaurus", "Same pairs", "Built in", "Same pairs, word list"]
    print_table(header, (accuracy_row for accuracy_row, _ in results))
    header = ["Set", "Job", "Phonetisaurus", "Command", "Python"]
    print_table(header, (row for _, timing_rows in results for row in timing_rows))
