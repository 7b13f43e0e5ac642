import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY

# The suffix "b c" of "a b c" has been pruned.
PRUNED_ARPA = """A toolkit's comment.

\\data\\
ngram 1=5
ngram 2=3
ngram 3=2

\\1-grams:
-99 <s> -0.5
-1.0 </s>
-0.6 a -0.25
-0.7 b -0.125
-0.8 c -0.0625

\\2-grams:
-0.1 <s> a -0.03
-0.2 a b -0.04
-0.3 c a

\\3-grams:
-0.01 <s> a b
-0.02 a b c

\\end\\
"""


@pytest.fixture
def corpus(tmp_path):
    """The path of a training file, the path of a test file, and the test lines."""
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{n}" for n in rng.zipf(1.3, length % 12) % 900) for length in range(900)]
    (tmp_path / "train").write_text("\n".join(lines[:800]) + "\n")
    (tmp_path / "test").write_text("\n".join(lines[800:]) + "\n")
    return tmp_path / "train", tmp_path / "test", lines[800:]


def compute_reference_scores(arpa_text, order, lines):
    """Yield the log10 probability of each of `lines`, by the definition of the ARPA format."""
    rows = [line.split("\t") for line in arpa_text.splitlines() if "\t" in line]
    table = {tuple(row[1].split()): (float(row[0]), float([*row, 0][2])) for row in rows}

    def score_ngram(ngram):
        return (
            table[ngram][0]
            if ngram in table
            else table.get(ngram[:-1], (0, 0))[1] + score_ngram(ngram[1:])
        )

    for line in lines:
        words = ("<s>", *(word if (word,) in table else "<unk>" for word in line.split()), "</s>")
        yield sum(score_ngram(words[max(0, i - order) : i]) for i in range(2, len(words) + 1))


@pytest.mark.parametrize("order", [1, 2, 5])
def test_conversion_between_file_formats_preserves_scores(corpus, tmp_path, order):
    model = tarjuma.lm_train(corpus[0], order=order)
    expected = pytest.approx(
        list(compute_reference_scores("".join(model.format_arpa()), order, corpus[2])), abs=1e-4
    )
    assert model.score(corpus[2]) == expected
    for file_name in ("a.arpa", "b.lm", "c.arpa.gz"):
        tarjuma.lm_convert(model, tmp_path / file_name)
        model = tarjuma.lm_load(tmp_path / file_name)
        assert model.score(corpus[2]) == expected


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_reads_and_rewrites_a_pruned_model(tmp_path, line_end):
    (tmp_path / "lm").write_text(PRUNED_ARPA, newline=line_end)
    tarjuma.lm_convert(tmp_path / "lm", tmp_path / "rewritten.arpa")
    expected = [-(0.1 + 0.01 + 0.02 + 0.3 + 0.25 + 1), -(0.5 + 100 + 1)]
    assert tarjuma.lm_score(["a b c a", "z"], tmp_path / "lm") == pytest.approx(expected)
    assert tarjuma.lm_score("a b c a", tmp_path / "rewritten.arpa") == pytest.approx(expected[0])


def test_reads_a_preamble_with_headings_and_uppercase_unk(tmp_path):
    preamble = "It starts at \\data\\\n\\1-grams:\np_1 wd_1 bo_wt_1\nand stops at \\end\\\n"
    arpa = PRUNED_ARPA.replace("1=5", "1=6").replace("-99 <s>", "-3 <UNK> -0.5\n-99 <s>")
    (tmp_path / "lm").write_text(preamble + arpa)
    assert tarjuma.lm_score("z", tmp_path / "lm") == pytest.approx(-(0.5 + 3 + 0.5 + 1))


