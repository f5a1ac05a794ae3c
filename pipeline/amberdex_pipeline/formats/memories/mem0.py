"""mem0's saved results, its plugin's Markdown export, and OpenMemory's backups."""

import re
from collections.abc import Iterator

from amberdex._core.errors import quoted
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import MARKDOWN, language_of
from amberdex_pipeline.formats.archived import is_deleted, is_plainly_archived
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import apply, owned_by, to_properties
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields, to_list

_LISTS = ("results", "memories", "items")
# `memory` alone could be a machine's.
_TELLING_KEYS = ("user_id", "agent_id", "run_id", "hash", "categories", "expiration_date", "event")
_SAMPLED = 50
_OWNERS = ("user", "agent", "app", "run")
# OpenMemory shows a paused memory to no app, until it is resumed.
_ARCHIVED_BY_STATE = {"active": False, "paused": True, "archived": True}
_BLOCK = re.compile(r"^---[ \t]*+\n(id:.*+\n(?:\w++:.*+\n){1,30})---[ \t]*+(?:\n|\Z)", re.MULTILINE)
_BLOCK_KEYS = frozenset({"created_at", "confidence", "branch", "files", "categories"})
_BLOCK_START = re.compile(r"^---[ \t]*+\nid:", re.MULTILINE)


def detects(file: SourceFile) -> bool:
    if language_of(file.relative) == MARKDOWN:
        return _is_markdown_export(file)
    items = (item for value in file.sample for item in _memories(value)[:_SAMPLED])
    if is_openmemory(file) or _is_broken(file, "results", "memory", "created_at"):
        return True
    return not file.source.fields and any(map(_is_result, items))


def is_openmemory(file: SourceFile) -> bool:
    if any("export_meta" in value and "memories" in value for value in file.sample[:1]):
        return True
    if _is_broken(file, "memories", "state", "category_ids"):
        return True
    return any(
        all(key in item for key in ("id", "state", "categories")) and ("app" in item or "app_name" in item)
        for value in file.sample
        for item in _memories(value)[:1]
    )


def read(file: SourceFile) -> Iterator[Document]:
    if language_of(file.relative) == MARKDOWN:
        yield from _markdown_export(file)
        return
    number = 0
    for line, value in file.objects():
        categories = {category.string("id"): category.string("name") for category in value.children("categories")}
        for memory in _memories(value):
            number += 1
            names = [categories.get(id) or "" for id in to_list(memory.get("category_ids"))]
            for document in _memory(file, line, number, memory, value):
                document.tags += names
                yield document
        if relations := _relations(value):
            owners = {_owner(memory, value) for memory in _memories(value)} - {None}
            if len(owners) > 1:
                file.report.skip(file.relative, "the graph's relations, which do not say whose they are", line)
                continue
            graph = Fields({"id": f"{file.relative}#relations-{line}", "memory": relations})
            around = Fields(value.raw | {"user_id": owners.pop()}) if owners else value
            yield from _memory(file, line, number, graph, around)


def _owner(memory: Fields, around: Fields) -> str | None:
    """An OpenMemory backup names its user once, and its memories only by a row's id."""
    places = (around.child("user"), memory, memory.child("metadata"), around)
    return next(filter(None, (place.string("user_id") for place in places)), None)


def _is_broken(file: SourceFile, *keys: str) -> bool:
    """JSON with these keys that does not parse. As a plain file, it would show what was deleted."""
    return file.suffix == ".json" and not file.sample and all(f'"{key}"' in file.start for key in keys)


def _memories(value: Fields) -> list[Fields]:
    key = next((key for key in _LISTS if isinstance(value.get(key), list)), None)
    return value.children(key) if key else [value]


def _is_result(item: Fields) -> bool:
    text = item.get("memory")
    if "id" not in item or not isinstance(text, str) or any(key in item for key in ("text", "content", "title")):
        return False
    return any(key in item for key in _TELLING_KEYS) or ("created_at" in item and len(text.split()) > 2)


def _relations(value: Fields) -> str:
    """With a graph store, results come with its edges."""
    edges = (
        (edge.string("source"), edge.string("relationship"), edge.string("target", "destination"))
        for edge in value.children("relations")
    )
    return "\n".join(" ".join(filter(None, edge)) for edge in edges if all(edge))


def _memory(file: SourceFile, line: int, number: int, memory: Fields, around: Fields) -> Iterator[Document]:
    id = memory.string("id") or f"{file.relative}#{number}"
    state = (memory.string("state") or "active").lower()
    if is_deleted(memory) or (memory.string("event") or "").lower() == "delete":
        file.report.skip(file.relative, f"the memory {quoted(id)} is deleted", line)
        return
    if state not in _ARCHIVED_BY_STATE:
        file.reject(f"the memory {quoted(id)} has the unknown state {quoted(state)}, and so may be deleted", line)
        return
    if not isinstance(text := memory.get("memory", "content", "text"), str):
        file.reject(f"memory {number} has no `memory` (or `content`) string", line)
        return
    metadata = memory.child("metadata")
    document = Document(id, text, file.source.kind or "memory", path=file.relative, line=line)
    document.properties = to_properties(metadata.raw)
    native = {key: memory.get(key) for key in ("updated_at", "created_at")}
    native["tags"] = memory.get("categories", "tags")
    native["scope"] = memory.get("scope") or metadata.get("scope") or around.get("scope")
    document.scope = owned_by(_owner(memory, around))
    if not apply(Fields(native), document, file, lambda _: line, memory.raw):
        return
    document.archived = document.archived or _ARCHIVED_BY_STATE[state] or is_plainly_archived(around)
    if "state" not in memory:  # OpenMemory's ids of owners are only its own row numbers
        document.tags += [f"{owner}:{name}" for owner in _OWNERS if (name := memory.string(f"{owner}_id"))]
    yield document


def _is_markdown_export(file: SourceFile) -> bool:
    if not (first := _BLOCK.search(file.start[:4096])):
        return False
    has_its_keys = first.start() == 0 and _header(first[1]).keys() >= _BLOCK_KEYS
    return has_its_keys or file.path.name.lower().startswith("mem0-export-")


def _markdown_export(file: SourceFile) -> Iterator[Document]:
    text = file.text(limits.NOTE_BYTES)
    starts = [match.start() for match in _BLOCK_START.finditer(text)]
    if not starts:
        raise Unreadable("not a mem0 export: no block starts with the lines `---` and `id:`")
    if text[: starts[0]].strip():
        file.report.skip(file.relative, "the text before the first memory", 1)
    line = 1 + text.count("\n", 0, starts[0])
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True), 1):
        if block := _BLOCK.match(text, start, end):
            header = _header(block[1])
            metadata = {key: value for key, value in header.items() if key not in ("id", "created_at", "categories")}
            memory = Fields(header | {"metadata": metadata, "memory": text[block.end() : end].strip()})
            yield from _memory(file, line, number, memory, Fields({}))
        else:
            file.reject("the memory's header is not `key: value` lines between two `---` lines", line)
        line += text.count("\n", start, end)


def _header(lines: str) -> dict[str, str]:
    """It looks like YAML, but its values are written without quoting."""
    pairs = (line.partition(":") for line in lines.splitlines())
    return {key.lower(): value.strip().strip("\"'") for key, _, value in pairs}
