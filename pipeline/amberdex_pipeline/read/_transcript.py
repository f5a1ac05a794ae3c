"""What the transcript readers share: content blocks, scope, time, and noticing a format that has moved on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from amberdex._errors import choices, quoted
from amberdex_pipeline.document import Document
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.read._values import Doubtful, Fields, to_time
from amberdex_pipeline.redaction import labelled

_TEXT_BLOCKS = ("text", "input_text", "output_text")


def texts(content: Any) -> list[str]:
    """The text blocks of a message's content, which may also be one string or one block."""
    blocks = content if isinstance(content, list) else [content]
    found = [
        block if isinstance(block, str) else fields.get("text")
        for block in blocks
        if isinstance(block, str) or str((fields := Fields(block)).get("type")).lower() in _TEXT_BLOCKS
    ]
    return [text for text in found if isinstance(text, str)]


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
        self.subagent = False
        self.archived = False
        self._scope: str | None = None
        self._time: int | None = None
        self._doubt: str | None = None
        self._reported: set[str] = set()
        self._messages = 0
        self._unknown: Counter[str] = Counter()

    def started_in(self, directory: str | None) -> None:
        """The first directory counts: an agent that changes into a subfolder stays in its project."""
        if directory and not self._scope:
            self._scope = self.file.scopes.of_directory(directory)

    def at(self, timestamp: object) -> None:
        """A line without a time of its own takes the last one seen."""
        self._doubt = None
        if timestamp is not None:
            try:
                self._time = to_time(timestamp)
                self.conversation.ended_at = max(self.conversation.ended_at, self._time)
            except Doubtful as doubt:
                self._doubt = str(doubt)

    def message(self, key: object, role: str, text: str, line: int, replayed_as: object) -> Iterator[Document]:
        """`replayed_as`, with the role and the text, is what a fork's copy of this message has too."""
        if not (text := text.strip()):
            return
        self._messages += 1
        if self._doubt and self._doubt not in self._reported:
            self._reported.add(self._doubt)
            self.file.complain(f"timestamp: {self._doubt}. Lines with it take an earlier line's time.", line)
        session = self.conversation.session = self.conversation.session or self.file.path.stem
        yield Document(
            f"{session}:{key}",
            text,
            "message",
            scope=self._scope,
            archived=self.archived,
            path=self.file.relative,
            line=line,
            updated_at=self._time,
            session=session,
            role=role,
            subagent=self.subagent,
            thread=self.file.relative + "#subagent" * self.subagent,
            replay_key=hashlib.sha256(ascii((replayed_as, role, text)).encode()).hexdigest()[:24],
        )

    def unknown(self, line_type: object) -> None:
        self._unknown[quoted(line_type)] += 1

    def finish(self) -> None:
        unknown = f"{self._unknown.total()} line(s) of unknown type ({choices(self._unknown, 5)})"
        if self._unknown and not self._messages:
            self.file.complain(f"no message, but {unknown}. The format may be newer than this amberdex.")
        elif self._unknown or not self._messages:
            self.file.report.skip(self.file.relative, f"only {unknown}" if self._unknown else "no visible messages")
