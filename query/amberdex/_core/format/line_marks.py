"""Short hashes of the lines that an edit or a commit wrote, by which a line of today's file finds who wrote it."""

import binascii
import zlib
from collections.abc import Iterable

MARK_CHARS = 4
MOST_MARKS_A_FILE = 256
# Shorter lines, such as `return None`, could have come from anywhere.
_LEAST_CHARS = 12


def marks_of(lines: Iterable[str]) -> list[str]:
    return list(lines_by_mark(lines))


def lines_by_mark(lines: Iterable[str]) -> dict[str, str]:
    """Each distinct line, in order. White space does not count, so indenting a line keeps its mark."""
    hashed = {
        zlib.crc32(bare.encode(errors="replace")).to_bytes(4)[:3]: line
        for line in lines
        if len(bare := "".join(line.split())) >= _LEAST_CHARS
    }
    # Three bytes are four characters, so all are encoded in one call.
    text = binascii.b2a_base64(b"".join(hashed), newline=False).decode().replace("+", "-").replace("/", "_")
    return dict(zip(_each(text), hashed.values(), strict=True))


def packed(marks: Iterable[str]) -> str:
    """Where there are too many, the least ones are an even sample."""
    return "".join(sorted(set(marks))[:MOST_MARKS_A_FILE])


def unpacked(text: str) -> set[str]:
    return set(_each(text))


def _each(text: str) -> list[str]:
    return [text[start : start + MARK_CHARS] for start in range(0, len(text), MARK_CHARS)]
