"""A conversation that is going on, read from its transcript up to this moment. The index is always a little behind."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amberdex._core.callers import InContext, entry_of, mark_of
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import READERS, TranscriptReader, format_of, sqlite
from amberdex_pipeline.formats.document import Bookmark, Conversation
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.events import Compaction, Event, Message, Note, Request, Start, Undo
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.directories import Workplace

_END_BYTES = 256 << 10
_SEAM_BYTES = 256
_MESSAGE_TABLES = ("message", "session_message")


class _Entry(NamedTuple):
    time: int | None
    marks: set[int]


class Talk:
    """One conversation, or one sub-agent's part of it."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        # When it was last written, in seconds, and the last things written, as they are stored.
        self.written_at = 0.0
        self.end = ""
        self.is_subagent: bool | None = None
        self._entries: dict[str, _Entry] = {}
        self._unanswered: list[str] = []

    @property
    def awaits_a_reply(self) -> bool:
        return bool(self._unanswered)

    def in_context(self) -> InContext:
        entries = self._entries.values()
        times = frozenset(entry.time for entry in entries if entry.time is not None)
        marks = frozenset(mark for entry in entries for mark in entry.marks)
        return InContext(self.conversation.session, self.conversation.parent, frozenset(self._entries), times, marks)

    def take(self, event: Event) -> None:
        if isinstance(event, Start | Note):
            return
        if self.is_subagent is None:
            self.is_subagent = event.place.is_in_subagent
        if event.place.is_in_subagent != self.is_subagent:  # a sub-agent's lines among its parent's
            return
        key = entry_of(event.place.key)
        if isinstance(event, Compaction):
            # An agent may compact between a prompt and its answer. The prompt is then what it is working on.
            self._keep(self._unanswered)
        elif isinstance(event, Undo):
            keys, since = list(self._entries), entry_of(event.since)
            self._keep(keys[: keys.index(since)] if since in keys else keys)
            return
        entry = self._entries.setdefault(key, _Entry(event.place.time, set()))
        if isinstance(event, Message):
            entry.marks.add(mark_of(event.text))
            if isinstance(event, Request):
                self._unanswered.append(key)
            elif event.role == "assistant":
                self._unanswered.clear()

    def _keep(self, keys: Iterable[str]) -> None:
        self._entries = {key: self._entries[key] for key in keys}
        self._unanswered = [key for key in self._unanswered if key in self._entries]


class Followed:
    """A transcript or a database. One that has only grown is read from where it ended."""

    def __init__(self, path: Path, wants: Callable[[Workplace], bool]) -> None:
        self._path, self._wants = path, wants
        self._talks: list[Talk] = []
        self._stamp = Stamp()
        self._bookmark: Bookmark | None = None
        # The bytes before the bookmark.
        self._seam = b""
        self._is_foreign = False

    def talks(self, since: float) -> list[Talk]:
        """Of a database, only those that were written since that time. A build reports what cannot be read."""
        stamp = Stamp.of(self._path).trusted()
        if not self._is_foreign and (stamp != self._stamp or stamp == Stamp()):
            file = SourceFile(self._path, self._path.name, Source(self._path), Report())
            file.encoding = "utf-8"  # as agents write. Guessing would load 30 MB of tables into the server.
            try:
                reader = READERS.get(format_of(file) or "")
                if isinstance(reader, TranscriptReader) and sqlite.is_database(file):
                    return self._read_database(reader, file, since)
                if isinstance(reader, TranscriptReader):
                    self._read_transcript(reader, file)
            except (*READ_ERRORS, Unreadable):
                return []
            self._stamp = stamp
        return self._talks

    def _read_transcript(self, reader: TranscriptReader, file: SourceFile) -> None:
        stamp, bookmark, self._bookmark = Stamp.of(self._path), self._bookmark, None
        if bookmark and self._before(bookmark.offset, _SEAM_BYTES) == self._seam:
            file.bookmark, file.conversation = bookmark, self._talks[0].conversation
        else:
            self._talks = [Talk(file.conversation)]
        talk = self._talks[0]
        for event in reader.events(file):
            if isinstance(event, Message) and not self._wants(file.workplace):
                self._talks, self._is_foreign = [], bool(file.workplace.directory)
                return
            talk.take(event)
        end = self._before(stamp.size, _END_BYTES)
        talk.written_at, talk.end = stamp.modified_ns / 1e9, end.decode(errors="replace")
        stood_still = Stamp.of(self._path).size == stamp.size and end.endswith(b"\n")
        if file.bookmark.is_usable and file.is_streamed and stood_still:
            self._bookmark, self._seam = file.bookmark, end[-_SEAM_BYTES:]
            self._bookmark.offset = stamp.size

    def _before(self, offset: int, size: int) -> bytes:
        with self._path.open("rb") as stream:
            return stream.read(offset - stream.seek(max(offset - size, 0)))

    def _read_database(self, reader: TranscriptReader, file: SourceFile, since: float) -> list[Talk]:
        """OpenCode's, which holds every project's history, so the recent sessions are picked out first."""
        with sqlite.opened(file, self._path, (*_MESSAGE_TABLES, "part")) as database:
            recent = _last_messages(database, since)
        file.wants = lambda place: file.conversation.session in recent and self._wants(place)
        talks: list[Talk] = []
        for event in reader.events(file):
            if isinstance(event, Start):
                talks.append(Talk(event.conversation))
            talks[-1].take(event)
        for talk in talks:
            talk.written_at, talk.end = recent[talk.conversation.session]
        return talks


def _last_messages(database: sqlite.Database, since: float) -> dict[str, tuple[float, str]]:
    """Each recent session's: its time, and its last part."""
    last: dict[str, tuple[float, str]] = {}
    for table in sorted(database.tables.intersection(_MESSAGE_TABLES)):
        sql = f"SELECT id, session_id, time_created FROM {table} WHERE time_created >= ? ORDER BY time_created, id"
        for session, row in {str(row.get("session_id")): row for row in database.rows(sql, since * 1000)}.items():
            sql = "SELECT data FROM part WHERE message_id = ? ORDER BY id DESC LIMIT 1"
            parts = database.rows(sql, row.get("id")) if "part" in database.tables else ()
            message = (row.get("time_created") / 1000, "".join(str(part.get("data")) for part in parts))
            last[session] = max(message, last.get(session, message))
    return last


def written_at(path: Path) -> float:
    """A database is written through its log."""
    latest = 0.0
    for name in (path, f"{path}-wal") if path.suffix == ".db" else (path,):
        with suppress(OSError):
            latest = max(latest, os.stat(name).st_mtime)
    return latest
