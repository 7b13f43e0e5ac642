"""The translators of a server by direction, and the resolution of clients' language names."""

from collections.abc import Iterable, Sequence

from tarjuma.data.documents.segments import matches_language_tag
from tarjuma.engines.loading import format_training_advice, list_builtin_directions
from tarjuma.linguistics.language_id import LanguageDetection, detect
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.text.language import Language, get_language, list_language_codes
from tarjuma.translation.translator import Translator, load

AUTO = "auto"  # the source language that requests detection
type Direction = tuple[str, str]  # source code, target code


class ModelRegistry:
    """Loads `models`, and if `builtin` is set, the built-in models of the other directions.

    Attributes:
        user_translators: Those of `models`, in order.
        translators: All translators by direction, starting with `user_translators`.
        languages: The served languages and then the other known ones, by code.
    """

    def __init__(self, models: Iterable[FilePath | Translator], builtin: bool) -> None:
        self.user_translators = list(map(load, models))
        self.translators: dict[Direction, Translator] = {}
        for translator in self.user_translators:
            direction = translator.source, translator.target
            if self.translators.setdefault(direction, translator) is not translator:
                raise TarjumaError(
                    "Two models are for {} to {}. Serve one on another port.".format(*direction)
                )
        for source, target in list_builtin_directions() if builtin else ():
            if (source, target) not in self.translators:
                self.translators[source, target] = load(source=source, target=target)
        if not self.translators:
            raise TarjumaError("There is nothing to serve. Pass `model`.")
        codes = [
            *(code for direction in self.translators for code in direction),
            *list_language_codes(),
        ]
        self.languages = {code: get_language(code) for code in codes}

    def resolve_language(self, name: str) -> Language:
        """Return the language with the code, name or tag `name`, without caching untrusted ones."""
        if name in self.languages:
            return self.languages[name]
        for candidate in self.languages.values():
            if matches_language_tag(candidate, name):
                return candidate
        raise TarjumaError(
            f"{name[:40]!r} is not supported. Use one of {', '.join(self.languages)}."
        )

    def resolve_direction(self, source: str, target: str) -> Direction:
        """Return the codes of the languages called `source` and `target`."""
        return self.resolve_language(source).code, self.resolve_language(target).code

    def list_targets(self, source_code: str) -> list[str]:
        """Return the codes of the languages that `source_code` is translated into."""
        return [target for source, target in self.translators if source == source_code]

    def get_translator(self, source: str, target: str) -> Translator:
        """Return the translator from `source` to `target`, or raise TarjumaError."""
        direction = self.resolve_direction(source, target)
        if direction not in self.translators:
            source_name, target_name = (self.languages[code].name for code in direction)
            raise TarjumaError(
                f"This server has no model for {source_name} to {target_name}. "
                + format_training_advice(*direction, "serve")
            )
        return self.translators[direction]

    def get_translator_if_needed(self, source: str, target: str) -> Translator | None:
        """As `get_translator`, but None for one language twice, unless a model has that pair."""
        source_code, target_code = direction = self.resolve_direction(source, target)
        if source_code == target_code and direction not in self.translators:
            return None
        return self.get_translator(source_code, target_code)

    def detect_sources(self, texts: Sequence[str], target: str) -> list[LanguageDetection]:
        """Return the language of each of `texts`.

        A text with no model into `target` gets the language of the whole batch, at confidence 0.
        """
        target = self.resolve_language(target).code
        source_codes = [direction[0] for direction in self.translators if direction[1] == target]
        detections = list(map(detect, texts))
        batch_detection = detect("\n".join(texts)) if len(texts) > 1 else detections[0]
        fallback = LanguageDetection(
            batch_detection.language or next(iter(source_codes), target), 0.0
        )
        accepted_codes = {*source_codes, target, fallback.language}
        return [
            detection if detection.language in accepted_codes else fallback
            for detection in detections
        ]
