"""Aider's .aider.chat.history.md: a conversation for each start of the program.

Aider ends the user's lines (`#### `) and its own (`> `) with two spaces, which tells them from a reply's headings and
quotations. It records neither a command's output nor any time but the start's.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from amberdex._core.agents.spec import Arguments, Tools
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.histories import AIDER_FILE
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.aider_edits import Change, changes_in
from amberdex_pipeline.formats.transcripts.events import Command, Edit, Event, Failed, Place, Read, Start
from amberdex_pipeline.formats.transcripts.fences import Fences
from amberdex_pipeline.formats.transcripts.transcript import Transcript, digest, without_wrappers

_START = "# aider chat started at "
_HARD_BREAK = "  "
_THINKING = re.compile(r"<(think|thinking-content-\w{1,64})>")
_ASKING = re.compile(r"/(?:ask|code|architect|context|help)\s+")
_RUNNING = re.compile(r"(?:/(run|test)\s+|!\s*|/(?=git\s))(.+)", re.DOTALL)
_CONFIRMATION = re.compile(r" \(Y\)es/\(N\)o\S*(?: [^\[\]]{1,60})? \[\w+\]: ?\w*$")
_ADDED = re.compile(r"Added (?!\d+ lines? of output)(.+) to (?:the chat|read-only files)\.?")
_ADDED_OUTPUT = re.compile(r"Added \d+ lines? of output")
_COMMIT = re.compile(r"(Commit|Removed:) ([0-9a-f]{7,40}) ")

Kind = Literal["start", "user", "assistant", "tool"]


class Part(NamedTuple):
    kind: Kind
    line: int
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def detects(file: SourceFile) -> bool:
    return file.path.name == AIDER_FILE or (file.suffix == ".md" and file.start.startswith(_START))


def read(file: SourceFile) -> Iterator[Event]:
    file.is_store = True
    chats: list[list[Part]] = [[]]
    for part in _parts(file.text(limits.JSON_BYTES).split("\n")):
        if part.kind == "start":
            chats.append([])
        chats[-1].append(part)
    seen: Counter[str] = Counter()
    for parts in chats:
        spoken = (_request_in(part.text) if part.kind == "user" else part.text for part in parts if _is_speech(part))
        if opening := next(filter(None, spoken), None):
            started = parts[0].text if parts[0].kind == "start" else None
            seen[name := digest(started, opening)] += 1
            file.turn_to(Conversation(digest(name, seen[name])))
            yield from _Chat(file, started).events(parts)
    if not seen:
        file.report.skip(file.relative, "no visible messages")


def _parts(lines: list[str]) -> list[Part]:
    markers = [line for line in lines if line.startswith(("#### ", "> "))]
    # An editor may have trimmed the lines.
    ending = _HARD_BREAK if 2 * sum(line.endswith(_HARD_BREAK) for line in markers) >= min(len(markers), 4) else ""

    def kind_of(line: str) -> Kind | None:
        if line.startswith(_START):
            return "start"
        if line.startswith("> Tokens: "):  # it may go on in a second line
            return "tool"
        if not line.endswith(ending):
            return None
        return "user" if f"{line} ".startswith("#### ") else "tool" if f"{line} ".startswith("> ") else None

    fences, parts, position = Fences(lines, kind_of), list[Part](), 0
    while position < len(lines):
        line, before, last = lines[position], parts[-1].kind if parts else None, position
        is_adjacent = bool(position and lines[position - 1].strip())
        follows_aider = before == "start" or (before != "assistant" and is_adjacent)
        kind = kind_of(line) or ("tool" if follows_aider and line.startswith("> ") else None)
        if kind == "start":
            parts.append(Part(kind, position + 1, [line.removeprefix(_START)]))
        elif kind == "user":
            if before != "user" or not is_adjacent:
                parts.append(Part(kind, position + 1, []))
            parts[-1].lines.append(line[5:].rstrip())
        elif kind == "tool":
            while last + 1 < len(lines) and _goes_on(lines[last], lines[last + 1], ending, kind_of(lines[last + 1])):
                last += 1
            parts.append(Part(kind, position + 1, [line[2:], *lines[position + 1 : last + 1]]))
        elif before == "assistant" or line.strip():
            if before != "assistant":
                parts.append(Part("assistant", position + 1, []))
            last = fences.end(position)
            parts[-1].lines.extend(lines[position : last + 1])
        position = last + 1
    return parts


def _goes_on(line: str, following: str, ending: str, kind: Kind | None) -> bool:
    """Of an output with several lines, only the first is marked, and only the last has the ending."""
    return not kind and not (line.endswith(ending) and (not following.strip() or following.startswith("> ")))


def _is_speech(part: Part) -> bool:
    return part.kind in ("user", "assistant")


def _request_in(typed: str) -> str:
    """Empty for a command of Aider's own, and for the answer to one of its questions."""
    if asking := _ASKING.match(typed):
        return typed[asking.end() :]
    return "" if typed.startswith(("/", "!")) or typed == "<blank>" or _CONFIRMATION.search(typed) else typed


