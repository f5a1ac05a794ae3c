"""Where a live index lies, and what it is built from."""

from dataclasses import replace
from pathlib import Path

from amberdex._checkouts import checkout_at
from amberdex._errors import InvalidRequest
from amberdex._format.local import BuildCommand
from amberdex._format.manifest import DEFAULT_FOLDER, MANIFEST
from amberdex._store.locations import locations_in_the_environment
from amberdex_pipeline.config.command import default_output, last_command, typed_here
from amberdex_pipeline.config.file import nearest_config


def live_index(location: str | None) -> Path:
    """The one that is named, else the nearest in this repository, else a new one at its root."""
    location = location or next(iter(locations_in_the_environment()), None)
    if location and "://" in location:
        raise InvalidRequest("--live needs an index in a folder, and this one is a URL. Leave out --live.")
    if location:
        return Path(location).resolve()
    nearest, checkout = default_output(typed_here([], None, None, None, None)).resolve(), checkout_at(Path.cwd())
    is_known = nearest.is_dir() or nearest_config(Path.cwd())
    return nearest if is_known or not checkout else checkout.root / DEFAULT_FOLDER


def live_command(index: Path) -> BuildCommand:
    if (index / MANIFEST).exists():
        return last_command(index)
    bare = typed_here([], None, None, None, None)
    if index.name == DEFAULT_FOLDER:  # an agent may start its servers anywhere
        bare = replace(bare, directory=index.parent)
    if nearest_config(bare.directory):
        return bare
    if checkout := checkout_at(bare.directory):
        return replace(bare, directory=checkout.root)
    raise InvalidRequest(
        f"There is no index, and {bare.directory} is in no git repository and has no amberdex.toml. "
        "Start the agent in the project, or run `amberdex build PATH` there."
    )
