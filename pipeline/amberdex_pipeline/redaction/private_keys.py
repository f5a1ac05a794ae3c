"""Private keys in PEM form, whole or cut short."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding

_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_LINE = re.compile(r"(?:\s|\\[nr]){1,256}(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z-]{4,12}: [^\n\\]{1,80}+)")
_MAX_CHARS = 16_384


def find(text: str) -> Iterator[Finding]:
    following = _START.search(text)
    while start := following:
        following = _START.search(text, start.end())
        limit = following.start() if following else len(text)
        last_line = _END.search(text, start.end(), min(limit, start.end() + _MAX_CHARS))
        end = last_line.end() if last_line else _end_of_lines(text, start.end(), limit)
        if _MATERIAL.search(text, start.end(), end):
            yield Finding(start.start(), end, "private-key")


def _end_of_lines(text: str, position: int, limit: int) -> int:
    while line := _LINE.match(text, position, limit):
        position = line.end()
    return position
