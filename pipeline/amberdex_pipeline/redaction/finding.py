"""Where a secret lies."""

from typing import NamedTuple


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
