"""status, with the flags that need the sources."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from amberdex._cli import commands
from amberdex._cli.opening import open_here
from amberdex._cli.options import EndpointOption, Format, IndexOption, with_flags
from amberdex._cli.output import show, show_json, show_lines, terminal, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import LocalState, read_local_state
from amberdex._core.store.locations import default_location
from amberdex._render.plain import counted, one_line

if TYPE_CHECKING:
    from amberdex_pipeline.build.check import Explanation


@with_flags("status")
def status(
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
        _show_file(own, file, format)
    elif sources:
        _show_sources(own or default_location(), format, parameters)
    else:
        commands.status(index, endpoint, format, **parameters)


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


def _show_file(location: str | None, file: Path, format: str) -> None:
    from amberdex_pipeline.build.check import explain
    from amberdex_pipeline.build.updating import config_of
    from amberdex_pipeline.config.selection import typed_here
    from amberdex_pipeline.opening import index_to_write, open_project

    if location:
        _state(location)
    project = open_project(index_to_write(location))
    explanation = explain(config_of(project, typed_here([])), project, file)
    if format == "json":
        show_json(asdict(explanation))
    else:
        show_lines(_described(explanation))


def _state(location: str) -> LocalState:
    state = None if "://" in location else read_local_state(Path(location))
    if not state:
        raise InvalidRequest(
            "This index has no record of its sources here. Ask where it was built, or run `amberdex refresh`."
        )
    return state


def _described(found: "Explanation") -> list[str]:
    archive = f"{found.archived:,} of its documents" if found.archived < found.documents else "yes"
    facts = {
        "source": found.source,
        "reader": found.reader,
        "scope": ", ".join(found.scopes),
        "documents": found.documents,
        "archived": found.indexed and (archive if found.archived else "no"),
        "reason": found.reason,
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value] + [f"note: {note}" for note in found.notes]
    heading = f"{found.path} is {'indexed' if found.indexed else 'left out'}"
    return [one_line(heading), *(f"  {one_line(line)}" for line in lines)]
