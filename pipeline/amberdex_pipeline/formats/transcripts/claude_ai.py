"""Claude.ai's export: conversations, projects with their documents, and memory."""

from collections.abc import Iterator
from contextlib import suppress

from amberdex._core.errors import quoted
from amberdex_pipeline.formats.archived import is_plainly_archived
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts import exports
from amberdex_pipeline.formats.transcripts.calls import tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Event,
    Note,
    Start,
)
from amberdex_pipeline.formats.transcripts.transcript import (
    StoredChat,
    texts,
    whole,
)
from amberdex_pipeline.formats.values import Doubtful, Fields, is_true, to_time

_ROLES = {"human": "user", "assistant": "assistant"}
_UNSPOKEN = ("thinking", "tool_use", "tool_result")
_MEMORY_KEYS = frozenset({"conversations_memory", "project_memories"})
# What a message's `text` has in place of a tool's call.
_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


def detects(file: SourceFile) -> bool:
    return exports.is_part(file, lambda keys: "chat_messages" in keys or _is_project(keys) or _is_memory(keys))


def _is_project(keys: set[str]) -> bool:
    return "is_starter_project" in keys or {"uuid", "is_private", "docs"} <= keys


def _is_memory(keys: set[str]) -> bool:
    return not keys.isdisjoint(_MEMORY_KEYS)


def read(file: SourceFile) -> Iterator[Event]:
    for number, item in enumerate(exports.objects(file), 1):
        if "chat_messages" in item:
            yield from _conversation(item, item.string("uuid") or f"{file.relative}#{number}", file)
        elif _is_project(set(item.raw)):
            yield from _project(item, item.string("uuid") or f"{file.relative}#{number}", file)
        elif _is_memory(set(item.raw)):
            yield from _memories(item, file)
        else:
            file.reject(f"item {number} is no conversation, project or memory")


def _conversation(item: Fields, session: str, file: SourceFile) -> Iterator[Event]:
    chat = StoredChat(file, whole(session, item.string("name")))
    yield Start(chat.conversation, is_plainly_archived(item))
    chat.at(item.get("created_at"))
    for number, message in enumerate(item.children("chat_messages"), 1):
        key, time = message.string("uuid") or number, message.get("created_at")
        chat.at(time)
        if not (role := _ROLES.get((message.string("sender") or "").lower())):
            file.reject(f"message {key} has the unknown sender {quoted(message.get('sender'))}")
            continue
        yield from chat.said(chat.row(key, time and (key, time)), role, _shown(message, file))
        if file.source.tools:
            yield from chat.said(chat.row(f"{key}:tool"), "tool", "\n".join(_tool_texts(message)))
    chat.at(item.get("updated_at"))


def _shown(message: Fields, file: SourceFile) -> str:
    """`text` has the thinking too, so it counts only where there are no blocks."""
    if not (content := message.get("content")):
        return (message.string("text") or "").replace(_PLACEHOLDER, "")
    said = texts(content)
    for block in message.children("content"):
        if block.get("type") == "voice_note":
            said.append(block.string("text") or "")
        elif block.string("text") and not texts(block.raw) and block.get("type") not in _UNSPOKEN:
            file.report.skip(file.relative, f"a block of the unknown type {quoted(block.get('type'))}")
    return "\n".join(said)


def _tool_texts(message: Fields) -> Iterator[str]:
    for attachment in message.children("attachments"):
        yield from filter(None, (attachment.string("file_name"), attachment.string("extracted_content")))
    for block in message.children("content"):
        if block.get("type") == "tool_use":
            yield tool_call(block.get("name"), block.get("input"))
        elif block.get("type") == "tool_result":
            yield from texts(block.get("content"))


def _project(project: Fields, id: str, file: SourceFile) -> Iterator[Event]:
    """A note of its description and instructions, and one for each of its documents."""
    name = project.string("name") or "Project"
    if is_true(project.get("is_starter_project")):
        file.report.skip(file.relative, f"the project {quoted(name)}: Claude.ai's own example")
        return
    file.turn_to(Conversation())
    about = "\n\n".join(filter(None, (project.string("description"), project.string("prompt_template"))))
    notes = [(id, name, about or name, project)]
    for doc in project.children("docs"):
        filename = doc.string("filename") or "document"
        if content := doc.string("content"):
            notes.append((f"{id}/{doc.string('uuid') or filename}", f"{name}: {filename}", content, doc))
        else:
            file.report.skip(file.relative, f"the document {quoted(filename)} of {quoted(name)}: it has no content")
    for note_id, title, text, fields in notes:
        yield Note("note", note_id, title, text, is_plainly_archived(project), _time(fields))


def _memories(item: Fields, file: SourceFile) -> Iterator[Event]:
    file.turn_to(Conversation())
    found = [("claude-ai-memory", "Claude's memory of chats", item.get("conversations_memory"))]
    for project, text in item.child("project_memories").raw.items():
        found.append((f"{project}/memory", "Claude's memory of a project", text))
    for entry in item.children("memory_files"):
        name = entry.string("path") or "file"
        found.append((f"claude-ai-memory/{name.lstrip('/')}", name, entry.get("content")))
    for id, title, text in found:
        if isinstance(text, str) and text.strip():
            yield Note("memory", id, title, text)


def _time(fields: Fields) -> int | None:
    with suppress(Doubtful):
        return to_time(fields.get("updated_at", "created_at"))
    return None
