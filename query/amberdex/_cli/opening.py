"""The command line knows where it runs, which the library does not."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import read_local_state
from amberdex._core.store.locations import locations_to_ask

if TYPE_CHECKING:  # most of a hook's events open no index
    from amberdex._index import Index


def open_to_ask(locations: Sequence[str] | None, endpoint: str | None) -> "Index":
    """A flag wins over the environment, and there an endpoint over an index."""
    if not (url := endpoint_meant(locations, endpoint)):
        return open_here(locations)
    from amberdex._cli.endpoint import Endpoint

    return Endpoint(url)


def endpoint_meant(locations: Sequence[str] | None, endpoint: str | None) -> str | None:
    if endpoint and any(locations or ()):
        raise InvalidRequest("--index and --endpoint are both given. Give one of them.")
    return endpoint or (None if any(locations or ()) else os.environ.get("AMBERDEX_ENDPOINT"))


def open_here(locations: Sequence[str] | None) -> "Index":
    from amberdex._index import Index

    locations = locations_to_ask(locations)
    return seen_from(Path(), Index(locations), locations)


def seen_from(here: Path, index: "Index", locations: Sequence[str]) -> "Index":
    """Inside a source of one of the indexes, a request that names no scope means that source's."""
    from dataclasses import replace

    from amberdex._visibility import EVERYTHING

    states = list(filter(None, (read_local_state(Path(each)) for each in locations if "://" not in each)))
    if not states:
        return index
    homes = (state.home(here.absolute()) for state in states)
    return index._restricted(replace(EVERYTHING, home=next(filter(None, homes), None)))
