"""The chunks table: the texts in small compressed pages, and each chunk's place and length. And the drafts table."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.embedded_text import embedded_text
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import Guide
from amberdex._core.format.parquet import DIGEST, INT32, TEXT, Column, Schema, Storage, Table, TableWriter
from amberdex._core.format.vocabulary import DIGEST_BYTES

SCHEMA = Schema(
    (
        Column("chunk", INT32, Storage.FOR_SQL),
        Column("document", INT32, Storage.FOR_SQL),
        Column("text", TEXT, Storage.COMPRESSED),
        Column("place", TEXT, Storage.COMPRESSED),
        Column("length", INT32, Storage.BARE),
        Column("notes", TEXT, Storage.COMPRESSED),
        Column("digest", DIGEST, Storage.COMPRESSED),
    ),
    page_bytes=4 << 10,
    group_rows=1 << 14,
)
# The chunks whose vectors are still drafts. Only a segment that has some has this table.
_DRAFTS_SCHEMA = Schema((Column("chunk", INT32, Storage.COMPRESSED),), page_bytes=1 << 20, group_rows=1 << 20)
_NO_VECTOR = bytes(DIGEST_BYTES)


class ChunkRow(NamedTuple):
    start_line: int | None
    end_line: int | None
    heading: str | None
    text: str


class NewChunk(NamedTuple):
    """A row with what a search does not read: the symbols in it, and how its vector is made and named."""

    row: ChunkRow
    declares: list[str]
    applies: list[str]
    context: str
    digest: bytes | None
    # How many words of the text are embedded, unless it is embedded as written.
    words: int | None = None

    @property
    def embedded_text(self) -> str:
        return embedded_text(self.context, self.row.text, self.words)


def write_chunks(writer: TableWriter, chunks: Sequence[NewChunk], documents: Array, lengths: Array) -> None:
    writer.add(
        np.arange(writer.rows, writer.rows + len(chunks), dtype=np.int32),
        documents,
        [chunk.row.text for chunk in chunks],
        [f"{row.start_line or ''} {row.end_line or ''} {row.heading or ''}" for row, *_ in chunks],
        lengths,
        [_notes(chunk) for chunk in chunks],
        [chunk.digest or _NO_VECTOR for chunk in chunks],
    )


def _notes(chunk: NewChunk) -> str:
    notes = (chunk.declares, chunk.applies, chunk.context)
    words = () if chunk.words is None else (chunk.words,)
    return json.dumps((*notes, *words), ensure_ascii=False, separators=(",", ":")) if any(notes) or words else ""


class Chunks(Table):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob, SCHEMA)

    def read(self, numbers: Sequence[int]) -> list[ChunkRow]:
        rows = []
        for text, place in zip(*self.texts(numbers, "text", "place"), strict=True):
            start, end, heading = place.decode().split(" ", 2)
            rows.append(
                ChunkRow(int(start) if start else None, int(end) if end else None, heading or None, text.decode())
            )
        return rows

    def read_texts(self, numbers: Sequence[int]) -> list[str]:
        return [text.decode() for text in self.texts(numbers, "text")[0]]

    def declared(self, numbers: Sequence[int]) -> list[list[str]]:
        return [json.loads(text)[0] if text else [] for text in self.texts(numbers, "notes")[0]]

    def read_whole(self, numbers: Sequence[int]) -> list[NewChunk]:
        """The numbers rise."""
        notes = json.loads(b"[%b]" % b",".join(text or b'[[],[],""]' for text in self.texts(numbers, "notes")[0]))
        names = self.columns["digest"].numbers(numbers[0], numbers[-1] + 1).view(f"V{DIGEST_BYTES}")
        digests = names[np.subtract(numbers, numbers[0])].tolist()
        return [
            NewChunk(row, declares, applies, context, None if digest == _NO_VECTOR else digest, *words)
            for row, (declares, applies, context, *words), digest in zip(
                self.read(numbers), notes, digests, strict=True
            )
        ]

    def lengths(self) -> Array:
        return self.whole("length")[0]

    def digests(self) -> Array:
        return self.whole("digest")[0]


def write_drafts(chunks: Array, folder: Path) -> tuple[Path, Guide]:
    table = TableWriter(_DRAFTS_SCHEMA, folder / "drafts.parquet")
    table.add(chunks.astype(INT32))
    return table.path, table.finish()


def read_drafts(blob: Blob) -> Array:
    return Table(blob, _DRAFTS_SCHEMA).whole("chunk")[0]
