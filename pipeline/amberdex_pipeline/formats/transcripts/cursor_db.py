"""The chats in Cursor's `state.vscdb`."""

from collections.abc import Iterator
from dataclasses import replace

from amberdex._core.errors import quoted
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats import lenient_json, sqlite
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.cursor_workspaces import directory_in, listings
from amberdex_pipeline.formats.transcripts.stored_chat import StoredChat, whole
from amberdex_pipeline.formats.transcripts.transcript import tool_call
from amberdex_pipeline.formats.values import Fields, is_true

_TABLES = ("cursorDiskKV", "composerHeaders", "ItemTable")
_CHAT = "composerData:"
_ROLES = {"1": "user", "2": "assistant"}
_READS = ("read_file",)
_EDITS = ("edit_file", "search_replace", "write", "multiedit", "delete_file", "edit_notebook")
_SHELLS = ("run_terminal_cmd", "run_terminal_command")


def detects(file: SourceFile) -> bool:
    return file.suffix == ".vscdb" and sqlite.is_database(file)


def read(file: SourceFile) -> Iterator[Document]:
    if not sqlite.is_database(file):
        raise Unreadable("not Cursor's database", fault=False)
    file.is_store = True
    with sqlite.opened(file, file.path, _TABLES) as database:
        if not (keys := _keys(database, _CHAT) if "cursorDiskKV" in database.tables else []):
            raise Unreadable("an editor's database without Cursor's chats", fault=False)
        listed = listings(database, file)
        for key in keys:
            session = key.removeprefix(_CHAT)
            composer = _composer(database, session, file)
            chat = _chat(session, [composer, *listed.get(session, ())], file)
            if (parent := chat.conversation.parent) and not file.workplace.directory:
                descriptions = [_composer(database, parent, file), *listed.get(parent, ())]
                file.workplace.directory = _directory(descriptions) or ""
            if not file.workplace.directory:
                _, first = next(_bubbles(database, session, composer, _discreet(file)), ("", Fields(None)))
                file.workplace.directory = directory_in(first) or ""
            if file.wants(file.workplace):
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
    chat = StoredChat(file, conversation, archived=any(is_true(each.get("isArchived")) for each in descriptions))
    chat.at(descriptions[0].get("createdAt"))
    return chat


def _directory(descriptions: list[Fields]) -> str | None:
    """The chat's own word counts. If only lists name a folder, and they disagree, none is guessed."""
    own, *others = map(directory_in, descriptions)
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


def _bubble(chat: StoredChat, id: str, bubble: Fields) -> Iterator[Document]:
    time = bubble.get("createdAt")
    chat.at(time)
    if (text := bubble.string("text")) and not is_true(bubble.get("isThought")):
        if role := _ROLES.get(bubble.string("type") or ""):
            yield from chat.message(id, role, text, replayed_as=time)
        else:
            chat.file.reject(f"message {id} has the unknown type {quoted(bubble.get('type'))}")
    if name := bubble.child("toolFormerData").string("name"):
        yield from _call(chat, f"{id}:tool", name, bubble.child("toolFormerData"), time)


def _call(chat: StoredChat, key: str, name: str, call: Fields, time: object) -> Iterator[Document]:
    given = lenient_json.nested(call.get("rawArgs"))
    arguments, result = (
        Fields(given.raw | lenient_json.nested(call.get("params")).raw),
        lenient_json.nested(call.get("result")),
    )
    if chat.file.source.tools:
        output = tool_call("", result.raw) if result.raw else call.string("result") or ""
        text = f"{tool_call(name, given.raw or arguments.raw)}\n{output.strip()}"
        yield from chat.message(key, "tool", text, replayed_as=time)
    tool = name.lower().removesuffix("_v2")
    path = arguments.get("targetFile", "relativeWorkspacePath", "filePath", "path", "targetNotebook")
    states = (call.get("status"), call.get("userDecision"), call.child("additionalData").get("status"))
    with chat.call(key, arguments.string("command") if tool in _SHELLS else None):
        if tool in _READS:
            chat.read_file(path)
        elif tool in _EDITS:
            for edit in arguments.children("edits") or [arguments]:
                written = edit.get("newString", "contents", "codeEdit", "streamingContent")
                chat.edited_file(path, written, edit.get("oldString"))
        elif tool == "apply_patch":
            chat.patched(arguments.get("patch") or call.get("rawArgs"))
    is_refused = is_true(result.get("rejected")) or "rejected" in states or "cancelled" in states
    command = chat.answered(key, failed=is_refused or "error" in states or call.get("status") != "completed")
    if command and not is_refused and (result.get("exitCodeV2", "exitCode") or "error" in states):
        yield from chat.failure(key, result.string("output") or "", command=command, replayed_as=time)
