"""OpenCode's database, and its older tree of JSON files, which is read from each session's file."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from amberdex._core.agents.known import OpenCode
from amberdex._core.errors import quoted
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats import lenient_json, sqlite
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import exit_code, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Event,
    Place,
    Start,
    Undo,
)
from amberdex_pipeline.formats.transcripts.recalled import before_recalled
from amberdex_pipeline.formats.transcripts.transcript import (
    StoredChat,
    texts,
    whole,
)
from amberdex_pipeline.formats.values import Fields, is_true

_TABLES = ("session", "message", "part", "session_message")
_ID = re.compile(r"[\w-]+")


class _Message(NamedTuple):
    id: str
    info: Fields
    parts: Iterable[Fields]


def detects(file: SourceFile) -> bool:
    if sqlite.is_database(file):
        # With OPENCODE_DB it has any name, and `setup` then adds that very file.
        is_added = bool(file.source.project) and file.suffix != ".vscdb" and file.source.path.is_file()
        return is_added or OpenCode.is_database(file.path.name)
    return _is_session_file(file) and OpenCode.is_tree(file.path.parents[2])


def _is_session_file(file: SourceFile) -> bool:
    return file.suffix == ".json" and file.folders[-3:-1] == ("storage", "session")


def read(file: SourceFile) -> Iterator[Event]:
    if sqlite.is_database(file):
        yield from _database(file)
    elif _is_session_file(file):
        yield from _tree(file)
    elif file.sample and file.sample[0].child("info").string("id"):
        yield from _export(file, file.sample[0])
    else:
        raise Unreadable("neither OpenCode's database nor a session of its storage folder", fault=False)


def _database(file: SourceFile) -> Iterator[Event]:
    file.is_store = True
    with sqlite.opened(file, file.path, _TABLES) as database:
        if "session" not in database.tables or database.tables.isdisjoint(("part", "session_message")):
            raise Unreadable("it lacks OpenCode's tables. The format may be newer than this amberdex")
        for session in list(database.rows("SELECT * FROM session ORDER BY id")):
            chat = _chat(session, file)
            if file.wants(file.workplace):
                yield from _events(chat, session, _rows(database, chat.conversation.session, file))
                chat.at(session.get("time_updated"))


def _rows(database: sqlite.Database, session: str, file: SourceFile) -> Iterator[_Message]:
    """Some versions write each message to `session_message` too, where only a later prompt starts something new."""
    latest = 0
    if "part" in database.tables:
        sql = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for row in database.rows(sql, session):
            id = str(row.get("id"))
            parts = database.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", id)
            latest = row.get("time_created") or latest
            yield _Message(id, _data(row, file), (_data(part, file) for part in parts))
    if "session_message" in database.tables:
        sql = (
            "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? AND time_created > ? "
            "AND type IN ('user', 'assistant') ORDER BY time_created, id"
        )
        rows = database.rows(sql, session, latest)
        for row in dropwhile(lambda row: latest and row.get("type") != "user", rows):
            data = _data(row, file)
            parts = iter(data.children("content") or [Fields({"type": "text", "text": data.get("text")})])
            yield _Message(str(row.get("id")), Fields(data.raw | {"role": row.get("type")}), parts)


def _data(row: Fields, file: SourceFile) -> Fields:
    data = sqlite.json_object(row.get("data"), f"row {row.get('id')}", file)
    return Fields({"time": {"created": row.get("time_created")}} | data.raw)


def _export(file: SourceFile, export: Fields) -> Iterator[Event]:
    """What `opencode export` writes, and a checkpoint stores."""
    chat = _chat(export.child("info"), file)
    messages = ((each.child("info"), each.children("parts")) for each in export.children("messages"))
    numbered = (_Message(info.string("id") or str(n), info, parts) for n, (info, parts) in enumerate(messages))
    yield from _events(chat, export.child("info"), numbered)
    chat.finish()


def _tree(file: SourceFile) -> Iterator[Event]:
    session = _object(file)
    if not _ID.fullmatch(session.string("id") or ""):
        raise Unreadable("not a session of OpenCode: it has no usable `id`")
    chat = _chat(session, file)
    chat.conversation.is_whole = False  # the database, which took the tree over, has the later copy
    if file.wants(file.workplace):
        yield from _events(chat, session, _files(file.path.parents[2], chat.conversation.session, file))
        chat.finish()


def _files(storage: Path, session: str, file: SourceFile) -> Iterator[_Message]:
    # Sorting needs every message at once, so each is cut down to what is used: a summary may hold whole diffs.
    messages = [
        (info.string("id") or "", {"role": info.get("role"), "time": info.get("time"), "summary": _is_summary(info)})
        for info in _objects_in(storage / "message" / session, file)
    ]
    for id, info in sorted(messages, key=lambda message: (_created(Fields(message[1])), message[0])):
        if _ID.fullmatch(id):
            yield _Message(id, Fields(info), _objects_in(storage / "part" / id, file))
        else:
            file.reject("a message has no usable `id`")


def _objects_in(folder: Path, file: SourceFile) -> Iterator[Fields]:
    for path in sorted(file.neighbour(folder).glob("*.json")):
        name = "/".join(path.parts[-3:])
        try:
            if os.path.islink(folder) or path.is_symlink() or not path.is_file():
                raise Unreadable("a symbolic link, or not a regular file")
            yield _object(SourceFile(file.neighbour(path), name, file.source, file.report))
        except (*READ_ERRORS, Unreadable) as error:
            file.reject(f"{name}: {error}")


def _object(file: SourceFile) -> Fields:
    value = lenient_json.parse(file.text(limits.LINE_CHARS).strip())
    if not isinstance(value, dict):
        raise Unreadable(value.reason if isinstance(value, lenient_json.Invalid) else "not a JSON object")
    return Fields(value)


def _created(info: Fields) -> float:
    time = info.child("time").get("created")
    return time if isinstance(time, int | float) else 0


def _is_summary(info: Fields) -> bool:
    """A user's message has a `summary` too, which is an object."""
    return info.get("summary") is True


