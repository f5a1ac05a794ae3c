"""The issues of beads, from `.beads/issues.jsonl` or `bd export`. Owners and authors are never read."""

import re
from collections.abc import Iterator

from amberdex._core.errors import quoted
from amberdex_pipeline.formats.archived import is_deleted
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import apply, to_properties
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.values import Fields

_FOLDER, _ISSUES = ".beads", "issues.jsonl"
_SECTIONS = {
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
    "close_reason": "Closed",
}
_PROPERTIES = ("status", "issue_type", "external_ref", "spec_id")
# Such a dependency is on the old issue, and points at the one that replaces it.
_REPLACED_BY = ("supersedes", "duplicates")
_SIDE_FILE = re.compile(r".*\.(?:jsonl|db|log)(?:[.-].*)?")
# Before it was issues.jsonl, the file was named after the database.
_EARLY_NAME = re.compile(r"(?!(?:deletions|interactions|routes|sync_base|events)\.)[\w-]+\.jsonl")
_SIDE_FOLDERS = frozenset({"backup", "dolt", "embeddeddolt", ".br_history"})


def detects(file: SourceFile) -> bool:
    return (file.folders[-1:] == (_FOLDER,) and file.path.name == _ISSUES) or any(map(_is_own, file.sample))


def why_left_out(file: SourceFile) -> str | None:
    if _FOLDER not in file.folders or file.source.path.is_file():
        return None
    name, below = file.path.name.lower(), file.folders[file.folders.index(_FOLDER) + 1 :]
    if not below and _EARLY_NAME.fullmatch(name):
        if name == _ISSUES or not file.neighbour(file.path.with_name(_ISSUES)).is_file():
            return None
    elif _SIDE_FOLDERS.isdisjoint(below) and not _SIDE_FILE.fullmatch(name):
        return None
    return f"a database, log or copy beside beads' {_ISSUES}, which may revive deleted issues"


def read(file: SourceFile) -> Iterator[Document]:
    for line, record in file.objects():
        is_memory = record.raw.get("_type") == "memory"
        id, title = record.string("key" if is_memory else "id"), record.string("key" if is_memory else "title")
        if id and is_deleted(record):
            file.report.skip(file.relative, f"the issue {quoted(id)} is deleted", line)
        elif id and title:
            text = (record.string("value") or "") if is_memory else _text(record)
            document = Document(id, text, file.source.kind or "memory", title=title, path=file.relative, line=line)
            yield from _described(document, record, file)
        else:
            file.reject("neither an issue with `id` and `title`, nor a memory with `key`", line)


def _is_own(record: Fields) -> bool:
    if record.raw.get("_type") == "memory":
        return "key" in record and "value" in record
    has_its_keys = all(key in record for key in ("id", "title", "issue_type", "priority", "created_at"))
    has_other_text = any(key in record for key in ("text", "content", "body"))
    return has_its_keys and not has_other_text and (record.string("priority") or "").isdigit()


def _text(issue: Fields) -> str:
    sections = [f"{label}: {text}" for key, label in _SECTIONS.items() if (text := issue.string(key))]
    comments = [f"Comment: {text}" for comment in issue.children("comments") if (text := comment.string("text"))]
    return "\n\n".join(filter(None, [issue.string("description"), *sections, *comments]))


def _described(document: Document, issue: Fields, file: SourceFile) -> Iterator[Document]:
    native = {key: issue.get(key) for key in ("scope", "updated_at", "created_at")} | {"tags": issue.get("labels")}
    document.properties = to_properties({key: issue.get(key) for key in _PROPERTIES})
    if not apply(Fields(native), document, file, lambda _: document.line, issue.raw):
        return
    document.aliases.append(document.id)  # people search for an issue by its id
    # `bd show --json` gives the issues themselves as dependencies.
    links = [
        (dependency.string("depends_on_id", "id"), dependency.string("dependency_type", "type"))
        for dependency in issue.children("dependencies")
    ]
    links.append((issue.string("superseded_by", "duplicate_of"), "supersedes"))
    document.references += [target for target, _ in links if target]
    document.superseded = any(target and kind in _REPLACED_BY for target, kind in links)
    yield document
