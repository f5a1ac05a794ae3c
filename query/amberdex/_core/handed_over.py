"""What the reader and the write side hand each other. Most of a hook's events need none of it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

from amberdex._core.callers import InContext, ToolCall


class Operate(Protocol):
    def __call__(
        self, operation: str, given: dict[str, Any], *, passages: bool = False, in_context: InContext | None = None
    ) -> Any:
        """Run an operation, within what the caller may read. With `passages`, a search's hits have their lines."""


class Listener(NamedTuple):
    """The agent that a change is reported to."""

    call: ToolCall
    may_read: Callable[[str], bool]
    # Puts stored text where it cannot pass for ours.
    quote: Callable[[str], str]


# Runs `remember` or `forget` with checked values. Gives a text, and the same as JSON.
Change = Callable[[str, dict[str, Any], Listener], tuple[str, dict[str, Any]]]


class Live(NamedTuple):
    operate: Operate
    # Where the index is now. Its project may be moved.
    location: Callable[[], str]


class Said(NamedTuple):
    """One step of a conversation. For an edit, the text is the file's path."""

    kind: Literal["request", "reply", "plan", "command", "checklist", "edit", "summary", "other"]
    text: str

    @classmethod
    def of(cls, id: str, role: str | None, text: str) -> "Said":
        """From a message, whose id ends in what it is."""
        ending = id.rpartition(":")[2].rstrip("0123456789@")
        if role == "user":
            return cls("request", text)
        if role == "assistant" and ending != "report":
            return cls("plan" if ending == "plan" else "reply", text)
        if ending == "command":
            return cls("command", text.removeprefix("$ "))
        return cls("checklist" if ending == "todo" else "other", text)
