"""The corrections database beside a model file, kept consistent with that file.

The database belongs to the path: it applies to any model of its language pair that is saved there.
It also follows a model file that is moved. A copy of the file does not get it.
"""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

from tarjuma.engines.base import Correction
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.translation.memory.embedded import (
    read_embedded_corrections,
    write_embedded_corrections,
)
from tarjuma.translation.memory.model_locations import (
    ModelLocation,
    find_other_locations,
    identify_model,
    register_location,
    unregister_location,
)
from tarjuma.translation.memory.store import (
    CorrectionChanges,
    CorrectionStore,
    compute_source_key,
    get_store_path,
)

type ModelWriter = Callable[[Mapping[str, Correction], FilePermissions], None]
"""Takes the corrections to embed and a bound on the permissions, and writes a model file."""


class Sidecar:
    """The database `store` of the model file `model_path`. Not thread-safe."""

    def __init__(self, model_path: FilePath, language_pair: str) -> None:
        self.model_path = Path(model_path).resolve()
        self.store = CorrectionStore(get_store_path(self.model_path, language_pair), language_pair)
        self._location = identify_model(self.model_path)

    def register(self) -> None:
        """Record where the model file is, if it has a database."""
        if os.path.exists(self.store.path):  # noqa: PTH110 (false for a name that is too long)
            self._location = identify_model(self.model_path) or self._location
            if self._location:
                register_location(self._location)

    def restrict_store(self) -> None:
        """Tighten the database to the model file's permissions, if it exists and is the user's.

        Releases up to 0.3 created it with the umask, and the model's mode may have changed since.
        """
        with suppress(OSError):
            FilePermissions.from_paths([self.model_path]).restrict(self.store.path)

    def adopt_previous_stores(self) -> None:
        """Merge in the databases that were left behind when the model file was moved here."""
        for previous in find_other_locations(self._location) if self._location else ():
            if not previous.is_current():
                self._adopt_store(previous)
        self.register()

    def _adopt_store(self, previous: ModelLocation) -> None:
        language_pair = self.store.language_pair
        previous_store = CorrectionStore(
            get_store_path(previous.path, language_pair), language_pair
        )
        if changes := previous_store.read_all():
            stored_pairs = self.store.read_all()
            # The moved model's tombstones must not remove corrections made at this path.
            changes = {
                key: pair for key, pair in changes.items() if pair or key not in stored_pairs
            }
            permissions = FilePermissions.from_paths([self.model_path, previous_store.path])
            try:
                self.store.write(changes, permissions)
                self.register()
                if not previous.path.exists():  # else its new model shares the corrections
                    previous_store.delete()
            except TarjumaError as error:
                logger.warning("%s was moved from %s. %s", self.model_path, previous.path, error)
                if not self.store.read_all():
                    self.store = previous_store
                return
            logger.info("Adopted the corrections in %s.", previous_store.path)
        unregister_location(previous)

    def follow_move(self) -> None:
        """Switch to the model file's new path, once another process has loaded it from there."""
        if self._location and not self.model_path.exists():
            for location in filter(ModelLocation.is_current, find_other_locations(self._location)):
                self.model_path, self._location = location.path, location
                self.store = self.store._replace(path=get_store_path(location.path, ""))
                self.adopt_previous_stores()
                return

    def write(self, changes: CorrectionChanges, permissions: FilePermissions) -> None:
        """Store `changes`, bounding the database's mode by `permissions` and the model file's."""
        self.store.write(changes, permissions & FilePermissions.from_paths([self.model_path]))
        self.register()

    def _read_embedded(self) -> dict[str, Correction]:
        language_pair, pairs = read_embedded_corrections(self.model_path)
        if language_pair != self.store.language_pair:
            return {}
        return {compute_source_key(pair.source): pair for pair in pairs}

    def erase_embedded(self, keys: Collection[str], permissions: FilePermissions) -> set[str]:
        """Rewrite the model file without the corrections of `keys`. Return the keys it had.

        Those that a tombstone hides are erased too: releases up to 0.3 left them in the file.
        """
        erased_keys = {*keys, *(key for key, pair in self.store.read_all().items() if not pair)}
        if erased_keys.isdisjoint(self._read_embedded()):
            return set()
        with self.store.hold_write_lock(permissions):
            embedded, location = self._read_embedded(), identify_model(self.model_path)
            remaining_pairs = [pair for key, pair in embedded.items() if key not in erased_keys]
            write_embedded_corrections(self.model_path, remaining_pairs)
        self._replace_location(location)
        return embedded.keys() & keys

    def _replace_location(self, old_location: ModelLocation | None) -> None:
        """Update the index after the file at `old_location` was overwritten."""
        if old_location:
            unregister_location(old_location)
        self._location = identify_model(self.model_path)
        self.register()

    def replace_model(
        self, changes: CorrectionChanges, write_model: ModelWriter
    ) -> dict[str, Correction]:
        """Replace the model file by calling `write_model`. Return the corrections now embedded.

        The new model embeds the old one's corrections with `changes` applied. Those of another
        language pair go to the database, where they apply to the next model of that pair.
        """
        self.adopt_previous_stores()
        self._preserve_other_language_pair()
        has_database = os.path.exists(self.store.path)  # noqa: PTH110 (as above)
        with self.store.hold_write_lock() if has_database else nullcontext():
            old_pairs, location = self._read_embedded(), identify_model(self.model_path)
            stored_pairs = self.store.read_all() if old_pairs or any(changes.values()) else {}
            retained_pairs = {
                key: pair
                for key, pair in old_pairs.items()
                if key not in changes and stored_pairs.get(key, pair)
            }
            new_pairs = {key: pair for key, pair in changes.items() if pair}
            write_model(retained_pairs | new_pairs, FilePermissions.from_paths([self.model_path]))
        self._replace_location(location)
        overridden_pairs = {
            key: pair for key, pair in new_pairs.items() if stored_pairs.get(key, pair) != pair
        }
        if overridden_pairs:
            self.write(overridden_pairs, FilePermissions())
        if retained_pairs:
            count = format_count(len(retained_pairs), "correction")
            logger.info("Kept %s from the model that %s held before.", count, self.model_path)
        return retained_pairs | new_pairs

    def _preserve_other_language_pair(self) -> None:
        """Copy the embedded corrections to the database, if they are of another language pair."""
        language_pair, pairs = read_embedded_corrections(self.model_path)
        if pairs and language_pair != self.store.language_pair:
            store = self.store._replace(language_pair=language_pair)
            stored_pairs = store.read_all()
            missing_pairs = {
                key: pair
                for pair in pairs
                if (key := compute_source_key(pair.source)) not in stored_pairs
            }
            store.write(missing_pairs, FilePermissions.from_paths([self.model_path]))
            logger.warning(
                "%s held a model for %s. Its corrections are now in %s, and apply to the next "
                "%s model that is saved to that path.",
                *(self.model_path, language_pair, store.path, language_pair),
            )
