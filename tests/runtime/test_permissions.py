"""File permissions that outputs inherit, and the directories that are private."""

import os
import pickle
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from tarjuma import TarjumaError
from tarjuma.runtime.atomic_writes import (
    check_output_path,
    write_atomically,
    write_bytes,
    write_text_files,
)
from tarjuma.runtime.directories import get_data_directory
from tarjuma.runtime.jit.decorators import get_cache_directory
from tarjuma.runtime.permissions import PRIVATE, UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage import model_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture
def other_group_id():
    """A group that this user may give files to, other than the one that new files get."""
    group_ids = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not group_ids:
        pytest.skip("needs a user with a supplementary group")
    return min(group_ids)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def create_file(path, mode, group_id=-1):
    path.write_text("text")
    os.chown(path, -1, group_id)
    path.chmod(mode)
    return path


@pytest.mark.parametrize(
    ("input_modes", "expected_mode"),
    [
        ([], 0o644),
        ([0o644], 0o644),
        ([0o444], 0o644),
        ([0o777], 0o644),
        ([0o640], 0o640),
        ([0o600], 0o600),
        ([0o400], 0o600),
        ([0o604], 0o600),
        ([0o644, 0o640], 0o640),
        ([0o640, 0o600, 0o644], 0o600),
    ],
)
def test_output_is_as_readable_as_least_readable_input(tmp_path, input_modes, expected_mode):
    inputs = [create_file(tmp_path / f"{index}", mode) for index, mode in enumerate(input_modes)]
    permissions = pickle.loads(pickle.dumps(FilePermissions.from_paths(inputs)))
    with write_atomically(tmp_path / "output", permissions):
        (temporary_path,) = tmp_path.glob(".output.*")
        assert get_mode(temporary_path) == expected_mode
    assert get_mode(tmp_path / "output") == expected_mode


@pytest.mark.parametrize("input_mode", [0o644, 0o640])
def test_umask_still_applies(tmp_path, input_mode):
    permissions = FilePermissions.from_paths([create_file(tmp_path / "input", input_mode)])
    os.umask(0o077)
    write_bytes(b"text", tmp_path / "output", permissions)
    assert get_mode(tmp_path / "output") == 0o600


@pytest.mark.parametrize(
    ("previous_mode", "input_mode", "expected_mode"),
    [(0o644, 0o600, 0o600), (0o664, 0o640, 0o660), (0o600, 0o644, 0o600), (0o664, 0o644, 0o664)],
)
def test_existing_output_is_tightened_and_never_loosened(
    tmp_path, previous_mode, input_mode, expected_mode
):
    output = create_file(tmp_path / "output", previous_mode)
    permissions = FilePermissions.from_paths([create_file(tmp_path / "input", input_mode)])
    write_text_files({output: ["new"]}, permissions)
    assert (output.read_text(), get_mode(output)) == ("new", expected_mode)


def test_group_readable_output_gets_group_of_input(tmp_path, other_group_id):
    permissions = FilePermissions.from_paths([create_file(tmp_path / "in", 0o640, other_group_id)])
    write_bytes(b"text", output := tmp_path / "output", permissions)
    assert (get_mode(output), output.stat().st_gid) == (0o640, other_group_id)
    write_bytes(b"replaced", output)
    assert (get_mode(output), output.stat().st_gid) == (0o640, other_group_id)


def test_inputs_of_two_groups_give_private_output(tmp_path, other_group_id):
    paths = [create_file(tmp_path / "a", 0o640), create_file(tmp_path / "b", 0o640, other_group_id)]
    assert FilePermissions.from_paths(paths) == PRIVATE


def test_output_is_private_if_group_cannot_be_set(tmp_path, monkeypatch):
    def deny_chown(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", deny_chown)
    write_bytes(b"text", tmp_path / "output", FilePermissions(0o770, os.getegid() + 1))
    assert get_mode(tmp_path / "output") == 0o600


def test_items_that_are_not_files_impose_no_bound(tmp_path):
    os.mkfifo(tmp_path / "pipe", 0o600)
    items = [None, ("a", "b"), "opus:name", "a\0b", tmp_path / "missing", tmp_path / "pipe"]
    assert FilePermissions.from_paths(items) == UNRESTRICTED


def test_file_updated_in_place_is_created_or_tightened(tmp_path):
    existing_path = create_file(tmp_path / "existing", 0o644)
    for path in (existing_path, tmp_path / "new"):
        PRIVATE.create_or_restrict(path)
        assert get_mode(path) == 0o600
    assert existing_path.read_text() == "text"


@pytest.mark.parametrize(
    ("previous_mode", "expected_mode"), [(None, 0o700), (0o755, 0o700), (0o1777, 0o1777)]
)
@pytest.mark.parametrize(
    ("variable", "get_directory"),
    [("TARJUMA_DATA", get_data_directory), ("TARJUMA_CACHE", get_cache_directory.__wrapped__)],
)
def test_data_and_cache_directories_are_private_unless_sticky(
    tmp_path, monkeypatch, variable, get_directory, previous_mode, expected_mode
):
    directory = tmp_path / "directory"
    if previous_mode:
        directory.mkdir()
        directory.chmod(previous_mode)
    monkeypatch.setenv(variable, str(directory))
    get_directory()
    assert get_mode(directory) == expected_mode


def write_model(path, value=0):
    with write_atomically(path) as stream:
        model_file.write_arrays(stream, {"value": value}, {"array": np.zeros(1, np.uint8)})


def write_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE corrections (source)")


@pytest.mark.parametrize(
    ("write_protected_file", "message"),
    [(write_model, "is a tarjuma model"), (write_database, "is a database")],
)
def test_text_cannot_replace_model_or_database(tmp_path, write_protected_file, message):
    write_protected_file(path := tmp_path / "protected")
    (link := tmp_path / "link").symlink_to(path)
    content = path.read_bytes()
    for output in (path, link):
        with pytest.raises(TarjumaError, match=message):
            check_output_path(output, [])
        with pytest.raises(TarjumaError, match=message):
            write_bytes(b"text", output)
        with pytest.raises(TarjumaError, match=message):
            write_text_files({output: ["text"], tmp_path / "other": ["text"]})
    assert path.read_bytes() == content
    assert set(tmp_path.iterdir()) == {path, link}


def test_model_can_replace_model_but_not_database(tmp_path):
    write_model(model_path := tmp_path / "model")
    check_output_path(model_path, [], is_model=True)
    write_model(model_path, value=1)
    assert model_file.read_arrays(model_path)[0] == {"value": 1}
    write_database(database_path := tmp_path / "database")
    with pytest.raises(TarjumaError, match="is a database"):
        check_output_path(database_path, [], is_model=True)
    with pytest.raises(TarjumaError, match="is a database"):
        write_model(database_path)
