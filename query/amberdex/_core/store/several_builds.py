"""The snapshots of several locations, joined. One that cannot be read is left out, and tried again later."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from amberdex._core.errors import InvalidRequest, NotFound, UnusableIndex
from amberdex._core.store.builds import Builds
from amberdex._core.store.cache import Cache, memory_budget, refresh_seconds
from amberdex._core.store.joined import JoinedSnapshot
from amberdex._core.store.snapshot import Snapshot
from amberdex._core.store.threads import side_by_side


class SeveralBuilds:
    def __init__(self, locations: list[str]) -> None:
        self.last_good: Snapshot | None = None
        self._locations = locations
        self._cache = Cache(memory_budget())
        self._interval = refresh_seconds()
        self._opening, self._swapping = threading.Lock(), threading.Lock()
        self._opened: dict[int, Builds] = {}
        self._left_out: dict[int, str] = {}
        self._asked_at = self._tried_at = time.monotonic()
        self._open_the_missing()
        if not self._opened:
            raise UnusableIndex(f"None of the {len(locations)} indexes can be read. {self._left_out[0]}")
        self._snapshot = JoinedSnapshot(self._members(fresh=False), dict(self._left_out), self._cache)

    def current(self, *, fresh: bool = False) -> Snapshot:
        is_due = self._left_out and time.monotonic() - self._tried_at >= self._interval
        if is_due and self._opening.acquire(blocking=False):
            try:
                self._open_the_missing()
            finally:
                self._opening.release()
        members = self._members(fresh=fresh)
        with self._swapping:
            if members != self._snapshot.members:
                self._snapshot = JoinedSnapshot(members, dict(self._left_out), self._cache, self._snapshot)
            return self._snapshot

    def warnings(self, with_causes: bool) -> list[str]:
        return [
            f"Index {position + 1}: {warning}"
            for position, builds in sorted(self._opened.items())
            for warning in builds.warnings(with_causes)
        ]

    def without_the_failing(self, snapshot: Snapshot, attempt: Callable[[Snapshot], object]) -> Snapshot | None:
        """An error does not say whose file it was, so each index is asked alone. None if that leaves all or none."""
        assert isinstance(snapshot, JoinedSnapshot)
        failing = {}
        for position, member in snapshot.members.items():
            try:
                with suppress(InvalidRequest, NotFound):
                    attempt(member)
            except UnusableIndex as error:
                failing[position] = str(error)
        working = {position: member for position, member in snapshot.members.items() if position not in failing}
        if not (failing and working):
            return None
        return JoinedSnapshot(working, snapshot.left_out | failing, self._cache, snapshot)

    def _members(self, *, fresh: bool) -> dict[int, Snapshot]:
        opened = sorted(self._opened.items())
        # Origins are asked side by side, but most requests ask none, and threads would cost them more than they save.
        is_due = fresh or time.monotonic() - self._asked_at >= self._interval
        if is_due:
            self._asked_at = time.monotonic()
            side_by_side(lambda each: each[1].current(fresh=True), opened)
        return {position: builds.current() for position, builds in opened}

    def _open_the_missing(self) -> None:
        def open_one(position: int) -> None:
            try:
                self._opened[position] = Builds(self._locations[position])
                self._left_out.pop(position, None)
            except UnusableIndex as error:
                self._left_out[position] = str(error)

        side_by_side(open_one, [position for position in range(len(self._locations)) if position not in self._opened])
        self._tried_at = time.monotonic()
