"""A first query that is sure to find something: words from the newest message, or else from a file."""

import re

import amberdex
from amberdex import Response

_WORD = re.compile(r"[^\W\d_]\w{0,29}")
_WORDS = 7
_CANDIDATES = 10


def first_search(index: amberdex.Index, scopes: list[str]) -> Response | None:
    for kind in ("message", "memory", "note", "code"):
        for hit in index.search("", scopes=scopes, kinds=[kind], limit=_CANDIDATES).hits:
            query = " ".join(_WORD.findall(hit.snippet)[:_WORDS]).lower()
            if query and (response := index.search(query, scopes=scopes, limit=1)).hits:
                return response
    return None
