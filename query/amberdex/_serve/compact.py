"""Compact MCP: what it advertises, and its short text for an agent that sees nothing else.

A parameter that is not advertised is still accepted. Retrieved text is in code spans and fences, as in `markdown`.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from amberdex._core.console import counted, inert, one_line
from amberdex._core.handed_over import Operate
from amberdex._core.short_ids import short_id
from amberdex._quoting import NOTICE, cut_at_a_word, fence, span
from amberdex._render.markdown import (
    NO_SESSIONS,
    NOTHING_RELATED,
    brief_markdown,
    left_out,
    pack_markdown_with_warnings,
    session_block,
    status_markdown,
    subject_name,
    with_warnings,
)
from amberdex._request import json_schema, validate
from amberdex._results import Document, Hit, Related, Response, Sessions, Status, reply_lines
from amberdex._search.show.passage import HitInLines, lines_within

DESCRIPTIONS = {
    "search": (
        "Search code, notes, memories and past conversations. Write a question, an "
        "identifier or an error message. A `strong` hit is on the subject; a `moderate` one may be. `no_match` means "
        "that nothing fits: say so, and do not guess. A file's id is its path unless the hit gives another."
    ),
    "get": "Read by a hit's id and scope: lines of a file, or a message with those around it.",
    "pack": "Context for a task in one call: the hits in full, with what they link to.",
    "status": "List the scopes (projects) that you may read.",
    "sessions": "List conversations, newest first: what was done when. `get` reads their ids.",
    "related": "Why code is as it is: its conversations, commits, notes and callers.",
    "brief": "Standing rules, where we left off, and what is open.",
}
_ADVERTISED = {
    "search": (
        "query scopes all_scopes include_global variants kinds path language since until session exclude_session "
        "limit offset min_confidence"
    ),
    "get": "id scopes start_line end_line around max_chars",
    "pack": "query ids scopes budget",
    "status": "scopes",
    "sessions": "scopes since until limit",
    "related": "id scopes limit",
    "brief": "scopes",
}
_KEYWORDS = ("type", "enum", "items", "maxItems", "default", "description")

_LEAST_ROOM = 3000
_ROOM_A_HIT = 300
_ROOM_A_SESSION = 800
_ROOM_AN_EXPLANATION = 900
_LEAST_TEXT = 160
_BEST_TEXT = 500
_WHOLE_LINE = 600
_PASSAGE = 450
_ROOM_FOR_PAGING = 80
_WARNING_CHARS = 280
_PATH_CHARS = 160
_LABEL_CHARS = 70
_ASKED_CHARS = 50
# A shorter request, such as "yes, do it", says less than the title.
_TELLING_REQUEST = 25
_SURELY_SHOWN = 2
# Later messages leave out what was asked and where, which makes room for more evidence.
_WITH_THEIR_TURN = 3
# Each hit in turn is offered this part of the room that is left, so the best ones show the most.
_SHARES = (0.4, 0.5, 1.0)
_NO_MATCH = "no_match: nothing in the index fits."
_DRAFTS = "Draft vectors were used, which rank less well."


def input_schema(operation: str) -> dict[str, Any]:
    schema = json_schema(operation)
    del schema["additionalProperties"]
    return schema | {
        "properties": {name: _short(schema["properties"][name]) for name in _ADVERTISED[operation].split()}
    }


def _short(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the bounds, which the error names if one is passed."""
    return {key: _short(schema[key]) if key == "items" else schema[key] for key in _KEYWORDS if key in schema}


def answer(operate: Operate, name: str, given: dict[str, Any]) -> str:
    if name == "get":
        return document_text(operate(name, given))
    if name == "pack":
        return pack_markdown_with_warnings(operate(name, given))
    if name == "status":
        return status_text(operate(name, given))
    if name == "brief":
        return brief_markdown(operate(name, given))
    if name == "related":
        return related_text(operate(name, given))
    request = validate(name, {key: given[key] for key in ("limit", "offset") if key in given})
    if name == "sessions":
        return sessions_text(operate(name, given), limit=request.limit, offset=request.offset)
    return response_text(operate(name, given, passages=True), limit=request.limit, offset=request.offset)


