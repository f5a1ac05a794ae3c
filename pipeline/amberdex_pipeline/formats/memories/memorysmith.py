"""MemorySmith's Data folder: memories in status folders, and Markdown pages."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from amberdex._core.format.vocabulary import STATUSES
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.config import PAGE_ROLES
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import markdown
from amberdex_pipeline.formats.native_keys import apply
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Doubtful, Fields, normal_key, to_choice

_STATUS_FOLDERS = tuple(status.lower() for status in STATUSES)
_OWN_KEYS = ("SourceLinks", "UsageCount", "LastUpdated", "sourceLinks", "usageCount")
_TEXT_KEYS = ("Content", "Text", "Summary", "Evidence", "Notes")
_RELATIONS = (
    "references",
    "supersedes",
    "supersededby",
    "dependson",
    "conflictswith",
    "mentions",
    "linksto",
    "sameas",
)
_SIDECAR = ".page.json"
_KEY_FILE = re.compile(r"key-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.xml", re.IGNORECASE)
# Nothing in these is a memory or a page, and most quote them, whoever may read them and whatever became of them.
_MACHINERY = {
    ".history": "MemorySmith's history, which keeps deleted and restricted text",
    "keys": "secrets: MemorySmith's keys",
    "events": "MemorySmith's logs, which may quote deleted and restricted text",
    "graph": "MemorySmith's caches, which may quote deleted and restricted text",
    "proposals": "MemorySmith's proposed edits, which may quote deleted and restricted text",
    "training": "MemorySmith's training data, which may quote deleted and restricted text",
    "models": "MemorySmith's models",
}


def detects(file: SourceFile) -> bool:
    if markdown.detects(file):
        return has_sidecar(file) or _data_folder(file, "pages") is not None
    in_status_folder = file.folders[-1] in _STATUS_FOLDERS and "memories" in file.folders[-2:]
    return (in_status_folder and file.suffix == ".json") or any(
        not record.raw.keys().isdisjoint(_OWN_KEYS) and "Content" in record for record in file.sample[:1]
    )


def read(file: SourceFile) -> Iterator[Document]:
    if markdown.detects(file):
        yield from _page(file)
    elif not file.start:
        raise Unreadable("empty or binary, where a MemorySmith record was expected")
    else:
        for number, (line, fields) in enumerate(file.objects(), 1):
            yield from _memory(file, file.path.stem + f"#{number}" * (number > 1), line, fields)


def has_sidecar(file: SourceFile) -> bool:
    return markdown.detects(file) and os.path.exists(file.neighbour(_sidecar(file)))


def why_left_out(file: SourceFile) -> str | None:
    if file.path.name.lower().endswith(_SIDECAR):
        return "settings of a MemorySmith page"
    if file.path.name == "vars.json" and file.neighbour(file.path.parent / "Memories").is_dir():
        return "MemorySmith's variables"
    if _KEY_FILE.fullmatch(file.path.name):
        return "secrets: an ASP.NET data protection key"
    for name, reason in _MACHINERY.items():
        # Other projects have Models beside Memories too, but no status folders.
        if (folder := _data_folder(file, name)) and (name == ".history" or _is_store(folder.parent)):
            return reason
    if _data_folder(file, "tasks"):
        return "a MemorySmith task"
    if "assets" in file.folders and _data_folder(file, "pages"):
        return "an asset of MemorySmith's pages"
    return None


def _data_folder(file: SourceFile, name: str) -> Path | None:
    """The folder of this name above the file, if it stands beside Memories."""
    if name not in file.folders:
        return None
    above = (folder for folder in file.path.parents if folder.name.lower() == name)
    return next((folder for folder in above if file.neighbour(folder.parent / "Memories").is_dir()), None)


def _is_store(data: Path) -> bool:
    return any((data / "Memories" / status).is_dir() for status in STATUSES)


def _sidecar(file: SourceFile) -> Path:
    return file.path.with_name(file.path.stem + _SIDECAR)


def _small_json(path: Path) -> Fields:
    if path.stat().st_size > limits.MIB or not isinstance(value := json.loads(decode(path.read_bytes())), dict):
        raise ValueError("it is not a small JSON object")
    return Fields(value)


def _page(file: SourceFile) -> Iterator[Document]:
    sidecar = file.neighbour(_sidecar(file))
    if os.path.exists(sidecar):
        try:
            given = str(_small_json(sidecar).get("minimumRole") or 0)
            role = PAGE_ROLES[int(given)] if given in ("0", "1", "2") else to_choice(given, PAGE_ROLES)
        except (OSError, ValueError, RecursionError, Doubtful) as error:
            raise Unreadable(f"its sidecar {sidecar.name} may restrict it, and cannot be read: {error}") from None
        if PAGE_ROLES.index(role) > PAGE_ROLES.index(file.source.page_role):
            raise Unreadable(f'restricted to {role}; page_role = "{role}" in the config admits it', fault=False)
    pages = _data_folder(file, "pages")
    for document in markdown.read(file):
        if pages:
            slug = file.path.relative_to(pages).with_suffix("").as_posix().lower()
            document.aliases.append(re.sub(r"[^a-z0-9/_-]", "-", slug))
        yield document


def _memory(file: SourceFile, id: str, line: int, fields: Fields) -> Iterator[Document]:
    values = (fields.get(key) for key in _TEXT_KEYS)
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    text = "\n".join(part for part in parts if isinstance(part, str))
    if not text and not fields.string("Title"):
        file.reject("the record has no Content", line)
        return
    kind = file.source.kind or "memory"
    document = Document(id, text, kind, path=file.relative, line=line, status=STATUSES[0], id_ignores_case=True)
    # Kind is free text in these records.
    native = Fields({key: value for key, value in fields.raw.items() if normal_key(key) != "kind"})
    if apply(native, document, file, lambda _: line):
        _add_relationships(document, fields.children("Relationships"))
        document.source_links = [_source_link(link) for link in fields.children("SourceLinks") if link.string("Uri")]
        yield document


def _add_relationships(document: Document, relationships: list[Fields]) -> None:
    for relationship in relationships:
        source, target = relationship.string("sourceId") or document.id, relationship.string("targetId")
        given = normal_key(relationship.string("relationType") or "0")
        relation = dict(zip("01234567", _RELATIONS, strict=True)).get(given, given)
        is_outgoing = source.lower() == document.id.lower()
        if not target:
            continue
        other = target if is_outgoing else source
        (document.conflicts if relation == "conflictswith" else document.references).append(other)
        if relation in ("supersedes", "supersededby"):
            if (relation == "supersedes") == is_outgoing:
                document.supersedes.append(other)
            else:
                document.superseded = True


def _source_link(link: Fields) -> str:
    """%Variables% stay as they are: their values are paths on one person's machine."""
    lines = "-".join(filter(None, (link.string("StartLine"), link.string("EndLine"))))
    return f"{link.string('Uri')}:{lines}" if lines else str(link.string("Uri"))
