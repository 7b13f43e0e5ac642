"""Seeded mutation fuzzing of the parsers, and their complexity on repetitive input.

TARJUMA_THOROUGH=1 runs 30 times as many mutations.
"""

import io
import os
import random
import re
import sys
import traceback
import zipfile

import pytest
import word_files

import tarjuma
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.data.documents import registry
from tarjuma.data.documents.segments import Document
from tarjuma.data.formats.spreadsheets import serialize_sheet
from tarjuma.engines.phrase_based.moses.config import (
    LANGUAGE_MODEL_LABEL,
    PHRASE_TABLE_LABEL,
    REORDERING_TABLE_LABEL,
    read_moses_config,
)
from tarjuma.engines.phrase_based.moses.tables import read_moses_table
from tarjuma.evaluation.metrics.aer import read_gold_alignments
from tarjuma.linguistics.tagging.formats import read_tagged_file
from tarjuma.linguistics.terminology import load_glossary
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.smt.lm.arpa import RESERVED_WORDS
from tarjuma.text.language import get_language
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.whitespace_fields import create_id_map

IS_THOROUGH = bool(os.environ.get("TARJUMA_THOROUGH"))
MUTANT_COUNT = 1200 if IS_THOROUGH else 40
EN, PA, UR = map(get_language, ("en", "pa", "ur"))
TOKEN_PATTERN = re.compile(r"\w+|\s|\W")
SPECIAL_TOKENS = (
    *"\0\t\n\r\f\"'<>&[]{}()|\\/*_`#%=-,;:²٣\u2028\ufeff\u200d\x85",
    *("", "-1", "0", "9" * 5000, "1e999", "nan", "inf", "|||", "-->", "<!--", "<![", "&#0;"),
    *("&#" + "9" * 5000 + ";", "\\ud800", "<b>", "</b>", "<ph0/>", "a" * 300, "\n\n", "ਕ"),
)


def read_corpus(path):
    return read_corpora(path, EN, PA)


def translate_document(path):
    document = Document(path.name, EN, UR)
    serialize = registry.read_document(path, registry.detect_format(path), document)
    document.translate(lambda texts: [text.replace("tea", "چائے") for text in texts])
    return serialize()


def read_universal_tags(path):
    return read_tagged_file(path).to_upos(EN)


def parse_phrase_table(path):
    with open_executor(1) as executor:
        return read_moses_table(
            path, 4, [create_id_map(RESERVED_WORDS), create_id_map(RESERVED_WORDS)], executor
        )


def parse_moses_ini(path):
    for name in ("table", "lm"):
        path.with_name(name).touch()
    return read_moses_config(
        path, dict.fromkeys((PHRASE_TABLE_LABEL, REORDERING_TABLE_LABEL, LANGUAGE_MODEL_LABEL))
    )


def parse_inline_tags(path):
    return StrippedText(path.read_text("utf-8", "replace")).find_sentence_breaks()


