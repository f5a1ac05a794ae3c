"""A first query that is sure to find something: a phrase from the newest message, or else from a file."""

import re

import amberdex
from amberdex import Response

# Plain words in a row read as a question might, where the start of a source file does not.
_PHRASE = re.compile(r"\b[^\W\d_]{1,20}(?: [^\W\d_]{1,20}){4,7}\b")
_ANY_WORDS = re.compile(r"\w{1,30}(?: \w{1,30}){0,4}")
_CANDIDATES = 30


def first_search(index: amberdex.Index, scopes: list[str]) -> Response | None:
    kinds = ("message", "memory", "note", "code")
    hits = [hit for kind in kinds for hit in index.search("", scopes=scopes, kinds=[kind], limit=_CANDIDATES).hits]
    for pattern in (_PHRASE, _ANY_WORDS):
        for match in filter(None, (pattern.search(hit.snippet) for hit in hits)):
            if (response := index.search(match[0].lower(), scopes=scopes, limit=1)).hits:
                return response
    return None
