"""The documents table: a record of each document, and the few numbers that ranking needs of them all."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob
from amberdex._core.format.parquet import DIGEST, INT32, INT64, TEXT, Column, Schema, Storage, Table, TableWriter
from amberdex._core.format.vocabulary import DIGEST_BYTES, KINDS, UNDATED

SCHEMA = Schema(
    (
        Column("document", INT32, Storage.FOR_SQL),
        Column("id", TEXT, Storage.COMPRESSED),
        Column("record", TEXT, Storage.COMPRESSED),
        Column("chunks", INT32, Storage.COMPRESSED),
        Column("kind", INT32, Storage.COMPRESSED),
        Column("traits", INT32, Storage.COMPRESSED),
        Column("updated_at", INT64, Storage.COMPRESSED),
        Column("labels", TEXT, Storage.COMPRESSED),
        Column("digest", DIGEST, Storage.BARE),
    ),
    page_bytes=4 << 10,
    group_rows=1 << 16,
)
_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_DECODE = json.JSONDecoder().raw_decode


class DocumentRow(NamedTuple):
    id: str
    kind: str
    title: str | None = None
    path: str | None = None
    line: int | None = None
    tags: Sequence[str] = ()
    status: str | None = None
    updated_at: int | None = None
    session: str | None = None
    role: str | None = None
    language: str | None = None
    properties: str | None = None
    # What else a link may call it, in lower case.
    names: Sequence[str] = ()
    references: Sequence[str] = ()
    conflicts: Sequence[str] = ()
    excludes: Sequence[str] = ()
    source_links: Sequence[str] = ()
    verbatim: bool = False
    # Its file's path in its repository, where that is not `path`. Such paths are what `edits` and `reads` hold.
    location: str | None = None
    # The files that a commit changed, or an agent after this request, each with the marks of the lines written.
    edits: Mapping[str, str] = {}
    reads: Sequence[str] = ()
    # The paths and file names in the text of a memory or a note, as written.
    mentions: Sequence[str] = ()
    # Stored with the labels, as a deployed reader refuses a record with a field that it does not know.
    supersedes: Sequence[str] = ()


class DocumentFacts(NamedTuple):
    """Parallel arrays, one value for each document."""

    chunks: Array
    kind: Array
    traits: Array
    updated_at: Array


class Labels(NamedTuple):
    """What a build needs besides the record to count the document's words again."""

    # Otherwise the record's title is its conversation's.
    has_own_title: bool
    named_by_path: bool
    aliases: list[str]


class NewDocument(NamedTuple):
    row: DocumentRow
    labels: Labels
    chunks: int
    traits: int
    digest: bytes


def write_documents(writer: TableWriter, documents: Sequence[NewDocument]) -> None:
    rows = [document.row for document in documents]
    writer.add(
        np.arange(writer.rows, writer.rows + len(rows), dtype=np.int32),
        [row.id for row in rows],
        [_record(row) for row in rows],
        [document.chunks for document in documents],
        [KINDS.index(row.kind) for row in rows],
        [document.traits for document in documents],
        [UNDATED if row.updated_at is None else row.updated_at for row in rows],
        [_ENCODE([*document.labels, *document.row.supersedes]) for document in documents],
        [document.digest for document in documents],
    )


def _record(row: DocumentRow) -> str:
    """One JSON object, so that a hit costs one page and not one for each field. Empty fields are left out."""
    fields = zip(row._fields, row._replace(supersedes=()), strict=True)
    return _ENCODE({name: value for name, value in fields if value or type(value) is int})


class Documents(Table):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob, SCHEMA)

    def read(self, numbers: Sequence[int]) -> list[DocumentRow]:
        return [DocumentRow(**_DECODE(record.decode())[0]) for record in self.texts(numbers, "record")[0]]

    def read_whole(self, start: int, stop: int) -> list[NewDocument]:
        notes = [json.loads(text) for text in self.columns["labels"].texts(start, stop)]
        count, records = len(Labels._fields), self.read(range(start, stop))
        labels = (Labels(*own[:count]) for own in notes)
        rows = (row._replace(supersedes=own[count:]) for row, own in zip(records, notes, strict=True))
        chunks, traits = (self.columns[name].numbers(start, stop).tolist() for name in ("chunks", "traits"))
        digests = self.columns["digest"].numbers(start, stop).view(f"V{DIGEST_BYTES}").tolist()
        return list(map(NewDocument, rows, labels, chunks, traits, digests))

    def facts(self) -> DocumentFacts:
        return DocumentFacts(*self.whole(*DocumentFacts._fields))

    def ids(self) -> list[str]:
        self.need([self.columns["id"]], [(0, self.rows)])
        return [id.decode() for id in self.columns["id"].texts(0, self.rows)]

    def digests(self) -> Array:
        return self.whole("digest")[0]
