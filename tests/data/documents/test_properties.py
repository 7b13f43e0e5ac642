"""Random markup in random sentences: each element and protected span is output exactly once."""

import random
import re
from collections import Counter

import docx
import pytest
from lxml import etree
from markdown_it import MarkdownIt
from word_files import append_markup, format_field, format_run

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines

PROTECTED = ["help@example.org", "https://example.org/a", "PB-10-AB-1234", "12.50", "{name}"]
# These may move into or out of a pair, as words do. Markdown may swap nested em and strong.
REORDERABLE_TAGS = ("code", "img", "x", "ph", "fldChar", "instrText", "em", "strong", "s", "a")
DIRECTIONS = pytest.mark.parametrize(("source", "target"), [("en", "ur"), ("ur", "en")])


def generate_paragraphs(source, paired_codes, standalone_codes, wrap_text=str, count=120):
    """The codes are templates, in which # becomes a random id and @ the enclosed text."""
    generator, lines = random.Random(source), read_lines(EXAMPLE_DIRECTORY / f"dev.{source}")

    def insert_random_id(template):
        return template.replace("#", str(generator.randrange(10**6)))

    def add_markup(words, unused_pairs):
        if len(words) > 1 and generator.random() < 0.8:
            split = generator.randrange(1, len(words))
            return (
                add_markup(words[:split], unused_pairs)
                + wrap_text(" ")
                + add_markup(words[split:], unused_pairs)
            )
        if unused_pairs and generator.random() < 0.5:
            template = generator.choice(unused_pairs)
            before, after = insert_random_id(template).split("@")
            return (
                before
                + add_markup(words, [pair for pair in unused_pairs if pair != template])
                + after
            )
        return wrap_text(" ".join(words)) + insert_random_id(
            generator.choice([*standalone_codes, "", "", "", "", ""])
        )

    for _ in range(count):
        words = " ".join(generator.sample(lines, 2)).split()
        words.insert(generator.randrange(len(words)), generator.choice(PROTECTED))
        yield add_markup(words, paired_codes)


def count_structure(element, ignored=()):
    """Count each descendant, by its and its ancestors' attributes, and each protected span."""
    counts = Counter(re.findall("|".join(map(re.escape, PROTECTED)), "".join(element.itertext())))
    for descendant in element.iterdescendants():
        if etree.QName(descendant).localname not in ignored:
            path = [descendant, *descendant.iterancestors()]
            depth = (
                1 if etree.QName(descendant).localname in REORDERABLE_TAGS else path.index(element)
            )
            counts[tuple((node.tag, *node.values()) for node in path[:depth])] += 1
    return counts


def assert_structure_preserved(before, after, ignored=()):
    assert len(before) == len(after) > 0
    for old, new in zip(before, after, strict=True):
        assert count_structure(new, ignored) == count_structure(old, ignored)
        assert "".join(new.itertext()) != "".join(old.itertext())


@DIRECTIONS
def test_html_preserves_structure(trained, source, target):
    paired_codes = ['<q cite="/#">@</q>', "<b>@</b>", '<span id="#">@</span>']
    standalone_codes = [
        "<br/>",
        '<img src="#"/>',
        " <code>x #</code>",
        " &lt;1&gt;",
        " &lt;b&gt; &amp;",
    ]
    texts = [
        f"<p>{text}</p>" for text in generate_paragraphs(source, paired_codes, standalone_codes)
    ]
    outputs = tarjuma.translate_html(texts, trained(source, target))
    assert_structure_preserved(
        *([etree.fromstring(text) for text in side] for side in (texts, outputs))
    )
    for text, output in zip(texts, outputs, strict=True):
        verbatim_pattern = "<code>.*?</code>|&lt;.&gt;"
        assert sorted(re.findall(verbatim_pattern, output)) == sorted(
            re.findall(verbatim_pattern, text)
        )


@DIRECTIONS
def test_markdown_preserves_structure(translate_file, source, target):
    paired_codes = ["[@](/#)", "**@**", "_@_", "~~@~~"]
    standalone_codes = [" `x #`", " ![](#.png)", r" \*", " <https://example.com/#>", " &lt;"]
    text = "\n\n".join(generate_paragraphs(source, paired_codes, standalone_codes))
    render = MarkdownIt().enable("strikethrough").render
    versions = text, translate_file("a.md", text, source, target)
    assert_structure_preserved(
        *(etree.fromstring(f"<r>{render(version)}</r>").findall(".//p") for version in versions)
    )


