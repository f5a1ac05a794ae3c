"""Any reader's events as documents: one for each message, and one for each distinct error of a command."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from amberdex._core.format.line_marks import packed
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.calls import MOST_OPEN_CALLS
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Edit,
    Event,
    Failed,
    Message,
    Note,
    Place,
    Read,
    Request,
    Start,
)
from amberdex_pipeline.formats.transcripts.failures import error_lines, likeness, short_command
from amberdex_pipeline.formats.transcripts.transcript import digest
from amberdex_pipeline.formats.written_lines import written_marks

# Such a message says nothing of why a file was edited, so the request before it stays in force.
_GO_AHEAD = re.compile(
    r"(?:(?:ok|okay|yes|yeah|yep|y|sure|please|continue|proceed|go on|go ahead|do it|try again)\b[\s,.!]*){1,4}",
    re.IGNORECASE,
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
    return Document(
        f"{session}:{place.key}",
        text,
        "message",
        archived=is_archived,
        path=file.relative,
        line=place.line or None,
        updated_at=place.time,
        session=session,
        role=role,
        subagent=place.is_in_subagent or place.is_headless,
        thread=file.relative + "#subagent" * place.is_in_subagent,
        replay_key=digest(place.replayed_as, role, text),
    )


def _new_error(command: Command, file: SourceFile) -> str | None:
    """It is kept even where tools' output is not, and counts as no message."""
    source, seen = file.source, file.bookmark.errors
    if source.tools or not source.errors or not file.bookmark.first_message or len(seen) > limits.ERRORS_A_CONVERSATION:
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
