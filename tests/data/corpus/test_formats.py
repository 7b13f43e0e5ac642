import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import openpyxl
import pytest

import tarjuma
from tarjuma import TarjumaError
from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.cleaning import clean_corpora
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.loader import expand_corpus_paths
from tarjuma.data.formats.spreadsheets import SHEET_FORMATS, serialize_sheet
from tarjuma.text.language import get_language

EN, PA = get_language("en"), get_language("pa")
PAIRS = [("cold water", "ਠੰਢਾ ਪਾਣੀ"), ("tea & %s", "ਚਾਹ ਤੇ %s")]

TMX = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-GB"/><body>
<tu><note>x</note><tuv xml:lang="EN-GB"><seg><bpt i="1">&lt;b></bpt>cold<ept i="1">&lt;/b></ept>
  water</seg></tuv><tuv xml:lang="pa-PK"><seg>پانی</seg></tuv>
  <tuv xml:lang="pa-IN"><seg><hi>ਠੰਢਾ</hi><ph>&lt;br/></ph>ਪਾਣੀ</seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>alone</seg></tuv></tu>
<tu><tuv lang="pa"><seg>ਚਾਹ ਤੇ <ph>%s</ph></seg></tuv>
  <tuv lang="en"><seg>tea &amp; <!-- c --><ph>%s</ph></seg></tuv></tu>
</body></tmx>"""
XLIFF1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="pa"><body>
<trans-unit id="1"><source>cold water tea &amp; %s</source>
<seg-source><mrk mtype="seg" mid="1"><g id="1">cold</g> water</mrk>
<mrk mtype="seg" mid="2">tea &amp; <x id="2" equiv-text="%s"/></mrk></seg-source>
<target state="final"><mrk mtype="seg" mid="1">ਠੰਢਾ ਪਾਣੀ</mrk>
<mrk mtype="seg" mid="2">ਚਾਹ ਤੇ %s</mrk></target></trans-unit>
<trans-unit id="2"><source>a</source><alt-trans><target>ਕ</target></alt-trans></trans-unit>
<trans-unit id="3"><source>b</source><target state="needs-review-translation">ਖ</target>
</trans-unit>
<group translate="no"><trans-unit id="4"><source>c</source><target>c</target></trans-unit></group>
</body></file><file source-language="en" target-language="hi"><body>
<trans-unit id="1"><source>d</source><target>घ</target></trans-unit></body></file></xliff>"""
XLIFF2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"
trgLang="pa"><file id="f"><unit id="1">
<segment><source><pc id="1">cold</pc> water</source><target>ਠੰਢਾ ਪਾਣੀ</target></segment>
<ignorable><source> </source></ignorable>
<segment state="final"><source>tea &amp; <ph id="2" equiv="%s"/></source>
<target>ਚਾਹ ਤੇ %s</target></segment>
<segment state="initial"><source>a</source><target>ਕ</target></segment></unit></file></xliff>"""
TBX2 = """<martif type="TBX" xml:lang="en"><text><body><termEntry>
<langSet xml:lang="en"><tig><term>cold water</term></tig></langSet><langSet xml:lang="pa">
<tig><term>ਜਲ</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<ntig><termGrp><term>ਠੰਢਾ ਪਾਣੀ</term></termGrp></ntig></langSet></termEntry><termEntry>
<langSet xml:lang="pa"><tig><term>ਚਾਹ ਤੇ %s</term></tig></langSet>
<langSet xml:lang="en"><tig><term>tea &amp; %s</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX3 = (
    TBX2.replace('martif type="TBX"', 'tbx xmlns="urn:iso:std:iso:30042:ed-2"')
    .replace("martif", "tbx")
    .replace("termEntry", "conceptEntry")
    .replace("langSet", "langSec")
    .replace("<tig>", "<termSec>")
    .replace("</tig>", "</termSec>")
)
PO = """# A comment
msgid ""
msgstr "Language: pa_IN\\n"

#, fuzzy
msgid "a"
msgstr "ਕ"

msgid "b"
msgstr ""

msgctxt "menu"
msgid "_cold "
"water"
msgid_plural "tea & %s"
msgstr[0] "ਠੰਢਾ\u2028ਪਾਣੀ(_c)"
msgstr[1] "ਚਾਹ ਤੇ %s"

#~ msgid "c"
#~ msgstr "ਗ"
"""


def format_json_lines(create_record):
    return "".join(json.dumps(create_record(*pair)) + "\n\n" for pair in PAIRS)


def format_table(header, row):
    return header + "".join(row.format(*pair) for pair in PAIRS)


