"""`search`, which can run without typer: importing that and pydantic would be a third of its cold start."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from amberdex._cli.opening import endpoint_meant, open_to_ask
from amberdex._cli.plain import INDEX_FLAG, STDIN, plain_flags
from amberdex._core.console import note, show, show_json, warn
from amberdex._core.errors import NO_MODEL, InvalidRequest, choices
from amberdex._core.format.notes import STAMPS_NOTE, read_note
from amberdex._core.store.locations import locations_meant
from amberdex._render.markdown import response_markdown
from amberdex._render.terminal import terminal
from amberdex._request import MAX_QUERY_CHARS, OPERATIONS, Parameter
from amberdex._results import Response

# The longest query in UTF-8, with a byte order mark and a last line end.
_MOST_BYTES = 4 * MAX_QUERY_CHARS + 5
# Left in, they would join the next word, as in 31mKeyError.
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")

_NAMED = 3


def plain_search(arguments: list[str]) -> dict[str, Any] | None:
    """The arguments of a well-formed search."""
    if arguments[:1] != ["search"]:
        return None
    parameters = OPERATIONS["search"] | dict.fromkeys(("endpoint", "format"), Parameter(str, "")) | INDEX_FLAG
    given = plain_flags(arguments[1:], parameters)
    return given if given is None or given.get("format", "text") in ("text", "json", "markdown") else None


def worth_saying(warnings: list[str], mode: str | None) -> list[str]:
    """Whoever built an index without a model knows that. It is news only to a search by meaning alone."""
    is_by_meaning = (mode or "").lower() == "semantic"
    return [warning for warning in warnings if is_by_meaning or not warning.endswith(NO_MODEL)]


def run_search(
    query: str = "",
    index: list[str] | None = None,
    endpoint: str | None = None,
    format: str = "text",
    **parameters: Any,
) -> None:
    query = query_from(query)
    # An agent that searches from its shell would find the prompt that it is answering.
    if (own := os.environ.get("AMBERDEX_SESSION")) and not parameters.get("session"):
        parameters["exclude_session"] = [*(parameters.get("exclude_session") or ()), own]
    opened = open_to_ask(index, endpoint)
    response = opened.search(query, **parameters)
    # What a build saw is noted for one build, so it says nothing of several joined.
    locations = [] if endpoint_meant(index, endpoint) else locations_meant(index)
    if len(locations) == 1 and "://" not in locations[0]:
        own_build = opened._builds.current().builds()[0].manifest.build_id
        response.warnings += filter(None, [staleness_of(response, Path(locations[0]), own_build)])
    warnings = worth_saying(response.warnings, response.requested_mode)
    warn(warnings)
    if format == "json":
        show_json(response.to_dict())
    else:
        response.warnings = warnings
        show(response_markdown(response) if format == "markdown" else terminal().response(response))
    if not response.hits:
        if format == "text":
            can_lower = query.strip() and parameters.get("min_confidence") != "weak"
            note("No match." + (" --min-confidence weak shows the nearest, if any." if can_lower else ""))
        sys.exit(1)


def query_from(argument: str) -> str:
    if argument != STDIN:
        return argument
    data = sys.stdin.buffer.read(_MOST_BYTES + 1) if sys.stdin else b""
    query = _COLOURS.sub("", data.decode("utf-8-sig", errors="replace")).rstrip("\r\n")
    if len(data) > _MOST_BYTES or len(query) > MAX_QUERY_CHARS:
        raise InvalidRequest(f"The query on stdin has over {MAX_QUERY_CHARS} characters. Shorten it, as with `tail`.")
    if not query.strip():
        raise InvalidRequest("The query is -, but stdin is empty. Pipe the query in, or give it in quotes.")
    return query


def staleness_of(response: Response, index: Path, build_id: str) -> str | None:
    recorded = read_note(index, STAMPS_NOTE)
    if not response.hits or recorded.get("build_id") != build_id:
        return None
    project, changed = index.resolve().parent, {}
    for hit in response.hits:
        for number, size, modified_ns in recorded["files"].get(f"{hit.scope} {hit.path}", []):
            try:
                status = os.stat(project / recorded["folders"][number] / str(hit.path))
            except OSError:
                changed[f"{hit.path} (gone)"] = True
                continue
            # A transcript that has grown still has the message.
            has_grown = hit.kind == "message" and status.st_size > size
            if (status.st_size, status.st_mtime_ns) != (size, modified_ns) and not has_grown:
                changed[str(hit.path)] = True
    return f"Changed since the build: {choices(changed, _NAMED)}. Run `amberdex refresh`." if changed else None
