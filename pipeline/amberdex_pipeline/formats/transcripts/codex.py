"""Codex CLI rollouts: the current layout, the old one, and the early single JSON object."""

import re
from collections.abc import Iterator

from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.codex_calls import note_call
from amberdex_pipeline.formats.transcripts.transcript import Transcript, texts, tool_call, without_wrappers
from amberdex_pipeline.formats.values import Fields

_WRAPPED = ("session_meta", "response_item", "event_msg", "turn_context", "compacted", "world_state")
_BOOKKEEPING = ("token_usage_record", "inter_agent_communication_metadata")
# New wrappers keep coming, and their names keep to these endings.
_WRAPPER = re.compile(
    r"<(INSTRUCTIONS|skill|turn_aborted|user_shell_command|recommended_plugins|hook_prompt"
    r"|[a-z_]{1,40}_(?:context|instructions|notification))(?: [^<>]{0,1000})?>"
)
_INJECTED = ("# AGENTS.md instructions", "<permissions instructions>")
_REQUEST = re.compile(r"## My request(?: for Codex)?:")
_CWD = re.compile(r"<cwd>([^<>\n]{1,1024})</cwd>")
_EVENT_ROLES = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_BARE_ITEMS = ("message", "reasoning", "function_call", "function_call_output", "local_shell_call")


def detects(file: SourceFile) -> bool:
    return _is_prompt_log(file) or any(
        (line.get("type") in _WRAPPED and "payload" in line)
        or line.get("record_type") == "state"
        or (line.get("type") == "message" and "role" in line and isinstance(line.get("content"), list))
        or (isinstance(line.get("session"), dict) and isinstance(line.get("items"), list))
        for line in file.sample
    )


def read(file: SourceFile) -> Iterator[Document]:
    if _is_prompt_log(file):
        raise Unreadable("Codex's prompt log, which repeats its sessions without their project", fault=False)
    transcript = Transcript(file)
    transcript.archived = "archived_sessions" in file.folders
    transcript.conversation.replays_anew = True
    # Most rollouts hold each message twice, as a response item and as an event.
    has_items = bool(file.bookmark.offset) or any(
        kind == "response_item" and _spoken(item)[1] for _, kind, item, _ in _entries(file, True)
    )
    # Without items so far, the first one would change how everything before it is read.
    file.bookmark.is_usable = has_items
    for number, (line, kind, payload, timestamp) in transcript.numbered(_entries(file, False)):
        transcript.at(timestamp)
        role, text = "", ""
        if kind == "session_meta":
            _start(transcript, payload)
        elif kind == "turn_context":
            transcript.started_in(payload.string("cwd"))
        elif kind == "response_item":
            for block in texts(payload.get("content")):
                if block.lstrip().startswith("<environment_context>") and (cwd := _CWD.search(block)):
                    transcript.started_in(cwd[1])
            role, text = _spoken(payload)
            if not text and file.source.tools:
                role, text = "tool", _tool_text(payload)
        elif kind == "event_msg" and not has_items:
            role, text = _event(payload)
        elif kind not in (*_WRAPPED, *_BOOKKEEPING):
            transcript.unknown(kind, payload)
        if text:
            yield from transcript.message(number, role, text, line, transcript.occurrence(text))
        if kind in ("response_item", "event_msg"):
            yield from note_call(transcript, payload, number, line)
    transcript.finish()


def _is_prompt_log(file: SourceFile) -> bool:
    return any(line.raw.keys() == {"session_id", "ts", "text"} for line in file.sample[:1])


def _entries(file: SourceFile, quietly: bool) -> Iterator[tuple[int, str | None, Fields, object]]:
    """Every layout as the current one: line, type, payload and timestamp."""
    for line, entry in file.objects(quietly=quietly):
        kind = entry.string("type")
        if "payload" in entry:
            yield line, kind, entry.child("payload"), entry.get("timestamp")
        elif "items" in entry:
            yield line, "session_meta", entry.child("session"), entry.child("session").get("timestamp")
            yield from ((line, "response_item", item, None) for item in entry.children("items"))
        elif kind is None and "id" in entry:
            yield line, "session_meta", entry, entry.get("timestamp")
        elif "record_type" not in entry:
            yield line, "response_item" if kind in _BARE_ITEMS else kind, entry, None


def _start(transcript: Transcript, meta: Fields) -> None:
    conversation = transcript.conversation
    if conversation.session:  # a fork replays its parent's header too
        if meta.string("id") != conversation.session:
            conversation.parent = conversation.parent or meta.string("id")
        return
    source = meta.child("source")
    if source.child("subagent").get("other") == "guardian":
        raise Unreadable("Codex's review of another thread's actions, which quotes that thread", fault=False)
    conversation.session = meta.string("id") or ""
    spawned_by = source.child("subagent").child("thread_spawn").string("parent_thread_id")
    conversation.parent = meta.string("forked_from_id") or spawned_by
    transcript.subagent = "subagent" in source
    transcript.bookmark.headless = meta.get("source") in ("exec", "mcp") or meta.get("originator") == "codex_exec"
    transcript.started_in(meta.string("cwd"))
    transcript.file.workplace.in_repository = bool(meta.get("git"))
    remote = meta.child("git").string("repository_url")
    transcript.file.workplace.remote = remote and remote.rpartition("@")[2]  # without a user and a password


def _spoken(item: Fields) -> tuple[str, str]:
    role = (item.string("role") or "").lower()
    if item.get("type") not in ("message", None) or role not in ("user", "assistant", "system"):
        return role, ""
    return role, _visible(role, item.get("content"))


def _event(event: Fields) -> tuple[str, str]:
    if event.get("type") == "item_completed":
        event = event.child("item")
    role = _EVENT_ROLES.get(event.string("type") or "", "")
    return role, role and _visible(role, event.get("message", "content"))


def _visible(role: str, content: object) -> str:
    blocks = texts(content)
    if role != "assistant":
        blocks = list(filter(None, map(_typed, blocks)))
    return "\n".join(blocks).strip()


def _typed(block: str) -> str:
    """What the person wrote. Codex puts its own text first, so a tag further on is the person's."""
    request = _REQUEST.split(block)[-1]
    if _WRAPPER.match(request.lstrip()):
        request = without_wrappers(request, _WRAPPER).lstrip()
    return "" if request.lstrip().startswith(_INJECTED) or _WRAPPER.match(request) else request


def _tool_text(item: Fields) -> str:
    if item.get("type") in ("function_call", "custom_tool_call"):
        return tool_call(item.get("name"), item.get("arguments", "input"))
    if item.get("type") in ("function_call_output", "custom_tool_call_output"):
        return "\n".join(texts(item.get("output")))
    return ""
