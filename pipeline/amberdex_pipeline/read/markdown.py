"""Markdown: plain notes, Obsidian and Basic Memory notes, and Claude Code's memory files."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from amberdex._format.tables import KINDS, ROLES, STATUSES
from amberdex_pipeline import limits
from amberdex_pipeline.document import Document
from amberdex_pipeline.languages import MARKDOWN, language_of
from amberdex_pipeline.read import _front_matter
from amberdex_pipeline.read._file import SourceFile, Unreadable
from amberdex_pipeline.read._metadata import NATIVE_KEYS, apply
from amberdex_pipeline.read._values import Fields, normal_key
from amberdex_pipeline.read.claude_code import locate_memory
from amberdex_pipeline.read.code import check_written_by_hand
from amberdex_pipeline.redaction import labelled

_NATIVE = frozenset(map(normal_key, (*NATIVE_KEYS, "permalink")))
# Front matter is free-form: `status: draft` is a property like any other.
_CLOSED_SETS = {"kind": KINDS, "role": ROLES, "status": (*STATUSES, "archived", "0", "1", "2", "3")}
_FENCE = re.compile(r"^[ \t]{0,8}(`{3,}|~{3,})")
_INLINE_CODE = re.compile(r"`[^`\n]{1,500}`")
_TITLE = re.compile(r"^# ++(.+)$", re.MULTILINE)
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]{0,300}+)[^\[\]\n]{0,300}+\]\]")
_TYPED_LINK = re.compile(r'^[ \t]*+[-*] ++"?(conflicts[_ ]with|supersedes)"? ++(\[\[.{1,600}?\]\])', re.MULTILINE)
_LINK = re.compile(r"\]\(<?([^()#:<>\n]{1,300}\.md)[#)>]|(?<!\S)@([\w./-]{1,300}\.md)\b")
_INLINE_TAG = re.compile(r"#(?<!\S#)([\w/-]{1,128}+)")


def detects(file: SourceFile) -> bool:
    language = language_of(file.relative)
    return language == MARKDOWN or (language is None and _front_matter.guards(file.start.replace("\r\n", "\n")))


def read(file: SourceFile) -> Iterator[Document]:
    text = file.text(limits.NOTE_BYTES)
    if not text.strip():
        raise Unreadable("empty", fault=False)
    if "data:" not in text:
        check_written_by_hand(text, is_prose=True)
    matter = _front_matter.split(text, file)
    native = {key: value for key, value in matter.values.items() if _is_native(key, value)}
    others = Fields({key: value for key, value in matter.values.items() if key not in native})
    prose = _without_code(matter.body)
    heading = _TITLE.search(prose)
    is_memory = _is_claude_memory(file, others)
    if is_memory:
        locate_memory(file)
    document = Document(
        file.relative,
        matter.body,
        file.source.kind or ("memory" if is_memory else "note"),
        title=(is_memory and others.string("name")) or (heading and heading[1].rstrip(" #")) or file.path.stem,
        path=file.relative,
        line=matter.body_line,
        verbatim=True,
        named_by_path=True,
        language=MARKDOWN,
        properties="\n".join(_property_lines(others.raw)) or None,
    )
    if modified := others.child("metadata").get("modified"):
        native.setdefault("modified", modified)
    fields = Fields(native | {"metadata": others.get("metadata")})
    if not apply(fields, document, file, matter.line_of):
        return
    document.path = file.relative  # line numbers refer to this file, whatever its `path` key says
    document.aliases += filter(None, [fields.string("permalink")])
    document.tags += [tag for tag in _INLINE_TAG.findall(prose) if not tag.isdigit()]
    _add_links(document, f"{document.properties or ''}\n{prose}")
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


def _without_code(text: str) -> str:
    kept, fence = [], ""
    for line in text.split("\n"):
        marker = _FENCE.match(line)
        if marker and (not fence or marker[1].startswith(fence)):
            fence = "" if fence else marker[1]
        elif not fence:
            kept.append(line if line.startswith("# ") else _INLINE_CODE.sub("", line))
    return "\n".join(kept)


def _property_lines(values: dict[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _property_lines(value)
        elif text := _flatten(value):
            yield labelled(key.lower(), text)


def _flatten(value: Any) -> str:
    if isinstance(value, dict | list):
        return ", ".join(filter(None, map(_flatten, value.values() if isinstance(value, dict) else value)))
    return value or ""


def _add_links(document: Document, prose: str) -> None:
    def targets(text: str) -> list[str]:
        return [name for target in _WIKILINK.findall(text) if (name := target.strip(" \\").removesuffix(".md"))]

    for relation, link in _TYPED_LINK.findall(prose):
        (document.supersedes if relation == "supersedes" else document.conflicts).extend(targets(link))
    document.references += [name for name in targets(prose) if name not in document.conflicts]
    folder = posixpath.dirname(document.path or "")
    for linked, imported in _LINK.findall(prose):
        target = posixpath.normpath(posixpath.join(folder, unquote(linked or imported)))
        document.references.append(target)
