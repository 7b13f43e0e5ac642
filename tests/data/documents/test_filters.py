import shutil
import subprocess

import polib
import pytest
import srt
import webvtt
from lxml import etree

import tarjuma
from tarjuma import TarjumaError


@pytest.mark.parametrize(
    "template",
    [
        "<ul>\n  <li CLASS=a>@\n  <li>@</ul>",
        "<p translate=no>water<p>@<td class='x notranslate'>water<td>@",
        '<div translate="no">water <p translate="yes">@</p> water</div>',
        "<script>if (a<b) water('</p>')</script>@<!-- water --><pre>water  x</pre>",
        '<img alt="@" src="alt=water"><input type="submit" value="@"><input value="water">',
        '<a href="/">@</a> <a href="/b">@</a><p lang="fr">water</p>',
        "<![if x]><![foo[ ]]><p>@</p></><p>&nbsp;&#169;</p><a href='",
        "<p>{% if a > b %}@{% else %}@{% endif %}<% x %>@<?php y() ?><img alt='<?= \"a\" ?>'>",
        "<button>@</button><select><option>@<option>@</select>",
    ],
)
def test_html_changes_only_its_text(trained, translate_en_pa, template):
    output = tarjuma.translate_html(template.replace("@", "The office"), trained("en", "pa"))
    assert output == template.replace("@", translate_en_pa("The office"))


def test_html_entities_do_not_become_markup(trained, translate_en_pa):
    text = '<p title="&quot;&gt;water">water &lt;script&gt; &amp;lt; AT&T'
    root = etree.HTML(tarjuma.translate_html(text, trained("en", "pa")))
    assert [element.tag for element in root.iter()] == ["html", "body", "p"]
    assert "<script>" in root[0][0].text and "&lt;" in root[0][0].text
    assert tarjuma.translate_html("The\n  office", trained("en", "pa")) == translate_en_pa(
        "The office"
    )


def test_html_declares_target_language_direction_and_encoding(translate_file):
    page = '<html lang=en><meta charset="windows-1252"><p>“water” <code>é</code>'
    urdu = translate_file("a.html", page.encode("cp1252"), "en", "ur")
    root = etree.HTML(urdu.encode())
    assert dict(root.attrib) == {"lang": "ur", "dir": "rtl"} and root.findtext(".//code") == "é"
    assert translate_file.report.skipped == {"code": 1}
    assert dict(etree.HTML(translate_file("b.html", urdu, "ur", "en")).attrib) == {
        "lang": "en",
        "dir": "ltr",
    }


@pytest.mark.parametrize(
    "template",
    [
        "---\ntitle: water\n---\n# @ {#id}\n\n@\n===\n\n```\nwater\n```\n\n    water\n",
        "> [!NOTE]\n> @  \n> @\n\n1. [x] @\n   - @\\\n     @\n",
        "| @ | @ |\n|--|--|\n| `a\\|b` | @ |\n",
        ":::tip\n@\n:::\n\n$$\nwater\n$$\n\n[^a]: @\n[^b]: @\n\n[water]: /x\n",
        '<div translate="no">\n\nwater **hot**\n\n</div>\n\n<p>@</p>\n\n![@](a.png "t")',
        '<a href="/">\n@</a>\n',
        "@{% if a %}@{% endif %}@",
        "# @\r\n\r\n- @\r\n",
        "- <div>\n  <p>@</p>\n  </div>\n",
    ],
)
def test_markdown_changes_only_its_text(translate_file, translate_en_pa, template):
    output = translate_file("a.md", template.replace("@", "The office"))
    assert output == template.replace("@", translate_en_pa("The office"))


def test_markdown_joins_lines_keeps_links_and_sets_direction(translate_file, translate_en_pa):
    assert translate_file("a.md", "> The office\n> opens at 9.") == "> " + translate_en_pa(
        "The office opens at 9."
    )
    assert translate_file("a.md", "[water]\n\n[water]: /x") == "[ਪਾਣੀ][water]\n\n[water]: /x"
    assert (
        translate_file("a.md", "# Water\n[1](#water)") == '# ਪਾਣੀ <a id="water"></a>\n[1](#water)'
    )
    urdu = translate_file("a.md", "water\n", "en", "ur")
    assert urdu.startswith('<div lang="ur" dir="rtl"') and urdu.split()[-1] == "</div>"
    assert 'dir="ltr"' in translate_file("b.md", urdu, "ur", "en")


CATALOG = r"""msgid ""
msgstr "Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#, c-format
msgid "\n%'d book in %s is 5%% of %<PRIu64>\n"
msgid_plural "\n%'d books in %s are 5%% of %<PRIu64>\n"
msgstr[0] ""
msgstr[1] ""

#, python-brace-format
msgctxt "menu"
msgid "{name} is in the \"<b>school</b>\""
msgstr ""

msgid "_Water..."
msgstr ""

# Checked.
msgid "office"
msgstr "kept"

#~ msgid "old"
#~ msgstr ""
"""


def test_po_fills_empty_messages_and_marks_them_fuzzy(translate_file):
    catalog = polib.pofile(translate_file("a.pot", CATALOG.encode("utf-16")))
    plural, brace_format, label, translated, obsolete = catalog
    assert [entry.fuzzy for entry in catalog] == [True, True, True, False, False]
    assert all("%'d" in form and "%<PRIu64>" in form for form in plural.msgstr_plural.values())
    assert "<b>ਸਕੂਲ</b>" in brace_format.msgstr and label.msgstr == "ਪਾਣੀ (_W)..."
    assert (translated.msgstr, translated.tcomment, obsolete.msgstr) == ("kept", "Checked.", "")
    assert catalog.metadata["Language"] == "pa" and translate_file.report.skipped == {
        "translated": 1
    }


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_msgfmt_accepts_the_translation(translate_file, tmp_path):
    translate_file("a.po", CATALOG, "en", "ur")
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "a.mo", translate_file.output]
    subprocess.run(command, check=True)