XLIFF_TEMPLATE = (
    '<xliff version="1.2"><file source-language="en"><body><trans-unit id="1">'
    '<source>Hot <g id="1">tea</g><x id="2"/></source>{}</trans-unit></body></file></xliff>'
)
PO_TEMPLATE = (
    'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=n != 1;\\n"\n\n#, c-format\n'
    'msgid "_Hot tea %s"\nmsgstr "{0}"\n\nmsgid "tea"\nmsgid_plural "%d teas"\n'
    'msgstr[0] "{0}"\nmsgstr[1] ""\n'
)
TAGGED_LINE = (
    'Drink <b class="x">hot <i>tea</i></b><br/> at {time}, <1>%s</1> or <ph0/>.<sup>2</sup>\n'
)
SAMPLES = {  # by filename: the parser, and valid content
    "pairs.tsv": (read_corpus, 'en\tpa\n"hot ""tea"""\tਚਾਹ\nwater\tਪਾਣੀ\n'),
    "pairs.csv": (read_corpus, 'tea,ਚਾਹ\n"hot, water",ਪਾਣੀ\n"a\nb",ਕ\n'),
    "pairs.txt": (read_corpus, "tea ||| ਚਾਹ\nwater ||| ਪਾਣੀ\n"),
    "pairs.jsonl": (
        read_corpus,
        '{"en": "tea", "pa": "ਚਾਹ"}\n{"translation": {"en": "a", "pa": "ਕ"}}\n',
    ),
    "pairs.tmx": (
        read_corpus,
        '<tmx><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>hot <bpt i="1">&lt;b></bpt>'
        'tea</seg></tuv><tuv xml:lang="pa"><seg>ਚਾਹ</seg></tuv></tu></body></tmx>',
    ),
    "pairs.tbx": (
        read_corpus,
        '<martif><termEntry><langSet xml:lang="en"><tig><term>tea</term></tig></langSet>'
        '<langSet xml:lang="pa"><tig><term>ਚਾਹ</term></tig></langSet></termEntry></martif>',
    ),
    "pairs.xlf": (read_corpus, XLIFF_TEMPLATE.format('<target xml:lang="pa">ਚਾਹ</target>')),
    "pairs.po": (read_corpus, PO_TEMPLATE.format("ਚਾਹ(_H)")),
    "terms.csv": (lambda path: load_glossary(path, EN, PA), 'en,pa\ntea,ਚਾਹ\n"A, Ltd.",\n'),
    "words.conllu": (
        read_universal_tags,
        "# a\n1\ttea\t_\tNOUN\tNN\t_\t0\troot\t_\t_\n2\tis\t_\tAUX" + "\t_" * 6,
    ),
    "slashes.txt": (read_universal_tags, "the/DT tea/NN+S is/VBZ hot/JJ./JJ\n"),
    "numbered.txt": (read_universal_tags, "1 the DT tea NN\n2 it PRP is VBZ\n"),
    "gold.txt": (lambda path: read_gold_alignments(path, [(3, 3)] * 9), "0-0 1?2\n2-1\n"),
    "model.arpa": (
        lambda path: tarjuma.lm_load(path).score(["a a b"]),
        "\\data\\\nngram 1=4\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-1 <unk>\n-99 <s> -0.5\n-1 </s>\n"
        "-1 a -0.2\n\n\\2-grams:\n-0.3 <s> a -0.1\n-0.4 a a\n\n"
        "\\3-grams:\n-0.1 <s> a a\n\n\\end\\\n",
    ),
    "phrase-table": (
        parse_phrase_table,
        "hot tea ||| ਚਾਹ ||| 0.1 0.2 1 1e-3 ||| 1-0 ||| 2 1 1\n" * 2,
    ),
    "moses.ini": (
        parse_moses_ini,
        "[distortion-limit]\n6\n[feature]\nWordPenalty\nPhraseDictionaryMemory name=T path=table "
        "table-limit=20\nKENLM name=L path=lm\n[weight]\nWordPenalty0= -1\nT= 1 1 1 1\nL= 0.5\n",
    ),
    "film.srt": (
        translate_document,
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>Hot tea,</i>\n\n"
        "2\n00:00:02,100 --> 00:00:03,000\nand <b>more tea</b>\n- Yes.\n",
    ),
    "film.vtt": (
        translate_document,
        "WEBVTT\nLanguage: en\n\n00:01.000 --> 00:02.000 line:0\n<v A>Hot <00:01.500>tea &amp; a\n",
    ),
    "page.md": (
        translate_document,
        "---\na: b\n---\n# Hot tea {#t}\n\n> - [x] *tea* and [a](#hot-tea) `b` ![tea](c) "
        "$x$[^1]\\\n"
        "> <b>tea</b> &amp; [r] <http://a.b>\n\n| tea | b |\n| - | - |\n| c \\| d | e |\n\n"
        "<div>\ntea\n</div>\n\n```\ncode\n```\n[r]: d\n[^1]: tea\n",
    ),
    "page.html": (
        translate_document,
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>tea</title></head>'
        '<body><!-- a --><p>Hot <a href=x title="tea">tea</a> &amp; {{ a }}<br><code>b</code>'
        '<ul><li translate="no">tea<li>{% if a %}tea</ul><script>a<b</script></body></html>',
    ),
    "page.po": (translate_document, PO_TEMPLATE.format("")),
    "page.xlf": (translate_document, XLIFF_TEMPLATE.format("")),
    "tags.txt": (parse_inline_tags, TAGGED_LINE),
}


def mutate_text(text, rng):
    """Delete, replace, copy or repeat up to five short token spans of `text`."""
    tokens = TOKEN_PATTERN.findall(text)
    for _ in range(rng.choice((1, 1, 2, 5))):
        start = rng.randrange(len(tokens) + 1)
        end, copy_start = start + rng.choice((0, 1, 1, 4)), rng.randrange(len(tokens) + 1)
        copied_span, repeated_span = tokens[copy_start : copy_start + 4], tokens[start:end] * 3
        replacements = [], [rng.choice(SPECIAL_TOKENS)], copied_span, repeated_span
        tokens[start:end] = rng.choice(replacements)
    return "".join(tokens)


def mutate_bytes(content, rng):
    """Truncate `content`, or replace one byte."""
    offset = rng.randrange(len(content) + 1)
    return content[:offset] + rng.choice([b"", rng.randbytes(1) + content[offset + 1 :]])


