"""Which index a command means, made ready: carried over from an earlier release, and followed to where it has moved.

Every command comes here first, so nothing more is imported unless there is work to do.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.format.notes import LOCAL_FOLDER, PROJECT_NOTE, read_note
from amberdex._core.store.locations import locations_in_the_environment, nearest_index

if TYPE_CHECKING:
    from amberdex_pipeline.project.project import Project

_WAIT_SECONDS = 120


def open_project(index: Path, root: Path | None = None) -> "Project":
    from amberdex_pipeline.project.project import Project

    project = Project(index, root)
    if _has_old_state(index):
        from amberdex_pipeline.build.carrying_over import carry_over

        carry_over(project)
    if project.record.stale_folders:
        from amberdex_pipeline.setup.applying import rewire

        rewire(project)
    return project


def index_to_write(location: str | None, config: Path | None = None) -> Path:
    """The one that is named, else where `search` will look. It need not exist."""
    from amberdex_pipeline.config.file import nearest_config
    from amberdex_pipeline.project.project import Project

    if location and "://" in location:
        raise InvalidRequest(
            "The index is a URL. Refresh the folder that it was built in, then run `amberdex publish`."
        )
    if (location := location or next(iter(locations_in_the_environment()), None)) and "://" not in location:
        return Path(location)
    here = Path.cwd()
    folders, nearest, config = (here, *here.parents), nearest_index(here), config or nearest_config(here)
    checkout = checkout_at(here)
    if checkout and checkout.root != checkout.main and config and not config.is_relative_to(checkout.root):
        config = None  # the main checkout's, around this worktree
    places = [
        index for index in (nearest, config and config.parent / DEFAULT_FOLDER) if index and index.parent in folders
    ]
    if checkout and not any(index.is_relative_to(checkout.root) for index in places):
        # `git clean` takes the index, and leaves the record.
        recorded = (checkout.root / name for name in Project(checkout.root / DEFAULT_FOLDER).record.indexes)
        places += [index for index in recorded if index.name == DEFAULT_FOLDER and index.parent in folders]
    return max(places, key=lambda index: len(index.parts), default=here / DEFAULT_FOLDER)


def followed(location: str) -> str:
    """For the index that an agent's entry names: that of the checkout which the agent is in, wherever it is now."""
    index, here = Path(location), checkout_at(Path.cwd())
    if "://" in location or index.name != DEFAULT_FOLDER or not index.is_absolute():
        return location
    named = checkout_at(index.parent) if index.parent.is_dir() else None
    if here and named and here.shared == named.shared:
        return str(here.root / index.relative_to(named.root))
    own = nearest_index(Path.cwd()) or (here and here.root / DEFAULT_FOLDER)
    if own and own != index:
        with suppress(AmberdexError):
            project = open_project(own)
            if old := next((folder for folder in project.record.former_folders if index.is_relative_to(folder)), None):
                return str(project.root / index.relative_to(old))
    return location if index.parent.is_dir() else _moved_to(index)


def prepare(locations: list[str], *, is_agent_s: bool) -> list[str]:
    """For a command that only reads. A new worktree gets its index here, as it would otherwise have no answers."""
    if is_agent_s and locations:
        locations = [followed(locations[0]), *locations[1:]]
    named = locations or locations_in_the_environment()
    index = Path(named[0]) if named else nearest_index(Path.cwd())
    if not index or (named and "://" in named[0]):
        return locations
    if not (index / MANIFEST).exists():
        if is_agent_s or not named:
            _build_for_worktree(index)
    elif _has_old_state(index) or _has_moved(index):
        with suppress(AmberdexError, OSError):  # the index answers all the same, and a refresh says what is wrong
            open_project(index).note_place()
    return locations


def _build_for_worktree(index: Path) -> None:
    from amberdex_pipeline.build.updating import update
    from amberdex_pipeline.common.workers import cores
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.project.project import Project

    if others := Project(index).same_index_elsewhere():
        open_project(others[0])
        update(open_project(index), Options(workers=cores(), draft=True, finishes=False, wait_seconds=_WAIT_SECONDS))


def _moved_to(index: Path) -> str:
    from amberdex_pipeline.project.identity import records

    for _, record in records():
        if old := next((folder for folder in record.former_folders if index.is_relative_to(folder)), None):
            places = (Path(clone.path, index.relative_to(old)) for clone in reversed(record.clones))
            return str(next(filter(Path.is_dir, places), index))
    return str(index)


def _has_old_state(index: Path) -> bool:
    return os.path.exists(index / LOCAL_FOLDER / "state.json") or os.path.isdir(index / "history/sessions")


def _has_moved(index: Path) -> bool:
    note = read_note(index, PROJECT_NOTE)
    return index.name == DEFAULT_FOLDER and bool(note.get("record")) and note["index"] != str(index.resolve())
