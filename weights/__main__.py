"""Rebuild the learned weights in src/tarjuma/languages."""

import argparse
from itertools import permutations
from pathlib import Path

from tarjuma.alignment.lexicon_induction import selection
from tarjuma.engines.phrase_based.builtin import WEIGHTS_FILE
from tarjuma.engines.phrase_based.confidence import COEFFICIENTS_FILE
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FILE
from tarjuma.linguistics.tagging import tagger
from tarjuma.linguistics.transliteration.character_model import CharacterModel
from tarjuma.linguistics.transliteration.word_transliterator import get_builtin_model_name
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.storage import model_file
from tarjuma.text.language import DATA_DIRECTORY, get_language
from tarjuma.text.word_frequencies import FREQUENCIES_FILE_NAME, WordFrequencies
from weights.builtin import build_weights_toml
from weights.character_models import collect_training_pairs, select_name_pairs
from weights.confidence import build_coefficients_toml
from weights.frequencies import count_words
from weights.lexicon import build_lexicon_weights_toml
from weights.ngrams import build_ngram_arrays
from weights.sources import LANGUAGE_CODES
from weights.taggers import train_taggers

# Foreign names follow other conventions than romanized words here, so a second model is combined.
_DIRECTIONS_WITH_NAME_MODEL = [("en", "ur")]


def _write_model(code: str, filename: str, description: dict[str, int], arrays) -> None:
    with write_atomically(DATA_DIRECTORY / code / filename) as stream:
        model_file.write_arrays(stream, description, arrays)
    print(code, filename, description, flush=True)


def _rebuild_frequencies(data_directory: Path, _: Executor) -> None:
    for code in LANGUAGE_CODES:
        counts = count_words(data_directory, code)
        _write_model(
            code,
            FREQUENCIES_FILE_NAME,
            {"words": len(counts)},
            WordFrequencies.from_counts(counts).to_arrays(),
        )


def _rebuild_character_models(data_directory: Path, executor: Executor) -> None:
    for source, target in permutations(LANGUAGE_CODES, 2):
        pairs = collect_training_pairs(data_directory, source, target, executor)
        model = CharacterModel.train(pairs, executor, order=4, min_count=3)
        filename = get_builtin_model_name(get_language(target))
        _write_model(source, filename, {"pairs": len(pairs)}, model.arrays)
        if (source, target) in _DIRECTIONS_WITH_NAME_MODEL:
            name_pairs = select_name_pairs(data_directory, source, target, pairs)
            model = CharacterModel.train(name_pairs, executor, order=4)
            filename = get_builtin_model_name(get_language(target), names_only=True)
            _write_model(source, filename, {"pairs": len(name_pairs)}, model.arrays)


def _rebuild_language_models(data_directory: Path, _: Executor) -> None:
    for code in LANGUAGE_CODES:
        arrays = build_ngram_arrays(data_directory, code)
        _write_model(code, BUILTIN_LM_FILE, {"ngrams": len(arrays["words"])}, arrays)


def _rebuild_taggers(data_directory: Path, executor: Executor) -> None:
    for code, model in train_taggers(data_directory, executor):
        model.save(DATA_DIRECTORY / code / tagger.BUILTIN_TAGGER_FILE)
        print(code, tagger.BUILTIN_TAGGER_FILE, flush=True)


def _rebuild_feature_weights(data_directory: Path, executor: Executor) -> None:
    WEIGHTS_FILE.write_text(build_weights_toml(data_directory, executor), "utf-8")


def _rebuild_lexicon_weights(data_directory: Path, executor: Executor) -> None:
    selection.WEIGHTS_FILE.write_text(build_lexicon_weights_toml(data_directory, executor), "utf-8")


def _rebuild_confidence_coefficients(data_directory: Path, executor: Executor) -> None:
    COEFFICIENTS_FILE.write_text(build_coefficients_toml(data_directory, executor), "utf-8")


# Each step depends on the output of the earlier ones.
_STEPS = {
    "frequencies": _rebuild_frequencies,
    "characters": _rebuild_character_models,
    "ngrams": _rebuild_language_models,
    "taggers": _rebuild_taggers,
    "builtin": _rebuild_feature_weights,
    "lexicon": _rebuild_lexicon_weights,
    "confidence": _rebuild_confidence_coefficients,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m weights", description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"of {', '.join(_STEPS)}; by default, all")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    arguments = parser.parse_args()
    with open_executor() as executor:
        for step in arguments.steps or _STEPS:
            _STEPS[step](arguments.data, executor)


main()
