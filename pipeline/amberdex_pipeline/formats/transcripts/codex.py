"""Codex CLI rollouts: the current layout, the old one, and the early single JSON object."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from urllib.parse import unquote

from amberdex._core.agents.known import Codex
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import exit_code, files_in_patch, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Edit,
    Event,
    Place,
    Plan,
    Read,
    Start,
    SubagentReport,
)
from amberdex_pipeline.formats.transcripts.names import codex_name
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    texts,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import is_windows_path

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
_FILE_URL = re.compile(r"file://(?:localhost)?(?:/(?=[A-Za-z](?::|%3[Aa])))?")
_EVENT_ROLES = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_BARE_ITEMS = ("message", "reasoning", "function_call", "function_call_output", "local_shell_call")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_NOT_DONE = re.compile(
    r"apply_patch verification failed|(?:exec command|patch) rejected|rejected by user|aborted|(?:exec_command )?failed"
    r"|invalid patch|execution error|unsupported call",
    re.IGNORECASE,
)
# Codex has no tool for reading, and shows a file with one of these.
_SHOWS_A_FILE = re.compile(
    r"(?:^|&& |; )(?:cat|nl -ba|sed -n ['\"]?[\d,$]{1,20}p['\"]?|(?:head|tail)(?: -n)?(?: [-+]?\d{1,9})?)"
    r" ['\"]?([\w./@][\w./@-]{0,400})['\"]?(?= \||;| &&|$)"
)


def detects(file: SourceFile) -> bool:
    return _is_prompt_log(file) or any(
        (line.get("type") in _WRAPPED and "payload" in line)
        or line.get("record_type") == "state"
        or (line.get("type") == "message" and "role" in line and isinstance(line.get("content"), list))
        or (isinstance(line.get("session"), dict) and isinstance(line.get("items"), list))
        for line in file.sample
    )


def read(file: SourceFile) -> Iterator[Event]:
    if _is_prompt_log(file):
        raise Unreadable("Codex's prompt log, which repeats its sessions without their project", fault=False)
    transcript = Transcript(file, Codex.tools)
    yield Start(transcript.conversation, is_archived="archived_sessions" in file.folders)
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
            yield from _said(transcript, transcript.place(number, line, transcript.occurrence(text)), role, text)
        # A fork gives its replays new numbers and times, and has each error once, as its original has.
        place = transcript.place(number, line, replayed_as="error")
        if kind == "compacted":
            yield Compaction(place, payload.string("message") or "")
        elif kind in ("response_item", "event_msg"):
            item = payload.child("item") if payload.get("type") == "item_completed" else payload
            yield from _work(transcript, place, item)
            yield from _reports(transcript, place, item)
    transcript.conversation.title = codex_name(file)
    transcript.finish()


def _said(transcript: Transcript, place: Place, role: str, text: str) -> Iterator[Event]:
    if role == "user":
        yield from transcript.prompted(place, after=place.key)  # entries have no ids, and a rollback counts prompts
    yield from transcript.said(place, role, text)


def _is_prompt_log(file: SourceFile) -> bool:
    return any(line.raw.keys() == {"session_id", "ts", "text"} for line in file.sample[:1])


def _entries(file: SourceFile, quietly: bool) -> Iterator[tuple[int, str | None, Fields, object]]:
    """Every layout as the current one: line, type, payload and timestamp."""
    for line, entry in file.objects(quietly=quietly, keeps_repeats=False):
        kind = entry.string("type")
        if entry.child("metadata").get("compaction_output") is True:  # the summary, as if it were a reply
            yield line, "event_msg", Fields({}), entry.get("timestamp")
        elif "payload" in entry:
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
    transcript.bookmark.branch = meta.child("git").string("branch")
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
    if item.get("type") in _OUTPUTS:
        return "\n".join(texts(item.get("output")))
    return ""


def _work(transcript: Transcript, place: Place, item: Fields) -> Iterator[Event]:
    """Rollouts tell of a call in a response item, in an event, or in both."""
    kind, id = item.get("type"), item.string("call_id", "id")
    if kind in _CALLS:
        yield from _called(transcript, place, item, id)
    elif kind in _OUTPUTS:
        call, (code, output) = transcript.calls.close(id), _result(item.get("output"))
        is_refused = code is None and bool(_NOT_DONE.match(output))
        yield from call.ended(place, failed=bool(code) or is_refused)
        if call.command and not is_refused:
            yield Command(place, call.command, output, None if code is None else code != 0, code)
    elif kind in ("exec_command_end", "CommandExecution"):
        yield from _executed(transcript, place, item, id)
    elif kind in ("patch_apply_end", "FileChange"):
        failed = item.get("success") is False or item.get("status") in ("failed", "declined")
        call = transcript.calls.close(id)
        yield from call.ended(place, failed=True) if failed else _changed(place, item.child("changes"))
    elif kind == "Plan" and (plan := item.string("text")):
        yield Plan(place, 0, plan)
    elif kind == "thread_rolled_back" and isinstance(turns := item.get("num_turns"), int):
        yield from transcript.went_back(place, turns)


def _called(transcript: Transcript, place: Place, item: Fields, id: str | None) -> Iterator[Event]:
    """Any tool with a command counts as a shell, which is also how files are read and may be how they are patched."""
    given, name, names = item.get("arguments", "input", "action"), str(item.get("name")), Codex.tools.arguments
    arguments = lenient_json.nested(given)
    if name in Codex.tools.checklist:
        yield from transcript.calls.made(place, id, name, arguments)
        return
    script, folder = _script(arguments.get(*names.command)), arguments.string(*names.directory)
    patch = script if "apply_patch" in script else ""
    if name.endswith(Codex.tools.patch):
        patch = arguments.string(*names.patch) or "\n".join(texts(given))
    call = transcript.calls.open(id, "" if patch else script)
    for path, written in files_in_patch(patch):
        yield Edit(place, call, _below(folder, path), written)
    if not patch and not script.startswith("cd "):
        for path in _SHOWS_A_FILE.findall(script[:2000]):
            yield Read(place, call, _below(folder, path))


def _executed(transcript: Transcript, place: Place, item: Fields, id: str | None) -> Iterator[Event]:
    is_declined, failed = item.get("status") == "declined", item.get("exit_code") not in (0, None)
    yield from transcript.calls.close(id).ended(place, failed=failed or is_declined)
    for part in () if failed or is_declined else item.children("parsed_cmd"):
        if part.get("type") == "read" and (path := part.string("path", "name")):
            yield Read(place, 0, _below(_folder(item.string("cwd") or ""), path))
    if (command := _script(item.get("command"))) and not is_declined:
        output = item.string("aggregated_output", "stderr", "stdout") or ""
        yield Command(place, command, output, failed, exit_code(item.get("exit_code")))


def _changed(place: Place, changes: Fields) -> Iterator[Event]:
    for path, raw in changes.raw.items():
        change = Fields(raw)
        if change.get("type") == "add":
            written = "\n".join(texts(change.get("content")))
        else:
            diff = (change.string("unified_diff") or "").split("\n")
            written = "\n".join(line[1:] for line in diff if line.startswith("+") and not line.startswith("+++ "))
        if moved_to := change.string("move_path"):
            yield Edit(place, 0, path)
        yield Edit(place, 0, moved_to or path, written)


def _reports(transcript: Transcript, place: Place, item: Fields) -> Iterator[Event]:
    """One report may come in a notification, on waiting for its agent, and again on closing it."""
    agents = [item] if item.get("type") == "collab_close_end" else item.children("agent_statuses")
    for block in texts(item.get("content")) if item.get("role") == "user" else ():
        if block.startswith("<subagent_notification>"):
            agents.append(lenient_json.nested(block.partition(">")[2].rpartition("<")[0].strip()))
    for agent in agents:
        if (report := agent.child("status").string("completed")) and transcript.occurrence(f"\0{report}") == 1:
            yield SubagentReport(place, report)


def _script(command: object) -> str:
    words = texts(command)
    if len(words) == 3 and words[1].lower() in ("-lc", "-c", "-command"):
        return words[2]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    return words[0] if len(words) == 1 else shlex.join(words)


def _result(output: object) -> tuple[int | None, str]:
    """The exit code, if the output has one, and its text."""
    text = "\n".join(texts(output))
    wrapped = Fields(lenient_json.parse(text) if text.startswith('{"output"') else None)
    if isinstance(code := wrapped.child("metadata").get("exit_code"), int):
        return code, wrapped.string("output") or ""
    stated = _EXIT_CODE.search(text[:300].partition("\nOutput:")[0])
    return int(stated[1]) if stated else None, text


def _folder(cwd: str) -> str:
    """Newer versions write a URL."""
    return unquote(cwd[scheme.end() :]) if (scheme := _FILE_URL.match(cwd)) else cwd


def _below(folder: str | None, path: str) -> str:
    return posixpath.join(folder, path) if folder and path and not is_windows_path(path) else path
