"""An index with the project that it belongs to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from amberdex._core.checkouts import checkouts_beside
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.format.notes import PROJECT_NOTE, read_note, shown
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.selection import config_file, configure, selected, with_config_noted
from amberdex_pipeline.config.settings import Home, Removed, Selection
from amberdex_pipeline.project import identity
from amberdex_pipeline.project.record import Clone, Record, UnwritableRecord, data_folder, shared_erasure, transaction


class Project:
    """It is as the record was when this was made, or at its own last change."""

    def __init__(self, index: Path, root: Path | None = None) -> None:
        """`root` is the project's checkout, for a caller that knows better than the index's place."""
        self.index = index.resolve()
        self._note = read_note(self.index, PROJECT_NOTE)
        self.root = self._root(root)
        self.checkout = identity.repository_of(self.root)
        self.main = self.checkout.main if self.checkout else self.root
        self.name = shown(self.index, self.root)
        # The project's folder in the user's data folder, once it has a record.
        self.folder: Path | None = None
        self.record = Record()
        self._find_record()
        if self._note:
            self._follow_renamed_folder()

    @property
    def shown_index(self) -> str:
        return shown(self.index, Path.cwd())

    @property
    def selection(self) -> Selection | None:
        """A build from a config makes no record, so there the index's cache has it."""
        notes = (read_note(index, PROJECT_NOTE).get("selection") for index in self.same_index_elsewhere())
        stored = self.record.indexes.get(self.name) or self._noted_selection() or next(filter(None, notes), None)
        return Selection.from_json(stored, self.root) if stored else None

    @property
    def first_name(self) -> str:
        stored = self.record.indexes.get(self.name) or self._note.get("selection") or {}
        return str(stored.get("first_name") or self.name)

    def configure(self, selection: Selection) -> Config:
        return configure(selection, self.home(), self.removed())

    def removed(self) -> Removed:
        removals = self.record.removals
        return Removed(
            tuple(self.root / removal.path for removal in removals if removal.path),
            tuple(session for removal in removals for session in removal.sessions),
            tuple(mark for removal in removals for mark in removal.marks),
            self.record.erasure + shared_erasure(),
            tuple(self.record.forgotten),
            tuple(self.record.dismissed_rules),
        )

    def home(self) -> Home:
        clone = next((clone for clone in self.record.clones if clone.path == str(self.main)), None)
        others = (folder for folder in self.record.folders if folder != str(self.main))
        aliases = tuple(sorted(folder for folder in others if not identity.is_taken(folder, self.record)))
        main = self.main if (self.main / ".git").is_dir() else self.root
        return Home(self.root, main, clone.name if clone else self.main.name, aliases, data_folder(), self.folder)

    @contextmanager
    def changing(self) -> Iterator[Record]:
        """A transaction. It makes the record if there is none."""
        here = None if self.folder else identity.clone_at(self.root)
        folder = self.folder or identity.new_folder(here or identity.clone_at(self.root))
        with transaction(folder, replace(self.record, clones=[here] if here else self.record.clones)) as record:
            self.record = record
            yield record
        self.folder = folder

    def select(self, record: Record, selection: Selection) -> None:
        """Within a transaction."""
        record.indexes[self.name] = self._stored(selection)
        if os.path.isabs(self.name):
            record.checkouts[self.name] = str(self.root)

    def take_typed(self, typed: Selection) -> None:
        """After a build with these arguments. One from a config makes no record, so that CI needs none."""
        if self.folder:
            with self.changing() as record:
                self.select(record, with_config_noted(selected(typed, self.selection)))
        elif typed.paths or not config_file(typed):
            # Without a data folder, as in some containers, the index's cache has to do.
            with suppress(UnwritableRecord), self.changing() as record:
                self.select(record, with_config_noted(selected(typed, self.selection)))

    def note_head(self) -> None:
        """By its newest commit a project is told from others that began as it did."""
        if self.folder:
            here = identity.clone_at(self.root)
            with suppress(UnwritableRecord), self.changing() as record:
                record.clones = [_seen(c, here, self.root) if c.path == here.path else c for c in record.clones]

    def is_outdated(self) -> bool:
        """Whether another command has changed what this index is to hold."""
        again = Project(self.index, self.root)
        now, before = again.record, self.record
        has_other_sources = again.folder != self.folder or now.indexes.get(self.name) != before.indexes.get(self.name)
        left_out = attrgetter("removals", "forgotten", "dismissed_rules")
        return has_other_sources or left_out(now) != left_out(before)

    def to_note(self, selection: Selection) -> dict[str, Any]:
        return {
            "record": self.folder and str(self.folder),
            "index": str(self.index),
            "root": str(self.root),
            "selection": self._stored(selection),
        }

    def note_place(self) -> None:
        if selection := self.selection:
            Cache.of(self.index).note(project=self.to_note(selection))

    def same_index_elsewhere(self) -> list[Path]:
        """In the repository's other checkouts."""
        places = (root / self.name for root in self._other_checkouts())
        return [index for index in places if index != self.index and (index / MANIFEST).exists()]

    def other_indexes(self) -> list[Path]:
        """Those of its other worktrees and clones too."""
        roots = [self.root, *self._other_checkouts()]
        for clone in self.record.clones:
            if clone.path != str(self.main) and not identity.is_taken(clone.path, self.record):
                checkout = identity.repository_at(Path(clone.path))
                roots += [Path(clone.path), *(checkouts_beside(checkout) if checkout else ())]
        places = dict.fromkeys(
            root / name for root in roots for name in (self.name, DEFAULT_FOLDER, *self.record.indexes)
        )
        return [index for index in places if index != self.index and (index / MANIFEST).exists()]

    def _stored(self, selection: Selection) -> dict[str, Any]:
        return replace(selection, first_name=self.first_name).to_json(self.root)

    def _other_checkouts(self) -> list[Path]:
        return checkouts_beside(self.checkout) if self.checkout else []

    def _noted_selection(self) -> dict[str, Any] | None:
        """Conversations come only with a record, since a copy of the folder may be another project."""
        stored: dict[str, Any] | None = self._note.get("selection")
        return stored if not stored or self._note["record"] == str(self.folder) else stored | {"stores": []}

    def _root(self, given: Path | None) -> Path:
        folder, checkout = self.index.parent, identity.repository_at(self.index.parent)
        is_in_subfolder = self.index.name == DEFAULT_FOLDER and checkout and checkout.root != folder
        if is_in_subfolder and any(
            str(folder) == own.path for _, record in identity.records() for own in record.clones
        ):
            return folder  # the project is older than the repository that was made around it
        noted = Path(self._note["root"]) if self._note.get("index") == str(self.index) else None
        if noted and not self.index.is_relative_to(noted):
            if noted.is_dir() and given in (None, noted):
                return noted
            if noted.is_dir() and self._note["selection"]["stores"]:
                raise InvalidRequest(
                    f"{self.index} has the conversations of {noted}. Run `amberdex setup --remove` there, "
                    "or give this project an index of its own."
                )
            self._note = {}  # it did not move with its project, so it says nothing of this one
            return given or _project_here(folder)
        if given:
            return given
        if self.index.name == DEFAULT_FOLDER or self._note:
            return checkout.root if checkout else folder
        if (self.index / MANIFEST).exists():
            roots = (record.checkouts.get(str(self.index)) for _, record in identity.records())
            if root := next(filter(os.path.isdir, filter(None, roots)), None):
                return Path(root)
        return checkout.root if checkout else _project_here(folder)

    def _follow_renamed_folder(self) -> None:
        """For an index that has moved within its project, with the folder that holds it."""
        old_name = shown(Path(self._note.get("index", self.index)), Path(self._note.get("root", self.root)))
        old, new = Path(old_name).parent, Path(self.name).parent
        is_renamed = self.index.name == DEFAULT_FOLDER and old != new and not (self.root / old_name).exists()
        if not (
            is_renamed
            and old.parts
            and not old.is_absolute()
            and self._note["record"] == (self.folder and str(self.folder))
        ):
            return

        def moved(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(moved, value))
            return (
                str(new / Path(value).relative_to(old))
                if isinstance(value, str) and Path(value).is_relative_to(old)
                else value
            )

        stored = self._note["selection"]
        stored |= {key: moved(stored[key]) for key in ("directory", "paths", "config", "added")}
        if self.folder and old_name in self.record.indexes:
            with self.changing() as record:
                record.indexes.pop(old_name, None)
                record.indexes[self.name] = stored
                record.removals = [
                    replace(r, name=moved(r.name), path=moved(r.path)) if r.is_path else r for r in record.removals
                ]

    def _find_record(self) -> None:
        hint = Path(folder) if (folder := self._note.get("record")) else None
        hinted = Record.read(hint) if hint else None
        if hinted and self._note["index"] == str(self.index) and str(self.main) in (c.path for c in hinted.clones):
            self.folder, self.record = hint, hinted
            return
        here = identity.clone_at(self.root)
        if not (found := identity.find_record(self.root, here, hint)):
            if hinted and hinted.removals:  # a copy of another project's folder has that one's removed files too
                self.record.removals = [replace(own, sessions=[]) for own in hinted.removals]
                with self.changing():
                    pass
            return
        self.folder, clone = found
        self.record = Record.read(self.folder) or self.record
        if not clone or clone.path != here.path:
            with self.changing() as record:
                _enter(record, here, clone)


