"""The language model, IBM models and decoder, compared with KenLM, MGIZA and Moses2."""

import re
from pathlib import Path
from statistics import mean

import tarjuma
from benchmarks import recorded
from benchmarks.alignment import measure_aligner, prepare_gold_corpus
from benchmarks.context import (
    Context,
    compute_score,
    measure_seconds,
    print_table,
    train_model,
    translate_test_set,
)
from benchmarks.peers import find_executable, moses, require_executable, run_command, write_lines
from tarjuma.runtime.files import read_lines

_BEAM_SIZES = (50, 70, 100, 130, 160, 200, 250, 300, 500)
_MODEL_SCORE_TOLERANCE = 0.01  # of the mean over sentences


def _query_kenlm(context: Context, model: Path, text_path: Path) -> tuple[list[float], float]:
    """Return KenLM's log10 probability of each line of `text_path`, and the perplexity."""
    command = f"{require_executable('MOSES_DIR', 'bin/query')} -v sentence {model} < {text_path}"
    output = context.work_directory / "scores"
    run_command(["sh", "-c", command], context.work_directory / "log", 1, output)
    rows = [line.split() for line in read_lines(output)]
    log_probabilities = [float(row[1]) for row in rows if row[0] == "Total:"]
    token_count = sum(len(line.split(" ")) + 1 for line in read_lines(text_path))
    return log_probabilities, 10 ** (-sum(log_probabilities) / token_count)


def _compare_language_models(context: Context) -> None:
    if not find_executable("MOSES_DIR", "bin/lmplz"):
        print("KenLM is not installed.\n")
        return
    directory = context.work_directory
    paths = sorted(context.data_directory.glob("parallel/**/train.pa"))
    lines = [moses.tokenize_line(line) for path in paths for line in read_lines(path)]
    train_path = write_lines(directory / "lm.txt", lines)
    test_lines = map(moses.tokenize_line, read_lines(f"{context.flores_prefix}.pa"))
    test_path = write_lines(directory / "lm.test", test_lines)

    def train_kenlm() -> None:
        for program, *arguments in (
            ["lmplz", "-o", 5, "-S", "1G", "--discount_fallback", "--text", train_path,
             "--arpa", "peer.arpa"],
            ["build_binary", "peer.arpa", "peer.bin"],
        ):  # fmt: skip
            executable = require_executable("MOSES_DIR", "bin", program)
            run_command([executable, *arguments], directory / "log", context.threads)

    kenlm_seconds = measure_seconds(train_kenlm)
    seconds = measure_seconds(lambda: tarjuma.lm_train(train_path).save(directory / "lm"))
    tarjuma.lm_convert(directory / "lm", directory / "tarjuma.arpa")
    score_pairs = zip(
        _query_kenlm(context, directory / "tarjuma.arpa", test_path)[0],
        tarjuma.lm_score(read_lines(test_path), directory / "lm"),
        strict=True,
    )
    max_difference = max(abs(a - b) for a, b in score_pairs)
    perplexity = tarjuma.lm_perplexity(test_path, directory / "lm").perplexity
    kenlm_perplexity = _query_kenlm(context, directory / "peer.bin", test_path)[1]
    word_count = sum(len(line.split()) for line in lines)
    rows = [
        [
            f"Building a 5-gram model of {word_count:,} words",
            f"{kenlm_seconds:.2f} s",
            f"{seconds:.2f} s",
        ],
        ["Perplexity", f"{kenlm_perplexity:.3f}", f"{perplexity:.3f}"],
        ["Most that KenLM's score of a line differs", "", f"{max_difference:.5f}"],
    ]
    print_table(["Language model", "KenLM", "tarjuma"], rows)


def _compare_ibm_models(context: Context) -> None:
    _, gold = prepare_gold_corpus(context, "hi", "wpt05-en-hi")
    results = {
        f"`--chain {models}`": measure_aligner(context, "hi", gold, f"--chain={models}")
        for models in ("hmm", "3", "4", "1,2,3,4")
    }
    results["MGIZA's Model 4, with `mkcls` (recorded)"] = recorded.MGIZA
    rows = [[name, f"{aer:.1f}", f"{seconds:.1f} s"] for name, (aer, seconds) in results.items()]
    print_table(["en-hi, both directions", "AER", "Time"], rows)


