"""Code fences in a history that is written as Markdown. Its markers are text inside one."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")


class Block(NamedTuple):
    # The positions of its two fences.
    first: int
    last: int
    language: str
    text: str


class Fences:
    def __init__(self, lines: list[str], is_marker: Callable[[str], object] = lambda _: False) -> None:
        self._lines = lines
        self._is_marker = is_marker
        # How far each fence is known to have no end, so that no line is searched again for it.
        self._unclosed: dict[str, int] = {}

    def end(self, start: int) -> int:
        """The last line of the block that opens here, or else this line.

        A reply that was cut off leaves its fence open. That shows in a marker, followed by a block that opens alike.
        """
        opening = _FENCE.fullmatch(self._lines[start])
        if not opening or start < self._unclosed.get(fence := opening[1], 0):
            return start
        has_marker, stop = False, len(self._lines)
        for position in range(start + 1, stop):
            line = self._lines[position]
            if (found := _FENCE.fullmatch(line)) and found[1].startswith(fence):
                if not found[2].strip():
                    return position
                if has_marker:
                    stop = position
                    break
            has_marker = has_marker or bool(self._is_marker(line))
        self._unclosed[fence] = stop
        return start

    def blocks(self) -> Iterator[Block]:
        position = 0
        while position < len(self._lines):
            if (last := self.end(position)) > position:
                language = self._lines[position].strip("`~ \t")
                yield Block(position, last, language, "\n".join(self._lines[position + 1 : last]))
            position = last + 1


def sides_of_diff(diff: str) -> tuple[str, str]:
    """The lines that it adds, and those that it takes out."""
    lines = [line for line in diff.split("\n") if not line.startswith(("+++ ", "--- "))]
    added, removed = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "+-")
    return added, removed
