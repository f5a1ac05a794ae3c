"""An agent's tool calls as events, by the names in its spec. A result may come much later than its call."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from amberdex._core.agents.spec import Tools
from amberdex_pipeline.formats.document import Bookmark
from amberdex_pipeline.formats.transcripts.checklists import unfinished_steps
from amberdex_pipeline.formats.transcripts.events import Edit, Event, Failed, Place, Plan, Read, SubagentReport
from amberdex_pipeline.formats.transcripts.failures import safe_to_cut
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.redaction import labelled

MOST_OPEN_CALLS = 256
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


class Call(NamedTuple):
    # 0 for the call of a result whose call was never seen.
    number: int = 0
    command: str = ""
    is_delegation: bool = False

    def ended(self, place: Place, output: str = "", *, failed: bool) -> Iterator[Event]:
        """How a command ended is for its reader to tell, since each agent words that differently."""
        if failed and self.number:
            yield Failed(place, self.number)
        elif self.is_delegation and output.strip():
            yield SubagentReport(place, output.strip())


class Calls:
    """Those that have no result yet."""

    def __init__(self, bookmark: Bookmark, tools: Tools) -> None:
        self._bookmark, self._tools = bookmark, tools
        self._open = {id: Call(*values) for id, values in bookmark.open_calls.items()}

    def __contains__(self, id: str | None) -> bool:
        return id in self._open

    def open(self, id: str | None, command: str = "", *, is_delegation: bool = False) -> int:
        self._bookmark.calls += 1
        self._open.pop(id, None)
        self._open[id] = Call(self._bookmark.calls, command, is_delegation)
        if len(self._open) > MOST_OPEN_CALLS:
            del self._open[next(iter(self._open))]
        return self._bookmark.calls

    def close(self, id: str | None) -> Call:
        """A result without an id is the last call's."""
        return self._open.pop(id or next(reversed(self._open), None), Call())

    def made(self, place: Place, id: str | None, name: object, given: Fields, raw: object = None) -> Iterator[Event]:
        """Opens a call, and tells what it sets out to do. `raw` is its input, which for a patch may be plain text."""
        tools, names = self._tools, self._tools.arguments
        command = given.string(*names.command) if name in tools.shell else None
        call = self.open(id, command or "", is_delegation=name in tools.delegate)
        path = _text(given.get(*names.path)).strip()
        if name in tools.read and path:
            yield Read(place, call, path)
        elif name in tools.edit and path:
            for change in given.children(*names.changes) or [given]:
                yield Edit(place, call, path, _text(change.get(*names.written)), _text(change.get(*names.replaced)))
        elif name in tools.patch:
            for path, written in files_in_patch(_text(given.get(*names.patch) or raw)):
                yield Edit(place, call, path, written)
        elif name in tools.plan and (plan := given.string(*names.plan)):
            yield Plan(place, call, plan)
        elif name in tools.checklist:
            steps = filter(None, (step.string(*names.step) for step in given.children(*names.steps)))
            if checklist := given.string(*names.steps) or "\n".join(f"- {step}" for step in steps):
                yield Plan(place, call, checklist, is_checklist=True, unfinished=unfinished_steps(given, names))

    def save(self) -> None:
        """A bookmark is stored, so it may hold no secret."""
        self._bookmark.open_calls = {
            id: (call.number, safe_to_cut(call.command), call.is_delegation) for id, call in self._open.items()
        }


def files_in_patch(patch: str) -> Iterator[tuple[str, str]]:
    """Each file of an `apply_patch` call, and the lines that are added to it."""
    _, *parts = _PATCHED_FILE.split(patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        yield path.strip(), "\n".join(line[1:] for line in body.split("\n") if line.startswith("+"))


def tool_call(name: object, arguments: Any) -> str:
    """Arguments as plain lines, since escaped JSON would hide their words and their secrets."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if not isinstance(arguments, dict):
        return f"{name}\n{arguments or ''}"
    return "\n".join([str(name), *(labelled(key, value) for key, value in arguments.items())])


def exit_code(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