def response_text(response: Response, *, limit: int, offset: int) -> str:
    """Under 3,000 characters, or 300 for each hit that `limit` allows. The hits must have their passages."""
    room = max(_LEAST_ROOM, limit * _ROOM_A_HIT) - 1
    notes = _notes(response, room)
    if not response.hits:
        return "\n".join([_NO_MATCH, *notes])
    hits = cast(list[HitInLines], response.hits)
    has_one_scope = len({hit.scope for hit in hits}) == 1
    opening = f"{NOTICE} Scope {_exact(hits[0].scope, room // 10)}." if has_one_scope else NOTICE
    spare = room - len("\n".join([opening, *notes])) - _ROOM_FOR_PAGING
    spare += sum(_ROOM_AN_EXPLANATION for hit in hits if hit.explain)

    def block(position: int, text_room: int) -> str:
        text = _hit_text(hits[position], text_room, room, hits[:position], names_scope=not has_one_scope)
        return (
            f"\n{offset + position + 1}. {text}{_rest_of_turn(hits[position], hits[:position], hits[:_SURELY_SHOWN])}"
        )

    blocks: list[str] = []
    text_rooms: list[int] = []
    for position, hit in enumerate(hits):
        tried = (_first_text_room(hit, is_best=position == 0), _LEAST_TEXT)
        fitting = [text_room for text_room in tried if len(block(position, text_room)) <= spare]
        if not fitting:
            break
        text_rooms.append(fitting[0])
        blocks.append(block(position, fitting[0]))
        spare -= len(blocks[-1])
    for share in _SHARES:
        for position, shorter in enumerate(blocks):
            text_room = len(lines_within(hits[position].passage, text_rooms[position]).text) + int(spare * share)
            longer = block(position, text_room) if text_room > text_rooms[position] else shorter
            if len(longer) - len(shorter) <= spare:
                spare -= len(longer) - len(shorter)
                blocks[position], text_rooms[position] = longer, max(text_room, text_rooms[position])
    if unshown := len(hits) - len(blocks):
        notes.insert(0, f"{counted(unshown, 'more hit')} left out for room: use offset {offset + len(blocks)}.")
    elif response.next_offset is not None:
        notes.insert(0, f"More at offset {response.next_offset}.")
    return "\n".join([opening + "".join(blocks), *notes])


def document_text(document: Document) -> str:
    parts = [f"{NOTICE} Scope {_exact(document.scope)}."]
    if document.session:
        parts[0] += f" Session {_exact(document.session)}."
    for part in (*document.before, document, *document.after):
        heading = [f"id {_exact(short_id(part.id))}"]
        if part.path:
            heading.append(span(f"{part.path}:{part.start_line}-{part.end_line}" if part.start_line else part.path))
        lines = [" ".join([*heading, *_labels(part), *(["(cut short)"] if part.truncated else [])])]
        if part.properties:
            lines.append(f"Properties: {span(part.properties)}")
        for name in ("tags", "references", "conflicts", "excludes", "source_links"):
            if values := getattr(part, name):
                lines.append(f"{name}: {', '.join(map(_exact, values))}")
        parts.append("\n".join([*lines, fence(part.text.removesuffix("\n"))]))
    return with_warnings(parts, document.warnings)


def sessions_text(result: Sessions, *, limit: int, offset: int) -> str:
    """The first two keep their texts, since the newest is often the agent's own conversation."""
    room = max(_LEAST_ROOM, limit * _ROOM_A_SESSION) - _ROOM_FOR_PAGING
    lines, next_offset = [NOTICE if result.sessions else NO_SESSIONS], result.next_offset
    warnings = [f"Warning: {_clipped(warning, _WARNING_CHARS)}" for warning in result.warnings]
    for position, session in enumerate(result.sessions):
        if position >= 2:
            request, reply = (t and cut_at_a_word(t, _LEAST_TEXT) for t in (session.first_request, session.last_reply))
            session = replace(session, first_request=request, last_reply=reply)
        block = f"{offset + position + 1}. {session_block(session, lambda id: _exact(short_id(id)))}"
        if position and len("\n".join([*lines, block, *warnings])) > room:
            next_offset = offset + position
            break
        lines.append(block)
    paging = [] if next_offset is None else [f"More at offset {next_offset}."]
    return "\n".join([*lines, *paging, *warnings])


