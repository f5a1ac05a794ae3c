"""The project that a memory is for: its folders, its lock and its index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from amberdex._core.atomic import replacing, sync_folder
from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.notes import read_local_state
from amberdex_pipeline.build.updating import config_of, update
from amberdex_pipeline.common.lock import exclusive
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.memories.holdings import Holdings
from amberdex_pipeline.memories.memory import Reach
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources import memory_folders

_WAIT_SECONDS = 120


class Site:
    def __init__(self, project: Project, options: Options | None = None, first: Selection | None = None) -> None:
        """`first` is what an index that was never built is to hold. Without it, none is built."""
        self.project, self._first = project, first
        self._options = replace(options or Options(), finishes=False, wait_seconds=_WAIT_SECONDS)
        self._has_sources = bool(first or project.selection or (project.index / MANIFEST).exists())

    @cached_property
    def config(self) -> Config:
        if self._has_sources:
            return config_of(self.project, self._first)
        return Config(home=self.project.home(), removed=self.project.removed())

    @cached_property
    def holdings(self) -> Holdings:
        config = self.config if self._has_sources else self.project.configure(Selection(self.project.root))
        return Holdings(self.project, config if self._is_a_project else replace(config, sources=()))

    @cached_property
    def scope_here(self) -> str | None:
        state = read_local_state(self.project.index)
        return state and state.home(Path.cwd())

    @property
    def has_several_scopes(self) -> bool:
        state = read_local_state(self.project.index)
        inside = (s for s in (state.sources if state else ()) if s.path.is_relative_to(self.project.root))
        return len({source.scope for source in inside}) > 1

    @property
    def _is_a_project(self) -> bool:
        return bool(self._has_sources or self.project.checkout)

    def folders(self) -> dict[Reach, Path]:
        """Those that there can be yet."""
        home = self.project.home()
        found: dict[Reach, Path | None] = {
            "shared": memory_folders.shared_folder(home.root),
            "personal": memory_folders.personal_folder(home),
            "global": memory_folders.global_folder(home),
        }
        return {reach: folder for reach, folder in found.items() if folder}

    def reach_of(self, file: Path) -> Reach | None:
        return next((reach for reach, folder in self.folders().items() if file.is_relative_to(folder)), None)

    def made_folder(self, reach: Reach) -> Path:
        if reach != "global" and not self._is_a_project:
            raise InvalidRequest(
                f"{self.project.root} is in no repository and has no index. Run this in the project, or give --global."
            )
        if reach == "personal" and not self.project.folder:
            with self.project.changing():
                pass
        if not (folder := self.folders().get(reach)):
            raise InvalidRequest(
                f"{memory_folders.SHARED} is or lies in a symbolic link, which is not followed. Make it a folder."
            )
        if gone := next((path for path in self.project.removed().paths if folder.is_relative_to(path)), None):
            raise InvalidRequest(f"{gone} was taken out by `amberdex remove`. `amberdex add` takes that back.")
        with writing_to(folder):
            for own in (folder.parent, folder):
                own.mkdir(0o777 if reach == "shared" else 0o700, parents=True, exist_ok=True)
        return folder

    def write(self, path: Path, content: bytes) -> None:
        mode = 0o666 if self.reach_of(path) == "shared" else 0o600
        with writing_to(path.parent):
            with replacing(path, mode=path.stat().st_mode & 0o777 if path.exists() else mode) as stream:
                stream.write(content)
            sync_folder(path.parent)

    def refresh(self) -> list[str]:
        """Returns what kept the index behind. The change is saved all the same."""
        if not self._has_sources:
            return ["There is no index here yet, so no search finds it. Run `amberdex setup` in the project."]
        try:
            update(Project(self.project.index, self.project.root), self._options, self._first)
        except AmberdexError as error:
            return [f"The change is saved, but the index could not be refreshed. {error}"]
        return []


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """So that two agents who save the same memory at once make one file."""
    with writing_to(folder), exclusive(folder, _WAIT_SECONDS):
        yield


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write to {folder} ({error.strerror or error}). Check the free space and the permissions."
        ) from error
