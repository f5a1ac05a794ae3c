"""An index in a folder, and the interface that a remote one shares."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from amberdex._core.errors import UnusableIndex, damaged
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import MAX_MANIFEST_BYTES, File, Manifest, parse_manifest
from amberdex._core.store.checked import CheckedBlob, bytes_of, has_its_hash, is_checked_by_block, load_while_hashing

Item = TypeVar("Item")
Result = TypeVar("Result")
# What changes when a file is written or replaced.
Stamp = tuple[int, ...] | None


class Files(Protocol):
    def open(self, file: File) -> Blob:
        """The file's bytes, to be read in place."""

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """As `map`, but all at once where reading means waiting for an origin."""

    def load(self, file: File, load: Callable[[Path], Result]) -> Result:
        """For a library that needs the path of the whole file, which is hashed meanwhile."""

    def fault(self, file: File, *, thorough: bool) -> str | None:
        """What is wrong with the file at its origin: after reading every byte, or without reading any."""


class Store(Files, Protocol):
    warning: str | None

    def manifest(self, *, fresh: bool = False) -> Manifest:
        """The current manifest; the same object for as long as it has not changed."""

    def let_go_if_full(self) -> bool:
        """If its blobs hold more memory than they should, forget them. Then the caller must forget them too."""

    def has_discarded(self) -> bool:
        """Whether a damaged copy was thrown away since the last call. Then the caller must forget its blobs."""


def read_manifest(folder: Path, *, may_be_outdated: bool = False) -> Manifest:
    path = folder / MANIFEST
    try:
        with path.open("rb") as stream:
            return parse_manifest(stream.read(MAX_MANIFEST_BYTES + 1), str(path), may_be_outdated=may_be_outdated)
    except (FileNotFoundError, NotADirectoryError):
        nested = folder / DEFAULT_FOLDER
        remedy = f"Did you mean {nested}?" if nested.is_dir() else "Check the path, or run `amberdex build`."
        raise UnusableIndex(f"There is no index at {folder}: {MANIFEST} is missing. {remedy}") from None
    except OSError as error:
        raise UnusableIndex(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None


class FolderFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def open(self, file: File) -> Blob:
        try:
            data = bytes_of(file, f"{self._folder}/{file.path}")
        except OSError as error:
            raise damaged(
                self.fault(file, thorough=False) or f"{file.path} cannot be read ({error.strerror})"
            ) from None
        if is_checked_by_block(file):
            return CheckedBlob(file, data, on_damage=lambda: None)
        if not has_its_hash(file, data):
            raise damaged(f"{file.path} does not match its SHA-256")
        return Blob(file, data)

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [function(item) for item in items]

    def load(self, file: File, load: Callable[[Path], Result]) -> Result:
        if fault := self.fault(file, thorough=False):
            raise damaged(fault)
        if (loaded := load_while_hashing(file, self._folder / file.path, load)) is None:
            raise damaged(f"{file.path} does not match its SHA-256")
        return loaded

    def fault(self, file: File, *, thorough: bool) -> str | None:
        return file.fault(self._folder / file.path, thorough=thorough)


class LocalStore(FolderFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._manifest_path = str(self._folder / MANIFEST)
        self.warning: str | None = None
        self._current = (_stamp(self._manifest_path), read_manifest(self._folder))
        self._opened: dict[File, tuple[Stamp, Blob]] = {}

    def open(self, file: File) -> Blob:
        """A refresh leaves most files as they are, and what was checked of those is not hashed again."""
        stamp = _stamp(f"{self._folder}/{file.path}")
        known = self._opened.get(file)
        if known is None or known[0] != stamp:
            known = self._opened[file] = (stamp, super().open(file))
        return known[1]

    def manifest(self, *, fresh: bool = False) -> Manifest:
        stamp = _stamp(self._manifest_path)
        known_stamp, known = self._current
        if stamp == known_stamp and not fresh:
            return known
        try:
            found = read_manifest(self._folder)
        except UnusableIndex as error:
            self.warning = f"Answered from build {known.build_id}, as the manifest is unusable now: {error}"
            self._current = (None, known)
            return known
        if found.build_id != known.build_id:
            known, kept = found, set(found.files())
            self._opened = {file: opened for file, opened in self._opened.copy().items() if file in kept}
        self.warning = None
        self._current = (stamp, known)
        return known

    def let_go_if_full(self) -> bool:
        return False

    def has_discarded(self) -> bool:
        return False


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
