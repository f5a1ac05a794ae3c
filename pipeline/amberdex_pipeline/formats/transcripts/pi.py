"""Pi sessions, versions 1 to 3."""

import re
from collections.abc import Iterator

from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.transcript import Transcript, texts, tool_call, without_wrappers
from amberdex_pipeline.formats.values import Fields

_BOOKKEEPING = frozenset(
    "compaction branch_summary custom custom_message label model_change thinking_level_change "
    "usage context_edit".split()
)
_SKILL = re.compile(r'<(skill) name="[^<>\n]{0,2000}>')
_CHILD_RUN = re.compile(r"run-\d+")


def detects(file: SourceFile) -> bool:
    return any(
        (entry.get("type") == "session" and ("cwd" in entry or "timestamp" in entry))
        or (entry.get("type") == "message" and "role" in entry.child("message"))
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Document]:
    transcript = Transcript(file)
    transcript.subagent = bool(_CHILD_RUN.fullmatch(file.folders[-1]))
    if transcript.subagent and len(file.path.parents) > 2:  # <time>_<parent's id>/<run>/run-0/session.jsonl
        transcript.conversation.parent = file.path.parents[2].name.rpartition("_")[2]
    for number, (line, entry) in transcript.numbered(file.objects()):
        entry_type = entry.string("type")
        if entry_type == "session":
            _start(transcript, entry)
        elif entry_type == "session_info":
            transcript.conversation.title = entry.string("name")
        elif entry_type == "message":
            message = entry.child("message")
            timestamp = entry.get("timestamp") or message.get("timestamp")
            transcript.at(timestamp)
            key = entry.string("id") or number  # version 1 has no ids
            # Migrating version 1 invents ids, so a fork's copy is known by its time.
            original = timestamp or (transcript.conversation.session, key)
            for suffix, role, text in _parts(message, file.source.tools):
                yield from transcript.message(f"{key}{suffix}", role, text, line, original)
            if failure := _note_calls(transcript, message):
                yield from transcript.failure(f"{key}:error", failure[1], line, failure[0], original)
        elif entry_type not in _BOOKKEEPING:
            transcript.unknown(entry_type, entry.child("message"))
    transcript.finish()


def _start(transcript: Transcript, header: Fields) -> None:
    conversation = transcript.conversation
    if not conversation.session:
        conversation.session = header.string("id") or ""
        if parent := header.string("parentSession", "branchedFrom"):
            conversation.parent = parent.removesuffix(".jsonl").rpartition("_")[2]
        transcript.started_in(header.string("cwd"))
        transcript.at(header.get("timestamp"))


def _note_calls(transcript: Transcript, message: Fields) -> tuple[str, str] | None:
    """Notes the files that are read and edited. Returns a command that failed, with its output."""
    role = (message.string("role") or "").lower()
    if role == "toolresult":
        failed = message.get("isError") is True
        command = transcript.answered(message.string("toolCallId"), failed=failed)
        return (command, "\n".join(texts(message.get("content")))) if failed and command else None
    if role == "bashexecution":  # a command that the user typed; with !! it is kept even from the agent
        failed = message.get("exitCode") not in (0, None) and not message.get("cancelled")
        is_shown = failed and not message.get("excludeFromContext")
        return (message.string("command") or "", message.string("output") or "") if is_shown else None
    for block in message.children("content"):
        if block.get("type") == "toolCall":
            name, given = block.get("name"), block.child("arguments")
            path = (given.string("path", "file_path") or "").removeprefix("@")
            with transcript.call(block.string("id"), given.string("command") if name == "bash" else None):
                if name == "read":
                    transcript.read_file(path)
                elif name in ("edit", "write"):
                    for edit in given.children("edits") or [given]:
                        transcript.edited_file(path, edit.get("newText", "content"), edit.get("oldText"))
    return None


def _parts(message: Fields, tools: bool) -> Iterator[tuple[str, str, str]]:
    role, text = (message.string("role") or "").lower(), "\n".join(texts(message.get("content")))
    if role in ("user", "assistant", "system"):
        yield "", role, without_wrappers(text, _SKILL) if role == "user" else text
    if tools and role == "toolresult":
        yield "", "tool", text
    elif tools and role == "bashexecution":
        yield "", "tool", f"{message.string('command') or ''}\n{message.string('output') or ''}"
    elif tools:
        calls = [block for block in message.children("content") if block.get("type") == "toolCall"]
        yield ":tool", "tool", "\n".join(tool_call(call.get("name"), call.get("arguments")) for call in calls)
