"""The LibreTranslate, APy and Moses protocols, through real clients, and the native routes."""

import csv
import io
import json
import urllib.request
import xmlrpc.client
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.base import Hypothesis, TranslationEngine
from tarjuma.text.language import get_language

EN_PA = {"source": "en", "target": "pa"}
ENGLISH_TEXT, URDU_TEXT = "The office opens at 9.", "یہ کتاب بہت اچھی ہے۔"


@pytest.fixture(scope="module")
def translator(trained):
    return trained("en", "pa")


def post_json(client, path="/translate", **fields):
    return client.post(path, json=EN_PA | fields).json()


def test_libretranslatepy_client_translates_and_detects(client, translator):
    api = LibreTranslateAPI(client.url, api_key="ignored")
    assert api.translate(ENGLISH_TEXT, "en", "pa") == translator.translate(ENGLISH_TEXT)
    assert api.translate(URDU_TEXT, "ur", "hi") == tarjuma.translate(
        URDU_TEXT, source="ur", target="hi"
    )
    assert api.detect(URDU_TEXT)[0]["language"] == "ur"
    assert 60 < api.detect(URDU_TEXT)[0]["confidence"] <= 100
    languages = {item["code"]: item for item in api.languages()}
    assert languages["en"]["name"] == "English" and "pa" in languages["en"]["targets"]


def test_deep_translator_client_posts_query_parameters(client):
    api = LibreTranslator("en", "hi", api_key="none", custom_url=client.url + "/")
    api._target = "pa"  # the client's list of languages lacks Punjabi
    assert api.translate(ENGLISH_TEXT) == post_json(client, q=ENGLISH_TEXT)["translatedText"]


def test_batch_preserves_order_and_empty_texts(client, translator):
    texts = [ENGLISH_TEXT, "", "  The price of the tea is 50 rupees.\n\n12", " "]
    response = post_json(client, q=texts, source="EN_us", target="Punjabi", api_key="")
    assert response == {"translatedText": translator.translate(texts)}
    form_response = client.post("/translate", data=EN_PA | {"q": "tea\r\nmilk\rtea"}).json()
    assert form_response["translatedText"] == translator.translate("tea\nmilk\ntea")


def test_concurrent_requests_match_sequential_requests(client):
    lines = (EXAMPLE_DIRECTORY / "dev.en").read_text("utf-8").splitlines()
    requests = [{"q": line} for line in lines] + [
        {"q": URDU_TEXT, "source": "ur", "target": "hi"}
    ] * 8
    with ThreadPoolExecutor(16) as pool:
        concurrent_responses = list(
            pool.map(lambda fields: post_json(client, **fields), requests[::-1])
        )
    assert concurrent_responses[::-1] == [post_json(client, **fields) for fields in requests]


def test_alternatives_are_returned_for_text_but_not_html(client, translator):
    best, *alternatives = [candidate.text for candidate in translator.nbest(ENGLISH_TEXT, 3)]
    assert post_json(client, q=ENGLISH_TEXT, alternatives=2) == {
        "translatedText": best,
        "alternatives": alternatives,
    }
    assert post_json(client, q=[ENGLISH_TEXT, ""], alternatives=2)["alternatives"] == [
        alternatives,
        [],
    ]
    html = '<p class="a">The <b>office</b> opens at 9 &amp; 10.</p>'
    assert post_json(client, q=html, format="html", alternatives=1) == {
        "translatedText": tarjuma.translate_html(html, translator),
        "alternatives": [],
    }


def test_source_language_is_detected_per_text(client):
    response = post_json(client, q=[ENGLISH_TEXT, URDU_TEXT, "ਦਫ਼ਤਰ ਬੰਦ ਹੈ।", "12"], source="auto")
    assert [detection["language"] for detection in response["detectedLanguage"]][:3] == [
        "en",
        "ur",
        "pa",
    ]
    assert (
        response["translatedText"][1]
        == post_json(client, q=URDU_TEXT, source="ur")["translatedText"]
    )
    assert response["translatedText"][2:] == ["ਦਫ਼ਤਰ ਬੰਦ ਹੈ।", "12"]
    assert post_json(client, q=URDU_TEXT, source="auto")["detectedLanguage"]["language"] == "ur"


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({}, "missing q"),
        ({"q": ""}, "q"),
        ({"q": []}, "q"),
        ({"q": [1]}, "q"),
        ({"q": "a", "source": "xx"}, "'xx' is not supported"),
        ({"q": "a", "source": "bn", "target": "pnb"}, "no model for Bangla"),
        ({"q": "a", "format": "pdf"}, "format"),
        ({"q": "a", "alternatives": -1}, "alternatives"),
    ],
)
def test_invalid_parameter_is_named_in_error(client, fields, expected_message):
    response = client.post("/translate", json=EN_PA | fields)
    assert response.status_code == 400 and list(response.json()) == ["error"]
    assert expected_message in response.json()["error"]


