"""Native records: a JSON object, an array of them, or JSON Lines."""

from collections.abc import Iterator

from amberdex_pipeline.document import Document
from amberdex_pipeline.read._data_files import RECORD_KEYS, are_records, has_text
from amberdex_pipeline.read._file import SourceFile, Unreadable
from amberdex_pipeline.read._metadata import apply, to_properties
from amberdex_pipeline.read._values import Fields, normal_key, to_list


def detects(file: SourceFile) -> bool:
    return file.is_json_lines or are_records(file.sample, file)


def read(file: SourceFile) -> Iterator[Document]:
    if file.sample and all("query" in line and not _looks_native(line) for line in file.sample):
        raise Unreadable("labelled queries, for `amberdex eval`", fault=False)
    if file.sample and not any(map(_looks_native, file.sample)) and not _has_records(file):
        file.complain("no line is a record with `text` or a message of a known transcript format.")
        return
    is_single = len(file.sample) == 1 and not file.is_json_lines and file.start.startswith("{")
    for number, (line, fields) in enumerate(file.objects(), 1):
        text = fields.get("text", "content")
        if not isinstance(text, str) and (text is not None or not fields.string("title")):
            file.reject("the record has no `text` (or `content`) string", line)
            continue
        id = file.relative if is_single else f"{file.relative}#{number}"
        document = Document(id, text or "", file.source.kind or "memory", path=file.relative, line=line)
        if file.source.is_history:
            fields = _take_files(fields, document)
        document.properties = to_properties(_unread(fields, text))
        if apply(fields, document, file, lambda _: line):  # noqa: B023
            if document.named_by_path:  # the record's line says nothing about that other file
                document.line, document.verbatim = (1, True) if document.kind == "code" else (None, False)
            yield document


def _take_files(fields: Fields, document: Document) -> Fields:
    """A kept message has the files that its agent edited and read. Returns the other fields."""
    document.edits = {path: marks for path, marks in fields.child("edits").raw.items() if isinstance(marks, str)}
    document.reads = to_list(fields.get("reads"))
    return Fields({key: value for key, value in fields.raw.items() if key not in ("edits", "reads")})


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
