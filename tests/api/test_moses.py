import math
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.api.moses import list_unsupported_features
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.base import Correction
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.runtime.files import read_lines

FILES = {
    "moses.ini": """# tuned
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
6
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TM num-features=4 path=/moved/away/table input-factor=0
LexicalReordering num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
Distortion
KENLM name=LM0 factor=0 path=lm order=1
[threads]
4
[weight]
WordPenalty0= -1
PhrasePenalty0= 0.2
TM= 0.1 0.2 0.3 0.4
LexicalReordering0= 0.3 0 0 0.5 0 0
Distortion0= 0.3
LM0= 0.5
""",
    "table": """us ||| nous ||| 0.5 0.5 0.5 0.5 ||| 0-0 ||| 9 9 9 ||| |||
us all ||| nous tous ||| 0.1 0.1 0.1 0.1 ||| 0-0 1-1 ||| 1 1 1
US ||| USA ||| 1 1 1 1 ||| 0-0 ||| 2 2 2
see ||| voir ||| 1 1 1 1 ||| 0-0 ||| 9 9 9
&quot; ||| &quot; ||| 1 1 1 1 ||| 0-0 ||| 9 9 9
nine ||| 79 ||| 1 1 1 1 ||| 0-0 ||| 9 9 9
see ||| <number> ||| 1 1 1 1 ||| 0-0 ||| 9 9 9
""",
    "reordering": "see ||| voir ||| 0.8 0.1 0.1 0.6 0.2 0.2\n"
    "us ||| nous ||| 0.7 0.2 0.1 0.9 0.05 0.05\n",
    "lm": "\\data\\\nngram 1=5\n"
    "\\1-grams:\n-3 <unk>\n-99 <s>\n-1 </s>\n-1 voir\n-2 nous\n\\end\\\n",
}


def import_system(directory, old="", new="", **options):
    for name, text in FILES.items():
        (directory / name).write_text(text.replace(old, new, 1))
    return tarjuma.import_moses(directory / "moses.ini", "en", "fr", **options)


def test_scores_use_the_configured_weights(tmp_path):
    import_system(tmp_path, output=tmp_path / "model")
    (tmp_path / "in").write_text("see us\n\nsee 12\n")
    command = ["translate", f"{tmp_path}/in", f"-m{tmp_path}/model", "--tokenized"]
    assert CliRunner().invoke(app, command).stdout.splitlines()[:2] == ["voir nous", ""]
    nbest_output = CliRunner().invoke(app, [*command, "--nbest=1", "--features"]).stdout
    rows = [line.split(" ||| ") for line in nbest_output.splitlines()]
    assert [row[0] for row in rows] == ["0", "1", "2"]
    reordering_score = 0.3 * math.log(0.8 * 0.7) + 0.5 * math.log(0.6)
    expected = 2 + 0.4 + math.log(0.5) + reordering_score + 0.5 * math.log(1e-4)
    assert float(rows[0][3]) == pytest.approx(expected, abs=1e-4)
    assert "WordPenalty0= -2 PhrasePenalty0= 2" in rows[0][2]
    assert "12" in rows[2][1]
    assert float(rows[2][3]) < -100


def test_imported_model_translates_untokenized_text(tmp_path):
    translator = import_system(tmp_path, "[distortion-limit]\n6", "[distortion-limit]\n0")
    assert translator.translate('See "US" 1,200 a@b.in') == 'Voir "USA" 1,200 a@b.in'
    assert translator.translate("US see Us") == "Nous voir nous"
    assert translator.translate("see nine") == "voir nine"
    assert translator.translate("see nine", tokenized=True) == "voir 79"
    assert translator.explain("us all").spans[0].source == "us all"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "Distortion\n",
            "OpSequenceModel path=x\n",
            r"unsupported settings: OpSequenceModel \(line 14\)",
        ),
        ("Distortion\n", "KENLM path=x\n", "a second KENLM"),
        ("wbe-msd", "hier-mslr", "of type hier-mslr"),
        ("input-factor=0", "input-factor=0,1", "input-factor=0,1"),
        ("[threads]", "[xml-input]", r"\[xml-input\] 4"),
        ("[threads]", "[ttable-file]", "convert-moses-ini"),
        ("PhraseDictionaryMemory", "ProbingPT", "binary table.*`phrase_table`"),
        ("path=reordering", "path=missing", "no file missing.*`reordering_table`"),
        ("0.3 0.4", "0.3", "must give TM 4 numbers"),
        ("LM0= 0.5", "LM0= nan", "must give LM0"),
        ("[feature]", "", "not a moses.ini"),
        ("\\data\\", "mmap lm http", "KenLM's binary"),
        ("USA ||| 1 1", "USA ||| 1", "table, line 3: expected"),
        ("USA ||| 1", "USA ||| -1", "line 3: a probability is negative"),
        ("0-0 1-1", "0-0 1-2", "line 2: a link is outside"),
        (FILES["table"], "\n", "no phrase pairs"),
    ],
)
def test_import_error_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(tarjuma.TarjumaError, match=message):
        import_system(tmp_path, old, new)


