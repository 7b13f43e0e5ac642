"""Parses moses.ini, and rejects by name the settings that tarjuma does not support."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tarjuma.engines.phrase_based.moses.feature_names import MOSES_FEATURES, STANDARD_FEATURES
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.decoder.beam_search import REORDERING_FEATURES

# A feature's label is its default name in Moses, and its key in MOSES_FEATURES.
PHRASE_TABLE_LABEL, REORDERING_TABLE_LABEL, LANGUAGE_MODEL_LABEL = (
    "TranslationModel0",
    "LexicalReordering0",
    "LM0",
)
_OVERRIDE_PARAMETERS = {
    PHRASE_TABLE_LABEL: "phrase_table",
    REORDERING_TABLE_LABEL: "reordering_table",
    LANGUAGE_MODEL_LABEL: "lm",
}
_BINARY_TABLE_TYPES = (
    "ProbingPT",
    *(f"PhraseDictionary{variant}" for variant in ("Compact", "OnDisk", "Binary")),
)
_LABEL_BY_TYPE = {
    **dict.fromkeys(("PhraseDictionaryMemory", *_BINARY_TABLE_TYPES), PHRASE_TABLE_LABEL),
    **dict.fromkeys(("KENLM", "SRILM", "IRSTLM"), LANGUAGE_MODEL_LABEL),
    **{
        label[:-1]: label
        for label in MOSES_FEATURES
        if label not in (PHRASE_TABLE_LABEL, LANGUAGE_MODEL_LABEL)
    },
}
_FACTOR_ARGUMENTS = ("factor", "input-factor", "output-factor")
_SUPPORTED_ARGUMENTS = (
    *("name", "num-features", "path", "type", "table-limit", "order", *_FACTOR_ARGUMENTS),
    *("lazyken", "load", "cache-size", "tuneable", "property-index"),
)
# Sections that may have any value: they are parsed, or affect only search effort or logging.
_UNRESTRICTED_SECTIONS = re.compile(
    r"feature|weight|distortion-limit|dl|threads?|th|v|verbose|s|stack|b|beam-threshold"
    r"|cube-pruning-.*|minphr-memory|minlexr-memory|n-best-.*|max-trans-opt-per-coverage"
)
_SUPPORTED_VALUES = {
    "input-factors": ("0",),
    "mapping": ("0 T 0", "T 0"),
    "search-algorithm": ("0", "1"),
    "inputtype": ("0",),
}
_MAX_DISTORTION_LIMIT, _MAX_TABLE_LIMIT = 60, 500


class _FeatureDeclaration(NamedTuple):
    """One line of the [feature] section."""

    line_number: int
    type_name: str
    arguments: dict[str, str]


class MosesConfig(NamedTuple):
    """The supported settings of a moses.ini."""

    paths: dict[str, Path]  # by label: phrase table, language model and any reordering table
    weights: dict[str, float]  # by tarjuma's feature names
    reordering_columns: range  # the indices into REORDERING_FEATURES of that table's columns
    distortion_limit: int
    table_limit: int


def _read_sections(path: FilePath) -> dict[str, list[tuple[int, str]]]:
    """Return (line number, text) for the non-empty lines of each section, without comments."""
    sections: dict[str, list[tuple[int, str]]] = {}
    lines: list[tuple[int, str]] = []
    for line_number, line in enumerate(read_lines(path), 1):
        line = " ".join(line.partition("#")[0].split())
        if match := re.fullmatch(r"\[(.+)\]", line):
            lines = sections.setdefault(match[1], [])
        elif line:
            lines.append((line_number, line))
    if "ttable-file" in sections:
        raise TarjumaError(
            f"{path} has the format of Moses 1. Run Moses' convert-moses-ini-to-v2.perl on it."
        )
    if not {"feature", "weight"} <= {*sections}:
        raise TarjumaError(f"{path} is not a moses.ini: [feature] or [weight] is missing.")
    return sections


def _parse_features(
    lines: list[tuple[int, str]], unsupported: list[str]
) -> dict[str, _FeatureDeclaration]:
    """Return the features by label. Append descriptions of the rejected ones to `unsupported`."""
    features: dict[str, _FeatureDeclaration] = {}
    for line_number, line in lines:
        type_name, *assignments = line.split()
        arguments = dict(assignment.partition("=")[::2] for assignment in assignments)
        if type_name not in _LABEL_BY_TYPE or _LABEL_BY_TYPE[type_name] in features:
            unsupported.append(
                f"{'a second ' * (type_name in _LABEL_BY_TYPE)}{type_name} (line {line_number})"
            )
            continue
        features[_LABEL_BY_TYPE[type_name]] = _FeatureDeclaration(line_number, type_name, arguments)
        unsupported += [
            f"{type_name} with {name}={value} (line {line_number})"
            for name, value in arguments.items()
            if name not in _SUPPORTED_ARGUMENTS or (name in _FACTOR_ARGUMENTS and value != "0")
        ]
    return features


def _parse_reordering_columns(feature: _FeatureDeclaration | None, unsupported: list[str]) -> range:
    """Return MosesConfig.reordering_columns. Append a rejected model type to `unsupported`."""
    if not feature:
        return range(0)
    model_type = feature.arguments.get("type", "")
    optional_flags = {"wbe", "phrase", "allff", "bidirectional", "backward", "forward"}
    if {*model_type.split("-")} - optional_flags != {"msd", "fe"}:
        unsupported.append(f"LexicalReordering of type {model_type} (line {feature.line_number})")
    if "bidirectional" in model_type:
        return range(6)
    return range(3, 6) if "forward" in model_type else range(3)


def _parse_weights(
    path: FilePath,
    lines: list[tuple[int, str]],
    features: Mapping[str, _FeatureDeclaration],
    columns: range,
) -> dict[str, float]:
    """Return the weights in `lines` by tarjuma's feature names; 0 for undeclared features."""
    text_by_name = {
        name.strip(): values for name, _, values in (text.partition("=") for _, text in lines)
    }
    weights = dict.fromkeys(sorted(STANDARD_FEATURES), 0.0)
    for label, (line_number, type_name, arguments) in features.items():
        names, factor = MOSES_FEATURES[label]
        names = (
            REORDERING_FEATURES[columns.start : columns.stop]
            if label == REORDERING_TABLE_LABEL
            else names
        )
        declared_name = arguments.get("name", f"{type_name}0")
        try:  # only UnknownWordPenalty has a default weight
            values = list(
                map(float, text_by_name.get(declared_name, "1" * (factor == -100)).split())
            )
        except ValueError:
            values = [math.nan]
        if len(values) != len(names) or not all(abs(value) < 1000 for value in values):
            raise TarjumaError(
                f"{path}, line {line_number}: [weight] must give {declared_name} "
                f"{format_count(len(names), 'number')}, as in a standard phrase-based system."
            )
        weights |= {name: value * factor for name, value in zip(names, values, strict=True)}
    return weights


