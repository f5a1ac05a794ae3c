"""What the builder is doing, in a file that every agent's server can read."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amberdex._core.console import note, warn
from amberdex._core.format.notes import read_note
from amberdex_pipeline.common.cache import ACTIVITY_NOTE, Cache
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.report import Report

_WRITE_EVERY_SECONDS = 0.5


class Activity(Progress):
    def __init__(self, index: Path) -> None:
        self._index = index
        self._written_at = 0.0
        self._error: str | None = None

    @property
    def has_failed(self) -> bool:
        return self._error is not None

    @contextmanager
    def counting(self, activity: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        done = 0

        def advance(more: int) -> None:
            nonlocal done
            done += more
            if time.monotonic() - self._written_at > _WRITE_EVERY_SECONDS:
                self._write(f"{activity.lower()}, {done:,} of {total:,} {unit}")

        advance(0)
        yield advance

    def succeeded(self, report: Report) -> None:
        """Agents keep a server's stderr as its log."""
        self._error = None
        self._write(None)
        for entry in report.skipped:
            note(f"skipped: {Path(entry['source'], entry['path'])}: {entry['reason']}")
        warn(report.warnings)

    def failed(self, error: Exception) -> None:
        if self._error != str(error):
            note(f"error: {error}")
        self._error = str(error)
        self._write(None)

    def _write(self, progress: str | None) -> None:
        self._written_at = time.monotonic()
        with suppress(OSError):  # a full disk is reported by the build
            Cache.of(self._index).note(activity={"progress": progress, "error": self._error})


def progress_and_error(index: Path) -> tuple[str | None, str | None]:
    record = read_note(index, ACTIVITY_NOTE)
    return record.get("progress"), record.get("error")
