"""All that the reader's command line asks of the write side, which the console script hands to it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from amberdex._core.errors import InvalidRequest

if TYPE_CHECKING:
    from amberdex._core.callers import ContextOf
    from amberdex._core.handed_over import Change, Live, Operate, Said


class WriteSide:
    """The pipeline overrides each method. As it stands, this is `python -m amberdex`, which only reads."""

    def commands(self) -> dict[str, Callable[..., None]]:
        """For typer, by name. It is not called for a command of the reader."""
        return {}

    def shortcut(self, arguments: list[str]) -> Callable[[], None] | None:
        """The command, if its arguments are simple enough to read without typer."""
        return None

    def prepare(self, locations: list[str], *, is_agent_s: bool) -> list[str]:
        """Before a command reads: from the locations named, perhaps by an agent's entry, those to use."""
        return locations

    def explain_file(self, location: str | None, file: Path, format: str) -> None:
        raise InvalidRequest("--file needs the write side. Run `amberdex status`, not `python -m amberdex`.")

    def keep_live(self, location: str, view: Callable[[str], "Operate"]) -> "Live":
        """Start keeping an index current. `view` opens it within the server's scopes."""
        raise InvalidRequest("--live needs the write side. Run `amberdex mcp`, not `python -m amberdex`.")

    def conversation(self, agent: str, session: str, transcript: str, locations: list[str]) -> "list[Said] | None":
        """From its transcript, cleaned as for the index at the first location. None if no transcript is found."""
        return None

    def callers(self) -> "ContextOf":
        """For a live server: what the agent that makes a call has in its context."""
        return lambda call: None

    def memories(self, location: Callable[[], str]) -> "Change | None":
        """For a live server, whose index is at that location: what its tools that write do."""
        return None


class Sides(NamedTuple):
    """The `obj` of typer's context, through which a command of one side reaches the other."""

    write: WriteSide
    # Prints a `Response` as `amberdex search` does.
    show_hits: Callable[[Any], None]
