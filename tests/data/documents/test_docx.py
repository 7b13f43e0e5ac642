import shutil
import subprocess
import zipfile

import docx
import pytest
from lxml import etree
from word_files import append_markup, format_field, format_run, write_sample_docx

import tarjuma

NAMESPACES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}


def read_package(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def query_xpath(path, query, part_name="document"):
    return etree.fromstring(read_package(path)[f"word/{part_name}.xml"]).xpath(
        query, namespaces=NAMESPACES
    )


def get_text(path, query="", part_name="document"):
    return "".join(query_xpath(path, f"{query}//w:t/text()", part_name))


@pytest.fixture
def translate_docx(trained, tmp_path):
    def translate(source, target, path=None):
        output = tmp_path / f"{target}.docx"
        path = path or write_sample_docx(tmp_path / "report.docx")
        translate.report = tarjuma.translate_document(path, trained(source, target), output=output)
        return output

    return translate


def test_text_is_translated_and_other_parts_are_copied(translate_docx, translate_en_pa, tmp_path):
    output = translate_docx("en", "pa")
    assert get_text(output, part_name="header1") == translate_en_pa("The office is open today.")
    assert get_text(output, part_name="footnotes") == translate_en_pa(" The school opens at 8.")
    assert get_text(output, "//w:txbxContent") == translate_en_pa("The bank is very small.")
    assert get_text(output, "//w:tr[2]/w:tc[2]") == translate_en_pa("50 rupees")
    assert get_text(output, "//w:body/w:p[2]").startswith(
        translate_en_pa("The doctor is in the school.")
    )
    assert get_text(output, "//w:body/w:p[2]/w:r[w:rPr/w:b and w:rPr/w:bCs]") == "ਡਾਕਟਰ"
    assert get_text(output, "//w:hyperlink") == "ਸਕੂਲ"
    assert query_xpath(output, "//w:instrText/text()", "footer1") == [" PAGE "]
    assert "open(the, door);" in get_text(output) and translate_docx.report.skipped == {"code": 1}
    assert set(query_xpath(output, "//w:lang/@w:bidi")) == {"pa-IN"}
    before, after = read_package(tmp_path / "report.docx"), read_package(output)
    assert {name for name in before if before[name] != after[name]} == {
        f"word/{name}.xml" for name in ("document", "header1", "footer1", "footnotes")
    }


def test_direction_is_set_and_reset_in_a_round_trip(translate_docx):
    urdu_path = translate_docx("en", "ur")
    assert get_text(urdu_path, "//w:p[not(w:pPr/w:bidi[not(@w:val)])]") == "open(the, door);"
    assert query_xpath(urdu_path, "//w:tblPr/w:bidiVisual") and query_xpath(
        urdu_path, "//w:sectPr/w:bidi"
    )
    assert "help@example.org" in get_text(urdu_path, "//w:r[not(w:rPr/w:rtl)]")
    assert "ڈاکٹر" in get_text(urdu_path, "//w:r[w:rPr/w:rtl]")
    english_path = translate_docx("ur", "en", urdu_path)
    assert not query_xpath(
        english_path, "//w:rtl | //w:bidi[not(@w:val)] | //w:bidiVisual[not(@w:val)]"
    )
    assert "doctor" in get_text(english_path, "//w:r[w:rPr/w:b]")


def test_table_of_contents_and_tracked_changes_are_preserved(
    translate_docx, translate_en_pa, tmp_path
):
    document = docx.Document()
    field_start, field_end = format_field("TOC", "@").split("@")
    entry = (
        format_run("The school")
        + "<w:r><w:tab/></w:r>"
        + format_field("PAGEREF a", format_run("3"))
    )
    append_markup(
        document.add_paragraph(), f'{field_start}<w:hyperlink w:anchor="a">{entry}</w:hyperlink>'
    )
    deleted = "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    inserted = f"<w:ins>{format_run('water')}</w:ins>"
    changed = format_run("The ") + deleted + inserted + format_run("x", "<w:vanish/>")
    append_markup(document.add_paragraph(), field_end + changed)
    document.save(tmp_path / "a.docx")
    output = translate_docx("en", "pa", tmp_path / "a.docx")
    assert get_text(output, "//w:hyperlink") == translate_en_pa("The school") + "3"
    kinds = "begin separate begin separate end end"
    assert query_xpath(output, "//w:fldChar/@w:fldCharType") == kinds.split()
    assert "ਪਾਣੀ" in get_text(output, "//w:ins") and query_xpath(output, "//w:delText/text()") == [
        "old"
    ]
    assert translate_docx.report.skipped == {"hidden": 2}


def test_computed_fields_and_controls_are_skipped(translate_docx, tmp_path):
    document = docx.Document()
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    for markup in [
        f'<w:fldSimple w:instr="HYPERLINK a">{format_run("پانی")}</w:fldSimple>',
        control.format("<w:dataBinding/>", format_run("پانی")),
        control.format("<w:dataBinding/><w:date/>", format_run("مئی")),
        format_field("REF a", format_run("پانی")),
    ]:
        (paragraph := document.add_paragraph()).alignment = 2  # right
        append_markup(paragraph, markup)
    document.save(tmp_path / "a.docx")
    output = translate_docx("ur", "en", tmp_path / "a.docx")
    assert get_text(output).lower().count("water") == 2 and get_text(output).endswith("مئیپانی")
    assert translate_docx.report.skipped == {"field": 2}
    assert len(query_xpath(output, "//w:dataBinding")) == 1
    assert set(query_xpath(output, "//w:jc/@w:val")) == {"left"}


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_opens_the_translation(translate_docx, trained, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "html", translate_docx("en", "ur")]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    page = (tmp_path / "ur.html").read_text("utf-8")
    assert "ڈاکٹر" in page and 'dir="rtl"' in page and 'href="https://example.org/water"' in page
