"""A link from the subject to another document."""

from collections.abc import Sequence
from typing import NamedTuple


class Link(NamedTuple):
    relation: str
    document: int
    reason: str
    # The chunk to show, if not the document's first, and the words to highlight in it.
    chunk: int | None = None
    names: Sequence[str] = ()
    # Whether it touches the very definition, or request, that was asked about.
    is_close: bool = False
    # Whether it is recorded, and not inferred from a name or a vector.
    is_certain: bool = True
