"""A file's guide: a checksum for each block of the bytes before it, and then the directory of a table's pages.

The manifest has the guide's own hash, so any block can be fetched and checked alone. Parquet and FAISS pass over it.
"""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

from amberdex._core.format.manifest import File, Guide

if TYPE_CHECKING:
    from amberdex._core.format.array import Array

BLOCK_BYTES = 16 << 10
CHECKSUM_BYTES = 8


def append_guide(stream: BinaryIO, directory: bytes = b"") -> Guide:
    """Of everything that the stream holds so far."""
    stream.seek(0)
    content = b"".join(map(checksum, iter(lambda: stream.read(BLOCK_BYTES), b""))) + directory
    offset = stream.tell()
    stream.write(content)
    return Guide(offset, len(content), guide_hash(content))


def checksum(block: bytes | memoryview) -> bytes:
    return hashlib.sha256(block).digest()[:CHECKSUM_BYTES]


def guide_hash(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def block_count(guide: Guide) -> int:
    """The last block ends where the guide starts."""
    return -(-guide.offset // BLOCK_BYTES)


class Blob:
    """A file's bytes, where they lie. If it `is_partial`, all but the guide's may be read only after `need`."""

    is_partial = False

    def __init__(self, file: File, data: memoryview) -> None:
        self.file = file
        self.data = data

    def need(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Make these [start, stop) ranges readable, all in one round."""

    def need_rows(self, starts: "Array", size: int) -> None:
        self.need((start, start + size) for start in starts.tolist())

    @property
    def body_size(self) -> int:
        assert self.file.guide
        return self.file.guide.offset

    @property
    def directory(self) -> memoryview:
        guide = self.file.guide
        assert guide
        return self.data[guide.offset + block_count(guide) * CHECKSUM_BYTES : guide.offset + guide.size]
