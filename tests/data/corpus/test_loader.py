import gzip
from pathlib import Path

import pytest

from tarjuma import TarjumaError
from tarjuma.data.corpus.cleaning import clean_corpora
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.text.language import get_language

EN, PA = get_language("en"), get_language("pa")
PAIRS = [("cold water", "ਠੰਢਾ ਪਾਣੀ"), ('say "yes", please', "ਹਾਂ ਕਹੋ"), ("hot tea", "ਗਰਮ ਚਾਹ")]
SOURCES, TARGETS = ("\n".join(side) + "\n" for side in zip(*PAIRS, strict=True))


@pytest.fixture(autouse=True)
def in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(name, text, encoding="utf-8"):
    data = text.encode(encoding)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def read_pair_list(corpus_source):
    corpora = read_corpora(corpus_source, EN, PA)
    return [pair for corpus in corpora for pair in zip(corpus.sources, corpus.targets, strict=True)]


def format_table(row_template, header="", quote=False):
    def quote_cell(text):
        return '"' + text.replace('"', '""') + '"' if quote and '"' in text else text

    return header + "".join(row_template.format(*map(quote_cell, pair)) for pair in PAIRS)


@pytest.mark.parametrize(
    "text",
    [
        format_table("{}\t{}\n"),
        format_table("{}\t{}\r\n\t\r\n\r\n"),
        format_table("{}\t{}\r"),
        format_table("{} \t {}\t\t\n"),
        format_table("{1}\t{0}\n"),
        format_table("7\t{}\t{}\n"),
        format_table("{}\t{}\n", "My corpus\t\n\nEnglish\tPunjabi\n"),
        format_table("news\t{1}\t{0}\n", "Domain\tTARGET\tSource\n"),
        format_table("7\tweb\t{}\t{}\n", "id\tsource\ten\tpa\n"),
        format_table("7\t{}\tweb\t{}\n", "en_id\ten\ttarget\tpa\n"),
        format_table("{}\t{}\n", quote=True),
        format_table("{}, {}\n", quote=True),
        format_table("{};{}\n", quote=True),
        format_table("{},{}\n", "en,pa-IN\n", quote=True),
        format_table("{} ||| {}\n"),
        format_table("{}||| {}\n"),
        format_table("{}|||{}\n").rstrip(),
    ],
)
def test_separator_quoting_and_columns_are_detected(text):
    assert read_pair_list(write_file("pairs.txt", text)) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["pairs.tsv", "pairs.tsv.gz"])
def test_unicode_encodings_are_detected(name, encoding):
    assert read_pair_list(write_file(name, format_table("{}\t{}\r\n"), encoding)) == PAIRS


def test_prefixes_and_file_pairs_are_resolved():
    write_file("a.en", SOURCES), write_file("a.pan.gz", TARGETS + "\n\n")
    (
        write_file("one.txt", SOURCES),
        write_file("two.txt", TARGETS),
        write_file("b.tsv", format_table("{}\t{}\n")),
    )
    assert (
        read_pair_list("a")
        == read_pair_list(["a.pan.gz", "a.en"])
        == read_pair_list(iter(PAIRS))
        == PAIRS
    )
    assert read_pair_list([Path("a"), "b.tsv", "one.txt", "two.txt"]) == PAIRS * 3


@pytest.mark.parametrize("extension", ["en-pa", "pa_en.txt", "en.pa.txt", "txt"])
@pytest.mark.parametrize("row_template", ["{} ||| {}\n", "{},{}\n", "{}; {}\n"])
def test_two_tables_are_not_read_as_a_file_pair(extension, row_template):
    text = format_table(row_template, quote="|" not in row_template)
    assert read_pair_list([write_file(f"{name}.{extension}", text) for name in "xy"]) == PAIRS * 2


def test_csv_is_distinguished_from_prose_within_one_script():
    def read_sources(first_text, second_text):
        corpus_source = [write_file("x.txt", first_text), write_file("y.txt", second_text)]
        return [
            list(corpus.sources) for corpus in read_corpora(corpus_source, EN, get_language("fr"))
        ]

    assert read_sources("tea,thé\n", "water,eau\n") == [["tea"], ["water"]]
    assert read_sources("yes, tea\n", "oui, thé\n") == [["yes, tea"]]


def test_sides_are_paired_by_name():
    (
        write_file("a.en", SOURCES),
        write_file("b.en", "tea\n"),
        write_file("a.pa", TARGETS),
        write_file("b.pa", "ਚਾਹ\n"),
    )
    assert read_pair_list(["a.en", "b.en", "b.pa", "a.pa"]) == [*PAIRS, ("tea", "ਚਾਹ")]
    assert read_pair_list([write_file("other.txt", TARGETS), "a.en"]) == PAIRS


