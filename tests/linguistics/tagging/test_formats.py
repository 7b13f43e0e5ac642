import conllu
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app
from tarjuma.linguistics.tagging.formats import parse_tagged_text

TEXT = "We paid 1\u00a0000 rupees (and/or more), but he left. She stayed.\n\n1 NEW ROAD\n"
TREEBANK = """# sent_id = a
1-2\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
1\tca\tcan\t_\tMD\t_\t3\taux\t_\t_
2\tn't\tnot\t_\tRB\t_\t3\tadvmod\t_\t_
3\tgo\tgo\t_\tVB\t_\t0\troot\t_\tChunk=O|SpaceAfter=No
"""


def format_tagged(text, format, **options):
    return "".join(tarjuma.tag(text, "en", **options).lines(format))


def test_conllu_output_is_valid_and_preserves_spacing():
    sentences = conllu.parse(format_tagged(TEXT, "conllu"))
    assert len(sentences) == 3
    for sentence in sentences:
        forms = (word["form"] + " " * ("SpaceAfter" not in word["misc"]) for word in sentence)
        assert "".join(forms).strip() == sentence.metadata["text"]


@pytest.mark.parametrize("format", ["conllu", "slash", "numbered"])
def test_output_format_round_trips(format):
    original = tarjuma.tag(TEXT, "en")
    reparsed = tarjuma.tag("".join(original.lines(format)), "en", keep_tags=True)
    assert [[word[1:] for word in sentence] for sentence in reparsed] == [
        [word[1:] for word in sentence] for sentence in original
    ]


def test_lines_option_preserves_lines_and_uppercase_words_are_not_tags():
    output_lines = format_tagged(TEXT, "slash", lines=True).split("\n")
    assert [line.count("/") for line in output_lines][1:] == [0, 3, 0]
    addresses = tarjuma.tag("1 NEW ROAD\n2 OLD ROAD", "en", lines=True)
    assert list(map(len, addresses)) == [3, 3]
    assert format_tagged("", "conllu") == ""


def test_retagging_conllu_preserves_other_columns_and_comments():
    rows = [row.split("\t") for row in format_tagged(TREEBANK, "conllu").split("\n")]
    input_rows = [row.split("\t") for row in (TREEBANK + "\n").split("\n")]
    assert [row[:3] + row[4:9] for row in rows] == [row[:3] + row[4:9] for row in input_rows]
    assert [row[3] for row in rows[1:5]] == ["_", "AUX", "PART", "VERB"]
    assert rows[4][9] == "Chunk=I-VP|Clause=1|Part=verb|SpaceAfter=No"


def test_parser_accepts_irregularities_of_published_samples():
    slash_text = parse_tagged_text(["health/NN1 complex/NN1./.", "কেন্দ্রে/NNP+SFON 1/2/CRD"])
    assert [word[:3] for word in slash_text.iter_words()][1:] == [
        ("complex", "NN1", ""), (".", ".", ""), ("কেন্দ্রে", "NNP", "SFON"), ("1/2", "CRD", ""),
    ]  # fmt: skip
    numbered = parse_tagged_text(["2 शहर NN ", "2 है VFM", "3 जयसिंह NNP NNP द्वारा PREP"])
    assert numbered.sentence_numbers == [2, 3] and numbered.get_labels() == [
        "NN",
        "VFM",
        "NNP",
        "PREP",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/DT dog/NN\nthe/DT old dog/NN", "line 2: 'old' is not word/TAG"),
        ("1 a DT dog NN\n1 runs VBZ fast", "line 2: a word or a tag is missing"),
        (TREEBANK.replace("\n3", "\n5"), "line 5: word 5 is out of order"),
        (TREEBANK.replace("RB", "_"), "line 4: .* has no tag"),
        ("plain words", "does not look like tagged text"),
    ],
)
def test_parse_errors_report_the_line_number(text, message):
    with pytest.raises(TarjumaError, match=message):
        tarjuma.tag(text, "en", keep_tags=True)


def test_tag_check_tags_and_train_tagger_commands(tmp_path, monkeypatch):
    def run_command(command):
        return CliRunner().invoke(app, command.split())

    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.en").write_text("I read books.\nWe left.\n")
    (tmp_path / "c.bn").write_text("আমি বই পড়ি।\nআমরা গেলাম।\n", "utf-8")
    pairs = run_command("tag c --from en --to bn --tagset bangla55").stdout.splitlines()
    assert pairs[1] == "We/PRON left/VERB ./PUNCT\tআমরা/PRP গেলাম/VB ।/."
    assert run_command("tag c.en --lang en --format numbered -o tagged").exit_code == 0
    assert run_command("check-tags tagged --lang en").exit_code == 0
    assert run_command("train-tagger tagged tagged --lang en -o model").exit_code == 0
    assert "7 tokens: 100.0%" in run_command("tag tagged -m model --score").stderr
    result = run_command("check-tags tagged --lang en --tagset c5")
    assert result.exit_code == 1 and result.stdout.startswith("line 1: I/PRON: c5 has no such tag")
    assert "also an input" in str(run_command("tag c --from en --to bn -o c.bn").exception)
