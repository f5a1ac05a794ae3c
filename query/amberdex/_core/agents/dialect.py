"""How an agent talks to a hook: what its events are called, which fields they carry, and how it takes context."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# At "tool" a call has ended, well or not. Some agents have another event for one that failed.
Happening = Literal["start", "prompt", "tool", "failed tool", "compacting", "compacted"]
# Dots lead into objects and lists. Of several paths, the first with a value counts.
Paths = tuple[str, ...]


class EventFields(NamedTuple):
    session: Paths = ("session_id",)
    subagent: Paths = ("agent_id",)
    transcript: Paths = ("transcript_path",)
    cwd: Paths = ("cwd",)
    prompt: Paths = ("prompt",)
    tool: Paths = ("tool_name",)
    arguments: Paths = ("tool_input",)
    output: Paths = ("error", "tool_response.stdout", "tool_response.stderr")
    exit_code: Paths = ()


class Dialect(NamedTuple):
    # Those that setup registers.
    events: Mapping[str, Happening]
    fields: EventFields = EventFields()
    # The key of the reply that holds the context. None stands for Claude Code's `hookSpecificOutput`.
    context_key: str | None = None
    # The events whose reply is plain text, and those whose reply would be dropped.
    plain: tuple[str, ...] = ()
    deaf: tuple[str, ...] = ()
    # A pattern for the words in which a command's output gives its exit code.
    exit_words: str = ""
    # A pattern whose group is what a command printed, without the agent's words around it.
    printed: str = ""
    # Whether only its output shows that a command failed.
    hides_exit_codes: bool = False
    # A pattern for what the agent itself puts in a prompt.
    not_typed: str = ""
    # It announces a compaction before every request, so only one that the user asked for is real.
    announces_idly: bool = False
    # What its transcript shows of what it was told: the hook's very replies, or only where it was last compacted.
    transcript_has: Literal["replies", "summaries"] | None = None
    # It does not wait for its start's event, which the first prompt's may then overtake.
    starts_late: bool = False
    # It also runs Claude Code's hooks, and may then use that agent's names for events and tools.
    borrows_hooks: bool = False
