"""The edits that a reply to Aider spells out: as SEARCH/REPLACE blocks, as a diff, or as a whole file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amberdex_pipeline.formats.transcripts.fences import Fences, sides_of_diff

_SEARCH = re.compile(r"^<{5,9} SEARCH>? *$", re.MULTILINE)
_DIVIDER = re.compile(r"^={5,9} *$", re.MULTILINE)
_REPLACE = re.compile(r"^>{5,9} REPLACE *$", re.MULTILINE)
_FILE_OF_DIFF = re.compile(r"^\+\+\+ (.+)$", re.MULTILINE)


class Change(NamedTuple):
    path: str
    written: str
    replaced: str


def changes_in(reply: str, applied: set[str]) -> tuple[str, list[Change]]:
    """The reply without its changes to the `applied` files, and those changes. Other code stays a part of it."""
    lines, prose, changes, position = reply.split("\n"), [], list[Change](), 0
    for block in Fences(lines).blocks():
        above = _as_path(lines[block.first - 1]) if block.first > position else ""
        path = above if above in applied or not changes or _is_a_name(above) else changes[-1].path
        if _SEARCH.search(block.text):
            found = list(_replacements(block.text, path))
        elif above not in applied and block.language == "diff":
            found = list(_hunks(block.text, applied))
        else:
            found = [Change(above, block.text, "")]
        if found := [change for change in found if change.path in applied]:
            changes += found
            prose += lines[position : block.first - (above in applied)]
            position = block.last + 1
    return "\n".join(prose + lines[position:]), changes


def _replacements(text: str, path: str) -> Iterator[Change]:
    """Some models name the file inside the fence."""
    before, *blocks = _SEARCH.split(text)
    for block in blocks:
        path = _as_path(before.strip().rpartition("\n")[2]) or path
        body, *after = _REPLACE.split(block, maxsplit=1)
        replaced, *written = _DIVIDER.split(body, maxsplit=1)
        yield Change(path, "".join(written).strip("\n"), replaced.strip("\n"))
        before = "".join(after)


def _hunks(diff: str, applied: set[str]) -> Iterator[Change]:
    _, *parts = _FILE_OF_DIFF.split(diff)
    for path, body in zip(map(str.strip, parts[::2]), parts[1::2], strict=True):
        yield Change(path if path in applied else path.removeprefix("b/"), *sides_of_diff(body))


def _as_path(line: str) -> str:
    return line.strip("#*`: \t")


def _is_a_name(text: str) -> bool:
    return bool(text) and " " not in text