def assert_only_tarjuma_errors(parse, directory, name, contents):
    """Fail if `parse` raises anything but TarjumaError for a file with any of `contents`."""
    unexpected_errors = {}
    for index, content in enumerate(contents):
        (path := directory / f"{index}-{name}").write_bytes(content)
        try:
            parse(path)
        except tarjuma.TarjumaError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last_frame = [frame for frame in frames if "tarjuma" in frame.filename][-1]
            location = f"{last_frame.filename}:{last_frame.lineno}"
            unexpected_errors[f"{location} {type(error)}"] = f"{path} {error!r:.80}"
    assert not unexpected_errors, "\n".join(map(" ".join, unexpected_errors.items()))


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_text_raises_only_tarjuma_errors(name, tmp_path):
    (parse, sample), rng = SAMPLES[name], random.Random(0)
    (tmp_path / name).write_bytes(sample.encode())
    parse(tmp_path / name)
    contents = [mutate_text(sample, rng).encode() for _ in range(MUTANT_COUNT)]
    contents += [mutate_bytes(sample.encode(), rng) for _ in range(MUTANT_COUNT // 8)]
    assert_only_tarjuma_errors(parse, tmp_path, name, contents)


@pytest.mark.parametrize(
    ("name", "prefix", "fragment"),
    [
        ("page.md", "tea ", "[^"),
        ("page.html", "<p>", "<b>tea<a "),
        ("film.srt", "1\n00:00:01,000 --> 00:00:02,000\n", "hot tea\n"),
        ("pairs.csv", "a,ਕ\n", '"a,ਕ\n'),
    ],
)
def test_parsing_cost_is_linear_in_input_length(name, prefix, fragment, tmp_path):
    def count_trace_events(repetitions):
        """Measure the executed Python lines, which unlike time is machine-independent."""
        event_count, previous_tracer = 0, sys.gettrace()

        def count_event(*_):
            nonlocal event_count
            event_count += 1
            return count_event

        sys.settrace(count_event)
        try:
            contents = [(prefix + fragment * repetitions).encode()]
            assert_only_tarjuma_errors(SAMPLES[name][0], tmp_path, name, contents)
        finally:
            sys.settrace(previous_tracer)
        return event_count

    count_trace_events(1)  # triggers lazy imports
    assert count_trace_events(400) < 6 * count_trace_events(100)


@pytest.mark.parametrize("name", ["page.html", "film.vtt"])
def test_oversized_character_reference_becomes_replacement_character(name, tmp_path):
    (tmp_path / name).write_text(SAMPLES[name][1].replace("&amp;", f"&#{'9' * 5000};"), "utf-8")
    assert "\ufffd" in translate_document(tmp_path / name).decode()


def build_zip(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize("name", ["pairs.zip", "pairs.xlsx", "page.docx"])
def test_mutated_archive_raises_only_tarjuma_errors(name, tmp_path):
    path, rng = tmp_path / name, random.Random(0)
    if name == "page.docx":
        word_files.write_sample_docx(path)
    elif name == "pairs.xlsx":
        path.write_bytes(serialize_sheet(["en", "pa"], [["tea", "ਚਾਹ"]], "xlsx"))
    else:
        path.write_bytes(build_zip({"ਚਾਹ.tsv": "tea\tਚਾਹ\n"}))
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members = {member: content for member, content in members.items() if len(content) < 50_000}
    main = max(members, key=lambda member: bool(re.search(r"(document|sheet1)\.xml$", member)))
    text, original, count = members[main].decode(), build_zip(members), MUTANT_COUNT // 4
    contents = [build_zip(members | {main: mutate_text(text, rng)}) for _ in range(count)]
    contents += [mutate_bytes(original, rng) for _ in range(count)]
    parse = translate_document if name == "page.docx" else read_corpus
    assert_only_tarjuma_errors(parse, tmp_path, name, contents)


def test_zip_with_any_corrupt_byte_raises_only_tarjuma_errors(tmp_path):
    original = build_zip({"ਚਾਹ.tsv": "tea\tਚਾਹ\n"})
    contents = [original[:i] + b"\xff" + original[i + 1 :] for i in range(len(original))]
    assert_only_tarjuma_errors(read_corpus, tmp_path, "pairs.zip", contents)


def test_translating_mutated_inline_tags_raises_only_tarjuma_errors(trained, tmp_path):
    rng, translator = random.Random(0), trained("en", "pa")
    contents = [mutate_text(TAGGED_LINE, rng).encode() for _ in range(MUTANT_COUNT // 4)]
    assert_only_tarjuma_errors(
        lambda path: translator.explain(path.read_text("utf-8")), tmp_path, "tags", contents
    )
