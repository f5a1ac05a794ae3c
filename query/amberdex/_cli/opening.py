"""The command line knows where it runs, which the library does not."""

from dataclasses import replace
from pathlib import Path

from amberdex._format.local import read_local_state
from amberdex._index import Index
from amberdex._store.local import default_location
from amberdex._visibility import EVERYTHING


def open_here(location: str | None) -> Index:
    """Inside one of the index's sources, a request that names no scope means that source's."""
    location = location or default_location()
    index = Index(location)
    state = None if "://" in location else read_local_state(Path(location))
    return index._restricted(replace(EVERYTHING, home=state.scope_at(Path.cwd()))) if state else index
