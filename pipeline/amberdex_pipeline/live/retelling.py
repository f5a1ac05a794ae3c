"""A conversation's own steps, from its transcript and cleaned as for the index, which may be behind."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.format.folder import DEFAULT_FOLDER
from amberdex._core.handed_over import Said
from amberdex._core.store.locations import locations_in_the_environment, nearest_index
from amberdex_pipeline.common.report import Report, without_secrets
from amberdex_pipeline.config import Source
from amberdex_pipeline.config.settings import Removed
from amberdex_pipeline.documents.cleaning import clean
from amberdex_pipeline.documents.removed import message_marks
from amberdex_pipeline.formats import READERS, TranscriptReader, format_of, sqlite
from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts import events
from amberdex_pipeline.formats.transcripts.messages import documents_from
from amberdex_pipeline.live.callers import transcripts_of
from amberdex_pipeline.live.following import written_at
from amberdex_pipeline.opening import followed
from amberdex_pipeline.project.project import Project

# The hook has 5 seconds in all. Of a transcript that takes longer than this, the middle is passed over.
_READING_SECONDS = 1.5
_END_BYTES = 2 << 20
# Redaction is the slow part, so of each role only so much is taken.
_CHARS_A_ROLE = 200_000
_LONGEST_TEXT = 100_000
_LEAST_COST = 200
_NAME_CHARS = 8


def retold(agent: str, session: str, transcript: str, locations: list[str]) -> list[Said] | None:
    for path in _candidates(agent, session, transcript):
        try:
            reading = _Reading(path, session, is_named=path == Path(transcript).expanduser())
        except (*READ_ERRORS, Unreadable):
            continue
        if reading.documents:
            return reading.said(_removed(locations))
    return None


def _candidates(agent: str, session: str, transcript: str) -> Iterator[Path]:
    """Agents name a transcript, or its folder, after the session or the start of its id."""
    if transcript and Path(transcript).expanduser().is_file():
        yield Path(transcript).expanduser()
    if session:
        found = (path for path in transcripts_of(AGENTS_BY_NAME[agent]) if path.is_file())
        likely = (p for p in found if p.suffix == ".db" or session[:_NAME_CHARS] in f"{p.parent.name}/{p.name}")
        yield from sorted(likely, key=written_at, reverse=True)


def _removed(locations: list[str]) -> Removed:
    local = (followed(each) for each in locations or locations_in_the_environment() if "://" not in each)
    return Project(Path(next(local, None) or nearest_index(Path.cwd()) or DEFAULT_FOLDER)).removed()


class _Reading:
    def __init__(self, path: Path, session: str, *, is_named: bool) -> None:
        self.documents: list[Document] = []
        self._file = file = SourceFile(path, path.name, Source(path), Report())
        self._talk: Conversation = file.conversation
        self._summary = ""
        reader = READERS.get(format_of(file) or "")
        if not isinstance(reader, TranscriptReader):
            return
        if is_store := sqlite.is_database(file):
            file.wants = lambda place: file.conversation.session == session
        for document in documents_from(self._wanted(self._in_time(reader)), file):
            if document.session == session or (is_named and not is_store):
                self.documents.append(document)
                self._talk = file.conversation

    def said(self, removed: Removed) -> list[Said]:
        talk, (sessions, marks) = self._talk, removed.sets
        if talk.session in sessions or any(map(self._file.path.resolve().is_relative_to, removed.paths)):
            return []
        gone, opening = set(talk.withdrawn), talk.opening if talk.replays_anew else None
        if marks:
            own = ((d.id, message_marks(d.id, d.replay_key or "", opening, d.updated_at)) for d in self.documents)
            gone |= {id for id, its_marks in own if not marks.isdisjoint(its_marks)}
        standing = _within_bounds([document for document in self.documents if document.id not in gone])
        steps = [Said.of(d.id, d.role, d.text) for d in standing if clean(d, self._file, redacting=True)]
        steps += [
            Said("edit", path) for id, path, lines in talk.touches if path and lines is not None and id not in gone
        ]
        return [*steps, Said("summary", without_secrets(self._summary[:_LONGEST_TEXT]))]

    def _in_time(self, reader: TranscriptReader) -> Iterator[events.Event]:
        file, deadline = self._file, time.monotonic() + _READING_SECONDS
        for event in reader.events(file):
            yield event
            if file.is_streamed and time.monotonic() > deadline and file.path.stat().st_size > 2 * _END_BYTES:
                file.bookmark.offset = file.path.stat().st_size - _END_BYTES
                file.bookmark.prompts.clear()  # or a prompt that is read twice would pass for going back
                yield from reader.events(file)
                return

    def _wanted(self, every: Iterable[events.Event]) -> Iterator[events.Event]:
        """The summary counts only while it is the newest thing, since the agent has lost an earlier one."""
        for event in every:
            match event:
                case events.Edit():
                    yield replace(event, written="", replaced="")
                case events.Read() | events.SubagentReport() | events.Note() | events.Command(failed=True):
                    pass
                case events.Message() | events.Plan() | events.Command() if event.place.is_in_subagent:
                    pass
                case events.Compaction():
                    self._summary = "" if event.place.is_in_subagent else event.summary
                case _:
                    if isinstance(event, events.Reply):
                        self._summary = ""
                    yield event


def _within_bounds(documents: list[Document]) -> list[Document]:
    """The first and last requests, then the shortest, since one paste must not displace many corrections.

    Of the other roles, the newest.
    """
    newest_first = documents[::-1]
    requests = [each for each in newest_first if each.role == "user"]
    preferred = [*requests[:1], *requests[1:][-1:], *sorted(requests[1:-1], key=lambda each: len(each.text))]
    spent, kept = Counter[str | None](), set()
    for document in (*preferred, *(each for each in newest_first if each.role != "user")):
        cost = max(len(document.text), _LEAST_COST)
        if cost <= min(_CHARS_A_ROLE - spent[document.role], _LONGEST_TEXT):
            spent[document.role] += cost
            kept.add(document.id)
    return [document for document in documents if document.id in kept]
