"""Word files for tests, built with python-docx, and with raw XML where it has no API."""

import io
import struct
import zlib

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm

RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def format_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def format_field(instruction, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{result}{end}"


def append_markup(paragraph, markup):
    namespaces = f'{nsdecls("w", "r")} xmlns:v="urn:schemas-microsoft-com:vml"'
    paragraph._p.extend(parse_xml(f"<w:p {namespaces}>{markup}</w:p>"))


def create_png():
    def encode_chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(b"\0\x20\x90\x40"), b"IEND"
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + b"".join(map(encode_chunk, chunks)))


def write_sample_docx(path):
    """Save a document with each supported kind of content at `path`, and return `path`."""
    document = docx.Document()
    section = document.sections[0]
    section.header.paragraphs[0].text = "The office is open today."
    append_markup(
        section.footer.paragraphs[0],
        format_run("The book is on page ") + format_field(" PAGE ", format_run("1")),
    )
    document.add_heading("The new school", 1)
    link_id = document.part.relate_to(
        "https://example.org/", f"{RELATIONSHIPS_NAMESPACE}/hyperlink", True
    )
    link_properties = '<w:color w:val="0000FF"/><w:u w:val="single"/>'
    footnote_reference = (
        '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:footnoteReference w:id="2"/>'
    )
    append_markup(
        document.add_paragraph(),
        format_run("The ")
        + format_run("doc", "<w:b/>")
        + '<w:proofErr w:type="spellStart"/>'
        + format_run("tor", '<w:b/><w:lang w:val="en-IN"/>')
        + format_run(" is in the ")
        + f'<w:hyperlink r:id="{link_id}">{format_run("school", link_properties)}</w:hyperlink>'
        + format_run(".")
        + f"<w:r>{footnote_reference}</w:r>"
        + format_run(" Please write to help@example.org (before 12 May) about the ")
        + format_field(
            ' HYPERLINK "https://example.org/water" ', format_run("water", link_properties)
        )
        + format_run("."),
    )
    for text in ("Please bring the book tomorrow.", "The market closes at 6."):
        document.add_paragraph(text, "List Number")
    table = document.add_table(2, 2, "Light Grid Accent 1")
    for cell, text in zip(table._cells, ["City", "Price", "Delhi", "50 rupees"], strict=True):
        cell.text = text
    document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH)
    document.add_paragraph("open(the, door);", "Source Code")
    document.add_paragraph("The water is cold.\tThe tea is hot.\n").add_run().add_picture(
        create_png(), Cm(1)
    )
    box = f"<w:txbxContent><w:p>{format_run('The bank is very small.')}</w:p></w:txbxContent>"
    shape = f'<v:rect style="width:200pt;height:40pt"><v:textbox>{box}</v:textbox></v:rect>'
    append_markup(
        document.add_paragraph(),
        f"<w:r><w:t>This book is old.</w:t><w:pict>{shape}</w:pict></w:r>",
    )
    footnotes = (
        f'<w:footnotes {nsdecls("w")}><w:footnote w:id="2"><w:p><w:r><w:footnoteRef/></w:r>'
        f"{format_run(' The school opens at 8.')}</w:p></w:footnote></w:footnotes>"
    )
    content_type = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
    footnotes_part = Part(
        PackURI("/word/footnotes.xml"), content_type, footnotes.encode(), document.part.package
    )
    document.part.relate_to(footnotes_part, f"{RELATIONSHIPS_NAMESPACE}/footnotes")
    document.save(path)
    return path
