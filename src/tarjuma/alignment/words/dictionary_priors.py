"""Dictionary priors for the word aligner: the user's dictionary and the built-in lexicon."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.words.aligner import DictionaryLookup
from tarjuma.data.corpus.loader import ParallelCorpus
from tarjuma.linguistics.lexicon.table import load_builtin_lexicon
from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.decoder.translation_options import look_up_phrases
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import TokenKind, get_tokenizer

_MAX_ENTRY_LENGTH = 3  # words on one side of a dictionary entry; the other side must have one
_MAX_LEXICON_TRANSLATIONS = 10  # per source word
_MAX_LEXICON_TRANSLATION_LENGTH = 1  # words


def _extract_words(text: str, language: Language) -> list[str]:
    return [
        token.normalized_form
        for token in get_tokenizer(language).tokenize(text)
        if token.kind is TokenKind.WORD
    ]


class AlignerDictionary(NamedTuple):
    """Word pairs as parallel lists of normalized forms. The field names are saved array names."""

    sources: list[str]
    targets: list[str]

    @classmethod
    def from_corpora(
        cls, corpora: Sequence[ParallelCorpus], source: Language, target: Language
    ) -> AlignerDictionary:
        """Return the distinct word pairs of the short one-to-many entries of `corpora`."""
        pairs: dict[tuple[str, str], None] = {}
        for corpus in corpora:
            for entry in zip(corpus.sources, corpus.targets, strict=True):
                sides = list(map(_extract_words, entry, (source, target), strict=True))
                if min(map(len, sides)) == 1 and max(map(len, sides)) <= _MAX_ENTRY_LENGTH:
                    pairs |= dict.fromkeys(product(sides[0], sides[1]))
        return cls([word for word, _ in pairs], [word for _, word in pairs])

    def find_translations(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yield (index in `words`, translation) for each matching pair: a DictionaryLookup."""
        indices = {word: index for index, word in enumerate(words)}
        for source, target in zip(self.sources, self.targets, strict=True):
            if source in indices:
                yield indices[source], target


def create_builtin_lookup(source: Language, target: Language) -> DictionaryLookup:
    """Return a lookup in the built-in `source` to `target` lexicon; empty if there is none."""

    def find_translations(words: Sequence[str]) -> Iterator[tuple[int, str]]:
        if not (lexicon := load_builtin_lexicon(source, target)):
            return
        word_ids = np.fromiter(map(lexicon.source_words.get_id, words), np.int32, len(words))
        shared_options = look_up_phrases(
            lexicon.table, Ragged(word_ids, np.arange(len(words) + 1)), _MAX_LEXICON_TRANSLATIONS
        )
        options = shared_options.copy_groups_per_span(shared_options.spans)
        indices = np.repeat(options.spans[:, 0], np.diff(options.group_offsets))[
            options.targets.compute_row_indices()
        ]
        is_short = (options.targets.lengths <= _MAX_LEXICON_TRANSLATION_LENGTH)[
            options.targets.compute_row_indices()
        ]
        matches = zip(
            indices[is_short].tolist(), options.targets.values[is_short].tolist(), strict=True
        )
        yield from ((index, lexicon.target_words[word_id].lower()) for index, word_id in matches)

    return find_translations
