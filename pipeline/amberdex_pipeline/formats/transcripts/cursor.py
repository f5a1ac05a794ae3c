"""Cursor's agent transcripts, as JSON Lines or the older plain text. They have no ids, and name no directory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from amberdex._core.agents.known import Cursor
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Event,
    Place,
    Start,
)
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    texts,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import Workplace, has_slug, holders, normal, with_slug
from amberdex_pipeline.sources.namesakes import are_of_one_project, named_in, remains_of_others, stand_in

_FOLDER = "agent-transcripts"
_ROLES = ("user", "assistant")
_BOOKKEEPING = ("turn_ended", "status", "error", "metadata")
_LEADING_ELEMENT = re.compile(r"\s*<([a-z]+(?:_[a-z]+)+|timestamp|rules)(?: [^<>]{0,200})?>")
_THINKING = re.compile(r"<(think|thinking)>")
_REDACTED = re.compile(r"^\[REDACTED\]$| \[REDACTED\]\s*\Z", re.MULTILINE)
_TIME = re.compile(r"<timestamp>\w+, ([^<>()]{1,40}) \(UTC(?:([+-]\d\d?)(?::(\d\d))?)?\)</timestamp>")
_APPLICATION_DATA = (".config", "Library/Application Support", "AppData/Roaming")
# The parts of a transcript in plain text.
_SPEAKER = re.compile(r"^(user|assistant):[ \t]*$", re.MULTILINE)
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
_ARGUMENT = re.compile(r"^  (\w+): ", re.MULTILINE)
_INDENTED = re.compile(r"(?:\n[ \t]++\S.*+|\n(?=\n*+[ \t]))+")
# Thinking has no end mark. Its paragraphs have blank lines between them, and the reply follows without one.
_REPLY = re.compile(r"(?<=[.!?。])[ \t]*\n(?![\s>|]|[-*] |\d+[.)] )")


def detects(file: SourceFile) -> bool:
    if file.suffix == ".txt":
        opens_with_user = file.start.partition("\n")[0].rstrip() == "user:"
        return opens_with_user and (_FOLDER in file.folders[-3:] or "\n<user_query>" in file.start)
    return any(
        entry.get("role") in _ROLES and "type" not in entry and "content" in entry.child("message")
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Event]:
    transcript, session = Transcript(file, Cursor.tools), file.path.name.partition(".")[0]
    if file.suffix == ".txt" and any(file.neighbour(path).is_file() for path in _successors(file.path)):
        raise Unreadable("Cursor has this conversation as a .jsonl too", fault=False)
    transcript.bookmark.is_usable = False  # a later line may tell the directory
    transcript.conversation.session = session
    transcript.subagent = file.folders[-1] == "subagents"
    if transcript.subagent and file.folders[-2] != _FOLDER:
        transcript.conversation.parent = file.path.parents[1].name
    _note_workplace(transcript)
    yield Start(transcript.conversation)
    has_known_lines = False
    for number, (line, entry) in transcript.numbered(_entries(file)):
        role, message = (entry.string("role") or "").lower(), entry.child("message")
        if role in (*_ROLES, "tool"):
            for suffix, speaker, text in _parts(transcript, role, message):
                original = (session, transcript.occurrence(f"{speaker} {text}"))
                yield from transcript.said(transcript.place(f"{number}{suffix}", line, original), speaker, text)
            for call in _calls(entry):
                yield from _called(transcript, transcript.place(number, line, (session, number)), call)
        elif entry.get("type") in _BOOKKEEPING:
            has_known_lines = True
        else:
            speech = Fields({"role": "assistant", "content": message.get("content")})
            transcript.unknown(entry.string("type", "role"), speech)
    transcript.finish(has_known_lines=has_known_lines)


def _successors(path: Path) -> tuple[Path, Path]:
    return path.with_suffix(".jsonl"), path.parent / path.stem / f"{path.stem}.jsonl"


def _entries(file: SourceFile, *, quietly: bool = False) -> Iterator[tuple[int, Fields]]:
    return _entries_of_text(file.text(limits.JSON_BYTES)) if file.suffix == ".txt" else file.objects(quietly=quietly)


def _note_workplace(transcript: Transcript) -> None:
    """Several directories can have one slug. It counts as known if the agent's tools worked in just one of them."""
    file = transcript.file
    folder = next((folder for folder in list(file.path.parents)[:4] if folder.name == _FOLDER), None)
    if not folder or folder.parent.parent.name != "projects":
        return
    slug = file.workplace.directory_slug = folder.parent.name
    fitting = _worked_in(file, slug)
    if not fitting and (parent := transcript.conversation.parent):
        path = file.neighbour(file.path.parents[1] / f"{parent}.jsonl")
        with suppress(*READ_ERRORS, Unreadable):  # reported when the parent itself is read
            fitting = _worked_in(SourceFile(path, path.name, file.source, Report()), slug)
    transcript.started_in(fitting.pop() if len(fitting) == 1 else _directory_by_traces(file, folder.parent))


