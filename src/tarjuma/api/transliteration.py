"""The `transliterate` and `train-transliterator` commands."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.drop_report import list_dropped_pairs, log_dropped_pairs
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.engines.loading import deserialize_engine
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.linguistics.transliteration.character_model import CharacterModel
from tarjuma.linguistics.transliteration.graphones import MAX_WORD_LENGTH, TransliterationPair
from tarjuma.linguistics.transliteration.mining import are_mostly_unrelated
from tarjuma.linguistics.transliteration.word_transliterator import (
    WordTransliterator,
    load_builtin_transliterator,
)
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError, format_count
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.model_kinds import (
    FORMAT_VERSION,
    TRANSLITERATOR,
    open_model_file,
)
from tarjuma.text.language import Language, get_language
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.word_frequencies import (
    WordFrequencies,
    load_builtin_frequencies,
    normalize_by_frequency,
)
from tarjuma.translation.script_conversion import TextTransliterator
from tarjuma.translation.translator import Translator, as_text_list, check_language_pair


@dataclass(frozen=True)
class Transliterator:
    """A character model trained on a user's word pairs."""

    source: Language
    target: Language
    model: CharacterModel
    words: WordFrequencies  # the user's target words, which rescore the model's candidates
    builtin: bool  # whether the built-in word frequencies rescore them too
    permissions: FilePermissions = UNRESTRICTED  # of its training files; `save` applies them

    @cached_property
    def word_transliterator(self) -> WordTransliterator:
        """The word transliterator that uses this model, and no rules."""
        frequencies = [
            self.words,
            *([load_builtin_frequencies(self.target)] if self.builtin else []),
        ]
        return WordTransliterator(
            self.source, self.target, [self.model], frequencies, mix_rules=False
        )

    def save(self, path: FilePath) -> None:
        """Write the model file `path`, which `transliterate` takes as `model`."""
        codes = {"source": self.source.code, "target": self.target.code}
        description = {"format": FORMAT_VERSION, "kind": TRANSLITERATOR, "builtin": self.builtin}
        arrays = model_file.prefix_array_names("model", self.model.arrays)
        arrays |= model_file.prefix_array_names("words", self.words.to_arrays())
        with write_atomically(path, self.permissions) as stream:
            model_file.write_arrays(stream, description | codes, arrays)


def _deserialize_transliterator(
    description: Mapping[str, Any], store: model_file.ArrayStore
) -> Transliterator | Translator:
    if description["kind"] != TRANSLITERATOR:
        return Translator(deserialize_engine(description, store))
    return Transliterator(
        get_language(description["source"]),
        get_language(description["target"]),
        CharacterModel(store.get_component("model")),
        WordFrequencies.from_arrays(store.get_component("words")),
        description["builtin"],
    )


def _normalize_words(line: str, text_language: Language) -> list[str]:
    return [normalize_by_frequency(word, text_language) for word in line.split()]


def _read_word_pairs(
    corpus_source: CorpusSource, source: Language, target: Language
) -> Iterator[TransliterationPair]:
    """Yield normalized word pairs. A row may hold several, if its sides have equally many words."""
    for corpus in read_aligned_corpora(corpus_source, source, target):
        dropped_line_numbers = []
        rows = zip(corpus.line_numbers, corpus.sources, corpus.targets, strict=True)
        for line_number, source_line, target_line in rows:
            source_words = _normalize_words(source_line, source)
            target_words = _normalize_words(target_line, target)
            max_length = max(map(len, source_words + target_words), default=0)
            if len(source_words) == len(target_words) and max_length <= MAX_WORD_LENGTH:
                yield from zip(source_words, target_words, strict=True)
            else:
                dropped_line_numbers.append(line_number)
        reason = (
            f"the sides differ in their number of words, or one has over {MAX_WORD_LENGTH} letters"
        )
        log_dropped_pairs(list_dropped_pairs(corpus, {reason: dropped_line_numbers}))


def train_transliterator(
    corpus: CorpusSource,
    source: str,
    target: str,
    *,
    words: FilePath | Iterable[FilePath] | None = None,
    builtin: bool = True,
    threads: int | None = None,
) -> Transliterator:
    """Return a character model from `source` to `target`, trained on the word pairs in `corpus`.

    `words` are files of target text or word lists, whose spellings are preferred. With `builtin`,
    so are those of the built-in word frequencies.
    """
    languages = get_language(source), get_language(target)
    corpus, words = as_list(corpus), as_list(words)
    pairs = list(_read_word_pairs(corpus, *languages))
    with open_executor(threads) as executor:
        model = (
            None if are_mostly_unrelated(pairs, executor) else CharacterModel.train(pairs, executor)
        )
    if not model:
        raise TarjumaError(
            f"Found {format_count(len(pairs), 'word pair')}, and few or none that look like a "
            "transliteration. Give pairs of the same word in two scripts."
        )
    tokenizer = get_tokenizer(languages[1])
    lines = (line for path in words for line in read_lines(path))
    counts = Counter(
        tokenizer.classify_form(form)[0] for line in lines for form in tokenizer.split_forms(line)
    )
    permissions = FilePermissions.from_paths([*find_corpus_files(corpus, *languages), *words])
    return Transliterator(
        *languages, model, WordFrequencies.from_counts(counts), builtin, permissions
    )


def load_word_transliterator(
    source: str | None, target: str | None, model: FilePath | Transliterator | Translator | None
) -> WordTransliterator:
    """Return the word transliterator of `model`, or the built-in one from `source` to `target`."""
    if model is None:
        if not source or not target:
            raise TarjumaError("Name the languages with `source` and `target`, or give `model`.")
        transliterator = load_builtin_transliterator(get_language(source), get_language(target))
    else:
        if not isinstance(model, Transliterator | Translator):
            model = open_model_file(model, _deserialize_transliterator)
        if isinstance(model, Transliterator):
            transliterator = model.word_transliterator
        elif isinstance(engine := model.engine, PhraseBasedEngine) and (
            oov_handler := engine.model.oov_handler
        ):
            transliterator = oov_handler.resources.get_transliterator(engine.source)
        else:
            transliterator = load_builtin_transliterator(engine.source, engine.target)
    codes = transliterator.source.code, transliterator.target.code
    check_language_pair(source, target, codes)
    source_script = transliterator.source.script
    shares_script = source_script and source_script == transliterator.target.script
    if not transliterator and not shares_script:
        raise TarjumaError(
            "There is no built-in transliterator from {0} to {1}. Train one on word pairs with "
            "`tarjuma train-transliterator PAIRS --from {0} --to {1} -o MODEL`.".format(*codes)
        )
    return transliterator


def transliterate(
    text: str | Iterable[str],
    source: str | None = None,
    target: str | None = None,
    *,
    model: FilePath | Transliterator | Translator | None = None,
    nbest: int | None = None,
    threads: int | None = None,
) -> Any:
    """Convert `text` from the script of `source` to that of `target`, or as `model` does.

    Return a string for a string, and a list for a list. With `nbest`, each result is a list of up
    to that many scored candidates instead.
    """
    word_transliterator = load_word_transliterator(source, target, model)
    with open_executor(threads) as executor:
        nbest_size = 1 if nbest is None else nbest
        text_transliterator = TextTransliterator(word_transliterator, nbest_size, executor)
        nbest_lists = text_transliterator.transliterate_nbest(as_text_list(text))
    results = nbest_lists if nbest else [candidates[0].text for candidates in nbest_lists]
    return results[0] if isinstance(text, str) else results
