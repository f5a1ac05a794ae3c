"""What a moment's handler is given, if it asks the index."""

from collections.abc import Callable
from dataclasses import dataclass

from amberdex._index import Index
from amberdex._moments.event import Event
from amberdex._moments.told import Told


@dataclass(frozen=True)
class Occasion:
    event: Event
    # It may be an endpoint, so a handler uses only the public operations.
    index: Index
    # None are named where the index's own choice is meant.
    scopes: list[str]
    told: Told
    warn: Callable[[list[str]], None]
    # Whether the user has saved memories for all their projects.
    include_global: bool = False
