"""Repair of character sequences that are invalid in their script."""

import functools
from unicodedata import normalize

from tarjuma.linguistics.transliteration.rewrite_rules import RewriteStep, load_rule_tables
from tarjuma.text.language import Language


@functools.cache
def _get_repair_step(language: Language) -> RewriteStep:
    tables = load_rule_tables(language)
    return RewriteStep(
        {**language.respellings, **tables.get("repair", {})}, tables.get("classes", {})
    )


def repair_orthography(word: str, language: Language) -> str:
    """Return `word` in NFC, with no orphaned, doubled or misordered sign of `language`.

    Idempotent, and a correctly spelled word is unchanged. A string of only diacritics may give "".
    """
    repair = _get_repair_step(language).apply
    word = normalize("NFC", word)
    while (repaired := repair(word)) != word:
        word = normalize("NFC", repaired)
    return word
