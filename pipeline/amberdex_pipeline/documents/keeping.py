"""`keep_history`: a conversation is copied when it is read. The copy is read once its transcript has lost any of it."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from amberdex_pipeline.common.files import delete_unfinished, writing_durably
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.common.revision import REVISION
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.documents.removed import message_marks
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile, spooled
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.transcripts.wrappers import own_words
from amberdex_pipeline.project import kept
from amberdex_pipeline.project.kept import Header, Thread
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.record import locked
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.namesakes import is_stand_in

Message = dict[str, Any]


class Unread(Exception):
    """The texts of these files are needed, which an earlier build read."""

    def __init__(self, files: set[ReadFile]) -> None:
        self.files = files


@dataclass
class Keeper:
    project: Project
    config: Config
    # False for a look at what a build would do.
    may_write: bool
    # Those of each folder's copies, as `copies_to_read` left them.
    _headers: list[dict[str, Header | None]] = field(default_factory=list)

    def drop_foreign(self, files: list[ReadFile]) -> None:
        if self.config.stores and (names := kept.names_kept_by_others(self.project)):
            for file in (file for file in files if file.decision.source.project):
                file.entries = [e for e in file.entries if not (e.session and kept.file_name(e.session) in names)]

    def copies_to_read(self, files: list[ReadFile], links: dict[Entry, Links], own_scope: str | None) -> list[Decision]:
        """Brings the copies up to date first. A copy that is to be read displaces its transcript's entries."""
        sessions: dict[bool, dict[str, list[Entry]]] = {True: {}, False: {}}
        for file in files:
            for entry in (entry for entry in file.entries if entry.conversation.session):
                sessions[bool(file.decision.source.project)].setdefault(entry.conversation.session, []).append(entry)
        if self.may_write and self.config.keep_history and not self.project.folder and any(sessions.values()):
            with self.project.changing():
                pass
        agents = self.config.home.main if self.config.home and self.config.stores else None
        folders = [(kept.own_folder(self.project), None), (agents and kept.agents_folder(self.project), agents)]
        decisions, everywhere = [], {kept.file_name(session) for own in sessions.values() for session in own}
        self._headers = []
        for folder, main in ((folder, main) for folder, main in folders if folder):
            live = {kept.file_name(session): entries for session, entries in sessions[bool(main)].items()}
            headers = {path.name: _header_of(path) for path in kept.files_in(folder)}
            self._headers.append(headers)
            if self.may_write:
                awake = {name: own for name, own in live.items() if not any(entry.file.is_resting for entry in own)}
                self._copy(folder, awake, headers, links, own_scope if main else None)
            source = Source(folder, project=main, is_history=True, is_private=True)
            for name in self._needed(headers, live, everywhere, files):
                decisions.append(Decision(folder / name, name, source, Outcome.READ, stamp=Stamp.of(folder / name)))
                displaced = set(live.get(name, ()))
                for file in {entry.file for entry in displaced}:
                    file.entries = [entry for entry in file.entries if entry not in displaced]
        return decisions

    def state_of(self, session: str) -> list[tuple[str, bool]]:
        """While it is the same, the copy of a conversation that rests needs no update."""
        name = kept.file_name(session)
        return [(header.digest, header.outlives) for headers in self._headers if (header := headers.get(name))]

    def erase(self) -> None:
        """What was removed, from every copy."""
        if not (self.may_write and self.project.folder):
            return
        sessions, marks = self.config.removed.sets
        with locked(self.project.folder):
            for folder in kept.every_folder(self.project):
                delete_unfinished(folder)
                for path in kept.files_in(folder):
                    header, (threads, _) = kept.read_header(path), kept.read_threads(path)
                    staying = [self._without_removed(thread, sessions, marks) for thread in threads]
                    if header and header.session in sessions:
                        path.unlink()
                    elif header and staying != threads:
                        kept.write(path, header.session, staying, rules=header.rules)

    def _without_removed(self, thread: Thread, sessions: frozenset[str], marks: frozenset[str]) -> Thread:
        is_delegated = thread.about.get("delegated") and thread.about.get("parent") in sessions
        is_of_removed_file = thread.origin and any(map(Path(thread.origin).is_relative_to, self.config.removed.paths))
        messages = [] if is_delegated or is_of_removed_file else thread.messages
        staying = [each for each in messages if marks.isdisjoint(_marks(each, thread))]
        return Thread(thread.origin, thread.scope, thread.about, staying)

    def _needed(
        self,
        headers: dict[str, Header | None],
        live: dict[str, list[Entry]],
        everywhere: set[str],
        files: list[ReadFile],
    ) -> Iterator[str]:
        needed = {n: h for n, h in sorted(headers.items()) if n not in everywhere or (n in live and h and h.outlives)}
        read = {str(file.decision.path) for file in files if not _is_in_doubt(file)} if needed else set()
        dropped = self.config.selection.dropped_stores if self.config.selection else ()

        def is_left_out(origin: str) -> bool:
            """A transcript that is still there, but that a rule now keeps out, must not come back as its copy."""
            return any(map(Path(origin).is_relative_to, dropped)) or (origin not in read and os.path.isfile(origin))

        for name, header in needed.items():
            if not (header and header.origins and all(map(is_left_out, header.origins))):
                yield name

    def _copy(
        self,
        folder: Path,
        live: dict[str, list[Entry]],
        headers: dict[str, Header | None],
        links: dict[Entry, Links],
        own_scope: str | None,
    ) -> None:
        digests = {
            name: _digest(own, links) for name, own in live.items() if self.config.keep_history or name in headers
        }
        due = {name: digest for name, digest in digests.items() if not (h := headers.get(name)) or h.digest != digest}
        if not due:
            return
        unread: set[ReadFile] = set()
        with locked(folder.parent):
            with writing_durably(folder) as save:
                for name, digest in due.items():
                    entries, path = live[name], folder / name
                    header, (earlier, _) = kept.read_header(path), kept.read_threads(path)
                    try:
                        threads = _threads(entries, earlier, links, own_scope)
                    except Unread as needed:
                        unread |= needed.files
                        continue
                    source = entries[0].file.decision.source
                    rules = ascii((REVISION, source.tools, source.errors, self.config.redact))
                    dropped = {entry.id for entry in entries if not entry.is_kept}
                    dropped |= _withdrawn(entries, earlier)
                    merged = _merged(threads, earlier, dropped, has_new_rules=bool(header and header.rules != rules))
                    kept.write(path, entries[0].conversation.session, merged, digest, rules, save=save)
            for name in due:
                if written := kept.read_header(folder / name):
                    headers[name] = written
                else:
                    headers.pop(name, None)
        if unread:
            raise Unread(unread)


