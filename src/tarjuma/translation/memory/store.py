"""The SQLite database of corrections, which is crash-safe and shared between processes."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple
lazy import sqlite3

import xxhash

from tarjuma.engines.base import Correction
from tarjuma.runtime.directories import get_data_directory
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage.sqlite import open_transaction
lazy from tarjuma.data.corpus.cleaning import MAX_CHARACTERS

_SPACES_PATTERN = re.compile("[ \u00a0\u202f]+")
_DIRECTION_MARK_PATTERN = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
# Item n holds the statements that migrate schema version n to n + 1.
# An update replaces its row under a higher `number`. A removal leaves a tombstone, a row with a
# hashed key and no text, from which running processes learn of the removal.
_MIGRATIONS = (
    (
        """CREATE TABLE corrections (
        number INTEGER PRIMARY KEY AUTOINCREMENT, languages TEXT NOT NULL, key TEXT NOT NULL,
        source TEXT, target TEXT, UNIQUE (languages, key))""",
        "CREATE TABLE identity AS SELECT hex(randomblob(8)) AS name",
    ),
    (
        "ALTER TABLE corrections ADD COLUMN checksum TEXT",
        "UPDATE corrections SET checksum = compute_checksum(languages, key, source, target)",
    ),
)


def compute_source_key(source: str) -> str:
    """Return a hash of `source` that ignores spacing, direction marks and the Unicode form.

    A text that is too long to be a correction gets "".
    """
    if len(source) > 2 * MAX_CHARACTERS:
        return ""
    text = _SPACES_PATTERN.sub(
        " ", unicodedata.normalize("NFC", _DIRECTION_MARK_PATTERN.sub("", source))
    )
    return xxhash.xxh3_128_hexdigest(text.strip().encode(errors="surrogatepass"))


def _compute_checksum(*cells: object) -> str:
    return xxhash.xxh3_64_hexdigest("\0".join(map(str, cells)).encode())


type CorrectionChanges = Mapping[str, Correction | None]
"""Maps the key of a source to its correction, or to None if that is removed."""


class ReadCursor(NamedTuple):
    """The last row that a reader has seen."""

    database_id: str = ""  # random; changes when the database is recreated or cleared
    row_number: int = 0


def get_store_path(model_path: FilePath | None, language_pair: str) -> Path:
    """Return the path of the database beside `model_path`.

    For None, a built-in model, it is in the user's data directory, named after `language_pair`.
    """
    if model_path is None:
        return (get_data_directory() / "corrections" / f"{language_pair}.sqlite").absolute()
    return Path(f"{Path(model_path).resolve()}.corrections.sqlite")


def list_model_files(model_path: FilePath) -> list[FilePath]:
    """Return `model_path` and the path of its database, which no output may overwrite."""
    return [model_path, get_store_path(model_path, "")]


class CorrectionStore(NamedTuple):
    """The corrections of `language_pair` in the database `path`.

    Thread-safe: each call opens a new connection.
    """

    path: Path
    language_pair: str  # such as "en-pa"; the model file may be replaced by one of another pair

    @contextmanager
    def _open_transaction(
        self, for_write: bool, permissions: FilePermissions = UNRESTRICTED, vacuum: bool = False
    ) -> Iterator[tuple[sqlite3.Connection, int]]:
        """Yield a connection in a transaction, and the schema version: 0 for a new file."""
        try:
            with open_transaction(
                self.path,
                write_lock=for_write,
                permissions=permissions if for_write else None,
                vacuum=vacuum,
            ) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > len(_MIGRATIONS):
                    raise TarjumaError(f"{self.path} is from a later version. Upgrade tarjuma.")
                yield connection, version
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise TarjumaError(
                f"Cannot {'write' if for_write else 'read'} the corrections in {self.path}: "
                f"{getattr(error, 'strerror', error)}. The file and its directory must be "
                "writable; if the file is damaged, restore or rename it."
            ) from error

    @contextmanager
    def hold_write_lock(self, permissions: FilePermissions = UNRESTRICTED) -> Iterator[None]:
        """Exclude other writers, in any process. Readers are not blocked."""
        with self._open_transaction(True, permissions):
            yield

    def delete(self) -> None:
        """Erase the rows of `language_pair`, and the file too unless it has rows of other pairs."""
        with self._open_transaction(for_write=True, vacuum=True) as (connection, _):
            connection.execute("DELETE FROM corrections WHERE languages = ?", [self.language_pair])
            connection.execute("UPDATE identity SET name = hex(randomblob(8))")
            is_empty = not connection.execute("SELECT 1 FROM corrections").fetchone()
        if is_empty:
            self.path.unlink(missing_ok=True)

    def write(
        self, changes: CorrectionChanges, permissions: FilePermissions = UNRESTRICTED
    ) -> None:
        """Store all of `changes` durably or none, after tightening the file to `permissions`."""
        rows = [(self.language_pair, key, *(pair or (None, None))) for key, pair in changes.items()]
        has_removals = None in changes.values()
        with self._open_transaction(True, permissions, has_removals) as (connection, version):
            connection.create_function("compute_checksum", 4, _compute_checksum)
            for statement in chain(
                *_MIGRATIONS[version:], [f"PRAGMA user_version = {len(_MIGRATIONS)}"]
            ):
                connection.execute(statement)
            connection.executemany(
                "INSERT OR REPLACE INTO corrections VALUES (NULL, ?, ?, ?, ?, ?)",
                [(*row, _compute_checksum(*row)) for row in rows],
            )

    def _check_integrity(self, is_intact: bool) -> None:
        if not is_intact:
            raise TarjumaError(
                f"The corrections in {self.path} are damaged. Restore that file, or rename it."
            )

    def read_all(self) -> CorrectionChanges:
        """Return all corrections and tombstones, oldest first."""
        return self.read(ReadCursor())[0]

    def read(self, cursor: ReadCursor) -> tuple[CorrectionChanges, ReadCursor]:
        """Return the changes after `cursor`, oldest first, and the new cursor.

        If `cursor` has another `database_id`, all changes are returned.
        """
        if not os.path.exists(self.path):  # noqa: PTH110 (false for a name that is too long)
            return {}, ReadCursor()
        with self._open_transaction(for_write=False) as (connection, version):
            if not version:
                self._check_integrity(
                    not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
                )
                return {}, ReadCursor()
            (database_id,) = connection.execute("SELECT max(name) FROM identity").fetchone()
            row_number = cursor.row_number if database_id == cursor.database_id else 0
            if not row_number:  # detects lost rows; the checksums detect altered ones
                self._check_integrity(
                    connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
                )
            query = "SELECT * FROM corrections WHERE number > ? ORDER BY number"
            rows = connection.execute(query, [row_number]).fetchall()
        self._check_integrity(
            version == 1 or all(row[5:] == (_compute_checksum(*row[1:5]),) for row in rows)
        )
        changes = {
            key: Correction(str(source), str(target)) if source and target else None
            for _, language_pair, key, source, target, *_ in rows
            if language_pair == self.language_pair
        }
        return changes, ReadCursor(database_id, rows[-1][0] if rows else row_number)
