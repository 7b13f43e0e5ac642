"""The filter for plain text, as used for the files of a directory."""

from tarjuma.data.documents.segments import Document, DocumentWriter, extract_text


def extract_plain_text(data: bytes, document: Document) -> DocumentWriter:
    """Add `data` to `document` as one text unit, and return the writer of its translation."""
    unit = document.add_unit([document.decode(data)], has_markup=True)
    return lambda: extract_text(unit.fragments).encode()
