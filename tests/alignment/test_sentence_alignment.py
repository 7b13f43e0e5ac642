import json
import random
import textwrap
from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.alignment.sentences import forward_backward, lexical_model
from tarjuma.alignment.sentences.aligner import align_documents
from tarjuma.alignment.sentences.search_band import (
    SearchBand,
    find_max_weight_chain,
    find_search_band,
)
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.data.documents.pairing import find_file_pairs, unwrap_lines
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language

EN, UR = get_language("en"), get_language("ur")
ENGLISH, URDU = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("en", "ur"))


def build_full_band(rows, columns):
    return SearchBand.from_bounds(np.zeros(rows + 1, int), np.full(rows + 1, columns))


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def test_max_weight_chain_matches_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(20):
        rows, columns = np.divmod(rng.choice(36, 8, replace=False), 6)
        weights = rng.random(8)
        weight_by_point = dict(zip(zip(rows, columns, strict=True), weights, strict=True))
        chains = [
            chain
            for size in range(1, 7)
            for chain in combinations(sorted(weight_by_point), size)
            if all(a < c and b < d for (a, b), (c, d) in pairwise(chain))
        ]
        expected = max(chains, key=lambda chain: sum(map(weight_by_point.get, chain)))
        assert tuple(zip(*find_max_weight_chain(rows, columns, weights), strict=True)) == expected


@pytest.mark.parametrize("sizes", [(20_000, 20_000), (3, 50_000), (40_000, 900)])
def test_band_without_anchors_is_linear_in_size_and_connected(sizes):
    sides = [Ragged(np.zeros(size, np.int32), np.arange(size + 1)) for size in sizes]
    band = find_search_band(*sides, np.zeros(0, np.int64))
    assert band.node_count == band.transpose().node_count <= 300_000 + 30 * sum(sizes)
    assert (band.first_columns[0], band.last_columns[-1]) == (0, sizes[1])
    assert (band.first_columns[1:] <= band.last_columns[:-1]).all()


def test_forward_backward_matches_enumeration():
    rng, sizes = np.random.default_rng(1), (3, 4)
    sides = [
        forward_backward.DocumentSideScores(
            build_full_band(rows, columns),
            rng.normal(size=(20, 4)).astype(np.float32),
            np.r_[0, rng.uniform(5, 20, rows).cumsum()],
            rng.normal(2, size=(rows + 1, 4)),
            rng.integers(2, size=rows),
        )
        for rows, columns in (sizes, sizes[::-1])
    ]
    scores = forward_backward.BeadScores(*sides, -rng.random(13), rng.normal(size=(2, 2)), 4.0)

    def enumerate_paths(i, j, transitions):
        if (i, j) == sizes:
            yield transitions[2], []
        for shape, (rows, columns) in enumerate(forward_backward.BEAD_SHAPES.tolist()):
            if (end_i := i + rows) <= sizes[0] and (end_j := j + columns) <= sizes[1]:
                steps = [(2, forward_backward._score_bead.py_func(scores, end_i, end_j, shape))] + [
                    (shape, 0)
                ] * (shape < 2)
                for state, score in steps:
                    for suffix_score, beads in enumerate_paths(
                        end_i, end_j, forward_backward._TRANSITIONS[state]
                    ):
                        yield (
                            transitions[state] + score + suffix_score,
                            [(i, end_i, j, end_j), *beads],
                        )

    all_paths = list(
        enumerate_paths(0, 0, [forward_backward._INITIAL_GAP_LOG_PROBABILITY] * 2 + [0])
    )
    total, posteriors = np.logaddexp.reduce([score for score, _ in all_paths]), defaultdict(float)
    for score, beads in all_paths:
        for bead in beads:
            posteriors[bead] += np.exp(score - total)
    path = forward_backward.find_best_bead_path(scores)
    best_beads = list(map(tuple, path.spans.reshape(-1, 4).tolist()))

    def compute_gain(beads):
        return sum(
            posteriors[i, end_i, j, end_j] * (end_i - i + end_j - j) for i, end_i, j, end_j in beads
        )

    assert path.log_odds == pytest.approx(total)
    assert path.posteriors == pytest.approx([posteriors[bead] for bead in best_beads], abs=1e-5)
    assert compute_gain(best_beads) == pytest.approx(
        max(compute_gain(beads) for _, beads in all_paths)
    )


