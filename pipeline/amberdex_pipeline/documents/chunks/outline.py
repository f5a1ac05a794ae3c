"""What a reader of one language finds in a text. Lines are counted from 0."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_NAME_CHARS = 128


class Definition(NamedTuple):
    start: int
    end: int
    name: str
    name_line: int
    is_container: bool
    declares: bool
    # Whether it is worth a section even as a single line, if blank lines or its comment set it apart.
    may_stand_alone: bool = False


@dataclass
class Outline:
    definitions: list[Definition] = field(default_factory=list)
    decorators: list[tuple[int, str]] = field(default_factory=list)
    # The lines of comments and annotations, which go with the definition below. None: they are told by their look.
    lead_in: Container[int] | None = None
    # Whether every line that starts as a declaration does is taken for one.
    trusts_keywords: bool = True
    depths: Callable[[], dict[int, int]] = dict


def outermost_first(definition: Definition) -> tuple[int, int, Definition]:
    return definition.start, -definition.end, definition