def _header_of(path: Path) -> Header | None:
    stamp = Stamp.of(path)
    return kept.read_header(path) if stamp.is_too_new else _header_at(str(path), stamp)


@lru_cache(maxsize=1 << 14)
def _header_at(path: str, stamp: Stamp) -> Header | None:
    """A live builder asks for each copy's at each refresh."""
    return kept.read_header(Path(path))


def _is_in_doubt(file: ReadFile) -> bool:
    return not file.entries and any(is_stand_in(talk.workplace.directory) for talk in file.conversations)


def _marks(message: Message, thread: Thread) -> list[str]:
    key = message.get("replay_key") or message["id"]
    opening = thread.about.get("opening") if thread.about.get("replays_anew") else None
    return message_marks(message["id"], key, opening, message.get("updated_at"))


def _digest(entries: list[Entry], links: dict[Entry, Links]) -> str:
    talks = [(entry.file.decision.path, talk.title) for talk, entry in {e.conversation: e for e in entries}.items()]
    dropped = [entry.id for entry in entries if not entry.is_kept]
    facts = (REVISION, talks, entries[0].scope, [links[entry] for entry in entries if entry in links], dropped)
    return hashlib.sha256(b"".join(entry.body_digest for entry in entries) + ascii(facts).encode()).hexdigest()[:24]


