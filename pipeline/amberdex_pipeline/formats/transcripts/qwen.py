"""Qwen Code sessions. Their lines have Claude Code's envelope around Gemini's parts."""

from collections.abc import Iterator

from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.gemini_parts import error_in, note_call, output_of, spoken, typed
from amberdex_pipeline.formats.transcripts.transcript import Transcript, tool_call
from amberdex_pipeline.formats.values import Fields

# Other subtypes and provenances are notifications, timers and other programs' prompts.
_PROMPTS = (None, "mid_turn_user_message", "realtime_message")
_PEOPLE = (None, "real_user")


def detects(file: SourceFile) -> bool:
    return any(
        "sessionId" in entry and "type" in entry and ("parts" in entry.child("message") or "systemPayload" in entry)
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Document]:
    transcript = Transcript(file)
    has_known_lines = False
    for number, (line, entry) in transcript.numbered(file.objects()):
        entry_type = (entry.string("type") or "").lower()
        if entry_type not in ("user", "assistant", "tool_result", "system"):
            message = entry.child("message")
            role = "assistant" if message.get("role") == "model" else message.get("role")
            transcript.unknown(entry_type, Fields({"role": role, "content": spoken(message.get("parts")) or None}))
            continue
        has_known_lines = True
        _note_session(transcript, entry)
        if entry_type == "system":
            continue
        transcript.at(entry.get("timestamp"))
        key = entry.string("uuid") or str(number)
        original = (key, entry.get("timestamp")) if "uuid" in entry else (file.relative, number)
        if entry_type == "user" and not transcript.subagent:
            yield from transcript.message(key, "user", _prompt(entry), line, original)
        elif entry_type != "tool_result":
            parts = entry.child("message").get("parts")
            text = typed(parts) if entry_type == "user" else spoken(parts)
            yield from transcript.message(key, entry_type, text, line, original)
        if file.source.tools:
            yield from transcript.message(f"{key}:tool", "tool", "\n".join(_tool_texts(entry)), line, original)
        yield from _follow_calls(transcript, entry, key, line, original)
    transcript.finish(has_known_lines=has_known_lines)


def _note_session(transcript: Transcript, entry: Fields) -> None:
    conversation, workplace = transcript.conversation, transcript.file.workplace
    conversation.session = conversation.session or entry.string("sessionId") or ""
    conversation.parent = conversation.parent or entry.child("forkedFrom").string("sessionId")
    conversation.title = entry.child("systemPayload").string("customTitle") or conversation.title
    transcript.subagent = entry.get("isSidechain") is True or "subagents" in transcript.file.folders[-2:]
    if not workplace.directory:
        transcript.started_in(entry.string("cwd"))
        workplace.in_repository = entry.string("gitBranch") not in (None, "HEAD")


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


def _follow_calls(transcript: Transcript, entry: Fields, key: str, line: int, original: object) -> Iterator[Document]:
    for number, part in enumerate(entry.child("message").children("parts")):
        call, result = part.child("functionCall"), part.child("functionResponse")
        if call.raw:
            note_call(transcript, call.string("id", "name"), call)
        elif result.raw:
            # A call without an id is given one only in its result.
            id = result.string("id") if result.string("id") in transcript.bookmark.calls else result.string("name")
            plain_status = "error" if result.child("response").get("error") else "success"
            status = entry.child("toolCallResult").string("status") or plain_status
            if command := transcript.answered(id, failed=status != "success"):
                error = error_in(output_of(result), status)
                yield from transcript.failure(f"{key}:tool{number or ''}", error, line, command, original)
