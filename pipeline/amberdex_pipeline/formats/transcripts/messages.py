"""Any reader's events as documents: one for each message, and for each distinct plan, report, command and error."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from amberdex._core.format.line_marks import packed
from amberdex._core.text.go_aheads import is_a_go_ahead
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
    Plan,
    Read,
    Redo,
    Request,
    Start,
    SubagentReport,
    Undo,
)
from amberdex_pipeline.formats.transcripts.transcript import digest
from amberdex_pipeline.formats.transcripts.undoing import redo, undo
from amberdex_pipeline.formats.transcripts.work import new_work
from amberdex_pipeline.formats.transcripts.wrappers import own_words
from amberdex_pipeline.formats.written_lines import written_marks

_USUAL_BRANCHES = (None, "", "main", "master", "HEAD")
_without_secrets = lru_cache(maxsize=1024)(without_secrets)


def documents_from(events: Iterable[Event], file: SourceFile) -> Iterator[Document]:
    """The files that were read and edited go to the conversation's touches."""
    is_archived = False
    for event in events:
        match event:
            case Start():
                is_archived = event.is_archived
            case Message():
                if text := own_words(event.role, event.text):
                    document = _document(event.place, event.role, text, file, is_archived)
                    # Of the text as written, so that a new wrapper's name does not bring back a removed message.
                    document.replay_key = digest(event.place.replayed_as, event.role, event.text)
                    _note_told(document, "", file)
                    _note_message(event, file)
                    yield document
            case Command() | Plan() | SubagentReport():
                if work := new_work(event, file):
                    document = _document(work.place, work.role, work.text, file, is_archived)
                    _note_told(document, work.mark, file)
                    if isinstance(event, Plan) and not event.is_checklist:
                        _note_plan(event.call, document.id, file)
                    yield document
                if isinstance(event, Plan) and event.is_checklist and not event.place.is_in_subagent:
                    yield from _still_to_do(event, file, is_archived)
            case Read() | Edit():
                _touch(event, file)
            case Failed():
                _note_failure(event.call, file)
            case Undo():
                undo(event, file)
            case Redo():
                redo(event, file)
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


def _still_to_do(checklist: Plan, file: SourceFile, is_archived: bool) -> Iterator[Document]:
    """Only the newest state of a checklist stands, and nothing does once it is all ticked off."""
    bookmark, place = file.bookmark, checklist.place._replace(key=f"{checklist.place.key}:todo")
    document = _document(place, "tool", checklist.unfinished, file, is_archived)
    if bookmark.to_do == document.id:
        return
    file.conversation.withdrawn += filter(None, [bookmark.to_do])
    bookmark.to_do = document.id if checklist.unfinished and file.conversation.session else None
    if bookmark.to_do:
        _note_told(document, "", file)
        yield document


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
    # A go-ahead says nothing of why a file was edited, so the request before it stays in force.
    if (is_request and not is_in_subagent and not is_a_go_ahead(message.text)) or not bookmark.request:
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


def _note_told(document: Document, mark: str, file: SourceFile) -> None:
    touched = len(file.conversation.touches)
    file.bookmark.told.append((document.id, document.line or 0, mark, file.bookmark.request, touched))


def _note_plan(call: int, id: str, file: SourceFile) -> None:
    """A refused plan stays until another replaces it: one that goes to a new conversation counts as refused too."""
    bookmark = file.bookmark
    if bookmark.refused_plan:
        file.conversation.withdrawn.append(bookmark.refused_plan)
    bookmark.plan, bookmark.refused_plan = (call, id), None


def _note_failure(call: int, file: SourceFile) -> None:
    bookmark = file.bookmark
    start, stop = bookmark.touches_by_call.pop(call, (0, 0))
    file.conversation.touches[start:stop] = [("", "", None)] * (stop - start)
    if bookmark.plan and bookmark.plan[0] == call:
        bookmark.refused_plan = bookmark.plan[1]
        # The same plan may be offered again.
        bookmark.plans_and_reports -= {mark for id, _, mark, *_ in bookmark.told if id == bookmark.refused_plan}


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