@DIRECTIONS
def test_xliff_preserves_structure(translate_file, source, target):
    paired_codes = [
        '<g id="#">@</g>',
        '<mrk mtype="term">@</mrk>',
        '<bpt id="#">b</bpt>@<ept id="#"/>',
    ]
    standalone_codes = ['<x id="#"/>', ' <ph id="#">%s</ph>', '<x ctype="lb"/>']
    units = "".join(
        f"<trans-unit><source>{text}</source></trans-unit>"
        for text in generate_paragraphs(source, paired_codes, standalone_codes)
    )
    output = translate_file("a.xlf", f"<xliff><file>{units}</file></xliff>", source, target)
    root = etree.fromstring(output.encode())
    assert_structure_preserved(root.findall(".//source"), root.findall(".//target"))
    for element in root.iterfind(".//target//ept"):
        assert element.xpath("preceding-sibling::bpt[@id=$id]", id=element.get("id"))


@DIRECTIONS
def test_docx_preserves_structure(trained, tmp_path, source, target):
    generator = random.Random(0)
    paired_codes = [
        '<w:hyperlink w:anchor="a#">@</w:hyperlink>',
        '<w:bookmarkStart w:id="#"/>@<w:bookmarkEnd w:id="#"/>',
        '<w:sdt><w:sdtPr><w:id w:val="#"/></w:sdtPr><w:sdtContent>@</w:sdtContent></w:sdt>',
        format_field("HYPERLINK #", "@"),
    ]
    standalone_codes = ["<w:r><w:tab/></w:r>", '<w:r><w:footnoteReference w:id="#"/></w:r>']
    standalone_codes.append(format_run(" ") + format_field("REF #", format_run("kept")))
    document = docx.Document()
    for markup in generate_paragraphs(
        source,
        paired_codes,
        standalone_codes,
        lambda text: format_run(text, generator.choice(["", "", "<w:b/>", "<w:i/>"])),
    ):
        append_markup(document.add_paragraph(), markup)
    document.save(path := tmp_path / "a.docx")
    tarjuma.translate_document(path, trained(source, target), output=tmp_path / "b.docx")
    before, after = (
        [
            etree.fromstring(paragraph._p.xml)
            for paragraph in docx.Document(tmp_path / name).paragraphs
        ]
        for name in ("a.docx", "b.docx")
    )
    for paragraph in [*before, *after]:
        etree.strip_elements(paragraph, "{*}rPr", "{*}pPr")
        for element in paragraph.iter():
            element.tail = None
            element.text = element.text if len(element) == 0 else None
    assert_structure_preserved(before, after, ignored=("r", "t"))
    for paragraph in after:
        marker_initials = "".join(marker.values()[0][0] for marker in paragraph.iter("{*}fldChar"))
        assert re.fullmatch("(bs(bse)*e)*", marker_initials)
        for end in paragraph.iter("{*}bookmarkEnd"):
            assert end.values() in [node.values() for node in end.itersiblings(preceding=True)]


def test_subtitles_preserve_timings_and_tags(translate_file):
    generator, cues = random.Random(0), []
    for text in generate_paragraphs("en", ["<i>@</i>", "<c.k#>@</c>"], []):
        splits = [
            match.start()
            for match in re.finditer(" ", text)
            if text.count("<", 0, match.start()) == 0
        ]
        split = generator.choice([*splits, 0])
        cues += filter(None, [text[:split], text[split:].strip()])
    times = [
        f"{second // 60:02}:{second % 60:02}.000 --> {second // 60:02}:{second % 60:02}.900"
        for second in range(len(cues))
    ]
    text = "WEBVTT\n\n" + "\n\n".join(map("{}\n{}".format, times, cues, strict=True))
    output = translate_file("a.vtt", text)
    blocks = [block.partition("\n") for block in output.split("\n\n")[1:]]
    assert [time for time, _, _ in blocks] == times
    for _, _, cue in blocks:
        assert "".join(etree.fromstring(re.sub(r"\.k\d+", "", f"<r>{cue}</r>")).itertext()).strip()
    assert set(re.findall("<.*?>", output)) == set(re.findall("<.*?>", text))
    assert all(output.count(span) >= text.count(span) for span in PROTECTED)
