"""What compact MCP advertises, and how it answers. A parameter that is not advertised is still accepted."""

from typing import Any

from amberdex._core.write_side import Operate
from amberdex._render.markdown import pack_markdown_with_warnings
from amberdex._request import json_schema, validate
from amberdex._serve.compact_text import document_text, related_text, response_text, sessions_text, status_text

DESCRIPTIONS = {
    "search": (
        "Search code, notes, memories and past conversations, by words and by meaning. Write a question, an "
        "identifier or an error message. A `strong` hit is on the subject; a `moderate` one may be. `no_match` means "
        "that nothing fits: say so, and do not guess. A file's id is its path unless the hit gives another."
    ),
    "get": "Read a document by a hit's id and scope: some lines of a file, or a message with those around it.",
    "pack": "Gather context for a task in one call: the hits in full, with what they reference or conflict with.",
    "status": "List the scopes (projects) that you may read, and count their documents.",
    "sessions": "List conversations, newest first: where we left off, or what was done when. `get` reads their ids.",
    "related": "Why code is as it is, and what touches it: its conversations, commits, notes and callers.",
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
}
_KEYWORDS = ("type", "enum", "items", "maxItems", "default", "description")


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
    if name == "related":
        return related_text(operate(name, given))
    request = validate(name, {key: given[key] for key in ("limit", "offset") if key in given})
    if name == "sessions":
        return sessions_text(operate(name, given), limit=request.limit, offset=request.offset)
    return response_text(operate(name, given, passages=True), limit=request.limit, offset=request.offset)
