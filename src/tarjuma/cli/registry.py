"""The root command group with all its commands, which register as their modules are imported."""

from tarjuma.cli.app import app as app
from tarjuma.cli.commands import (  # noqa: F401
    alignment,
    checks,
    corrections,
    data,
    evaluation,
    exchange,
    language_models,
    lexicon,
    server,
    tagging,
    training,
    translation,
    transliteration,
)