def test_lexical_scores_match_leave_one_out_model1(executor):
    texts = [[" ".join(lines[:6]), *lines[6:14]] for lines in (ENGLISH, URDU)]
    source, target = sides = [
        lexical_model.stem_sentences(encode_lines(*side))
        for side in zip(texts, (EN, UR), strict=True)
    ]
    spans = np.array([[[index, index + 1]] * 2 for index in range(7)])
    links = lexical_model.align_bead_words(sides, spans, executor)
    model = lexical_model.estimate_bead_translation_model(
        sides, lexical_model.compute_cognate_priors(*sides), links, 0
    )
    counts = np.zeros((len(source.counts), len(target.counts)))
    entries = model.target_ids.compute_row_indices(), model.target_ids.values
    counts[entries] = model.weights / model.inverse_frequencies[model.target_ids.values]

    def compute_odds(row):
        remaining_counts, totals = counts.copy(), model.totals.astype(float)
        for token in range(*source.sentences.offsets[row : row + 2]):
            word_id = source.sentences.values[token]
            totals[word_id] -= row < 7
            remaining_counts[word_id, max(model.linked_ids[token], 0)] -= model.link_counts[token]
        by_word = (
            remaining_counts * model.inverse_frequencies
            + (totals - remaining_counts.sum(axis=1))[:, None]
        )
        return (by_word / totals[:, None])[source.sentences.get_row(row)]

    scores = lexical_model.compute_lexical_scores(
        model, source, target, range(9), range(9), build_full_band(9, 9)
    )
    for i, j, k in np.ndindex(9, 9, 4):
        if k <= i:
            mean = np.concatenate([compute_odds(row) for row in range(i - k, i + 1)]).mean(axis=0)
            token_odds = (
                lexical_model.UNIGRAM_WEIGHT
                + (1 - lexical_model.UNIGRAM_WEIGHT) * mean[target.sentences.get_row(j)]
            )
            assert scores[10 * (i + 1) + j + 1, k] == pytest.approx(
                np.log(token_odds).sum(), abs=1e-3
            )


def test_merged_and_missing_sentences_are_detected():
    english = [*ENGLISH[:20], " ".join(ENGLISH[20:22]), *ENGLISH[22:]]
    urdu = [*URDU[:50], " ".join(URDU[50:52]), *URDU[52:100], *URDU[130:]]
    beads = tarjuma.align_sentences(english, urdu, "en", "ur", split=False, unmatched=True)
    pairs = set(beads.pairs())
    assert {(english[20], " ".join(URDU[20:22])), (" ".join(ENGLISH[50:52]), urdu[50])} < pairs
    assert len(pairs & set(zip(ENGLISH, URDU, strict=True))) >= 228
    assert {bead.source for bead in beads if not bead.target} >= set(ENGLISH[102:128])
    confident_beads = tarjuma.align_sentences(
        english, urdu, "en", "ur", split=False, min_score=0.99
    )
    assert (
        confident_beads == [bead for bead in beads if bead.score >= 0.99 and all(bead[:2])] != beads
    )


def test_unrelated_documents_have_few_confident_beads_and_warn(caplog):
    shuffled = random.Random(0).sample(URDU[130:], 120)
    beads = tarjuma.align_sentences(ENGLISH[:120], shuffled, "en", "ur", min_score=0.9)
    assert len(beads) < 6
    assert "few sure pairs" in caplog.text


@pytest.mark.parametrize("split", [True, False])
def test_beads_preserve_all_text_in_order(split, executor):
    rng = random.Random(2)
    edge_cases = ["", " ", "\x1c", "1. Go.", ")", "a\tb. C", "=1+1", "12", "x " * 700, "\0", "- "]
    documents = [
        [rng.choices(edge_cases + lines[:9], k=rng.randrange(7)) for lines in (ENGLISH, URDU)]
        for _ in range(40)
    ]
    for batch in documents, *([document] for document in documents[:15]):
        results = align_documents(batch, EN, UR, executor, split)
        for document, beads in zip(batch, results, strict=True):
            assert all(0 <= bead.score <= 1 for bead in beads)
            for side in range(2):
                assert (
                    " ".join(bead[side] for bead in beads).split()
                    == " ".join(document[side]).split()
                )


def test_line_wrapping_does_not_change_alignment(tmp_path):
    for code, lines, width in ("en", ENGLISH, 60), ("ur", URDU, 72):
        paragraphs = [" ".join(lines[index : index + 8]) for index in range(0, 96, 8)]
        write_lines(tmp_path / f"original.{code}", paragraphs)
        write_lines(
            tmp_path / f"wrapped.{code}",
            [textwrap.fill(paragraph, width) + "\n" for paragraph in paragraphs],
        )
    original, wrapped = (
        tarjuma.align_sentences(tmp_path / f"{name}.en", tmp_path / f"{name}.ur", "en", "ur")
        for name in ("original", "wrapped")
    )
    assert original.pairs() == wrapped.pairs()
    assert len(set(original.pairs()) & set(zip(ENGLISH, URDU, strict=True))) > 85
    assert unwrap_lines(ENGLISH) == ENGLISH