def _worked_in(file: SourceFile, slug: str) -> set[str]:
    calls = (call for _, entry in _entries(file, quietly=True) for call in _calls(entry))
    names = Cursor.tools.arguments
    paths = (call.child("input").string(*names.path, *names.directory) or "" for call in calls)
    return {directory for path in paths for directory in holders(path) if has_slug(directory, slug)}


def _calls(entry: Fields) -> list[Fields]:
    return [block for block in entry.child("message").children("content") if block.get("type") == "tool_use"]


def _parts(transcript: Transcript, role: str, message: Fields) -> Iterator[tuple[str, str, str]]:
    text = "\n".join(texts(message.get("content")))
    if role == "user":
        transcript.at(_time(text))
        yield "", role, _typed(text)
    elif role == "assistant":
        yield "", role, _REDACTED.sub("", without_wrappers(text, _THINKING)).strip()
    if transcript.file.source.tools:
        found = [text] if role == "tool" else []
        for block in message.children("content"):
            if block.get("type") == "tool_use":
                found.append(tool_call(block.get("name"), block.get("input")))
            elif block.get("type") == "tool_result":
                found += texts(block.get("content"))
        yield ":tool", "tool", "\n".join(found)


def _typed(text: str) -> str:
    """The query, after the rules, files and other context that Cursor puts before it."""
    position = 0
    while (opening := _LEADING_ELEMENT.match(text, position)) and opening[1] != "user_query":
        if (end := text.find(f"</{opening[1]}>", opening.end())) < 0:
            break
        position = end + len(f"</{opening[1]}>")
    before, tag, query = text[position:].partition("<user_query>")
    return (query.rsplit("</user_query>", 1)[0] if tag else before).strip()


def _time(text: str) -> str | None:
    """Newer versions tell the model the time of a prompt, as in `Friday, Oct 16, 2026, 9:12 PM (UTC+3)`."""
    if found := _TIME.search(text.partition("<user_query>")[0]):
        zone = f"{int(found[2] or 0):+03}{found[3] or '00'}"
        with suppress(ValueError):
            return datetime.strptime(f"{found[1]} {zone}", "%b %d, %Y, %I:%M %p %z").isoformat()
    return None


def _called(transcript: Transcript, place: Place, call: Fields) -> Iterator[Event]:
    """The transcript does not say how a call ended."""
    yield from transcript.calls.made(place, None, call.string("name"), call.child("input"), call.get("input"))
    if command := transcript.calls.close(None).command:
        yield Command(place, command, "", failed=None)


