"""Word counts for each language."""

import functools
from collections import Counter
from pathlib import Path

from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language
from tarjuma.text.scripts import has_script_letters
from weights.sources import iter_transliteration_files, read_monolingual_text


@functools.cache
def count_words(data_directory: Path, code: str) -> Counter[str]:
    """Return word counts in text of the language `code`, plus one per transliteration dataset."""
    lines = read_monolingual_text(data_directory, code)
    for name, codes, pairs in iter_transliteration_files(data_directory, "train"):
        if code in codes and (name, code) != ("dakshina", "en"):  # romanizations are not English
            lines += sorted({pair[codes.index(code)] for pair in pairs})
    text, counts = encode_lines(lines, get_language(code)), Counter[str]()
    for key, count in zip(text.normalized_forms, text.form_counts.tolist(), strict=True):
        if " " not in key and has_script_letters(key, text.language):
            counts[key] += count
    return counts