def test_markup_is_stripped_from_documents(tmp_path):
    bold_lines = [line.replace(" the ", " <b>the</b> ") for line in ENGLISH[:30]]
    html_path = write_lines(
        tmp_path / "a.html", ["<script>let a;</script>", *(f"<p>{line}</p>" for line in bold_lines)]
    )
    markdown_path = write_lines(tmp_path / "a.md", [f"- {line}" for line in URDU[:30]])
    beads = tarjuma.align_sentences(html_path, markdown_path, "en", "ur", split=False)
    assert beads.pairs() == list(zip(ENGLISH[:30], URDU[:30], strict=True))


def test_files_in_directories_are_paired_by_name(tmp_path, caplog):
    names = {"a.txt": "A.TXT", "eng-w-tax.txt": "urd-w-tax.txt", "x/b.en": "x/b_ur-PK.txt"}
    for name in [*names, "alone.txt", ".hidden"]:
        write_lines(tmp_path / "one" / name, [])
    for name in names.values():
        write_lines(tmp_path / "two" / name, [])
    expected = [
        [tmp_path / "one" / source, tmp_path / "two" / target] for source, target in names.items()
    ]
    assert find_file_pairs(tmp_path / "one", tmp_path / "two", EN, UR) == expected
    assert "1 file" in caplog.text
    sibling_paths = [
        write_lines(tmp_path / "both" / name, []) for name in ("c.en-ur.en", "c.en-ur.ur")
    ]
    assert find_file_pairs(tmp_path / "both", tmp_path / "both", EN, UR) == [sibling_paths]


def test_cli_output_is_readable_as_corpus(tmp_path):
    english, urdu = (
        ['"=1+1", he said.', "=2+2 is four.", *ENGLISH],
        ["اس نے کہا =1+1۔", "=2+2 چار ہے۔", *URDU],
    )
    for index in range(0, 90, 30):
        write_lines(tmp_path / f"en/{index}.txt", english[index : index + 30])
        write_lines(tmp_path / f"ur/{index}.txt", urdu[index : index + 30])
    command = ["align", "sentences", f"{tmp_path}/en", f"{tmp_path}/ur", "--from=en", "--to=ur"]

    def run_command(*options):
        return CliRunner().invoke(app, [*command, "--no-split", *options], catch_exceptions=False)

    for name in "pairs.tsv", "pairs.csv", "pairs.xlsx", "pairs.jsonl", "pairs.tmx":
        run_command("-o", str(tmp_path / name))
        (corpus,) = read_corpora(tmp_path / name, UR, EN)
        assert (list(corpus.sources), list(corpus.targets)) == (urdu[:90], english[:90])
    assert run_command("--threads=1").stdout_bytes == (tmp_path / "pairs.tsv").read_bytes()
    row = json.loads(run_command("--format=jsonl").stdout.splitlines()[31])
    assert (row["en"], row["source_line"], row["document"][-6:]) == (english[31], 2, "30.txt")


def test_invalid_input_errors_state_the_cause(tmp_path):
    en, ur = write_lines(tmp_path / "a.en", ENGLISH[:5]), write_lines(tmp_path / "a.ur", URDU[:5])
    for arguments, options, message in [
        ((ur, en), {}, "which side is which"),
        ((en, write_lines(tmp_path / "empty", [])), {}, "no words"),
        ((en, tmp_path), {}, "two of a kind"),
        ((en, en), {}, "twice"),
        ((en, URDU), {}, "two lists"),
        ((en, ur), {"output": ur, "format": "tsv"}, "also an input"),
        ((en, ur), {"output": tmp_path / "a.pdf"}, "cannot write .pdf"),
        ((en, ur), {"min_score": 50}, "from 0 to 1"),
    ]:
        with pytest.raises(TarjumaError, match=message):
            tarjuma.align_sentences(*arguments, "en", "ur", **options)


def test_precision_on_textberg_exceeds_minimum(shared):
    prefix = shared / "data/sentence-alignment/textberg-de-fr/dev"
    beads = tarjuma.align_sentences(f"{prefix}.de", f"{prefix}.fr", "de", "fr", split=False)
    rows = {
        "\t".join(",".join(str(line_number - 1) for line_number in side) for side in bead[3:5])
        for bead in beads
    }
    assert len(rows & set(read_lines(f"{prefix}.gold"))) > 0.85 * len(rows) > 300