@pytest.mark.parametrize("separator", ",;")
def test_a_stray_quotation_mark_affects_only_its_row(separator, caplog):
    text = '"a, b"|ਕ\na 5" pipe|ਖ\n"open|ਗ\nc|ਘ\n"d"| "ਙ"\n"e\nf"|ਚ\ng|"ਛ\nh|ਜ\n'
    (corpus,) = read_corpora(write_file("a.csv", text.replace("|", separator)), EN, PA)
    assert corpus.sources == ("a, b", 'a 5" pipe', "c", "d", "e\nf", "h")
    assert corpus.targets == tuple("ਕਖਘਙਚਜ")
    assert corpus.malformed_lines == [3, 8]
    assert "a.csv, line 6: a quoted cell spans several lines" in caplog.text


def test_separators_are_literal_in_a_file_pair():
    write_file("a.en", "a ||| b\u2028c\x0cd\te\n"), write_file("a.pa", "ਕ ||| ਖ\rਗ\n")
    expected = [("a ||| b\u2028c\x0cd\te", "ਕ ||| ਖ\rਗ")]
    assert read_pair_list("a") == read_pair_list(["a.en", "a.pa"]) == expected


def test_unclosed_quotation_mark_does_not_merge_tsv_lines():
    assert len(read_pair_list(write_file("a.tsv", '"one\tਇੱਕ\ntwo\tਦੋ\nthree"\tਤਿੰਨ\n'))) == 3


@pytest.mark.parametrize(
    ("files", "corpus_source", "message"),
    [
        ({"a.en": SOURCES, "a.pa": "ਚਾਹ\n"}, "a", "a.en has 3 lines but a.pa has 1"),
        ({"a.en": SOURCES}, "a", "neither a file a nor both of a.en and a.pa"),
        ({"a.en": SOURCES, "b.en": SOURCES}, ["a.en", "b.en"], "a.en contains one language"),
        (
            {"a.txt": SOURCES, "b.tsv": format_table("{}\t{}\n")},
            ["a.txt", "b.tsv"],
            "a.txt contains one",
        ),
        ({"a.en": "yes, please\n"}, "a.en", "a.en contains one language"),
        ({"a.txt": "\none\ntwo\n"}, "a.txt", r"a.txt, line 2: .* a tab or \|\|\|"),
        ({"a.tsv": format_table("news\t{}\t{}\n")}, "a.tsv", "line 1: cannot tell which columns"),
        ({"a.tsv": "GIF\3\4\0\0\0\0"}, "a.tsv", "binary data"),
        ({}, [("a", "b"), ("c", None)], "Pair 2 must be two strings"),
    ],
)
def test_errors_name_the_cause(files, corpus_source, message):
    for name, text in files.items():
        write_file(name, text)
    with pytest.raises(TarjumaError, match=message):
        read_pair_list(corpus_source)


def test_undecodable_and_corrupt_files_are_rejected():
    with pytest.raises(TarjumaError, match=r"a\.tsv, line 3: not valid UTF-8\. Save"):
        read_pair_list(write_file("a.tsv", "a\tb\nc\td\ncafé\te\n", "cp1252"))
    Path("a.gz").write_bytes(gzip.compress(SOURCES.encode())[:-9])
    with pytest.raises(TarjumaError, match="damaged gzip"):
        read_pair_list("a.gz")


def test_cleaning_logs_dropped_lines_with_reasons(executor, caplog):
    rows = ["tea\tਚਾਹ", "\tਚਾਹ", "", "tea " * 151 + "\t" + "ਚਾਹ " * 151, "tea " * 20 + "\tਚਾਹ"]
    rows += ["India\tHkkjr", "ਚਾਹ\tਚਾਹ", "a\tਕ\tਖ", "12\t12", "form\tPDF ਫਾਰਮ", "tea\t "]
    pairs = clean_corpora(
        read_corpora(write_file("a.tsv", "\n".join(rows)), EN, PA), EN, PA, executor
    )
    assert [pairs.sources[index] for index in pairs.kept_indices] == ["tea", "12", "form"]
    assert pairs.dropped_count == 7
    for warning in [
        "a.tsv: left out 2 pairs (lines 2, 11): a side is empty",
        "(line 4): over 150 tokens",
        "(line 5): one side is far longer",
        "(line 6): the Punjabi text has no Gurmukhi letters; it may be",
        "(line 7): the English text has no Latin letters",
        "(line 8): expected one source and one target",
    ]:
        assert warning in caplog.text
