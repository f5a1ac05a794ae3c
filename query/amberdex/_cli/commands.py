"""search, get, pack, sessions, related, brief, status, verify and hook."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

import amberdex
from amberdex._cli.opening import open_here, open_to_ask
from amberdex._cli.options import EndpointOption, RichFormat, with_flags
from amberdex._cli.search import query_from, run_search, worth_saying
from amberdex._core.console import counted, note, one_line, show, show_json, show_lines, warn
from amberdex._core.errors import REBUILD, InvalidRequest, quoted
from amberdex._core.flags import Format, IndexOption
from amberdex._core.format.notes import LocalState, read_local_state
from amberdex._core.store.locations import default_location, locations_meant
from amberdex._render.brief import NOTHING_TO_TELL
from amberdex._render.markdown import (
    NO_SESSIONS,
    NOTHING_RELATED,
    document_markdown,
    left_out,
    related_markdown,
    sessions_markdown,
)
from amberdex._render.terminal import terminal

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
    if parameters.get("turns") and format != "json":
        raise InvalidRequest("--turns adds to the JSON. Give --format json too, or read on with --around.")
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


@with_flags("brief")
def brief(
    index: IndexOption = None, endpoint: EndpointOption = None, format: RichFormat = "text", **parameters: Any
) -> None:
    """Show what a new conversation is told: standing rules, where the last work ended, and what is open."""
    result = open_to_ask(index, endpoint).brief(**parameters)
    warn(result.warnings)
    if format == "json":
        show_json(result.to_dict())
    elif result.entries:
        show_lines([result.text])
    else:
        note(NOTHING_TO_TELL)
    if not result.entries:
        raise typer.Exit(1)


@with_flags("status")
def status(
    context: typer.Context,
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    format: Format = "text",
    sources: Annotated[bool, typer.Option("--sources", help="List the sources, with the build's time.")] = False,
    file: Annotated[Path | None, typer.Option(metavar="PATH", help="Explain what a build does with a file.")] = None,
    **parameters: Any,
) -> None:
    """Count the documents and vectors of the scopes asked for."""
    if sources and file:
        raise InvalidRequest("--sources and --file are both given. Give one of them.")
    if (sources or file) and (endpoint or len(index or ()) > 1):
        raise InvalidRequest("--sources and --file tell of one index on this machine. Name only that, with --index.")
    own = index[0] if index else None
    if file:
        if own:
            _state(own)
        context.obj.write.explain_file(own, file, format)
    elif sources:
        _show_sources(own or default_location(), format, parameters)
    else:
        result = open_to_ask(index, endpoint).status(**parameters)
        if format == "json":
            show_json(result.to_dict())
        else:
            show(terminal().status(result))
        warn(result.warnings)


def _show_sources(location: str, format: str, parameters: dict[str, Any]) -> None:
    names_scopes = bool(parameters["scopes"])
    result = open_here([location]).status(**parameters | {"all_scopes": parameters["all_scopes"] or not names_scopes})
    state = _state(location)
    if state.build_id != result.build_id:
        result.warnings.append(f"These are the sources of the earlier build {state.build_id}. Run `amberdex build`.")
    if format == "json":
        listed = [source._asdict() | {"path": str(source.path)} for source in state.sources]
        show_json(result.to_dict() | {"built_at": state.built_at, "sources": listed})
    else:
        show(terminal().status(result))
        show_lines([f"Built at {state.built_at} from:"])
        for path, scope, documents, commit, is_private in state.sources:
            details = [scope, counted(documents, "document"), commit and f"commit {commit[:12]}"]
            details.append("private" if is_private else None)
            details.append(None if os.path.exists(path) else "missing now")
            show_lines([f"  {one_line(str(path))}  {', '.join(filter(None, details))}"])
    warn(result.warnings)


def _state(location: str) -> LocalState:
    state = None if "://" in location else read_local_state(Path(location))
    if not state:
        raise InvalidRequest(
            "This index has no record of its sources here. Ask where it was built, or run `amberdex refresh`."
        )
    return state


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


def hook(
    context: typer.Context,
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    scopes: Annotated[
        list[str] | None, typer.Option("--scope", metavar="S", help="Default: that of the event's cwd. Repeatable.")
    ] = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="As for setup. Default: told from the event.")] = "",
    models: Annotated[str, typer.Option(metavar="DIR", help="In place of AMBERDEX_MODELS.")] = "",
    data: Annotated[str, typer.Option(metavar="DIR", help="In place of AMBERDEX_DATA.")] = "",
) -> None:
    """Read an agent's event on stdin, and print context for it or nothing. It always exits 0."""
    # Only --help comes this way as a rule, since typer exits with 2 on a wrong flag.
    from amberdex._cli.hook.process import run_hook

    flags = [*(f"--index={each}" for each in index or ()), *(f"--scope={scope}" for scope in scopes or ())]
    flags += [f"--agent={agent}", f"--models={models}", f"--data={data}"]
    run_hook([*flags, f"--endpoint={endpoint or ''}"], context.obj.write)
