"""A model's corrections: those embedded in its file, and the changes in its database."""

import functools
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tarjuma.engines.base import Correction, TranslationEngine
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage import model_file
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.translation.memory.embedded import serialize_corrections
from tarjuma.translation.memory.sidecar import Sidecar
from tarjuma.translation.memory.store import (
    CorrectionChanges,
    CorrectionStore,
    ReadCursor,
    compute_source_key,
    get_store_path,
)

MAX_CORRECTIONS = 20_000


@functools.lru_cache(MAX_CORRECTIONS)
def _strip_tags(pair: Correction) -> tuple[str, Correction]:
    """Return the key and `pair` without inline tags, or with them if they separate sentences."""
    source, target = map(StrippedText, pair)
    if not source.find_sentence_breaks() and not target.find_sentence_breaks():
        pair = Correction(source.plain_text, target.plain_text.strip())
    return compute_source_key(pair.source), pair


class MemorySnapshot(NamedTuple):
    """An immutable state of the memory, ready for translation."""

    by_key: Mapping[str, Correction]
    # Those that have tags, stripped of them, to match the same text with other tags or none.
    by_untagged_key: Mapping[str, Correction]
    engine: TranslationEngine  # adapted to the corrections

    def find_correction(self, source: str) -> str | None:
        """Return the approved translation of `source`, or None."""
        match = self.by_key.get(key := compute_source_key(source)) or self.by_untagged_key.get(key)
        return match.target if match else None


class TranslationMemory:
    """The corrections of `engine`, initially those `embedded` in a model file with `permissions`.

    Safe to share between threads. Writes by other processes are visible at the next call.
    """

    def __init__(
        self,
        engine: TranslationEngine,
        permissions: FilePermissions,
        embedded: Iterable[Correction],
    ) -> None:
        self._engine, self._lock = engine, threading.RLock()
        self._language_pair = f"{engine.source.code}-{engine.target.code}"
        self._embedded = {compute_source_key(pair.source): pair for pair in embedded}
        self._current = self._embedded  # replaced, never mutated: snapshots refer to it
        self._removed_keys: set[str] = set()
        self.model_permissions = permissions
        self._permissions = permissions  # also bounded by the corpora that were learned
        self._sidecar: Sidecar | None = None
        self._builtin_store: CorrectionStore | None = None
        self._cursor = ReadCursor()
        self._snapshot: MemorySnapshot | None = None

    def attach_store(self, model_path: FilePath | None) -> None:
        """Store later changes in the database of `model_path`; for None, of the built-in model."""
        if model_path is None:
            self._builtin_store = CorrectionStore(
                get_store_path(None, self._language_pair), self._language_pair
            )
        else:
            self._sidecar = Sidecar(model_path, self._language_pair)
            self._sidecar.adopt_previous_stores()
            self._sidecar.restrict_store()

    @property
    def _store(self) -> CorrectionStore | None:
        return self._sidecar.store if self._sidecar else self._builtin_store

    @property
    def database_path(self) -> FilePath | None:
        """The path of the database, or None if changes are kept only in memory."""
        return self._store.path if self._store else None

    @property
    def permissions(self) -> FilePermissions:
        """The bound for a file that holds text of the model and of its corrections."""
        with self._lock:
            has_corrections = bool(self._refresh_corrections())
            return self._permissions if has_corrections else self.model_permissions

    def _apply_changes(self, changes: CorrectionChanges) -> None:
        if changes:
            unchanged = {key: pair for key, pair in self._current.items() if key not in changes}
            self._current = unchanged | {key: pair for key, pair in changes.items() if pair}
            self._removed_keys |= {key for key, pair in changes.items() if not pair}

    def _refresh_corrections(self) -> Mapping[str, Correction]:
        """Apply the database's new changes, and return the current corrections by key."""
        with self._lock:
            if self._sidecar:
                self._sidecar.follow_move()
            if self._store:
                changes, cursor = self._store.read(self._cursor)
                if cursor.database_id != self._cursor.database_id:
                    self._current = self._embedded
                self._apply_changes(changes)
                self._cursor = cursor
                self._permissions &= FilePermissions.from_paths([self._store.path])
            return self._current

    def _commit_changes(self, changes: CorrectionChanges) -> None:
        if changes and (store := self._sidecar or self._builtin_store):
            store.write(changes, self._permissions)
        else:
            self._apply_changes(changes)

    def list_corrections(self) -> list[Correction]:
        """Return the corrections, oldest first."""
        return list(self._refresh_corrections().values())

    def add(self, pairs: Sequence[Correction], permissions: FilePermissions = UNRESTRICTED) -> None:
        """Add or replace `pairs`. `permissions` are those of the files they were read from."""
        changes = {compute_source_key(pair.source): pair for pair in pairs}
        with self._lock:
            current = self._refresh_corrections()
            if len(current) + sum(key not in current for key in changes) > MAX_CORRECTIONS:
                raise TarjumaError(
                    f"A model takes up to {MAX_CORRECTIONS:,} corrections. Export them with "
                    "`tarjuma corrections list -o FILE`, and train a new model with that file."
                )
            self._permissions &= permissions
            self._commit_changes(changes)

    def remove(self, sources: Iterable[str]) -> int:
        """Erase the corrections of `sources` from the database and model file. Return the count."""
        keys = set(map(compute_source_key, sources))
        with self._lock:
            matched_keys = keys & self._refresh_corrections().keys()
            # The model file goes first: if that write fails, no tombstone hides text still in it.
            if self._sidecar:
                matched_keys |= self._sidecar.erase_embedded(keys, self._permissions)
            self._commit_changes(dict.fromkeys(sorted(matched_keys)))
            self._embedded = {
                key: pair for key, pair in self._embedded.items() if key not in matched_keys
            }
        return len(matched_keys)

    def save_with_model(self, path: FilePath) -> None:
        """Write the model to `path`, embedding the corrections and those of the replaced file."""

        def write_model(pairs: Mapping[str, Correction], permissions: FilePermissions) -> None:
            arrays = self._engine.to_arrays() | serialize_corrections(pairs.values())
            with write_atomically(path, permissions & memory_permissions) as stream:
                model_file.write_arrays(stream, self._engine.describe(), arrays)

        with self._lock:
            memory_permissions, sidecar = self.permissions, Sidecar(path, self._language_pair)
            removed_keys = self._removed_keys - self._current.keys()
            changes = {**dict.fromkeys(removed_keys), **self._current}
            embedded = sidecar.replace_model(changes, write_model)
            if self._store is None:
                self._sidecar, self._embedded, self._current = sidecar, embedded, embedded
                self._permissions &= FilePermissions.from_paths([path])

    def take_snapshot(self, executor: Executor) -> MemorySnapshot | None:
        """Return the corrections with an engine adapted to them, or None if there are none.

        Only corrections that are new since the last call are aligned, on `executor`.
        """
        with self._lock:
            if not (current := self._refresh_corrections()):
                self._snapshot = None
            elif not self._snapshot or self._snapshot.by_key is not current:
                engine = self._snapshot.engine if self._snapshot else self._engine
                untagged = dict(
                    _strip_tags(pair) for pair in current.values() if "<" in pair.source
                )
                engine = engine.adapt(current.values(), executor)
                self._snapshot = MemorySnapshot(current, untagged, engine)
            return self._snapshot
