"""Records, in our keys or their own: a JSON object, an array of them, or JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

from amberdex._core.errors import choices, quoted
from amberdex._core.format.vocabulary import KINDS, STATUSES
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.archived import is_deleted
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import LIST_KEYS, apply, to_properties
from amberdex_pipeline.formats.records.data_files import (
    RECORD_KEYS,
    are_records,
    are_records_of_any_shape,
    has_guarded_part,
    has_guarding_key,
    has_text,
)
from amberdex_pipeline.formats.records.prose import (
    ID_KEYS,
    PROSE_KEYS,
    TIME_KEYS,
    TITLE_KEYS,
    is_conversation,
    is_prose,
    strings_of,
    without_tools,
)
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Doubtful, Fields, normal_key, to_time
from amberdex_pipeline.redaction import labelled

_REMEDY = 'To index it, name its keys in the source\'s `fields`, or set format = "code".'
_USUAL_KEYS = {
    "id": ID_KEYS,
    "title": TITLE_KEYS,
    "updated_at": TIME_KEYS,
    "tags": ("tags", "tag", "labels", "categories", "keywords", "topics"),
    **{key: (key,) for key in ("aliases", "status", "kind", "superseded_by", *LIST_KEYS)},
}
# An id that people type into a search, such as ADR-7.
_TICKET = re.compile(r"[A-Za-z]{1,12}[-_]?[0-9]{1,8}")
# Any other value, such as `accepted`, is a property.
_CLOSED_SETS = {"kind": KINDS, "status": STATUSES}


def detects(file: SourceFile) -> bool:
    if _has_mapped_keys(file) or are_records_of_any_shape(file):
        return True
    return not _is_plain_data(file) if file.is_json_lines else are_records(file.sample, file)


def read(file: SourceFile) -> Iterator[Document]:
    is_mapped = _has_mapped_keys(file)
    if not is_mapped and _are_queries(file):
        raise Unreadable("labelled queries, for `amberdex eval`", fault=False)
    if file.source.fields:
        _warn_of_unused_keys(file)
    is_native = not file.sample or _has_records(file)
    is_talk = not is_mapped and is_conversation(file.sample)
    if not (is_mapped or is_native) and (doubt := _why_not_records(file, is_talk=is_talk)):
        file.complain(f"{doubt}. {_REMEDY}")
        return
    if file.source.is_outside:
        file.may_be_transcript = any(is_conversation([fields]) for _, fields in file.objects(quietly=True))
    tool_lines = 0
    is_single = len(file.sample) == 1 and not file.is_json_lines and file.start.startswith("{")
    for number, (line, fields) in enumerate(file.objects(), 1):
        if not is_mapped and (is_talk or is_conversation([fields])):
            if (said := without_tools(fields)) is None:
                tool_lines += 1
                continue
            fields = said
        id = file.relative if is_single else f"{file.relative}#{number}"
        document = Document(id, "", file.source.kind or "memory", path=file.relative, line=line)
        if is_mapped or not is_native or (not is_talk and _has_only_its_own_prose(fields)):
            yield from _record_of_any_shape(fields, document, file, has_local_ids=not is_native)
        else:
            yield from _native_record(fields, document, file)
    if tool_lines:
        file.report.skip(file.relative, f"a transcript of an unknown format: {tool_lines} line(s) of tools left out")


def _native_record(fields: Fields, document: Document, file: SourceFile) -> Iterator[Document]:
    text, line = fields.get("text", "content"), document.line
    if not isinstance(text, str) and (text is not None or not fields.string("title")):
        file.reject("the record has no `text` (or `content`) string", line)
        return
    document.text, document.properties = text or "", to_properties(_unread(fields, text))
    if apply(fields, document, file, lambda _: line):
        if document.named_by_path:  # the record's line says nothing about that other file
            document.line, document.verbatim = (1, True) if document.kind == "code" else (None, False)
        yield document


def _is_plain_data(file: SourceFile) -> bool:
    """Logs and tables. As a plain file, a line with a scope or an archive flag would escape it."""
    if not file.sample or _are_queries(file) or is_conversation(file.sample) or _has_records(file):
        return False
    return file.path.stat().st_size > limits.CODE_BYTES or not has_guarding_key(file.text(limits.CODE_BYTES))


def _are_queries(file: SourceFile) -> bool:
    return bool(file.sample) and all("query" in line and not _looks_native(line) for line in file.sample)


def _why_not_records(file: SourceFile, *, is_talk: bool) -> str | None:
    """For a file in which no record has a text."""
    if is_talk:
        return "it looks like the transcript of an unknown agent, and no line has `text` or `content`"
    if file.source.format == "records":
        has_prose = any("title" in fields or _has_only_its_own_prose(fields) for fields in file.sample)
        return None if has_prose else "no record has a text, a title or prose"
    if are_records_of_any_shape(file) or are_records(file.sample, file):
        return None
    return "it looks like data, but has a `scope` or `archived` key, which a plain file would not obey"


def _has_only_its_own_prose(fields: Fields) -> bool:
    others = ((key, value) for key, value in fields.raw.items() if normal_key(key) not in RECORD_KEYS)
    return fields.get("text", "content") is None and any(is_prose(key, value) for key, value in others)


def _has_records(file: SourceFile) -> bool:
    return any(_looks_native(fields) for _, fields in file.objects(quietly=True))


def _looks_native(fields: Fields) -> bool:
    """One that lacks its text counts, so that it is reported by its line."""
    has_own_keys = "archived" in fields or "scope" in fields or set(map(normal_key, fields.raw)) <= RECORD_KEYS
    return has_text(fields) or ("id" in fields and has_own_keys)


def _unread(fields: Fields, text: str | None) -> dict[str, object]:
    """The unknown keys, and a `content` that stands beside a `text`."""
    return {
        key: value
        for key, value in fields.raw.items()
        if normal_key(key) not in RECORD_KEYS or (normal_key(key) in ("text", "content") and value != text)
    }


def _has_mapped_keys(file: SourceFile) -> bool:
    """The text's keys decide, if `fields` names any, since a package's manifest has a `name` too."""
    mapping = dict(file.source.fields)
    keys = mapping.get("text") or [key for keys in mapping.values() for key in keys]
    return any(_at(record, key) is not None for record in file.sample for key in keys)


def _warn_of_unused_keys(file: SourceFile) -> None:
    unused = {(name, key) for name, keys in file.source.fields for key in keys}
    for _, record in file.objects(quietly=True):
        if not (unused := {(name, key) for name, key in unused if _at(record, key) is None}):
            return
    known = choices(dict.fromkeys(key for record in file.sample for key in record.raw), 20)
    for name, key in sorted(unused):
        file.report.warn(
            f"fields.{name} names the key {quoted(key)}, which no record here has. Its keys are: {known}.",
            file.relative,
        )


def _record_of_any_shape(
    record: Fields, document: Document, file: SourceFile, *, has_local_ids: bool
) -> Iterator[Document]:
    """With `has_local_ids`, an id that is a bare number counts only within its file, since every file has a 1."""
    if is_deleted(record):
        file.report.skip(file.relative, "the record is marked as deleted", document.line)
        return
    mapping = dict(file.source.fields)
    native, used = _native(record, mapping)
    others = {key: value for key, value in record.raw.items() if normal_key(key) not in used}
    prose = {key: value for key in mapping.get("text", ()) if (value := _at(record, key)) is not None}
    prose = prose or {key: value for key, value in others.items() if is_prose(key, value)}
    if not prose and not native.get("title"):
        file.reject("the record has no text or title; name its keys in the source's `fields`", document.line)
        return
    document.text = _text(prose)
    shown = set(map(normal_key, prose))
    document.properties = to_properties({key: value for key, value in others.items() if normal_key(key) not in shown})
    # A mapped flag can archive a record, but never revive one.
    flags = {f"archived{'_' * n}": _at(record, key) for n, key in enumerate(mapping.get("archived", ()), 1)}
    guards = record.raw | {name: value for name, value in flags.items() if value is not None}
    if not apply(Fields(native), document, file, lambda _: document.line, guards):
        return
    if has_guarded_part(record, scope=document.scope, archived=document.archived):
        reason = "a part of the record is archived or has another scope; make that part a record of its own"
        file.reject(reason, document.line)
        return
    if _TICKET.fullmatch(document.id):
        document.aliases.append(document.id)
    document.superseded = document.superseded or (record.string("status") or "").lower().startswith("superseded")
    if has_local_ids and "id" not in mapping:
        document.id = _in_file(document.id, file)
        for key in ("references", "conflicts", "supersedes"):
            setattr(document, key, [_in_file(target, file) for target in getattr(document, key)])
    yield document


def _native(record: Fields, mapping: dict[str, tuple[str, ...]]) -> tuple[dict[str, Any], set[str]]:
    """The values under our own keys, and the record's keys that gave them."""
    native: dict[str, Any] = {}
    used, mapped = set(), {key for keys in mapping.values() for key in keys}
    for name in (*_USUAL_KEYS, "scope"):
        usual = (key for key in _USUAL_KEYS.get(name, ()) if key not in mapped and _suits(name, record.get(key)))
        for key in mapping.get(name, usual):
            if (value := _at(record, key)) is not None:
                native[name] = value
                used.add(normal_key(key))
                break
    if "scope" not in native and mapping.get("scope") != ():  # in every spelling, so that a contradiction is seen
        native |= {key: value for key, value in record.raw.items() if normal_key(key) == "scope"}
        used.add("scope")
    return native, used


def _suits(name: str, value: object) -> bool:
    if name in _CLOSED_SETS:
        return str(value).lower() in map(str.lower, _CLOSED_SETS[name])
    if name == "updated_at" and value is not None:
        try:
            to_time(value)
        except Doubtful:
            return isinstance(value, str) and value[:1].isdigit()  # meant as a date, so its fault is reported
    items = value if isinstance(value, list) and name not in ("id", "title") else [value]
    return all(isinstance(item, str | int | float) for item in items)


def _at(record: Fields, key: str) -> Any:
    """`meta.author` is a key of that name, or else `author` in `meta`."""
    if key in record or "." not in key:
        return record.get(key)
    outer, _, inner = key.partition(".")
    return _at(record.child(outer), inner)


def _text(prose: dict[str, Any]) -> str:
    """Keys are kept as labels: they tell a decision from what was rejected, and a password from a phrase."""
    strings = [string for key, value in prose.items() for string in strings_of(key, value)]
    if len(strings) == 1 and normal_key(strings[0][0]) in PROSE_KEYS:
        return strings[0][1]
    return "\n\n".join(labelled(key, text) for key, text in strings)


def _in_file(id: str, file: SourceFile) -> str:
    return f"{file.relative}#{id}" if id.isdigit() else id
