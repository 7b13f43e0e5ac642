"""The `export moses` and `export text` commands."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tarjuma.data.formats.export_directory import write_export_files
from tarjuma.engines.phrase_based.components import CHANNEL_MODEL, MOSES_VOCABULARY
from tarjuma.engines.phrase_based.engine import get_phrase_based_model
from tarjuma.engines.phrase_based.moses.export import format_moses_files, format_moses_input
from tarjuma.engines.phrase_based.moses.feature_names import STANDARD_FEATURES
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE
from tarjuma.runtime.directories import create_directory
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.phrases.table import PHRASE_FEATURES
from tarjuma.translation.translator import Translator, as_text_list, load


def list_unsupported_features(translator: Translator) -> list[str]:
    """Return descriptions of the features of `translator` that its Moses export lacks."""
    model = get_phrase_based_model(translator.engine)
    provenance_features = model.table.feature_names[len(PHRASE_FEATURES) :]
    descriptions = [
        "protected text, such as numbers, and the phrases that contain it",
        "case and spacing",
    ]
    if model.oov_methods.enabled:
        descriptions.append(f"OOV handling ({', '.join(model.oov_methods.enabled)})")
    if BUILTIN_LM_FEATURE in model.weights:
        descriptions.append("the built-in language model")
    descriptions += [kind.description for kind, _ in model.components if kind.description]
    optional_features = {
        "minimum Bayes risk decoding": model.search.mbr > 1,
        "walls at punctuation": model.search.punctuation_walls,
        f"the phrase provenance features ({', '.join(provenance_features)})": provenance_features,
        "the corrections from `tarjuma learn`": translator.corrections(),
    }
    return descriptions + [name for name, is_used in optional_features.items() if is_used]


def export_moses(
    model: FilePath | Translator, output: FilePath, *, progress: Progress | None = None
) -> list[Path]:
    """Write `model` to the directory `output` as a Moses system, and return the files' paths.

    The files are a phrase table, a reordering table, an ARPA language model and moses.ini.
    """
    translator = load(model)
    phrase_model = get_phrase_based_model(translator.engine)
    if phrase_model.components.get(CHANNEL_MODEL):
        raise TarjumaError("Moses cannot run a word-based model. See `tarjuma export giza`.")
    if not len(phrase_model.table):
        raise TarjumaError("This model has no phrase table to export.")
    create_directory(output)
    files = format_moses_files(phrase_model, Path(output))
    input_paths = [] if isinstance(model, Translator) else [model]
    with open_executor(1, progress) as executor:
        paths = write_export_files(output, files, input_paths, executor, translator.permissions)
    logger.warning("Moses cannot express: %s.", "; ".join(list_unsupported_features(translator)))
    is_imported = phrase_model.components.get(MOSES_VOCABULARY)
    if not is_imported and not {*phrase_model.weights} <= STANDARD_FEATURES:
        logger.warning(
            "The weights depend on those features: tune again, or export a model from "
            "`tarjuma train --preset plain`."
        )
    if not 2 <= phrase_model.language_model.order <= 6:
        logger.warning("A default build of Moses reads only language models of order 2 to 6.")
    return paths


def export_text(text: str | Iterable[str], model: FilePath | Translator) -> Any:
    """Return the line `text` as the input of `model`'s Moses export; for a list, each line."""
    phrase_model = get_phrase_based_model(load(model).engine)
    if phrase_model.components.get(MOSES_VOCABULARY):
        raise TarjumaError(
            "This model was imported from Moses. Use the tokenizer that it was trained with."
        )
    lines = format_moses_input(phrase_model, as_text_list(text))
    return lines[0] if isinstance(text, str) else lines
