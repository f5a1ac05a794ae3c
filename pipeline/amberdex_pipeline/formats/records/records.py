"""Records, in our keys or their own: a JSON object, an array of them, or JSON Lines."""

import hashlib
import os
import re
from collections.abc import Iterator

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import apply, to_properties
from amberdex_pipeline.formats.records import any_shape
from amberdex_pipeline.formats.records.data_files import RECORD_KEYS, are_records, are_records_of_any_shape, has_text
from amberdex_pipeline.formats.records.prose import is_conversation, is_of_tool, is_prose, without_tools
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields, normal_key

_GUARDING_KEY = re.compile(r'"(?:is.?|date.?)?archive\w{0,6}"|"scope"\s*+:', re.IGNORECASE)
_REMEDY = 'To index it, name its keys in the source\'s `fields`, or set format = "code".'


def detects(file: SourceFile) -> bool:
    if any_shape.has_mapped_keys(file) or are_records_of_any_shape(file):
        return True
    return not _is_plain_data(file) if file.is_json_lines else are_records(file.sample, file)


def read(file: SourceFile) -> Iterator[Document]:
    is_mapped = any_shape.has_mapped_keys(file)
    if not is_mapped and _are_queries(file):
        raise Unreadable("labelled queries, for `amberdex eval`", fault=False)
    if file.source.fields:
        any_shape.warn_of_unused_keys(file)
    is_native = not file.sample or _has_records(file)
    is_talk = not is_mapped and is_conversation(file.sample)
    if not (is_mapped or is_native) and (is_talk or not _has_prose(file)):
        file.complain(f"no line is a record with `text` or a message of a known transcript format. {_REMEDY}")
        return
    if file.source.is_outside and any(is_conversation([fields]) for _, fields in file.objects(quietly=True)):
        # Having a session makes it private. Files of one name in two sources are not one conversation.
        file.conversation.session = hashlib.sha256(os.fsencode(file.path)).hexdigest()
    tool_lines = 0
    is_single = len(file.sample) == 1 and not file.is_json_lines and file.start.startswith("{")
    for number, (line, fields) in enumerate(file.objects(), 1):
        if not is_mapped and (is_talk or is_of_tool(fields) or is_conversation([fields])):
            if (said := without_tools(fields)) is None:
                tool_lines += 1
                continue
            fields = said
        id = file.relative if is_single else f"{file.relative}#{number}"
        document = Document(id, "", file.source.kind or "memory", path=file.relative, line=line)
        if is_mapped or not is_native or (not is_talk and _has_only_its_own_prose(fields)):
            yield from any_shape.read_record(fields, document, file, has_local_ids=not is_native)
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
    return file.path.stat().st_size > limits.CODE_BYTES or not _GUARDING_KEY.search(file.text(limits.CODE_BYTES))


def _are_queries(file: SourceFile) -> bool:
    return bool(file.sample) and all("query" in line and not _looks_native(line) for line in file.sample)


def _has_prose(file: SourceFile) -> bool:
    if file.source.format == "records":
        return any("title" in fields or _has_only_its_own_prose(fields) for fields in file.sample)
    return are_records_of_any_shape(file) or are_records(file.sample, file)


def _has_only_its_own_prose(fields: Fields) -> bool:
    others = ((key, value) for key, value in fields.raw.items() if normal_key(key) not in RECORD_KEYS)
    return fields.get("text", "content") is None and any(is_prose(key, value) for key, value in others)


def _has_records(file: SourceFile) -> bool:
    if any(map(_looks_native, file.sample)):
        return True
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
