"""The native keys, which records, front matter and the memory formats share."""

from collections.abc import Callable

from amberdex._errors import quoted
from amberdex._format.tables import KINDS, ROLES, STATUSES
from amberdex_pipeline.config import scope_fault
from amberdex_pipeline.document import Document
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.read._values import Doubtful, Fields, to_bool, to_choice, to_list, to_tags, to_time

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


def apply(fields: Fields, document: Document, file: SourceFile, line_of: Callable[[str], int | None]) -> bool:
    """Copy the native keys onto the document. False if it must be left out, which is then reported."""
    key = "archived"
    try:
        verdicts = {to_bool(value) for value in (*fields.every(key), *fields.every("is_archived"))}
        if len(verdicts) > 1:
            raise Doubtful("it is given twice, as true and as false")
        document.archived = True in verdicts or str(fields.get("status")).strip().lower() == "archived"
        document.archived |= bool(fields.get("archived_at")) or to_bool(fields.child("metadata").get(key))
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
    if text == "archived":
        return None
    return STATUSES[int(text)] if text in ("0", "1", "2", "3") else to_choice(value, STATUSES)


def _scope(fields: Fields) -> str | None:
    values = [value for value in fields.every("scope") if value not in (None, "")]
    for value in values:
        if fault := scope_fault(value):
            raise Doubtful(fault)
        if value != values[0]:
            raise Doubtful(f"it is given twice, as {quoted(values[0])} and {quoted(value)}")
    return values[0].strip() if values else None