def _chat(session: Fields, file: SourceFile) -> StoredChat:
    """From a row or a file, whose keys differ only in spelling and in where the times are."""
    conversation = whole(session.string("id") or "", session.string("title"), session.string("directory"))
    conversation.parent = session.string("parent_id", "fork_session_id")
    conversation.delegated = bool(session.string("parent_id"))
    chat = StoredChat(file, conversation, OpenCode.tools)
    chat.at(session.get("time_created") or session.child("time").get("created"))
    return chat


def _events(chat: StoredChat, session: Fields, messages: Iterable[_Message]) -> Iterator[Event]:
    yield Start(chat.conversation, bool(session.get("time_archived") or session.child("time").get("archived")))
    for id, info, parts in messages:
        role, time = (info.string("role") or "").lower(), info.child("time").get("created")
        if _is_summary(info):
            yield Compaction(chat.row(id, time), "\n".join(texts([part.raw for part in parts])))
        if role not in ("user", "assistant") or _is_summary(info):
            continue
        chat.at(time)
        said, calls = [], []
        for part in parts:
            if part.get("type") == "tool":
                calls.append(part)
            elif not (is_true(part.get("synthetic")) or is_true(part.get("ignored"))):
                said += _said(part, id, chat.file)
        # A fork gives its copies new ids, and leaves their times.
        yield from chat.said(chat.row(id, time), role, "\n".join(said))
        for number, call in enumerate(calls, 1):
            yield from _call(chat, chat.row(f"{id}:tool{number}", time), call)
    # What is undone stays in the store until the next prompt.
    if undone := lenient_json.nested(session.get("revert")).string("messageID"):
        yield Undo(chat.row(undone), undone)


def _said(part: Fields, message: str, file: SourceFile) -> list[str]:
    said = texts(part.raw)
    if not said and part.string("text") and part.get("type") != "reasoning":
        file.report.skip(file.relative, f"a part of {message} with the unknown type {quoted(part.get('type'))}")
    return said


def _call(chat: StoredChat, place: Place, call: Fields) -> Iterator[Event]:
    name, state = call.string("tool", "name"), call.child("state")
    arguments, status = state.child("input"), state.get("status")
    error = state.child("error").string("message") or state.string("error")
    output = before_recalled("\n".join(texts(state.get("output", "content"))) or error or "")
    if chat.file.source.tools:
        yield from chat.said(place, "tool", f"{tool_call(name, arguments.raw)}\n{output}")
    yield from chat.calls.made(place, place.key, name, arguments)
    made = chat.calls.close(place.key)
    yield from made.ended(place, output, failed=status != "completed")
    # A command that ran has completed, whatever its exit status.
    if made.command and status == "completed":
        code = state.child("metadata").get("exit")
        yield Command(place, made.command, output, None if code is None else bool(code), exit_code(code))
