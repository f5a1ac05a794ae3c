"""Cursor's agent transcripts, as JSON Lines or the older plain text. They have no ids, and name no directory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.cursor_directory import directory_by_traces
from amberdex_pipeline.formats.transcripts.cursor_text import entries_of
from amberdex_pipeline.formats.transcripts.transcript import Transcript, texts, tool_call, without_wrappers
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import has_slug, holders

_FOLDER = "agent-transcripts"
_ROLES = ("user", "assistant")
_BOOKKEEPING = ("turn_ended", "status", "error", "metadata")
_LEADING_ELEMENT = re.compile(r"\s*<([a-z]+(?:_[a-z]+)+|timestamp|rules)(?: [^<>]{0,200})?>")
_THINKING = re.compile(r"<(think|thinking)>")
_REDACTED = re.compile(r"^\[REDACTED\]$| \[REDACTED\]\s*\Z", re.MULTILINE)
_TIME = re.compile(r"<timestamp>\w+, ([^<>()]{1,40}) \(UTC(?:([+-]\d\d?)(?::(\d\d))?)?\)</timestamp>")
_PATHS = ("path", "file_path", "target_file", "target_notebook")
_EDITS = ("Write", "StrReplace", "Edit", "MultiEdit", "EditNotebook", "Delete")


def detects(file: SourceFile) -> bool:
    if file.suffix == ".txt":
        opens_with_user = file.start.partition("\n")[0].rstrip() == "user:"
        return opens_with_user and (_FOLDER in file.folders[-3:] or "\n<user_query>" in file.start)
    return any(
        entry.get("role") in _ROLES and "type" not in entry and "content" in entry.child("message")
        for entry in file.sample
    )


def read(file: SourceFile) -> Iterator[Document]:
    transcript, session = Transcript(file), file.path.name.partition(".")[0]
    if file.suffix == ".txt" and any(file.neighbour(path).is_file() for path in _successors(file.path)):
        raise Unreadable("Cursor has this conversation as a .jsonl too", fault=False)
    transcript.bookmark.is_usable = False  # a later line may tell the directory
    transcript.conversation.session = session
    transcript.subagent = file.folders[-1] == "subagents"
    if transcript.subagent and file.folders[-2] != _FOLDER:
        transcript.conversation.parent = file.path.parents[1].name
    _note_workplace(transcript)
    has_known_lines = False
    for number, (line, entry) in transcript.numbered(_entries(file)):
        role, message = (entry.string("role") or "").lower(), entry.child("message")
        if role in (*_ROLES, "tool"):
            for suffix, speaker, text in _parts(transcript, role, message):
                original = (session, transcript.occurrence(f"{speaker} {text}"))
                yield from transcript.message(f"{number}{suffix}", speaker, text, line, original)
            for call in _calls(entry):
                _note_files(transcript, call)
        elif entry.get("type") in _BOOKKEEPING:
            has_known_lines = True
        else:
            speech = Fields({"role": "assistant", "content": message.get("content")})
            transcript.unknown(entry.string("type", "role"), speech)
    transcript.finish(has_known_lines=has_known_lines)


def _successors(path: Path) -> tuple[Path, Path]:
    return path.with_suffix(".jsonl"), path.parent / path.stem / f"{path.stem}.jsonl"


def _entries(file: SourceFile, *, quietly: bool = False) -> Iterator[tuple[int, Fields]]:
    return entries_of(file.text(limits.JSON_BYTES)) if file.suffix == ".txt" else file.objects(quietly=quietly)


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
    transcript.started_in(fitting.pop() if len(fitting) == 1 else directory_by_traces(file, folder.parent))


def _worked_in(file: SourceFile, slug: str) -> set[str]:
    calls = (call for _, entry in _entries(file, quietly=True) for call in _calls(entry))
    paths = (call.child("input").string(*_PATHS, "working_directory", "target_directory") or "" for call in calls)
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


def _note_files(transcript: Transcript, call: Fields) -> None:
    """The transcript does not say whether a call failed."""
    name, arguments = call.string("name"), call.child("input")
    if name in ("Read", "ReadFile"):
        transcript.read_file(arguments.string(*_PATHS))
    elif name in _EDITS:
        written = arguments.get("contents", "content", "new_string")
        transcript.edited_file(arguments.string(*_PATHS), written, arguments.get("old_string"))
    elif name == "ApplyPatch":
        transcript.patched(arguments.get("patch", "input") or call.get("input"))
