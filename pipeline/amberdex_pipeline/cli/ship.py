"""publish and bundle."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from amberdex._core.console import show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest, choices
from amberdex._core.flags import Format
from amberdex._core.store.locations import default_location

if TYPE_CHECKING:
    from amberdex_pipeline.ship.publish import KeptBuild

IncludePrivate = Annotated[bool, typer.Option("--include-private", help="Send private conversations and memories too.")]


def publish(
    destination: Annotated[str, typer.Argument(help="A folder or s3://BUCKET/PREFIX.")],
    index: Annotated[Path | None, typer.Option(help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")] = None,
    keep: Annotated[int, typer.Option(min=1, max=1000, help="Builds to keep, the current one included.")] = 3,
    rollback: Annotated[bool, typer.Option("--rollback", help="Serve the build before the current one.")] = False,
    build: Annotated[str | None, typer.Option(metavar="ID", help="With --rollback, the build to serve.")] = None,
    withdraw: Annotated[
        str | None, typer.Option(metavar="ID", help="Stop serving this build, even if there is no earlier one.")
    ] = None,
    list_builds: Annotated[bool, typer.Option("--list", help="Show the kept builds, the current first.")] = False,
    include_private: IncludePrivate = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Even if the index is empty, or lacks scopes of the destination.")
    ] = False,
    format: Format = "text",
) -> None:
    """Copy an index, without what is private, to where readers fetch it."""
    from amberdex_pipeline.ship import publish as publishing
    from amberdex_pipeline.ship.migration import migrate_before_changing
    from amberdex_pipeline.ship.outgoing import ready_to_send
    from amberdex_pipeline.ship.targets import open_target

    actions = rollback + list_builds + (withdraw is not None)
    if (build and not rollback) or actions > 1:
        raise InvalidRequest(
            "--build goes with --rollback, and --rollback, --withdraw and --list exclude each other. Correct the flags."
        )
    if actions:
        if "://" not in destination and not Path(destination).is_dir():
            raise InvalidRequest(f"Nothing was ever published to {destination}. Check the path.")
        with open_target(destination) as target:
            if list_builds:
                _show_builds(publishing.kept_builds(target), format)
                return
            warn(migrate_before_changing(target))
            if withdraw is None:
                result = publishing.roll_back(target, build, include_private=include_private)
            else:
                result = publishing.withdraw(target, withdraw, include_private=include_private)
        of_contents = []
        details = "unchanged" if result.build_id == result.previous else f"rolled back from {result.previous}"
    else:
        source = index or Path(default_location())
        if source.resolve() == Path(destination).resolve():
            raise InvalidRequest(f"{destination} is the index itself. Give another destination.")
        with ready_to_send(source, include_private=include_private) as outgoing:
            warn(of_contents := outgoing.warnings)  # while there is time to stop
            if not replace:
                publishing.refuse_if_empty(outgoing)
            with open_target(destination) as target:
                warn(migrate_before_changing(target, outgoing, replace=replace))
                result = publishing.publish(outgoing, target, keep, replace=replace, include_private=include_private)
        sent = f"{result.uploaded} files sent ({result.uploaded_bytes:,} bytes)"
        details = f"{sent}, {result.unchanged} unchanged, {result.pruned} pruned"
    warn(result.warnings)
    if format == "json":
        show_json(asdict(result) | {"warnings": [*of_contents, *result.warnings]})
        return
    show_lines([f"{destination} serves {f'build {result.build_id}' if result.build_id else 'nothing'}: {details}."])
    _show_left_out(result.private_left_out)
    if result.purged:
        show_lines([f"Deleted the earlier builds that held private documents: {choices(result.purged)}."])


def _show_left_out(count: int) -> None:
    from amberdex_pipeline.ship.outgoing import private_documents

    if count:
        show_lines([f"{private_documents(count)} left out. --include-private sends everything."])


def _show_builds(builds: list["KeptBuild"], format: str) -> None:
    if format == "json":
        show_json({"builds": [kept.build_id for kept in builds], "details": list(map(asdict, builds))})
        return
    for kept in builds:
        commits = ",".join(commit[:12] for commit in kept.commits)
        scopes = choices(kept.scopes, 8) or "no scopes"
        draft = "  (draft)" if kept.draft_vectors else ""
        show_lines([f"{kept.build_id}  {kept.published_at or '-':20}  {commits or '-':12}  {scopes}{draft}"])


def bundle(
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("dist/amberdex-function.zip"),
    python: Annotated[str, typer.Option(help="The runtime's version.")] = "{}.{}".format(*sys.version_info),
    index: Annotated[Path | None, typer.Option(help="A small index to put in the zip, as index/.")] = None,
    max_bytes: Annotated[int | None, typer.Option(min=1, help="A lower limit, to leave room for layers.")] = None,
    include_private: IncludePrivate = False,
    format: Format = "text",
) -> None:
    """Make the zip of the AWS Lambda function."""
    from amberdex_pipeline.ship import bundle as bundling
    from amberdex_pipeline.ship.outgoing import ready_to_send

    limit = min(max_bytes or bundling.UNPACKED_LIMIT, bundling.UNPACKED_LIMIT)
    with ready_to_send(index, include_private=include_private) if index else nullcontext() as outgoing:
        warnings, left_out = (outgoing.warnings, outgoing.private_left_out) if outgoing else ([], 0)
        warn(warnings)
        result = bundling.bundle(out, python, outgoing.folder if outgoing else None, limit)
    if python == "3.11":
        warn(["Lambda's python3.11 has too old a glibc for these wheels. To deploy, pass --python 3.12 or later."])
    if format == "json":
        show_json(asdict(result) | {"private_left_out": left_out, "warnings": warnings})
    else:
        sizes = f"{result.zipped_bytes:,} bytes, unpacking to {result.unpacked_bytes:,} of {result.limit_bytes:,}"
        show_lines([f"Wrote {result.path} for {result.runtime}: {sizes}."])
        _show_left_out(left_out)
