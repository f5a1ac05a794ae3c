"""publish, bundle and key."""

import json
import sys
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from amberdex._cli.options import Format
from amberdex._cli.output import note, show_json, show_lines, warn
from amberdex._errors import InvalidRequest, choices
from amberdex._store.locations import default_location

if TYPE_CHECKING:
    from amberdex_pipeline.ship.publish import KeptBuild


def publish(
    destination: Annotated[str, typer.Argument(help="A folder or s3://BUCKET/PREFIX.")],
    index: Annotated[Path | None, typer.Option(help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")] = None,
    keep: Annotated[int, typer.Option(min=1, max=1000, help="Builds to keep, the current one included.")] = 3,
    rollback: Annotated[bool, typer.Option("--rollback", help="Serve the build before the current one.")] = False,
    build: Annotated[str | None, typer.Option(metavar="ID", help="With --rollback, the build to serve.")] = None,
    list_builds: Annotated[bool, typer.Option("--list", help="Show the kept builds, the current first.")] = False,
    format: Format = "text",
) -> None:
    """Copy an index to where readers fetch it: only new files, and the manifest last."""
    from amberdex_pipeline.ship import publish as publishing
    from amberdex_pipeline.ship.outgoing import ready_to_send
    from amberdex_pipeline.ship.targets import open_target

    if (build and not rollback) or (rollback and list_builds):
        raise InvalidRequest("--build goes with --rollback, and --list goes alone. Correct the flags.")
    source = None if rollback or list_builds else index or Path(default_location())
    if source and source.resolve() == Path(destination).resolve():
        raise InvalidRequest(f"{destination} is the index itself. Give another destination.")
    if not source and "://" not in destination and not Path(destination).is_dir():
        raise InvalidRequest(f"Nothing was ever published to {destination}. Check the path.")
    with ExitStack() as stack:
        of_contents = stack.enter_context(ready_to_send(source)) if source else []
        target = stack.enter_context(open_target(destination))
        if list_builds:
            _show_builds(publishing.kept_builds(target), format)
            return
        result = publishing.publish(source, target, keep) if source else publishing.roll_back(target, build)
    warn(result.warnings)
    if format == "json":
        show_json(asdict(result) | {"warnings": [*of_contents, *result.warnings]})
    else:
        sent = f"{result.uploaded} files sent ({result.uploaded_bytes:,} bytes), {result.unchanged} unchanged"
        details = f"rolled back from {result.previous}" if rollback else f"{sent}, {result.pruned} pruned"
        show_lines([f"{destination} serves build {result.build_id}: {details}."])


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
    format: Format = "text",
) -> None:
    """Make the zip of the AWS Lambda function."""
    from amberdex_pipeline.ship import bundle as bundling
    from amberdex_pipeline.ship.outgoing import ready_to_send

    with ready_to_send(index) if index else nullcontext():
        result = bundling.bundle(out, python, index, min(max_bytes or bundling.UNPACKED_LIMIT, bundling.UNPACKED_LIMIT))
    if python == "3.11":
        warn(["Lambda's python3.11 has too old a glibc for these wheels. To deploy, pass --python 3.12 or later."])
    if format == "json":
        show_json(asdict(result))
    else:
        sizes = f"{result.zipped_bytes:,} bytes, unpacking to {result.unpacked_bytes:,} of {result.limit_bytes:,}"
        show_lines([f"Wrote {result.path} for {result.runtime}: {sizes}."])


def key(
    scopes: Annotated[list[str], typer.Option("--scope", metavar="S", help="* is all but the global. Repeatable.")],
    archived: Annotated[bool, typer.Option("--archived", help="Grant the archive too.")] = False,
    name: Annotated[str | None, typer.Option(help="What the log calls this key.")] = None,
    format: Format = "text",
) -> None:
    """Mint a bearer key, and the entry for AMBERDEX_KEYS that grants it scopes."""
    from amberdex._serve.access import mint

    token, entry = mint(scopes, archived=archived, name=name)
    if format == "json":
        show_json({"token": token, "entry": entry})
    else:
        show_lines([f"Token: {token}", f"AMBERDEX_KEYS: {json.dumps([entry], separators=(',', ':'))}"])
        note(
            "The token is stored nowhere and cannot be shown again. Give it to the client, and the list to the server."
        )
