"""Gemini CLI sessions, as JSON Lines or the older single object. Early versions of Qwen Code wrote the latter too."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amberdex._core.agents.known import Gemini
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import Call, tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Event,
    Place,
    Start,
    Undo,
)
from amberdex_pipeline.formats.transcripts.recalled import before_recalled
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import hashed, holders

_ROLES = {"user": "user", "gemini": "assistant", "qwen": "assistant"}
_NOTICES = ("info", "error", "warning")
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)|\?")
_SUMMARY = "<state_snapshot>"
_ACKNOWLEDGEMENT = re.compile(r"Got it\. Thanks for the (?:additional )?context!")

# The number of an entry in the file, and of a message in that entry.
_Position = tuple[int, int]
_WRAPPER = re.compile(r"<(session_context|hook_context|system-reminder|qwen:user-prompt-submit-context)>")
_ATTACHED_FILES = "--- Content from referenced files ---"
_UNTRUSTED = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)$", re.MULTILINE)
_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_NOTHING = re.compile(r"^(?:(?:Stderr|Error): )?\((?:empty|none)\)$|^(?:Stderr|Error): ", re.MULTILINE)


def detects(file: SourceFile) -> bool:
    """By its place too, since a damaged session must not be taken for a plain file."""
    if file.folders[-4:-2] == (".gemini", "tmp") and file.folders[-1] == "chats":
        return file.suffix in (".json", ".jsonl")
    return any("sessionId" in entry and "projectHash" in entry and "text" not in entry for entry in file.sample)


def read(file: SourceFile) -> Iterator[Event]:
    if file.suffix == ".json" and file.neighbour(file.path.with_suffix(".jsonl")).is_file():
        raise Unreadable("the session was resumed, and goes on in the .jsonl beside it", fault=False)
    transcript = Transcript(file, Gemini.tools)
    transcript.bookmark.is_usable = False  # a later line may change or take back any message
    standing = _look_ahead(transcript)
    yield Start(transcript.conversation)
    for number, (line, entry) in enumerate(file.objects()):
        if undone := entry.string("$rewindTo"):
            yield Undo(transcript.place(number, line, undone), undone)
        for index, message in enumerate(_messages(entry)):
            if found := standing.get((number, index)):
                yield from _events(transcript, found.key, *(found.revision or (line, message)))
    transcript.finish(has_known_lines=bool(transcript.conversation.session))


@dataclass
class _Standing:
    key: str
    position: _Position
    fingerprint: int
    # A version that came after later messages, with its line. Only these few are held in memory.
    revision: tuple[int, Fields] | None = None


class _History:
    """Which messages are left once every line is applied. Those that were only summarised were still said."""

    def __init__(self) -> None:
        self.messages: dict[str, _Standing] = {}
        # The messages that have come since a summary, until the list is cut down to them.
        self._since_summary: set[str] | None = None
        self._summarised: set[str] = set()
        # The last turns come again after a summary, perhaps under new ids.
        self._first_ids: dict[str, str] = {}
        self.rewound: list[str] = []

    def put(self, message: Fields, position: _Position, line: int, *, is_copy: bool) -> str:
        key = self._known_as(message.string("id") or "{}.{}".format(*position))
        role, text = _speech(message)
        earlier, new = self.messages.get(key), _Standing(key, position, hash((role, text)))
        if not earlier:
            if role == "user" and _is_summary(text):
                self._since_summary = set()
            if self._since_summary is not None:
                self._since_summary.add(key)
            self.messages[key] = new
        elif is_copy and earlier.fingerprint == new.fingerprint:
            pass  # a copy may have its tools' output masked
        elif key == next(reversed(self.messages)) and not is_copy:
            self.messages[key] = new
        else:
            earlier.fingerprint, earlier.revision = new.fingerprint, (line, message)
        return key

    def rewind(self, key: str) -> None:
        """To before that message, or to the start if there is none such."""
        while self.messages:
            self.rewound.append(self.messages.popitem()[0])
            if self.rewound[-1] == self._known_as(key):
                break

    def keep_only(self, keys: list[str]) -> None:
        self.remove(self.messages.keys() - self._summarised - set(keys))
        for key in map(self._known_as, keys):
            self.messages[key] = self.messages.pop(key)

    def remove(self, keys: Iterable[str]) -> None:
        gone = self.messages.keys() & map(self._known_as, keys)
        if self._since_summary is not None:
            said = {message.fingerprint: key for key, message in self.messages.items() if key in gone}
            new = (self.messages[key] for key in (self._since_summary & self.messages.keys()) - gone)
            repeated = {message.key: said[message.fingerprint] for message in new if message.fingerprint in said}
            self._first_ids |= repeated
            self._summarised |= gone - set(repeated.values())
            self._since_summary, gone = None, set(repeated)
        for key in gone:
            del self.messages[key]

    def _known_as(self, key: str) -> str:
        return self._first_ids.get(key, key)


def _look_ahead(transcript: Transcript) -> dict[_Position, _Standing]:
    """Notes the session and its project, and finds the messages that stand."""
    history = _History()
    for number, (line, entry) in enumerate(transcript.file.objects(quietly=True)):
        update = entry.child("$set")
        _note_header(transcript, update if "$set" in entry else entry)
        keys = []
        for index, message in enumerate(_messages(entry)):
            keys.append(history.put(message, (number, index), line, is_copy="$set" in entry))
            _note_directory_in_calls(transcript, message)
        if "$rewindTo" in entry:
            history.rewind(entry.string("$rewindTo") or "")
        elif isinstance(update.get("messages"), list):
            history.keep_only(keys)
        elif isinstance(removed := entry.child("$patch").get("removeIds"), list):
            # The rest of a patch only brings the messages into the form that the model gets.
            history.remove(map(str, removed))
    if not transcript.conversation.session:  # the header is damaged
        _note_folder(transcript)
    talk = transcript.conversation
    talk.withdrawn = [f"{talk.session}:{key}" for key in history.rewound if key not in history.messages]
    return {message.position: message for message in history.messages.values()}


def _messages(entry: Fields) -> list[Fields]:
    return [entry] if "type" in entry else entry.children("messages") or entry.child("$set").children("messages")


def _note_header(transcript: Transcript, header: Fields) -> None:
    conversation = transcript.conversation
    conversation.title = header.string("summary") or conversation.title
    if conversation.session or "projectHash" not in header:
        return
    conversation.session = header.string("sessionId") or ""
    transcript.at(header.get("startTime"))
    transcript.subagent = header.get("kind") == "subagent"
    transcript.file.workplace.directory_hash = (header.string("projectHash") or "").lower()
    _note_folder(transcript)


def _note_folder(transcript: Transcript) -> None:
    file = transcript.file
    is_nested = file.folders[-2:-1] == ("chats",) and file.folders[-1] != "chats"  # chats/<parent's id>/<id>.jsonl
    if is_nested:
        transcript.subagent, transcript.conversation.parent = True, file.path.parent.name
    if is_nested or file.folders[-1] == "chats":
        transcript.started_in(_registered_directory(file, file.path.parents[1 + is_nested]))


def locate_memory(file: SourceFile) -> bool:
    """Whether it is one of Gemini CLI's, which lie beside their project's chats."""
    if file.path.parts[-5:-3] != (".gemini", "tmp") or file.folders[-1] != "memory":
        return False
    file.workplace.directory = _registered_directory(file, file.path.parents[1]) or ""
    return True


def _registered_directory(file: SourceFile, folder: Path) -> str | None:
    """The transcript has only a hash of it. `folder` is the project's, in `~/.gemini/tmp`."""
    with suppress(OSError, ValueError):
        if directory := file.neighbour(folder / ".project_root").read_text("utf-8-sig").strip():
            return directory
    with suppress(OSError, ValueError, RecursionError):
        registry = Fields(json.loads(file.neighbour(folder.parent.parent / "projects.json").read_bytes()))
        projects = registry.child("projects").raw
        by_hash = (directory for directory in projects if hashed(directory) == file.workplace.directory_hash)
        by_name = (directory for directory, name in projects.items() if name == folder.name)
        return next(by_hash, None) or next(by_name, None)
    return None


