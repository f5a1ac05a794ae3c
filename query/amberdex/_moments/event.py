"""An agent's event, in the same terms for every agent."""

from typing import Literal, NamedTuple

# At "compacting", the conversation is about to be cut, and at "compacted" it has been.
Moment = Literal["start", "compacting", "compacted", "prompt", "file", "failure"]


class Opened(NamedTuple):
    # Absolute, or relative to the event's `cwd`.
    path: str
    # The lines that were read, if not all.
    first_line: int = 1
    last_line: int | None = None
    # None unless it was edited.
    replaced: str | None = None


class Event(NamedTuple):
    moment: Moment
    agent: str
    session: str = ""
    # A sub-agent has a context of its own.
    subagent: str = ""
    transcript: str = ""
    cwd: str = ""
    # If the agent would drop a reply to this event, the next event that takes one gets it.
    takes_context: bool = True
    # At a start: the user has cleared the conversation, which may keep its id.
    is_cleared: bool = False
    prompt: str = ""
    files: tuple[Opened, ...] = ()
    command: str = ""
    output: str = ""
