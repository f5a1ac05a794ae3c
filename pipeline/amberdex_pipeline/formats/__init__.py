"""One module a format. A reader says whether a file is its own, and yields the file's documents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Protocol

from amberdex._core.agents.known import AGENT_FORMATS
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import code, markdown, notebook
from amberdex_pipeline.formats.memories import beads, mcp_memory, mem0, memorysmith, nuzo
from amberdex_pipeline.formats.records import records
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts import kept
from amberdex_pipeline.formats.transcripts.events import Event
from amberdex_pipeline.formats.transcripts.messages import documents_from


class Reader(Protocol):
    def detects(self, file: SourceFile) -> bool: ...

    def read(self, file: SourceFile) -> Iterator[Document]: ...


class TranscriptReader:
    """The module of a format's name in `transcripts`, whose `read` yields events."""

    def __init__(self, format: str) -> None:
        module = import_module(f"{__name__}.transcripts.{format.replace('-', '_')}")
        self._detects: Callable[[SourceFile], bool] = module.detects
        self.events: Callable[[SourceFile], Iterator[Event]] = module.read

    def detects(self, file: SourceFile) -> bool:
        return self._detects(file)

    def read(self, file: SourceFile) -> Iterator[Document]:
        return documents_from(self.events(file), file)


# The most specific first; `code` takes whatever is left.
READERS: dict[str, Reader] = {
    "kept": kept,
    **{name: TranscriptReader(name) for name in ("aider", "specstory", "chatgpt", "claude-ai", *AGENT_FORMATS)},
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
