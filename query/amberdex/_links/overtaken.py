"""Whether the lines that a turn wrote are gone from the indexed files. Where that is in doubt, nothing is said."""

import posixpath
from collections.abc import Set

from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import unpacked
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._core.text.changed_words import changed_word, has_a_name_or_a_figure
from amberdex._links.written import (
    edited_paths,
    every_path,
    file_at,
    file_today,
    marks_today,
    touching,
    writing_anywhere,
)

# Even of work that was undone some lines stay, such as imports.
_MOST_LEFT = 0.2
# An edit may give only a part of a line, which no file ever had as a line.
_LEAST_LINES = 3
_MOST_FILES = 8
_PATH_CHARS = 48


@kept()
def overtaken(corpus: Corpus, request: int) -> str | None:
    """Judged by the files that the turn wrote most in."""
    row, scope = corpus.documents([request])[0], corpus.entry_of(request).scope
    paths = sorted(filter(row.edits.get, row.edits), key=lambda path: -len(row.edits[path]))[:_MOST_FILES]
    written = {path: unpacked(row.edits[path]) for path in paths}
    most_left = _MOST_LEFT * sum(map(len, written.values()))
    gone: dict[str, set[str]] = {}
    left = 0
    for path, marks in written.items():
        today = _marks_at(corpus, scope, path)
        gone[path] = set() if today is None else {mark for mark in marks if mark not in today}
        left += len(marks) - len(gone[path])
        if left > most_left:
            return None
    lost = {mark for marks in gone.values() for mark in marks}
    if not lost or (len(lost) < _LEAST_LINES and not _was_committed(corpus, scope, gone)):
        return None
    path = max(gone, key=lambda path: len(gone[path]))
    if left + len(_found_elsewhere(corpus, scope, row, path, lost)) > most_left:
        return None
    return f"its lines in {path if len(path) <= _PATH_CHARS else '…' + path[-_PATH_CHARS:]} are gone"


def outdated_word(corpus: Corpus, request: int, said: str) -> str | None:
    """Whether a name or a figure in what was said has since been changed, in lines that mostly stand."""
    row, scope = corpus.documents([request])[0], corpus.entry_of(request).scope
    if not row.edits or not has_a_name_or_a_figure(said):
        return None
    for path in list(filter(row.edits.get, row.edits))[:_MOST_FILES]:
        file = file_at(corpus, scope, path)
        today = None if file is None else file_today(corpus, file)
        if today and today.by_mark and (change := changed_word(said, unpacked(row.edits[path]), *today)):
            return f"{change} in {posixpath.basename(path)[-_PATH_CHARS:]}"
    return None


def was_deleted(corpus: Corpus, scope: str, path: str) -> bool:
    return file_at(corpus, scope, path) is None and _marks_at(corpus, scope, path) is not None


def _marks_at(corpus: Corpus, scope: str, path: str) -> Set[str] | None:
    """A file that the index lacks may just be ignored. It was deleted if others of its type beside it are indexed."""
    if (file := file_at(corpus, scope, path)) is not None:
        return marks_today(corpus, file)
    if ".local." in posixpath.basename(path):  # one person's settings, which are ignored as a rule
        return None
    folder = posixpath.dirname(path)
    beside = (other for other in every_path(corpus) if other.startswith(folder) and _is_beside(other, path))
    return set() if any(file_at(corpus, scope, other) is not None for other in beside) else None


def _was_committed(corpus: Corpus, scope: str, gone: dict[str, set[str]]) -> bool:
    return any(
        row.kind == "commit" and not marks.isdisjoint(unpacked(row.edits[path]))
        for path, marks in gone.items()
        for _, row in touching(corpus, scope, "edits", path)
    )


def _found_elsewhere(corpus: Corpus, scope: str, request: DocumentRow, path: str, lost: set[str]) -> set[str]:
    """Lines that were moved still stand. A later edit or commit says where, or else the new file has no history."""
    moves = [
        (len(shared), other)
        for _, _, other, shared in writing_anywhere(corpus, scope, lost, since=request.updated_at)
        if other != path
    ]
    likely = list(dict.fromkeys(other for _, other in sorted(moves, reverse=True)))[:_MOST_FILES]
    if file_at(corpus, scope, path) is None:
        name, known = posixpath.basename(path), edited_paths(corpus)
        new = [other for other in every_path(corpus) if other.lower() not in known and _type(other) == _type(path)]
        new.sort(key=lambda other: (posixpath.basename(other) != name, not _is_beside(other, path)))
        likely += new[:_MOST_FILES]
    files = (file_at(corpus, scope, other) for other in likely)
    return {mark for file in files if file is not None for mark in lost & (marks_today(corpus, file) or set())}


def _is_beside(other: str, path: str) -> bool:
    return posixpath.dirname(other) == posixpath.dirname(path) and _type(other) == _type(path)


def _type(path: str) -> str:
    return posixpath.splitext(path)[1]
