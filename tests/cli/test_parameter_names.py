"""Library messages name parameters, and the command line spells them as its options."""

import inspect
import shlex
from annotationlib import Format

import click
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.parameter_names import replace_parameter_names
from tarjuma.cli.registry import app
from tarjuma.cli.terminal import StderrLogHandler
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.errors import logger


@click.command()
@click.argument("corpus")
@click.option("--from", "source")
@click.option("-m", "--model")
@click.option("--min-count")
@click.option("--tagged", is_flag=True)
@click.option("--no-builtin", "builtin", flag_value=False, default=True)
@click.option("--tune/--no-tune")
def sample_command(**_):
    pass


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Omit `source` and `model`.", "Omit --from and --model."),
        ("`min_count=2`", "--min-count 2"),
        ("`source=\"en\"` or `source='hi'`", "--from en or --from hi"),
        ("`tagged=True`", "--tagged"),
        ("`builtin=False`", "--no-builtin"),
        ("`tune=False`, `tune=True`", "--no-tune, --tune"),
        ("`corpus` is empty", "CORPUS is empty"),
        ("`unknown`, `tarjuma train`, source", "`unknown`, `tarjuma train`, source"),
    ],
)
def test_parameters_are_spelled_as_options(message, expected):
    assert replace_parameter_names(message, sample_command) == expected


@pytest.mark.parametrize(
    ("call_library", "library_message", "command", "command_message"),
    [
        (
            lambda: tarjuma.transliterate("", "ur"),
            "with `source` and `target`, or give `model`",
            "transliterate --from ur",
            "with --from and --to, or give --model",
        ),
        (
            lambda: tarjuma.lm_words("text", min_count=0),
            "`min_count` must be an integer",
            "lm words text --min-count 0",
            "--min-count must be an integer",
        ),
        (
            lambda: tarjuma.align_words("corpus", seeds="links"),
            '`seeds` requires `method="posalign"`',
            "align words corpus --from en --to hi --seeds links",
            "--seeds requires --method posalign",
        ),
        (
            lambda: tarjuma.tag("", "en", keep_tags=True, score=True),
            "`keep_tags=True` runs no tagger",
            "tag --lang en --keep-tags --score",
            "--keep-tags runs no tagger",
        ),
        (
            lambda: tarjuma.align_words(EXAMPLE_DIRECTORY / "test", "en", "hi").svg(12),
            "`line` must be an integer from 0 to 11, not 12",
            f"align words '{EXAMPLE_DIRECTORY}/test' --from en --to hi --svg - --svg-line 13",
            "--svg-line must be an integer from 1 to 12, not 13",
        ),
    ],
)
def test_errors_name_parameters_in_python_and_options_in_commands(
    call_library, library_message, command, command_message
):
    with pytest.raises(tarjuma.TarjumaError, match=library_message):
        call_library()
    with pytest.raises(tarjuma.TarjumaError, match=command_message):
        CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def test_warnings_name_options(monkeypatch):
    monkeypatch.setattr(logger, "handlers", [StderrLogHandler()])
    options = ["--from", "en", "--to", "hi", "--min-count", "9999"]
    result = CliRunner().invoke(app, ["lexicon", str(EXAMPLE_DIRECTORY / "dev"), *options])
    assert "lower --min-count or --min-confidence" in result.stderr


@pytest.mark.parametrize(
    ("command_name", "command_only_names"),
    [
        ("align sentences", set()),
        ("align words", {"output", "tokens", "phrases", "svg", "svg_line"}),
        ("check-tags", set()),
        ("classes", {"output", "by_class"}),
        ("data fetch", set()),
        ("data list", {"as_json"}),
        ("export giza", set()),
        ("export moses", set()),
        ("export text", {"file", "output"}),
        ("import moses", set()),
        ("lexicon", set()),
        ("lm convert", set()),
        ("lm perplexity", set()),
        ("lm score", {"file", "output"}),
        ("lm train", {"output"}),
        ("lm words", {"output", "vocabulary"}),
        ("serve", set()),
        ("tag", {"file", "output", "format"}),
        ("train-tagger", {"output"}),
        ("train-transliterator", {"output"}),
        ("transliterate", {"file", "output"}),
    ],
)
def test_click_parameters_have_names_of_library_parameters(command_name, command_only_names):
    command = app
    for word in command_name.split():
        command = command.commands[word]
    function = getattr(tarjuma, command_name.replace(" ", "_").replace("-", "_"))
    click_names = {parameter.name for parameter in command.params}
    signature = inspect.signature(function, annotation_format=Format.STRING)
    assert click_names - set(signature.parameters) == command_only_names
