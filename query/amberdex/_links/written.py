"""Who wrote which lines, by their marks, and which of them a file has today."""

from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import lines_by_mark, unpacked
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept

# The newest requests and commits that are looked at.
MOST_TOUCHES = 1000
_MOST_CHUNKS = 512
_MARKS_TRIED = 12
_BYTES_A_LINE = 200


class FileToday(NamedTuple):
    # Those above its text, such as front matter, are empty.
    lines: list[str]
    by_mark: dict[str, str]


def touching(corpus: Corpus, scope: str, field: str, path: str) -> list[tuple[int, DocumentRow]]:
    """Newest first. Another project's README.md is another file, so the scope is one."""
    rows = _newest(corpus, corpus.lookup(field, [path], scope))
    return [(number, row) for number, row in rows if path in getattr(row, field)]  # the lookup ignores case


def writing_anywhere(
    corpus: Corpus, scope: str, marks: set[str], since: int | None = None
) -> Iterator[tuple[int, DocumentRow, str, set[str]]]:
    """Newest first, each request or commit and file with some of these lines, and those lines."""
    own = _editing(corpus, scope)
    if since is not None:
        own = own[corpus.layout.updated_at[own] >= since]
    # Looking for a few in the packed text spares unpacking nearly all of it.
    tried = sorted(marks)[:_MARKS_TRIED]
    for number, row in _newest(corpus, own) if tried else ():
        if any(map("".join(row.edits.values()).__contains__, tried)):
            for path, written in row.edits.items():
                if any(map(written.__contains__, tried)) and (shared := marks & unpacked(written)):
                    yield number, row, path, shared


@kept(lambda numbers: numbers.nbytes)
def _editing(corpus: Corpus, scope: str) -> Array:
    numbers = corpus.having("edits")
    is_own = np.array([segment.entry.scope == scope for segment in corpus.segments], np.bool_)
    own: Array = numbers[is_own[np.searchsorted(corpus.document_starts, numbers, "right") - 1]]
    return own


@kept(lambda paths: _BYTES_A_LINE * len(paths))
def every_path(corpus: Corpus) -> list[str]:
    """The files' places in their repositories in order, and then their paths in the index."""
    fields = (corpus.places("location"), corpus.places("path"))
    return [path for found in fields for path in sorted({path for paths, _ in found for path in paths})]


@kept(lambda paths: _BYTES_A_LINE * len(paths))
def edited_paths(corpus: Corpus) -> set[str]:
    """In lower case."""
    return set(corpus.values_starting("edits", ""))


@kept()
def file_at(corpus: Corpus, scope: str, path: str) -> int | None:
    found = [*corpus.lookup("location", [path], scope), *corpus.lookup("path", [path], scope)]
    numbers = list(map(int, found[:2]))
    rows = zip(numbers, corpus.documents(numbers), strict=True)
    return next((number for number, row in rows if (row.location or row.path) == path), None)


@kept(lambda today: sum(_BYTES_A_LINE + len(line) for line in today.lines) if today else 0)
def file_today(corpus: Corpus, file: int) -> FileToday | None:
    """None if the index does not have its lines as they are written, or it is too long to read for this."""
    row = corpus.documents([file])[0]
    if len(corpus.chunks_of(file)) > _MOST_CHUNKS or not row.verbatim:
        return None
    lines = [""] * ((row.line or 1) - 1) + corpus.text_of(file).split("\n")
    return FileToday(lines, lines_by_mark(lines))


def lines_today(corpus: Corpus, file: int) -> list[str] | None:
    return today.lines if (today := file_today(corpus, file)) else None


def marks_today(corpus: Corpus, file: int) -> Set[str] | None:
    return today.by_mark.keys() if (today := file_today(corpus, file)) else None


def may_lead_to(request: DocumentRow, commit: DocumentRow) -> bool:
    """A commit's time has whole seconds."""
    if request.updated_at is None or commit.updated_at is None:
        return True
    return request.updated_at // 1000 <= commit.updated_at // 1000


def _newest(corpus: Corpus, found: Array) -> list[tuple[int, DocumentRow]]:
    numbers = found[np.lexsort((-found, -corpus.layout.updated_at[found]))][:MOST_TOUCHES].tolist()
    return list(zip(numbers, corpus.documents(numbers), strict=True))
