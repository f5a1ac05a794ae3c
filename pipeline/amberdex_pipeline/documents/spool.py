"""Cleaned documents wait on disk, so that a build needs memory only for the few facts that settle their places."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from amberdex._core.format.citations import cites_among
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.pieces import Piece, pieces_of, without_pieces
from amberdex_pipeline.formats.document import Bookmark, Conversation, Document
from amberdex_pipeline.formats.transcripts.work import is_report
from amberdex_pipeline.sources.decision import Decision, Stamp

# A file of a commit: the keys of its path and of the path that it was renamed from, and the packed marks of the lines
# added, or None if the source's patterns leave it out or archive it.
ChangedFile = tuple[bytes, bytes | None, str | None]


class Links(NamedTuple):
    """What a document has to do with files. It depends on more than the document's own file."""

    location: str | None = None
    edits: dict[str, str] = {}  # noqa: RUF012
    reads: tuple[str, ...] = ()
    # Those of the checkpoints that end with this request.
    tags: tuple[str, ...] = ()
    # For the paths that it cites, if there is news of them: today's path, and whether no file has that.
    cited: dict[str, tuple[str, bool]] = {}  # noqa: RUF012


_NO_LINKS = Links()


@dataclass(slots=True, eq=False)
class Entry:
    """A document without its text. Settling may change its `id`, `scope` and `superseded`."""

    file: "ReadFile"
    conversation: Conversation
    id: str
    scope: str
    kind: str
    archived: bool
    private: bool
    superseded: bool
    id_ignores_case: bool
    # Whether the document is its whole file, and not one of the file's records.
    is_whole_file: bool
    path: str | None
    line: int | None
    updated_at: int | None
    session: str | None
    thread: str
    replay_key: str | None
    other_names: tuple[str, ...]
    supersedes: tuple[str, ...]
    body_digest: bytes
    # What `remove` knows it by: the id that it was read with, or for a record that has none a hash of its text.
    steady_id: str
    # False for an archived document that is dropped, and for a withdrawn message. It still displaces older ones.
    is_kept: bool
    size: int
    role: str | None
    # A hash of the text of a report, or of a sub-agent's reply, which may have become one.
    report_mark: bytes | None
    # Those of a transcript's request.
    pieces: tuple[Piece, ...]
    # The edits and reads that such a request has from its kept copy.
    kept_links: tuple[dict[str, str], tuple[str, ...]] | None
    cited_paths: tuple[str, ...]
    # Where its text is in its file's spool. None if an earlier build read it.
    offset: int | None = None
    superseded_privately: bool = False
    opens_conversation: bool = True
    opens_thread: bool = True
    is_reported: bool = False
    links: Links = _NO_LINKS
    # The numbers of the pieces that are left out.
    template: tuple[int, ...] = ()
    _digest: bytes = b""

    @property
    def part_of(self) -> str | None:
        """A memory only names the session that it was written in."""
        return self.session if self.kind == "message" or self.role else None

    def digest(self) -> bytes:
        """A hash of the document as it is stored. Only once it is settled."""
        if not self._digest:
            settled = (
                self.id,
                self.superseded,
                self.superseded_privately,
                self.opens_conversation,
                self.opens_thread,
                self.conversation.title,
                *filter(None, (*self.links, self.template, self.is_reported)),
            )
            self._digest = hashlib.sha256(self.body_digest + ascii(settled).encode()).digest()[:DIGEST_BYTES]
        return self._digest


@dataclass(slots=True, eq=False)
class ReadFile:
    decision: Decision
    # At least one, unless the file is a store.
    conversations: list[Conversation]
    # What reading it found wrong.
    report: Report
    spool: Path | None
    reader: str | None = None
    entries: list[Entry] = field(default_factory=list)
    neighbours: dict[str, Stamp] = field(default_factory=dict)
    bookmark: Bookmark | None = None
    # All of this as bytes, for the next refresh.
    frozen: bytes | None = None
    # For a file of an agent's folder, a hash of what it gave. Empty if it is another project's.
    gave: str = ""
    # Set for a commit.
    changed: list[ChangedFile] = field(default_factory=list)
    # For a checkpoint's transcript, the numbers of its session's other copies that it has all of.
    holds: list[int] = field(default_factory=list)
    # Whether this only stands in for the file, whose documents are not settled again.
    is_resting: bool = False
    # How many of its messages were left out, since another file has them.
    replayed: int = 0

    @classmethod
    def of_another_project(cls, decision: Decision, neighbours: dict[str, Stamp]) -> "ReadFile":
        """Nothing of it is kept, not even what was wrong with it."""
        return cls(decision, [Conversation()], Report(), None, neighbours=neighbours)

    @property
    def sessions(self) -> list[str]:
        return [conversation.session for conversation in self.conversations if conversation.session]