def related_text(result: Related) -> str:
    """A place and a reason for each entry. Only what people wrote is quoted, since code is a `get` away."""
    lines = [f"{NOTICE} About {span(subject_name(result))}." if result.entries else f"no_match: {NOTHING_RELATED}"]
    for entry in result.entries:
        heading = [entry.relation, f"id {_exact(short_id(entry.id))}"]
        if entry.id == entry.path:
            heading.append(f"lines {entry.start_line}-{entry.end_line}")
        if entry.scope != result.scope:
            heading.append(f"scope {_exact(entry.scope)}")
        lines.append(" ".join([*heading, *_labels(entry), _clipped(entry.reason, _LABEL_CHARS)]))
        text = (entry.snippet.removeprefix(entry.title or "") if entry.kind == "commit" else entry.snippet).strip()
        if entry.reply:  # the first of them shows the most
            most = _LEAST_TEXT if any(line.startswith("edited_in") for line in lines[:-1]) else _BEST_TEXT
            lines.append(fence("\n".join(cut_at_a_word(line, most) for line in (text, *reply_lines(entry)))))
        elif text and entry.kind != "code":
            lines.append(fence(cut_at_a_word(text, _LEAST_TEXT)))
    warnings = [f"Warning: {_clipped(warning, _WARNING_CHARS)}" for warning in result.warnings]
    return "\n".join([*lines, *left_out(result.more), *warnings])


def status_text(status: Status) -> str:
    others = [scope for scope in status.available_scopes if scope not in status.scopes]
    return status_markdown(status) + (f"Scopes that you may name: {', '.join(map(_exact, others))}\n" if others else "")


def _first_text_room(hit: HitInLines, *, is_best: bool) -> int:
    """A paragraph is often one line, and is worth more whole than a later hit is."""
    least, longest_line = (_BEST_TEXT, 2 * _WHOLE_LINE) if is_best else (_LEAST_TEXT, _WHOLE_LINE)
    if hit.kind == "message":
        return max(least, min(len("\n".join(hit.passage.lines)), longest_line if is_best else _PASSAGE))
    line = len(hit.passage.lines[hit.passage.row])
    return max(least, line) if line <= longest_line else least


