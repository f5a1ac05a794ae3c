"""What the transcript readers share: content blocks, wrappers, time, and noticing a format that has moved on."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from amberdex._core.agents.spec import Arguments, Tools
from amberdex._core.errors import choices, quoted
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import Calls
from amberdex_pipeline.formats.transcripts.events import Event, Notice, Place, Redo, Reply, Request, ToolText, Undo
from amberdex_pipeline.formats.values import Doubtful, Fields, to_time
from amberdex_pipeline.sources.directories import Workplace

Entry = TypeVar("Entry")

_TEXT_BLOCKS = ("text", "input_text", "output_text")
_MESSAGES = {kind.role: kind for kind in (Request, Reply, Notice, ToolText)}
# A turn may end in a few entries that the next prompt does not follow.
_LAST_ENTRIES = 8
_NO_TOOLS = Tools(Arguments())


def texts(content: Any) -> list[str]:
    """The text blocks of a message's content, which may also be one string or one block."""
    found = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and str((fields := Fields(block)).get("type")).lower() in _TEXT_BLOCKS:
            block = fields.get("text")
        if isinstance(block, str):
            found.append(block)
    return found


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


class Transcript:
    """Where a reader is in one conversation."""

    def __init__(self, file: SourceFile, tools: Tools) -> None:
        self.file = file
        self.conversation = file.conversation
        self.bookmark = file.bookmark
        self.bookmark.is_usable = True
        self.subagent = self.bookmark.subagent
        self.calls = Calls(self.bookmark, tools)
        self._doubt: str | None = None
        self._reported: set[str] = set()
        self._unknown: Counter[str] = Counter()
        self._unknown_speech: Counter[str] = Counter()

    def numbered(self, entries: Iterable[Entry]) -> Iterator[tuple[int, Entry]]:
        for entry in entries:
            self.bookmark.entries += 1
            yield self.bookmark.entries, entry

    def lines(self) -> Iterator[tuple[int, tuple[int, Fields]]]:
        """Each JSON object with its number and its line."""
        return self.numbered(self.file.objects(keeps_repeats=False))

    def occurrence(self, text: str) -> int:
        """How often this very text has come, now included."""
        repeats, key = self.bookmark.repeats, digest(text)[:16]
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

    def place(self, key: object, line: int, replayed_as: object) -> Place:
        mark = self.bookmark
        if not self.subagent:
            mark.last_entries = [*mark.last_entries[-_LAST_ENTRIES:], (str(key), line)]
        return Place(str(key), line, replayed_as, mark.time, mark.branch, self.subagent, mark.headless)

    def said(self, place: Place, role: str, text: str) -> Iterator[Event]:
        """A message, unless it is blank or is a tool's text that the source does not want."""
        if not (text := text.strip()) or (role == "tool" and not self.file.source.tools):
            return
        self.bookmark.messages += 1
        self.conversation.session = self.conversation.session or self.file.path.stem
        if self._doubt and self._doubt not in self._reported:
            self._reported.add(self._doubt)
            self.file.complain(f"timestamp: {self._doubt}. Lines with it take an earlier line's time.", place.line)
        yield _MESSAGES[role](place, text)

    def prompted(self, place: Place, after: str | None) -> Iterator[Event]:
        """Where each entry names the one before it, a second prompt after one entry shows that the user went back."""
        prompts = self.bookmark.prompts
        if not after or place.is_in_subagent or any(key == place.key for key, _ in prompts.values()):
            return
        if since := self.bookmark.abandoned_ends.pop(after, None):
            yield Redo(place, since)
        if after in prompts:
            yield from self.went_back(place, len(prompts) - list(prompts).index(after))
        prompts[after] = (place.key, place.line)

    def went_back(self, place: Place, count: int) -> Iterator[Event]:
        """To before the last `count` prompts."""
        prompts = self.bookmark.prompts
        if undone := [prompts.popitem()[1] for _ in range(min(count, len(prompts)))]:
            since, line = undone[-1]
            ends = (key for key, at in self.bookmark.last_entries if line <= at < place.line)
            self.bookmark.abandoned_ends |= dict.fromkeys(ends, since)
            yield Undo(place, since, line)

    def unknown(self, line_type: object, content: Fields) -> None:
        """Agents add types of bookkeeping all the time. Only one that holds someone's words is a loss."""
        self._unknown[quoted(line_type)] += 1
        if content.get("role") in ("user", "assistant") and texts(content.get("content")):
            self._unknown_speech[quoted(line_type)] += 1

    def finish(self, *, has_known_lines: bool = False) -> None:
        """With known bookkeeping and no speech, it is a session in which nothing was said, not a new format."""
        self.bookmark.subagent = self.subagent
        self.calls.save()
        is_idle = has_known_lines and not self._unknown_speech
        if self._unknown and not self.bookmark.messages and not is_idle:
            self.file.complain(
                f"no message, but {_counted(self._unknown)}. The format may be newer than this amberdex."
            )
        elif self._unknown_speech:
            self.file.report.skip(self.file.relative, f"only the messages in {_counted(self._unknown_speech)}")
        elif not self.bookmark.messages:
            self.file.report.skip(self.file.relative, "no visible messages")


class StoredChat(Transcript):
    """One conversation of a database or an export, where messages have no lines."""

    def __init__(self, file: SourceFile, conversation: Conversation, tools: Tools = _NO_TOOLS) -> None:
        file.turn_to(conversation)
        super().__init__(file, tools)
        self.bookmark.is_usable = False
        self.subagent = conversation.delegated

    def row(self, key: object, replayed_as: object = None) -> Place:
        """Without `replayed_as`, no message of another conversation counts as a copy of this one."""
        is_known = replayed_as and replayed_as != key
        return self.place(key, 0, replayed_as if is_known else (self.conversation.session, key))


def whole(session: str, title: str | None, directory: str | None = None) -> Conversation:
    return Conversation(session, title=title, is_whole=True, workplace=Workplace(directory or ""))


def branch_named(name: str | None) -> str | None:
    """Outside a repository, and off any branch, agents write HEAD."""
    return None if name == "HEAD" else name


def _counted(types: Counter[str]) -> str:
    return f"{types.total()} line(s) of unknown type ({choices(types, 5)})"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