def _note_directory_in_calls(transcript: Transcript, message: Fields) -> None:
    """A folder above a tool's file is the project if it has the project's hash."""
    workplace = transcript.file.workplace
    for call in () if workplace.directory else message.children("toolCalls"):
        path = call.child("args").string("file_path", "absolute_path", "dir_path", "path") or ""
        transcript.started_in(next((d for d in holders(path) if hashed(d) == workplace.directory_hash), None))


def _speech(message: Fields) -> tuple[str | None, str]:
    role = _ROLES.get((message.string("type") or "").lower())
    content = message.get("displayContent") or message.get("content")
    return role, typed(content) if role == "user" else spoken(content).strip()


def _events(transcript: Transcript, key: str, line: int, message: Fields) -> Iterator[Event]:
    role, text = _speech(message)
    if not role:
        if (kind := message.string("type")) not in _NOTICES:
            transcript.unknown(kind, Fields({"role": "assistant", "content": text or None}))
        return
    transcript.at(message.get("timestamp"))
    original = (message.string("id") or (transcript.conversation.session, key), message.get("timestamp"))
    place = transcript.place(key, line, original)
    if role == "user" and _is_summary(text):
        yield Compaction(place, text)
    elif not (_COMMAND.match(text) if role == "user" else _ACKNOWLEDGEMENT.fullmatch(text)):
        yield from transcript.said(place, role, text)
    for number, call in enumerate(message.children("toolCalls")):
        output = "\n".join(output_of(part.child("functionResponse")) for part in _results(call))
        at_call = place._replace(key=f"{key}:tool{number or ''}")
        if transcript.file.source.tools:
            text = f"{tool_call(call.get('name'), call.get('args'))}\n{output}"
            yield from transcript.said(at_call._replace(replayed_as=(original, number)), "tool", text)
        yield from transcript.calls.made(at_call, at_call.key, call.string("name"), call.child("args"))
        yield from ending(transcript.calls.close(at_call.key), at_call, output, call.string("status"))