def _hit_text(hit: HitInLines, text_room: int, room: int, above: Sequence[HitInLines], *, names_scope: bool) -> str:
    passage = hit.passage
    shown = lines_within(passage, text_room)
    lines, id = f"{shown.start}-{shown.end}", _exact(short_id(hit.id), room // 4)
    heading = [hit.confidence]
    if not (passage.is_in_file and hit.path):
        is_one_line = hit.kind == "message" and passage.first == len(passage.lines) == 1
        heading.append(f"id {id}" if is_one_line else f"id {id} lines {lines}")
    elif id == f"`{hit.path}`":
        heading.append(f"`{hit.path}:{lines}`")
    else:
        path = hit.path if len(hit.path) <= _PATH_CHARS else f"…{hit.path[-_PATH_CHARS:]}"
        heading.append(f"{span(f'{path}:{lines}')} id {id}")
    if shown.is_cut:
        heading.append("(line cut)")
    elif shown.end - shown.start + 1 < len(passage.lines):
        heading.append(f"(of {passage.first}-{passage.first + len(passage.lines) - 1})")
    if names_scope:
        heading.append(f"scope {_exact(hit.scope, room // 10)}")
    heading += _labels(hit, above, is_brief=hit.kind == "message" and len(above) >= _WITH_THEIR_TURN)
    if hit.stance:
        heading.append("(rules the subject out)")
    if passage.matched_properties:
        heading.append(f"properties {_clipped(passage.matched_properties, _LABEL_CHARS)}")
    if hit.explain:
        signals = ", ".join(f"{name} {value:g}" for name, value in hit.explain.items())
        heading.append(f"why {_clipped(f'{signals}; {hit.reason}', _ROOM_AN_EXPLANATION - 10)}")
    if hit.kind == "message" and (twin := _same_text(hit, above)):
        return f"{' '.join(heading)} (same text as id {_exact(short_id(twin.id), room // 4)})"
    return f"{' '.join(heading)}\n{fence(shown.text)}"


def _same_text(hit: HitInLines, above: Sequence[HitInLines]) -> Hit | None:
    """Such as an error that was pasted again. A short text takes less room than saying so."""
    is_long = sum(map(len, hit.passage.lines)) > _LABEL_CHARS
    return next((other for other in above if is_long and other.passage.lines == hit.passage.lines), None)


def _rest_of_turn(hit: Hit, above: Sequence[Hit], best: Sequence[Hit]) -> str:
    """A correction, and the outcome of a request, an error or a corrected claim, unless the agent has them already."""
    shown = {other.id for other in (*above, *best)} | {other.correction_id for other in above}
    shown |= {other.outcome_id for other in above if _needs_outcome(other)}
    parts = []
    if hit.correction and hit.correction_id:
        text = "" if hit.correction_id in shown else f"\n{fence(hit.correction)}"
        parts.append(f"\nCorrected later, id {_exact(short_id(hit.correction_id))}{text}")
    if hit.outcome and hit.outcome_id and hit.outcome_id not in shown and _needs_outcome(hit):
        outcome = cut_at_a_word(hit.outcome, _LEAST_TEXT) if len(above) >= len(best) else hit.outcome
        parts.append(f"\nOutcome, id {_exact(short_id(hit.outcome_id))}\n{fence(outcome)}")
    return "".join(parts)


def _needs_outcome(hit: Hit) -> bool:
    return hit.role == "user" or hit.id.endswith(":error") or bool(hit.correction)


def _labels(item: Hit | Document, above: Sequence[Hit] = (), *, is_brief: bool = False) -> list[str]:
    """What a hit above has said of the same conversation is not said again."""
    related = [other for other in above if other.session and other.session == item.session]
    said = {text for other in related for text in (other.asked, other.title, other.branch)}
    labels = []
    if is_brief and isinstance(item, Hit):
        said |= {item.title, item.asked, None if item.overtaken else item.branch}
    if isinstance(item, Hit) and item.asked and len(item.asked) >= _TELLING_REQUEST:
        labels += [] if item.asked in said else [f"asked {_clipped(item.asked, _ASKED_CHARS)}"]
    elif item.title and item.title not in (item.id, item.path, *said):
        labels.append(_clipped(item.title, _LABEL_CHARS))
    day = (item.updated_local or "")[:10]
    facts = [] if item.kind == "code" and not item.session else [item.role or item.kind, item.status, day]
    if isinstance(item, Hit):
        branch = item.branch and item.branch not in said and f"on {_clipped(item.branch, _ASKED_CHARS)}"
        facts.append(branch or None)
    facts.append(item.overtaken and span(item.overtaken))
    return [*labels, *filter(None, facts), *(["archived"] if item.archived else [])]


def _notes(response: Response, room: int) -> list[str]:
    """The warnings that fit a fifth of the room, and a count of the others."""
    notes = [_DRAFTS] if response.draft_vectors else []
    about_drafts = f"{response.draft_vectors:,} of "
    warnings = [text for text in dict.fromkeys(response.warnings) if not (notes and text.startswith(about_drafts))]
    if meant := [word for words in response.spellings.values() for word in words]:
        notes.append(f"Also searched as {_clipped(', '.join(meant), _LABEL_CHARS)}.")
    for position, warning in enumerate(warnings):
        note = f"Warning: {_clipped(warning, _WARNING_CHARS)}"
        if len("\n".join([*notes, note])) > room // 5:
            return [*notes, f"{counted(len(warnings) - position, 'more warning')}: raise limit."]
        notes.append(note)
    return notes


def _clipped(text: str, most: int) -> str:
    text = one_line(text)
    return span(text if len(text) <= most else f"{text[: most - 1]}…")


def _exact(name: str, most: int | None = None) -> str:
    """A name that the agent will send back. One that a code span would change is written as a JSON string."""
    if span(name) != f"`{name}`" or name.startswith('"'):
        quoted = json.dumps(name, ensure_ascii=False)
        name = "".join(f"\\u{ord(c):04x}" if c == "`" or inert(c) != c else c for c in quoted)
    return f"`{name}`" if most is None or len(name) <= most else f"`{name[:most]}…` (name cut: raise limit)"
