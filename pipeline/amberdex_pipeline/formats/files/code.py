"""Source files, and any other text."""

import re
from collections import Counter
from collections.abc import Iterator

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import MARKDOWN, language_of, language_of_script
from amberdex_pipeline.formats.archived import is_archived
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import front_matter
from amberdex_pipeline.formats.records import data_files
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Doubtful, Fields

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
_ENCODED_LINE = re.compile(r"^[A-Za-z0-9+/=_-]{60,}+$", re.MULTILINE)
_MINIFIED_LANGUAGES = ("javascript", "typescript", "css")
_MINIFIED_LINE = 1000


def detects(file: SourceFile) -> bool:
    return True


def read(file: SourceFile) -> Iterator[Document]:
    if _GENERATED_NAME.fullmatch(file.path.name):
        raise Unreadable("generated, by its name", fault=False)
    language = language_of(file.relative) or language_of_script(file.start)
    is_script = file.start.startswith("#!")
    is_prose = language == MARKDOWN or (not language and not is_script and file.suffix in _PROSE_SUFFIXES)
    text = file.text(_limit(file, is_prose=is_prose))
    if not text.strip():
        raise Unreadable("empty", fault=False)
    if language == "json" or file.opens_like_json:
        data_files.check_json(text, file)
    elif language in ("yaml", "toml"):
        data_files.check_key_lines(text)
    elif file.suffix in (".csv", ".tsv"):
        data_files.check_table(text)
    if _GENERATED_HEADER.search(text[:1000]):
        raise Unreadable("generated, by its header", fault=False)
    check_not_encoded(text)
    if language in _MINIFIED_LANGUAGES and len(text) > _MINIFIED_LINE * max(4, text.count("\n") + 1):
        raise Unreadable("generated: minified", fault=False)
    yield Document(
        file.relative,
        text,
        file.source.kind or ("note" if is_prose else "code"),
        archived=(is_prose or language in (None, "html")) and _is_archived(text, file),
        title=file.path.name,
        path=file.relative,
        line=1,
        verbatim=True,
        named_by_path=True,
        language=language,
    )


def check_not_encoded(text: str) -> None:
    """Encoded data is wrapped at one width, which tells it from a list of long paths or names."""
    if len(text) <= 4000:
        return
    widths = Counter(map(len, _ENCODED_LINE.findall(text)))
    if any(width * lines > 0.9 * len(text) for width, lines in widths.items()):
        raise Unreadable("generated: encoded data, not text", fault=False)


def _limit(file: SourceFile, *, is_prose: bool) -> int:
    if file.opens_like_json and file.source.format == "auto" and file.path.stat().st_size > limits.JSON_BYTES:
        return limits.JSON_BYTES  # it may hold records, and was too large to tell
    return limits.NOTE_BYTES if is_prose else limits.CODE_BYTES


def _is_archived(text: str, file: SourceFile) -> bool:
    """A note that the config has read as plain text stays archived."""
    if not front_matter.guards(text):
        return front_matter.is_archived_by_header(text, file)
    try:
        return is_archived(Fields(front_matter.split(text, file).values))
    except Doubtful as doubt:
        raise Unreadable(f"archived: {doubt}. The document is left out until that is corrected") from None
