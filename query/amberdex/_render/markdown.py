"""Markdown for a prompt. Every piece of retrieved text is in a code span or a fence that it cannot close."""

from collections.abc import Callable

from amberdex._core.console import counted
from amberdex._core.errors import choices
from amberdex._quoting import NO_MATCH, NOTICE, fence, span
from amberdex._render.brief import NOTHING_TO_TELL
from amberdex._results import (
    Brief,
    Document,
    Pack,
    Related,
    Response,
    Session,
    Sessions,
    Status,
    heading,
    reply_lines,
    turn_markdown,
)

NOTHING_RELATED = "Nothing in the index is linked to it."

_FILES_NAMED = 3
NO_SESSIONS = "No conversation fits."


def response_markdown(response: Response) -> str:
    parts = [NOTICE if response.hits else NO_MATCH]
    for number, hit in enumerate(response.hits, 1):
        why = f"{hit.confidence}: {span(hit.reason)}"
        parts.append(f"{heading(number, hit)}\n{why}\n{fence(hit.snippet)}{turn_markdown(hit)}")
    parts += [f"Synonyms of {span(word)}: {span(', '.join(others))}" for word, others in response.synonyms.items()]
    parts += [f"{span(word)} also searched as {span(', '.join(meant))}" for word, meant in response.spellings.items()]
    if response.next_offset is not None:
        parts.append(f"More at offset {response.next_offset}.")
    return with_warnings(parts, response.warnings)


def document_markdown(document: Document) -> str:
    parts = [NOTICE]
    for number, part in enumerate((*document.before, document, *document.after), 1):
        text = "\n\n".join(filter(None, (part.properties, part.text.strip("\n"))))
        parts.append(f"{heading(number, part)}\n{fence(text)}")
    return with_warnings(parts, document.warnings)


def status_markdown(status: Status) -> str:
    lines = [f"Build {status.build_id}, model {span(status.model or 'none')}."]
    lines += [f"- {span(c.scope)}: {c.documents} documents, {c.vectors} vectors" for c in status.by_scope]
    if status.draft_vectors:
        lines.append(f"{status.draft_vectors} of the vectors are still drafts.")
    return with_warnings(["\n".join(lines)], status.warnings)


def pack_markdown_with_warnings(pack: Pack) -> str:
    return with_warnings([pack.to_markdown().rstrip()], pack.warnings)


def brief_markdown(brief: Brief) -> str:
    return with_warnings([brief.text.rstrip() or f"no_match: {NOTHING_TO_TELL}"], brief.warnings)


def with_warnings(parts: list[str], warnings: list[str]) -> str:
    return "\n\n".join([*parts, *(f"Warning: {span(warning)}" for warning in warnings)]) + "\n"


def related_markdown(result: Related) -> str:
    parts = [f"{NOTICE} About {span(subject_name(result))}." if result.entries else f"no_match: {NOTHING_RELATED}"]
    for number, entry in enumerate(result.entries, 1):
        text = "\n".join([entry.snippet, *reply_lines(entry)])
        parts.append(f"{heading(number, entry)}\n{entry.relation}: {span(entry.reason)}\n{fence(text)}")
    return with_warnings([*parts, *left_out(result.more)], result.warnings)


def subject_name(result: Related) -> str:
    lines = f":{result.start_line}-{result.end_line}" if result.start_line else ""
    return " ".join(filter(None, (result.id + lines, result.symbol)))


def left_out(more: dict[str, int]) -> list[str]:
    counts = ", ".join(f"{count} {relation}" for relation, count in more.items())
    return [f"More with a higher limit: {counts}."] if more else []


def sessions_markdown(result: Sessions) -> str:
    parts = [NOTICE if result.sessions else NO_SESSIONS]
    parts += [f"## {number}. {session_block(session)}" for number, session in enumerate(result.sessions, 1)]
    if result.next_offset is not None:
        parts.append(f"More at offset {result.next_offset}.")
    return with_warnings(parts, result.warnings)


def session_block(session: Session, name: Callable[[str], str] = span) -> str:
    """`name` writes the ids that an agent may send back."""
    lines = [
        f"{span(session.title) if session.title else 'Untitled'} ({', '.join(session_facts(session))})",
        f"Session {name(session.session)} in {name(session.scope)}, "
        f"ids {name(session.first_id)} to {name(session.last_id)}",
    ]
    if exchange := first_and_last(session):
        lines.append(fence("\n".join(exchange)))
    return "\n".join(lines)


def session_facts(session: Session) -> list[str]:
    times = " to ".join(dict.fromkeys(filter(None, (session.started_local, session.ended_local))))
    marks = (session.headless and "headless", session.archived and "archived")
    return [fact for fact in (times, counted(session.messages, "message"), *marks) if fact]


def first_and_last(session: Session) -> list[str]:
    """A request that the title already gives in full is not repeated."""
    request = session.first_request != session.title and session.first_request
    labelled = {"First request": request, "Last reply": session.last_reply}
    labelled["Edited"] = choices(session.files, _FILES_NAMED)
    return [f"{label}: {text}" for label, text in labelled.items() if text]
