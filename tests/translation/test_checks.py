"""`tarjuma check`, and the same checks on an engine's own output."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

import tarjuma
from tarjuma.api import translation
from tarjuma.engines.base import Hypothesis, TranslationEngine
from tarjuma.text.language import get_language

NEGATIVE, AFFIRMATIVE_HINDI = "There is no danger.", "खतरा है।"


def list_findings(*arguments, source="en", target="hi", **options):
    findings = tarjuma.check(*arguments, source=source, target=target, **options)
    return [(finding.line, finding.check, finding.source, finding.target) for finding in findings]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (NEGATIVE, AFFIRMATIVE_HINDI, ("polarity", "no", "")),
        ("Take <b>500</b> mg.", "<b>500</b> ग्राम लें।", ("quantity", "500 mg", "500 ग्राम")),
        ("Hello {name}.", "नमस्ते {nam}।", ("placeholder", "{name}", "{nam}")),
        ("%s has %d files", "%d फ़ाइलें %s के पास", ("placeholder", "%s %d", "%d %s")),
        ("<b>Hot</b> tea", "<b>गरम चाय", ("tag", "</b>", "")),
        ("<b>Hot</b> tea", "</b>गरम<b> चाय", ("tag", "<b></b>", "</b><b>")),
        ("Hot tea", "Hot tea", ("untranslated", "Hot tea", "Hot tea")),
        ("Hot tea", " ", ("omitted", "Hot tea", "")),
        (
            "Close the door and the window.",
            "दरवाज़ा",
            ("omitted", "Close the door and the window.", "दरवाज़ा"),
        ),
        ("The girl came.", "बच्ची आई।", ("glossary", "girl", "")),
        ("The girls came.", "लड़कियाँ आईं।", None),
        ("%s has %d files", "%2$d फ़ाइलें %1$s के पास", None),
        ('<img alt="tea"> Tea', '<img alt="चाय"> चाय', None),
        ("A rise of 20%", "%20 की वृद्धि", None),
        ("PDF", "PDF", None),
    ],
)
def test_pair_has_expected_finding(source, target, expected):
    findings = list_findings([(source, target)], glossary={"girl": "लड़की"})
    assert findings == ([(1, *expected)] if expected else [])


def test_words_in_angle_brackets_are_text():
    assert list_findings([("Write <your full name> here.", "यहाँ <अपना पूरा नाम> लिखें।")]) == []


def test_inconsistency_ignores_punctuation():
    pairs = [("Open", "खोलें"), ("Open", "खोलें।"), ("Open", "खुला")]
    assert list_findings(pairs) == [(3, "inconsistent", "Open", "खुला")]


def test_language_without_data_gets_neutral_checks():
    pairs = [("Pay 1,500.", "Payez 1 500."), ("Do not pay 250 {x}.", "Ne payez pas 520.")]
    expected = [(2, "quantity", "250", "520"), (2, "placeholder", "{x}", "")]
    assert list_findings(pairs, target="fr") == expected


BILINGUAL_FILES = {
    "a.tsv": f"en\thi\n{NEGATIVE}\t{AFFIRMATIVE_HINDI}\nTea\t\nMilk\n",
    "a.po": f'#, fuzzy\nmsgid "{NEGATIVE}"\nmsgstr "{AFFIRMATIVE_HINDI}"\n\n'
    'msgid "Tea"\nmsgstr ""\n',
    "a.xlf": f"""<xliff version="1.2"><file source-language="en" target-language="hi"><body>
<trans-unit><source>{NEGATIVE}</source><target state="needs-review-translation">खतरा है।\
</target></trans-unit>
<trans-unit><source>Tea</source></trans-unit>
<trans-unit><source>Milk<x id="1"/></source><target>दूध</target></trans-unit>
</body></file></xliff>""",
    "a.tmx": f"""<tmx><body>
<tu><tuv xml:lang="en"><seg>{NEGATIVE}</seg></tuv>\
<tuv xml:lang="hi"><seg>{AFFIRMATIVE_HINDI}</seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Tea</seg></tuv></tu>
</body></tmx>""",
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.tsv", [(2, "polarity"), (3, "omitted"), (4, "format")]),
        ("a.po", [(1, "polarity"), (5, "omitted")]),
        ("a.xlf", [(2, "polarity"), (3, "omitted"), (4, "tag")]),
        ("a.tmx", [(2, "polarity"), (3, "omitted")]),
    ],
)
def test_bilingual_file_keeps_drafts_empty_units_and_line_numbers(tmp_path, name, expected):
    (tmp_path / name).write_text(BILINGUAL_FILES[name], "utf-8")
    assert [finding[:2] for finding in list_findings(tmp_path / name)] == expected


def test_exit_status_separates_findings_from_errors(tmp_path):
    (tmp_path / "source").write_text(f"{NEGATIVE}\n")

    def run_check(text):
        command = [sys.executable, "-m", "tarjuma", "check", tmp_path / "source", "-", "--json"]
        return subprocess.run(
            [*command, "--from=en", "--to=hi"], input=text.encode(), capture_output=True
        )

    result = run_check(AFFIRMATIVE_HINDI)
    assert (result.returncode, json.loads(result.stdout)[0]["source"]) == (1, "no")
    assert [run_check(text).returncode for text in ("खतरा नहीं है।", "एक\nदो\n")] == [0, 2]


@dataclass(frozen=True)
class ConstantEngine(TranslationEngine):
    """Translates every segment as AFFIRMATIVE_HINDI."""

    source = get_language("en")
    target = get_language("hi")
    preserves_meaning: bool = True

    def translate_batch(self, segments, nbest_size, detail):
        return [[Hypothesis(AFFIRMATIVE_HINDI, confidence=0.8)] for _ in segments]


def test_finding_lowers_confidence_except_for_baselines_and_corrections():
    translator = tarjuma.Translator(ConstantEngine())
    sentences = translator.explain(f"Danger. {NEGATIVE} Take 25.").sentences
    checks = [
        (item.confidence, *(finding.check for finding in item.findings)) for item in sentences
    ]
    assert checks == [(0.8,), (0.4, "polarity"), (0.4, "quantity")]
    assert tarjuma.Translator(ConstantEngine(False)).explain(NEGATIVE).confidence == 0.8
    translator.learn(NEGATIVE, AFFIRMATIVE_HINDI)
    assert translator.explain(NEGATIVE).confidence == 1


@pytest.mark.parametrize("as_json", [False, True])
def test_flagged_lines_are_numbered_across_chunks(tmp_path, monkeypatch, as_json):
    monkeypatch.setattr(translation, "_UNLIMITED_CHUNK_LENGTH", 20)
    (tmp_path / "text").write_text(f"Danger.\n\n{NEGATIVE}\n" * 2)
    result = translation.translate_file(
        tmp_path / "text", tarjuma.Translator(ConstantEngine()),
        nbest=None, explain=False, as_json=as_json, threads=1, progress=None,
    )  # fmt: skip
    assert "".join(result).count("\n") == 6
    assert result.summarize_findings().startswith("2 lines may be mistranslated (lines 3, 6).")


def test_document_report_lists_flagged_passages(tmp_path):
    (tmp_path / "a.md").write_text(f"Danger.\n\n{NEGATIVE}\n")
    translator = tarjuma.Translator(ConstantEngine())
    report = tarjuma.translate_document(tmp_path / "a.md", translator, output=tmp_path / "b.md")
    assert f'1 passage may be mistranslated ("{NEGATIVE}")' in str(report)
