"""One module a format. A reader says whether a file is its own, and yields the file's documents."""

from collections.abc import Iterator
from typing import Protocol

from amberdex_pipeline.document import Document
from amberdex_pipeline.read import claude_code, code, codex, markdown, memorysmith, nuzo, pi, records
from amberdex_pipeline.read._file import SourceFile


class Reader(Protocol):
    def detects(self, file: SourceFile) -> bool: ...

    def read(self, file: SourceFile) -> Iterator[Document]: ...


# The most specific first; `code` takes whatever is left.
READERS: dict[str, Reader] = {
    "pi": pi,
    "claude-code": claude_code,
    "codex": codex,
    "nuzo": nuzo,
    "memorysmith": memorysmith,
    "records": records,
    "markdown": markdown,
    "code": code,
}


def reader_for(file: SourceFile) -> Reader:
    if file.source.format != "auto" and not memorysmith.has_sidecar(file):  # no format lifts a restriction
        return READERS[file.source.format]
    return next(reader for reader in READERS.values() if reader.detects(file))
