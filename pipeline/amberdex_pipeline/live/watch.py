"""When to bring an index up to date: once its sources have changed, and again after that has failed."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import watchfiles

from amberdex._core.console import note
from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex_pipeline.build.updating import config_of
from amberdex_pipeline.common.lock import Busy
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.file import CONFIG_FILE
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.opening import open_project
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.record import RECORD_FILE
from amberdex_pipeline.sources import memory_folders
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.git import head_log
from amberdex_pipeline.sources.surveyor import WALK_ANYWAY_SECONDS, Surveyor

_QUIET_MILLISECONDS = 25
_TICK_MILLISECONDS = 300
_WITHOUT_EVENTS_SECONDS = 2
# Of all that git writes, only these and the checkpoints' refs decide what a build takes.
_GIT_FILES = ("index", "exclude", "HEAD")

# A file that is written this soon after we have printed may be where our output goes.
_ECHO_NANOSECONDS = 250_000_000


class Moved(InvalidRequest):
    pass


class Watch:
    def __init__(
        self, index: Path, typed: Callable[[Project], Selection | None], surveyor: Surveyor | None = None
    ) -> None:
        """The sources are those of the project's record, whoever changes it, with what is `typed` on top.

        The updates' `surveyor` hears of each path that is written.
        """
        self._surveyor = surveyor or Surveyor()
        self._index = index.resolve()
        self._typed = typed
        self._roots: set[Path] = set()
        self._has_lost_a_root = False
        self._record: Path | None = None

    def run(
        self,
        update: Callable[[Project], None],
        fail: Callable[[AmberdexError | OSError], None],
        is_called_for: Callable[[], bool] = bool,
    ) -> None:
        """Until interrupted, or the project moves. `is_called_for` may ask for an update though no file has changed."""
        is_due, beside = True, _identity(self._index.parent)
        while True:
            try:
                self._roots = self._roots_of(open_project(self._index))
            except AmberdexError:  # the update says why
                self._roots |= {self._index.parent / CONFIG_FILE}
            watched, self._has_lost_a_root = self._identities(), False
            for has_changed in self._ticks():
                if self._index.name == DEFAULT_FOLDER and _identity(self._index.parent) != beside:
                    raise Moved(f"{self._index.parent} was moved or deleted. Start again where it is now.")
                # A watch stays with a folder that was moved or deleted, and a new folder may get the same inode.
                if self._has_lost_a_root or self._identities() != watched:
                    is_due = True
                    break
                # It is asked on every tick, since asking also does the caller's work between updates.
                if not (is_called_for() or is_due or has_changed):
                    continue
                is_due = False
                try:
                    project = open_project(self._index)
                    if self._roots_of(project) != self._roots:
                        is_due = True
                        break
                    update(project)
                except Busy:
                    is_due = True
                except (AmberdexError, OSError) as error:
                    fail(error)

    def _roots_of(self, project: Project) -> set[Path]:
        self._record = project.folder and project.folder / RECORD_FILE
        return _roots(config_of(project, self._typed(project)))

    def _identities(self) -> list[tuple[int, int] | None]:
        return [_identity(_folder_of(root)) for root in sorted(self._roots)]

    def _ticks(self) -> Iterator[bool]:
        """Whether anything may have changed. The first comes with the watch in place, so nothing slips past."""
        looked, state = time.monotonic(), self._state_stamp()
        for has_changed in self._events():
            if state != (state := self._state_stamp()):
                has_changed = has_changed or self._has_other_roots()
            if time.monotonic() - looked > WALK_ANYWAY_SECONDS:
                self._surveyor.forget()
                has_changed = True
            if has_changed:
                looked = time.monotonic()
            yield has_changed

    def _events(self) -> Iterator[bool]:
        folders = {folder for folder in map(_folder_of, self._roots) if folder.is_dir()}
        self._surveyor.forget()
        # The system may refuse, as when a tree has more folders than it will watch.
        with suppress(OSError, RuntimeError):
            for changes in self._batches(folders) if folders else ():
                self._surveyor.hear_of(Path(name) for _, name in changes)
                yield bool(changes)
        while True:
            self._surveyor.forget()
            yield True
            time.sleep(_WITHOUT_EVENTS_SECONDS)

    def _batches(self, folders: set[Path]) -> Iterator[set[tuple[watchfiles.Change, str]]]:
        return watchfiles.watch(
            *folders,
            watch_filter=self._matters,
            step=_QUIET_MILLISECONDS,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )

    def _matters(self, change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        self._has_lost_a_root |= change is watchfiles.Change.deleted and path in self._roots
        if path.is_relative_to(self._index) or self._index.is_relative_to(path):
            return False
        if ".git" in path.parts and path.name not in _GIT_FILES and "checkpoints" not in path.parts[-3:]:
            return False
        return any(path.is_relative_to(root) for root in self._roots)

    def _state_stamp(self) -> tuple[Stamp, ...]:
        return tuple(Stamp.of(path) for path in (self._index / MANIFEST, self._record) if path)

    def _has_other_roots(self) -> bool:
        """Or no index, as after `git clean`."""
        try:
            return not (self._index / MANIFEST).exists() or self._roots_of(Project(self._index)) != self._roots
        except AmberdexError:
            return True


def _roots(config: Config) -> set[Path]:
    # The repository of a subfolder or of a worktree lies outside the source.
    logs = (head_log(source) for source in config.sources if source.commits and not (source.path / ".git").is_dir())
    memories = memory_folders.every_folder(config.home) if config.home else ()
    paths = (*(source.path for source in config.sources), config.file, *logs, *memories)
    return {path.resolve() for path in paths if path}


def _folder_of(root: Path) -> Path:
    """A file is watched through its folder, since editors replace files."""
    return root.parent if root.is_file() else root


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Write(Protocol):
    def __call__(self, project: Project, *, is_first: bool) -> Report: ...


def watch_and_tell(
    typed: Selection, index: Path, write: Write, tell: Callable[[Report, float], None], surveyor: Surveyor
) -> None:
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
        Watch(index, lambda project: None if build_id and project.selection else typed, surveyor).run(update, fail)
