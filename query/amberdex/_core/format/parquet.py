"""Ordinary parquet, written so that it can be read in place.

Every column is required and plainly encoded, so a page is bare values. pyarrow writes the file, and a directory of its
pages goes into the guide, before the footer. A reader needs that directory alone: no footer, and no parquet library.
"""

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob, append_guide
from amberdex._core.format.manifest import Guide
from amberdex._core.format.page import Page, unpacked
from amberdex._core.format.vocabulary import DIGEST_BYTES

TEXT, INT32, UINT32, INT64, DIGEST = "text", "<i4", "<u4", "<i8", f"S{DIGEST_BYTES}"
_LENGTH = struct.Struct("<I").unpack_from
# No UTF-8 text has this byte.
_SEPARATOR = b"\xff"
# A data page's header in Thrift's compact form, without statistics: its stored size and its number of rows.
_VARINT = rb"[\x80-\xff]*[\x00-\x7f]"
_PAGE_HEADER = re.compile(
    rb"\x15\x00\x15%b\x15(%b)\x2c\x15(%b)(?:\x15.){3}(?:\x1c\x00)?\x00\x00" % ((_VARINT,) * 3), re.S
)


class Storage(Enum):
    BARE = auto()
    COMPRESSED = auto()
    # Rising numbers that SQL joins by. They pack into almost nothing, and a reader works them out instead.
    FOR_SQL = auto()


class Column(NamedTuple):
    name: str
    type: str
    storage: Storage


class Schema(NamedTuple):
    """Text is always compressed. If `is_sorted`, the first column is text in byte order, and can be searched."""

    columns: tuple[Column, ...]
    page_bytes: int
    group_rows: int
    is_sorted: bool = False

    @property
    def readable(self) -> list[Column]:
        return [column for column in self.columns if column.storage is not Storage.FOR_SQL]


class TableWriter:
    """Its bytes do not depend on how the rows were batched."""

    def __init__(self, schema: Schema, path: Path) -> None:
        import pyarrow.parquet as pq

        self.path = path
        self.rows = 0
        self._schema = schema
        self._arrow_schema, options = _arrow_settings(schema)
        self._pending: list[Any] = []
        self._pending_rows = 0
        self._stream = path.open("w+b")
        self._footers: list[Any] = []
        self._writer = pq.ParquetWriter(self._stream, self._arrow_schema, metadata_collector=self._footers, **options)

    def add(self, *columns: Any) -> None:
        import pyarrow as pa

        batch = pa.RecordBatch.from_arrays(list(columns), schema=self._arrow_schema)
        self._pending.append(batch)
        self.rows += len(batch)
        self._pending_rows += len(batch)
        while self._pending_rows >= self._schema.group_rows:
            self._write_group()

    def finish(self) -> Guide:
        with self._stream as stream:
            if self._pending_rows:
                self._write_group()
            self._writer.close()
            stream.seek(-8, 2)
            footer_start = stream.seek(-8 - _LENGTH(stream.read(4))[0], 2)
            footer = stream.read()
            directory = self._directory()
            stream.truncate(footer_start)
            guide = append_guide(stream, directory)
            stream.write(footer)
        return guide

    def close(self) -> None:
        """Without `finish`, the file is of no use."""
        if not self._stream.closed:
            with suppress(OSError), self._stream:
                self._writer.close()

    def _write_group(self) -> None:
        import pyarrow as pa

        table, rows = pa.Table.from_batches(self._pending), self._schema.group_rows
        self._writer.write_table(table.slice(0, rows).combine_chunks(), row_group_size=rows)
        self._pending = table.slice(rows).to_batches() if len(table) > rows else []
        self._pending_rows = max(len(table) - rows, 0)

    def _directory(self) -> bytes:
        """64-bit numbers: for each column, its number of pages, their first rows and the row count, their offsets and
        their sizes. A sorted table then has the first text of each page.
        """
        footer, numbers, fences = self._footers[0], [], []
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        for position, column in enumerate(self._schema.columns):
            if column.storage is Storage.FOR_SQL:
                continue
            first_rows, offsets, sizes = [0], [], []
            for group in groups:
                offset, stop = group.column(position).data_page_offset, first_rows[-1] + group.num_rows
                while first_rows[-1] < stop:
                    offset, size, rows = self._page_at(offset)
                    first_rows.append(first_rows[-1] + rows)
                    offsets.append(offset)
                    sizes.append(size)
                    if self._schema.is_sorted and not position:
                        fences.append(Page(self._stream.read(size))[0])
                    offset += size
            numbers += [len(offsets), *first_rows, *offsets, *sizes]
        return struct.pack(f"<{len(numbers)}q", *numbers) + _SEPARATOR.join(fences)

    def _page_at(self, offset: int) -> tuple[int, int, int]:
        """Where the values of the page start, their size and their number. The stream is left at them."""
        self._stream.seek(offset)
        header = _PAGE_HEADER.match(self._stream.read(64))
        if not header:
            raise RuntimeError("This pyarrow writes pages that amberdex does not know. Install the one that it pins.")
        return self._stream.seek(offset + header.end()), _zigzag(header[1]), _zigzag(header[2])


