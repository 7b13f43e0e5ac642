"""The names and states of XLIFF 1.2 and 2, shared by the corpus reader and the document filter."""

from typing import NamedTuple

from tarjuma.data.formats.xml import Element, get_inherited_attribute


class XliffVersion(NamedTuple):
    """The names that differ between the major versions."""

    unit_tag: str  # the element that has one <source> and one <target>
    source_language_attribute: str
    target_language_attribute: str
    machine_translation_state: dict[str, str]  # attributes for which `needs_review` is true


XLIFF_1 = XliffVersion(
    "trans-unit",
    "source-language",
    "target-language",
    {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"},
)
XLIFF_2 = XliffVersion(
    "segment", "srcLang", "trgLang", {"state": "translated", "subState": "tarjuma:needs-review"}
)

UNTRANSLATED_STATES = ("new", "needs-translation")  # of XLIFF 1.2
INITIAL_STATE = "initial"  # of XLIFF 2, whose <target> may then be a draft or a copy of the source

# Inline elements that stand for a start tag or an end tag of the original format.
OPENING_CODES = ("bx", "bpt", "sc")
CLOSING_CODES = ("ex", "ept", "ec")


def get_state(unit: Element, target: Element | None) -> str | None:
    """Return the state of `unit`: XLIFF 1.2 sets it on `target`, and XLIFF 2 on the unit itself."""
    return (target.get("state") if target is not None else None) or unit.get("state")


def needs_review(unit: Element, state: str | None) -> bool:
    """Return whether `state` or the subState of `unit` marks its translation as a draft."""
    return state == INITIAL_STATE or "needs-" in f"{state} {unit.get('subState')}"


def is_translatable(unit: Element) -> bool:
    """Return False if `unit` has or inherits translate="no"."""
    return get_inherited_attribute(unit, "translate") != "no"


def is_segment_marker(element: Element) -> bool:
    """Return whether `element` is the <mrk> that delimits a sentence in XLIFF 1.2."""
    return element.get("mtype") == "seg"
