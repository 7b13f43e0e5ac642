"""Quantities in the decoder: their forced options, and the nouns that stay with their counts."""

from collections.abc import Sequence

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.lexicon_backoff import extend_over_deletable_tokens
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.results import QUANTITY
from tarjuma.linguistics.lexicon.genders import load_feminine_flags
from tarjuma.linguistics.quantities.tables import get_reading_tables, load_table
from tarjuma.linguistics.quantities.tokens import (
    PARTITIVE_DIMENSIONS,
    UNLIKELY_PRIOR,
    QuantityToken,
)
from tarjuma.linguistics.syntax.analysis import Syntax
from tarjuma.linguistics.tagging.grammar import get_disjunction
from tarjuma.linguistics.tagging.tagsets import ADJ, ADP, CCONJ, NOUN, NUM
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.smt.decoder.copy_options import create_featureless_options, create_token_spans
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import NORMALIZED_NUMBER, Token
lazy from tarjuma.linguistics.quantities.slots import get_dimension
lazy from tarjuma.linguistics.quantities.values import Amount, is_count, is_year_numeral

_MAX_CONJUNCT_LENGTH = 5


def _find_numbers(tokens: Sequence[Token], syntax: Syntax) -> Array:
    """Return bool[tokens]. The tagger takes many merged quantities for nouns."""
    is_number: Array = syntax.tags == NUM
    is_number[
        [i for i, token in enumerate(tokens) if token.normalized_form == NORMALIZED_NUMBER]
    ] = True
    return is_number


def _is_measure(token: Token) -> bool:
    """Return whether `token` can measure the next noun without a partitive: دو چمچ شہد."""
    amount = token.quantity if isinstance(token, QuantityToken) else None
    return isinstance(amount, Amount) and get_dimension(amount.unit) in PARTITIVE_DIMENSIONS


def find_attached_words(
    tokens: Sequence[Token], offsets: Array, syntax: Syntax, language: Language
) -> Array:
    """Return bool[tokens]: a noun or adjective after its count, or a label as in "room 204".

    The last two tokens of "15 or 16" are attached too.
    """
    tables = get_reading_tables(language)
    label_nouns = tables.label_nouns if tables else frozenset()
    is_attached, disjunction = np.zeros(len(tokens) + 1, bool), get_disjunction(language)
    is_nominal = np.append(np.isin(syntax.tags, (NOUN, ADJ)), False)
    is_nominal[offsets] = False  # a count does not modify the next sentence's first word
    for index in np.flatnonzero(_find_numbers(tokens, syntax)).tolist():
        token = tokens[index]
        quantity_token = token if isinstance(token, QuantityToken) else None
        is_bare = (
            is_count(quantity_token.quantity) if quantity_token else not is_year_numeral(token.text)
        )
        if quantity_token and quantity_token.modifies_next:
            is_attached[index + 1] = True
        elif (is_bare or _is_measure(token)) and is_nominal[index + 1]:
            is_attached[index + 1] = not tokens[index + 1].is_protected
        elif is_bare and tokens[index - 1].normalized_form in label_nouns:
            is_attached[index] = True
        if index + 1 < len(tokens) and tokens[index + 1].start == token.end:
            is_attached[index + 1] |= tokens[index + 1].text.isupper()  # the letter of "5A"
        previous_forms = [token.normalized_form for token in tokens[index - 2 : index]]
        if previous_forms == [NORMALIZED_NUMBER, disjunction] and index - 1 not in offsets:
            is_attached[index - 1 : index + 1] |= index not in offsets
    if tables and tables.vague_counts:
        for index, token in enumerate(tokens[:-2]):
            if token.normalized_form in tables.vague_counts:
                is_partitive = tokens[index + 1].normalized_form in tables.partitives
                is_attached[index + 1 : index + 3] |= is_partitive and is_nominal[index + 2]
    is_attached[offsets] = False
    return is_attached[:-1]


