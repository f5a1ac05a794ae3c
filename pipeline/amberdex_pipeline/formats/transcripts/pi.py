"""Pi sessions, versions 1 to 3."""

import re
from collections.abc import Iterator

from amberdex._core.agents.known import Pi
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import exit_code, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Edit,
    Event,
    Place,
    Read,
    Start,
)
from amberdex_pipeline.formats.transcripts.recalled import before_recalled
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    texts,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields

_BOOKKEEPING = frozenset("custom custom_message label model_change thinking_level_change usage context_edit".split())
_SKILL = re.compile(r'<(skill) name="[^<>\n]{0,2000}>')
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,10})\s*\Z")
_CHILD_RUN = re.compile(r"run-\d+")


def detects(file: SourceFile) -> bool:
    return any(
        (entry.get("type") == "session" and ("cwd" in entry or "timestamp" in entry))
        or (entry.get("type") == "message" and "role" in entry.child("message"))
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Event]:
    transcript = Transcript(file, Pi.tools)
    transcript.subagent = bool(_CHILD_RUN.fullmatch(file.folders[-1]))
    if transcript.subagent and len(file.path.parents) > 2:  # <time>_<parent's id>/<run>/run-0/session.jsonl
        transcript.conversation.parent = file.path.parents[2].name.rpartition("_")[2]
    yield Start(transcript.conversation)
    for number, (line, entry) in transcript.lines():
        entry_type = entry.string("type")
        key = entry.string("id") or number  # version 1 has no ids
        if entry_type == "session":
            _start(transcript, entry)
        elif entry_type == "session_info":
            transcript.conversation.title = entry.string("name")
        elif entry_type == "message":
            message = entry.child("message")
            timestamp = entry.get("timestamp") or message.get("timestamp")
            transcript.at(timestamp)
            # Migrating version 1 invents ids, so a fork's copy is known by its time.
            place = transcript.place(key, line, timestamp or (transcript.conversation.session, key))
            if message.get("role") == "user":
                yield from transcript.prompted(place, entry.string("parentId"))
            for suffix, role, text in _parts(message, file.source.tools):
                yield from transcript.said(place._replace(key=f"{key}{suffix}"), role, text)
            yield from _calls(transcript, place, message)
        elif entry_type == "branch_summary":  # it stands where the abandoned prompt stood
            yield from transcript.prompted(
                transcript.place(key, line, entry.get("timestamp")), entry.string("parentId")
            )
        elif entry_type == "compaction":
            yield Compaction(transcript.place(key, line, entry.get("timestamp")), entry.string("summary") or "")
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


def _calls(transcript: Transcript, place: Place, message: Fields) -> Iterator[Event]:
    role = (message.string("role") or "").lower()
    if role == "toolresult":
        failed, output = message.get("isError") is True, before_recalled("\n".join(texts(message.get("content"))))
        call = transcript.calls.close(message.string("toolCallId"))
        yield from call.ended(place, output, failed=failed)
        if call.command:
            stated = _EXIT_CODE.search(output) if failed else None
            yield _command(place, call.command, output, failed, int(stated[1]) if stated else None)
    elif role == "bashexecution":  # a command that the user typed; with !! it is kept even from the agent
        if not (message.get("cancelled") or message.get("excludeFromContext")):
            command, output = message.string("command") or "", message.string("output") or ""
            code = message.get("exitCode")
            yield _command(place, command, output, code not in (0, None), exit_code(code))
    else:
        for block in message.children("content"):
            if block.get("type") == "toolCall":
                given = block.child("arguments")
                for event in transcript.calls.made(place, block.string("id"), block.get("name"), given):
                    if isinstance(event, Read | Edit):
                        event.path = event.path.removeprefix("@")
                    yield event


def _command(place: Place, text: str, output: str, failed: bool, code: int | None) -> Command:
    return Command(place._replace(key=f"{place.key}:error") if failed else place, text, output, failed, code)


def _parts(message: Fields, tools: bool) -> Iterator[tuple[str, str, str]]:
    role, text = (message.string("role") or "").lower(), "\n".join(texts(message.get("content")))
    if role in ("user", "assistant", "system"):
        yield "", role, without_wrappers(text, _SKILL) if role == "user" else text
    if tools and role == "toolresult":
        yield "", "tool", before_recalled(text)
    elif tools and role == "bashexecution":
        yield "", "tool", f"{message.string('command') or ''}\n{message.string('output') or ''}"
    elif tools:
        calls = [block for block in message.children("content") if block.get("type") == "toolCall"]
        yield ":tool", "tool", "\n".join(tool_call(call.get("name"), call.get("arguments")) for call in calls)