FILES = {
    "a.tmx": TMX,
    "a.sdlxliff": XLIFF1,
    "a.xlf": XLIFF2,
    "two.tbx": TBX2,
    "three.tbx": TBX3,
    "pa.po": PO,
    "hub.jsonl": format_json_lines(lambda en, pa: {"id": "x", "translation": {"pa": pa, "en": en}}),
    "named.jsonl": format_json_lines(
        lambda en, pa: {"url": "x", "source_text": en, "target_text": pa}
    ),
    "unnamed.jsonl": format_json_lines(lambda en, pa: {"n": 1, "output": pa, "input": en}),
    "list.json": json.dumps([{"eng_Latn": en, "pan_Guru": pa} for en, pa in PAIRS], indent=1),
    "worded.csv": format_table("sep=;\nNote;Punjabi (India);English text\n", "x;{1};{0}\n"),
    "lexicon.tsv": "source\ttarget\tpos\tcount\n{}\t{}\tn\t3\tmy note\n{}\t{}\n".format(
        *PAIRS[0], *PAIRS[1]
    ),
    "lexicon.csv": "source,target,pos,count\n{},{}\n{},{},n,3\n".format(*PAIRS[0], *PAIRS[1]),
}


@pytest.fixture(autouse=True)
def in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(name, content, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return name


def write_zip(name, files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files.items():
            archive.writestr(member, content)
    return name


def read_pair_list(corpus_source, source=EN, target=PA):
    corpora = read_aligned_corpora(corpus_source, source, target)
    return [pair for corpus in corpora for pair in zip(corpus.sources, corpus.targets, strict=True)]


@pytest.mark.parametrize("name", FILES)
def test_format_is_read_in_any_direction_encoding_and_compression(name):
    text = FILES[name]
    assert read_pair_list(write_file(name, text)) == PAIRS
    deprecated = (
        [("ਜਲ", "cold water")] if name.endswith(".tbx") else []
    )  # is accepted as a source term
    assert read_pair_list(name, PA, EN) == deprecated + [pair[::-1] for pair in PAIRS]
    assert read_pair_list(write_file("no extension", text)) == PAIRS
    for encoding in ("utf-8-sig", "utf-16"):
        assert read_pair_list(write_file(name, text.replace("\n", "\r\n"), encoding)) == PAIRS
    for extension, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        assert (
            read_pair_list(write_file(f"{name}.{extension}", module.compress(text.encode())))
            == PAIRS
        )
    assert read_pair_list(write_zip("a.zip", {f"x/{name}": text, "__MACOSX/._x": "\0"})) == PAIRS


def test_stale_utf16_declaration_is_ignored():
    assert read_pair_list(write_file("a.tmx", TMX.replace("UTF-8", "UTF-16"))) == PAIRS


def test_skipped_units_and_swapped_sides_are_reported(caplog):
    read_pair_list([write_file("a.po", PO), write_file("a.xlf", XLIFF1)])
    assert (
        read_pair_list(write_file("a.tsv", format_table("source\ttarget\n", "{1}\t{0}\n"))) == PAIRS
    )
    assert (
        read_pair_list(
            [write_file("x", format_table("", "{1}\n")), write_file("y", format_table("", "{0}\n"))]
        )
        == PAIRS
    )
    for warning in [
        "a.po: skipped 1 unit (from line 5): marked for review",
        "a.po: skipped 1 unit (from line 9): not translated",
        "a.xlf: skipped 1 unit (from line 9): marked for review",
        "a.xlf: skipped 1 unit (from line 13): in other languages",
        "a.tsv: the source is in Punjabi and the target in English",
    ]:
        assert warning in caplog.text


def test_visible_sheets_of_a_workbook_are_read(caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for title, rows in {
        "named": [
            ["Our terms"],
            [],
            [None, "No.", "Punjabi", "English"],
            [None, 1, *PAIRS[0][::-1]],
        ],
        "unnamed": [PAIRS[1], [], [12, 12], ["broken", "#N/A"]],
        "hidden": [["old", "ਪੁਰਾਣਾ"]],
    }.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save("a.xlsx")
    assert read_pair_list("a.xlsx") == [*PAIRS, ("12", "12"), ("broken", "")]
    assert "Skipped a.xlsx, sheet Sheet: cannot tell" in caplog.text


def test_directories_and_archives_are_searched_for_corpora(caplog):
    files = {
        "c.en-pa.en": format_table("", "{}\n"),
        "c.en-pa.pa": format_table("", "{1}\n"),
        "README": "a, b",
    }
    assert read_pair_list(write_zip("en-pa.txt.zip", files)) == PAIRS
    assert caplog.text == ""
    for name, text in {**files, "sub/a.tmx": TMX, "notes.txt": "hello", ".git/a.po": PO}.items():
        write_file(f"all/{name}", text)
    assert read_pair_list("all") == PAIRS * 2
    assert f"skipped {Path('all/notes.txt')}." in caplog.text
    assert Path("all/sub/a.tmx") in expand_corpus_paths(["all"], EN, PA)


def test_emille_documents_are_aligned(caplog):
    sides = [
        (EXAMPLE_DIRECTORY / f"dev.{code}").read_text("utf-8").splitlines() for code in ("en", "pa")
    ]
    for directory, code, lines in zip(("english", "punjabi"), ("eng", "pun"), sides, strict=True):
        body = "".join(
            "<p>" + "".join(f"<s>{line}\r\n" for line in lines[start : start + 4])
            for start in range(0, len(lines), 4)
        )
        text = f"<cesDoc id=x><cesHeader><h.title>Leaflet</h.title></cesHeader><body>{body}"
        write_file(f"parallel/{directory}/{code}-w-legal.txt", text, "utf-16")
    write_file("parallel/english/eng-w-health.txt", "<cesDoc><p>No translation", "utf-16")
    pairs, expected = read_pair_list("parallel"), list(zip(*sides, strict=True))
    assert len(set(pairs) & set(expected)) >= 0.9 * len(expected)
    assert "Skipped 1 document with no translation" in caplog.text
    assert (
        read_pair_list(["parallel/punjabi/pun-w-legal.txt", "parallel/english/eng-w-legal.txt"])
        == pairs
    )


def test_word_links_have_a_line_for_each_unit():
    assert len(tarjuma.align_words(write_file("a.tmx", TMX), "en", "pa")) == len(PAIRS)


@pytest.mark.parametrize(
    ("code", "text", "font"),
    [
        ("hi", "Hkkjr ljdkj", "Kruti Dev"),
        ("hi", ";g भारत dk ?kj gS", "Kruti Dev"),
        ("hi", "\uf048\uf06b\uf06b\uf06a", "a symbol font"),
        ("pa", "ieh pMjwb dw Gr hY[", "AnmolLipi"),
        ("pa", "fJj gzikp dk xo j?.", "Asees"),
        ("bn", "GB evwo Ges Zvi", "Bijoy"),
    ],
)
def test_lines_in_legacy_fonts_are_reported_and_dropped(code, text, font, executor, caplog):
    target = get_language(code)
    valid_line = (EXAMPLE_DIRECTORY / f"dev.{code}").read_text("utf-8").splitlines()[0]
    corpora = read_aligned_corpora(
        [("This is the house", text), ("It is open today", valid_line)], EN, target
    )
    assert clean_corpora(corpora, EN, target, executor).kept_indices.tolist() == [1]
    assert f"typed in a legacy font ({font}" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", TMX.replace('"pa', '"bn'), "no pairs of English and Punjabi. .* bn-IN"),
        ("a.xlf", XLIFF2.replace('"pa"', '"hi"'), "Its languages are en, hi"),
        ("a.tmx", TMX[:-30], "line 9: not well-formed"),
        ("a.tmx", TMX.replace('SYSTEM "tmx14.dtd"', '[<!ENTITY a "b">]'), "entities"),
        ("a.po", PO.replace("pa_IN", "hi"), "its language is hi"),
        ("a.po", PO.replace('msgid "b"', "oops"), "line 9: not valid PO"),
        ("a.jsonl", '{"a": "x", "b": "y", "c": "z"}', "cannot tell which keys"),
        ("a.jsonl", "\n{'en': 'x'}", "line 2: not a JSON object"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as XLSX"),
        ("a.xlsx", b"PK\3\4 and no more", "damaged"),
        ("a.xz", lzma.compress(TMX.encode())[:-20], "damaged xz"),
        ("a.gz", gzip.compress(b"a" * (40 << 20)), "200 times its size"),
        ("a.txt", "<cesDoc><p>Alone", "no English document with its Punjabi translation"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_the_cause(name, content, message):
    with pytest.raises(TarjumaError, match=message):
        read_pair_list(write_file(name, content))


@pytest.mark.parametrize("format", SHEET_FORMATS)
def test_formula_like_cells_survive_a_round_trip(format, tmp_path):
    rows = [("'=x", "=ਕ"), ("=x", "'=ਕ")]
    (path := tmp_path / f"pairs.{format}").write_bytes(serialize_sheet(["en", "pa"], rows, format))
    (corpus,) = read_aligned_corpora(path, get_language("en"), get_language("pa"))
    assert list(zip(corpus.sources, corpus.targets, strict=True)) == rows


@pytest.mark.parametrize("extension", ["", ".gz"])
def test_zip_bomb_is_rejected(extension):
    content = Path(write_zip("a.zip", {"a.en": bytes(33 << 20), "a.pa": ""})).read_bytes()
    path = write_file(f"b.zip{extension}", gzip.compress(content) if extension else content)
    with pytest.raises(TarjumaError, match="200 times its size"):
        read_pair_list(path)


def test_compressed_zip_is_read():
    content = Path(write_zip("a.zip", {"a.tmx": TMX})).read_bytes()
    assert read_pair_list(write_file("a.zip.gz", gzip.compress(content, compresslevel=0))) == PAIRS
