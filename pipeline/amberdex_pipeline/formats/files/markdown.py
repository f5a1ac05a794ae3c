"""Markdown: plain notes, Obsidian and Basic Memory notes, and Claude Code's memory files."""

import posixpath
from collections.abc import Iterator

from amberdex._core.format.vocabulary import KINDS, ROLES, STATUSES
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import MARKDOWN, language_of
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import front_matter
from amberdex_pipeline.formats.files.code import check_not_encoded
from amberdex_pipeline.formats.files.note_dates import date_of_note
from amberdex_pipeline.formats.files.outline import SEARCHED_CHARS, Outline, outline_of
from amberdex_pipeline.formats.native_keys import NATIVE_KEYS, apply, to_properties
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.claude_code import locate_memory
from amberdex_pipeline.formats.values import Fields, normal_key
from amberdex_pipeline.redaction.private_text import without_private

_NATIVE = frozenset(map(normal_key, (*NATIVE_KEYS, "permalink")))
# Front matter is free-form: `status: draft` is a property like any other.
_CLOSED_SETS = {"kind": KINDS, "role": ROLES, "status": (*STATUSES, "archived", "0", "1", "2", "3")}


def detects(file: SourceFile) -> bool:
    language = language_of(file.relative)
    return language == MARKDOWN or (language in (None, "html") and front_matter.guards(file.start))


def read(file: SourceFile) -> Iterator[Document]:
    whole = file.text(limits.NOTE_BYTES)
    if not whole.strip():
        raise Unreadable("empty", fault=False)
    # First of all, so that no title, tag, link or date is taken from it.
    text = without_private(whole, keeping_lines=True)
    check_not_encoded(text)
    matter = front_matter.split(text, file)
    if text != whole and not matter.body.strip():
        raise Unreadable("empty but for private text", fault=False)
    native = {key: value for key, value in matter.values.items() if _is_native(key, value)}
    others = Fields({key: value for key, value in matter.values.items() if key not in native})
    properties = to_properties(others.raw)
    outline = outline_of(matter.body, properties or "")
    is_memory = _is_claude_memory(file, others)
    if is_memory:
        locate_memory(file)
    document = Document(
        file.relative,
        matter.body,
        file.source.kind or ("memory" if is_memory else "note"),
        title=(is_memory and others.string("name")) or outline.title or file.path.stem,
        path=file.relative,
        line=matter.body_line,
        verbatim=True,
        named_by_path=True,
        language=MARKDOWN,
        properties=properties,
    )
    if modified := others.child("metadata").get("modified"):
        native.setdefault("modified", modified)
    fields = Fields(native)
    if not apply(fields, document, file, matter.line_of, others.raw):
        return
    document.archived = document.archived or front_matter.is_archived_by_header(matter.body, file)
    if document.updated_at is None:
        document.updated_at = date_of_note(file.relative, matter.body)
    document.path = file.relative  # line numbers refer to this file, whatever its `path` key says
    document.aliases += filter(None, [fields.string("permalink")])
    document.tags += outline.tags
    _add_links(document, outline)
    if outline.is_cut_short:
        most = SEARCHED_CHARS // limits.MIB
        file.report.warn(f"links and tags past the first {most} MiB of them are read as plain text.", file.relative)
    yield document


def _is_native(key: str, value: object) -> bool:
    options = _CLOSED_SETS.get(normal_key(key))
    return normal_key(key) in _NATIVE and (not options or str(value).strip().lower() in map(str.lower, options))


def _is_claude_memory(file: SourceFile, properties: Fields) -> bool:
    kind = properties.child("metadata").string("type") or properties.string("type")
    return (
        file.path.name in ("CLAUDE.md", "CLAUDE.local.md", "MEMORY.md")
        or (".claude", "rules") in zip(file.folders, file.folders[1:], strict=False)
        or file.folders[-1:] == ("memory",)
        or ("name" in properties and kind in ("user", "feedback", "project", "reference"))
    )


def _add_links(document: Document, outline: Outline) -> None:
    document.supersedes += outline.supersedes
    document.conflicts += outline.conflicts
    conflicts = set(document.conflicts)
    document.references += [name for name in outline.references if name not in conflicts]
    folder = posixpath.dirname(document.path or "")
    document.references += [posixpath.normpath(posixpath.join(folder, path)) for path in outline.paths]