def test_imported_language_model_keeps_case_sensitive_tokens(tmp_path):
    import_system(tmp_path, "-1 voir", "-1 Nous", output=tmp_path / "model")
    tarjuma.lm_convert(tmp_path / "model", tmp_path / "converted.arpa")
    for name in ("lm", "model", "converted.arpa"):
        assert tarjuma.lm_score(["Nous", "nous"], tmp_path / name) == pytest.approx([-2, -3])


def test_tokenized_decoding_applies_or_rejects_each_option(tmp_path):
    translator = import_system(tmp_path, "see ||| <number>", "see ||| vu")
    assert len(translator.nbest("see", 5, tokenized=True)) == 2
    assert len(translator.nbest("see", 5, tokenized=True, options_per_phrase=1)) == 1
    with pytest.raises(tarjuma.TarjumaError, match="`mbr`"):
        translator.translate("see", tokenized=True, mbr=5)


def test_corrections_walls_and_corpus_features_are_listed_as_unsupported(tmp_path):
    model = import_system(tmp_path).engine.model
    table = replace(model.table, feature_names=(*model.table.feature_names, "corpus_2"))
    search = replace(model.search, punctuation_walls=True)
    engine = PhraseBasedEngine(replace(model, table=table, search=search))
    extended_translator = tarjuma.Translator(engine, corrections=[Correction("see", "vu")])
    plain_translator = tarjuma.Translator(PhraseBasedEngine(model))
    for name in ("corpus_2", "walls", "corrections"):
        assert name in str(list_unsupported_features(extended_translator))
        assert name not in str(list_unsupported_features(plain_translator))


def test_import_rejects_an_input_file_as_output(tmp_path):
    with pytest.raises(tarjuma.TarjumaError, match="also an input"):
        import_system(tmp_path, output=tmp_path / "table")


@pytest.fixture(scope="module")
def exported_system(tmp_path_factory):
    """Return a plain-preset model, its export directory, the reimport, and tokenized lines."""
    directory, dev = tmp_path_factory.mktemp("moses"), EXAMPLE_DIRECTORY / "dev"
    original = tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "pa", dev=dev, preset="plain")
    tarjuma.export_moses(original, directory)
    lines = tarjuma.export_text(read_lines(EXAMPLE_DIRECTORY / "test.en"), original)
    return original, directory, tarjuma.import_moses(directory / "moses.ini", "en", "pa"), lines


def test_export_and_import_preserve_feature_values(exported_system):
    original, _, reimported, _ = exported_system
    for line in ("the office opens", "the water is very cold", "where is the school"):
        (expected,) = original.nbest(line, 1, features=True, beam=200)
        (actual,) = reimported.nbest(line, 1, features=True, tokenized=True)
        assert actual.features == pytest.approx(expected.features, abs=1e-3)
        assert actual.score == pytest.approx(expected.score, abs=1e-3)


def test_export_warns_of_unsupported_features_and_escapes_tokens(trained, tmp_path, caplog):
    translator = trained("en", "pa")
    tarjuma.export_moses(translator, tmp_path)
    for description in ("protected text", "transliteration", "class language model"):
        assert description in caplog.text
    tokens = tarjuma.export_text(["The [x] costs 1,200.", ""], translator)
    assert sorted(tokens[0].split()) == ["&#91;", "&#93;", ".", "1,200", "costs", "the", "x"]


def test_features_are_summed_over_the_sentences_of_a_line(trained):
    translator = trained("en", "pa")
    for candidate in translator.nbest("Zorblax is here. 12. The office opens.", 5, features=True):
        total = sum(
            translator.engine.model.weights[name] * value
            for name, value in candidate.features.items()
        )
        assert total == pytest.approx(candidate.score, abs=1e-2)


@pytest.mark.skipif("MOSES_DIR" not in os.environ, reason="needs moses2 in $MOSES_DIR")
def test_moses_scores_match_on_the_exported_system(exported_system):
    _, directory, reimported, lines = exported_system
    command = [Path(os.environ["MOSES_DIR"], "bin/moses2"), "-f", directory / "moses.ini"]
    text = "".join(f"{line}\n" for line in lines)
    output = subprocess.check_output([*command, "-output-hypo-score"], input=text, encoding="utf-8")
    scores = [nbest[0].score for nbest in reimported.nbest(lines, 1, tokenized=True)]
    assert [float(row.split()[0]) for row in output.splitlines()] == pytest.approx(scores, abs=0.01)
