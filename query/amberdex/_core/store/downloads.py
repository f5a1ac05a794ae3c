"""The bounded folder of downloaded files. They are named by content, so processes and indexes share it."""

import hashlib
import os
import shutil
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from amberdex._core.atomic import UNFINISHED, replacing, unfinished_in
from amberdex._core.errors import UnusableIndex
from amberdex._core.format.manifest import DATA_FOLDER, DATA_PATH, File
from amberdex._core.store.cache import number_from_environment

_DEFAULT_MB = 4096
_SHARE_OF_DISK = 0.7
_ABANDONED_SECONDS = 3600
# Ends the name of a sparse file that has some blocks of the file that it is named after.
_PARTS = ".parts"


class Downloads:
    def __init__(self) -> None:
        try:
            self.folder = _cache_folder()
            (self.folder / DATA_FOLDER).mkdir(parents=True, exist_ok=True, mode=0o700)
            default = min(_DEFAULT_MB, _SHARE_OF_DISK * shutil.disk_usage(self.folder).total / (1 << 20))
        except OSError as error:
            raise _unwritable(error) from None
        self._capacity = number_from_environment("AMBERDEX_CACHE_MB", default) * (1 << 20)
        self._in_use: deque[Path] = deque(maxlen=2)
        # How much more surely fits, so that not every download has to list the folder.
        self._room = 0.0
        self._being_written = 0
        self._making_room = threading.Lock()

    def used(self, path: Path) -> Path:
        self._in_use.append(path)
        with suppress(OSError):
            os.utime(path)
        return path

    def store(self, file: File, blocks: Iterator[bytes]) -> None:
        if file.size > self._capacity:
            raise UnusableIndex(f"{file.path} is larger than the download cache. Raise AMBERDEX_CACHE_MB.")
        with self._room_for(file.size), self.writing(self.folder / file.path) as stream:
            if fault := download_fault(file, blocks, stream):
                raise UnusableIndex(f"The download is damaged: {fault}. Publish the index again.")

    def discard_if_damaged(self, file: File) -> bool:
        path = self.folder / file.path
        if not file.fault(path, thorough=True):
            return False
        try:
            path.unlink()
        except OSError:  # mostly, there is no copy
            return False
        return True

    def read_parts(self, file: File, spans: Iterable[tuple[int, int]]) -> list[bytes]:
        """Unchecked. What was never written comes back empty or as zeros."""
        spans, path = list(spans), self.folder / f"{file.path}{_PARTS}"
        try:
            with path.open("rb") as stream:
                os.utime(path)
                return [stream.read(stop - stream.seek(start)) for start, stop in spans]
        except OSError:
            return [b""] * len(spans)

    def write_parts(self, file: File, parts: list[tuple[int, bytes]]) -> None:
        """Each at its offset. More than the cache can hold is not kept, since the reader has it in memory."""
        size = sum(len(data) for _, data in parts)
        if not 0 < size <= self._capacity:
            return
        try:
            flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
            with (
                self._room_for(size),
                open(os.open(self.folder / f"{file.path}{_PARTS}", flags, 0o666), "wb") as stream,
            ):
                for offset, data in parts:
                    stream.seek(offset)
                    stream.write(data)
        except OSError as error:
            raise _unwritable(error) from None

    @contextmanager
    def writing(self, path: Path) -> Iterator[BinaryIO]:
        """The file appears whole or not at all."""
        try:
            with replacing(path, via=unfinished_in(self.folder / DATA_FOLDER), durable=False) as stream:
                yield stream
        except OSError as error:
            raise _unwritable(error) from None

    @contextmanager
    def _room_for(self, size: int) -> Iterator[None]:
        with self._making_room:
            if size > self._room:
                free = self._evict(size + self._being_written) - self._being_written
                # Other processes fill the folder too, so it is looked at again before it seems full.
                self._room = min(free, size + self._capacity / 16)
            self._room -= size
            self._being_written += size
        try:
            yield
        finally:
            with self._making_room:
                self._being_written -= size

    def _evict(self, needed: int) -> float:
        """The least recently used files go first. Returns the room that there is then."""
        held = []
        for path in (self.folder / DATA_FOLDER).glob("*"):
            with suppress(OSError):
                status = path.stat()
                if DATA_PATH.fullmatch(f"{DATA_FOLDER}/{path.name.removesuffix(_PARTS)}"):
                    on_disk = min(status.st_size, 512 * getattr(status, "st_blocks", status.st_size))
                    held.append((status.st_mtime, on_disk, path))
                elif path.suffix == UNFINISHED and status.st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()
        excess = needed + sum(size for _, size, _ in held) - self._capacity
        for _, size, path in sorted(held):
            if excess > 0 and path not in self._in_use:
                with suppress(OSError):
                    path.unlink()
                    excess -= size
        return needed - excess


def download_fault(file: File, blocks: Iterator[bytes], copy: BinaryIO | None = None) -> str | None:
    digest, size = hashlib.sha256(), 0
    for block in blocks:
        if (size := size + len(block)) > file.size:
            return f"{file.path} has more than {file.size} bytes"
        digest.update(block)
        if copy:
            copy.write(block)
    if size < file.size:
        return f"{file.path} has {size} bytes, not {file.size}"
    return None if digest.hexdigest() == file.sha256 else f"{file.path} does not match its SHA-256"


def _cache_folder() -> Path:
    if folder := os.environ.get("AMBERDEX_CACHE"):
        return Path(folder)
    if os.access(os.path.expanduser("~"), os.W_OK):  # a function has no home folder
        return user_cache_path("amberdex", appauthor=False) / "downloads"
    shared = Path(tempfile.gettempdir(), "amberdex-downloads")
    shared.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and shared.lstat().st_uid != os.getuid():  # another user could plant files
        return Path(tempfile.mkdtemp(prefix="amberdex-"))
    return shared


def _unwritable(error: OSError) -> UnusableIndex:
    return UnusableIndex(
        f"The download cache cannot be written ({error.strerror}). Set AMBERDEX_CACHE to a folder with room."
    )