def _directory_by_traces(file: SourceFile, folder: Path) -> str | None:
    """`folder` is the one that Cursor named after the directory. None if nothing but its name tells."""
    slug = folder.name
    existing = with_slug(slug)
    if file.source.project and not any(file.wants(Workplace(directory)) for directory in existing):
        return None  # another project's, whose chats need not be searched
    traces = map(file.neighbour, _traces(file, folder))
    named = {directory for directory in named_in(traces, slug) if has_slug(directory, slug)}
    possible = sorted({*map(normal, existing), *map(normal, named or remains_of_others(slug, existing))})
    if are_of_one_project(possible):
        return min(named, default=None)
    own = stand_in("cursor", slug)
    file.report.warn(
        f"Cursor's folder fits {' and '.join(possible)}, so this chat gets the scope project:{own[1:]}. "
        "To give it its project's, map that scope under [scopes] in amberdex.toml.",
        file.relative,
    )
    return own


def _traces(file: SourceFile, folder: Path) -> Iterator[Path]:
    """The chats, what Cursor notes beside them, and its list of every folder that was ever opened."""
    yield from (folder / ".workspace-trusted", folder / "worker.log")
    yield from file.neighbour(folder / "terminals").glob("*.txt")
    yield from file.neighbour(folder / "agent-transcripts").rglob("*")
    if folder.parent.parent.name == ".cursor":
        for data in _APPLICATION_DATA:
            storage = folder.parents[2] / data / "Cursor/User/workspaceStorage"
            yield from file.neighbour(storage).glob("*/workspace.json")


def _entries_of_text(text: str) -> Iterator[tuple[int, Fields]]:
    """An older transcript, as the entries that JSON Lines have."""
    line, counted = 1, 0
    for start, role, body in _turns(text):
        line, counted = line + text.count("\n", counted, start), start
        content = body if role == "user" else list(_blocks(body))
        yield line, Fields({"role": role, "message": {"content": content}})


def _turns(text: str) -> Iterator[tuple[int, str, str]]:
    """A line such as `user:` in a prompt, or in a file that the agent writes, starts no turn."""
    current, has_queries = None, "<user_query>" in text
    is_in_query, position = False, 0
    for speaker in _SPEAKER.finditer(text):
        opened, closed = (text.rfind(tag, position, speaker.start()) for tag in ("<user_query>", "</user_query>"))
        if current and current[1] == "user" and opened != closed:
            is_in_query = opened > closed
        position = speaker.end()
        is_bare = speaker[1] == "user" and has_queries and not text[position : position + 20].lstrip().startswith("<")
        if current and (is_in_query or (is_bare and _is_in_call(text, current.end(), speaker.start()))):
            continue
        if current:
            yield current.start(), current[1], text[current.end() : speaker.start()]
        current = speaker
    if current:
        yield current.start(), current[1], text[current.end() :]


def _is_in_call(text: str, start: int, end: int) -> bool:
    last = text.rfind("\n[Tool ", start, end)
    return last >= 0 and text.startswith("\n[Tool call]", last)


def _blocks(body: str) -> Iterator[dict[str, Any]]:
    said, *parts = _BLOCK.split(body)
    yield {"type": "text", "text": said.strip()}
    for kind, block in zip(parts[::2], parts[1::2], strict=True):
        heading = block.partition("\n")[0]
        # A body that is indented ends where the indentation does.
        indented = _INDENTED.match(block, len(heading))
        if kind == "Tool call":
            _, *pairs = _ARGUMENT.split(block.rstrip())
            arguments = {name: value.removesuffix("\n") for name, value in zip(pairs[::2], pairs[1::2], strict=True)}
            yield {"type": "tool_use", "name": heading.strip(), "input": arguments or block[len(heading) :].strip()}
            continue
        if kind == "Tool result":
            end = indented.end() if indented else len(block)
            yield {"type": "tool_result", "content": block[len(heading) : end].strip()}
        elif indented and not heading.strip():
            end = indented.end()
        else:
            end = reply.start() if (reply := _REPLY.search(block)) else len(block)
        if said := block[end:].strip():
            yield {"type": "text", "text": said}
