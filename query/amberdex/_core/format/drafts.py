"""The drafts table: the chunks whose vectors are still drafts. Only a segment that has some has this table."""

from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob
from amberdex._core.format.parquet import INT32, Column, Schema, Storage, Table, TableWriter

SCHEMA = Schema((Column("chunk", INT32, Storage.COMPRESSED),), page_bytes=1 << 20, group_rows=1 << 20)


def write_drafts(writer: TableWriter, chunks: Array) -> None:
    writer.add(chunks.astype(INT32))


def read_drafts(blob: Blob) -> Array:
    return Table(blob, SCHEMA).whole("chunk")[0]
