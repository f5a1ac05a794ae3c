"""Conversations as Markdown. As in `markdown`, retrieved text is in code spans and fences."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from amberdex._core.console import counted
from amberdex._core.errors import choices
from amberdex._render.markdown import NOTICE, fence, span, with_warnings

if TYPE_CHECKING:
    from amberdex._results import Session, Sessions

_FILES_NAMED = 3
NO_SESSIONS = "No conversation fits."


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
    ends = (session.started_local or session.started_at, session.ended_local or session.ended_at)
    times = " to ".join(dict.fromkeys(filter(None, ends)))
    marks = (session.headless and "headless", session.archived and "archived")
    return [fact for fact in (times, counted(session.messages, "message"), *marks) if fact]


def first_and_last(session: Session) -> list[str]:
    """A request that the title already gives in full is not repeated."""
    request = session.first_request != session.title and session.first_request
    labelled = {"First request": request, "Last reply": session.last_reply}
    labelled["Edited"] = choices(session.files, _FILES_NAMED)
    return [f"{label}: {text}" for label, text in labelled.items() if text]
