"""From a document to chunks that tile its text exactly and each fit the model's window."""

import warnings
from collections.abc import Callable

from amberdex._core.text.analyzer import split_identifiers
from amberdex_pipeline.common.languages import MARKDOWN, NOTEBOOK
from amberdex_pipeline.documents.chunks import code, markdown, notebook
from amberdex_pipeline.documents.chunks.fitting import Chunk, Section, Window, fit
from amberdex_pipeline.formats.document import Document

__all__ = ["Chunk", "Window", "chunk"]


def chunk(document: Document, window: Window, warn: Callable[[str], None] = warnings.warn) -> list[Chunk]:
    """At least one chunk, even for a document that is only a title."""
    lines = [f"{line}\n" for line in document.text.split("\n")]
    lines[-1] = lines[-1][:-1]
    if document.language == MARKDOWN:
        sections = markdown.sections(lines)
    elif document.language == NOTEBOOK:
        sections = notebook.sections(lines, document, warn)
    elif document.kind == "code":
        sections = code.sections(lines, document, warn)
    else:
        sections = [Section(0, len(lines))]
    return [
        piece
        for section in sections
        for piece in fit(lines, section, _context(document, section), window, document.kind)
    ]


def _context(document: Document, section: Section) -> str:
    """What is embedded ahead of a chunk, since the chunk alone may not say what it is about."""
    if document.kind == "code":
        place = document.path if document.verbatim else document.title or document.language
        return split_identifiers(f"{place or ''} {section.heading or ''}".strip())
    title, trail = document.title or "", section.heading or ""
    parts = [] if trail.startswith(title) else [title]
    return "\n".join(filter(None, [*parts, trail, document.properties if section.start == 0 else None]))
