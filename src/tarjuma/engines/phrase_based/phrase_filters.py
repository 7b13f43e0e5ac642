"""Phrase pairs that the default preset excludes or penalizes, whatever their corpus count.

Phrase extraction accepts a pair only if its two sides have the same protected values.
"""

from collections.abc import Sequence

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, unpack_pair_keys
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language
from tarjuma.text.scripts import has_letters, has_script_letters
from tarjuma.text.sentence_splitter import DELIMITER_PAIRS
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID

# These values are even, unlike those of protected text. Single and double quotes share values.
_BRACKET_VALUES = {
    bracket: 100 + 2 * index
    for index, bracket in enumerate([*DELIMITER_PAIRS, *DELIMITER_PAIRS.values()])
}
_BRACKET_VALUES |= {"‘": _BRACKET_VALUES["“"], "’": _BRACKET_VALUES["”"]}
_UNMATCHABLE_TARGET, _UNMATCHABLE_SOURCE = -2, -4

_FOREIGN_SCRIPT_PENALTY = -5.0  # added to the log phrase probabilities
_MIN_EXEMPT_FRACTION, _MIN_EXEMPT_COUNT = 0.8, 5


def add_protected_values(
    source: EncodedText, source_values: Array, target: EncodedText, target_values: Array
) -> None:
    """Add protected values in place to `source_values` and `target_values`, indexed by form ID.

    As a result, no phrase pair inserts or deletes a bracket or quotation mark, changes a power of
    ten, or leaves a word of an uncased script untranslated.
    """
    has_magnitudes = source.language.magnitudes and target.language.magnitudes
    for text, values in ((source, source_values), (target, target_values)):
        powers = text.language.magnitudes.items() if has_magnitudes else ()
        value_by_form = _BRACKET_VALUES | {word: 2 * power for word, power in powers}
        values += np.array([value_by_form.get(form, 0) for form in text.normalized_forms], np.int64)
    if not source.language.cased and target.language.script not in ("", source.language.script):
        target_values[
            [has_script_letters(form, source.language) for form in target.normalized_forms]
        ] = _UNMATCHABLE_TARGET


def mask_unaligned_oov_words(corpus: AlignedCorpus) -> None:
    """Exclude unaligned OOV source tokens of `corpus` from all phrases, which would delete them."""
    is_unaligned_oov = corpus.source.words.values == UNKNOWN_ID
    is_unaligned_oov[corpus.get_link_token_indices()[0]] = False
    corpus.source.protected_values[is_unaligned_oov] = _UNMATCHABLE_SOURCE


def penalize_foreign_script(
    table: PhraseTable, target_words: Sequence[str], target: Language
) -> tuple[PhraseTable, Array]:
    """Penalize, in place, entries with a word in a foreign script, such as English in Punjabi.

    Acronyms are exempt, as are source phrases that the corpus nearly always translates so. Return
    `table` and the IDs of the source words with only penalized entries, to be treated as OOV.
    """
    is_foreign = np.array(
        [
            not has_script_letters(word, target) and has_letters(word) and not word.isupper()
            for word in target_words
        ]
    )
    is_foreign[: len(RESERVED_FORMS)] = False
    entries = np.unique(
        table.word_offsets.searchsorted(np.flatnonzero(is_foreign[table.words]), "right") - 1
    )
    phrases, counts = (
        Ragged(table.ranking, table.entry_offsets).compute_row_indices(),
        table.counts[:, 0],
    )
    foreign_counts = np.bincount(phrases[entries], counts[entries])[phrases[entries]]
    is_exempt = foreign_counts >= np.maximum(
        _MIN_EXEMPT_FRACTION * np.bincount(phrases, counts)[phrases[entries]], _MIN_EXEMPT_COUNT
    )
    for name in ("phrase_inverse", "phrase_direct"):
        table.features[entries[~is_exempt], PHRASE_FEATURES.index(name)] += _FOREIGN_SCRIPT_PENALTY
    penalized_counts = np.bincount(
        phrases[entries[~is_exempt]], minlength=len(table.entry_offsets) - 1
    )
    trie_keys = table.source_keys[
        ((penalized_counts > 0) & (penalized_counts == np.diff(table.entry_offsets)))[1:]
    ]
    prefixes, last_words = unpack_pair_keys(trie_keys)
    return table, last_words[prefixes == 0]
