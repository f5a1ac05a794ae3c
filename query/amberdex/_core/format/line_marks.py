"""Short hashes of the lines that an edit or a commit wrote, by which a line of today's file finds who wrote it."""

import base64
import zlib
from collections.abc import Iterable

MARK_CHARS = 4
MOST_MARKS_A_FILE = 256
# Shorter lines, such as `return None`, could have come from anywhere.
_LEAST_CHARS = 12


def marks_of(lines: Iterable[str]) -> list[str]:
    """Each distinct line's, in order. White space does not count, so indenting a line keeps its mark."""
    bare = ("".join(line.split()) for line in lines)
    return list(dict.fromkeys(_mark(line) for line in bare if len(line) >= _LEAST_CHARS))


def packed(marks: Iterable[str]) -> str:
    """Where there are too many, the least ones are an even sample."""
    return "".join(sorted(set(marks))[:MOST_MARKS_A_FILE])


def unpacked(text: str) -> set[str]:
    return {text[start : start + MARK_CHARS] for start in range(0, len(text), MARK_CHARS)}


def _mark(line: str) -> str:
    return base64.urlsafe_b64encode(zlib.crc32(line.encode(errors="replace")).to_bytes(4)[:3]).decode()
