"""Qwen Code sessions. Their lines have Claude Code's envelope around Gemini's parts."""

from collections.abc import Iterator

from amberdex._core.agents.known import Qwen
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Compaction,
    Event,
    Place,
    Start,
)
from amberdex_pipeline.formats.transcripts.gemini import ending, output_of, spoken, typed
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    branch_named,
)
from amberdex_pipeline.formats.values import Fields

# Other subtypes and provenances are notifications, timers and other programs' prompts.
_PROMPTS = (None, "mid_turn_user_message", "realtime_message")
_PEOPLE = (None, "real_user")


def detects(file: SourceFile) -> bool:
    return any(
        "sessionId" in entry and "type" in entry and ("parts" in entry.child("message") or "systemPayload" in entry)
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Event]:
    transcript = Transcript(file, Qwen.tools)
    yield Start(transcript.conversation)
    has_known_lines = False
    for number, (line, entry) in transcript.lines():
        entry_type = (entry.string("type") or "").lower()
        if entry_type not in ("user", "assistant", "tool_result", "system"):
            message = entry.child("message")
            role = "assistant" if message.get("role") == "model" else message.get("role")
            transcript.unknown(entry_type, Fields({"role": role, "content": spoken(message.get("parts")) or None}))
            continue
        has_known_lines = True
        _note_session(transcript, entry)
        if entry_type != "system":
            transcript.at(entry.get("timestamp"))
        key = entry.string("uuid") or str(number)
        original = (key, entry.get("timestamp")) if "uuid" in entry else (file.relative, number)
        place = transcript.place(key, line, original)
        yield from (
            _system(transcript, place, entry)
            if entry_type == "system"
            else _events(transcript, place, entry_type, entry)
        )
    transcript.finish(has_known_lines=has_known_lines)


def _system(transcript: Transcript, place: Place, entry: Fields) -> Iterator[Event]:
    if entry.get("subtype") == "rewind":
        yield from transcript.prompted(place, entry.string("parentUuid"))
    elif entry.get("subtype") == "chat_compression":
        history = entry.child("systemPayload").children("compressedHistory")
        yield Compaction(place, spoken(history[0].get("parts")) if history else "")


def _events(transcript: Transcript, place: Place, entry_type: str, entry: Fields) -> Iterator[Event]:
    parts = entry.child("message").get("parts")
    if entry_type == "user":
        yield from transcript.prompted(place, entry.string("parentUuid"))
        yield from transcript.said(place, "user", typed(parts) if transcript.subagent else _prompt(entry))
    elif entry_type == "assistant":
        yield from transcript.said(place, "assistant", spoken(parts))
    if transcript.file.source.tools:
        yield from transcript.said(place._replace(key=f"{place.key}:tool"), "tool", "\n".join(_tool_texts(entry)))
    yield from _calls(transcript, place, entry)


def _note_session(transcript: Transcript, entry: Fields) -> None:
    conversation, workplace = transcript.conversation, transcript.file.workplace
    conversation.session = conversation.session or entry.string("sessionId") or ""
    conversation.parent = conversation.parent or entry.child("forkedFrom").string("sessionId")
    conversation.title = entry.child("systemPayload").string("customTitle") or conversation.title
    transcript.subagent = entry.get("isSidechain") is True or "subagents" in transcript.file.folders[-2:]
    if "gitBranch" in entry:
        transcript.bookmark.branch = branch_named(entry.string("gitBranch"))
    if not workplace.directory:
        transcript.started_in(entry.string("cwd"))
        workplace.in_repository = bool(branch_named(entry.string("gitBranch")))


def _prompt(entry: Fields) -> str:
    if entry.get("subtype") not in _PROMPTS or entry.get("provenance") not in _PEOPLE:
        return ""
    return entry.child("systemPayload").string("displayText") or typed(entry.child("message").get("parts"))


def _tool_texts(entry: Fields) -> Iterator[str]:
    for part in entry.child("message").children("parts"):
        if (call := part.child("functionCall")).raw:
            yield tool_call(call.get("name"), call.get("args"))
        elif "functionResponse" in part:
            yield output_of(part.child("functionResponse"))


def _calls(transcript: Transcript, place: Place, entry: Fields) -> Iterator[Event]:
    for number, part in enumerate(entry.child("message").children("parts")):
        call, result = part.child("functionCall"), part.child("functionResponse")
        if call.raw:
            yield from transcript.calls.made(place, call.string("id", "name"), call.string("name"), call.child("args"))
        elif result.raw:
            # A call without an id is given one only in its result.
            id = result.string("id") if result.string("id") in transcript.calls else result.string("name")
            plain_status = "error" if result.child("response").get("error") else "success"
            status = entry.child("toolCallResult").string("status") or plain_status
            at_result = place._replace(key=f"{place.key}:tool{number or ''}")
            yield from ending(transcript.calls.close(id), at_result, output_of(result), status)
