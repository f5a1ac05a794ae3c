"""What else people call a place: the end of its path, its absolute path, a symbol, or a session."""

import posixpath
from pathlib import PureWindowsPath

from amberdex._core.errors import InvalidRequest, NotFound, choices, quoted
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.snapshot import Snapshot
from amberdex._links.mentions import files_called
from amberdex._links.names import declarations, occurrences
from amberdex._links.subject import line_declaring
from amberdex._operations.places import Place, Target, name_and_lines, resolve
from amberdex._search.session_ids import at_most_one_session

_MOST_NAMED = 5
_MOST_FOLDERS = 64


def resolve_loosely(corpus: Corpus, text: str, snapshot: Snapshot) -> Target:
    try:
        return resolve(corpus, text)
    except NotFound:
        targets = _files(corpus, text) or _definitions(corpus, text, snapshot) or _sessions(corpus, text)
        if not targets:
            raise
    return _the_only(targets, text)


def resolve_file_loosely(corpus: Corpus, text: str, snapshot: Snapshot) -> Target:
    """A bare name may be the id of a document that is gone, so what it fits is only suggested."""
    try:
        return resolve(corpus, text)
    except NotFound as error:
        files = _files(corpus, text)
        if files and (files[0].line or _is_absolute(text)):
            return _the_only(files, text)
        if similar := files or _definitions(corpus, text, snapshot):
            raise NotFound(f"{error} Did you mean {_listed(similar)}?") from None
        raise


def _the_only(targets: list[Target], text: str) -> Target:
    if len(targets) > 1:
        raise InvalidRequest(f"{quoted(text)} fits several places. Give one of: {_listed(targets)}.")
    return targets[0]


def _listed(targets: list[Target]) -> str:
    return choices(
        (target.place.row.id + (f":{target.line}" if target.line else "") for target in targets), _MOST_NAMED
    )


def _files(corpus: Corpus, text: str) -> list[Target]:
    name, line, end_line = name_and_lines(text)
    files = _at_absolute_path(corpus, name) if _is_absolute(name) else files_called(corpus, name, None)
    return [Target(Place(corpus, file), line, end_line) for file in files]


def _is_absolute(path: str) -> bool:
    return bool(PureWindowsPath(path).root)  # which reads both kinds of slash


def _at_absolute_path(corpus: Corpus, path: str) -> list[int]:
    """An index does not say where its project lies. The folder must have the project's name, or any README would do."""
    parts = posixpath.normpath(path.replace("\\", "/")).lower().split("/")[-_MOST_FOLDERS:]
    scopes = {segment.entry.scope.lower(): segment.entry.scope for segment in corpus.segments}
    for position, folder in enumerate(parts):
        if scope := scopes.get(f"project:{folder}"):
            inside = "/".join(parts[position + 1 :])
            for file in files_called(corpus, inside, scope):
                row = Place(corpus, file).row
                if (row.location or row.path or "").lower() == inside:
                    return [file]
    return []


def _definitions(corpus: Corpus, text: str, snapshot: Snapshot) -> list[Target]:
    return [
        Target(Place(corpus, document), line_declaring(corpus, chunk, text))
        for found in occurrences([text], corpus, snapshot.analyzer)
        for document, chunk in declarations(found, corpus, None).items()
    ]


def _sessions(corpus: Corpus, text: str) -> list[Target]:
    messages = corpus.lookup("session", at_most_one_session(corpus, text))
    return [Target(Place(corpus, message)) for message in messages[:1].tolist()]
