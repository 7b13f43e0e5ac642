"""The functions that add, list, remove and save a model's corrections.

Without `model`, each acts on the built-in model from `source` to `target`.
"""

from collections.abc import Iterable

from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.data.formats.spreadsheets import SHEET_FORMATS, choose_output_format, serialize_sheet
from tarjuma.engines.base import Correction
from tarjuma.runtime.atomic_writes import check_output_path, write_bytes
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.translation.translator import Translator, load

type ModelSource = FilePath | Translator | None


def learn(
    corpus: CorpusSource,
    model: ModelSource = None,
    *,
    source: str | None = None,
    target: str | None = None,
) -> int:
    """Store the pairs in `corpus` as corrections of `model`. Return the number learned."""
    return load(model, source=source, target=target).learn(corpus)


def _list_input_files(model: ModelSource, translator: Translator) -> list[FilePath]:
    """Return the corrections database of `translator`, and `model` if it is a path."""
    files = translator.memory.database_path, None if isinstance(model, Translator) else model
    return list(filter(None, files))


def corrections_list(
    model: ModelSource = None,
    *,
    source: str | None = None,
    target: str | None = None,
    output: FilePath | None = None,
    format: str | None = None,
) -> list[Correction]:
    """Return the corrections of `model`, oldest first.

    If `output` is set, also write them there as a corpus in `format`, by default that of its
    extension.
    """
    format = choose_output_format(output, format, SHEET_FORMATS)
    translator = load(model, source=source, target=target)
    pairs, codes = translator.corrections(), [translator.source, translator.target]
    if output is not None:
        check_output_path(output, _list_input_files(model, translator))
        header = codes if codes[0] != codes[1] else ["source", "target"]
        write_bytes(serialize_sheet(header, pairs, format), output, translator.permissions)
    return pairs


def corrections_remove(
    text: str | Iterable[str] = (),
    model: ModelSource = None,
    *,
    source: str | None = None,
    target: str | None = None,
    all: bool = False,
) -> int:
    """Remove the corrections whose sources are `text`, or `all` of them. Return their count."""
    if bool(text) == all:
        raise TarjumaError("Pass either `text`, the source of each correction, or `all=True`.")
    translator = load(model, source=source, target=target)
    removed_count = translator.forget(
        [pair.source for pair in translator.corrections()] if all else text
    )
    if not removed_count and not all:
        raise TarjumaError("No correction has that source. See `tarjuma corrections list`.")
    return removed_count


def corrections_save(
    model: ModelSource = None,
    *,
    source: str | None = None,
    target: str | None = None,
    output: FilePath,
) -> None:
    """Write `model` to `output`, with its corrections embedded."""
    translator = load(model, source=source, target=target)
    check_output_path(output, _list_input_files(model, translator), is_model=True)
    translator.save(output)
