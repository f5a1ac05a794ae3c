"""The snapshots of one location, shared by an index and its restricted views."""

import threading
from collections.abc import Callable
from pathlib import Path

from amberdex._core.store.cache import Cache, memory_budget
from amberdex._core.store.local import LocalStore, Store
from amberdex._core.store.snapshot import Snapshot


class Builds:
    def __init__(self, location: str) -> None:
        self.last_good: Snapshot | None = None
        self._store = _open_store(location)
        self._cache = Cache(memory_budget())
        self._swapping = threading.Lock()
        self._snapshot = Snapshot(self._store.manifest(), self._store, self._cache)

    def current(self, *, fresh: bool = False) -> Snapshot:
        manifest = self._store.manifest(fresh=fresh)
        with self._swapping:
            is_outdated = self._store.has_discarded() or manifest.build_id != self._snapshot.manifest.build_id
            if is_outdated or (not fresh and self._store.let_go_if_full()):
                self._snapshot = Snapshot(manifest, self._store, self._cache, self._snapshot)
            return self._snapshot

    def warnings(self, with_causes: bool) -> list[str]:
        """A cause may name the index's folder or host."""
        if not (warning := self._store.warning):
            return []
        return [warning if with_causes else "No newer build can be read."]

    def without_the_failing(self, snapshot: Snapshot, attempt: Callable[[Snapshot], object]) -> Snapshot | None:
        """One index has no part to do without."""
        return None


def _open_store(location: str) -> Store:
    if "://" not in location:
        return LocalStore(Path(location))
    from amberdex._core.store.remote import RemoteStore

    return RemoteStore(location)