def test_po_keeps_its_plural_rule(translate_file, translate_en_pa):
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\\n"\n\n'
    entry = 'msgid "book"\nmsgid_plural "water"\nmsgstr[0] "kept"\nmsgstr[1] ""\n'
    forms = polib.pofile(translate_file("a.po", header + entry))[0].msgstr_plural
    assert forms == {0: "kept", 1: translate_en_pa("book"), 2: translate_en_pa("water")}


def test_literal_tags_keep_their_order(translate_file, translate_en_pa):
    message = "The doctor <1>is in the school</1> today."
    assert polib.pofile(translate_file("a.po", f'msgid "{message}"\nmsgstr ""'))[
        0
    ].msgstr == translate_en_pa(message)
    output = translate_file("a.html", "The doctor &lt;b&gt; is in the &lt;/b&gt; today.")
    assert output.index("&lt;b") < output.index("&lt;/b")


def test_xliff_1_fills_only_untranslated_units(translate_file, translate_en_pa):
    text = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
    <file source-language="en-GB"><body>
    <trans-unit><source>water</source><target>kept</target></trans-unit>
    <group translate="no"><trans-unit><source>water</source></trans-unit></group>
    <trans-unit><source>water</source><target state="new">water</target></trans-unit>
    <trans-unit><source>water book</source><seg-source><mrk mtype="seg" mid="1">water</mrk> <mrk
      mtype="seg" mid="2"><mrk mtype="protected">book</mrk></mrk></seg-source><note/></trans-unit>
    </body></file></xliff>"""
    root = etree.fromstring(translate_file("a.xlf", text).encode())
    targets = root.findall(".//{*}target")
    assert ["".join(element.itertext()) for element in targets] == ["kept", "ਪਾਣੀ", "ਪਾਣੀ book"]
    assert [element.get("state") for element in targets] == [
        None,
        *["needs-review-translation"] * 2,
    ]
    assert [element.get("mid") for element in targets[2]] == ["1", "2"]
    assert targets[2].getnext().tag.endswith("note") and root[0].get("target-language") == "pa"


def test_xliff_2_keeps_inline_codes_and_protected_spans(translate_file):
    text = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"><file>
    <unit><segment><source>The <pc id="1">doctor</pc> is in the <sm id="m" translate="no"/>big
    school<em startRef="m"/>.</source></segment></unit>
    <unit translate="no"><segment><source>water</source></segment></unit></file></xliff>"""
    root = etree.fromstring(translate_file("a.xliff", text, "en", "ur").encode())
    (target,) = root.findall(".//{*}target")
    assert target.findtext("{*}pc") == "ڈاکٹر"
    assert target.find("{*}sm").tail.split() == ["big", "school"]
    assert target.getparent().get("subState") == "tarjuma:needs-review"
    assert (root.get("trgLang"), root[0].get("trgDir")) == ("ur", "rtl")


def test_srt_keeps_timings_and_splits_sentences_over_cues(translate_file, translate_en_pa):
    text = (
        "1\r\n00:00:01,000 --> 00:00:02,000\r\nThe doctor is\r\n\r\n"
        "2\r\n00:00:02,000 --> 00:00:03,000\r\nin the\r\nschool.\r\n\r\n"
        "3\r\n00:00:04,000 --> 00:00:05,000\r\n{\\an8}- water\r\n- <i>book</i>\r\n"
    )
    before, after = list(srt.parse(text)), list(srt.parse(translate_file("a.srt", text)))
    assert [(cue.index, cue.start, cue.end) for cue in after] == [
        (cue.index, cue.start, cue.end) for cue in before
    ]
    assert f"{after[0].content} {after[1].content}" == translate_en_pa(
        "The doctor is in the school."
    )
    assert after[2].content == f"{{\\an8}}- ਪਾਣੀ\n- <i>{translate_en_pa('book')}</i>"
    assert "\u202b" in (urdu := translate_file("a.srt", text, "en", "ur"))
    assert "\u202b" not in translate_file("b.srt", urdu, "ur", "en")


def test_webvtt_changes_only_cue_text_and_language(translate_file):
    template = (
        "WEBVTT\nLanguage: {}\n\nNOTE water\n\nwater\n00:01.000 --> 00:02.000 line:0\n<v Al>{}\n"
    )
    output = translate_file("a.vtt", template.format("en", "water"))
    assert output == template.format("pa", "ਪਾਣੀ")
    assert [(cue.voice, cue.text) for cue in webvtt.from_string(output)] == [("Al", "ਪਾਣੀ")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr ""\nwater\n', "line 3: not valid PO"),
        ("a.po", 'msgid "\\033"\nmsgstr ""\n', "line 1: cannot read"),
        ("a.po", 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "a"\nmsgstr "b"', "into de"),
        ("a.xlf", '<xliff><file source-language="de"/></xliff>', "source language is de"),
        ("a.xlf", "<tmx/>", "not XLIFF"),
        ("a.srt", "1\n00:00:0x --> 00:00:02\nwater", "line 2: invalid timestamps"),
        ("a.srt", "water", "no timing line"),
        ("a.docx", "water", "damaged"),
        ("a.pdf", "water", "as .docx or as text"),
        ("a.html", b"<p>caf\xe9</p>", "not valid UTF-8"),
    ],
)
def test_invalid_input_is_reported_and_writes_nothing(
    translate_file, tmp_path, name, content, message
):
    with pytest.raises(TarjumaError, match=message):
        translate_file(name, content)
    assert [path.name for path in tmp_path.iterdir()] == [name]
