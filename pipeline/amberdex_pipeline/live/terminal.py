"""`build --watch`."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from amberdex._core.console import note
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.live.watch import Watch
from amberdex_pipeline.project.project import Project

# A file that is written this soon after we have printed may be where our output goes.
_ECHO_NANOSECONDS = 250_000_000


class Write(Protocol):
    def __call__(self, project: Project, *, is_first: bool) -> Report: ...


def watch_and_tell(typed: Selection, index: Path, write: Write, tell: Callable[[Report, float], None]) -> None:
    """Until interrupted. After the first build, a failed one is reported and the last index stays."""
    build_id: str | None = None
    last_error, told_at = "", 0
    echoes: set[Path] = set()

    def update(project: Project) -> None:
        nonlocal build_id, last_error, told_at, echoes
        started, is_first = time.perf_counter(), build_id is None
        report = write(project, is_first=is_first)
        new = {path for path, written in report.changes.items() if written > told_at - _ECHO_NANOSECONDS}
        is_echo = bool(new) and all(report.changes[path] < told_at + _ECHO_NANOSECONDS for path in new)
        is_news = report.build_id != build_id and not (is_echo and new == echoes)
        build_id, echoes = report.build_id, new if is_echo else set()
        if is_news or last_error or report.skipped or report.warnings:
            tell(report, time.perf_counter() - started)
            if is_first:
                note("Watching for changes. Ctrl-C ends.")
            last_error, told_at = "", time.time_ns()

    def fail(error: Exception) -> None:
        nonlocal last_error
        if build_id is None:
            raise error
        if str(error) != last_error:
            note(f"error: {error}")
        last_error = str(error)

    with suppress(KeyboardInterrupt):
        Watch(index, lambda project: None if build_id and project.selection else typed).run(update, fail)