class Pages:
    """One column of a table."""

    def __init__(
        self, blob: Blob, column: Column, first_rows: Sequence[int], offsets: Sequence[int], sizes: Sequence[int]
    ) -> None:
        self.first_rows = first_rows
        self.rows = first_rows[-1]
        self._data = blob.data
        self._type = column.type
        self._is_bare = column.storage is Storage.BARE
        self._width = 0 if column.type == TEXT else np.dtype(column.type).itemsize
        self._offsets = offsets
        self._sizes = sizes

    def ranges(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The bytes that hold these rows."""
        found = []
        for page in self._pages(start, stop):
            offset, end = self.range_of(page)
            if self._is_bare:
                first, width = self.first_rows[page], self._width
                offset, end = offset + max(start - first, 0) * width, min(offset + (stop - first) * width, end)
            found.append((offset, end))
        return found

    def range_of(self, page: int) -> tuple[int, int]:
        offset = self._offsets[page]
        return offset, offset + self._sizes[page]

    def numbers(self, start: int, stop: int) -> Array:
        """A view of the file, perhaps unaligned, if the rows are in one bare page."""
        width, parts = self._width, []
        for page in self._pages(start, stop):
            first = self.first_rows[page]
            parts.append(self._values(page)[max(start - first, 0) * width : (stop - first) * width])
        return np.frombuffer(parts[0] if len(parts) == 1 else b"".join(parts), self._type, stop - start)

    def number(self, row: int) -> int:
        page = bisect_right(self.first_rows, row) - 1
        start = (row - self.first_rows[page]) * self._width
        return int.from_bytes(self._values(page)[start : start + self._width], "little", signed=True)

    def texts(self, start: int, stop: int) -> list[bytes]:
        found = []
        for page in self._pages(start, stop):
            first, end = self.first_rows[page], self.first_rows[page + 1]
            found += self.page(page).texts(max(start - first, 0), min(stop, end) - first)
        return found

    def texts_at(self, rows: Sequence[int], pages: Sequence[int]) -> list[bytes]:
        """`pages` has the page of each row."""
        opened, first_rows = {page: self.page(page) for page in set(pages)}, self.first_rows
        # Rows mostly rise, and a page finds all the rows before one on the way to it.
        backwards = zip(reversed(rows), reversed(pages), strict=True)
        return [opened[page][row - first_rows[page]] for row, page in backwards][::-1]

    def row_from(self, text: bytes, page: int) -> int:
        """In a sorted column, the page's first row that is not before the text, or else the row after its last."""
        first = self.first_rows[page]
        return first + bisect_left(self.page(page), text, 0, self.first_rows[page + 1] - first)

    def page(self, page: int) -> Page:
        return unpacked(self._stored(page), self.first_rows[page + 1] - self.first_rows[page])

    def _pages(self, start: int, stop: int) -> range:
        return range(bisect_right(self.first_rows, start) - 1, bisect_left(self.first_rows, stop))

    def _values(self, page: int) -> bytes | memoryview:
        return self._stored(page) if self._is_bare else self.page(page).values

    def _stored(self, page: int) -> memoryview:
        offset = self._offsets[page]
        return self._data[offset : offset + self._sizes[page]]


class Table:
    def __init__(self, blob: Blob, schema: Schema) -> None:
        self.blob = blob
        self.columns: dict[str, Pages] = {}
        directory = blob.directory
        numbers, at = directory[: len(directory) // 8 * 8].cast("q"), 0
        for column in schema.readable:
            count = numbers[at]
            offsets, sizes, end = at + count + 2, at + 2 * count + 2, at + 3 * count + 2
            parts = numbers[at + 1 : offsets], numbers[offsets:sizes], numbers[sizes:end]
            self.columns[column.name] = Pages(blob, column, *parts)
            at = end
        self._sorted = next(iter(self.columns.values()))
        self._fence_bytes = directory[at * 8 :]
        self.rows = self._sorted.rows

    def need(self, columns: Iterable[Pages], spans: Iterable[tuple[int, int]]) -> None:
        """Check these rows of these columns, and from a remote file fetch them in one round."""
        if self.blob.is_partial:
            spans = list(spans)
            self.blob.need(found for column in columns for span in spans for found in column.ranges(*span))

    def whole(self, *names: str) -> list[Array]:
        columns = [self.columns[name] for name in names]
        self.need(columns, [(0, self.rows)])
        return [column.numbers(0, self.rows) for column in columns]

    def texts(self, rows: Sequence[int], *names: str) -> list[list[bytes]]:
        """For each column, those of these rows, which are needed in one round."""
        columns = [self.columns[name] for name in names]
        pages = [[bisect_right(column.first_rows, row) - 1 for row in rows] for column in columns]
        if self.blob.is_partial:
            self.blob.need([c.range_of(page) for c, own in zip(columns, pages, strict=True) for page in set(own)])
        return [column.texts_at(rows, own) for column, own in zip(columns, pages, strict=True)]

    def page_of(self, text: bytes) -> int:
        """In a sorted table without repeats, the one page that can have the text."""
        return max(bisect_right(self._fences, text) - 1, 0)

    def span_of(self, low: bytes, high: bytes) -> tuple[int, int]:
        """In a sorted table, the rows from the first text at or after `low` to the last before `high`."""
        if not self.rows:
            return 0, 0
        column = self._sorted
        pages = [max(bisect_left(self._fences, text) - 1, 0) for text in (low, high)]
        self.blob.need(map(column.range_of, pages))
        return column.row_from(low, pages[0]), column.row_from(high, pages[1])

    @cached_property
    def _fences(self) -> list[bytes]:
        return bytes(self._fence_bytes).split(_SEPARATOR)


def after_all_starting(prefix: bytes) -> bytes:
    return prefix + _SEPARATOR


def _zigzag(varint: bytes) -> int:
    return sum((byte & 127) << 7 * place for place, byte in enumerate(varint)) >> 1


@cache
def _arrow_settings(schema: Schema) -> tuple[Any, dict[str, Any]]:
    import pyarrow as pa

    types = {
        TEXT: pa.string(),
        INT32: pa.int32(),
        UINT32: pa.uint32(),
        INT64: pa.int64(),
        DIGEST: pa.binary(DIGEST_BYTES),
    }
    columns = schema.columns
    options = {
        "compression": {c.name: "none" if c.storage is Storage.BARE else "zstd" for c in columns},
        "column_encoding": {
            c.name: "DELTA_BINARY_PACKED" if c.storage is Storage.FOR_SQL else "PLAIN" for c in columns
        },
        "data_page_version": "1.0",
        "data_page_size": schema.page_bytes,
        "max_rows_per_page": schema.group_rows,
        # A page's size is looked at only between batches of this many rows.
        "write_batch_size": 4 if any(column.type == TEXT for column in columns) else 1 << 16,
        "use_dictionary": False,
        "write_statistics": False,
        "store_schema": False,
    }
    return pa.schema([pa.field(column.name, types[column.type], nullable=False) for column in columns]), options
