"""A language's word order and closed classes. docs/language-data.md describes grammar.toml."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from tarjuma.linguistics.tagging.tagsets import UPOS, Tagset
from tarjuma.runtime.arrays import Ragged
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.tokenizer import get_tokenizer


class Grammar:
    """The tables of grammar.toml, keyed by normalized form.

    A language without that file is SVO, with empty tables.
    """

    def __init__(self, language: Language) -> None:
        self._data = data = load_data_table(language, "grammar.toml")
        self._normalize = get_tokenizer(language).normalizer.normalize
        self.verb_last: bool = data.get("order", "SVO") == "SOV"
        self.postpositions: bool = data.get("adpositions", "before") == "after"
        # The next three map a word to its meanings, whose labels all languages share.
        self.pronouns = self._invert_table("pronouns")
        self.kinship = self._invert_table("kinship")
        self.connectives = self._invert_table("connectives")
        self.roles = self._invert_table("roles")
        self.suffix_roles = self._invert_table("endings")

    def _invert_table(self, table: str) -> dict[str, tuple[str, ...]]:
        """Return each word's labels, from `table`, which maps labels to space-separated words."""
        labels: dict[str, tuple[str, ...]] = {}
        for label, words in self._data.get(table, {}).items():
            for word in dict.fromkeys(map(self._normalize, words.split())):
                labels[word] = (*labels.get(word, ()), label)
        return labels

    @functools.cached_property
    def upos_by_word(self) -> Mapping[str, tuple[int, ...]]:
        """The possible UPOS indices of each word in the "words" table."""
        return {
            word: tuple(map(UPOS.index, tags)) for word, tags in self._invert_table("words").items()
        }


get_grammar = functools.cache(Grammar)


def convert_to_upos(text: EncodedText, tags: Sequence[str], tagset: Tagset) -> Ragged:
    """Return uint8 indices into UPOS for `tags`, which has one tag of `tagset` per token of `text`.

    A tag that is not in `tagset` maps to X.
    """
    upos_by_word = get_grammar(text.language).upos_by_word

    @functools.cache
    def map_tag(form_id: int, tag: str) -> int:
        return tagset.to_upos(tag, upos_by_word.get(text.normalized_forms[form_id], ()))

    form_ids = text.form_ids.values.tolist()
    values = (
        map(UPOS.index, tags)
        if set(tags) <= set(UPOS)
        else map(map_tag, form_ids, tags, strict=True)
    )
    return Ragged(np.fromiter(values, np.uint8, len(tags)), text.form_ids.offsets)


@functools.cache
def get_disjunction(language: Language) -> str | None:
    """Return the first word for "or" in the grammar.toml of `language`."""
    connectives = get_grammar(language).connectives
    return next((word for word, meanings in connectives.items() if "or" in meanings), None)
