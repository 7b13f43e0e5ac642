"""Chooses the source language of a built-in model from the text to translate."""

from tarjuma.engines.loading import format_training_advice, list_builtin_directions
from tarjuma.linguistics.language_id import MIN_CONFIDENCE, count_words_by_script, detect
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import get_language


def detect_source_language(text: str, target: str) -> str:
    """Return the language code of `text`. If it has no words, any source for `target` serves."""
    target, word_counts = get_language(target).code, count_words_by_script(text)
    if not word_counts:
        if sources := [pair[0] for pair in list_builtin_directions() if pair[1] == target]:
            return sources[0]
        advice = format_training_advice("LANG", target)
        raise TarjumaError(f"No model is built in for {target}. {advice}")
    code, confidence = detect(text)
    if confidence < MIN_CONFIDENCE:
        scripts = [script.title() for script, _ in word_counts.most_common(2)]
        cause = (
            f"it mixes the {' and '.join(scripts)} scripts"
            if len(scripts) > 1
            else f"its words, in the {scripts[0]} script, are ambiguous"
        )
        raise TarjumaError(f"Cannot detect the text's language: {cause}. Name it with `source`.")
    if code == target:
        name = get_language(code).name
        raise TarjumaError(f"The text seems to be in {name} already. If not, pass `source`.")
    return code
