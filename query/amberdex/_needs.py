"""What a caller in this process will use of a result, so that the rest is not read. An endpoint gives it all."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Needs(NamedTuple):
    # From a search's hits, those that need what their turn adds, and whether they were overtaken.
    turns_of: Callable[[list[Any]], list[Any]] = list
    # If set, a brief has only the rules that a user said and that this accepts.
    only_rules: Callable[[str], bool] | None = None


NEEDS_ALL = Needs()
NEEDS_NO_TURNS = Needs(turns_of=lambda hits: [])
