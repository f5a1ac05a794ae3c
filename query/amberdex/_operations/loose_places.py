"""What else people call a place when they ask `related`: a file's name alone, a symbol, or a session."""

from amberdex._errors import InvalidRequest, NotFound, choices, quoted
from amberdex._links.mentions import files_called
from amberdex._links.names import declarations, occurrences
from amberdex._links.subject import line_declaring
from amberdex._operations.places import Place, Target, resolve
from amberdex._search.session_ids import at_most_one_session
from amberdex._store.corpus import Corpus
from amberdex._text.analyzer import Analyzer

_MOST_NAMED = 5


def resolve_loosely(corpus: Corpus, text: str, analyzer: Analyzer) -> Target:
    try:
        return resolve(corpus, text)
    except NotFound:
        targets = _files(corpus, text) or _definitions(corpus, text, analyzer) or _sessions(corpus, text)
        if not targets:
            raise
    if len(targets) > 1:
        places = (target.place.row.id + (f":{target.line}" if target.line else "") for target in targets)
        raise InvalidRequest(f"{quoted(text)} fits several places. Give one of: {choices(places, _MOST_NAMED)}.")
    return targets[0]


def _files(corpus: Corpus, text: str) -> list[Target]:
    name, _, line = text.partition(":")
    number = int(line) if line.isdecimal() and len(line) < 10 else None
    return [Target(Place(corpus, file), number) for file in files_called(corpus, name, None) if number or not line]


def _definitions(corpus: Corpus, text: str, analyzer: Analyzer) -> list[Target]:
    return [
        Target(Place(corpus, document), line_declaring(corpus, chunk, text))
        for found in occurrences([text], corpus, analyzer)
        for document, chunk in (declarations(found, corpus, None) or {}).items()
    ]


def _sessions(corpus: Corpus, text: str) -> list[Target]:
    messages = corpus.lookup("session", at_most_one_session(corpus, text))
    return [Target(Place(corpus, message)) for message in messages[:1].tolist()]
