"""Which team index the user has accepted for a project, and whether an index is read with the copy of it.

Anyone who can commit can name one, so only `setup` accepts it, and that is noted outside the repository.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import Manifest
from amberdex._core.format.notes import TEAM_NOTE, read_note
from amberdex._core.store.clones import joint_names
from amberdex._core.store.local import read_manifest
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.project.project import Project

_FOLDER = "team"


def accepted_copy(project: Project, location: str | None) -> Path | None:
    """The folder for the copy. That it exists is the record of the user's acceptance."""
    folder = _folder_for(project, location) if location else None
    return folder if folder and folder.is_dir() else None


def fetched_copies(project: Project) -> list[Path]:
    return [path.parent for path in project.folder.glob(f"{_FOLDER}/*/{MANIFEST}")] if project.folder else []


def accept(project: Project, location: str | None) -> None:
    """In place of any earlier one."""
    if not project.folder:
        return
    folder = _folder_for(project, location) if location else None
    for earlier in (project.folder / _FOLDER).glob("*"):
        if earlier != folder:
            shutil.rmtree(earlier, ignore_errors=True)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)


def note_team(project: Project, location: str | None, own: Manifest) -> None:
    """A copy for another model, stemmer or repository is not read, as it would spoil the index's own answers."""
    note = {}
    if folder := accepted_copy(project, location):
        with suppress(UnusableIndex):
            copy = read_manifest(folder)
            is_of_own = set(joint_names({0: own, 1: copy}).values()) <= own.by_scope.keys()
            if is_of_own and (copy.stemmer, copy.model) == (own.stemmer, own.model):
                note = {"copy": str(folder)}
    if note != read_note(project.index, TEAM_NOTE):
        Cache.of(project.index).note(**{TEAM_NOTE: note})


def shown(location: str) -> str:
    """A URL's query may be a signature."""
    return location.partition("?")[0]


def _folder_for(project: Project, location: str) -> Path | None:
    name = hashlib.sha256(os.fsencode(shown(location))).hexdigest()[:32]
    return project.folder and project.folder / _FOLDER / name
