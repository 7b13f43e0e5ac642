"""Selects the tokens that the OOV methods handle: OOV words, rare words and names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.oov.resources import ModelOovResources
from tarjuma.engines.phrase_based.oov.word_statistics import MOSTLY_CAPITALIZED, NEVER_CAPITALIZED
from tarjuma.runtime.arrays import Array
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language, are_related
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.sentence_splitter import DELIMITER_PAIRS
from tarjuma.text.tokenizer import Token, TokenKind

# Between related languages, in-vocabulary words up to this corpus count are also transliterated
# (Durrani et al. 2010).
_MAX_RARE_WORD_COUNT = 2
_MAX_ACRONYM_LENGTH = 6
STRONG_NAME_EVIDENCE = 2  # as in "Apple Computer"; a single capitalized word has evidence 1


class OovSourceText(NamedTuple):
    """A batch of source sentences before pre-ordering."""

    sentences: Sequence[Sequence[Token]]
    tokens: Sequence[Token]  # the concatenation of `sentences`
    text: EncodedText
    word_ids: Array  # int32[tokens]: IDs in the corpus' source vocabulary


class OovQuery(NamedTuple):
    """Everything that the candidates of one token depend on, and thus their cache key."""

    normalized_form: str
    surface_form: (
        str  # the token's text if its diacritics or capitals matter, else its normalized form
    )
    is_oov: bool  # with respect to the corpus
    in_lexicon: bool
    name_evidence: (
        int  # the evidence of capitalization that it is a name: 0, 1 or STRONG_NAME_EVIDENCE
    )
    should_transliterate: bool


def is_acronym(token: Token) -> bool:
    """Return whether `token` is short and in upper case, with or without periods."""
    return token.text.isupper() and len(token.text.replace(".", "")) <= _MAX_ACRONYM_LENGTH


def has_diacritics(token: Token, language: Language) -> bool:
    """Return whether `token` has optional diacritics of `language` that normalization removed."""
    return token.text != token.normalized_form and any(
        map(token.text.__contains__, language.optional_marks)
    )


def _has_informative_capital(tokens: Sequence[Token], position: int) -> bool:
    """Return whether the word is capitalized mid-sentence, or starts a capitalized sequence."""
    if not tokens[position].text[0].isupper():
        return False
    if (
        position
        and tokens[position - 1].normalized_form not in DELIMITER_PAIRS
        and tokens[position - 1].normalized_form != ":"
    ):
        return True
    return position + 1 < len(tokens) and tokens[position + 1].text.istitle()


def _score_name_evidence(
    resources: ModelOovResources,
    tokens: Sequence[Token],
    position: int,
    capitalization: Sequence[int],
) -> int:
    """Return the evidence that `tokens[position]` is a name.

    `capitalization` has the WordStatistics.capitalization value of each of `tokens`.
    """
    if not _has_informative_capital(tokens, position):
        return 0
    for start in range(max(position - 1, 0), min(position + 1, len(tokens) - 1)):
        bigram = tokens[start : start + 2]
        bigram_capitalization = capitalization[start : start + 2]
        is_unexpected = (
            MOSTLY_CAPITALIZED not in bigram_capitalization
            and _has_informative_capital(tokens, start)
        )
        if is_unexpected and start > 0 and all(token.text.istitle() for token in bigram):
            return (
                0
                if resources.get_translations([token.normalized_form for token in bigram])
                else STRONG_NAME_EVIDENCE
            )
    return int(capitalization[position] == NEVER_CAPITALIZED)


def _compute_name_evidence(resources: ModelOovResources, source: OovSourceText) -> Array:
    """Return int64[tokens]: the evidence of capitalization that each token is a name."""
    sentences, _, text, word_ids = source
    form_ids, offsets = text.form_ids
    evidence, capitalization = (
        np.zeros(len(form_ids), np.int64),
        resources.statistics.capitalization[word_ids],
    )
    is_capitalized = np.array([form[0].isupper() for form in text.surface_forms])[form_ids]
    # Capitals are uninformative in a heading, where no word is in lower case.
    has_lowercase = (
        text.form_ids.map_values(np.array(list(map(str.islower, text.surface_forms)))).sum_rows()
        > 0
    )
    sentence_indices = text.form_ids.compute_row_indices()
    token_indices = np.flatnonzero(
        is_capitalized & has_lowercase[sentence_indices] & (capitalization != MOSTLY_CAPITALIZED)
    )
    bounds, capitalization_list = offsets.tolist(), capitalization.tolist()
    for token_index, sentence_index in zip(
        token_indices.tolist(), sentence_indices[token_indices].tolist(), strict=True
    ):
        start, end = bounds[sentence_index], bounds[sentence_index + 1]
        evidence[token_index] = _score_name_evidence(
            resources,
            sentences[sentence_index],
            token_index - start,
            capitalization_list[start:end],
        )
    return evidence


def build_oov_queries(
    resources: ModelOovResources,
    source: OovSourceText,
    oov_mask: Array,
    lexicon_mask: Array,
    include_in_vocabulary: bool,
) -> dict[int, OovQuery]:
    """Return a query for each token of `source` that needs OOV candidates, by token index.

    `oov_mask` and `lexicon_mask` are bool[tokens]: the corpus lacks the token, and the lexicon
    translates it. `include_in_vocabulary` also selects rare words and names that the corpus has.
    """
    language, word_ids = resources.source, source.word_ids
    max_count = _MAX_RARE_WORD_COUNT * are_related(language, resources.target)
    eligible_mask = oov_mask | (
        include_in_vocabulary & (resources.statistics.source_counts[word_ids] <= max_count)
    )
    evidence = (
        _compute_name_evidence(resources, source)
        if include_in_vocabulary and language.cased
        else np.zeros_like(word_ids)
    )
    token_indices = np.flatnonzero(eligible_mask | (evidence > 0))
    columns = (
        array[token_indices].tolist() for array in (eligible_mask, oov_mask, lexicon_mask, evidence)
    )
    queries = {}
    for token_index, is_eligible, is_oov, in_lexicon, name_evidence in zip(
        token_indices.tolist(), *columns, strict=True
    ):
        token = source.tokens[token_index]
        acronym = is_acronym(token)
        is_selected = name_evidence or (is_eligible and (acronym or not in_lexicon))
        if not is_selected or token.kind is not TokenKind.WORD:
            continue
        # A model without a corpus copies words of other scripts.
        if resources.has_corpus or has_script_letters(token.normalized_form, language):
            keep_text = acronym or (has_diacritics(token, language) and " " not in token.text)
            surface_form = token.text if keep_text else token.normalized_form
            transliterate = not (acronym and "." in surface_form)
            queries[token_index] = OovQuery(
                token.normalized_form,
                surface_form,
                is_oov,
                in_lexicon,
                name_evidence,
                transliterate,
            )
    return queries
