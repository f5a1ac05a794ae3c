"""migrate."""

from pathlib import Path
from typing import Annotated

import typer

from amberdex._core.console import show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.flags import Format
from amberdex._core.store.locations import default_location

_WAIT_SECONDS = 120
_Location = Annotated[
    str | None,
    typer.Option(
        metavar="LOCATION", help="A folder or s3://BUCKET/PREFIX. Default: AMBERDEX_INDEX, else the nearest .amberdex/."
    ),
]


def migrate(index: _Location = None, format: Format = "text") -> None:
    """Rewrite an index of an earlier format, without its sources and without embedding."""
    from amberdex_pipeline.cli.reporting import interruptible
    from amberdex_pipeline.common.workers import cores
    from amberdex_pipeline.index.folder import holds_published_builds
    from amberdex_pipeline.index.migration import migrate_folder
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.ship.migration import migrate_destination
    from amberdex_pipeline.ship.targets import open_target

    location = index or default_location()
    is_in_s3 = location.startswith("s3://")
    if "://" in location and not is_in_s3:
        raise InvalidRequest("That URL cannot be written to. Give the folder or the s3://BUCKET/PREFIX behind it.")
    warnings: list[str] = []
    with interruptible():
        if is_in_s3 or holds_published_builds(Path(location)):
            with open_target(location, "migrate") as target:
                (before, after), warnings = migrate_destination(target)
        else:
            before, after = migrate_folder(Path(location), Options(workers=cores(), wait_seconds=_WAIT_SECONDS))
    warn(warnings)
    if format == "json":
        builds = {"build_id": after.build_id, "previous": before.build_id}
        versions = {"format_version": after.version, "previous_format_version": before.version}
        show_json(builds | versions | {"warnings": warnings})
    elif before.is_outdated:
        show_lines([f"Migrated {location} from format {before.version} to {after.version}: build {after.build_id}."])
    else:
        show_lines([f"{location} has format {after.version}, which is the current one."])