@dataclass(slots=True)
class Run:
    """Adjacent messages of a resting file, in place of their entries."""

    file: ReadFile
    part_of: str
    digests: bytes
    # What the index knows them by.
    stored_as: bytes

    def digest(self) -> bytes:
        return self.digests


def documents_in(each: Entry | Run) -> int:
    return len(each.digests) // DIGEST_BYTES if isinstance(each, Run) else 1


class SpoolWriter:
    def __init__(self, stream: BinaryIO, is_removed: Callable[[Entry], bool]) -> None:
        """A build that is killed leaves its spool, so removed text must not get there."""
        self._stream = stream
        self._is_removed = is_removed
        self._size = 0

    def add(self, document: Document, file: ReadFile, *, keep: bool) -> Entry:
        """The document is of the file's last conversation."""
        body = document.to_bytes()
        pieces = pieces_of(document.text) if keep and document.replay_key and document.role == "user" else ()
        has_links = pieces and (document.edits or document.reads)
        entry = Entry(
            file=file,
            conversation=file.conversations[-1],
            id=document.id,
            scope=sys.intern(document.scope or ""),
            kind=sys.intern(document.kind),
            archived=document.archived,
            private=document.private,
            superseded=document.superseded,
            id_ignores_case=document.id_ignores_case,
            is_whole_file=document.verbatim and document.path == file.decision.relative,
            path=document.path and sys.intern(document.path),
            line=document.line,
            updated_at=document.updated_at,
            session=document.session and sys.intern(document.session),
            thread=sys.intern(document.thread),
            replay_key=document.replay_key,
            other_names=tuple(document.names()[1:]) if keep else (),
            supersedes=tuple(target.lower() for target in document.supersedes),
            body_digest=hashlib.sha256(body).digest()[:DIGEST_BYTES],
            steady_id=steady_id_of(document, file),
            is_kept=keep,
            offset=self._size if keep else None,
            size=len(body),
            role=document.role and sys.intern(document.role),
            report_mark=_report_mark(document),
            pieces=pieces,
            kept_links=(document.edits, tuple(document.reads)) if has_links else None,
            cited_paths=tuple(cited.path for cited in cites_among(document.mentions)),
        )
        if keep and not self._is_removed(entry):
            self._size += self._stream.write(body)
        return entry


def _report_mark(document: Document) -> bytes | None:
    if document.role != "assistant" or not (document.subagent or is_report(document.id)):
        return None
    return hashlib.sha256(document.text.encode()).digest()[:8]


def steady_id_of(document: Document, file: ReadFile) -> str:
    """A record without an id is named by its place in the file, which the next one takes when it is deleted."""
    if not document.id.startswith(f"{file.decision.relative}#"):
        return document.id
    return hashlib.sha256(ascii((document.title, document.text)).encode()).hexdigest()[:16]


def spooled(entries: Iterable[Entry]) -> Iterator[Document]:
    for path, own in groupby(entries, lambda entry: entry.file.spool):
        assert path
        with path.open("rb") as stream:
            yield from (_document(entry, stream) for entry in own)


def _document(entry: Entry, spool: BinaryIO) -> Document:
    assert entry.offset is not None
    spool.seek(entry.offset)
    document = Document.from_bytes(spool.read(entry.size))
    if entry.is_whole_file and document.id not in (entry.id, document.path):
        document.aliases.append(document.id)  # links may still call it by the id that it had to give up
    document.id, document.scope, document.superseded = entry.id, entry.scope, entry.superseded
    document.superseded_privately = entry.superseded_privately
    document.opens_conversation, document.opens_thread = entry.opens_conversation, entry.opens_thread
    document.location = entry.links.location
    document.edits, document.reads = entry.links.edits or document.edits, list(entry.links.reads) or document.reads
    document.tags += entry.links.tags
    if entry.links.cited:
        document.mentions = [_followed(mention, entry.links) for mention in document.mentions]
    document.is_reported = entry.is_reported
    if entry.template:
        document.text = without_pieces(document.text, entry.template)
    document.session_title = entry.conversation.title
    return document


def _followed(mention: str, links: Links) -> str:
    for cited in cites_among([mention]):
        path, is_missing = links.cited.get(cited.path, (cited.path, False))
        return cited._replace(path=path, is_missing=is_missing).as_mention()
    return mention
