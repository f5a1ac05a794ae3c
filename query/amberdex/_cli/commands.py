"""search, get, pack, sessions, related, status and verify."""

import re
from typing import Annotated, Any

import typer

import amberdex
from amberdex._cli.opening import locations_meant, open_to_ask
from amberdex._cli.options import EndpointOption, Format, IndexOption, RichFormat, with_flags
from amberdex._cli.output import note, show, show_json, terminal, warn
from amberdex._cli.search import run_search, worth_saying
from amberdex._cli.stdin import query_from
from amberdex._core.errors import REBUILD, InvalidRequest, quoted
from amberdex._render.markdown import document_markdown
from amberdex._render.related import NOTHING_RELATED, left_out, related_markdown
from amberdex._render.sessions import NO_SESSIONS, sessions_markdown

QueryArgument = Annotated[
    str,
    typer.Argument(
        help="Plain text in quotes, with no operators, or - to read it from stdin. If it starts with -, put -- first.",
        show_default=False,
    ),
]


@with_flags("search")
def search(
    query: QueryArgument = "",
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    format: RichFormat = "text",
    **parameters: Any,
) -> None:
    """Find what fits a query. An empty query lists the newest first."""
    run_search(query, index, endpoint, format, **parameters)


@with_flags("get")
def get(
    id: Annotated[str, typer.Argument(help="The id of a hit, or its place, such as src/a.py:30.")],
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    format: RichFormat = "text",
    lines: Annotated[str | None, typer.Option(metavar="A-B", help="Short for --start-line and --end-line.")] = None,
    **parameters: Any,
) -> None:
    """Show a document, some of its lines, or the messages around it."""
    if lines is not None:
        bounds = re.fullmatch(r"(\d{1,9})(?:[-:](\d{0,9}))?", lines)
        if not bounds:
            raise InvalidRequest(f"--lines is {quoted(lines)}. Write it as 10-40, 10- or 10.")
        end = bounds[1] if bounds[2] is None else bounds[2]
        parameters |= {"start_line": int(bounds[1]), "end_line": int(end) if end else None}
    document = open_to_ask(index, endpoint).get(id, **parameters)
    warn(document.warnings)
    if format == "json":
        show_json(document.to_dict())
    else:
        show(document_markdown(document) if format == "markdown" else terminal().document(document))


@with_flags("pack")
def pack(
    query: QueryArgument = "",
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    format: RichFormat = "markdown",
    **parameters: Any,
) -> None:
    """Gather hits, and what they link to, as context for a prompt."""
    result = open_to_ask(index, endpoint).pack(query_from(query), **parameters)
    warn(worth_saying(result.warnings, parameters["mode"]))
    if format == "json":
        show_json(result.to_dict())
    elif result.entries:
        show(result.to_markdown())
    else:
        note("No match.")
    if not result.entries:
        raise typer.Exit(1)


@with_flags("sessions")
def sessions(
    index: IndexOption = None, endpoint: EndpointOption = None, format: RichFormat = "text", **parameters: Any
) -> None:
    """List the conversations, newest first, with how each began and ended."""
    result = open_to_ask(index, endpoint).sessions(**parameters)
    warn(result.warnings)
    if format == "json":
        show_json(result.to_dict())
    elif format == "markdown":
        show(sessions_markdown(result))
    else:
        show(terminal().sessions(result))
        if not result.sessions:
            note(NO_SESSIONS)
        elif result.next_offset is not None:
            note(f"More with --offset {result.next_offset}.")
    if not result.sessions:
        raise typer.Exit(1)


@with_flags("related")
def related(
    id: Annotated[
        str, typer.Argument(help="A file, a definition such as src/a.py:30, a message, a commit or a memory.")
    ],
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    format: RichFormat = "text",
    **parameters: Any,
) -> None:
    """Show why code is as it is and what else touches it: conversations, commits, notes and other code."""
    result = open_to_ask(index, endpoint).related(id, **parameters)
    warn(result.warnings)
    if format == "json":
        show_json(result.to_dict())
    elif format == "markdown":
        show(related_markdown(result))
    else:
        show(terminal().related(result))
        for line in left_out(result.more) if result.entries else [NOTHING_RELATED]:
            note(line)
    if not result.entries:
        raise typer.Exit(1)


@with_flags("status")
def status(
    index: IndexOption = None, endpoint: EndpointOption = None, format: Format = "text", **parameters: Any
) -> None:
    """Count the documents and vectors of the scopes asked for."""
    result = open_to_ask(index, endpoint).status(**parameters)
    if format == "json":
        show_json(result.to_dict())
    else:
        show(terminal().status(result))
    warn(result.warnings)


def verify(index: IndexOption = None, format: Format = "text") -> None:
    """Check the size, hash and row count of every file, and that this installation makes the same terms."""
    result = amberdex.open(locations_meant(index)).verify()
    if format == "json":
        show_json(result.to_dict())
    elif result.ok:
        show(f"Build {result.build_id}: all {result.files} files are intact.")
    for fault in result.faults:
        note(f"error: {fault}")
    if not result.ok:
        note(REBUILD)
        raise typer.Exit(3)
