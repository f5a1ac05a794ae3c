"""One compressed page of a table, unpacked. The latest are kept, since a request comes back to the same few."""

import struct
import sys
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What reading a damaged page can raise.
DAMAGE = (ValueError, IndexError, KeyError, TypeError, OverflowError, MemoryError, struct.error, zstd.ZstdError)

_LENGTH = struct.Struct("<I").unpack_from
_LARGEST_KEPT = 8 << 10
_MANY_ROWS = 32


class Page:
    """Bare values. If they are texts, each follows its length, and the page is a sequence of them."""

    __slots__ = ("_starts", "values")

    def __init__(self, stored: bytes | memoryview) -> None:
        self.values = zstd.ZstdDecompressor().decompress(stored)
        # Of the rows, as far as they have been asked for.
        self._starts: Sequence[int] = (0,)

    def __getitem__(self, row: int) -> bytes:
        starts = self._starts
        if row + 1 >= len(starts):
            starts = self._starts_through(row + 1)
        return self.values[starts[row] + 4 : starts[row + 1]]

    def texts(self, start: int, stop: int) -> list[bytes]:
        values, starts = self.values, self._starts_through(stop)
        return [values[starts[row] + 4 : starts[row + 1]] for row in range(start, stop)]

    def _starts_through(self, row: int) -> Sequence[int]:
        values, known = self.values, self._starts
        at = known[-1]
        further = [at := at + 4 + _LENGTH(values, at)[0] for _ in range(row + 1 - len(known))]
        # Not in place, as another thread may be at it too.
        starts = self._starts = np.array([*known, *further], np.uint32).data
        return starts


# By their bytes, so none can be stale, and they outlast a change of build. A page of many short rows is wanted again
# far sooner than one of a few texts, so those must not push it out.
_of_few_rows, _of_many_rows = lru_cache(256)(Page), lru_cache(1536)(Page)


def unpacked(stored: memoryview, rows: int) -> Page:
    if len(stored) > _LARGEST_KEPT:
        return Page(stored)
    return (_of_many_rows if rows >= _MANY_ROWS else _of_few_rows)(stored.tobytes())
