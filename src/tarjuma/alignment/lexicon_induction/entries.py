"""The list of entries that the `lexicon` command returns."""

from collections.abc import Iterable

from tarjuma.alignment.lexicon_induction.schema import InducedLexiconEntry
from tarjuma.alignment.lexicon_induction.writers import (
    DEFAULT_LEXICON_FORMAT,
    serialize_lexicon,
)
from tarjuma.text.language import Language


class InducedLexicon(list[InducedLexiconEntry]):
    """Entries sorted by source term, and then from the best translation to the worst."""

    def __init__(
        self, entries: Iterable[InducedLexiconEntry], source: Language, target: Language
    ) -> None:
        super().__init__(entries)
        self.languages = source, target

    def pairs(self) -> list[tuple[str, str]]:
        """Return the (source, target) pairs, for use as the `dictionary` of other functions."""
        return [entry[:2] for entry in self]

    def to_bytes(self, format: str = DEFAULT_LEXICON_FORMAT) -> bytes:
        """Return the contents of a file in `format`: tsv, csv, xlsx, jsonl, tbx or html."""
        return serialize_lexicon(self, self.languages, format)
