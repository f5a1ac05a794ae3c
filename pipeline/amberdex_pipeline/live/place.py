"""Where a live index lies, and what it is built from."""

import os
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.store.locations import locations_in_the_environment
from amberdex_pipeline.config.file import nearest_config
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.opening import followed, index_to_write
from amberdex_pipeline.project.project import Project


def live_index(location: str | None) -> Path:
    """The one that is named, else the nearest in this repository, else a new one at its root."""
    location = location or next(iter(locations_in_the_environment()), None)
    if location:
        return Path(followed(location)).resolve()
    nearest, checkout = index_to_write(None).resolve(), checkout_at(Path.cwd())
    is_known = nearest.is_dir() or nearest_config(Path.cwd()) or nearest.parent != Path.cwd()
    return nearest if is_known or not checkout else checkout.root / DEFAULT_FOLDER


def first_selection(project: Project) -> Selection | None:
    """For an index that was never built, and None for any other."""
    if (project.index / MANIFEST).exists() or project.selection:
        return None
    is_beside = project.index.name == DEFAULT_FOLDER  # an agent may start its servers anywhere
    directory = project.index.parent if is_beside else Path.cwd()
    if not directory.is_dir():
        raise InvalidRequest(f"{directory} is gone. If the project has moved, run `amberdex refresh` in it.")
    if nearest_config(directory):
        return Selection(directory)
    if checkout := checkout_at(directory):
        return Selection(checkout.root)
    raise InvalidRequest(
        f"There is no index, and {directory} is in no git repository and has no amberdex.toml. "
        "Start the agent in the project, or run `amberdex build PATH` there."
    )


class MovingIndex:
    """An index's path, which stays right when its project is moved. A working directory moves with its folder."""

    def __init__(self, index: Path) -> None:
        self._index, self._from_here = index, ""
        if index.name == DEFAULT_FOLDER and index.parent.is_dir():
            if not Path.cwd().is_relative_to(index.parent):
                os.chdir(index.parent)
            self._from_here = os.path.relpath(index)

    @property
    def path(self) -> Path:
        if self._from_here and os.path.isdir(os.curdir):
            try:
                self._index = Path(os.path.abspath(self._from_here))
            except FileNotFoundError:  # the directory was deleted
                self._from_here = ""
        return self._index
