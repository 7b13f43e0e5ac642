"""The names of the OOV methods, and the strategies that combine their candidates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.runtime.errors import check_choice

# In the order of Singh's cascade, with three additional methods inserted.
OOV_METHODS = (
    SEGMENTATION := "segmentation",
    DIACRITICS := "diacritics",
    IZAFAT := "izafat",
    LEXICON,
    STEMMING := "stemming",
    INFLECTION := "inflection",
    SPELLING := "spelling",
    ACRONYM := "acronym",
    TRANSLITERATION := "transliteration",
)

OOV_STRATEGIES = (
    COMPETE := "compete",  # pass all candidates to the decoder
    CASCADE := "cascade",  # use the best candidate of the first method that returns any
    REPLACE := "replace",  # decode with the word copied, then substitute its transliteration
)


@dataclass(frozen=True)
class OovSettings:
    """The `enabled` OOV methods and the `strategy` that combines them."""

    enabled: tuple[str, ...]
    strategy: str = COMPETE

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, OOV_STRATEGIES)

    def __contains__(self, method: str) -> bool:
        return method in self.enabled

    def with_disabled(self, methods: Iterable[str]) -> OovSettings:
        """Return a copy with `methods` disabled. Raise TarjumaError for an invalid name."""
        for method in (methods := list(methods)):
            check_choice("without", method, OOV_METHODS)
        return replace(self, enabled=tuple(name for name in self.enabled if name not in methods))


NO_OOV_METHODS = OovSettings(())
