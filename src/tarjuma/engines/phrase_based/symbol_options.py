"""The option provider for symbols, single letters and abbreviations, which have fixed results."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from tarjuma.engines.phrase_based.fidelity.word_classes import is_symbol
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.methods import ACRONYM
from tarjuma.engines.phrase_based.source_batch import SourceBatch
from tarjuma.engines.results import LEARNED
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.linguistics.tagging.grammar import get_disjunction, get_grammar
from tarjuma.linguistics.transliteration.acronyms import get_letters_by_name, spell_acronym
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.smt.decoder.copy_options import COPY, create_featureless_options, create_token_spans
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.tokenizer import DASH, HYPHEN, NORMALIZED_NUMBER, Token, TokenKind, get_tokenizer

type _ForcedTranslation = tuple[str, Sequence[str]]  # the origin, and the target words


@functools.cache
def _load_abbreviations(source: Language, target: Language) -> Mapping[str, Sequence[str]]:
    """Map each normalized abbreviation of `source`, without a final dot, to words of `target`."""
    normalize = get_tokenizer(source).normalizer.normalize
    source_table, target_table = (
        load_data_table(language, "abbreviations.toml") for language in (source, target)
    )
    return {
        normalize(form): target_table[meaning]["written"].split()
        for meaning, entry in source_table.items()
        if meaning in target_table
        for form in entry.get("read", ())
    }


@functools.cache
def _get_unambiguous_letters(language: Language) -> Mapping[str, str]:
    """Map each letter name of `language` that is no ordinary word to its Latin letter."""
    letters = get_letters_by_name(language)
    return {name: letters[name] for name in language.letter_names if name in letters}


def _is_latin_letter(text: str) -> bool:
    return len(letter := text.removesuffix(".")) == 1 and letter.isascii() and letter.isalpha()


def _get_neighbors(source: SourceBatch, index: int) -> tuple[Token | None, Token | None]:
    """Return the tokens before and after token `index` in its sentence."""
    offsets = source.text.form_ids.offsets
    row = offsets.searchsorted(index, "right")
    return (
        source.tokens[index - 1] if index > offsets[row - 1] else None,
        source.tokens[index + 1] if index + 1 < offsets[row] else None,
    )


def _is_letter_used_as_word(token: Token, previous: Token | None, language: Language) -> bool:
    """Return whether `token` is a word such as "a" or "I", as opposed to the A of "vitamin A"."""
    closed_classes = get_grammar(language).upos_by_word
    if token.normalized_form not in closed_classes:
        return not previous and token.text == "O"
    follows_noun = (
        previous is not None
        and previous.kind is TokenKind.WORD
        and not previous.text.isupper()
        and previous.normalized_form not in closed_classes
    )
    # "5A" and "section 5 A", but not the list item "5 A man came".
    follows_number = (
        previous is not None
        and previous.kind is TokenKind.NUMBER
        and (previous.end == token.start or previous.start > 0)
    )
    is_pronoun = token.normalized_form in get_grammar(language).pronouns
    return is_pronoun or not (token.text.isupper() and (follows_noun or follows_number))


def _translate_letter(
    model: PhraseBasedModel, source: SourceBatch, index: int
) -> _ForcedTranslation | None:
    """Return None if token `index` is a word, or part of one as in X-ray and 1990s."""
    token, (previous, following) = source.tokens[index], _get_neighbors(source, index)
    if following and following.normalized_form == HYPHEN:
        return None
    if not _is_latin_letter(token.text):
        neighbors = (neighbor.normalized_form for neighbor in (previous, following) if neighbor)
        if not previous or not get_letters_by_name(model.source).keys().isdisjoint(neighbors):
            return None  # the phrase table knows acronyms
        letter = _get_unambiguous_letters(model.source)[token.normalized_form]
        return ACRONYM, spell_acronym(letter, model.target) or [letter]
    is_suffix = previous and previous.end == token.start and token.text.islower()
    if is_suffix or _is_letter_used_as_word(token, previous, model.source):
        return None
    if token.text.islower() or not model.source.cased:
        return COPY, [token.normalized_form]
    names = spell_acronym(token.text, model.target)
    return (ACRONYM, names) if names else (COPY, [token.normalized_form])


def _translate_disjunction(
    model: PhraseBasedModel, source: SourceBatch, index: int
) -> _ForcedTranslation | None:
    """Return None unless token `index` joins two numbers, which the table can make a range."""
    forms = {token and token.normalized_form for token in _get_neighbors(source, index)}
    word = get_disjunction(model.target)
    return (LEXICON, [word]) if model.lexicon and word and forms == {NORMALIZED_NUMBER} else None


def _is_copied(text: str, form: str) -> bool:
    return is_symbol(form) or text in "<>" or (form == DASH and len(text) > 1)


def _find_candidate_tokens(model: PhraseBasedModel, text: EncodedText) -> Array:
    """Return bool[tokens]: a symbol, a letter, an abbreviation or "or", regardless of context."""
    abbreviations = _load_abbreviations(model.source, model.target)
    letters, disjunction = _get_unambiguous_letters(model.source), get_disjunction(model.source)
    is_candidate = [
        form.removesuffix(".") in abbreviations
        or form in letters
        or form == disjunction
        or (
            (len(form) <= 2 or not form[0].isalpha())
            and (_is_latin_letter(surface) or _is_copied(surface, form))
        )
        for surface, form in zip(text.surface_forms, text.normalized_forms, strict=True)
    ]
    mask: Array = np.array(is_candidate, bool)[text.form_ids.values]
    return mask


def _translate_token(
    model: PhraseBasedModel, source: SourceBatch, index: int
) -> _ForcedTranslation | None:
    form, _, text, _, _ = source.tokens[index]
    if _is_copied(text, form):
        return COPY, [form]
    if form == get_disjunction(model.source):
        return _translate_disjunction(model, source, index)
    if words := _load_abbreviations(model.source, model.target).get(form.removesuffix(".")):
        return (LEXICON, words) if model.lexicon else None
    return _translate_letter(model, source, index)


def force_fixed_translations(
    model: PhraseBasedModel, options: TranslationOptionBatch, source: SourceBatch
) -> TranslationOptionBatch:
    """Return `options` with only one option for each symbol, single letter and abbreviation.

    A token that a correction translates keeps its options.
    """
    is_candidate = _find_candidate_tokens(model, source.text)[source.order]
    starts, ends, _ = options.spans[(options.origins == LEARNED)[options.spans[:, 2]]].T
    is_candidate[starts[ends - starts == 1]] = False
    translations = {
        position: translation
        for position in np.flatnonzero(is_candidate).tolist()
        if (translation := _translate_token(model, source, int(source.order[position])))
    }
    if not translations:
        return options
    get_id = source.target_vocabulary.get_id
    forced = create_featureless_options(
        create_token_spans(np.array(list(translations))),
        [1] * len(translations),
        Ragged.from_rows([list(map(get_id, words)) for _, words in translations.values()]),
        np.array([origin for origin, _ in translations.values()], object),
    )
    return options.with_forced_options(forced)
