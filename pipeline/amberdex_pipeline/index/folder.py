"""An index folder open for writing: one writer at a time, files named by content, the manifest last."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._core.atomic import replace, replacing, sync_file, sync_folder
from amberdex._core.errors import InvalidRequest, UnusableIndex
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.format.manifest import (
    DATA_FOLDER,
    DATA_PATH,
    FORMAT,
    RECORDS_FOLDER,
    File,
    Guide,
    Manifest,
    SegmentEntry,
    sha256_of,
)
from amberdex._core.format.notes import read_note
from amberdex._core.store.local import FolderFiles, read_manifest
from amberdex._core.store.threads import side_by_side
from amberdex_pipeline.common.cache import INTACT_NOTE, Cache
from amberdex_pipeline.common.files import hide_from_git
from amberdex_pipeline.common.lock import Overtaken, exclusive
from amberdex_pipeline.sources.decision import NO_STAMP, Stamp

if TYPE_CHECKING:
    from amberdex._core.store.segment import Segment

WORK_FOLDER = ".amberdex-work"
_RETURN_SECONDS = 600


class IndexFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / WORK_FOLDER
        self.previous = previous_manifest(path)
        self._manifest = self.previous
        self._lock = ExitStack()
        self._intact: set[File] = set()
        self._unsynced: set[Path] = set()

    def lock(self, wait_seconds: float) -> None:
        """The scratch folder is the lock holder's."""
        self._lock.enter_context(exclusive(self.path, wait_seconds))
        self._lock.callback(shutil.rmtree, self.scratch, ignore_errors=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        hide_from_git(self.scratch)

    def unlock(self) -> None:
        self._lock.close()

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """For slow work, beside which others may write. Whoever commits meanwhile prunes this writer's files."""
        self._hide()
        self.unlock()
        yield
        self.lock(_RETURN_SECONDS)
        if previous_manifest(self.path) != self._manifest or not all(map(os.path.exists, self._unsynced)):
            raise Overtaken(self.path)

    def trust_unchanged_files(self) -> None:
        """Those that were intact and have not been written to since are not hashed again."""
        stamps = read_note(self.path, INTACT_NOTE)
        for file in self.previous.files() if self.previous else ():
            if stamps.get(file.sha256) == list(Stamp.of(self.path / file.path)):
                self._intact.add(file)

    def note_intact(self, manifest: Manifest) -> None:
        stamps = {
            file.sha256: Stamp.of(self.path / file.path).trusted() for file in manifest.files() if file in self._intact
        }
        Cache.of(self.path).note(**{INTACT_NOTE: {hash: stamp for hash, stamp in stamps.items() if stamp != NO_STAMP}})

    def has_intact(self, file: File) -> bool:
        if file not in self._intact and file.fault(self.path / file.path, thorough=True) is None:
            self._intact.add(file)
        return file in self._intact

    def open(self, entry: SegmentEntry) -> "Segment":
        """A segment of the last build or of this one, through the reader's own code."""
        # These import numpy, which a refresh that finds nothing does without.

        from amberdex._core.store.overlaid import OverlaidSegment
        from amberdex._core.store.segment import Segment

        files = FolderFiles(self.path)
        if entry.parts:
            return OverlaidSegment(entry, files, [Segment(part, files, 0) for part in entry.parts])
        return Segment(entry, files, 0)

    def adopt(self, written: Path, guide: Guide | None = None) -> File:
        """Move a finished scratch file to the name that its content gives it."""
        file = File.named_by_content(written, written.name, guide)
        if self.has_intact(file):
            written.unlink()
        else:
            (self.path / DATA_FOLDER).mkdir(exist_ok=True)
            replace(written, self.path / file.path)
            self._intact.add(file)
        self._unsynced.add(self.path / file.path)
        return file

    def copy_in(self, source: Path, suffix: str) -> File:
        if source.parent == self.path / DATA_FOLDER and self.previous:
            return next(file for file in self.previous.files() if self.path / file.path == source)
        file = File.named_by_content(source, suffix)
        if not self.has_intact(file):
            return self.adopt(Path(shutil.copyfile(source, self.scratch / suffix)))
        self._unsynced.add(self.path / file.path)  # a build that was killed may have left it
        return file

    def commit(self, manifest: Manifest) -> None:
        self._hide()
        # All at once, so that the disk serves many with one flush.
        side_by_side(sync_file, list(self._unsynced))
        if not self._manifest or self._manifest.raw != manifest.raw:
            sync_folder(self.path / DATA_FOLDER)
            with replacing(self.path / MANIFEST, via=self.scratch / MANIFEST) as stream:
                stream.write(manifest.raw)
            sync_folder(self.path)
        self._prune({file.path for file in manifest.files()})
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _hide(self) -> None:
        if self.path.resolve().name == DEFAULT_FOLDER:
            hide_from_git(self.path)

    def _prune(self, needed: set[str]) -> None:
        """Only what a build wrote: the last manifest named it, or its name is its own hash."""
        named_before = {file.path for file in self.previous.files()} if self.previous else set()
        for path in (self.path / DATA_FOLDER).glob("*"):
            name = f"{DATA_FOLDER}/{path.name}"
            if name not in needed and (ours := DATA_PATH.fullmatch(name)):
                with suppress(OSError):  # Windows keeps a file that a reader has mapped; the next build takes it
                    if name in named_before or sha256_of(path).startswith(ours[1]):
                        path.unlink()


@contextmanager
def open_for_writing(path: Path, wait_seconds: float = 0) -> Iterator[IndexFolder]:
    if holds_published_builds(path):
        raise InvalidRequest(f"{path} holds published builds, which a build would prune. Build elsewhere, and publish.")
    is_new = not path.exists()
    # A project that has moved away must not get its old folder back.
    path.mkdir(parents=path.name != DEFAULT_FOLDER, exist_ok=True)
    folder = IndexFolder(path)
    try:
        folder.lock(wait_seconds)
        folder.previous = folder._manifest = previous_manifest(path)  # as it is under the lock
        yield folder
    finally:
        folder.unlock()
        with suppress(OSError):  # only if it is empty
            if is_new:
                path.rmdir()


def holds_published_builds(path: Path) -> bool:
    return any(path.glob(f"{RECORDS_FOLDER}/*-*-*.json"))


def previous_manifest(path: Path) -> Manifest | None:
    """None if there is none, or only a damaged or outdated one of ours, which a build replaces."""
    if not (path / MANIFEST).exists():
        return None
    try:
        return read_manifest(path)
    except UnusableIndex:
        has_our_files = any(DATA_PATH.fullmatch(f"{DATA_FOLDER}/{p.name}") for p in path.glob(f"{DATA_FOLDER}/*"))
        if has_our_files or FORMAT.encode() in (path / MANIFEST).read_bytes():
            return None
        raise InvalidRequest(f"{path / MANIFEST} was not written by amberdex. Choose another folder.") from None
