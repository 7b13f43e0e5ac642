"""Dictionary look-up of a word or phrase, in an engine's phrases and in the built-in lexicon."""

import functools
from collections import defaultdict

from typing_extensions import TypedDict

from tarjuma.engines.base import TranslationEngine
from tarjuma.linguistics.lexicon import entries
from tarjuma.linguistics.lexicon.table import load_builtin_lexicon
from tarjuma.server.openapi import publish_as
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer

_MAX_QUERY_TOKENS = 16
_MAX_TRANSLATIONS = 12


@publish_as("Phrase")
class CorpusPhrase(TypedDict):
    text: str
    probability: float  # p(target | source)
    count: int  # in the training corpus


@publish_as("Sense")
class LexiconSense(TypedDict):
    pos: str
    words: dict[str, list[str]]  # lemmas by language code


@publish_as("Entry")
class LookupResponse(TypedDict):
    phrases: list[CorpusPhrase]
    forms: list[str]  # the lexicon's translations of this inflected form
    senses: list[LexiconSense]  # those that have the query as a lemma


def _compute_token_keys(text: str, language: Language) -> tuple[str, ...]:
    return tuple(token.normalized_form for token in get_tokenizer(language).tokenize(text))


def _join_token_keys(keys: tuple[str, ...], language: Language) -> str:
    """Return the sense index's key for the token `keys`, with ambiguous spellings resolved."""
    return " ".join(get_tokenizer(language).normalizer.resolve(key, len) for key in keys)


@functools.cache
def _load_senses() -> list[LexiconSense]:
    return [
        LexiconSense(
            pos=row["pos"],
            words={
                code: list(dict.fromkeys(lemma.text for lemma in lemmas))
                for code in entries.LANGUAGE_CODES
                if (lemmas := entries.parse_lemmas(row, code))
            },
        )
        for row in entries.iter_rows()
    ]


@functools.cache
def _build_sense_index(language: Language) -> dict[str, list[LexiconSense]]:
    """Return the senses of each normalized lemma of `language`."""
    index = defaultdict(list)
    for sense in _load_senses():
        lemmas = sense["words"].get(language.code, ())
        keys = {_join_token_keys(_compute_token_keys(text, language), language) for text in lemmas}
        for key in keys:
            index[key].append(sense)
    return dict(index)


def look_up_text(
    text: str, source: Language, target: Language, engine: TranslationEngine | None
) -> LookupResponse:
    """Return the translations of `text` from `source` to `target`; `phrases` needs an `engine`."""
    keys = _compute_token_keys(text, source)
    if not 0 < len(keys) <= _MAX_QUERY_TOKENS:
        return LookupResponse(phrases=[], forms=[], senses=[])
    lexicon = load_builtin_lexicon(source, target)
    phrases = engine.look_up_phrase(keys, _MAX_TRANSLATIONS) if engine else []
    translations = lexicon.get_translations(keys, _MAX_TRANSLATIONS) if lexicon else []
    return LookupResponse(
        phrases=[
            CorpusPhrase(text=phrase.text, probability=phrase.probability, count=phrase.occurrences)
            for phrase in phrases
        ],
        forms=[" ".join(translation.words) for translation in translations],
        senses=_build_sense_index(source).get(_join_token_keys(keys, source), []),
    )
