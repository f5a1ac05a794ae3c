"""The command line knows where it runs, which the library does not."""

from dataclasses import replace
from pathlib import Path

from amberdex._checkouts import checkout_at
from amberdex._format.local import read_local_state
from amberdex._index import Index
from amberdex._store.local import default_location
from amberdex._visibility import EVERYTHING


def open_here(location: str | None) -> Index:
    """Inside one of the index's sources, a request that names no scope means that source's."""
    location = location or default_location()
    index = Index(location)
    state = None if "://" in location else read_local_state(Path(location))
    if not state:
        return index
    here = Path.cwd()
    checkout = checkout_at(here)
    in_main_checkout = checkout.main / here.relative_to(checkout.root) if checkout else here
    return index._restricted(replace(EVERYTHING, home=state.scope_at(here) or state.scope_at(in_main_checkout)))
