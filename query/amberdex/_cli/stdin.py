"""A query of `-`, which is read from stdin."""

import re
import sys

from amberdex._core.errors import InvalidRequest
from amberdex._request import MAX_QUERY_CHARS

STDIN = "-"
# The longest query in UTF-8, with a byte order mark and a last line end.
_MOST_BYTES = 4 * MAX_QUERY_CHARS + 5
# Left in, they would join the next word, as in 31mKeyError.
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")


def query_from(argument: str) -> str:
    if argument != STDIN:
        return argument
    data = sys.stdin.buffer.read(_MOST_BYTES + 1) if sys.stdin else b""
    query = _COLOURS.sub("", data.decode("utf-8-sig", errors="replace")).rstrip("\r\n")
    if len(data) > _MOST_BYTES or len(query) > MAX_QUERY_CHARS:
        raise InvalidRequest(f"The query on stdin has over {MAX_QUERY_CHARS} characters. Shorten it, as with `tail`.")
    if not query.strip():
        raise InvalidRequest("The query is -, but stdin is empty. Pipe the query in, or give it in quotes.")
    return query
