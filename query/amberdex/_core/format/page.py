"""One compressed page of a table, unpacked. The latest are kept, since a request comes back to the same few."""

import struct
import sys
from functools import lru_cache

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What reading a damaged page can raise.
DAMAGE = (ValueError, IndexError, KeyError, TypeError, OverflowError, MemoryError, struct.error, zstd.ZstdError)

_LENGTH = struct.Struct("<I").unpack_from
_PAGES_KEPT = 512
_LARGEST_KEPT = 8 << 10


class Page:
    """Bare values. If they are texts, each follows its length, and the page is a sequence of them."""

    __slots__ = ("_starts", "values")

    def __init__(self, stored: bytes | memoryview) -> None:
        self.values = zstd.ZstdDecompressor().decompress(stored)
        # Of the rows, as far as they have been asked for.
        self._starts = [0]

    def __getitem__(self, row: int) -> bytes:
        starts = self._starts
        if row + 1 >= len(starts):
            starts = self._starts_through(row + 1)
        return self.values[starts[row] + 4 : starts[row + 1]]

    def texts(self, start: int, stop: int) -> list[bytes]:
        values, starts = self.values, self._starts_through(stop)
        return [values[starts[row] + 4 : starts[row + 1]] for row in range(start, stop)]

    def _starts_through(self, row: int) -> list[int]:
        values, starts = self.values, self._starts.copy()  # another thread may be reading them
        position = starts[-1]
        for _ in range(row + 1 - len(starts)):
            position += 4 + _LENGTH(values, position)[0]
            starts.append(position)
        self._starts = starts
        return starts


# By their bytes, so none can be stale, and they outlast a change of build.
_recent = lru_cache(_PAGES_KEPT)(Page)


def unpacked(stored: memoryview) -> Page:
    return _recent(stored.tobytes()) if len(stored) <= _LARGEST_KEPT else Page(stored)
