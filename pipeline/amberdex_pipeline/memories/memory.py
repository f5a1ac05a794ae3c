"""A memory, and its file."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import yaml

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.citations import Cite
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats.archived import is_plainly_archived
from amberdex_pipeline.formats.files import front_matter
from amberdex_pipeline.formats.files.cites import cites_in
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields, to_list

Reach = Literal["personal", "shared", "global"]

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:---(?:ya?ml)?|(?P<toml>\+\+\+|---toml))[ \t]*(?P<end>\r?\n)")
_CLOSING = re.compile(rb"^(?:---+|\.\.\.|\+\+\+)[ \t]*\r?$", re.MULTILINE)
_ARCHIVED_KEY = re.compile(rb"""^["']?(?:is_)?archived["']?[ \t]*[:=].*\n""", re.MULTILINE | re.IGNORECASE)


@dataclass
class Memory:
    id: str
    text: str
    tags: list[str] = field(default_factory=list)
    author: str | None = None
    created: str | None = None
    session: str | None = None
    agent: str | None = None
    # Only in a project of several scopes.
    scope: str | None = None
    supersedes: list[str] = field(default_factory=list)
    cites: list[Cite] = field(default_factory=list)
    archived: bool = False

    def to_bytes(self) -> bytes:
        cites = [{key: value for key, value in cite._asdict().items() if value} for cite in self.cites]
        values = {key: value for key, value in (vars(self) | {"cites": cites}).items() if value and key != "text"}
        matter = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=limits.FRONT_MATTER_CHARS)
        return f"---\n{matter}---\n{self.text}\n".encode()

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """What a new memory is compared with. A build reports a file that cannot be read."""
        try:
            matter = _split(path, _file(path).text(limits.NOTE_BYTES))
        except (Unreadable, OSError):
            return None
        fields = Fields(matter.values)
        return cls(
            fields.string("id") or "",
            matter.body.strip(),
            to_list(fields.get("tags")),
            scope=fields.string("scope"),
            supersedes=to_list(fields.get("supersedes")),
            cites=cites_in(fields.get("cites"), is_memory=True)[0],
            archived=is_plainly_archived(fields),
        )


def archived(path: Path) -> bytes:
    """The file with `archived: true`, and every other line as it was."""
    content = path.read_bytes()
    opening = _OPENING.match(content)
    closing = opening and _CLOSING.search(content, opening.end())
    if opening and closing and _values(path, content):
        key = b"archived = true" if opening["toml"] else b"archived: true"
        block = _ARCHIVED_KEY.sub(b"", content[opening.end() : closing.start()])
        changed = opening[0] + key + opening["end"] + block + content[closing.start() :]
    else:
        changed = b"---\narchived: true\n---\n" + content.removeprefix(b"\xef\xbb\xbf")
    before, after = _values(path, content), _values(path, changed)
    if b"\0" in content or not is_plainly_archived(Fields(after)) or len(after) < len(before):
        raise InvalidRequest(f"The front matter of {path} cannot be edited. Add `archived: true` to it yourself.")
    return changed


def _values(path: Path, content: bytes) -> dict[str, Any]:
    try:
        return _split(path, content.decode("utf-8-sig", "replace").replace("\r\n", "\n")).values
    except Unreadable:
        return {}


def _split(path: Path, text: str) -> front_matter.FrontMatter:
    return front_matter.split(text, _file(path))


def _file(path: Path) -> SourceFile:
    return SourceFile(path, path.name, Source(path), Report())
