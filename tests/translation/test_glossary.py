import random
import re

import openpyxl
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.glossary_reader import read_terms
from tarjuma.text.language import get_language

EN, PA = get_language("en"), get_language("pa")
TERMS = [("post office", "ਡਾਕਘਰ"), ("Google Drive", "Google Drive"), ("tea", "ਚਾਹ ਪੱਤੀ")]


def get_glossary_targets(translator, text, glossary):
    spans = translator.explain(text, glossary=glossary).spans
    return [span.target for span in spans if span.origin == "glossary"]


@pytest.mark.parametrize(
    ("source", "target", "terms"),
    [
        (
            "en",
            "pa",
            {
                "the head office": "ਮੁੱਖ ਕਾਰਜਾਲਯ",
                "Form 16": "ਫ਼ਾਰਮ-੧੬",
                "Q: and A (short)": "ਸਵਾਲ / ਜਵਾਬ",
                "Yahoo! Mail": None,
                "C++": "ਸੀ++",
                " ".join(["very"] * 20): "ਅਤਿਅੰਤ",
            },
        ),
        ("ur", "en", {"محکمہ آبپاشی": "iWater Dept", "دفترآج": "R&D", "Google Drive": None}),
        ("ur", "hi", {"محکمہ آبپاشی": "सिंचाई महकमा", "گھرمیں": "घरमें", "نادرا": None}),
    ],
)
def test_terms_protected_text_and_tags_always_appear_in_the_output(trained, source, target, terms):
    translator = tarjuma.load(source=source, target=target) if target == "hi" else None
    translator, rng = translator or trained(source, target), random.Random(7)
    lines = (EXAMPLE_DIRECTORY / f"train.{source}").read_text("utf-8").splitlines()
    texts, expected_fragments = [], []
    for _ in range(150):
        words = rng.choice(lines).split()
        sampled_terms = rng.choices(list(terms), k=rng.randint(1, 3))
        for term in [*sampled_terms, "{name}", "a@b.org"]:
            words.insert(rng.randint(0, len(words)), term)
        words = " ".join(words).split()
        start, end = sorted(rng.sample(range(len(words) + 1), 2))
        words[start], words[end - 1] = (
            ("<b>" + words[start], words[end - 1] + "</b>")
            if end - start > 1
            else (f"<b>{words[start]}</b>",) * 2
        )
        texts.append(" ".join(words))
        expected_fragments.append(
            [*(terms[term] or term for term in sampled_terms), "{name}", "a@b.org"]
        )
    for text, fragments, result in zip(
        texts, expected_fragments, translator.translate(texts, glossary=terms), strict=True
    ):
        tags = re.findall("</?b>", result)
        assert tags and tags == ["<b>", "</b>"] * (len(tags) // 2), (text, result)
        untagged = re.sub("</?b>", "", result)
        assert all(
            untagged.count(fragment) >= fragments.count(fragment) for fragment in fragments
        ), (text, result)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Post  Office is closed.", ["ਡਾਕਘਰ"]),
        ("The office is closed.", ["ਕਾਰਜਾਲਾ"]),
        ("The books are here.", ["ਪੁਸਤਕਾਂ"]),
        ("He booked it.", []),
        ("The officer is in IT.", ["ਆਈਟੀ"]),
        ("post\toffice", ["ਕਾਰਜਾਲਾ"]),
    ],
)
def test_term_matching_respects_length_case_inflection_and_tabs(trained, text, expected):
    terms = [("office", "ਕਾਰਜਾਲਾ"), ("office", "ਹੋਰ"), ("post office", "ਡਾਕਘਰ")]
    assert (
        get_glossary_targets(trained("en", "pa"), text, [*terms, ("Book", "ਪੁਸਤਕ"), ("IT", "ਆਈਟੀ")])
        == expected
    )


def test_inflected_term_gets_an_inflected_translation(trained):
    (verb,) = get_glossary_targets(
        trained("en", "pa"), "He submitted the form.", {"submit": "ਪੇਸ਼ ਕਰਨਾ"}
    )
    assert verb.startswith("ਪੇਸ਼ ਕੀਤ")
    translator = trained("ur", "en")
    assert get_glossary_targets(translator, "وہ کتابوں میں ہے۔", {"کتاب": "tome"}) == ["tomes"]
    assert get_glossary_targets(translator, "وہ بڑے کمروں میں ہے۔", {"بڑا کمرہ": "great hall"}) == [
        "great halls"
    ]


