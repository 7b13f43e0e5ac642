"""The feature weights of the built-in models, tuned on the dev sets of Mann Ki Baat."""

from itertools import permutations
from pathlib import Path

from tarjuma.engines.phrase_based.builtin import INITIAL_BUILTIN_WEIGHTS, create_lexicon_model
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.tuning.tuner import TuningSettings, tune_weights
from tarjuma.text.language import get_language
from tarjuma.training.dev_set import DevSet, build_tuning_batches

# Set by hand, since script conversion has no dev set. The lexicon's spelling takes precedence.
_SCRIPT_CONVERSION_WEIGHTS = INITIAL_BUILTIN_WEIGHTS | {
    BUILTIN_LM_FEATURE: 0.2,
    "words": 0.0,
    "phrases": 0.0,
    "lexicon": 2.0,
}


def _tune_direction(
    data_directory: Path, source: str, target: str, executor: Executor
) -> dict[str, float]:
    directories = (
        data_directory / "parallel/mann-ki-baat" / f"{a}-{b}"
        for a, b in permutations([source, target])
    )
    directory = next(filter(Path.is_dir, directories))
    dev_set = DevSet(*(read_lines(directory / f"dev.{code}") for code in (source, target)))
    model = create_lexicon_model(
        get_language(source), get_language(target), INITIAL_BUILTIN_WEIGHTS
    )
    return tune_weights(
        model.decoder, build_tuning_batches(model, dev_set), TuningSettings(), 0, executor
    )


def build_weights_toml(data_directory: Path, executor: Executor) -> str:
    """Tune each built-in direction, and return the content of builtin.toml."""
    tables = {
        f"{source}-{target}": _tune_direction(data_directory, source, target, executor)
        for source, target in permutations(("ur", "hi", "pa"), 2)
    } | dict.fromkeys(("pa-pnb", "pnb-pa"), _SCRIPT_CONVERSION_WEIGHTS)
    lines = [
        "# The feature weights of each built-in model. `python -m weights builtin` writes them."
    ]
    for name, weights in tables.items():
        lines += ["", f"[{name}]", *(f"{key} = {weights[key]:.3f}" for key in sorted(weights))]
    return "\n".join(lines) + "\n"