def test_conversion_does_not_overwrite_the_input(tmp_path):
    (tmp_path / "lm").write_text(PRUNED_ARPA)
    with pytest.raises(tarjuma.TarjumaError, match="also an input"):
        tarjuma.lm_convert(tmp_path / "lm", tmp_path / "lm")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 c a", "x c a", "line 18: a score is not a number"),
        ("-0.3 c a", "0.3 c a", "line 18: the log probability is positive"),
        ("-0.3 c a", "-0.3 c", "line 18: expected"),
        ("-0.3 c a", "-0.3 a b", "duplicate n-gram"),
        ("-0.3 c a", "-0.3 c z", "line 18: the n-gram's last word"),
        ("a b c", "b b c", "line 22: the n-gram's prefix"),
        ("-0.3 c a\n", "", "declares 3 2-grams but contains 2"),
        ("\\end\\", "", "has no .end"),
        ("</s>", "d", "lacks <s> or </s>"),
        (PRUNED_ARPA, "Some text.", "not an ARPA file"),
        (PRUNED_ARPA, "", "not an ARPA file"),
        (PRUNED_ARPA, "mmap lm http://kheafield.com/code", "KenLM's binary format"),
    ],
)
def test_malformed_file_error_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "lm").write_text(PRUNED_ARPA.replace(old, new))
    with pytest.raises(tarjuma.TarjumaError, match=message):
        tarjuma.lm_load(tmp_path / "lm")


def test_perplexity_with_and_without_unknown_words(tmp_path):
    (tmp_path / "lm").write_text(PRUNED_ARPA)
    (tmp_path / "text").write_text("<s> a z </s>\n")
    result = tarjuma.lm_perplexity(tmp_path / "text", tmp_path / "lm")
    assert result[3:] == (1, 3, 1)
    assert math.log10(result.perplexity) == pytest.approx((0.1 + 100.28 + 1) / 3)
    assert math.log10(result.perplexity_of_known) == pytest.approx(1.1 / 2, abs=1e-4)


def test_arpa_file_stores_its_language(tmp_path):
    tarjuma.lm_train(EXAMPLE_DIRECTORY / "train.en", lang="en").save(tmp_path / "en.arpa")
    first, second = tarjuma.lm_score(["It opens at 9.", "it opens at 12 ."], tmp_path / "en.arpa")
    assert first == second


def test_word_list_and_word_class_commands(tmp_path):
    (tmp_path / "text").write_text("a x\nb y\na y\nb x\nb x\n")

    def run_command(*arguments):
        return CliRunner().invoke(app, [*arguments, str(tmp_path / "text")]).stdout

    assert run_command("lm", "words", "--top=3") == "b\t3\nx\t3\na\t2\n"
    assert run_command("lm", "words", "--vocabulary", "--min-count=3") == "b\nx\n"
    assert run_command("classes", "--count=2") == "a\t3\nb\t3\nx\t2\ny\t2\n"
    assert run_command("classes", "--count=2", "--by-class") == "0:$,\n1:\n2:x,y,\n3:a,b,\n"


@pytest.mark.skipif("MOSES_DIR" not in os.environ, reason="needs KenLM's programs in $MOSES_DIR")
def test_scores_match_kenlm(corpus, tmp_path):
    bin_directory, (train_path, test_path, lines) = Path(os.environ["MOSES_DIR"], "bin"), corpus
    tarjuma_arpa, kenlm_arpa = tmp_path / "tarjuma.arpa", tmp_path / "kenlm.arpa"
    (model := tarjuma.lm_train(train_path, order=3)).save(tarjuma_arpa)
    command = [bin_directory / "query", "-v", "sentence", tarjuma_arpa]
    output = subprocess.check_output(command, input=test_path.read_text(), corpus=True)
    totals = [float(line.split()[1]) for line in output.splitlines() if line.startswith("Total")]
    assert totals == pytest.approx(model.score(lines), abs=1e-3)
    command = [
        bin_directory / "lmplz",
        "-o",
        "3",
        "-S",
        "100M",
        "--text",
        train_path,
        "--arpa",
        kenlm_arpa,
    ]
    subprocess.run([*command, "--discount_fallback"], check=True)
    assert tarjuma.lm_perplexity(test_path, kenlm_arpa) == pytest.approx(
        model.perplexity(test_path), rel=1e-3
    )