def test_untranslated_name_does_not_match_the_lowercase_word(trained):
    result = trained("en", "pa").translate("Water sells water.", glossary={"Water": None})
    assert "Water" in result and "ਪਾਣੀ" in result


@pytest.mark.parametrize(
    "text",
    [
        "post office\tਡਾਕਘਰ\nGoogle Drive\ntea\tਚਾਹ ਪੱਤੀ\n",
        "Terms\nnote;pa;en\nx;ਡਾਕਘਰ;post office\n;;Google Drive\n;ਚਾਹ ਪੱਤੀ;tea\n",
        "source,target\nਡਾਕਘਰ,post office\nGoogle Drive,\nਚਾਹ ਪੱਤੀ,tea\n",
        "Term,Translation\npost office,ਡਾਕਘਰ\nGoogle Drive,\ntea,ਚਾਹ ਪੱਤੀ\n",
        "Punjabi\tMeaning\nਡਾਕਘਰ\tpost office\n\tGoogle Drive\nਚਾਹ ਪੱਤੀ\ttea\n",
    ],
)
def test_glossary_file_layouts_are_detected(text, tmp_path):
    (path := tmp_path / "terms.csv").write_text(text, "utf-16")
    assert read_terms(path, EN, PA) == TERMS


def test_term_translated_only_into_another_language_is_skipped(tmp_path):
    (path := tmp_path / "terms.csv").write_text(
        "en,Hindi,pa\ntea,चाय,ਚਾਹ\nmilk,दूध,\nAcme,,\n", "utf-8"
    )
    assert read_terms(path, EN, PA) == [("tea", "ਚਾਹ"), ("Acme", "Acme")]


def test_terms_without_translations_map_to_themselves(tmp_path):
    (path := tmp_path / "keep.txt").write_text("Term\nAcme, Inc.\n\nWi-Fi\n", "utf-8")
    assert read_terms(path, EN, PA) == [("Acme, Inc.",) * 2, ("Wi-Fi",) * 2]
    (path := tmp_path / "terms.csv").write_text("post office,ਡਾਕਘਰ\nAcme\nWi-Fi\n", "utf-8")
    assert read_terms(path, EN, PA) == [TERMS[0], ("Acme",) * 2, ("Wi-Fi",) * 2]
    workbook = openpyxl.Workbook()
    workbook.active.append(["Google Drive"])
    workbook.create_sheet().append(TERMS[0])
    workbook.save(tmp_path / "terms.xlsx")
    assert read_terms(tmp_path / "terms.xlsx", EN, PA) == TERMS[:2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no terms"),
        ("a,ਕ\nb,c,ਖ\nd,ਗ\n", "line 2: expected a term"),
        ("government\tpMjwb srkwr\n", "line 1: .* legacy font"),
        ("mill = ਚੱਕੀ\ntea = ਚਾਹ\n", "line 1: put a tab"),
        ("mill\tਚੱਕੀ\ntea ਚਾਹ\n", "line 2: put a tab"),
        ("en,hi\ntea,चाय\n", "line 2: .* no Gurmukhi letters"),
    ],
)
def test_malformed_glossary_file_is_rejected(text, message, tmp_path):
    (path := tmp_path / "terms.csv").write_text(text, "utf-8")
    with pytest.raises(TarjumaError, match=message):
        read_terms(path, EN, PA)


def test_translate_command_reloads_the_glossary_and_never_overwrites_it(model_file, tmp_path):
    terms, page = tmp_path / "terms.tsv", tmp_path / "a.html"
    page.write_text("<p>The <b>office</b> is closed.</p>", "utf-8")
    for word in ("ਕਾਰਜਾਲਾ", "ਕਾਰਜ ਸਥਾਨ"):
        terms.write_text(f"office\t{word}\n", "utf-8")
        arguments = ["translate", str(page), "-m", str(model_file), "--glossary", str(terms)]
        assert f"<b>{word}</b>" in CliRunner().invoke(app, arguments).stdout
    error = CliRunner().invoke(app, [*arguments, "-o", str(terms)]).exception
    assert "also an input" in str(error)
    with pytest.raises(TarjumaError, match="also an input"):
        tarjuma.translate_document(page, model_file, output=terms, glossary=terms)