def test_docx_upload_is_translated(client, translator):
    document, data = docx.Document(), io.BytesIO()
    document.add_paragraph(ENGLISH_TEXT)
    document.save(data)
    files = {"file": ("نوٹس.DOCX", data.getvalue())}
    response = client.post("/translate_file", data=EN_PA | {"source": "auto"}, files=files).json()
    download = client.get(response["translatedFileUrl"])
    assert response["name"] == "نوٹس.pa.DOCX"
    assert download.headers["content-disposition"].startswith("attachment; filename*=UTF-8''%D9")
    (paragraph,) = docx.Document(io.BytesIO(download.content)).paragraphs
    assert paragraph.text == translator.translate(ENGLISH_TEXT)


def test_correction_applies_immediately_and_can_be_removed(client):
    text, correction = "The granary is shut.", "ਗੋਦਾਮ ਬੰਦ ਹੈ।"
    assert post_json(client, "/suggest", q=text, s=correction) == {"success": True}
    assert post_json(client, q=text)["translatedText"] == correction
    assert client.get("/api/corrections", params=EN_PA).json() == [
        {"source": text, "target": correction}
    ]
    assert post_json(client, "/api/corrections/remove", q=text) == {"success": True}
    assert post_json(client, q=text)["translatedText"] != correction
    rejection = post_json(
        client, "/suggest", q=f"{text}\n{ENGLISH_TEXT}", s=f"{correction}\n{URDU_TEXT}"
    )
    assert "Gurmukhi" in rejection["error"]
    assert client.get("/api/corrections", params=EN_PA).json() == []


def test_apy_answers_omegat_weblate_and_okapi_requests(client, translator):
    url = f"{client.url}/translate?q=The+office+opens+at+9.&markUnknown=no&langpair=en_US|pa&key=k"
    with urllib.request.urlopen(url) as response:
        assert json.load(response) == {
            "responseData": {"translatedText": translator.translate(ENGLISH_TEXT)},
            "responseDetails": None,
            "responseStatus": 200,
        }
    pairs = client.get("/listPairs").json()["responseData"]
    assert {"sourceLanguage": "ur", "targetLanguage": "hi"} in pairs
    params = {"q": "The <u id='1'>office</u><br id='2'/>", "langpair": "eng|pan", "format": "html"}
    text = client.post("/translate", data=params).json()["responseData"]["translatedText"]
    assert "<u id='1'>" in text and "<br id='2'/>" in text and "office" not in text
    params = {"q": "The 北京 office", "langpair": "en|pa", "markUnknown": "yes"}
    text = client.get("/translate", params=params).json()["responseData"]["translatedText"]
    assert text.replace("*北京", "北京", 1) == translator.translate(params["q"]) != text
    error_response = client.get("/translate", params={"q": "a", "langpair": "en"}).json()
    assert error_response["responseStatus"] == 400
    assert "langpair" in error_response["responseDetails"]


def test_apy_errors_have_apy_format_for_every_encoding(start_server):
    client = start_server(api_key="a-key-for-these-tests")
    params = {"q": "tea", "langpair": "en|pa", "key": "wrong"}
    assert client.post("/translate", data=params).json()["responseStatus"] == 403
    assert client.post("/translate", json=params).json()["responseStatus"] == 403
    assert client.get("/translate", params={"q": "tea"}).json()["responseStatus"] == 400
    assert list(client.post("/detect", json=params).json()) == ["error"]


def test_moses_methods_translate_align_and_update(client, translator):
    with xmlrpc.client.ServerProxy(client.url) as moses:
        assert "translate" in moses.system.listMethods()
        text = "the price of the tea is 50 rupees"
        assert moses.translate({"text": text}) == {"text": translator.translate(text)}
        response = moses.translate({"text": text, "align": "true", "word-align": True, "nbest": 3})
        words = response["text"].split()
        assert {"source-word": 6, "target-word": words.index("50")} in response["word-align"]
        for side, length in (("src", 8), ("tgt", len(words))):
            spans = [
                range(phrase[f"{side}-start"], phrase[f"{side}-end"] + 1)
                for phrase in response["align"]
            ]
            assert {word for span in spans for word in span} == set(range(length))
        assert [entry["hyp"] for entry in response["nbest"]] == [
            candidate.text for candidate in translator.nbest(text, 3)
        ]
        escaped = moses.translate({"text": "tea &#91; 5 &#93;"})["text"]
        assert "&#91;" in escaped and "&#93;" in escaped and "tea" not in escaped
        moses.updater({"source": "good night", "target": "ਸ਼ੁਭ ਰਾਤ", "alignment": "0-0 1-1"})
        assert moses.translate({"text": "good night"})["text"] == "ਸ਼ੁਭ ਰਾਤ"
        for invalid_struct in ({}, {"text": 1}, {"text": "a", "nbest": "many"}):
            with pytest.raises(xmlrpc.client.Fault, match=r"text|nbest"):
                moses.translate(invalid_struct)
    with xmlrpc.client.ServerProxy(f"{client.url}/RPC2?langpair=ur|hi") as moses:
        assert "अच्छी" in moses.translate({"text": URDU_TEXT})["text"]


