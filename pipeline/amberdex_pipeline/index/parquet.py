"""The four tables' schemas, and a writer whose bytes do not depend on how the rows were batched."""

from pathlib import Path
from types import TracebackType
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amberdex._format.tables import DIGEST_BYTES

_TEXTS = pa.list_(pa.string())

# The first column is the key that readers select pieces by.
SCHEMAS = {
    "documents": pa.schema(
        {
            "document": pa.int32(),
            **dict.fromkeys(("id", "kind", "title", "path"), pa.string()),
            "line": pa.int32(),
            "tags": _TEXTS,
            "status": pa.string(),
            "updated_at": pa.int64(),
            **dict.fromkeys(("session", "role", "language", "properties"), pa.string()),
            **dict.fromkeys(("names", "references", "conflicts", "excludes", "source_links"), _TEXTS),
            "verbatim": pa.bool_(),
            "traits": pa.uint8(),
            "conversation": pa.int32(),
            "thread": pa.int32(),
            "digest": pa.binary(DIGEST_BYTES),
        }
    ),
    "chunks": pa.schema(
        {
            **dict.fromkeys(("chunk", "document", "start_line", "end_line"), pa.int32()),
            "heading": pa.string(),
            "text": pa.string(),
            "digest": pa.binary(DIGEST_BYTES),
            **dict.fromkeys(("declares", "applies"), _TEXTS),
            "length": pa.int32(),
        }
    ),
    "terms": pa.schema({"bucket": pa.int32(), "term": pa.string(), "chunks": pa.int32()}),
    "postings": pa.schema(
        {
            "bucket": pa.int32(),
            "term": pa.string(),
            "chunk": pa.int32(),
            "body": pa.uint16(),
            "label": pa.uint16(),
            "marks": pa.uint8(),
            "follows": pa.uint16(),
        }
    ),
}
_GROUP_ROWS = {"documents": 8192, "chunks": 2048, "terms": 8192, "postings": 65536}
_REPETITIVE = {
    "documents": ["kind", "path", "status", "session", "role", "language", "traits"],
    "chunks": [],
    "terms": ["bucket"],
    "postings": ["bucket", "term", "body", "label", "marks"],
}


class TableWriter:
    def __init__(self, table: str, folder: Path) -> None:
        self.path = folder / f"{table}.parquet"
        self.rows = 0
        self._schema = SCHEMAS[table]
        self._group_rows = _GROUP_ROWS[table]
        self._pending = self._schema.empty_table()
        self._stream = self.path.open("wb")
        self._writer = pq.ParquetWriter(
            self._stream,
            self._schema,
            compression="zstd",
            use_dictionary=_REPETITIVE[table],
            write_statistics=self._schema.names[:1],
            store_schema=False,
        )

    def add_rows(self, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            self.add(pa.table(list(zip(*rows, strict=True)), schema=self._schema))

    def add(self, table: Any) -> None:
        self.rows += len(table)
        self._pending = pa.concat_tables([self._pending, table.cast(self._schema)])
        while len(self._pending) >= self._group_rows:
            self._write_group()

    def _write_group(self) -> None:
        self._writer.write_table(self._pending.slice(0, self._group_rows).combine_chunks())
        self._pending = self._pending.slice(self._group_rows)

    def __enter__(self) -> "TableWriter":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._stream, self._writer:
            if len(self._pending) and not error:
                self._write_group()
