"""The native keys, which records, front matter and the memory formats share."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from amberdex._core.errors import quoted
from amberdex._core.format.citations import SUPERSEDED_BY
from amberdex._core.format.vocabulary import KINDS, ROLES, STATUSES
from amberdex_pipeline.config import Source, scope_fault
from amberdex_pipeline.formats.archived import is_archived, says_archived
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.values import Doubtful, Fields, to_choice, to_list, to_tags, to_time
from amberdex_pipeline.redaction import labelled
from amberdex_pipeline.sources.directories import is_in_repository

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
# A document's `scope` starts with this if only its owner is known. No real scope can, since it is not printable.
OWNED_BY = "\towner:"
_OWNER_KEYS = ("user_id", "owner_id")
# A kind and a name, or a word that asks to be kept apart. An OAuth permission, a URL and a C++ name only look so.
_SCOPE = re.compile(
    r"\s*+(?:(?:private|personal)\s*+$|(?:user|project|team|agent)\s*+:"
    r"|(?!(?:read|write|admin):)\w[\w.-]++:(?!(?:read|write)\b)[^\s/:])",
    re.IGNORECASE,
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
    key, every_field = "archived", Fields(fields.raw | (others or {}))
    try:
        document.archived = is_archived(every_field)
        key = "scope"
        scope = _scope(fields, file)
    except Doubtful as doubt:
        file.reject(f"{key}: {doubt}. The document is left out until that is corrected", line_of(key))
        return False

    document.scope = scope or document.scope or _owner(every_field, file)
    if not scope and (subject := to_properties({"scope": fields.get("scope")})):
        document.properties = "\n".join(dict.fromkeys([*(document.properties or "").splitlines(), subject]))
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
    document.mentions += [SUPERSEDED_BY + link.strip("[]") for link in to_list(fields.get("superseded_by"))]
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


def owned_by(name: str | None) -> str | None:
    return name and OWNED_BY + "".join(character if character.isprintable() else "_" for character in name)


def _owner(fields: Fields, file: SourceFile) -> str | None:
    """Only a memory has one. The `user_id` of an order or a comment is data like any other."""
    if "memory" not in fields and "observations" not in fields and "memor" not in file.relative.lower():
        return None
    return owned_by(fields.string(*_OWNER_KEYS) or fields.child("metadata").string(*_OWNER_KEYS))


def _may_be_scope(value: object, source: Source) -> bool:
    """`scope: backend` says what a decision is about, unless the source's config says otherwise."""
    if dict(source.fields).get("scope"):
        return True
    if isinstance(value, dict):
        return any(_may_be_scope(f"{key}:", source) or _may_be_scope(own, source) for key, own in value.items())
    if isinstance(value, list):
        return any(_may_be_scope(item, source) for item in value)
    return isinstance(value, str) and (bool(_SCOPE.match(value)) or value.strip() in (source.allow_scopes or ()))


def _is_written_for_us(fields: Fields, file: SourceFile) -> bool:
    """In a store of our own records, `acme` may be a tenant, who must not be merged with the others."""
    source = file.source
    if fields.get("text", "content") is None:
        return False
    if source.allow_scopes is not None:
        return "*" in source.allow_scopes
    return not (source.scope or is_in_repository(file.path))


def _scope(fields: Fields, file: SourceFile) -> str | None:
    values = [value for value in fields.every("scope") if value not in (None, "")]
    if not values or not (_may_be_scope(values, file.source) or _is_written_for_us(fields, file)):
        return None
    for value in values:
        if fault := scope_fault(value):
            raise Doubtful(fault)
        if value != values[0]:
            raise Doubtful(f"it is given twice, as {quoted(values[0])} and {quoted(value)}")
    return values[0].strip() if values else None
