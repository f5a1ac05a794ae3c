"""The chats in Cursor's `state.vscdb`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from amberdex._core.agents.known import Cursor
from amberdex._core.errors import quoted
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats import lenient_json, sqlite
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import exit_code, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Event,
    Place,
    Start,
)
from amberdex_pipeline.formats.transcripts.recalled import before_recalled
from amberdex_pipeline.formats.transcripts.transcript import (
    StoredChat,
    texts,
    whole,
)
from amberdex_pipeline.formats.values import Fields, is_true

_TABLES = ("cursorDiskKV", "composerHeaders", "ItemTable")
_CHAT = "composerData:"
_ROLES = {"1": "user", "2": "assistant"}
_URI_START = re.compile(r"[a-z][a-z+.-]+://[^/]*(?:/(?=[A-Za-z]:))?")


def detects(file: SourceFile) -> bool:
    return file.suffix == ".vscdb" and sqlite.is_database(file)


def read(file: SourceFile) -> Iterator[Event]:
    if not sqlite.is_database(file):
        raise Unreadable("not Cursor's database", fault=False)
    file.is_store = True
    with sqlite.opened(file, file.path, _TABLES) as database:
        if not (keys := _keys(database, _CHAT) if "cursorDiskKV" in database.tables else []):
            raise Unreadable("an editor's database without Cursor's chats", fault=False)
        listed = _listings(database, file)
        for key in keys:
            session = key.removeprefix(_CHAT)
            composer = _composer(database, session, file)
            descriptions = [composer, *listed.get(session, ())]
            chat = _chat(session, descriptions, file)
            if (parent := chat.conversation.parent) and not file.workplace.directory:
                of_parent = [_composer(database, parent, file), *listed.get(parent, ())]
                file.workplace.directory = _directory(of_parent) or ""
            if not file.workplace.directory:
                _, first = next(_bubbles(database, session, composer, _discreet(file)), ("", Fields(None)))
                file.workplace.directory = _directory_in(first) or ""
            if file.wants(file.workplace):
                yield Start(chat.conversation, any(is_true(each.get("isArchived")) for each in descriptions))
                for id, bubble in _bubbles(database, session, composer, file):
                    yield from _bubble(chat, id, bubble)
                chat.at(composer.get("lastUpdatedAt"))


def _keys(database: sqlite.Database, prefix: str) -> list[str]:
    """A range uses the index, which LIKE would not. The prefix ends in a colon, and a semicolon comes next."""
    sql = "SELECT key FROM cursorDiskKV WHERE key > ? AND key < ? ORDER BY rowid"
    return [str(row.get("key")) for row in database.rows(sql, prefix, f"{prefix[:-1]};")]


def _value(database: sqlite.Database, key: str, file: SourceFile) -> Fields:
    row = next(database.rows("SELECT value FROM cursorDiskKV WHERE key = ?", key), Fields(None))
    return sqlite.json_object(row.get("value"), key, file)


def _composer(database: sqlite.Database, session: str, file: SourceFile) -> Fields:
    """Until it is read its project is not known, so a source of one project does not hear of its faults."""
    return _value(database, _CHAT + session, _discreet(file) if file.source.project else file)


def _discreet(file: SourceFile) -> SourceFile:
    return replace(file, report=Report())


def _chat(session: str, descriptions: list[Fields], file: SourceFile) -> StoredChat:
    title = next(filter(None, (each.string("name") for each in descriptions)), None)
    conversation = whole(session, title, _directory(descriptions))
    parents = (each.child("subagentInfo").string("parentComposerId") for each in descriptions)
    conversation.parent = next(filter(None, parents), None)
    conversation.delegated = bool(conversation.parent)
    chat = StoredChat(file, conversation, Cursor.database_tools)
    chat.at(descriptions[0].get("createdAt"))
    return chat


def _directory(descriptions: list[Fields]) -> str | None:
    """The chat's own word counts. If only lists name a folder, and they disagree, none is guessed."""
    own, *others = map(_directory_in, descriptions)
    named = set(filter(None, others))
    return own or (named.pop() if len(named) == 1 else None)


def _bubbles(
    database: sqlite.Database, session: str, composer: Fields, file: SourceFile
) -> Iterator[tuple[str, Fields]]:
    """In the order shown. A bubble that the chat no longer lists was edited away."""
    for number, bubble in enumerate(composer.children("conversation"), 1):
        yield bubble.string("bubbleId") or str(number), bubble
    if composer.children("conversation"):
        return
    prefix = f"bubbleId:{session}:"
    stored = [key.removeprefix(prefix) for key in _keys(database, prefix)]
    shown = [header.string("bubbleId") or "" for header in composer.children("fullConversationHeadersOnly")]
    if "fullConversationHeadersOnly" not in composer:
        shown = stored
    keys = {id: id for id in stored}
    if not keys.keys() >= set(shown):  # a row's key is not always the id that it has inside
        for id in sorted(keys.keys() - shown):
            keys.setdefault(_value(database, prefix + id, file).string("bubbleId") or "", id)
    for id in dict.fromkeys(keys[id] for id in shown if id in keys):
        yield id, _value(database, prefix + id, file)


