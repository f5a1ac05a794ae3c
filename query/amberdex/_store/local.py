"""An index in a folder, and the interface that a remote one shares."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from amberdex._errors import UnusableIndex, damaged
from amberdex._format.guide import Blob
from amberdex._format.manifest import (
    DEFAULT_FOLDER,
    MANIFEST,
    MAX_MANIFEST_BYTES,
    File,
    Manifest,
    parse_manifest,
)
from amberdex._store.mapping import mapped

# Hashing more than this at first use would show in the cold start. `verify` hashes everything.
HASHED_AT_FIRST_USE = 2 << 20
# A smaller file is quicker to read than to map.
_MAPPED_FROM = 64 << 10

Item = TypeVar("Item")
Result = TypeVar("Result")


class Files(Protocol):
    def open(self, file: File) -> Blob:
        """The file's bytes, to be read in place."""

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """As `map`, but all at once where reading means waiting for an origin."""

    def path(self, file: File) -> Path:
        """A checked local copy of the whole file, for a library that needs a path."""

    def fault(self, file: File, *, thorough: bool) -> str | None:
        """What is wrong with the file at its origin: after reading every byte, or without reading any."""


class Store(Files, Protocol):
    warning: str | None

    def manifest(self, *, fresh: bool = False) -> Manifest:
        """The current manifest; the same object for as long as it has not changed."""

    def let_go_if_full(self) -> bool:
        """If its blobs hold more memory than they should, forget them. Then the caller must forget them too."""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        with path.open("rb") as stream:
            return parse_manifest(stream.read(MAX_MANIFEST_BYTES + 1), str(path))
    except (FileNotFoundError, NotADirectoryError):
        nested = folder / DEFAULT_FOLDER
        remedy = f"Did you mean {nested}?" if nested.is_dir() else "Check the path, or run `amberdex build`."
        raise UnusableIndex(f"There is no index at {folder}: {MANIFEST} is missing. {remedy}") from None
    except OSError as error:
        raise UnusableIndex(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None


def read_in_place(file: File, path: str | Path) -> Blob:
    with open(path, "rb", buffering=0) as stream:
        if (size := os.fstat(stream.fileno()).st_size) != file.size:
            raise damaged(f"{file.path} has {size} bytes, not {file.size}")
        return Blob(file, memoryview(stream.read()) if size < _MAPPED_FROM else mapped(stream.fileno(), size))


class FolderFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._hashed: set[str] = set()

    def open(self, file: File) -> Blob:
        try:
            blob = read_in_place(file, f"{self._folder}/{file.path}")
        except OSError as error:
            raise damaged(
                self.fault(file, thorough=False) or f"{file.path} cannot be read ({error.strerror})"
            ) from None
        if file.size <= HASHED_AT_FIRST_USE and hashlib.sha256(blob.data).hexdigest() != file.sha256:
            raise damaged(f"{file.path} does not match its SHA-256")
        return blob

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [function(item) for item in items]

    def path(self, file: File) -> Path:
        path = self._folder / file.path
        thorough = file.size <= HASHED_AT_FIRST_USE and file.path not in self._hashed
        if fault := file.fault(path, thorough=thorough):
            raise damaged(fault)
        self._hashed.add(file.path)
        return path

    def fault(self, file: File, *, thorough: bool) -> str | None:
        return file.fault(self._folder / file.path, thorough=thorough)


class LocalStore(FolderFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._manifest_path = str(self._folder / MANIFEST)
        self.warning: str | None = None
        self._current = (self._stamp(), read_manifest(self._folder))

    def manifest(self, *, fresh: bool = False) -> Manifest:
        stamp = self._stamp()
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
            known, self._hashed = found, set()
        self.warning = None
        self._current = (stamp, known)
        return known

    def let_go_if_full(self) -> bool:
        return False

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._manifest_path)
        except OSError:
            return ()
        return (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
