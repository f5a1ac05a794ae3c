"""A first query that shows what the index is good for: a question that the user once asked, and its answer."""

import re
from collections.abc import Iterator

import amberdex
from amberdex import Response

_QUESTION = re.compile(r"(?:^|(?<=[.?!] ))(?:why|how do|how does)(?: [\w`'/-]+){3,14}\?", re.IGNORECASE | re.MULTILINE)
# Such a question meant something only at its moment.
_NEEDS_ITS_CONTEXT = re.compile(
    r"\b(?:it|this|that|these|those|they|them|one|here|now|you|my|failing)\b", re.IGNORECASE
)
_REQUESTS, _MOST_TRIES = 40, 4
_NAME_WORDS = 12


def first_search(index: amberdex.Index, scopes: list[str]) -> Response | None:
    for question in _own_questions(index, scopes):
        response = index.search(question, scopes=scopes, limit=1)
        if any(hit.role == "assistant" and hit.confidence == "strong" and not hit.overtaken for hit in response.hits):
            return response
    responses = (index.search(query, scopes=scopes, limit=1) for query in _other_queries(index, scopes))
    return next((response for response in responses if response.hits), None)


def _own_questions(index: amberdex.Index, scopes: list[str]) -> Iterator[str]:
    """Reasons before recipes, and the newest first."""
    for word in ("why", "how"):
        found = index.search(word, scopes=scopes, role="user", mode="lexical", limit=_REQUESTS, min_confidence="weak")
        requests = sorted(found.hits, key=lambda hit: hit.updated_at or "", reverse=True)
        questions = [question.replace("`", "") for hit in requests for question in _QUESTION.findall(hit.snippet)]
        yield from [question for question in questions if not _NEEDS_ITS_CONTEXT.search(question)][:_MOST_TRIES]


def _other_queries(index: amberdex.Index, scopes: list[str]) -> Iterator[str]:
    """Without conversations, the subject of a memory or of the last commit, or the name of a note or a file."""
    if index.sessions(scopes=scopes, limit=1).sessions:
        yield "where did we leave off"
    for kind in ("memory", "commit", "note", "code"):
        for hit in index.search("", scopes=scopes, kinds=[kind], limit=_MOST_TRIES).hits:
            if words := (hit.title or hit.path or hit.snippet).split()[:_NAME_WORDS]:
                yield " ".join(words).lstrip("-")
