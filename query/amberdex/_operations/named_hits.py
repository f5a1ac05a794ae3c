"""A query that is only a session's id or a file's name gets what it names first, and then the ordinary hits."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from amberdex._core.format.vocabulary import Trait
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.stopwords import stopwords
from amberdex._links.mentions import files_called
from amberdex._operations.context import Context
from amberdex._request import MAX_RANKED_OFFSET
from amberdex._results import Hit
from amberdex._search.retrieve.filters import allowed_documents, sessions_named
from amberdex._search.show.conversations import endings, session_messages
from amberdex._search.show.hits import listed_hits

# Gives a request's ordinary hits, and whether there are more.
Match = Callable[[Context], tuple[list[Hit], bool]]

LEAST_ID_CHARS = 8
# A start that more ids share, such as `session-0`, names none of them.
_MOST_SESSIONS = 5
_MOST_FILES = 5
_MOST_WORDS = 8
_ASKING_FOR_A_FILE = frozenset("file show open find read explain".split())
_LESSER = Trait.TEST | Trait.EXAMPLE | Trait.VENDORED | Trait.SUPERSEDED
_UNLIKE_A_WORD = re.compile(r"[0-9]|\A[a-f]+\Z")
# With an extension or a folder, or as `Makefile` is.
_LIKE_A_FILE = re.compile(r"\S*[./]\S*\w|[A-Z][a-z]+file")


def named_first(context: Context, corpus: Corpus, match: Match) -> tuple[list[Hit], bool]:
    request = context.request
    if request.offset > MAX_RANKED_OFFSET or request.stance == "excludes":
        return match(context)
    if not (named := _sessions(context, corpus) or _files(context, corpus)):
        return match(context)
    end = request.offset + request.limit
    ordinary, has_more = match(altered(context, offset=0, limit=end))

    def unit(hit: Hit) -> tuple[str, str]:
        return hit.scope, (request.group == "session" and hit.session) or hit.id

    for hit in named:
        hit.score = ordinary[0].score if ordinary else 1.0
    shown = set(map(unit, named))
    hits = named + [hit for hit in ordinary if unit(hit) not in shown]
    return hits[request.offset : end], has_more or len(hits) > end


def altered(context: Context, **parameters: object) -> Context:
    request = copy.copy(context.request)
    vars(request).update(parameters)
    return replace(context, request=request)


def _files(context: Context, corpus: Corpus) -> list[Hit]:
    """Of several, those nearest the project's root come first, and tests and the like last."""
    request = context.request
    ignored = _around_a_name(context.snapshot.analyzer.language)
    words = [word for word in request.query.split(maxsplit=_MOST_WORDS) if word.lower().rstrip("?") not in ignored]
    name = words[0].rstrip("?").strip("`'\"").replace("\\", "/").removeprefix("./") if len(words) == 1 else ""
    if not _LIKE_A_FILE.fullmatch(name) or request.mode == "semantic":
        return []
    files = files_called(corpus, name, None)
    if files and (allowed := allowed_documents(corpus, request, context.snapshot.cache)) is not None:
        files = [file for file in files if allowed[file]]
    depths = {file: (row.path or "").count("/") for file, row in zip(files, corpus.documents(files), strict=True)}
    files.sort(key=lambda file: (bool(corpus.layout.traits[file] & _LESSER), depths[file]))
    hits = listed_hits(files[:_MOST_FILES], corpus, request)
    for hit in hits:
        hit.confidence, hit.reason = "strong", "the file that the query names"
    return hits


@cache
def _around_a_name(language: str) -> frozenset[str]:
    return stopwords(language) | _ASKING_FOR_A_FILE


def _sessions(context: Context, corpus: Corpus) -> list[Hit]:
    request, text = context.request, context.request.query.strip()
    if not corpus.layout.has_messages or len(text.split()) != 1:
        return []
    # An id may be a file's name, such as `refactor-auth`. A mere word must be all of it, and may mean something else.
    is_like_an_id = len(text) >= LEAST_ID_CHARS and bool(_UNLIKE_A_WORD.search(text))
    numbers = corpus.lookup("session", sessions_named(corpus, text) if is_like_an_id else [text])
    if not len(numbers):
        return []
    wanted = np.zeros(corpus.document_count, np.bool_)
    wanted[numbers] = True
    if (allowed := allowed_documents(corpus, request, context.snapshot.cache)) is not None:
        wanted &= allowed
    page, count = endings(corpus, session_messages(corpus, wanted), 0, _MOST_SESSIONS)
    if count > _MOST_SESSIONS:
        return []
    hits = listed_hits([ending.document for ending in page], corpus, request)
    is_sure = is_like_an_id and len({hit.session for hit in hits}) == 1
    for hit, ending in zip(hits, page, strict=True):
        hit.confidence = "strong" if is_sure else "moderate"
        hit.reason = f"{ending.name} of the session whose id {'is' if hit.session == text else 'starts with'} the query"
    return hits if is_sure or request.min_confidence != "strong" else []
