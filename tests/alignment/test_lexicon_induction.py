import csv
import io
import json
import re
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from lxml import etree, html

import tarjuma
from tarjuma import TarjumaError
from tarjuma.alignment.lexicon_induction.annotated_corpus import annotate_corpus_side
from tarjuma.alignment.lexicon_induction.entries import InducedLexicon
from tarjuma.alignment.lexicon_induction.schema import InducedLexiconEntry
from tarjuma.alignment.lexicon_induction.terms import build_term_inventory
from tarjuma.alignment.lexicon_induction.writers import LEXICON_FORMATS
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.runtime.files import read_lines
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language

EN, HI = get_language("en"), get_language("hi")
TEXTS = {code: read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("en", "hi", "ur", "bn")}
# Model-written.
EXTRA_PAIRS = [
    (f"The {building} was built by Jai Singh.", f"{translation} जय सिंह द्वारा बनवाया गया था।")
    for building, translation in [
        ("palace", "महल"),
        ("fort", "किला"),
        ("temple", "मंदिर"),
        ("bridge", "पुल"),
        ("house", "घर"),
    ]
] + [
    ("Jai Singh is a king.", "जय सिंह राजा है।"),
    ("My father is a doctor.", "मेरे पिता डॉक्टर हैं।"),
    ("The doctor saw my father.", "डॉक्टर ने मेरे पिता को देखा।"),
    ("The palace is big.", "महल बड़ा है।"),
    ("The fort is old.", "किला पुराना है।"),
]
CORPUS = [*zip(TEXTS["en"], TEXTS["hi"], strict=True), *EXTRA_PAIRS]
SPECIAL_STRINGS = [
    "=1+1",
    "+SUM(A1)",
    "-2",
    "@A1",
    '"=3"',
    "#N/A",
    "a, b; c",
    "<b>&amp;",
    "</script><!--",
    "$data",
]


def induce_lexicon(**options):
    return tarjuma.lexicon(CORPUS, "en", "hi", builtin=False, **options)


@pytest.fixture(scope="module")
def lexicon():
    return induce_lexicon()


@pytest.fixture(scope="module")
def special_lexicon():
    entries = [
        InducedLexiconEntry(
            text, f"{text} घर", 0.5, 1, 1.0, 1.0, "X", True, "", text, f"{text}\x01"
        )
        for text in SPECIAL_STRINGS
    ]
    return InducedLexicon(entries, EN, HI)


def get_best_entry(lexicon, source):
    return next(entry for entry in lexicon if entry.source == source)


def test_extracts_words_names_verb_groups_and_cognates(lexicon):
    assert get_best_entry(lexicon, "water")[:2] == ("water", "पानी")
    name, verb = get_best_entry(lexicon, "Jai Singh"), get_best_entry(lexicon, "was built")
    assert (name.target, name.pos, name.name) == ("जय सिंह", "PROPN", True)
    assert name.count >= verb.count == 5
    assert (verb.target, verb.pos, verb.name) == ("बनवाया गया था", "VERB", False)
    kinds = [get_best_entry(lexicon, word).cognate for word in ("doctor", "father", "we", "water")]
    assert kinds == ["sound", "kinship", "pronoun", ""]


def test_function_word_noise_and_punctuation_are_excluded(lexicon):
    function_words = {"ने", "को", "का", "की", "के", "है", "हैं", "में", "से"}
    assert [
        entry
        for entry in lexicon
        if entry.target in function_words and entry.pos in ("NOUN", "PROPN", "DET")
    ] == []
    assert [
        entry
        for entry in lexicon
        if entry.source in ("the", "of", "is") and entry.target in ("महल", "घर")
    ] == []
    assert get_best_entry(lexicon, "in").target == "में"
    assert not re.search(r"[\d.,?।]", "".join(entry.source + entry.target for entry in lexicon))


def test_entries_are_sorted_and_have_valid_probabilities_and_examples(lexicon):
    groups = [list(group) for _, group in groupby(lexicon, lambda entry: entry.source)]
    assert len(groups) == len({entry.source for entry in lexicon}) > 100
    for group in groups:
        assert all(
            1 >= higher.confidence >= lower.confidence >= 0.1 for higher, lower in pairwise(group)
        )
    for entry in lexicon:
        assert 0 < entry.p_target <= 1 and 0 < entry.p_source <= 1
        assert entry[-2:] in CORPUS
        assert entry.source.lower() in entry.source_example.lower()
        assert entry.target in entry.target_example


def test_filters_select_subset_of_default_entries(lexicon):
    assert induce_lexicon(only="cognates", threads=1) == [
        entry for entry in lexicon if entry.cognate
    ]
    assert induce_lexicon(min_count=3, min_confidence=0.5, only="words") == [
        entry
        for entry in lexicon
        if entry.count >= 3 and entry.confidence >= 0.5 and not re.search("[ '-]", entry.source)
    ]
    assert induce_lexicon(top=1) == [
        next(group) for _, group in groupby(lexicon, lambda entry: entry.source)
    ]


