"""The user's data directory, and the creation and expiry of directories."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

lazy from platformdirs import user_data_path

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import create_private_directory


def get_data_directory() -> Path:
    """Return the directory of downloads, ratings and the corrections of built-in models.

    It is created, or tightened, to mode 700. If that fails, the first write reports it.
    """
    directory = Path(os.environ.get("TARJUMA_DATA") or user_data_path("tarjuma", appauthor=False))
    with suppress(OSError):
        create_private_directory(directory)
    return directory


def create_directory(directory: FilePath, remedy: str = "Choose another.") -> None:
    """Create `directory` and its parents, or raise a TarjumaError that ends with `remedy`."""
    try:
        Path(directory).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TarjumaError(
            f"Cannot create the directory {directory}: {error.strerror}. {remedy}"
        ) from error


def remove_expired_directories(directories: Iterable[Path], max_age_days: int) -> None:
    """Remove those `directories` last modified over `max_age_days` ago, ignoring errors."""
    for directory in directories:
        with suppress(OSError):
            if time.time() - directory.stat().st_mtime > max_age_days * 24 * 3600:
                shutil.rmtree(directory)
