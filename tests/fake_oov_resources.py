from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.text.language import get_language


class FakeOovResources:
    """OovResources with one translation per key of `table` and extra `attested` target words."""

    def __init__(self, direction, table, attested=""):
        self.source, self.target = map(get_language, direction.split("-"))
        self._table = table
        self._source_words = " ".join(table).split()
        self._target_words = " ".join([*table.values(), attested]).split()

    def get_source_count(self, word):
        return 5 * self._source_words.count(word)

    def get_target_count(self, word):
        return 5 * self._target_words.count(word)

    def get_translations(self, words):
        translation = self._table.get(" ".join(words))
        return [ScoredTranslation(tuple(translation.split()), -0.1)] if translation else []
