"""The lookups table: documents by their id, name, tag, path or session, and by what they link to."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.guide import Blob
from amberdex._core.format.parquet import INT32, TEXT, Column, Schema, Storage, Table, TableWriter, after_all_starting

SCHEMA = Schema(
    (Column("key", TEXT, Storage.COMPRESSED), Column("document", INT32, Storage.COMPRESSED)),
    page_bytes=4 << 10,
    group_rows=1 << 17,
    is_sorted=True,
)
# The fields of a document's record that find it. Those of the first group are compared as they are written.
EXACT_FIELDS = ("path", "location", "session", "status", "role", "language")
# A link is read forwards from the record, and backwards from here.
LINK_FIELDS = ("references", "conflicts")
FILE_FIELDS = ("edits", "reads", "mentions")
LIST_FIELDS = ("names", "tags", "supersedes", *LINK_FIELDS, *FILE_FIELDS)


class LookupsWriter:
    def __init__(self) -> None:
        self._documents: dict[str, list[int]] = {}

    def add(self, number: int, row: DocumentRow) -> None:
        for key in set(_keys(row)):
            self._documents.setdefault(key, []).append(number)

    def write(self, writer: TableWriter) -> None:
        keys = sorted(self._documents)
        documents = [self._documents[key] for key in keys]
        repeated = [key for key, own in zip(keys, documents, strict=True) for _ in own]
        writer.add(repeated, np.fromiter(chain.from_iterable(documents), np.int32, len(repeated)))


def _keys(row: DocumentRow) -> Iterator[str]:
    yield _key("id", row.id)
    for field in EXACT_FIELDS:
        if value := getattr(row, field):
            yield _key(field, value)
    for field in LIST_FIELDS:
        for value in getattr(row, field):
            yield _key(field, value)


def _key(field: str, value: str) -> str:
    return f"{field}:{value if field in EXACT_FIELDS else value.lower()}"


class Lookups(Table):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob, SCHEMA)

    def find(self, field: str, value: str) -> Array:
        """The numbers of the documents, rising."""
        key, documents = _key(field, value).encode(), self.columns["document"]
        span = self.span_of(key, key + b"\0")
        self.need([documents], [span])
        return documents.numbers(*span)

    def every(self, field: str, start: str = "", among: Array | None = None) -> tuple[list[str], Array]:
        """Each value of the field that has this start, and in parallel the document that has it.

        With a mask over the documents, the others' values are not read.
        """
        keys, documents = self.columns["key"], self.columns["document"]
        span = self._starting(field, start)
        self.need([keys, documents] if among is None else [documents], [span])
        numbers = documents.numbers(*span)
        if among is None:
            found = keys.texts(*span)
        else:
            rows = among[numbers].nonzero()[0]
            [found], numbers = self.texts((rows + span[0]).tolist(), "key"), numbers[rows]
        return [key[len(field) + 1 :].decode() for key in found], numbers

    def having(self, field: str) -> Array:
        """The documents with any value in the field, in no order. The values are not read."""
        documents, span = self.columns["document"], self._starting(field, "")
        self.need([documents], [span])
        return documents.numbers(*span)

    def _starting(self, field: str, start: str) -> tuple[int, int]:
        prefix = _key(field, start).encode()
        return self.span_of(prefix, after_all_starting(prefix))