def _find_feature_file(path: FilePath, label: str, feature: _FeatureDeclaration) -> Path:
    """Return the text file of `feature`. In a moved system, it is in the directory of `path`."""
    location = f"{path}, line {feature.line_number}"
    remedy = f"Pass the text file as `{_OVERRIDE_PARAMETERS[label]}`."
    if feature.type_name in _BINARY_TABLE_TYPES or "path" not in feature.arguments:
        raise TarjumaError(f"{location}: this {feature.type_name} is a binary table. {remedy}")
    declared_path, directory = Path(feature.arguments["path"]), Path(path).parent
    for base_path in (directory / declared_path, declared_path, directory / declared_path.name):
        for candidate in (base_path, Path(f"{base_path}.gz")):
            if os.path.isfile(candidate):  # noqa: PTH113 (an overlong name counts as missing)
                return candidate
    raise TarjumaError(f"{location}: there is no file {declared_path}. {remedy}")


def _parse_limit(path: FilePath, name: str, text: str, minimum: int, maximum: int) -> int:
    """Return the integer `text`, or `maximum` if it is above that or below `minimum` (no limit)."""
    if not re.fullmatch(r"-?\d{1,9}", text):
        raise TarjumaError(f"{path}: {name} must be an integer, not {text!r}.")
    if minimum <= int(text) <= maximum:
        return int(text)
    logger.warning("%s: %s is set to %d, the maximum that tarjuma supports.", path, name, maximum)
    return maximum


def read_moses_config(path: FilePath, overrides: Mapping[str, FilePath | None]) -> MosesConfig:
    """Parse the moses.ini at `path`. Raise TarjumaError if it has unsupported settings.

    `overrides` has, for each of the three file labels, None or a replacement file.
    """
    sections, unsupported = _read_sections(path), list[str]()
    texts = {name: " ".join(text for _, text in lines) for name, lines in sections.items()}
    features = _parse_features(sections["feature"], unsupported)
    columns = _parse_reordering_columns(features.get(REORDERING_TABLE_LABEL), unsupported)
    unsupported += [
        f"[{name}] {text[:40]}".strip()
        for name, text in texts.items()
        if not _UNRESTRICTED_SECTIONS.fullmatch(name)
        and text not in _SUPPORTED_VALUES.get(name, ("0", "false"))
    ]
    if unsupported:
        raise TarjumaError(
            f"{path} has unsupported settings: {'; '.join(unsupported)}. Remove them and tune "
            "again with Moses, or train on the same corpus with `tarjuma train`."
        )
    if not {PHRASE_TABLE_LABEL, LANGUAGE_MODEL_LABEL} <= {*features}:
        raise TarjumaError(f"{path} must declare a phrase table and a language model in [feature].")
    distortion_limit = texts.get("distortion-limit", texts.get("dl", "-1"))
    table_limit = features[PHRASE_TABLE_LABEL].arguments.get("table-limit", "20")
    return MosesConfig(
        {
            label: Path(overrides[label] or _find_feature_file(path, label, feature))
            for label, feature in features.items()
            if label in _OVERRIDE_PARAMETERS
        },
        _parse_weights(path, sections["weight"], features, columns),
        columns,
        _parse_limit(path, "distortion-limit", distortion_limit, 0, _MAX_DISTORTION_LIMIT),
        _parse_limit(path, "table-limit", table_limit, 1, _MAX_TABLE_LIMIT),
    )
