"""Parsing and writing XML. For untrusted input: no entity is expanded, and no DTD is fetched."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from lxml import etree

from tarjuma.runtime.errors import TarjumaError

Element = etree._Element
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INVALID_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Without huge_tree, libxml2 also rejects nesting over 256 levels and text nodes over 10 MB.
_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
}


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without namespace; "" for a comment or processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _convert_syntax_error(name: str, error: etree.XMLSyntaxError) -> TarjumaError:
    cause = error.msg.partition(", line ")[0].strip()
    return TarjumaError(
        f"{name}, line {error.lineno or 1}: not well-formed XML ({cause}). Fix or export it again."
    )


def _reject_entities(element: Element, name: str) -> None:
    """A DOCTYPE that only names an external DTD, as in TMX, is accepted and ignored."""
    dtd: Any = element.getroottree().docinfo.internalDTD
    if dtd is not None and (
        any(True for _ in dtd.iterentities()) or any(True for _ in element.iter(etree.Entity))
    ):
        raise TarjumaError(
            f"{name} uses XML entities that are not predefined, which are rejected as unsafe. "
            "Replace them with their characters, and remove the DOCTYPE."
        )


def parse_xml(data: bytes, name: str) -> Element:
    """Return the root element of `data`. Errors refer to the file as `name`."""
    try:
        root: Element = etree.parse(io.BytesIO(data), etree.XMLParser(**_PARSER_OPTIONS)).getroot()
    except etree.XMLSyntaxError as error:
        raise _convert_syntax_error(name, error) from error
    _reject_entities(root, name)
    return root


def serialize_xml(root: Element) -> bytes:
    """Return the document of `root` in UTF-8, with an XML declaration."""
    tree = root.getroottree()
    standalone = tree.docinfo.standalone or None
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=standalone)


def get_inherited_attribute(element: Element, *names: str) -> str:
    """Return the first of the attributes `names` on `element` or its nearest ancestor, or ""."""
    lineage = (element, *element.iterancestors())
    return next((value for node in lineage for name in names if (value := node.get(name))), "")


def sanitize_xml_text(text: str, replacement: str = "\ufffd") -> str:
    """Return `text` with `replacement` for each character that XML does not allow."""
    return _INVALID_CHARACTERS.sub(replacement, text)


def add_child(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    """Append and return a child of `parent`. `text` is sanitized, and `lang` sets xml:lang."""
    if "lang" in attributes:
        attributes[XML_LANG] = attributes.pop("lang").replace("_", "-")
    element = etree.SubElement(parent, tag, attributes)
    element.text = text and sanitize_xml_text(text)
    return element


def stream_xml(blocks: Iterable[bytes], name: str, tags: Sequence[str]) -> Iterator[Element]:
    """Yield each complete element of `blocks` whose local name is in `tags`.

    The caller clears the elements to bound memory. Errors refer to the file as `name`.
    """
    parser = etree.XMLPullParser(tag=[f"{{*}}{tag}" for tag in tags], **_PARSER_OPTIONS)
    try:
        for block in chain(filter(None, blocks), [b""]):
            parser.feed(block) if block else parser.close()
            for _, element in parser.read_events():
                _reject_entities(element, name)
                yield element
    except etree.XMLSyntaxError as error:
        raise _convert_syntax_error(name, error) from error
