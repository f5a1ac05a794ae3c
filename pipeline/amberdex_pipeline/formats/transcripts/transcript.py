"""What the transcript readers share: content blocks, wrappers, time, and noticing a format that has moved on."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar

from amberdex._core.errors import choices, quoted
from amberdex._core.format.line_marks import packed
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.failures import error_lines, likeness, short_command
from amberdex_pipeline.formats.transcripts.patches import files_in_patch
from amberdex_pipeline.formats.values import Doubtful, Fields, to_time
from amberdex_pipeline.formats.written_lines import written_marks
from amberdex_pipeline.redaction import labelled

Entry = TypeVar("Entry")

_TEXT_BLOCKS = ("text", "input_text", "output_text")
_MOST_OPEN_CALLS = 256
# Such a message says nothing of why a file was edited, so the request before it stays in force.
_GO_AHEAD = re.compile(
    r"(?:(?:ok|okay|yes|yeah|yep|y|sure|please|continue|proceed|go on|go ahead|do it|try again)\b[\s,.!]*){1,4}",
    re.IGNORECASE,
)
_without_secrets = lru_cache(maxsize=1024)(without_secrets)


def texts(content: Any) -> list[str]:
    """The text blocks of a message's content, which may also be one string or one block."""
    blocks = content if isinstance(content, list) else [content]
    found = [
        block if isinstance(block, str) else fields.get("text")
        for block in blocks
        if isinstance(block, str) or str((fields := Fields(block)).get("type")).lower() in _TEXT_BLOCKS
    ]
    return [text for text in found if isinstance(text, str)]


def without_wrappers(text: str, opening_tag: re.Pattern[str]) -> str:
    """Without the elements that the pattern opens. Its first group is the tag's name."""
    kept, position, unclosed = [], 0, set()
    while opening := opening_tag.search(text, position):
        closing = f"</{opening[1]}>"
        end = -1 if closing in unclosed else text.find(closing, opening.end())
        if end < 0:  # someone is talking about the tag
            unclosed.add(closing)
        kept.append(text[position : opening.end() if end < 0 else opening.start()])
        position = opening.end() if end < 0 else end + len(closing)
    return "".join(kept) + text[position:]