def _results(call: Fields) -> list[Fields]:
    """A call's result may hold those of the calls that ran with it."""
    parts = [part for part in call.children("result") if "functionResponse" in part]
    return [part for part in parts if part.child("functionResponse").get("id") == call.get("id")] or parts


def _is_summary(text: str) -> bool:
    return text.startswith((_SUMMARY, "<scratchpad>")) and _SUMMARY in text


# Qwen Code began as a fork of Gemini CLI, and shares what follows.


def spoken(content: Any) -> str:
    """Content is a string, a part or a list of either. A reply's parts are pieces of one stream."""
    return "".join(_texts(content))


def typed(content: Any) -> str:
    """What the person wrote, without the context and the files that were sent with it."""
    text = "\n".join(_texts(content)).partition(_ATTACHED_FILES)[0]
    return without_wrappers(text, _WRAPPER).strip()


def _texts(content: Any) -> Iterator[str]:
    for part in content if isinstance(content, list) else [content]:
        text = part if isinstance(part, str) else Fields(part).get("text")
        if isinstance(text, str) and not Fields(part).get("thought"):
            yield text


def output_of(function_response: Fields) -> str:
    response = function_response.child("response")
    output = before_recalled(response.string("output", "error") or spoken(response.get("content")))
    return _UNTRUSTED.sub("", output)


def ending(call: Call, place: Place, output: str, status: str | None) -> Iterator[Event]:
    """A command that exits with an error may still be a call that succeeded."""
    yield from call.ended(place, output, failed=status != "success")
    if call.command and (codes := list(_EXIT_CODE.finditer(output))):
        printed, code = _OUTPUT.split(output[: codes[-1].start()], maxsplit=1)[-1], int(codes[-1][1])
        yield Command(place, call.command, _NOTHING.sub("", printed), code != 0, code)
    elif call.command and status in ("success", "error"):
        yield Command(place, call.command, output, status == "error")
