"""Transactions on the SQLite files that hold users' text: corrections and ratings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import sqlite3

from tarjuma.runtime.permissions import FilePermissions

_BUSY_TIMEOUT_SECONDS = 60  # how long to wait for another connection's lock


@contextmanager
def open_transaction(
    path: Path,
    *,
    write_lock: bool,
    permissions: FilePermissions | None = None,
    vacuum: bool = False,
) -> Iterator[sqlite3.Connection]:
    """Yield a new connection to `path` inside a transaction, and close it afterwards.

    The transaction is committed durably when the block ends, and rolled back if it raises.
    Deleted content is overwritten. sqlite3.Error and OSError propagate to the caller.

    Args:
        path: The database file.
        write_lock: Exclude other writers from the start (BEGIN IMMEDIATE).
        permissions: If set, first create the file and its missing directory, or tighten the
            file to this bound. SQLite gives its journal the file's mode, and deletes it on commit.
        vacuum: Rebuild the file after the commit, which also erases the copies of deleted rows
            that B-tree rebalancing leaves and secure_delete misses.
    """
    if permissions is not None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        permissions.create_or_restrict(path)
    connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)
    with closing(connection):
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN IMMEDIATE" if write_lock else "BEGIN")
        yield connection
        connection.execute("COMMIT")
        if vacuum:
            connection.execute("PRAGMA temp_store = MEMORY")  # no copy in a temporary file
            connection.execute("VACUUM")
