"""Markdown: plain notes, Obsidian and Basic Memory notes, and Claude Code's memory files."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from amberdex._core.agents.spec import MOVED_MEMORIES
from amberdex._core.format.vocabulary import KINDS, ROLES, STATUSES
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import MARKDOWN, language_of
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import front_matter
from amberdex_pipeline.formats.files.cites import cites_in
from amberdex_pipeline.formats.files.code import check_not_encoded
from amberdex_pipeline.formats.files.outline import SEARCHED_CHARS, Outline, outline_of
from amberdex_pipeline.formats.native_keys import NATIVE_KEYS, apply, to_properties
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts import gemini
from amberdex_pipeline.formats.transcripts.claude_code import locate_memory
from amberdex_pipeline.formats.values import Doubtful, Fields, normal_key, to_time
from amberdex_pipeline.redaction.private_text import without_private

_NATIVE = frozenset(map(normal_key, (*NATIVE_KEYS, "permalink")))
# Front matter is free-form: `status: draft` is a property like any other.
_CLOSED_SETS = {"kind": KINDS, "role": ROLES, "status": (*STATUSES, "archived", "0", "1", "2", "3")}
_HEAD_CHARS = 4096
_HEAD_LINES = 20
# It ends in the file's own name: 2026-06-10.md, 2026_06_10.md, standup 20260610.md or 2026/06/10.md.
_IN_PATH = re.compile(r"(?<![^\W_])((?:19|20)[0-9]{2})([-_./]?)([0-9]{2})\2([0-9]{2})(?:(?![^\W_])|T)(?=[^/]*$)")
_LABEL = r"(?:(?:decision )?date|(?:last )?updated)"
# Once emphasis is gone: `Date: …`, a list's item, a table's row, or a heading with the date below it.
_DATE_LINE = re.compile(
    rf"^ {{0,3}}(?:(?:[-+>] +)?{_LABEL} ?:|\| *{_LABEL}:? *\||#+ +{_LABEL}:? *\n) *([^|\n]+)", re.I | re.M
)
_EMPHASIS = str.maketrans("", "", "*_`[]\r")
_FENCE = re.compile("^ {0,3}(?:```|~~~)", re.M)
_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")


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
    is_memory = _is_claude_memory(file, others)
    kind = Fields(native).string("kind") or file.source.kind or ("memory" if is_memory else "note")
    cites, uncited = cites_in(others.raw.get("cites"), is_memory=kind.lower() == "memory")
    properties = to_properties(others.raw | {"cites": [*(cited.place for cited in cites), *uncited]})
    outline = outline_of(matter.body, properties or "")
    if file.source.project and file.source.include == MOVED_MEMORIES:
        is_memory, file.workplace.directory = True, str(file.source.project)
    elif is_memory and not gemini.locate_memory(file):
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
        mentions=[cited.as_mention() for cited in cites],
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
        or (".agents", "memories") in zip(file.folders, file.folders[1:], strict=False)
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


def date_of_note(path: str, body: str) -> int | None:
    """From a daily note's name or a date line. What only looks like one, as in a template, is no fault."""
    for candidate in _date_candidates(path, body):
        with suppress(Doubtful):
            return to_time(candidate)
    return None


def _date_candidates(path: str, body: str) -> Iterator[str]:
    for year, _, month, day in _IN_PATH.findall(path):
        yield f"{year}-{month}-{day}"
    head = _FENCE.split(body[:_HEAD_CHARS])[0].translate(_EMPHASIS)
    lines = [line for line in head.split("\n") if line.strip()]
    for value in _DATE_LINE.findall("\n".join(lines[:_HEAD_LINES])):
        # A remark after the day, as in `2026-07-03 - 2 weeks late`, must not be read as a time.
        day = _ISO_DAY.match(value)
        yield day[0] if day and not re.match("[T ][0-9]{2}:", value[day.end() :]) else value
        if day:
            yield day[0]
