"""Which commands that worked are worth knowing again, and how they are written down."""

import re

from amberdex._core.text.error_lines import cut, states_an_error
from amberdex._core.text.shell import hides_its_status, steps_of
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.transcripts.events import Command
from amberdex_pipeline.formats.transcripts.failures import bare_command

_HERE_DOCUMENT = re.compile(r"(<<-? ?['\"]?[A-Za-z_].*)\n[\s\S]*")
_TRIMS_OUTPUT = re.compile(r" 2>&1| ?\| ?(?:head|tail)(?: -n)?(?: -?\d+)?$")
_EXAMINED_CHARS = 4000


def worth_keeping(command: Command) -> str | None:
    """Its text, if it did more than look around, and is known to have worked."""
    if command.failed is not False:
        return None
    text = _as_written_down(command)
    return cut(text, limits.COMMAND_CHARS) if steps_of(text) and not has_failed(command) else None


def has_failed(command: Command) -> bool:
    """Also where a later program hides the status, as in `make | tail`."""
    if command.failed is not False:
        return bool(command.failed)
    text = _as_written_down(command)
    return hides_its_status(text) and bool(steps_of(text)) and states_an_error(command.output)


def likeness_of_command(text: str) -> str:
    """Equal for a command that is run again to see more or less of its output."""
    return _TRIMS_OUTPUT.sub("", " ".join(text.split()))


def steps_taken(command: Command) -> list[str]:
    return steps_of(_as_written_down(command))


def _as_written_down(command: Command) -> str:
    return _HERE_DOCUMENT.sub(r"\1 …", bare_command(command.text)[:_EXAMINED_CHARS])
