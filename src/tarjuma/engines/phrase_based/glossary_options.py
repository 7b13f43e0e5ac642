"""The option provider for glossary terms, whose options displace all others."""

import functools
from collections.abc import Sequence

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.lexicon_backoff import extend_over_deletable_tokens
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.results import GLOSSARY
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import GrammaticalForm
from tarjuma.linguistics.morphology.inflector import Inflector
from tarjuma.linguistics.terminology import TermToken
from tarjuma.runtime.arrays import Array, Ragged, unpack_pair_keys
from tarjuma.smt.decoder.copy_options import create_featureless_options, create_token_spans
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import Token
from tarjuma.text.word_frequencies import load_builtin_frequencies

_SCORE_MARGIN = 1.0  # the language model chooses among the forms this close to the best


@functools.lru_cache(1 << 12)
def _inflect_translation(
    text: str, forms: tuple[GrammaticalForm, ...], is_verb: bool, target: Language
) -> list[tuple[str, ...]]:
    """Return the words of `text`, inflected for the source term's `forms` if it has any."""
    words = tuple(text.split())
    if not all(any(map(str.isalnum, word)) for word in words):
        return [(text,)]  # the detokenizer would respace a free-standing symbol
    frequencies = load_builtin_frequencies(target)
    inflector = Inflector(get_affix_rules(target), lambda word: frequencies.get_count(word.lower()))
    if not forms or inflector.strip_function_words(words) != words:
        return [words]
    phrases = inflector.reinflect(words, (), forms)
    if attested := [
        phrase.words
        for phrase in phrases
        if phrase.score >= phrases[0].score - _SCORE_MARGIN
        and phrase.words != words
        and all(word in words or frequencies.get_count(word.lower()) for word in phrase.words)
    ]:
        return attested
    # Where nouns decline, a form depends on a gender that the glossary does not give.
    allows_unattested = is_verb or not get_affix_rules(target).governed_tag
    unattested = [phrase.words for phrase in phrases if allows_unattested and phrase.words != words]
    return unattested[:1] or [words]


def _list_translations(token: TermToken, target: Language) -> list[tuple[str, ...]]:
    _, text, is_verb = token.term
    translations = (
        words
        for forms in token.inflections
        for words in _inflect_translation(text, forms, is_verb, target)
    )
    return list(dict.fromkeys(translations))


def _find_context_dependent_words(model: PhraseBasedModel) -> set[int]:
    """Return the ids of the words whose surface form the truecaser varies by context."""
    word_ids = np.column_stack(unpack_pair_keys(model.truecaser.bigram_keys))
    return set(word_ids[word_ids != model.truecaser.bigram_spellings].tolist())


def _find_deletable_tokens(
    model: PhraseBasedModel, tokens: Sequence[Token], offsets: Array
) -> Array:
    """Return bool[tokens]: words such as articles, which the following term may absorb."""
    if not (lexicon := model.lexicon):
        return np.zeros(len(tokens), bool)
    word_ids = np.array([lexicon.source_words.get_id(token.normalized_form) for token in tokens])
    is_deletable = lexicon.find_deletable_tokens(Ragged(word_ids, offsets))
    is_deletable[[isinstance(token, TermToken) for token in tokens]] = False
    return is_deletable


def force_glossary_terms(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> TranslationOptionBatch:
    """Return `options` with only the glossary's translations, as listed, for each term."""
    tokens = source.preordered_tokens
    terms = {index: token for index, token in enumerate(tokens) if isinstance(token, TermToken)}
    if not terms:
        return options
    context_dependent = _find_context_dependent_words(model)

    def get_target_id(text: str) -> int:
        word_id = model.target_vocabulary.get_id(text.lower())
        is_verbatim = (
            model.truecaser.spellings[word_id] == text and word_id not in context_dependent
        )
        return (
            word_id if is_verbatim and " " not in text else source.target_vocabulary.add_word(text)
        )

    groups = [_list_translations(token, model.target) for token in terms.values()]
    targets = Ragged.from_rows(
        [list(map(get_target_id, words)) for group in groups for words in group]
    )
    spans, origins = (
        create_token_spans(np.array(list(terms))),
        np.full(len(groups), GLOSSARY, object),
    )
    forced = create_featureless_options(spans, list(map(len, groups)), targets, origins)
    is_deletable = _find_deletable_tokens(model, tokens, source.preordered_ids.offsets)
    options = options.with_forced_options(forced)
    return (
        merge_options([options, extend_over_deletable_tokens(forced, is_deletable)])
        if is_deletable.any()
        else options
    )
