"""`Translator`: an engine with its translation memory, and the function that loads one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack, cast, overload

from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.engines.base import Correction, DecodingOptions, TranslationEngine
from tarjuma.engines.loading import deserialize_engine, load_builtin_engine
from tarjuma.engines.results import Candidate, Explanation
from tarjuma.linguistics.terminology import Glossary, GlossarySource, load_glossary
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage.model_file import ArrayStore
from tarjuma.runtime.storage.model_kinds import open_model_file
from tarjuma.text.language import get_language
from tarjuma.translation.memory.embedded import deserialize_corrections
from tarjuma.translation.memory.translation_memory import TranslationMemory
from tarjuma.translation.pipeline import (
    CheckedTranslation,
    Pipeline,
    TokenizedPipeline,
    TranslationPipeline,
)
lazy from tarjuma.translation.memory.validation import read_valid_corrections


class TranslationArguments(TypedDict, total=False):
    """The keyword arguments of `Translator.translate`, `nbest` and `explain`."""

    beam: int | None  # hypotheses per stack; more is slower and finds higher scores
    options_per_phrase: int | None
    mbr: int | None  # candidates for minimum Bayes risk decoding; 1 for none
    digits: str | None  # "latin" or "native"; by default, as in the training text
    without: str | Iterable[str] | None  # OOV methods to disable
    glossary: GlossarySource | None
    tm_weight: float | None  # of a word-based model's channel, against its language model
    tokenized: bool  # for an imported model: read and write Moses' tokens
    document: str | None  # the name for warnings, if the texts are text units and not lines
    threads: int | None
    progress: Progress | None


def as_text_list(text: str | Iterable[str]) -> list[str]:
    """Return `text`, one string or several, as a list. Raise TarjumaError for anything else."""
    texts = list(text) if isinstance(text, Iterable) and not isinstance(text, str) else [text]
    if not all(isinstance(item, str) for item in texts):
        raise TarjumaError("The text must be a string, or a list of strings.")
    return texts


def check_language_pair(source: str | None, target: str | None, model_pair: Sequence[str]) -> None:
    """Raise TarjumaError if `source` or `target` is set and differs from `model_pair`."""
    pairs = zip((source, target), model_pair, strict=True)
    if any(name and get_language(name).code != code for name, code in pairs):
        raise TarjumaError(
            "The model is for {} to {}. Omit `source` and `target`.".format(*model_pair)
        )


class Translator:
    """Translates with `engine`. Safe to share between threads.

    Each method takes one text, or several to get a list back. `corrections` are those embedded in
    the model file, and `permissions` bound every file that receives the model's text.
    """

    def __init__(
        self,
        engine: TranslationEngine,
        permissions: FilePermissions = UNRESTRICTED,
        corrections: Iterable[Correction] = (),
    ) -> None:
        self.engine = engine
        self.memory = TranslationMemory(engine, permissions, corrections)
        self.checksum: str | None = None  # of the model file, if `load` read one

    def __repr__(self) -> str:
        return f"<Translator from {self.source} to {self.target}>"

    @property
    def source(self) -> str:
        """The code of the source language."""
        return self.engine.source.code

    @property
    def target(self) -> str:
        """The code of the target language."""
        return self.engine.target.code

    @property
    def permissions(self) -> FilePermissions:
        """The bound for an output that holds text of the model or of its corrections."""
        return self.memory.permissions

    def save(self, path: FilePath) -> None:
        """Write the model to `path`, embedding its corrections and those already saved there."""
        self.memory.save_with_model(path)

    def learn(self, corpus: CorpusSource, translation: str | None = None) -> int:
        """Learn `corpus`, or one text and its `translation`. Return the number of pairs learned.

        They take effect at once, and are stored on disk unless the model has never been saved.
        """
        items: list[Any] = as_list(corpus) if translation is None else [(corpus, translation)]
        languages = self.engine.source, self.engine.target
        pairs = read_valid_corrections(items, *languages)
        self.memory.add(pairs, FilePermissions.from_paths(find_corpus_files(items, *languages)))
        return len(pairs)

    def corrections(self) -> list[Correction]:
        """Return the corrections, each with its `source` and `target`, oldest first."""
        return self.memory.list_corrections()

    def forget(self, source: str | Iterable[str]) -> int:
        """Erase the corrections of the texts `source`. Return how many there were."""
        return self.memory.remove(as_text_list(source))

    def info(self) -> dict[str, Any]:
        """Return the languages, settings, data sizes, scores, weights and correction count."""
        return self.engine.describe() | {"corrections": len(self.corrections())}

    def create_pipeline(
        self,
        executor: Executor,
        *,
        glossary: GlossarySource | Glossary | None = None,
        without: str | Iterable[str] | None = None,
        tokenized: bool = False,
        corrections: bool = True,
        document: str | None = None,
        emit_warnings: bool = True,
        **overrides: Any,
    ) -> Pipeline:
        """Return the pipeline for one input, which may arrive in chunks.

        `corrections=False` bypasses the memory. `overrides` are fields of `DecodingOptions`.
        """
        engine, options = self.engine, DecodingOptions(without=tuple(as_list(without)), **overrides)
        if tokenized:
            if glossary or options.digits or options.mbr not in (None, 1):
                raise TarjumaError(
                    "`tokenized` cannot be combined with `glossary`, `digits` or `mbr`."
                )
            return TokenizedPipeline(engine.create_tokenized_decoder(options), executor)
        return self.create_text_pipeline(
            executor, options, glossary, corrections, document, emit_warnings
        )

    def create_text_pipeline(
        self,
        executor: Executor,
        options: DecodingOptions,
        glossary: GlossarySource | Glossary | None = None,
        corrections: bool = True,
        document: str | None = None,
        emit_warnings: bool = True,
    ) -> TranslationPipeline:
        """Return the pipeline for raw text. The arguments are those of `create_pipeline`."""
        engine = self.engine
        snapshot = self.memory.take_snapshot(executor) if corrections else None
        return TranslationPipeline(
            (snapshot.engine if snapshot else engine).configure(options),
            executor,
            load_glossary(glossary, engine.source, engine.target) if glossary else None,
            snapshot.find_correction if snapshot else None,
            document,
            emit_warnings,
        )

    def _run[Result](
        self,
        method: Callable[[Pipeline, Sequence[str]], list[Result]],
        text: str | Iterable[str],
        threads: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Result | list[Result]:
        with open_executor(threads, progress) as executor:
            results = method(self.create_pipeline(executor, **options), as_text_list(text))
        return results[0] if isinstance(text, str) else results

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, text: str, **options: Unpack[TranslationArguments]
    ) -> str: ...
    @overload
    def translate(
        self, text: Iterable[str], **options: Unpack[TranslationArguments]
    ) -> list[str]: ...
    def translate(self, text: Any, **options: Unpack[TranslationArguments]) -> Any:
        """Return the best translation of `text`, with its line breaks and indentation."""
        return self._run(lambda pipeline, texts: pipeline.translate(texts), text, **options)

    def translate_and_check(
        self, texts: Sequence[str], **options: Unpack[TranslationArguments]
    ) -> list[CheckedTranslation]:
        """Return the best translation of each of `texts`, with its lines that have findings."""
        results = self._run(
            lambda pipeline, batch: pipeline.translate_and_check(batch), list(texts), **options
        )
        return cast(list[CheckedTranslation], results)

    @overload
    def nbest(  # type: ignore[overload-overlap]
        self, text: str, count: int, features: bool = False, **options: Unpack[TranslationArguments]
    ) -> list[Candidate]: ...
    @overload
    def nbest(
        self,
        text: Iterable[str],
        count: int,
        features: bool = False,
        **options: Unpack[TranslationArguments],
    ) -> list[list[Candidate]]: ...
    def nbest(
        self, text: Any, count: int, features: bool = False, **options: Unpack[TranslationArguments]
    ) -> Any:
        """Return up to `count` distinct translations, best first, with `features` if set."""
        return self._run(
            lambda pipeline, texts: pipeline.translate_nbest(texts, count, features),
            text,
            **options,
        )

    @overload
    def explain(  # type: ignore[overload-overlap]
        self, text: str, **options: Unpack[TranslationArguments]
    ) -> Explanation: ...
    @overload
    def explain(
        self, text: Iterable[str], **options: Unpack[TranslationArguments]
    ) -> list[Explanation]: ...
    def explain(self, text: Any, **options: Unpack[TranslationArguments]) -> Any:
        """Return the best translation of `text` with its spans, word links and alternatives."""
        return self._run(lambda pipeline, texts: pipeline.explain(texts), text, **options)


def deserialize_translator(
    path: FilePath, description: Mapping[str, Any], stored: ArrayStore
) -> Translator:
    """Return the translator in the file `path`, whose header and arrays have been read."""
    engine, corrections = deserialize_engine(description, stored), deserialize_corrections(stored)
    translator = Translator(engine, FilePermissions.from_paths([path]), corrections)
    translator.checksum = stored.checksum
    return translator


def load(
    model: FilePath | Translator | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    mapped: bool = False,
) -> Translator:
    """Open the file `model`, or without one the built-in model from `source` to `target`.

    A Translator is returned as it is. Languages given with a model must be its own. The file is
    copied into memory, so it may be overwritten while in use. `mapped` has no effect.
    """
    if model is None:
        if not source or not target:
            raise TarjumaError("Pass `model`, or name the languages with `source` and `target`.")
        translator = Translator(load_builtin_engine(source, target))
        translator.memory.attach_store(None)
        return translator
    if isinstance(model, Translator):
        translator = model
    else:
        translator = open_model_file(model, partial(deserialize_translator, model))
        translator.memory.attach_store(model)
    check_language_pair(source, target, (translator.source, translator.target))
    return translator
