"""The OOV handling of a phrase-based model. The plain and word presets have none."""

from typing import NamedTuple

from tarjuma.engines.phrase_based.oov.methods import OovSettings
from tarjuma.engines.phrase_based.oov.word_statistics import WordStatistics


class OovModel(NamedTuple):
    """The corpus statistics that the OOV methods read, and which methods are enabled."""

    statistics: WordStatistics
    methods: OovSettings