def _compare_word_preset(context: Context) -> None:
    presets, test_sets = ("word", "default"), context.get_test_sets("en", "pa")

    def evaluate_preset(preset: str, prefix: Path) -> str:
        hypotheses = translate_test_set(context, "en", "pa", preset, prefix)
        return f"{compute_score(hypotheses, f'{prefix}.pa'):.1f}"

    rows = [
        [preset, *(evaluate_preset(preset, prefix) for prefix in test_sets.values())]
        for preset in presets
    ]
    print_table(["chrF++, en-pa", *test_sets], rows)
    for thesis in (context.data_directory.parent / "papers").glob("002*"):
        table = thesis.read_text("utf-8").rpartition("Input English Sentence")[2]
        lines = list(dict.fromkeys(re.findall(r"^\| ([a-z][a-z ?]*?) *\|", table, re.M)))[:22]
        models = [train_model(context, "en", "pa", preset).path for preset in presets]
        outputs = [tarjuma.translate(lines, model) for model in models]
        print_table(["English", *presets], zip(lines, *outputs, strict=True))


def _compare_decoders(context: Context, config: Path, model: Path, input_path: Path) -> None:
    """Time Moses2 with `config` and tarjuma with `model`, as processes, on tokenized text.

    Reports the default beam, and the smallest beam that reaches Moses2's mean model score.
    """
    command = [require_executable("MOSES_DIR", "bin/moses2"), "-f", config, "-i", input_path]
    command += ["-output-hypo-score", "-threads", context.threads, "-search-algorithm", 0]
    output = context.work_directory / "moses2.output"
    moses_seconds = run_command(command, context.work_directory / "log", context.threads, output)
    moses_rows = [line.strip().partition(" ") for line in read_lines(output)]
    moses_score, translator = mean(float(row[0]) for row in moses_rows), tarjuma.load(model)
    rows = [["Moses2, default search", "", f"{moses_score:.3f}", f"{moses_seconds:.1f} s", ""]]
    for beam in (None, *_BEAM_SIZES):
        nbest_lists = translator.nbest(read_lines(input_path), 1, tokenized=True, beam=beam)
        score = mean(best.score for (best,) in nbest_lists)
        if beam and score < moses_score - _MODEL_SCORE_TOLERANCE and beam != _BEAM_SIZES[-1]:
            continue
        options = ["--tokenized", *([f"--beam={beam}"] if beam else [])]
        seconds = context.measure_command("translate", input_path, "-m", model, *options).seconds
        agreement = mean(
            best.text == row[2] for (best,), row in zip(nbest_lists, moses_rows, strict=True)
        )
        timing_cells = f"{seconds:.1f} s", f"{moses_seconds / seconds:.1f}×"
        rows.append([f"`{' '.join(options)}`", f"{agreement:.1%}", f"{score:.3f}", *timing_cells])
        if beam:
            break
    print_table(["Decoder", "Same output", "Mean model score", "Time", "Ratio"], rows)


def _compare_imported_model(context: Context) -> None:
    if not moses.is_installed():
        print("Moses is not installed.\n")
        return
    directory, model = context.get_corpus_directory("en", "pa"), context.work_directory / "imported"
    system = moses.Moses(context.work_directory / "en-pa", "en", "pa", context.threads)
    system.train(directory / "train")
    system.tune(directory / "dev")
    config = system.get_config_path()
    tarjuma.import_moses(config, "en", "pa", output=model, **system.get_text_model_paths())
    test_lines = map(moses.tokenize_line, read_lines(directory / "test.en"))
    input_path = write_lines(context.work_directory / "test.tokens", test_lines)
    _compare_decoders(context, config, model, input_path)


def run_benchmark(context: Context) -> None:
    _compare_language_models(context)
    _compare_ibm_models(context)
    _compare_word_preset(context)
    _compare_imported_model(context)
