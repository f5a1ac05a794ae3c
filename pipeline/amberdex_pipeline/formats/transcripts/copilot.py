"""GitHub Copilot CLI's event logs."""

import re
from collections.abc import Iterator
from contextlib import suppress

from amberdex._core.agents.known import Copilot
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import exit_code, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Event,
    Place,
    Start,
)
from amberdex_pipeline.formats.transcripts.recalled import before_recalled
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    branch_named,
    texts,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields

_SPOKEN = {"user.message": "user", "assistant.message": "assistant"}
_STARTS = ("session.start", "session.resume")
_TOLD = (*_SPOKEN, "tool.execution_start", "tool.execution_complete")
_EVENTS = (
    "session.",
    "user.",
    "assistant.",
    "tool.",
    "system.",
    "subagent.",
    "skill.",
    "hook.",
    "permission.",
    "abort",
)
_WRAPPER = re.compile(r"<(skill-context|system_notification|system_reminder|current_datetime)(?: [^<>]{0,200})?>")
_EXIT = re.compile(r"<[^<>\n]{0,100}with exit code (-?\d{1,10})>")


def detects(file: SourceFile) -> bool:
    return any(entry.string("type") in (*_STARTS, *_SPOKEN) and entry.child("data").raw for entry in file.sample)


def read(file: SourceFile) -> Iterator[Event]:
    transcript, workspace = Transcript(file, Copilot.tools), _workspace(file)
    conversation = transcript.conversation
    yield Start(conversation)
    for number, (line, entry) in transcript.lines():
        event, data = (entry.string("type") or "").lower(), entry.child("data")
        if event in _STARTS:
            _start(transcript, data)
        if not event.startswith(_EVENTS):
            transcript.unknown(event, data)
        elif event in _TOLD:
            transcript.started_in(workspace.string("cwd"))
            if not conversation.session and file.path.stem == "events":
                conversation.session = workspace.string("id") or file.path.parent.name
            transcript.at(entry.get("timestamp"))
            transcript.subagent = bool(entry.get("agentId") or data.get("parentToolCallId"))
            key = entry.string("id") or str(number)
            original = (entry.string("id") or (conversation.session, number), entry.get("timestamp"))
            place = transcript.place(key, line, original)
            yield from transcript.said(place, _SPOKEN.get(event, "tool"), _text(event, data, file))
            if event == "tool.execution_start":
                yield from _call(transcript, place, data)
            elif event == "tool.execution_complete":
                yield from _result(transcript, place, data)
        elif event == "session.compaction_complete" and data.get("success") is not False:
            place = transcript.place(entry.string("id") or number, line, entry.get("timestamp"))
            yield Compaction(place, data.string("summaryContent") or "")
        elif event == "session.title_changed":
            conversation.title = data.string("title")
    conversation.title = workspace.string("name", "summary") or conversation.title
    transcript.finish(has_known_lines=bool(conversation.session))


def _workspace(file: SourceFile) -> Fields:
    """What the file beside the log says of the session. The log can do without it."""
    if file.path.stem != "events":
        return Fields({})
    path = file.neighbour(file.path.with_name("workspace.yaml"))
    if path.is_file():
        import yaml  # slow to import

        with suppress(OSError, yaml.YAMLError, RecursionError), path.open("rb") as stream:
            return Fields(yaml.load(stream.read(limits.FRONT_MATTER_CHARS), yaml.BaseLoader))
        file.report.warn("workspace.yaml beside it cannot be read, so the session may lack its title.", file.relative)
    return Fields({})


def _start(transcript: Transcript, data: Fields) -> None:
    conversation, workplace, context = transcript.conversation, transcript.file.workplace, data.child("context")
    conversation.session = conversation.session or data.string("sessionId") or ""
    transcript.bookmark.branch = branch_named(context.string("branch"))
    # Where a session is resumed says nothing of the messages before.
    if not workplace.directory and not transcript.bookmark.messages:
        transcript.started_in(context.string("cwd", "gitRoot"))
        workplace.in_repository = bool(context.get("gitRoot"))


def _text(event: str, data: Fields, file: SourceFile) -> str:
    text = "\n".join(texts(data.get("content")))
    if event == "user.message":
        is_injected = (data.string("source") or "").startswith(("skill", "system")) or text.startswith("<skill-context")
        return "" if is_injected else without_wrappers(text, _WRAPPER)
    if event == "assistant.message":
        return text
    if not file.source.tools:
        return ""
    return tool_call(data.get("toolName"), data.get("arguments")) if event == "tool.execution_start" else _output(data)


def _output(result: Fields) -> str:
    return before_recalled(result.child("result").string("content") or result.child("error").string("message") or "")


def _call(transcript: Transcript, place: Place, call: Fields) -> Iterator[Event]:
    name, given = call.string("toolName"), call.get("arguments")
    arguments = lenient_json.nested(given)
    if name == "str_replace_editor":  # once the only tool for files
        name = arguments.string("command")
    return transcript.calls.made(place, call.string("toolCallId"), name, arguments, given)


def _result(transcript: Transcript, place: Place, result: Fields) -> Iterator[Event]:
    """A command that ran in the background ends in a call without a command."""
    failed, output = result.get("success") is False, _output(result)
    call = transcript.calls.close(result.string("toolCallId"))
    yield from call.ended(place, output, failed=failed)
    code = exit_code(result.child("shellExecution").get("exitCode"))
    # Anyone's hook may add text after the ending. But another tool may be showing a file that has such words.
    endings = [found for found in _EXIT.finditer(output) if call.command or found.end() == len(output)]
    if code is None and endings:
        code = int(endings[-1][1])
    if code or (code == 0 and not failed):  # whatever the exit code, the call itself succeeds
        yield Command(place, call.command, output[: endings[-1].start()] if endings else output, code != 0, code)
    elif call.command and result.child("error").get("code") not in ("denied", "rejected"):
        yield Command(place, call.command, output, failed or None)
