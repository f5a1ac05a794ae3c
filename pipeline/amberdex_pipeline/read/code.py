"""Source files, and any other text."""

import json
import re
from collections.abc import Iterator

from amberdex_pipeline import limits
from amberdex_pipeline.document import Document
from amberdex_pipeline.languages import MARKDOWN, language_of
from amberdex_pipeline.read._file import SourceFile, Unreadable

_PROSE_SUFFIXES = ("", ".txt", ".text", ".rst", ".adoc", ".org", ".tex")
_GENERATED_NAME = re.compile(
    r".*(\.min\.(js|css)|\.(js|css|ts)\.map|\.lock|-lock\.(json|yaml)|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?"
    r"|\.(designer|g|generated)\.cs|\.svg)|go\.sum",
    re.IGNORECASE,
)
_GENERATED_HEADER = re.compile(
    r"^[ \t/#*;<!-]{1,12}(?:@generated\b|<?auto-?generated\b|code generated\b"
    r"|(?:this (?:file|code) (?:is|was) )?(?:auto(?:matically)?[ -]?)?generated\b.{0,200}do not (?:edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?')
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_TEXT_KEY = re.compile(r'"(?:text|content)"\s*+:', re.IGNORECASE)
_ARCHIVED = re.compile(r'"archived(?:_at)?"\s*+:\s*+(?!false|null)', re.IGNORECASE)
_MINIFIED_LINE = 1000


def detects(file: SourceFile) -> bool:
    return True


def read(file: SourceFile) -> Iterator[Document]:
    if _GENERATED_NAME.fullmatch(file.path.name):
        raise Unreadable("generated, by its name", fault=False)
    language = language_of(file.relative)
    if not file.encoding:
        raise Unreadable("binary", fault=False)
    is_script = file.start.startswith("#!")
    is_prose = language == MARKDOWN or (not language and not is_script and file.suffix in _PROSE_SUFFIXES)
    text = file.text(limits.NOTE_BYTES if is_prose else limits.CODE_BYTES)
    if not text.strip():
        raise Unreadable("empty", fault=False)
    if file.suffix == ".json":
        _check_json(text)
    if _GENERATED_HEADER.search(text[:1000]):
        raise Unreadable("generated, by its header", fault=False)
    check_written_by_hand(text, is_prose=is_prose)
    yield Document(
        file.relative,
        text,
        file.source.kind or ("note" if is_prose else "code"),
        title=file.path.name,
        path=file.relative,
        line=1,
        verbatim=True,
        named_by_path=True,
        language=language,
    )


def check_written_by_hand(text: str, *, is_prose: bool) -> None:
    if len(text) <= 4 * _MINIFIED_LINE:
        return
    if text.isascii() and text.count(" ") * 1000 < len(text) and len(text) / (text.count("\n") + 1) > 59:
        raise Unreadable("generated: encoded data, not text", fault=False)
    if not is_prose and len(text) / (text.count("\n") + 1) > _MINIFIED_LINE:
        raise Unreadable("generated: minified", fault=False)


def _check_json(text: str) -> None:
    """Broken JSON may be a broken record, whose scope and archive flag can no longer be read."""
    if _ARCHIVED.search(text) and _TEXT_KEY.search(text):
        raise Unreadable("it nests archived records in an unknown layout; write them as an array", fault=False)
    if not _TEXT_KEY.search(text) and not _ARCHIVED.search(
        text
    ):  # settings files may have comments and trailing commas
        text = _TRAILING_COMMA.sub("", _JSON_COMMENT.sub(lambda match: match[1] or "", text))
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"not valid JSON: {error.msg.removesuffix(' at')}", error.lineno) from None
    except (ValueError, RecursionError):
        raise Unreadable(f"not valid JSON, or nested over the limit of {limits.NESTING} levels") from None
