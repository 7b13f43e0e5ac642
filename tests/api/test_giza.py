import re
from collections import Counter

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("giza")
    paths = tarjuma.export_giza(
        EXAMPLE_DIRECTORY / "train", "en", "hi", output_directory, tokenized=True
    )
    return {
        path.name.removeprefix("en-hi."): list(map(str.split, read_lines(path))) for path in paths
    }


def test_snt_and_vcb_files_reconstruct_corpus(files):
    for code, row_offset in (("en", 1), ("hi", 2)):
        words = {word_id: word for word_id, word, _ in files[f"{code}.vcb"]}
        lines = [[words[word_id] for word_id in row] for row in files["en_hi.snt"][row_offset::3]]
        assert lines == [line.split() for line in read_lines(EXAMPLE_DIRECTORY / f"train.{code}")]
        assert {word for word, _ in files[f"{code}.vcb.classes"]} == {*words.values()}


@pytest.mark.parametrize(
    ("name", "condition_columns", "min_total"),
    [
        ("t3.final", [0], 0.99),
        ("ti.final", [0], 0.999),
        ("a3.final", [1, 2], 0.999),
        ("d3.final", [1, 3], 0.999),
        ("D4.final", [0, 1], 0.999),
    ],
)
def test_tables_are_normalized(files, name, condition_columns, min_total):
    totals = Counter()
    for row in files[name]:
        totals[tuple(row[column] for column in condition_columns)] += float(row[-1])
    assert min_total < min(totals.values()) <= max(totals.values()) < 1.001


def test_fertility_p0_and_perplexity_files_are_valid(files):
    assert [row[0] for row in files["n3.final"]] == [row[0] for row in files["en.vcb"]]
    assert all(sum(map(float, row[1:])) == pytest.approx(1, abs=1e-4) for row in files["n3.final"])
    assert 0.5 < float(files["p0_3.final"][0][0]) < 1
    iteration_counts = Counter(row[3] for row in files["perp"][1:])
    assert iteration_counts == {"Model1": 5, "HMM": 5, "Model3": 3, "Model4": 3}


def test_alignments_cover_each_target_position_once(files):
    rows, translation_counts = files["A3.final"], Counter()
    for header, target, source in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        cepts = re.findall(r"(\S+) \(\{ ([\d ]*)\}\)", " ".join(source))
        positions = [int(position) for _, cept in cepts for position in cept.split()]
        assert sorted(positions) == list(range(1, len(target) + 1))
        assert (int(header[6]), int(header[9])) == (len(cepts) - 1, len(target))
        assert 0 < float(header[-1]) < 1
        translation_counts.update(
            target[int(position) - 1]
            for word, cept in cepts
            if word == "water"
            for position in cept.split()
        )
    assert translation_counts.most_common(1)[0][0] == "पानी"
