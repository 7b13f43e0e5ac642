"""The Word filter. The package parts that contain text are rewritten, and the others copied."""

import io
import re
import zipfile

from tarjuma.data.documents.filters.docx_paragraphs import DocxParagraph
from tarjuma.data.documents.filters.docx_properties import DocxFormatter
from tarjuma.data.documents.segments import MAX_TEXT_BYTES, Document, DocumentWriter, SkipReason
from tarjuma.data.formats.archives import open_zip, read_member
from tarjuma.data.formats.xml import Element, parse_xml, serialize_xml
from tarjuma.runtime.errors import TarjumaError

_MAIN_TYPE = re.compile(r"(?:wordprocessingml|ms-word)\..*main\+xml")
_TEXT_TYPE = re.compile(
    rf"{_MAIN_TYPE.pattern}|wordprocessingml\.(?:header|footer|\w+notes|comments)\+xml"
)
_OBJECT_TYPE = re.compile(r"drawingml\.(?:chart|diagramData)\+xml")
_STYLES_TYPE = re.compile(r"wordprocessingml\.styles\+xml")


def _read_content_types(package: dict[str, bytes], name: str) -> dict[str, str]:
    """Return the content type by part name, except for the glossary's building blocks."""
    part_names = {part_name.lower(): part_name for part_name in package}
    manifest = parse_xml(package.get("[Content_Types].xml", b"<none/>"), name)
    content_types = {
        part_name: entry.get("ContentType", "")
        for entry in manifest.iterfind("{*}Override")
        if (part_name := part_names.get(entry.get("PartName", "").lstrip("/").lower()))
        and "/glossary/" not in part_name
    }
    for entry in manifest.iterfind("{*}Default"):
        if _MAIN_TYPE.search(entry.get("ContentType", "")) and "word/document.xml" in package:
            content_types.setdefault("word/document.xml", entry.get("ContentType", ""))
    if not any(map(_MAIN_TYPE.search, content_types.values())):
        raise TarjumaError(f"{name} contains no Word document. Save it from Word as .docx.")
    return content_types


def _set_directions(
    roots: list[Element],
    paragraphs: list[DocxParagraph],
    formatter: DocxFormatter,
    document: Document,
) -> None:
    for paragraph in paragraphs:
        formatter.set_direction(paragraph.element, document.is_target_rtl and not paragraph.is_code)
    for root in roots:
        for element in list(root.iter(f"{formatter.w}tbl", f"{formatter.w}sectPr")):
            formatter.set_direction(element, document.is_target_rtl)


def extract_docx(data: bytes, document: Document) -> DocumentWriter:
    """Add the paragraphs of the Word file `data` to `document`, and return its writer."""
    with open_zip(io.BytesIO(data), document.name) as archive:
        members = {member.filename: member for member in archive.infolist()}
        package = {name: read_member(archive, member) for name, member in members.items()}
    content_types = _read_content_types(package, document.name)

    def parse_parts(type_pattern: re.Pattern[str]) -> dict[str, Element]:
        names = [name for name in content_types if type_pattern.search(content_types[name])]
        if sum(len(package[name]) for name in names) > MAX_TEXT_BYTES:
            raise TarjumaError(
                f"{document.name} has over {MAX_TEXT_BYTES >> 20} MB of XML. Split it."
            )
        return {name: parse_xml(package[name], f"{document.name} ({name})") for name in names}

    roots = parse_parts(_TEXT_TYPE)
    # The "w:" namespace in braces. It differs between Transitional and Strict files.
    w = "".join(str(next(iter(roots.values())).tag).partition("}")[:2])
    formatter = DocxFormatter(w, next(iter(parse_parts(_STYLES_TYPE).values()), None), document)
    paragraphs = [
        DocxParagraph(element, formatter, document)
        for root in roots.values()
        for element in root.iter(f"{w}p")
    ]
    document.skip_counts[SkipReason.CODE] += sum(paragraph.is_code for paragraph in paragraphs)
    document.skip_counts[SkipReason.OBJECT] += sum(
        bool(_OBJECT_TYPE.search(content_type)) for content_type in content_types.values()
    )
    for root in roots.values():
        for element in root.iter(f"{w}object", f"{w}altChunk", "{*}textpath", "{*}docPr"):
            if str(element.tag).endswith("docPr"):
                document.skip_counts[SkipReason.DESCRIPTION] += bool(element.get("descr"))
            else:
                document.skip_counts[SkipReason.OBJECT] += 1

    def write_docx() -> bytes:
        for paragraph in paragraphs:
            if paragraph.unit.is_translated:
                paragraph.write_translation()
        if document.is_target_rtl != document.is_source_rtl:
            _set_directions(list(roots.values()), paragraphs, formatter, document)
        new_parts = {name: serialize_xml(root) for name, root in roots.items()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as output:
            for name, content in (package | new_parts).items():
                member = zipfile.ZipInfo(name)
                output.writestr(member, content, members[name].compress_type, compresslevel=1)
        return buffer.getvalue()

    return write_docx
