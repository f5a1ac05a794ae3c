"""Text for a terminal, in colour if it is wanted."""

import os
import sys
from textwrap import dedent

from amberdex._core.console import counted, inert, one_line
from amberdex._core.errors import choices
from amberdex._core.short_ids import short_id
from amberdex._render.markdown import first_and_last, session_facts, subject_name
from amberdex._results import (
    Document,
    Hit,
    Related,
    Response,
    Session,
    Sessions,
    Status,
    facts,
    place,
    reply_lines,
    turn_lines,
)

_CODES = {
    "place": "1;36",
    "title": "1",
    "match": "1;33",
    "quiet": "2",
    "strong": "32",
    "moderate": "33",
    "weak": "31",
}
_INDENT = "    "


class Terminal:
    def __init__(self, *, colour: bool) -> None:
        self._colour = colour

    def response(self, response: Response) -> str:
        parts = [
            self._paint("quiet", one_line(f"{word} also searched as: {', '.join(others)}"))
            for word, others in (response.synonyms | response.spellings).items()
        ]
        parts += [self._hit(hit) for hit in response.hits]
        return "\n\n".join(parts)

    def document(self, document: Document) -> str:
        if not (document.before or document.after):
            text = inert(document.text.rstrip("\n") or document.properties or document.title or "")
            mark = document.overtaken and self._paint("quiet", f"  ↳ {one_line(document.overtaken)}")
            return f"{text}\n{mark}" if mark else text
        messages = []
        for part in (*document.before, document, *document.after):
            heading = one_line(" · ".join([_short_place(part), *facts(part)]))
            messages.append(f"{self._paint('place' if part is document else 'quiet', heading)}\n{inert(part.text)}")
        return "\n\n".join(messages)

    def sessions(self, result: Sessions) -> str:
        return "\n\n".join(map(self._session, result.sessions))

    def related(self, result: Related) -> str:
        parts = [self._paint("quiet", one_line(f"About {subject_name(result)}"))] if result.entries else []
        parts += [self._hit(entry, entry.relation, reply_lines(entry)) for entry in result.entries]
        return "\n\n".join(parts)

    def status(self, status: Status) -> str:
        models = f"model {status.model or 'none'}" + (f", reranker {status.reranker}" if status.reranker else "")
        lines = [one_line(f"Build {status.build_id}, format {status.format_version}, {models}")]
        width = max((len(counts.scope) for counts in status.by_scope), default=0)
        for counts in status.by_scope:
            scope = self._paint("title", one_line(counts.scope).ljust(width))
            numbers = {"document": counts.documents, "chunk": counts.chunks, "vector": counts.vectors}
            lines.append(f"{scope}  {', '.join(counted(number, noun) for noun, number in numbers.items())}")
        if status.draft_vectors:
            lines.append(f"{counted(status.draft_vectors, 'draft vector')} to finish, by `amberdex build`")
        others = [scope for scope in status.available_scopes if scope not in status.scopes]
        if others and status.scopes:
            lines.append(self._paint("quiet", one_line(f"Not counted: {choices(others)}")))
        return "\n".join(lines)

    def _hit(self, hit: Hit, relation: str | None = None, beside: list[str] | None = None) -> str:
        heading = [self._paint("place", one_line(_short_place(hit)))]
        if title := hit.heading or hit.title:
            heading.append(self._paint("title", one_line(title)))
        heading.append(self._paint(hit.confidence, f"[{relation or hit.confidence}]"))
        text, pieces, position = inert(hit.snippet), [], 0
        for start, end in hit.highlights:
            pieces += [text[position:start], self._paint("match", text[start:end])]
            position = end
        body = [_INDENT + line for line in dedent("".join(pieces) + text[position:]).split("\n") if line.strip()]
        body += [_INDENT + self._paint("quiet", one_line(line)) for line in beside or turn_lines(hit)]
        details = [hit.reason, *facts(hit), *([] if hit.id in (hit.path, place(hit)) else [f"id {hit.id}"])]
        notes = [" · ".join(details)]
        if hit.explain:
            notes.append(" ".join(f"{name}={value:.4g}" for name, value in {"score": hit.score, **hit.explain}.items()))
        return "\n".join(["  ".join(heading), *body, *(self._paint("quiet", f"  ↳ {one_line(n)}") for n in notes)])

    def _session(self, session: Session) -> str:
        heading = [self._paint("place", one_line(session.session))]
        if session.title:
            heading.append(self._paint("title", one_line(session.title)))
        body = [_INDENT + one_line(line) for line in first_and_last(session)]
        details = " · ".join([session.scope, *session_facts(session), f"last id {session.last_id}"])
        return "\n".join(["  ".join(heading), *body, self._paint("quiet", f"  ↳ {one_line(details)}")])

    def _paint(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour else text


def _short_place(item: Hit | Document) -> str:
    """A transcript's path is a folder of the agent's and a UUID, which tell a person nothing."""
    return short if (short := short_id(item.id)) != item.id else place(item)


def terminal() -> Terminal:
    wanted = (sys.stdout.isatty() and os.environ.get("TERM") != "dumb") or bool(os.environ.get("FORCE_COLOR"))
    return Terminal(colour=wanted and not os.environ.get("NO_COLOR"))
