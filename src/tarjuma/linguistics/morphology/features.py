"""Language-independent morphological tags, used to match affixes across languages."""

from enum import IntEnum
from typing import NamedTuple


class AffixSlot(IntEnum):
    """An affix position. A word has at most one affix per slot, attached in ascending order."""

    DERIVATION = 0
    INFLECTION = 1
    CASE = 2
    PARTICLE = 3


VERB_TAGS = frozenset(
    {"infinitive", "present", "progressive", "past", "future", "subjunctive", "conjunctive"}
)
_TAGS_BY_SLOT = {
    AffixSlot.DERIVATION: (
        *("adverb", "comparative", "superlative", "abstract", "action", "agent", "adjective"),
        *("able", "without", "negative", "again", "against", "before", "beyond", "under"),
    ),
    AffixSlot.INFLECTION: ("plural", "oblique", "feminine", "definite", *sorted(VERB_TAGS)),
    AffixSlot.CASE: ("genitive", "locative", "objective", "ablative"),
    AffixSlot.PARTICLE: ("also", "only", "not"),
}
SLOT_BY_TAG = {tag: slot for slot, tags in _TAGS_BY_SLOT.items() for tag in tags}


class GrammaticalForm(NamedTuple):
    """The grammatical meaning of an affix.

    Two forms match if their `tag` is equal; shared `qualifiers` raise the score of the match.
    """

    tag: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def from_name(cls, name: str) -> GrammaticalForm:
        """Parse `name`: a tag, then any qualifiers, as in "plural oblique"."""
        tag, *qualifiers = name.split()
        return cls(tag, frozenset(qualifiers))

    @property
    def slot(self) -> AffixSlot:
        return SLOT_BY_TAG[self.tag]

    @property
    def is_verbal(self) -> bool:
        return self.tag in VERB_TAGS
