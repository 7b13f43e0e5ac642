"""The server's state, and the operations that all protocols share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from tarjuma.api.documents import translate_html
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.results import Candidate, Explanation
from tarjuma.linguistics.terminology import GlossarySource
from tarjuma.runtime.directories import get_data_directory
from tarjuma.runtime.files import read_lines
from tarjuma.server.downloads import DownloadStore
from tarjuma.server.limits import HttpError, check_request_size
from tarjuma.server.model_registry import ModelRegistry
from tarjuma.server.ratings import RatingStore
from tarjuma.server.scheduler import MAX_MEDIUM_JOB_SIZE, MAX_SMALL_JOB_SIZE, RequestScheduler
from tarjuma.translation.memory.validation import read_valid_corrections, split_into_line_pairs
from tarjuma.translation.translator import Translator


@dataclass(frozen=True)
class ServerSettings:
    """The arguments of `serve` that affect requests."""

    api_key: str | None = None
    read_only: bool = False
    glossary: GlossarySource | None = None  # applies to the user's models only
    threads: int | None = None  # per large job


class TranslationService:
    """Runs the translators of `models` on the scheduler's threads, within the request limits."""

    def __init__(self, models: ModelRegistry, settings: ServerSettings) -> None:
        self.models, self.settings = models, settings
        self.downloads = DownloadStore()
        self.ratings = RatingStore(get_data_directory() / "ratings.sqlite")
        self.scheduler = RequestScheduler(self._translate_batch)
        self._loaded_resources: set[Hashable] = set()

    def _translate_batch(self, translator: Translator, texts: list[str]) -> list[str]:
        return translator.translate(texts, **self.get_job_options(translator, 0))

    def warm_up(self) -> None:
        """Load the kernels, and the tables of the user's models or else of the first built-in."""
        models = self.models
        for translator in models.user_translators or list(models.translators.values())[:1]:
            sample_path = EXAMPLE_DIRECTORY / f"test.{translator.source}"
            lines = read_lines(sample_path) if sample_path.is_file() else ["a b"]
            translator.explain(lines, **self.get_job_options(translator, 0))
            self._loaded_resources.add(translator)

    def get_job_options(self, translator: Translator, size: int) -> dict[str, Any]:
        """Return the keyword arguments for `translator` in a job of `size` characters."""
        glossary = self.settings.glossary if translator in self.models.user_translators else None
        options: dict[str, Any] = {"threads": 1, "glossary": glossary}
        if size > MAX_MEDIUM_JOB_SIZE:
            options["threads"] = self.settings.threads
            options["progress"] = self.scheduler.yield_to_small_jobs
        return options

    async def run_job[Result](
        self, resource: Hashable, size: int, job: Callable[[], Result]
    ) -> Result:
        """Return `job()`, computed on the queue for `size` characters.

        `resource` identifies the tables that `job` loads on first use. Loading is slow, so the
        first job with a `resource` never runs on the small queue.
        """
        if resource not in self._loaded_resources:
            size = max(size, MAX_SMALL_JOB_SIZE + 1)
        result = await self.scheduler.select_queue(size).run(job)
        self._loaded_resources.add(resource)
        return result

    async def _call_translator[Result](
        self, translator: Translator, size: int, method: Callable[..., Result], *arguments: object
    ) -> Result:
        job = partial(method, *arguments, **self.get_job_options(translator, size))
        return await self.run_job(translator, size, job)

    async def translate(
        self, translator: Translator, texts: list[str], is_html: bool = False
    ) -> list[str]:
        """Return the translation of each of `texts`, which are plain text unless `is_html`."""
        size = check_request_size(texts)
        if size <= MAX_SMALL_JOB_SIZE and translator in self._loaded_resources and not is_html:
            return await self.scheduler.translate_batched(translator, texts)
        method = cast(
            Callable[..., list[str]],
            partial(translate_html, model=translator) if is_html else translator.translate,
        )
        return await self._call_translator(translator, size, method, texts)

    async def translate_nbest(
        self, translator: Translator, texts: Sequence[str], nbest_size: int
    ) -> list[list[Candidate]]:
        """Return up to `nbest_size` candidates for each of `texts`, best first."""
        method = cast(Callable[..., list[list[Candidate]]], translator.nbest)
        size = check_request_size(texts, nbest_size)
        return await self._call_translator(translator, size, method, texts, nbest_size)

    async def explain(self, translator: Translator, text: str) -> Explanation:
        """Return the translation of `text` with its spans."""
        size = check_request_size([text])
        return await self._call_translator(translator, size, translator.explain, text)

    async def run_write_job[Result](self, job: Callable[[], Result]) -> Result:
        """Return `job()`, computed on the disk queue. A read-only server raises HttpError(403)."""
        if self.settings.read_only:
            raise HttpError(403, "This server is read-only: it accepts no corrections or ratings.")
        return await self.scheduler.disk.run(job)

    async def add_correction(self, translator: Translator, text: str, translation: str) -> None:
        """Durably store `translation` for `text`, line by line. One invalid line rejects all."""
        check_request_size([text, translation])

        def validate_and_learn() -> None:
            for pair in split_into_line_pairs(text, translation):
                read_valid_corrections([pair], translator.engine.source, translator.engine.target)
            translator.learn(text, translation)

        await self.run_write_job(validate_and_learn)
