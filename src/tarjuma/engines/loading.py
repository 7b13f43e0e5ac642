"""Finds the engine for a model file, or for a built-in direction."""

from collections.abc import Callable, Mapping
from typing import Any

from tarjuma.engines.base import TranslationEngine
from tarjuma.engines.phrase_based.builtin import list_directions, load_builtin_model
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.engines.phrase_based.serialization import deserialize_model
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.storage.model_file import ArrayStore
from tarjuma.runtime.storage.model_kinds import ALIGNER, NGRAMS, TAGGER, TRANSLATOR
from tarjuma.text.language import describe_unsupported_languages, get_language

# By the `kind` in a model file's header.
ENGINE_LOADERS: dict[str, Callable[[Mapping[str, Any], ArrayStore], TranslationEngine]] = {
    TRANSLATOR: lambda header, stored: PhraseBasedEngine(deserialize_model(header, stored)),
}
_WRONG_KIND_MESSAGES = {
    NGRAMS: "This is a language model. Use it with `tarjuma lm`.",
    TAGGER: "This model only tags. Use it with `tarjuma tag`.",
    ALIGNER: "This model only aligns. Use it with `tarjuma align words`.",
}
_TRANSLITERATOR_MESSAGE = "This model only transliterates. Use it with `tarjuma transliterate`."


def deserialize_engine(description: Mapping[str, Any], stored: ArrayStore) -> TranslationEngine:
    """Return the engine of the model file with the header `description` and the arrays `stored`."""
    if (kind := description["kind"]) not in ENGINE_LOADERS:
        raise TarjumaError(_WRONG_KIND_MESSAGES.get(kind, _TRANSLITERATOR_MESSAGE))
    return ENGINE_LOADERS[kind](description, stored)


def list_builtin_directions() -> list[tuple[str, str]]:
    """Return the source and target code of each direction that needs no model file."""
    return list_directions()


def format_training_advice(source: str, target: str, command: str = "translate") -> str:
    """Return the remedy for a direction without a model, to be used with `command`."""
    path = f"{source}-{target}.tarjuma"
    return (
        f"Train one with `tarjuma train CORPUS --from {source} --to {target} -o {path}`, "
        f"then {command} with `-m {path}`."
    )


def load_builtin_engine(source: str, target: str) -> TranslationEngine:
    """Return the built-in engine from `source` to `target`, which are language codes or names."""
    languages = get_language(source), get_language(target)
    codes = languages[0].code, languages[1].code
    if languages[0] is languages[1]:
        raise TarjumaError(f"The source and the target are both {languages[0].name}. Change one.")
    if codes not in list_builtin_directions():
        unsupported = describe_unsupported_languages(*languages)
        advice = f"{unsupported} {format_training_advice(*codes)}".lstrip()
        raise TarjumaError(
            f"No model is built in for {languages[0].name} to {languages[1].name}. {advice}"
        )
    return PhraseBasedEngine(load_builtin_model(*languages))