def test_native_routes_explain_transliterate_and_look_up(client, translator):
    explanation = post_json(client, "/api/explain", q=ENGLISH_TEXT)
    assert [(span["source"], span["target"], span["origin"]) for span in explanation["spans"]] == [
        (span.source, span.target, span.origin) for span in translator.explain(ENGLISH_TEXT).spans
    ]
    transliteration = post_json(
        client, "/api/transliterate", q="لاہور", source="ur", target="hi", nbest=2
    )
    assert [candidate["text"] for candidate in transliteration["candidates"]][:1] == ["लाहौर"]
    entry = post_json(client, "/api/lookup", q="Office")
    assert entry["phrases"][0]["text"] == translator.translate("office")
    assert entry["phrases"][0]["count"] > 1
    assert any("دفتر" in sense["words"]["ur"] for sense in entry["senses"])
    assert (
        "books" in post_json(client, "/api/lookup", q="کتابیں", source="ur", target="en")["forms"]
    )


def test_glossary_applies_to_user_models(start_server):
    client = start_server(glossary={"office": "ਕਚਹਿਰੀ"})
    assert "ਕਚਹਿਰੀ" in post_json(client, q=ENGLISH_TEXT)["translatedText"]


class ConstantEngine(TranslationEngine):
    source, target = get_language("en"), get_language("pa")

    def translate_batch(self, segments, nbest_size, detail):
        return [[Hypothesis("ਚਾਹ")] for _ in segments]


def test_routes_work_with_minimal_engine(start_server):
    client = start_server(ConstantEngine())
    assert post_json(client, q="office", alternatives=2) == {
        "translatedText": "ਚਾਹ",
        "alternatives": [],
    }
    assert post_json(client, "/api/explain", q="office")["translation"] == "ਚਾਹ"
    assert post_json(client, "/api/lookup", q="office")["phrases"] == []
    assert post_json(client, "/api/review/add", domain="Health", q="office") == {"added": 1}
    assert post_json(client, "/suggest", q="office", s="ਦਫ਼ਤਰ") == {"success": True}
    assert post_json(client, q="office") == {"translatedText": "ਦਫ਼ਤਰ"}


def test_ratings_are_totalled_exported_and_persisted(start_server):
    client = start_server()
    text = f"{ENGLISH_TEXT} The tea is good.\n\n12\n=tea"
    assert post_json(client, "/api/review/add", domain="Health", q=text) == {"added": 3}
    assert post_json(client, "/api/review/add", domain="Sports", q=ENGLISH_TEXT) == {"added": 1}
    sentences = client.get("/api/review", params=EN_PA).json()["sentences"]
    for index, rating in ((0, 0), (0, 3), (1, 1), (3, 2)):
        post_json(client, "/api/review/rate", id=sentences[index]["id"], rating=rating)
    assert post_json(client, "/api/review/add", domain="Health", q=ENGLISH_TEXT) == {"added": 0}
    assert "rating" in post_json(client, "/api/review/rate", id=1, rating=4)["error"]

    def export_rows(**fields):
        content = restarted_client.get("/api/review/export", params=EN_PA | fields).content
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))[1:]

    restarted_client = start_server()
    assert [(row[1], row[3]) for row in export_rows()] == [
        (ENGLISH_TEXT, "3"),
        ("The tea is good.", "1"),
        ("'=tea", ""),
        (ENGLISH_TEXT, "2"),
    ]
    assert export_rows(table="totals") == [
        ["Health", "3", "0", "1", "0", "1", "2.0", "0.5"],
        ["Sports", "1", "0", "0", "1", "0", "2.0", "1.0"],
        ["All", "4", "0", "1", "1", "1", "2.0", "0.6667"],
    ]
    post_json(restarted_client, "/api/review/remove", domain="Health")
    assert len(export_rows()) == 1