def test_term_ids_and_counts_match_counter():
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(list("abc"), rng.integers(1, 9))) for _ in range(60)]
    text = encode_lines(lines, get_language("xx"))
    side = annotate_corpus_side(text, text.build_vocabulary(), None)
    spans = np.array(
        [
            (start, end)
            for row_start, row_end in pairwise(text.form_ids.offsets)
            for start in range(row_start, row_end)
            for end in range(start + 1, min(start + 6, row_end) + 1)
        ]
    )
    counts = Counter(tuple(side.word_ids[start:end]) for start, end in spans)
    spans = rng.permutation(spans)[:150]
    terms, term_ids = build_term_inventory(side, *spans.T)
    expected = [tuple(side.word_ids[start:end]) for start, end in spans]
    assert [tuple(terms.word_ids.get_row(term_id)) for term_id in term_ids] == expected
    assert terms.counts[term_ids].tolist() == [counts[words] for words in expected]
    assert len(set(term_ids)) == len(set(expected))


@pytest.mark.parametrize(
    ("sides", "codes", "pair"),
    [
        (("hi", "ur"), ("hi", "ur"), ("पानी", "پانی")),
        (("ur", "en"), ("ur", "en"), ("پانی", "water")),
        (("bn", "en"), ("as", "xx"), ("বই", "book")),
    ],
)
def test_supports_any_language_pair_and_direction(sides, codes, pair):
    entries = tarjuma.lexicon(zip(*map(TEXTS.get, sides), strict=True), *codes, builtin=False)
    entry = get_best_entry(entries, pair[0])
    assert (entry.target, entry.pos) == (pair[1], "" if "xx" in codes else "NOUN")
    assert not re.search("[،۔।]", "".join(row.source + row.target for row in entries))


@pytest.mark.parametrize(("pair", "entry_count"), [(("1", "1"), 0), (("water", "पानी"), 1)])
def test_single_pair_corpus_serializes_in_every_format(pair, entry_count):
    entries = tarjuma.lexicon([pair], "en", "hi", builtin=False)
    assert len(entries) == entry_count
    assert all(entries.to_bytes(format) for format in LEXICON_FORMATS if format != "jsonl")


@pytest.mark.parametrize("format", [format for format in LEXICON_FORMATS if format != "html"])
def test_exports_round_trip_in_both_directions(format, lexicon, special_lexicon, tmp_path):
    combined, path = (
        InducedLexicon([*lexicon[:50], *special_lexicon], EN, HI),
        tmp_path / f"words.{format}",
    )
    path.write_bytes(combined.to_bytes(format))
    (forward,), (reverse,) = read_corpora(path, EN, HI), read_corpora(path, HI, EN)
    assert list(zip(forward.sources, forward.targets, strict=True)) == combined.pairs()
    assert list(zip(reverse.targets, reverse.sources, strict=True)) == combined.pairs()


def test_edited_workbook_is_usable_as_training_dictionary(lexicon, tmp_path):
    workbook = openpyxl.load_workbook(io.BytesIO(lexicon.to_bytes("xlsx")))
    workbook.active.delete_rows(5, 20)
    workbook.active.append(["giraffe", "लंबूजी"])
    workbook.active["M3"] = "checked"
    workbook.save(path := tmp_path / "edited.xlsx")
    translator = tarjuma.train(
        CORPUS, "en", "hi", dictionary=path, tune=False, preset="plain", builtin=False
    )
    assert translator.translate("giraffe") == "लंबूजी"


def test_spreadsheet_cells_are_not_formulas(special_lexicon):
    for format, delimiter in ("tsv", "\t"), ("csv", ","):
        rows = csv.reader(
            io.StringIO(special_lexicon.to_bytes(format).decode()), delimiter=delimiter
        )
        assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))] == []
    sheet = openpyxl.load_workbook(io.BytesIO(special_lexicon.to_bytes("xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [
        (text, "s") for text in SPECIAL_STRINGS
    ]


def test_html_and_tbx_escape_entry_text(special_lexicon):
    page = html.fromstring(special_lexicon.to_bytes("html"))
    data, _ = page.iter("script")
    assert "<" not in data.text
    assert [row[0] for row in json.loads(data.text)["entries"]] == SPECIAL_STRINGS
    assert page.xpath("//@src | //@href") == []
    termbase = etree.fromstring(special_lexicon.to_bytes("tbx"))
    assert termbase.xpath("//langSet[@xml:lang='en']//term/text()") == SPECIAL_STRINGS


def test_cli_prints_tsv_and_invalid_options_are_rejected(tmp_path):
    command = ["lexicon", str(EXAMPLE_DIRECTORY / "train"), "--from=en", "--to=pa", "--no-builtin"]
    stdout = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert stdout.startswith("source\ttarget\tconfidence\t")
    assert "\nwater\tਪਾਣੀ\t" in stdout
    dictionary_path = tmp_path / "own.tsv"
    dictionary_path.write_text(stdout, "utf-8")
    for options, message in [
        ({"output": dictionary_path, "dictionary": dictionary_path}, "also an input"),
        ({"output": tmp_path / "a.doc"}, "cannot write .doc"),
        ({"only": "verbs"}, "one of words"),
        ({"top": 0}, "must be an integer"),
    ]:
        with pytest.raises(TarjumaError, match=message):
            induce_lexicon(**options)
