"""The gettext PO filter. Empty translations are filled in, and marked fuzzy."""

import gettext
import re

import polib

from tarjuma.data.documents.segments import (
    Document,
    DocumentWriter,
    SkipReason,
    extract_text,
    matches_language_tag,
)
from tarjuma.data.formats.po import parse_po
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.tokenizer import get_tokenizer

# A message has one singular and one plural source form, so this rule always fits it.
_DEFAULT_PLURAL_FORMS = "nplurals=2; plural=(n != 1);"
_PLURAL_RULE = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_UNSUPPORTED_ESCAPE = re.compile(r'^(?:msg|")(?:[^\\\n]|\\[\\ntrvbf"])*+\\(.)', re.MULTILINE)
_PRINTF_DIRECTIVE = re.compile(
    r"(%(?:\d+\$|\(\w+\))?[-+ #0']*+(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?))?"
    r"(?:<\w+>|(?:hh?|ll?|[zjtLq])?[A-Za-z@%]))"
)
_PRINTF_FLAGS = {f"{name}-format" for name in ("c", "objc", "python", "php", "perl", "awk", "lua")}
_ACCESS_KEY = re.compile(r"(?<!\S)[&_]([A-Za-z])(?!\w*[;_])|(?<=[A-Za-z])&([a-z])(?!\w*[;=])")
_MAX_LABEL_LENGTH = 40  # a longer message has no access key
_PRINTF_PLACEHOLDER = "{printf}"
_CREDITS_IDS = ("translator-credits", "translator_credits")
_REQUIRED_HEADERS = {
    "Project-Id-Version": "",
    "PO-Revision-Date": "",
    "Last-Translator": "",
    "Language-Team": "",
    "MIME-Version": "1.0",
}


def _parse_catalog(text: str, name: str) -> polib.POFile:
    if escape := _UNSUPPORTED_ESCAPE.search(text):
        line_number = text.count("\n", 0, escape.end()) + 1
        raise TarjumaError(
            f"{name}, line {line_number}: cannot read \\{escape[1]}. Write the character itself."
        )
    return parse_po(text, name)


def _needs_placeholders(text: str, document: Document) -> bool:
    """Not if the tokenizer recognizes each directive: unchanged text can match a correction."""
    if "%" not in text or _PRINTF_PLACEHOLDER in text:
        return False
    tokens = get_tokenizer(document.source).tokenize(text)
    return [token.text for token in tokens if "%" in token.text] != _PRINTF_DIRECTIVE.findall(text)


class _PoMessage:
    """One form of a message. `str` gives its translation.

    The access key of a label such as "&Open" is appended to the translation, as "(&O)".
    """

    def __init__(self, text: str, entry: polib.POEntry, document: Document) -> None:
        self._suffix = ""
        keys = list(_ACCESS_KEY.finditer(text)) if len(text) <= _MAX_LABEL_LENGTH else []
        if len(keys) == 1 and "\n" not in text:
            start = keys[0].start()
            label = (text[:start] + text[start + 1 :]).rstrip(".…: ")
            self._suffix = f" ({text[start]}{text[start + 1].upper()}){text[len(label) + 1 :]}"
            text = label
        # The translator preserves the order of placeholders, and recognizes this one anywhere.
        self._directives = []
        if _PRINTF_FLAGS.intersection(entry.flags) and _needs_placeholders(text, document):
            self._directives = _PRINTF_DIRECTIVE.findall(text)
            text = _PRINTF_DIRECTIVE.sub(_PRINTF_PLACEHOLDER, text)
        self.unit = document.add_unit([text], has_markup=True)

    def __str__(self) -> str:
        text = extract_text(self.unit.fragments)
        for directive in self._directives:
            text = text.replace(_PRINTF_PLACEHOLDER, directive, 1)
        return text + self._suffix


def _classify_plural_forms(catalog: polib.POFile, name: str) -> list[bool]:
    """Return, per plural form, whether it is used for 1 and for no greater number.

    A missing or invalid Plural-Forms header is set to the default.
    """
    if not (rule := _PLURAL_RULE.match(catalog.metadata.get("Plural-Forms", ""))):
        catalog.metadata["Plural-Forms"] = _DEFAULT_PLURAL_FORMS
        return [True, False]
    try:
        select_form = gettext.c2py(rule[2].strip())
        plural_forms = set(map(select_form, range(2, 200)))
        return [form == select_form(1) and form not in plural_forms for form in range(int(rule[1]))]
    except (ValueError, ArithmeticError) as error:
        raise TarjumaError(f"{name}: cannot read the Plural-Forms header. Fix it.") from error


def _update_header(catalog: polib.POFile, document: Document) -> None:
    header = catalog.metadata
    if not matches_language_tag(document.target, header.get("Language", "")):
        header["Language"] = document.target.code.replace("-", "_")
    header["Content-Type"] = "text/plain; charset=UTF-8"
    header["Content-Transfer-Encoding"] = "8bit"
    catalog.metadata = _REQUIRED_HEADERS | header
    catalog.metadata_is_fuzzy = False


def extract_po(data: bytes, document: Document) -> DocumentWriter:
    """Add the untranslated messages of the catalog `data` to `document`, and return its writer."""
    catalog = _parse_catalog(document.decode(data), document.name)
    entries = [entry for entry in catalog if entry.msgid and not entry.obsolete]
    if declared_tag := catalog.metadata.get("Language"):
        if any(entry.msgstr or any(entry.msgstr_plural.values()) for entry in entries):
            document.check_target_language(declared_tag)
        elif not matches_language_tag(document.target, declared_tag):
            catalog.metadata.pop("Plural-Forms", None)
    singular_flags = _classify_plural_forms(catalog, document.name)
    messages: list[tuple[polib.POEntry, int | None, _PoMessage]] = []  # None: it has no plural
    for entry in entries:
        previous_count = len(messages)
        if entry.msgid_plural:
            translations = {form: text for form, text in entry.msgstr_plural.items() if text}
            entry.msgstr_plural = dict.fromkeys(range(len(singular_flags)), "") | translations
            for form, is_singular in enumerate(singular_flags):
                if form not in translations:
                    text = entry.msgid if is_singular else entry.msgid_plural
                    messages.append((entry, form, _PoMessage(text, entry, document)))
        elif not entry.msgstr and entry.msgid not in _CREDITS_IDS:
            messages.append((entry, None, _PoMessage(entry.msgid, entry, document)))
        if len(messages) == previous_count:
            document.skip_counts[
                SkipReason.MARKED if entry.msgid in _CREDITS_IDS else SkipReason.TRANSLATED
            ] += 1

    def write_po() -> bytes:
        for entry, form, message in messages:
            if message.unit.is_other_language:
                continue
            if form is None:
                entry.msgstr = str(message)
            else:
                entry.msgstr_plural[form] = str(message)
            if "fuzzy" not in entry.flags:
                entry.flags.insert(0, "fuzzy")
        _update_header(catalog, document)
        return str(catalog).encode()

    return write_po
