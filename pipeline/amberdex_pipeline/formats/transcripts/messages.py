"""Any reader's events as documents: one for each message, and for each distinct plan, report, command and error."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from amberdex._core.format.line_marks import packed
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import MOST_OPEN_CALLS
from amberdex_pipeline.formats.transcripts.commands import likeness_of_command, worth_keeping
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Edit,
    Event,
    Failed,
    Message,
    Note,
    Place,
    Plan,
    Read,
    Request,
    Start,
    SubagentReport,
)
from amberdex_pipeline.formats.transcripts.failures import error_lines, likeness, short_command
from amberdex_pipeline.formats.transcripts.transcript import digest
from amberdex_pipeline.formats.written_lines import written_marks

# Such a message says nothing of why a file was edited, so the request before it stays in force.
_GO_AHEAD = re.compile(
    r"(?:(?:ok|okay|yes|yeah|yep|y|sure|please|continue|proceed|go on|go ahead|do it|try again)\b[\s,.!]*){1,4}",
    re.IGNORECASE,
)
_USUAL_BRANCHES = (None, "", "main", "master", "HEAD")
_BEFORE_A_STEP = re.compile(r"^[-*\d.\s]*(?:\[.?\])?\s*")
# What agents put around a report: the sub-agent's id, and its costs.
_AROUND_A_REPORT = re.compile(
    r"^(?:agentId|task_id): \S+(?: \(.*)?$|</?task_result>|<(usage|task_metadata)>[^<]*</\1>", re.MULTILINE
)
_without_secrets = lru_cache(maxsize=1024)(without_secrets)


def documents_from(events: Iterable[Event], file: SourceFile) -> Iterator[Document]:
    """The files that were read and edited go to the conversation's touches."""
    is_archived = False
    for event in events:
        match event:
            case Start():
                is_archived = event.is_archived
            case Message():
                _note_message(event, file)
                yield _document(event.place, event.role, event.text, file, is_archived)
            case Command(failed=True):
                if error := _new_error(event, file):
                    yield _document(event.place, "tool", error, file, is_archived)
            case Command():
                if command := _new_command(event, file):
                    yield _document(_own_place(event.place, "command", file), "tool", command, file, is_archived)
            case Plan():
                if _has_new_steps(event, file) if event.is_checklist else _is_new(event.text, file):
                    yield _document(_own_place(event.place, "plan", file), "assistant", event.text, file, is_archived)
            case SubagentReport():
                if _is_new(report := _AROUND_A_REPORT.sub("", event.text).strip(), file):
                    yield _document(_own_place(event.place, "report", file), "assistant", report, file, is_archived)
            case Read() | Edit():
                _touch(event, file)
            case Failed():
                start, stop = file.bookmark.touches_by_call.pop(event.call, (0, 0))
                file.conversation.touches[start:stop] = [("", "", None)] * (stop - start)
            case Note():
                yield Document(
                    event.id,
                    event.text,
                    file.source.kind or event.kind,
                    archived=event.is_archived,
                    title=event.title,
                    path=file.relative,
                    updated_at=event.time,
                )


def _note_message(message: Message, file: SourceFile) -> None:
    conversation, bookmark, is_in_subagent = file.conversation, file.bookmark, message.place.is_in_subagent
    if not bookmark.first_message:
        bookmark.first_message = digest(message.text)
        conversation.delegated = is_in_subagent
    elif not conversation.opening:
        conversation.opening = digest(bookmark.first_message, message.text)
    id, is_request = f"{conversation.session}:{message.place.key}", isinstance(message, Request)
    if is_request and is_in_subagent:
        bookmark.subagent_request = id
    if (is_request and not is_in_subagent and not _GO_AHEAD.fullmatch(message.text)) or not bookmark.request:
        bookmark.request = id


def _document(place: Place, role: str, text: str, file: SourceFile, is_archived: bool) -> Document:
    session = file.conversation.session
    has_branch = role == "user" and place.branch not in _USUAL_BRANCHES
    return Document(
        f"{session}:{place.key}",
        text,
        "message",
        archived=is_archived,
        path=file.relative,
        line=place.line or None,
        tags=[f"branch:{place.branch}"] if has_branch else [],
        updated_at=place.time,
        session=session,
        role=role,
        subagent=place.is_in_subagent or place.is_headless,
        thread=file.relative + "#subagent" * place.is_in_subagent,
        replay_key=digest(place.replayed_as, role, text),
    )


def _own_place(place: Place, what: str, file: SourceFile) -> Place:
    """An entry may hold a message too, and several calls."""
    key, count = file.bookmark.last_work
    earlier = count if key == place.key else 0
    file.bookmark.last_work = (place.key, earlier + 1)
    return place._replace(key=f"{place.key}:{what}{earlier or ''}")


def _is_new(text: str, file: SourceFile) -> bool:
    seen, mark = file.bookmark.plans_and_reports, digest(text.strip())[:16]
    if not text.strip() or not file.conversation.session or mark in seen:
        return False
    seen.add(mark)
    return True


def _has_new_steps(checklist: Plan, file: SourceFile) -> bool:
    """A list that is mostly the last one again only ticks off or adds a step."""
    steps = {digest(_BEFORE_A_STEP.sub("", line))[:16] for line in checklist.text.splitlines() if line.strip()}
    new = steps - file.bookmark.steps
    file.bookmark.steps |= steps
    return bool(file.conversation.session) and 2 * len(new) > len(steps)


def _new_command(command: Command, file: SourceFile) -> str | None:
    seen = file.bookmark.commands
    if not _takes_commands(file) or len(seen) >= limits.COMMANDS_A_CONVERSATION:
        return None
    if not (text := worth_keeping(command)) or (mark := digest(likeness_of_command(text))[:16]) in seen:
        return None
    seen.add(mark)
    return f"$ {text}"


def _takes_commands(file: SourceFile) -> bool:
    """A source with `tools` has them in full."""
    return file.source.errors and not file.source.tools and bool(file.conversation.session)


def _new_error(command: Command, file: SourceFile) -> str | None:
    """It is kept even where tools' output is not, and counts as no message."""
    seen = file.bookmark.errors
    if not _takes_commands(file) or not file.bookmark.first_message or len(seen) > limits.ERRORS_A_CONVERSATION:
        return None
    if not (error := error_lines(command.output)) or (mark := digest(likeness(error))[:16]) in seen:
        return None
    seen.add(mark)
    if len(seen) > limits.ERRORS_A_CONVERSATION:
        file.report.warn(f"only its first {limits.ERRORS_A_CONVERSATION} errors are kept.", file.relative)
        return None
    return f"$ {short_command(command.text)}\n{error}" if command.text else error


def _touch(event: Read | Edit, file: SourceFile) -> None:
    path, bookmark, touches = event.path, file.bookmark, file.conversation.touches
    if not (0 < len(path) <= limits.ID_CHARS and path.isprintable()):
        return
    marks = None
    if isinstance(event, Edit):  # lines that are in both texts only gave the edit its place
        marks = packed(written_marks(path, event.written) - written_marks(path, event.replaced))
    request = (event.place.is_in_subagent and bookmark.subagent_request) or bookmark.request
    touches.append((request, _without_secrets(path), marks))
    spans = bookmark.touches_by_call
    start, _ = spans.get(event.call, (len(touches) - 1, 0))
    spans[event.call] = (start, len(touches))
    if len(spans) > MOST_OPEN_CALLS:
        del spans[next(iter(spans))]
