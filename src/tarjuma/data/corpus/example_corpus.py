"""The built-in, model-written example corpus."""

from pathlib import Path

from tarjuma.runtime.atomic_writes import write_bytes
from tarjuma.runtime.directories import create_directory
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath

EXAMPLE_DIRECTORY = Path(__file__).with_name("example")


def example(folder: FilePath = "example") -> Path:
    """Copy the example corpus into the directory `folder`, and return its path.

    Raise TarjumaError, and write nothing, if a file exists there with different content.
    """
    contents = {Path(folder, path.name): path.read_bytes() for path in EXAMPLE_DIRECTORY.iterdir()}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise TarjumaError(f"{path} exists and differs. Choose another directory.")
    except OSError as error:
        raise TarjumaError(f"Cannot use the directory {folder}: {error.strerror}.") from error
    create_directory(folder)
    for path, content in contents.items():
        write_bytes(content, path)
    return Path(folder)
