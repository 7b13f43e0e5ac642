"""Universal POS (UPOS) tags, and the maps to them from other tagsets."""

import functools
import tomllib
from collections import Counter
from collections.abc import Mapping

from tarjuma.text.language import DATA_DIRECTORY, Language

UPOS = (
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM",
    "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X",
)  # fmt: skip
(
    ADJ, ADP, ADV, AUX, CCONJ, DET, INTJ, NOUN, NUM,
    PART, PRON, PROPN, PUNCT, SCONJ, SYM, VERB, X,
) = range(len(UPOS))  # fmt: skip
UPOS_TAGSET_NAME = "upos"
_MIN_COVERAGE = 0.75


class Tagset:
    """A tagset and its map to UPOS. languages/tagsets.toml documents the format of `table`."""

    def __init__(self, name: str, table: Mapping[str, str]) -> None:
        self.name = name
        self.languages = table.get("languages", "").split()
        self.suffix_tags = table.get("suffixes", "").split()
        self.upos_by_tag = {
            tag: tuple(map(UPOS.index, upos_names.split()))
            for upos_names, tags in table.items()
            if upos_names.isupper()
            for tag in tags.split()
        }

    def get_upos_candidates(self, tag: str) -> tuple[int, ...]:
        """Return the UPOS indices that `tag` can map to, or () if it is not in the tagset.

        Case and suffix tags are ignored. BIS's N_NN and C5's AJ0-NN1 notations are accepted.
        """
        tag = tag.upper().partition("+")[0]
        for variant in (tag, tag.rpartition("_")[2], tag.partition("-")[0]):
            if variant in self.upos_by_tag:
                return self.upos_by_tag[variant]
        return ()

    def has_tag(self, tag: str) -> bool:
        """Return whether `tag` is a word tag or a suffix tag of this tagset."""
        return bool(self.get_upos_candidates(tag)) or tag in self.suffix_tags

    def count_covered_tokens(self, tag_counts: Counter[str]) -> int:
        """Return the sum of `tag_counts` over the tags of this tagset."""
        return sum(count for tag, count in tag_counts.items() if self.has_tag(tag))

    def has_sufficient_coverage(self, tag_counts: Counter[str]) -> bool:
        """Return whether this tagset covers at least _MIN_COVERAGE of `tag_counts`."""
        return self.count_covered_tokens(tag_counts) >= _MIN_COVERAGE * tag_counts.total()

    def to_upos(self, tag: str, preferred: tuple[int, ...] = ()) -> int:
        """Return the first UPOS candidate of `tag` that is in `preferred`, or else its first.

        A tag that is not in the tagset maps to X.
        """
        candidates = self.get_upos_candidates(tag) or (X,)
        return next((upos for upos in candidates if upos in preferred), candidates[0])


@functools.cache
def load_tagsets() -> dict[str, Tagset]:
    """Return the built-in tagsets, including UPOS itself, by name."""
    tables = tomllib.loads((DATA_DIRECTORY / "tagsets.toml").read_text("utf-8"))
    tables = {UPOS_TAGSET_NAME: {tag: tag for tag in UPOS}} | tables
    return {name: Tagset(name, table) for name, table in tables.items()}


def detect_tagset(tag_counts: Counter[str], language: Language) -> Tagset:
    """Return the tagset that covers most of `tag_counts`; ties go to UPOS or one for `language`."""

    def score_tagset(tagset: Tagset) -> tuple[int, bool]:
        return (
            tagset.count_covered_tokens(tag_counts),
            tagset.name == UPOS_TAGSET_NAME or language.code in tagset.languages,
        )

    return max(load_tagsets().values(), key=score_tagset)