def find_coordination_walls(tokens: Sequence[Token], syntax: Syntax) -> Array:
    """Return bool[tokens]: walls around the "and" of "92% in maths and 78% in science"."""
    tags, walls = syntax.tags, np.zeros(len(tokens), bool)
    is_modified = _find_numbers(tokens, syntax)[:-1] & (tags[1:] == ADP)
    for index in np.flatnonzero((tags[:-2] == CCONJ) & is_modified[1:]).tolist():
        preposition = tokens[index + 2].normalized_form
        walls[index : index + 2] = any(
            is_modified[start] and tokens[start + 1].normalized_form == preposition
            for start in range(max(index - _MAX_CONJUNCT_LENGTH, 0), index - 2)
        )
    return walls


def _is_feminine_noun(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch, position: int
) -> bool | None:
    """Return the gender of the best translation at `position`, or None if it is no known noun."""
    starts, ends, groups = options.spans.T
    forms = model.target_vocabulary.normalized_forms
    for group in groups[(starts == position) & (ends == position + 1)].tolist():
        word_id = int(options.targets.get_row(options.group_offsets[group])[-1])
        added_index = word_id - len(forms)
        form = (
            forms[word_id] if added_index < 0 else source.target_vocabulary.added_words[added_index]
        )
        if (is_feminine := load_feminine_flags(model.target).get(form)) is not None:
            return is_feminine
    return None


def _list_log_priors(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch, position: int
) -> list[float]:
    """Return a prior per translation at `position`. Some must agree with the noun after them."""
    token = source.preordered_tokens[position]
    assert isinstance(token, QuantityToken)
    priors = np.array([translation.log_prior for translation in token.translations.values()])
    endings = tuple(load_table(model.target).get("feminine_endings", ()))
    sentence_offsets = source.preordered_ids.offsets
    is_feminine = np.array([forms[-1].endswith(endings) for forms in token.translations])
    if is_feminine.any() and not is_feminine.all() and position + 1 not in sentence_offsets:
        is_noun_feminine = _is_feminine_noun(model, options, source, position + 1)
        if is_noun_feminine is not None:
            priors[is_feminine != is_noun_feminine] = UNLIKELY_PRIOR
    return list(priors)


def force_quantities(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> TranslationOptionBatch:
    """Return `options` with only the generated translations for each `QuantityToken`.

    The language models see their real words, and choose among the cases and synonyms.
    """
    tokens, vocabulary = source.preordered_tokens, model.target_vocabulary
    quantities = {
        position: token for position, token in enumerate(tokens) if isinstance(token, QuantityToken)
    }
    if not quantities:
        return options

    def get_target_id(form: str) -> int:
        """The renderer must be able to recover `form` from the id."""
        word_id = vocabulary.get_id(form)
        is_known = vocabulary.normalized_forms[word_id] == form
        return word_id if is_known else source.target_vocabulary.add_word(form)

    groups = [token.translations for token in quantities.values()]
    priors = [_list_log_priors(model, options, source, position) for position in quantities]
    forced = create_featureless_options(
        create_token_spans(np.array(list(quantities))),
        list(map(len, groups)),
        Ragged.from_rows([list(map(get_target_id, forms)) for group in groups for forms in group]),
        np.full(len(groups), QUANTITY, object),
    ).with_features(lexicon_score=np.concatenate(priors))
    if not (lexicon := model.lexicon):
        return options.with_forced_options(forced)
    # Options are never empty, so a quantity may cover a preceding article.
    word_ids = np.array([lexicon.source_words.get_id(token.normalized_form) for token in tokens])
    is_deletable = lexicon.find_deletable_tokens(Ragged(word_ids, source.preordered_ids.offsets))
    is_deletable &= [type(token) is Token for token in tokens]
    extended = extend_over_deletable_tokens(forced, is_deletable)
    return merge_options([options.remove_overlapping_spans(forced), forced, extended])
