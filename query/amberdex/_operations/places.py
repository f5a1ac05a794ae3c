"""From an id, or a place as a hit prints it, to a document and its lines.

People also call a place by the end of its path, its absolute path, a symbol, or a session.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from amberdex._core.errors import InvalidRequest, NotFound, choices, quoted
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.short_ids import SHORT_MESSAGE_ID, short_id
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.snapshot import Snapshot
from amberdex._core.text.analyzer import unicode_forms
from amberdex._links.mentions import files_called
from amberdex._links.names import declarations, occurrences
from amberdex._links.subject import line_declaring
from amberdex._operations.named_hits import LEAST_ID_CHARS
from amberdex._search.retrieve.filters import at_most_one_session
from amberdex._search.show.conversations import own_in_order, session_messages

# As in a.py:30 and a.py:30-45. The column that compilers add is passed over.
_LINES = re.compile(r"(.+?):([1-9][0-9]{0,8})(?:-([1-9][0-9]{0,8})|:[0-9]{1,9})?", re.DOTALL)
_SHORT_HASH = re.compile(r"[0-9a-fA-F]{7,63}")
_ROWS_AT_ONCE = 1024
_MOST_NAMED = 5

_MOST_FOLDERS = 64


class Place(NamedTuple):
    corpus: Corpus
    document: int

    @property
    def row(self) -> DocumentRow:
        return self.corpus.documents([self.document])[0]

    @property
    def segment(self) -> SegmentEntry:
        return self.corpus.entry_of(self.document)


class Target(NamedTuple):
    """Lines count as in `get`. A line of a transcript or of a file of records names a whole document, so has none."""

    place: Place
    line: int | None = None
    end_line: int | None = None


def resolve(corpus: Corpus, text: str) -> Target:
    """The one document that an id, a path, or either with `:LINE` or `:FIRST-LAST` names. A whole id always wins."""
    places = _named(corpus, text) or list(islice(_in_file(corpus, text), _MOST_NAMED + 1)) or _shortened(corpus, text)
    targets = [Target(place) for place in places]
    if not targets:
        name, line, end_line = name_and_lines(text)
        targets = _at_line(corpus, name, line, end_line) if line else []
    if not targets:
        where = choices(dict.fromkeys(segment.entry.scope for segment in corpus.segments)) or "the scopes asked for"
        raise NotFound(f"No document has the id or place {quoted(text)} in {where}. Search to find its id.")
    if len(scopes := dict.fromkeys(target.place.segment.scope for target in targets)) > 1:
        raise InvalidRequest(f"The id {quoted(text)} is in several scopes. Name one of: {choices(scopes)}.")
    if len(targets) > 1:
        ids = ", ".join(quoted(target.place.row.id) for target in targets[:_MOST_NAMED])
        raise InvalidRequest(f"{quoted(text)} holds several documents. Give one line, or an id such as: {ids}.")
    return targets[0]


def name_and_lines(text: str) -> tuple[str, int | None, int | None]:
    if not (parts := _LINES.fullmatch(text)):
        return text, None, None
    line, end_line = int(parts[2]), int(parts[3]) if parts[3] else None
    if end_line and end_line < line:
        raise InvalidRequest(f"The lines of {quoted(text)} end before they start. Swap them.")
    return parts[1], line, end_line


def find_by_id(corpus: Corpus, id: str, scope: str | None = None) -> list[Place]:
    """At most one in a scope. An id in another case or Unicode form counts only where there is none in this one."""
    places = [Place(corpus, number) for number in corpus.lookup("id", unicode_forms(id), scope).tolist()]
    if len(places) > 1:
        places = [place for place in places if place.row.id == id] or places
    return list({place.segment.scope: place for place in reversed(places)}.values())[::-1]


def referenced(source: Place, field: str) -> Iterator[Place | None]:
    """Where each of its `references` or `conflicts` leads. A link resolves only within its own scope."""
    corpus, scope = source.corpus, source.segment.scope
    for name in getattr(source.row, field):
        by_id = find_by_id(corpus, name, scope)
        yield next(iter(by_id or _having(source, "names", unicode_forms(name))), None)


def referencing(source: Place, field: str) -> list[Place]:
    return _having(source, field, [source.row.id, *source.row.names])


def _having(beside: Place, field: str, values: list[str]) -> list[Place]:
    numbers = beside.corpus.lookup(field, values, beside.segment.scope)
    return [Place(beside.corpus, number) for number in numbers.tolist()]


def lines_of(target: Target) -> tuple[int | None, int | None]:
    """A hit prints only its first line, so one line of a file stands for the whole passage that holds it."""
    (corpus, document), line, end_line = target
    if line is None or end_line or not target.place.row.verbatim:
        return line, end_line
    chunk = corpus.chunks([corpus.chunk_at(document, line)])[0]
    return (chunk.start_line, chunk.end_line) if line <= (chunk.end_line or 0) else (line, line)


def _at_line(corpus: Corpus, name: str, line: int, end_line: int | None) -> list[Target]:
    named = _named(corpus, name)
    if not any(place.row.verbatim for place in named):
        # Records are stored by id and not by line, so all of the file's are looked at.
        there = (place for place in _in_file(corpus, name) if _is_at(place.row, line, end_line or line))
        if found := list(islice(there, _MOST_NAMED + 1)):
            return [Target(place, line, end_line) if place.row.verbatim else Target(place) for place in found]
    return [Target(place, line, end_line) for place in named]


def _is_at(row: DocumentRow, first: int, last: int) -> bool:
    return row.verbatim or first <= (row.line or 0) <= last


def _named(corpus: Corpus, name: str) -> list[Place]:
    plain = _as_stored(name)
    return find_by_id(corpus, name) or (find_by_id(corpus, plain) if plain != name else [])


def _shortened(corpus: Corpus, start: str) -> list[Place]:
    if SHORT_MESSAGE_ID.fullmatch(start):
        ids = [id for id in corpus.values_starting("id", start.partition(":")[0]) if short_id(id) == start]
        return [place for id in ids for place in find_by_id(corpus, id)]
    ids = corpus.values_starting("id", start) if _SHORT_HASH.fullmatch(start) else []
    return [place for id in ids[: _MOST_NAMED + 1] for place in find_by_id(corpus, id) if place.row.kind == "commit"]


def _in_file(corpus: Corpus, path: str) -> Iterator[Place]:
    numbers = corpus.lookup("path", {*unicode_forms(path), *unicode_forms(_as_stored(path))}).tolist()
    for start in range(0, len(numbers), _ROWS_AT_ONCE):
        batch = numbers[start : start + _ROWS_AT_ONCE]
        corpus.documents(batch)  # in one read; the corpus keeps recent rows
        yield from (Place(corpus, number) for number in batch)


def _as_stored(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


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


def conversation_named(corpus: Corpus, text: str) -> list[Place]:
    """The messages of the session with this id or start of one, in order. Its sub-agents' are left out."""
    is_whole = len(corpus.lookup("session", [text])) > 0
    wanted = np.zeros(corpus.document_count, np.bool_)
    if is_whole or len(text) >= LEAST_ID_CHARS:
        wanted[corpus.lookup("session", at_most_one_session(corpus, text))] = True
    if not wanted.any():
        return []
    messages = session_messages(corpus, wanted)
    if len(scopes := dict.fromkeys(corpus.entry_of(number).scope for number in messages.tolist())) > 1:
        raise InvalidRequest(f"The session {quoted(text)} is in several scopes. Name one of: {choices(scopes)}.")
    return [Place(corpus, number) for number in own_in_order(corpus, messages).tolist()]
