"""ChatGPT's export."""

import re
from collections.abc import Iterator

from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts import exports
from amberdex_pipeline.formats.transcripts.events import (
    Event,
    Start,
)
from amberdex_pipeline.formats.transcripts.transcript import (
    StoredChat,
    texts,
    whole,
)
from amberdex_pipeline.formats.values import Fields, is_true

_SPOKEN = ("text", "multimodal_text")
_THINKING = ("thoughts", "reasoning_recap")
# The app draws these as links and cards. Of an entity, `entity["city","Paris"]`, it shows the name.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]{0,100}", ?"([^"]{0,300})"[^\ue200\ue201]{0,2000}\ue201')
_MARKUP = re.compile(r"\ue200[^\ue200\ue201]{0,5000}\ue201|[\ue200-\ue206]|【[\d:]{1,20}†[^【】]{0,300}】")


def detects(file: SourceFile) -> bool:
    return exports.is_part(file, _is_conversation)


def _is_conversation(keys: set[str]) -> bool:
    return "mapping" in keys and not keys.isdisjoint(("create_time", "current_node", "conversation_id"))


def read(file: SourceFile) -> Iterator[Event]:
    for number, item in enumerate(exports.objects(file), 1):
        if isinstance(item.get("mapping"), dict):
            yield from _conversation(item, file)
        else:
            file.reject(f"item {number} is no conversation: it has no `mapping`")


def _conversation(item: Fields, file: SourceFile) -> Iterator[Event]:
    if not (branch := _shown_branch(item)):
        return
    session = item.string("conversation_id", "id") or branch[0][0]
    chat = StoredChat(file, whole(session, item.string("title")))
    yield Start(chat.conversation, is_true(item.get("is_archived")))
    chat.at(item.get("create_time"))
    for key, message in branch:
        time = message.get("create_time") or None
        chat.at(time)
        yield from chat.said(chat.row(key, time and (key, time)), *_spoken(message))
    chat.at(item.get("update_time"))


def _shown_branch(item: Fields) -> list[tuple[str, Fields]]:
    """The other branches are prompts that were edited and answers that were retried."""
    nodes = {key: Fields(node) for key, node in item.get("mapping").items()}
    key = item.string("current_node")
    if key not in nodes:
        parents = {node.string("parent") for node in nodes.values()}
        key = next((key for key in reversed(nodes) if key not in parents), None)
    branch: dict[str, Fields] = {}
    while key and key in nodes and key not in branch:
        branch[key] = nodes[key].child("message")
        key = nodes[key].string("parent")
    return list(reversed(branch.items()))


def _spoken(message: Fields) -> tuple[str, str]:
    role, content = message.child("author").string("role") or "", message.child("content")
    metadata, kind = message.child("metadata"), content.string("content_type")
    is_hidden = is_true(metadata.get("is_visually_hidden_from_conversation")) or kind in _THINKING
    if is_hidden or role not in ("user", "assistant", "tool"):
        return role, ""
    parts = [*texts(content.get("parts")), *filter(None, map(_transcription, content.children("parts")))]
    text = "\n".join(parts) or content.string("text", "result") or ""
    if role != "user":
        text = _MARKUP.sub("", _ENTITY.sub(r"\1", text))
    if role == "tool" or message.string("recipient") not in (None, "all"):
        return "tool", text
    return role, text if kind in (*_SPOKEN, "code", None) else ""


def _transcription(part: Fields) -> str | None:
    return part.string("text") if part.get("content_type") == "audio_transcription" else None
