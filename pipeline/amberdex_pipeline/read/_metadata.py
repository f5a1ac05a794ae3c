"""The native keys, which records, front matter and the memory formats share."""

from collections.abc import Callable, Iterator
from typing import Any

from amberdex._errors import quoted
from amberdex._format.vocabulary import KINDS, ROLES, STATUSES
from amberdex_pipeline.config import scope_fault
from amberdex_pipeline.document import Document
from amberdex_pipeline.read._archived import is_archived, says_archived
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.read._values import Doubtful, Fields, to_choice, to_list, to_tags, to_time
from amberdex_pipeline.redaction import labelled

DATE_KEYS = (
    "updated_at",
    "last_updated",
    "updated",
    "modified",
    "date",
    "timestamp",
    "created_at",
    "created",
)
LIST_KEYS = ("references", "conflicts", "supersedes", "excludes")
NATIVE_KEYS = (
    *(
        "id",
        "title",
        "scope",
        "kind",
        "tags",
        "tag",
        "status",
        "archived",
        "session",
        "role",
        "path",
        "language",
    ),
    *("aliases", "alias", "superseded_by", "is_archived", "archived_at", *DATE_KEYS, *LIST_KEYS),
)


def apply(
    fields: Fields,
    document: Document,
    file: SourceFile,
    line_of: Callable[[str], int | None],
    others: dict[str, Any] | None = None,
) -> bool:
    """Copy the native keys onto the document. False if it must be left out, which is then reported.

    Of the `others`, only those that archive the document count.
    """
    key = "archived"
    try:
        document.archived = is_archived(Fields(fields.raw | (others or {})))
        key = "scope"
        document.scope = _scope(fields) or document.scope
    except Doubtful as doubt:
        file.reject(f"{key}: {doubt}. The document is left out until that is corrected", line_of(key))
        return False

    document.id = fields.string("id") or document.id
    document.title = fields.string("title") or document.title
    document.session = fields.string("session")
    document.language = (fields.string("language") or "").lower() or document.language
    if path := fields.string("path"):
        document.path, document.named_by_path = path.replace("\\", "/"), True
    document.tags += to_tags(fields.get("tags", "tag"))
    document.aliases += to_list(fields.get("aliases", "alias"))
    document.subagent = fields.get("subagent") is True
    document.superseded = bool(fields.get("superseded_by"))
    for key in LIST_KEYS:
        getattr(document, key).extend(link.strip("[]") for link in to_list(fields.get(key)))

    date_key = next((key for key in DATE_KEYS if fields.get(key) is not None), "updated_at")
    for key, attribute, convert in (
        ("kind", "kind", lambda value: to_choice(value, KINDS)),
        ("role", "role", lambda value: to_choice(value, ROLES)),
        ("status", "status", to_status),
        (date_key, "updated_at", to_time),
    ):
        if (value := fields.get(key)) is not None:
            try:
                setattr(document, attribute, convert(value))
            except Doubtful as doubt:
                file.complain(f"{key}: {doubt}. The document is indexed without it.", line_of(key))
    return True


def to_status(value: object) -> str | None:
    text = str(value).strip().lower().removesuffix(".0")
    if says_archived("status", value):
        return None
    return STATUSES[int(text)] if text in ("0", "1", "2", "3") else to_choice(value, STATUSES)


def to_properties(values: dict[str, Any]) -> str | None:
    """The strings under keys that mean nothing to us, as searchable lines."""
    return "\n".join(_property_lines(values)) or None


def _property_lines(values: dict[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _property_lines(value)
        elif text := _flatten(value):
            yield labelled(key.lower().rstrip("_-"), text)


def _flatten(value: object) -> str:
    if isinstance(value, dict | list):
        return ", ".join(filter(None, map(_flatten, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


def _scope(fields: Fields) -> str | None:
    values = [value for value in fields.every("scope") if value not in (None, "")]
    for value in values:
        if fault := scope_fault(value):
            raise Doubtful(fault)
        if value != values[0]:
            raise Doubtful(f"it is given twice, as {quoted(values[0])} and {quoted(value)}")
    return values[0].strip() if values else None
