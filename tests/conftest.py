import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before Numba loads; subprocesses inherit it

from pathlib import Path
from threading import Thread

import pytest
from local_opus import LocalOpus

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.parallel.executor import open_executor


@pytest.fixture(scope="session")
def shared():
    """The directory of public corpora and test cases, which is outside the repository."""
    directory = Path(os.environ.get("TARJUMA_SHARED", Path(__file__).parents[2] / "shared"))
    if not (directory / "data").is_dir():
        pytest.skip(f"needs the public corpora in {directory}")
    return directory


@pytest.fixture(scope="session", autouse=True)
def local_opus(tmp_path_factory):
    """Isolate all tests from the real OPUS and from the user's data directory."""
    with LocalOpus() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARJUMA_OPUS_URL", f"{server.origin}/opusapi/")
        patch.setenv("TARJUMA_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def executor():
    with open_executor(2) as executor:
        yield executor


@pytest.fixture(scope="session")
def trained():
    """A function from (source, target) to a cached translator of the example corpus."""
    translators = {}

    def get_translator(source, target):
        if (source, target) not in translators:
            translators[source, target] = tarjuma.train(
                EXAMPLE_DIRECTORY / "train", source, target, dev=EXAMPLE_DIRECTORY / "dev"
            )
        return translators[source, target]

    return get_translator


@pytest.fixture(scope="session")
def model_file(trained, tmp_path_factory):
    """The path of an English-Punjabi model of the example corpus."""
    path = tmp_path_factory.mktemp("model") / "en-pa.tarjuma"
    trained("en", "pa").save(path)
    return path
