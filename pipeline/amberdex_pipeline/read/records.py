"""Native records: a JSON object, an array of them, or JSON Lines."""

from collections.abc import Iterator

from amberdex_pipeline.document import Document
from amberdex_pipeline.read._file import SourceFile, Unreadable
from amberdex_pipeline.read._metadata import NATIVE_KEYS, apply
from amberdex_pipeline.read._values import Fields, normal_key

_KEYS = frozenset(map(normal_key, (*NATIVE_KEYS, "text", "content")))


def detects(file: SourceFile) -> bool:
    return file.is_json_lines or any(map(_looks_native, file.sample))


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
        if apply(fields, document, file, lambda _: line):  # noqa: B023
            if document.named_by_path:  # the record's line says nothing about that other file
                document.line, document.verbatim = (1, True) if document.kind == "code" else (None, False)
            yield document


def _has_records(file: SourceFile) -> bool:
    return any(_looks_native(fields) for _, fields in file.objects(quietly=True))


def _looks_native(fields: Fields) -> bool:
    if isinstance(fields.get("text", "content"), str):
        return True
    # A record that lacks its text is reported; as a source file it would escape its scope or the archive.
    return "id" in fields and ("archived" in fields or "scope" in fields or set(map(normal_key, fields.raw)) <= _KEYS)