def tool_call(name: object, arguments: Any) -> str:
    """Arguments as plain lines, since escaped JSON would hide their words and their secrets."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if not isinstance(arguments, dict):
        return f"{name}\n{arguments or ''}"
    return "\n".join([str(name), *(labelled(key, value) for key, value in arguments.items())])


class Transcript:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.conversation = file.conversation
        self.bookmark = file.bookmark
        self.bookmark.is_usable = True
        self.subagent = self.bookmark.subagent
        self.archived = False
        self._doubt: str | None = None
        self._reported: set[str] = set()
        self._unknown: Counter[str] = Counter()
        self._unknown_speech: Counter[str] = Counter()

    def numbered(self, entries: Iterable[Entry]) -> Iterator[tuple[int, Entry]]:
        for entry in entries:
            self.bookmark.entries += 1
            yield self.bookmark.entries, entry

    def occurrence(self, text: str) -> int:
        """How often this very text has come, now included."""
        repeats, key = self.bookmark.repeats, _hash(text)[:16]
        repeats[key] = repeats.get(key, 0) + 1
        return repeats[key]

    def started_in(self, directory: str | None) -> None:
        """The first directory counts: an agent that changes into a subfolder stays in its project."""
        self.file.workplace.directory = self.file.workplace.directory or directory or ""

    def at(self, timestamp: object) -> None:
        """A line without a time of its own takes the last one seen."""
        self._doubt = None
        if timestamp is not None:
            try:
                self.bookmark.time = to_time(timestamp)
                self.conversation.ended_at = max(self.conversation.ended_at, self.bookmark.time)
            except Doubtful as doubt:
                self._doubt = str(doubt)

    def message(self, key: object, role: str, text: str, line: int, replayed_as: object) -> Iterator[Document]:
        """`replayed_as`, with the role and the text, is what a fork's copy of this message has too."""
        if not (text := text.strip()):
            return
        self.bookmark.messages += 1
        if self.bookmark.messages == 1:
            self.bookmark.first_message = _hash(text)
            self.conversation.delegated = self.subagent
        elif self.bookmark.messages == 2:
            self.conversation.opening = _hash(self.bookmark.first_message, text)
        if self._doubt and self._doubt not in self._reported:
            self._reported.add(self._doubt)
            self.file.complain(f"timestamp: {self._doubt}. Lines with it take an earlier line's time.", line)
        session = self.conversation.session = self.conversation.session or self.file.path.stem
        if role == "user" and self.subagent:
            self.bookmark.subagent_request = f"{session}:{key}"
        if (role == "user" and not self.subagent and not _GO_AHEAD.fullmatch(text)) or not self.bookmark.request:
            self.bookmark.request = f"{session}:{key}"
        yield self._document(key, role, text, line, replayed_as)

    def _document(self, key: object, role: str, text: str, line: int, replayed_as: object) -> Document:
        session = self.conversation.session
        return Document(
            f"{session}:{key}",
            text,
            "message",
            archived=self.archived,
            path=self.file.relative,
            line=line or None,
            updated_at=self.bookmark.time,
            session=session,
            role=role,
            subagent=self.subagent or self.bookmark.headless,
            thread=self.file.relative + "#subagent" * self.subagent,
            replay_key=_hash(replayed_as, role, text),
        )

    @contextmanager
    def call(self, id: str | None, command: str | None = None) -> Iterator[None]:
        """The files that are noted inside this count until `answered` says that the call failed."""
        calls, start = self.bookmark.calls, len(self.conversation.touches)
        yield
        calls.pop(id, None)
        keeps_errors = self.file.source.errors and not self.file.source.tools
        calls[id] = (start, len(self.conversation.touches), short_command(command) if command and keeps_errors else "")
        if len(calls) > _MOST_OPEN_CALLS:
            del calls[next(iter(calls))]

    def answered(self, id: str | None, *, failed: bool) -> str:
        """The call's command, if it had one. A result without an id is the last call's."""
        calls, touches = self.bookmark.calls, self.conversation.touches
        start, stop, command = calls.pop(id or next(reversed(calls), None), (0, 0, ""))
        if failed:
            touches[start:stop] = [("", "", None)] * (stop - start)
        return command

    def read_file(self, path: object) -> None:
        """The path may be absolute, or relative to where the agent started."""
        if isinstance(path, str):
            self._touch(path, None)

    def edited_file(self, path: object, written: object = None, replaced: object = None) -> None:
        """Lines that are in both texts only gave the edit its place."""
        if isinstance(path, str):
            self._touch(path, packed(written_marks(path, written) - written_marks(path, replaced)))

    def patched(self, patch: object) -> None:
        """The text of an `apply_patch` call."""
        for path, written in files_in_patch(patch) if isinstance(patch, str) else ():
            self.edited_file(path, written)

    def _touch(self, path: str, marks: str | None) -> None:
        if 0 < len(path) <= limits.ID_CHARS and path.isprintable():
            request = (self.subagent and self.bookmark.subagent_request) or self.bookmark.request
            self.conversation.touches.append((request, _without_secrets(path), marks))

    def failure(self, key: object, output: str, line: int, command: str, replayed_as: object) -> Iterator[Document]:
        """A failed command's error, which is kept even where tools' output is not. It counts as no message."""
        source, seen = self.file.source, self.bookmark.errors
        if source.tools or not source.errors or not self.bookmark.messages or len(seen) > limits.ERRORS_A_CONVERSATION:
            return
        if not (error := error_lines(output)) or (mark := _hash(likeness(error))[:16]) in seen:
            return
        seen.add(mark)
        if len(seen) > limits.ERRORS_A_CONVERSATION:
            self.file.report.warn(f"only its first {limits.ERRORS_A_CONVERSATION} errors are kept.", self.file.relative)
            return
        text = f"$ {short_command(command)}\n{error}" if command else error
        yield self._document(key, "tool", text, line, replayed_as)

    def unknown(self, line_type: object, content: Fields) -> None:
        """Agents add types of bookkeeping all the time. Only one that holds someone's words is a loss."""
        self._unknown[quoted(line_type)] += 1
        if content.get("role") in ("user", "assistant") and texts(content.get("content")):
            self._unknown_speech[quoted(line_type)] += 1

    def finish(self, *, has_known_lines: bool = False) -> None:
        """With known bookkeeping and no speech, it is a session in which nothing was said, not a new format."""
        self.bookmark.subagent = self.subagent
        is_idle = has_known_lines and not self._unknown_speech
        if self._unknown and not self.bookmark.messages and not is_idle:
            self.file.complain(
                f"no message, but {_counted(self._unknown)}. The format may be newer than this amberdex."
            )
        elif self._unknown_speech:
            self.file.report.skip(self.file.relative, f"only the messages in {_counted(self._unknown_speech)}")
        elif not self.bookmark.messages:
            self.file.report.skip(self.file.relative, "no visible messages")


def _counted(types: Counter[str]) -> str:
    return f"{types.total()} line(s) of unknown type ({choices(types, 5)})"


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
