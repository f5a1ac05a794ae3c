"""What is told of the work between the messages: each plan, report, command and error, once in a conversation."""

import re
from typing import NamedTuple

from amberdex._core.text.error_lines import likeness
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.document import Bookmark
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.commands import has_failed, likeness_of_command, steps_taken, worth_keeping
from amberdex_pipeline.formats.transcripts.events import Command, Place, Plan, SubagentReport
from amberdex_pipeline.formats.transcripts.failures import error_lines, short_command
from amberdex_pipeline.formats.transcripts.transcript import digest

_BEFORE_A_STEP = re.compile(r"^[-*\d.\s]*(?:\[.?\])?\s*")
# An id that was taken ends in its line.
_ID_OF_A_REPORT = re.compile(r":report\d*(?:@\d+)?$")
# What agents put around a report: the sub-agent's id, and its costs.
_AROUND_A_REPORT = re.compile(
    r"^(?:agentId|task_id): \S+(?: \(.*)?$|</?task_result>|<(usage|task_metadata)>[^<]*</\1>", re.MULTILINE
)


class Work(NamedTuple):
    place: Place
    role: str
    text: str
    # The hash by which it is known when it comes again.
    mark: str


def new_work(event: Command | Plan | SubagentReport, file: SourceFile) -> Work | None:
    source, bookmark = file.source, file.bookmark
    if not file.conversation.session:
        return None
    match event:
        case Command() if source.tools or not source.errors:  # a source with `tools` has them in full
            return None
        case Command():
            return _error(event, file) if has_failed(event) else _command(event, bookmark)
        case Plan():
            is_told = not event.is_checklist or _has_new_steps(event.text, bookmark)
            return _writing(event.place, "plan", event.text, bookmark) if is_told else None
        case SubagentReport():
            return _writing(event.place, "report", _AROUND_A_REPORT.sub("", event.text), bookmark)


def is_report(id: str) -> bool:
    return bool(_ID_OF_A_REPORT.search(id))


def _writing(place: Place, what: str, text: str, bookmark: Bookmark) -> Work | None:
    if (text := text.strip()) and (mark := _new_mark(text, bookmark.plans_and_reports)):
        return Work(_own_place(place, what, bookmark), "assistant", text, mark)
    return None


def _has_new_steps(checklist: str, bookmark: Bookmark) -> bool:
    """A list that is mostly an earlier one only ticks off or adds a step."""
    steps = {digest(_BEFORE_A_STEP.sub("", line))[:16] for line in checklist.splitlines() if line.strip()}
    new = steps - bookmark.steps
    bookmark.steps |= steps
    return 2 * len(new) > len(steps)


def _command(command: Command, bookmark: Bookmark) -> Work | None:
    """One that was told before is told again if it now gets past a failure, which shows that the failure was mended."""
    if len(bookmark.commands) >= limits.COMMANDS_A_CONVERSATION or not (text := worth_keeping(command)):
        return None
    mended = bookmark.failing & _marks_of_steps(command)
    bookmark.failing -= mended
    mark = _new_mark(likeness_of_command(text), bookmark.commands)
    if mark := mark or (_new_mark(f"{text} {command.place.key}", bookmark.commands) if mended else None):
        return Work(_own_place(command.place, "command", bookmark), "tool", f"$ {text}", mark)
    return None


def _error(command: Command, file: SourceFile) -> Work | None:
    seen = file.bookmark.errors
    if not file.bookmark.first_message or len(seen) > limits.ERRORS_A_CONVERSATION:
        return None
    if not (error := error_lines(command.output)) or not (mark := _new_mark(likeness(error), seen)):
        return None
    if len(seen) > limits.ERRORS_A_CONVERSATION:
        file.report.warn(f"only its first {limits.ERRORS_A_CONVERSATION} errors are kept.", file.relative)
        return None
    file.bookmark.failing |= _marks_of_steps(command)
    place = command.place if command.failed else _own_place(command.place, "error", file.bookmark)
    return Work(place, "tool", f"$ {short_command(command.text)}\n{error}" if command.text else error, mark)


def _marks_of_steps(command: Command) -> set[str]:
    return {digest(step)[:16] for step in steps_taken(command)}


def _new_mark(text: str, seen: set[str]) -> str | None:
    if (mark := digest(text)[:16]) in seen:
        return None
    seen.add(mark)
    return mark


def _own_place(place: Place, what: str, bookmark: Bookmark) -> Place:
    """An entry may hold a message too, and several calls."""
    key, count = bookmark.last_work
    earlier = count if key == place.key else 0
    bookmark.last_work = (place.key, earlier + 1)
    return place._replace(key=f"{place.key}:{what}{earlier or ''}")
