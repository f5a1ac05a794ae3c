"""Files on this machine, checked against the manifest before any of their bytes is believed."""

import hashlib
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from amberdex._core.errors import damaged
from amberdex._core.format.guide import BLOCK_BYTES, CHECKSUM_BYTES, Blob, block_count, checksum, guide_hash
from amberdex._core.format.manifest import File
from amberdex._core.store.threads import Task

if TYPE_CHECKING:
    from amberdex._core.format.array import Array

Loaded = TypeVar("Loaded")

# Hashing more than this at once would show in the cold start.
_HASHED_WHOLE_UP_TO = 2 << 20
# A smaller file is quicker to read than to map.
_MAPPED_FROM = 64 << 10

_mappings: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class CheckedBlob(Blob):
    """Each block is hashed once, when it is first needed."""

    is_partial = True

    def __init__(self, file: File, data: memoryview, on_damage: Callable[[], None]) -> None:
        assert file.guide
        super().__init__(file, data)
        self._on_damage = on_damage
        self._checksums = data[file.guide.offset : file.guide.offset + file.guide.size]
        self._body = data[: file.guide.offset]
        self._unchecked = bytearray(b"\1" * block_count(file.guide))
        if guide_hash(self._checksums) != file.guide.hash:
            self._fail()

    def need(self, ranges: Iterable[tuple[int, int]]) -> None:
        for start, stop in ranges:
            number, end = start // BLOCK_BYTES, -(-stop // BLOCK_BYTES)
            while (number := self._unchecked.find(1, number, end)) >= 0:
                self._check(number)

    def need_rows(self, starts: "Array", size: int) -> None:
        """A search reads thousands of vectors, so those that were checked are sifted out without a loop."""
        import numpy as np

        if size <= BLOCK_BYTES:
            unchecked = np.frombuffer(self._unchecked, np.bool_)
            starts = starts[unchecked[starts // BLOCK_BYTES] | unchecked[(starts + size - 1) // BLOCK_BYTES]]
        super().need_rows(starts, size)

    def _check(self, number: int) -> None:
        block = self._body[number * BLOCK_BYTES : (number + 1) * BLOCK_BYTES]
        if checksum(block) != self._checksums[number * CHECKSUM_BYTES : (number + 1) * CHECKSUM_BYTES]:
            self._fail()
        self._unchecked[number] = 0
        self.is_partial = 1 in self._unchecked

    def _fail(self) -> NoReturn:
        self._on_damage()
        raise damaged(f"{self.file.path} does not match its checksums")


def is_checked_by_block(file: File) -> bool:
    return file.size > _HASHED_WHOLE_UP_TO


def bytes_of(file: File, path: str | Path) -> memoryview:
    """Only their number is checked."""
    with open(path, "rb", buffering=0) as stream:
        if (size := os.fstat(stream.fileno()).st_size) != file.size:
            raise damaged(f"{file.path} has {size} bytes, not {file.size}")
        if size < _MAPPED_FROM:
            return memoryview(stream.read())
        data = _mapped(stream.fileno(), size)
    _mappings[id(data.obj)] = data.obj
    return data


def has_its_hash(file: File, data: memoryview) -> bool:
    """In one call, since after each piece a thread would wait for Python's lock again."""
    return hashlib.sha256(data).hexdigest() == file.sha256


def load_while_hashing(file: File, path: Path, load: Callable[[Path], Loaded]) -> Loaded | None:
    """None if the file is damaged, whatever `load` made of it."""
    hashing = Task(lambda: has_its_hash(file, bytes_of(file, path)))
    try:
        loaded = load(path)
    except Exception:  # onnxruntime and tokenizers raise bare Exception subclasses
        if hashing.result():
            raise
        return None
    return loaded if hashing.result() else None


def release_mapped_pages() -> None:
    """They stay in the system's cache until it needs the room, and come back when they are read."""
    if sys.platform != "linux":
        return
    import ctypes

    for reference in _mappings.valuerefs():
        if isinstance(memory := reference(), mmap.mmap):
            memory.madvise(mmap.MADV_DONTNEED)
        elif memory is not None:
            _libc().madvise(memory, ctypes.c_size_t(len(memory)), mmap.MADV_DONTNEED)


def _mapped(descriptor: int, size: int) -> memoryview:
    """The mapping holds no descriptor, of which a search over many scopes would run out."""
    if sys.platform == "win32":
        return memoryview(mmap.mmap(descriptor, size, access=mmap.ACCESS_READ))
    if sys.version_info >= (3, 13):
        return memoryview(mmap.mmap(descriptor, size, access=mmap.ACCESS_READ, trackfd=False))
    return _mapped_by_libc(descriptor, size)


def _mapped_by_libc(descriptor: int, size: int) -> memoryview:
    import ctypes

    library = _libc()
    address = library.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
    if address == ctypes.c_void_p(-1).value:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    memory = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(memory, library.munmap, address, size).atexit = False
    return memoryview(memory).cast("B").toreadonly()


@cache
def _libc() -> Any:
    import ctypes

    library = ctypes.CDLL(None, use_errno=True)
    library.mmap.restype = ctypes.c_void_p
    library.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    library.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return library