class _Chat:
    def __init__(self, file: SourceFile, started: str | None) -> None:
        self._transcript = Transcript(file, Tools(Arguments()))
        self._transcript.at(started)
        self._unanswered = ""
        self._proposed: list[Change] = []
        self._uncommitted: list[int] = []
        self._commits: dict[str, list[int]] = {}

    def events(self, parts: list[Part]) -> Iterator[Event]:
        transcript = self._transcript
        yield Start(transcript.conversation)
        for number, part in enumerate(parts):
            place = transcript.place(number, part.line, (transcript.conversation.session, number))
            if part.kind == "user":
                yield from self._typed(place, part.text, _outputs_after(parts, number))
            elif part.kind == "assistant":
                applied = {path for text in _outputs_after(parts, number) if (path := _applied(text))}
                prose, self._proposed = changes_in(without_wrappers(part.text, _THINKING), applied)
                self._unanswered = ""
                yield from transcript.said(place, "assistant", prose)
            elif part.kind == "tool":
                yield from transcript.said(place, "tool", part.text)
                yield from self._done(place, part.text)

    def _typed(self, place: Place, typed: str, outputs: list[str]) -> Iterator[Event]:
        if running := _RUNNING.fullmatch(typed):
            # A test's output joins the chat only if it failed.
            failed = any(map(_ADDED_OUTPUT.match, outputs)) if running[1] == "test" else None
            yield Command(place, running[2], "", failed)
        elif (request := _request_in(typed)) and request != self._unanswered:  # /ask notes its question twice
            self._unanswered = request
            yield from self._transcript.said(place, "user", request)

    def _done(self, place: Place, text: str) -> Iterator[Event]:
        calls = self._transcript.calls
        if path := _applied(text):
            self._uncommitted.append(call := calls.open(None))
            for change in [change for change in self._proposed if change.path == path] or [Change(path, "", "")]:
                yield Edit(place, call, *change)
        elif added := _ADDED.fullmatch(text):
            yield Read(place, calls.open(None), added[1])
        elif text.startswith("Running "):
            yield Command(place, text.removeprefix("Running "), "", None)
        elif (commit := _COMMIT.match(text)) and commit[1] == "Commit":
            self._commits[commit[2]], self._uncommitted = self._uncommitted, []
        elif commit:  # /undo
            yield from (Failed(place, call) for call in self._commits.pop(commit[2], ()))


def _outputs_after(parts: list[Part], number: int) -> list[str]:
    """Aider's own lines until the next thing that is said. An answer to its question may come between them."""
    outputs = []
    for position in range(number + 1, len(parts)):
        if parts[position].kind == "tool":
            outputs.append(parts[position].text)
        elif not (parts[number].kind == "assistant" and _is_confirmation(parts[position])):
            break
    return outputs


def _is_confirmation(part: Part) -> bool:
    return part.kind == "user" and bool(_CONFIRMATION.search(part.text))


def _applied(text: str) -> str | None:
    return text.removeprefix("Applied edit to ") if text.startswith("Applied edit to ") else None
