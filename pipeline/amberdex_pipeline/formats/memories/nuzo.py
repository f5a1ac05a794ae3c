"""Nuzo's JSON exports and its SQLite store."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from amberdex._core.errors import quoted
from amberdex_pipeline.formats import sqlite
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import apply
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.redaction import redact

_COLUMNS = {"id", "scope", "content", "archived_at"}
_STORE = "memories.sqlite"
_FORMAT = "nuzo-memory-export"

# The ids of the source and the target, and the relation.
Relation = tuple[str, str, str]


def detects(file: SourceFile) -> bool:
    return _is_export(file) or sqlite.is_database(file)


def read(file: SourceFile) -> Iterator[Document]:
    if sqlite.is_database(file):
        yield from _store(file)
    else:
        for line, export in file.objects():
            yield from _export(file, line, export)


def why_left_out(file: SourceFile) -> str | None:
    """A copy still has the memories that were deleted or archived after it was made."""
    name = file.path.name.lower()
    is_review = file.start.startswith("# Nuzo Memory Export") and f"\nformat: {_FORMAT}" in file.start[:1000]
    if is_review or name.endswith(".memory.export.md"):
        return "Nuzo's Markdown export, which mixes scopes and archived memories; index the store or a JSON export"
    if name.endswith((".sqlite-wal", ".sqlite-shm", ".sqlite-journal")):
        return "SQLite's journal, which is read only through its store"
    if (".nuzo", "memory", "logs") in zip(file.folders, file.folders[1:], file.folders[2:], strict=False):
        return "Nuzo's logs, which may quote deleted memories"
    if name == _STORE and not _has_store_above(file):
        return None
    is_copy = _is_export(file) or sqlite.is_database(file)
    is_backup = name.endswith(".backup.sqlite") and file.source.path.is_dir()
    if is_backup or (is_copy and (_has_store_above(file) or _has_store(file.path.parent, file))):
        return f"a copy beside Nuzo's {_STORE}, which may revive deleted memories; to index it, name it as a source"
    return None


def _is_export(file: SourceFile) -> bool:
    if file.start.startswith("[") and _FORMAT not in file.start:
        return False  # every file is asked, and a sample of a chat export would load all of it
    return any(export.get("format") == _FORMAT for export in file.sample[:1])


def _has_store_above(file: SourceFile) -> bool:
    return file.folders[-1:] in (("exports",), ("backups",)) and _has_store(file.path.parent.parent, file)


def _has_store(folder: Path, file: SourceFile) -> bool:
    """Only a store that the same source reads takes the place of its copies."""
    return file.neighbour(folder / _STORE).is_file() and folder.resolve().is_relative_to(file.source.path.resolve())


def _export(file: SourceFile, line: int, export: Fields) -> Iterator[Document]:
    memories = export.get("memories")
    if export.string("version") != "1" or not isinstance(memories, list):
        raise Unreadable(f"not a Nuzo export of version 1 (version: {quoted(export.get('version'))})", line)
    ids = {str(position): _stable_id(Fields(memory)) for position, memory in enumerate(memories)}
    relations = []
    for relation in export.children("relations"):
        source, target = (ids.get(relation.string(key) or "") for key in ("source_index", "target_index"))
        if source and target:
            relations.append((source, target, relation.string("relation") or ""))
        else:
            file.complain("a relation points at no memory of this export, and is left out.", line)
    yield from _documents(file, zip(ids.values(), map(Fields, memories), strict=True), relations)


def _stable_id(memory: Fields) -> str:
    """Exports have no ids. This one outlives reordering, retagging and archiving, and tells nothing of a secret."""
    identity = [
        memory.string("scope"),
        memory.string("created_at"),
        redact(memory.string("content") or "")[0],
    ]
    return "nuzo_" + hashlib.sha256(ascii(identity).encode()).hexdigest()[:20]


def _store(file: SourceFile) -> Iterator[Document]:
    with sqlite.opened(file, file.path, ("memories", "memory_relations")) as database:
        if not database.columns("memories") >= _COLUMNS:
            raise Unreadable("binary: a SQLite file that is not a Nuzo store", fault=False)
        relations = []
        if "memory_relations" in database.tables:
            sql = "SELECT source_memory_id, target_memory_id, relation FROM memory_relations ORDER BY 1, 2, 3"
            relations = [(str(a), str(b), str(name)) for a, b, name in (row.raw.values() for row in database.rows(sql))]
        rows = database.rows("SELECT * FROM memories ORDER BY id")
        yield from _documents(file, ((str(row.raw["id"]), row) for row in rows), relations)


def _documents(
    file: SourceFile, memories: Iterator[tuple[str, Fields]], relations: list[Relation]
) -> Iterator[Document]:
    outgoing: dict[str, list[Relation]] = {}
    for relation in relations:
        outgoing.setdefault(relation[0], []).append(relation)
    for number, (id, memory) in enumerate(memories, 1):
        if not isinstance(text := memory.get("content"), str):
            file.reject(f"memory {number} has no content")
            continue
        document = Document(id, text, file.source.kind or "memory", path=file.relative)
        native = Fields({key: memory.get(key) for key in ("scope", "tags", "updated_at", "created_at")})
        if not apply(native, document, file, lambda _: None, memory.raw):
            continue
        document.archived = document.archived or memory.get("archived_at") is not None
        if memory.get("confidence_state") == "deprecated":
            document.status = "Deprecated"
        for _, target, name in outgoing.get(id, []):
            (document.conflicts if name == "conflicts_with" else document.references).append(target)
            if name == "supersedes":
                document.supersedes.append(target)
        yield document
