"""Reads pairs from gettext PO files."""

import re

from tarjuma.data.corpus.readers.sentence_pairs import UNREVIEWED, PairBuffer
from tarjuma.data.formats.input_file import InputFile
from tarjuma.data.formats.po import parse_po
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import Language

_APPENDED_ACCESS_KEY = re.compile(r" ?\(([_&~])([A-Za-z0-9])\)")


def _remove_access_key(source: str, target: str) -> tuple[str, str]:
    """Menus in non-Latin scripts append the key: `_File` is translated as `ਫਾਇਲ(_F)`."""
    if (key := _APPENDED_ACCESS_KEY.search(target)) and source.count(key[1]) == 1:
        return source.replace(key[1], ""), target.replace(key[0], "")
    return source, target


def read_po(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return the translated, non-fuzzy messages of `file`, whose language may be either side."""
    catalog = parse_po(file.read_text(), file.name)
    declared_tag = catalog.metadata.get("Language", "").partition("@")[0]
    is_source, is_target = (
        language.matches_name(declared_tag)
        or declared_tag.lower().startswith(f"{language.code.lower()}_")
        for language in (source, target)
    )
    if declared_tag and not is_source and not is_target:
        raise TarjumaError(
            f"{file.name} has no pairs of {source.name} and {target.name}. "
            f"Its header says that its language is {declared_tag}."
        )
    pairs, direction = PairBuffer(), 1 if is_target or not declared_tag else -1
    for entry in catalog:
        line_number = entry.linenum or 1
        if entry.obsolete or entry.msgid == "translator-credits":
            continue
        forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        if entry.fuzzy:
            pairs.skipped_lines[UNREVIEWED].append(line_number)
            continue
        for sides in zip([entry.msgid, entry.msgid_plural], forms, strict=False):
            pairs.add_unit(line_number, *_remove_access_key(*sides)[::direction])
    return pairs