def recorded_indexes() -> list[Path]:
    """Of all the user's projects, in each clone and worktree."""
    places = []
    for _, record in identity.records():
        for clone in record.clones:
            checkout = identity.repository_at(Path(clone.path))
            roots = (Path(clone.path), *(checkouts_beside(checkout) if checkout else ()))
            places += [root / name for root in roots for name in (DEFAULT_FOLDER, *record.indexes)]
    return [index for index in dict.fromkeys(places) if (index / MANIFEST).exists()]


def _project_here(otherwise: Path) -> Path:
    checkout = identity.repository_at(Path.cwd())
    return checkout.root if checkout else otherwise


def _seen(clone: Clone, here: Clone, root: Path) -> Clone:
    """A linked worktree's commit may be dropped with its branch."""
    is_main = str(root) == clone.path or not Path(clone.path, ".git").is_dir()
    return replace(here, name=clone.name, head=here.head if is_main else clone.head)


def _enter(record: Record, here: Clone, before: Clone | None) -> None:
    """A new clone, or one that has moved."""
    record.clones = [clone for clone in record.clones if clone.path not in (here.path, before and before.path)]
    record.clones.append(replace(here, name=before.name) if before else here)
    record.former_folders = [folder for folder in record.former_folders if folder != here.path]
    if before:
        record.former_folders = list(dict.fromkeys((*record.former_folders, before.path)))
        record.stale_folders = list(dict.fromkeys((*record.stale_folders, before.path)))

        def moved(path: str) -> str:
            return str(Path(here.path, shown(Path(path), Path(before.path))))

        record.checkouts = {index: moved(root) for index, root in record.checkouts.items()}
        record.created = {
            moved(file): made | {"paths": list(map(moved, made["paths"]))} for file, made in record.created.items()
        }