def _bubble(chat: StoredChat, id: str, bubble: Fields) -> Iterator[Event]:
    time = bubble.get("createdAt")
    chat.at(time)
    if (text := bubble.string("text")) and not is_true(bubble.get("isThought")):
        if role := _ROLES.get(bubble.string("type") or ""):
            yield from chat.said(chat.row(id, time), role, text)
        else:
            chat.file.reject(f"message {id} has the unknown type {quoted(bubble.get('type'))}")
    if name := bubble.child("toolFormerData").string("name"):
        yield from _call(chat, chat.row(f"{id}:tool", time), name, bubble.child("toolFormerData"))


def _call(chat: StoredChat, place: Place, name: str, call: Fields) -> Iterator[Event]:
    given = lenient_json.nested(call.get("rawArgs"))
    arguments, result = (
        Fields(given.raw | lenient_json.nested(call.get("params")).raw),
        lenient_json.nested(call.get("result")),
    )
    if chat.file.source.tools:
        output = tool_call("", result.raw) if result.raw else call.string("result") or ""
        text = f"{tool_call(name, given.raw or arguments.raw)}\n{output.strip()}"
        yield from chat.said(place, "tool", text)
    yield from chat.calls.made(place, place.key, name.lower().removesuffix("_v2"), arguments, call.get("rawArgs"))
    states = (call.get("status"), call.get("userDecision"), call.child("additionalData").get("status"))
    is_refused = is_true(result.get("rejected")) or "rejected" in states or "cancelled" in states
    made, is_complete = chat.calls.close(place.key), call.get("status") == "completed"
    yield from made.ended(place, failed=is_refused or "error" in states or not is_complete)
    code = result.get("exitCodeV2", "exitCode")
    failed = bool(code) or "error" in states
    if made.command and not is_refused and (failed or is_complete):
        yield Command(place, made.command, before_recalled(result.string("output") or ""), failed, exit_code(code))


def _listings(database: sqlite.Database, file: SourceFile) -> dict[str, list[Fields]]:
    """By the chat's id. Cursor 3 lists chats in its global database, and earlier versions in each workspace's."""
    found: dict[str, list[Fields]] = {}
    for listing in (*_global_listings(database, file), *_workspace_listings(file)):
        found.setdefault(listing.string("composerId") or "", []).append(listing)
    return found


def _directory_in(chat: Fields) -> str | None:
    """From a chat, a listing or a bubble. `workspaceProjectDir` is no help: it can be Cursor's own folder."""
    uri, roots = chat.child("workspaceIdentifier").child("uri"), texts(chat.get("workspaceUris"))
    if path := uri.string("fsPath"):
        return path
    link = uri.string("external") or chat.string("workspaceUri") or (roots[0] if len(roots) == 1 else None)
    return _URI_START.sub("", unquote(link), 1) if link else None


def _global_listings(database: sqlite.Database, file: SourceFile) -> Iterator[Fields]:
    if "composerHeaders" in database.tables:
        for row in database.rows("SELECT * FROM composerHeaders"):
            yield Fields(row.raw | sqlite.json_object(row.get("value"), "composerHeaders", file).raw)
    yield from _listed(database, "composer.composerHeaders", file)


def _workspace_listings(file: SourceFile) -> Iterator[Fields]:
    if file.folders[-1:] != ("globalstorage",):
        return
    for path in sorted(file.neighbour(file.path.parents[1] / "workspaceStorage").glob("*/state.vscdb")):
        try:
            with sqlite.opened(file, file.neighbour(path), ("ItemTable",)) as database:
                listed = _listed(database, "composer.composerData", file)
            folder = _folder(file.neighbour(path.with_name("workspace.json")), file) if listed else None
        except (*READ_ERRORS, Unreadable) as error:
            file.report.warn(f"the chats of workspace {path.parent.name} may lack a project: {error}.", file.relative)
            continue
        yield from (Fields(listing.raw | {"workspaceUri": folder}) for listing in listed)


def _listed(database: sqlite.Database, key: str, file: SourceFile) -> list[Fields]:
    """This table also holds the login's tokens, so it is only ever asked for one key."""
    rows = database.rows("SELECT value FROM ItemTable WHERE key = ?", key) if "ItemTable" in database.tables else ()
    return [chat for row in rows for chat in sqlite.json_object(row.get("value"), key, file).children("allComposers")]


def _folder(path: Path, file: SourceFile) -> str | None:
    """None for an empty window, and for a workspace of several folders."""
    if not path.is_file():
        return None
    text = SourceFile(path, path.name, file.source, file.report).text(limits.CODE_BYTES)
    return Fields(lenient_json.parse(text.strip())).string("folder")
