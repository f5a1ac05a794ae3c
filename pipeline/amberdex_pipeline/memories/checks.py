"""What may go into a memory. Each check returns the value as it is stored."""

import os
import re
from pathlib import Path

from amberdex._core.console import inert
from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.format.citations import Cite, cite, span_of
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats.files.code import check_not_encoded
from amberdex_pipeline.formats.files.front_matter import is_archived_by_header
from amberdex_pipeline.formats.files.outline import outline_of
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.redaction import redact
from amberdex_pipeline.redaction.private_text import without_private
from amberdex_pipeline.sources.exclusions import MACHINERY, why_not_this_file

_TAG = re.compile(r"\w(?:[\w ./:+-]*[\w+])?")
# A build obeys these.
_RESERVED_TAG = re.compile("superseded-by:|stance:", re.IGNORECASE)
_PLACE = re.compile(r"(.+?)(?::(L?[0-9]+(?:-L?[0-9]+)?))?", re.DOTALL)


def checked_text(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not any(map(str.isalnum, text)):
        raise InvalidRequest("The text has no words. Say in a sentence what is to be remembered.")
    if len(text) > limits.MEMORY_CHARS:
        raise InvalidRequest(
            f"The text has {len(text):,} characters, and a memory at most {limits.MEMORY_CHARS:,}. "
            "Keep one fact to a memory, or write a note in the project."
        )
    if inert(text) != text:
        raise InvalidRequest("The text has control characters or is not valid Unicode. Give plain text.")
    _refuse_secrets(text, "The text")
    try:
        check_not_encoded(text)
    except Unreadable:
        raise InvalidRequest("The text is encoded data, which cannot be searched. Say it in words.") from None
    if is_archived_by_header(text, SourceFile(Path(), "", Source(Path()), Report())):
        raise InvalidRequest("The text opens with a key such as `archived: true`, which would hide it. Reword that.")
    if outline_of(text, "").supersedes:
        raise InvalidRequest("The text has a `supersedes [[link]]`. Give that id as supersedes instead.")
    return text


def checked_tags(tags: list[str]) -> list[str]:
    tags = list(dict.fromkeys(tag.strip().removeprefix("#") for tag in _few(tags, "tags")))
    for tag in tags:
        _refuse_secrets(tag[: limits.MEMORY_CHARS], "A tag")
        if len(tag) > limits.TAG_CHARS or not _TAG.fullmatch(tag) or _RESERVED_TAG.match(tag):
            raise InvalidRequest(f"{quoted(tag)} cannot be a tag. Give a word or two, such as releasing.")
    return tags


def checked_cites(places: list[str], root: Path) -> list[Cite]:
    return list(dict.fromkeys(_cite(place, root) for place in _few(places, "paths")))


def checked_ids(ids: list[str]) -> list[str]:
    if any(not id.strip() or len(id) > limits.ID_CHARS for id in _few(ids, "ids")):
        raise InvalidRequest("An id is empty or too long. Copy it from a hit.")
    return list(dict.fromkeys(id.strip() for id in ids))


def is_storable(name: str) -> bool:
    """For what the environment says of the writer."""
    return name.isprintable() and len(name) <= limits.TAG_CHARS and redact(without_private(name))[0] == name


def _few(values: list[str], what: str) -> list[str]:
    if len(values) > limits.MEMORY_ITEMS:
        raise InvalidRequest(f"{len(values)} {what} are given. Give at most {limits.MEMORY_ITEMS}.")
    return values


def _refuse_secrets(text: str, what: str) -> None:
    if without_private(text) != text:
        raise InvalidRequest(f"{what} has a <private> part, so nothing was saved. Leave that part out.")
    if found := redact(text)[1]:
        raise InvalidRequest(
            f"{what} has what looks like a secret ({found[0][1]}), so nothing was saved. "
            "Say where the secret is kept, and leave out its value."
        )


def _cite(place: str, root: Path) -> Cite:
    """A relative path starts from the working directory, or else from the project's root."""
    found = _PLACE.fullmatch(place)
    if not found or not place.isprintable() or len(place) > limits.ID_CHARS:
        raise InvalidRequest(f"{quoted(place)} is no path. Give a file of the project, such as src/app.py:12.")
    _refuse_secrets(place, "A path")
    readings = [(folder / name, lines) for name, lines in ((place, None), found.groups()) for folder in (Path(), root)]
    files = [(Path(os.path.realpath(path)), lines) for path, lines in readings if os.path.isfile(path)]
    file, lines = next(((file, lines) for file, lines in files if file.is_relative_to(root)), (None, None))
    if not file or not MACHINERY.isdisjoint(file.relative_to(root).parts[:-1]):
        raise InvalidRequest(f"{quoted(found[1])} is no file of the project in {root}. Check the path.")
    path = file.relative_to(root).as_posix()
    if not path.isprintable() or (why_not_this_file(file.name, is_regular=True) or "").startswith("secrets"):
        raise InvalidRequest(f"{quoted(found[1])} may hold secrets, and is not read. Name it in the text instead.")
    if file.stat().st_size > limits.NOTE_BYTES:
        return Cite(path)
    try:
        every_line = decode(file.read_bytes()).removesuffix("\n").split("\n")
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None
    span = span_of(lines) if lines else None
    if lines and not (span and span[1] <= len(every_line)):
        raise InvalidRequest(f"{path} has the lines 1-{len(every_line)}, and not {lines}. Give some of those.")
    # A short hash of a line with a password would let that be guessed.
    return cite(path, every_line, span) if not _has_a_secret(every_line, span) else Cite(path, lines or "")


def _has_a_secret(lines: list[str], span: tuple[int, int] | None) -> bool:
    return bool(redact("\n".join(lines[span[0] - 1 : span[1]] if span else lines), is_program=True)[1])
