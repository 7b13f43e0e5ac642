"""Parsing gettext PO files, for the corpus reader and the document filter."""

import re

import polib

from tarjuma.runtime.errors import TarjumaError


class _NewlineSplitText(str):
    """With `str.splitlines`, polib would also split a message at a form feed or U+2028."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return re.split(r"\r\n?|\n", self)


def parse_po(text: str, name: str) -> polib.POFile:
    """Return the catalog in `text`. Errors refer to the file as `name`."""
    try:
        return polib.pofile(_NewlineSplitText(f"{text}\n"), encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        line_match = re.search(r"\(line (\d+)\)", str(error))
        location = f"{name}, line {line_match[1]}" if line_match else name
        raise TarjumaError(f"{location}: not valid PO. Fix or export it again.") from error
