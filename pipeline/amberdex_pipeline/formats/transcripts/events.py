"""What happened in a conversation, in the same terms for every agent. Texts are as written: nothing is redacted yet."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from amberdex_pipeline.formats.document import Conversation


class Place(NamedTuple):
    """Where and when in its conversation something happened."""

    # The entry's id or number. That of a message or a failed command is unique in the session.
    key: str
    # 0 in a database or an export.
    line: int
    # With the role and the text, this is what a fork's copy has too.
    replayed_as: object
    time: int | None
    branch: str | None
    is_in_subagent: bool
    # Whether a program gives the prompts.
    is_headless: bool


@dataclass
class Start:
    """Opens a conversation. Its id, title, parent and directory may be told late, so they are sure only at its end."""

    conversation: Conversation
    is_archived: bool = False


@dataclass
class Message:
    role: ClassVar[str]
    place: Place
    text: str


class Request(Message):
    """What the user said, or what a sub-agent was told."""

    role = "user"


class Reply(Message):
    role = "assistant"


class Notice(Message):
    role = "system"


class ToolText(Message):
    """Calls and their results in full. Only a source with `tools` has these, beside the events that they stand for."""

    role = "tool"


@dataclass
class Command:
    """A shell command that was run, told when it ends. One that was refused is not told."""

    place: Place
    # Empty if it ran in the background, and its end does not name it.
    text: str
    output: str
    # None where the transcript does not say.
    failed: bool | None
    exit_code: int | None = None


@dataclass
class Read:
    place: Place
    # The number by which `Failed` may name this later.
    call: int
    # Absolute, or relative to where the agent started.
    path: str


@dataclass
class Edit:
    place: Place
    call: int
    path: str
    written: str = ""
    replaced: str = ""


@dataclass
class Plan:
    place: Place
    call: int
    text: str
    # A list of steps, which an agent writes again whenever it finishes one.
    is_checklist: bool = False
    # Its steps that are not ticked off, as Markdown.
    unfinished: str = ""


@dataclass
class Failed:
    """A call failed or was refused, so its reads and edits do not count, and a later plan replaces its plan."""

    place: Place
    call: int


@dataclass
class SubagentReport:
    place: Place
    text: str


@dataclass
class Compaction:
    """From here on, the agent has only a summary of what came before."""

    place: Place
    # Empty if it is hidden.
    summary: str


@dataclass
class Undo:
    """The user went back. Gemini CLI's reader has left out what was undone, and the others have told it."""

    place: Place
    # The key of the first message that no longer stands. All that followed it is undone too.
    since: str
    # Its line, where the entry may have given no message.
    line: int = 0


@dataclass
class Redo:
    """The user goes on from the end of what an `Undo` with the same `since` took back."""

    place: Place
    since: str


@dataclass
class Note:
    """What an export holds besides conversations: a project's document, or a memory."""

    kind: str
    id: str
    title: str
    text: str
    is_archived: bool = False
    time: int | None = None


Event = Start | Message | Command | Read | Edit | Plan | Failed | SubagentReport | Compaction | Undo | Redo | Note
