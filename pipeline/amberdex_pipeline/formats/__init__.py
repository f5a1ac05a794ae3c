"""One module a format. A reader says whether a file is its own, and yields the file's documents."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import code, markdown, notebook
from amberdex_pipeline.formats.memories import beads, mcp_memory, mem0, memorysmith, nuzo
from amberdex_pipeline.formats.records import records
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    cursor,
    cursor_db,
    gemini,
    kept,
    opencode,
    pi,
    qwen,
)


class Reader(Protocol):
    def detects(self, file: SourceFile) -> bool: ...

    def read(self, file: SourceFile) -> Iterator[Document]: ...


# The most specific first; `code` takes whatever is left.
READERS: dict[str, Reader] = {
    "kept": kept,
    "opencode": opencode,
    "cursor-db": cursor_db,
    "chatgpt": chatgpt,
    "claude-ai": claude_ai,
    "pi": pi,
    "codex": codex,
    "gemini": gemini,
    "qwen": qwen,
    "copilot": copilot,
    "cursor": cursor,
    "claude-code": claude_code,
    "nuzo": nuzo,
    "memorysmith": memorysmith,
    "notebook": notebook,
    "beads": beads,
    "mcp-memory": mcp_memory,
    "mem0": mem0,
    "records": records,
    "markdown": markdown,
    "code": code,
}


def format_of(file: SourceFile) -> str | None:
    """None if the file cannot be read, which is then reported."""
    with _failure_reported(file):
        # No format lifts a restriction, or revives what a store has deleted.
        if reason := memorysmith.why_left_out(file) or nuzo.why_left_out(file) or beads.why_left_out(file):
            raise Unreadable(reason, fault=False)
        if file.source.format != "auto" and (beads.detects(file) or mem0.is_openmemory(file)):
            return "beads" if beads.detects(file) else "mem0"
        if file.source.format != "auto" and not memorysmith.has_sidecar(file):
            return file.source.format
        return next(name for name, reader in READERS.items() if reader.detects(file))
    return None


def documents_of(file: SourceFile, format: str | None) -> Iterator[Document]:
    if format:
        with _failure_reported(file):
            yield from READERS[format].read(file)


@contextmanager
def _failure_reported(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        file.report.skip(file.relative, str(error), error.line, fault=error.fault)
    except READ_ERRORS as error:
        file.reject(f"cannot be read ({getattr(error, 'strerror', None) or error})")