def _withdrawn(entries: list[Entry], earlier: list[Thread]) -> set[str]:
    """The copied messages that a reader has withdrawn without telling them, and what their calls gave."""
    withdrawn = {id for talk in {entry.conversation for entry in entries} for id in talk.withdrawn}
    ids = (message["id"] for thread in earlier for message in thread.messages) if withdrawn else ()
    return {id for id in ids if id in withdrawn or id.rpartition(":tool")[0] in withdrawn}


def _threads(entries: list[Entry], earlier: list[Thread], links: dict[Entry, Links], own: str | None) -> list[Thread]:
    """As the transcripts have them now. The text of a message that an earlier build read is in the copy."""
    entries = [entry for entry in entries if entry.is_kept]
    copied = {(each["id"], each.get("replay_key")): each for thread in earlier for each in thread.messages}
    if unread := {e.file for e in entries if e.offset is None and (e.id, e.replay_key) not in copied}:
        raise Unread(unread)
    documents = spooled(entry for entry in entries if entry.offset is not None)
    threads: dict[Conversation, Thread] = {}
    for entry in entries:
        talk, touched = entry.conversation, links.get(entry, Links())
        if talk not in threads:
            about = {name: getattr(talk, name) for name in kept.THREAD_FIELDS}
            origin = without_secrets(str(entry.file.decision.path))
            threads[talk] = Thread(origin, None if entry.scope == own else entry.scope, about)
        values = copied[entry.id, entry.replay_key] if entry.offset is None else vars(next(documents))
        values = values | {"edits": touched.edits, "reads": list(touched.reads)}
        values |= {name: getattr(entry, name) for name in ("path", "line", "thread", "archived")}
        threads[talk].messages.append({name: values.get(name) for name in kept.MESSAGE_FIELDS})
    return list(threads.values())


def _merged(live: list[Thread], earlier: list[Thread], dropped: set[str], *, has_new_rules: bool) -> list[Thread]:
    """The live threads, with the messages that they have lost. A message that new rules leave out is not lost."""
    by_id: dict[str, list[Message]] = {}
    for message in (message for thread in live for message in thread.messages):
        by_id.setdefault(message["id"], []).append(message)
    result, heirs = list(live), {thread.origin: thread for thread in reversed(live)}
    for thread in earlier:
        heir = heirs.get(thread.origin)
        # Each lost message follows the same one as before.
        lost: dict[int | None, list[Message]] = {}
        last: int | None = None
        for message in thread.messages:
            if twin := next((each for each in by_id.get(message["id"], ()) if _is_same(message, each)), None):
                last = id(twin)
            elif not own_words(message.get("role", ""), message["text"]):  # a wrapper that an earlier release kept
                continue
            elif message["id"] not in dropped and not (heir and has_new_rules and not message.get("gone")):
                lost.setdefault(last, []).append(message | {"gone": True})
        if heir and lost and heir.about["is_whole"]:
            _drop_replaced_turns(lost, heir, {message["id"] for message in thread.messages})
        if heir and lost:
            heir.about["title"] = heir.about["title"] or thread.about.get("title")
            first = lost.pop(None, [])
            woven = [each for message in heir.messages for each in (message, *lost.pop(id(message), ()))]
            heir.messages = [*first, *woven, *(message for rest in lost.values() for message in rest)]
        elif lost:
            result.append(Thread(thread.origin, thread.scope, thread.about, [m for own in lost.values() for m in own]))
    return result


def _drop_replaced_turns(lost: dict[int | None, list[Message]], heir: Thread, copied: set[str]) -> None:
    """A database deletes what the user has undone. It shows in that a new request stands where a lost one stood."""
    for before, message in pairwise(heir.messages):
        run = lost.get(id(before))
        if run and run[0].get("role") == message["role"] == "user" and message["id"] not in copied:
            del lost[id(before)]


def _is_same(copy: Message, message: Message) -> bool:
    """A message can grow, or be redacted anew. Some agents number theirs, from 1 again in an emptied file."""
    time = copy.get("updated_at")
    is_as_old = time is not None and time == message["updated_at"] and copy.get("role") == message["role"]
    return is_as_old or str(message["text"]).startswith(copy["text"])
