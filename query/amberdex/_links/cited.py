"""Where the lines that a memory cites are today, and whether they still stand. In doubt, nothing is said."""

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from amberdex._core.format.citations import Cite, Span, cites_among, compare, fault, has_moved_to, span_text
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import unpacked
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._links.written import edited_paths, every_path, file_at, lines_today, marks_today, writing_anywhere

# The other files that are read: for lines that have left their file, and for a file that is gone.
_MOST_FOR_LINES = 24
_MOST_FOR_A_FILE = 400
_BYTES_A_CITATION = 1500
_LEFT_OUT = ("[REDACTED:", "[encoded data]")


class Cited(NamedTuple):
    cite: Cite
    # None if the index has no such file.
    file: int | None
    path: str
    span: Span | None
    has_changed: bool = False
    is_gone: bool = False

    @property
    def place(self) -> str:
        lines = span_text(self.span) or self.cite.lines
        return f"{self.path}:{lines}" if lines else self.path

    @property
    def fault(self) -> str | None:
        return fault(self.place, is_gone=self.is_gone) if self.has_changed or self.is_gone else None


def cited_by(corpus: Corpus, memory: int) -> list[Cited]:
    return _cited_today(corpus, memory) if cites_among(corpus.documents([memory])[0].mentions) else []


@kept(lambda found: _BYTES_A_CITATION * len(found))
def _cited_today(corpus: Corpus, memory: int) -> list[Cited]:
    cites, own = cites_among(corpus.documents([memory])[0].mentions), corpus.entry_of(memory).scope
    # A global memory does not say which project's file it means.
    scopes = list(dict.fromkeys(each.entry.scope for each in corpus.segments)) if own == GLOBAL_SCOPE else [own]
    return [min((_today(corpus, scope, cite, is_own=scope == own) for scope in scopes), key=_doubt) for cite in cites]


def fault_of(corpus: Corpus, memory: int) -> str | None:
    faults = [cited.fault for cited in cited_by(corpus, memory) if cited.fault]
    return None if not faults else faults[0] + f" (and {len(faults) - 1} more)" * (len(faults) > 1)


def _doubt(cited: Cited) -> tuple[bool, bool]:
    return cited.file is None, cited.has_changed


def _today(corpus: Corpus, scope: str, cite: Cite, *, is_own: bool) -> Cited:
    file = file_at(corpus, scope, cite.path)
    if file is None:
        here, left = Cited(cite, None, cite.path, cite.span, is_gone=cite.is_missing), 0
        if is_own and not cite.is_missing:
            return here
    else:
        here, left = _in_file(corpus, cite, file), _shared(corpus, cite, file)
        if not here.has_changed or 2 * left > len(unpacked(cite.marks)):
            return here
    moved = []
    most = _MOST_FOR_A_FILE if here.is_gone else _MOST_FOR_LINES
    for other in _likely_files(corpus, scope, cite, most) if cite.digest else ():
        marks = marks_today(corpus, other) or set()
        if has_moved_to(cite, marks, partial(lines_today, corpus, other), is_file_gone=file is None):
            there, shared = _in_file(corpus, cite, other), _shared(corpus, cite, other)
            if not there.has_changed:
                return there
            moved += [(shared, there)] * (shared > left)
    return max(moved, key=lambda each: each[0], default=(0, here))[1]


def _shared(corpus: Corpus, cite: Cite, file: int) -> int:
    return len(unpacked(cite.marks) & (marks_today(corpus, file) or set()))


def _in_file(corpus: Corpus, cite: Cite, file: int) -> Cited:
    row, lines = corpus.documents([file])[0], lines_today(corpus, file)
    path = row.location or row.path or cite.path
    if lines is None:
        return Cited(cite, file, path, cite.span)
    has_changed, span = compare(cite, lines)
    if has_changed and cite.digest and (unseen := _unseen_lines(row, lines, cite, span)):
        has_changed = len(unpacked(cite.marks)) - _shared(corpus, cite, file) > unseen
    return Cited(cite, file, path, span, has_changed)


def _unseen_lines(row: DocumentRow, lines: list[str], cite: Cite, left: Span | None) -> int:
    """How many of the cited lines the index may not have as they are written: front matter, and secrets."""
    first, last = cite.span or (1, len(lines))
    in_front_matter = max((row.line or 1) - first, 0)
    if left:
        first, last = max(left[1] - (last - first), 1), left[0] + last - first
    return in_front_matter + sum(any(sign in line for sign in _LEFT_OUT) for line in lines[first - 1 : last])


def _likely_files(corpus: Corpus, scope: str, cite: Cite, most: int) -> Iterator[int]:
    """Where an edit or a commit wrote the lines; then namesakes, files that have no history yet, and neighbours."""
    written = [path for _, _, path, _ in writing_anywhere(corpus, scope, unpacked(cite.marks))]
    folder, name = posixpath.split(cite.path)
    stem, suffix = posixpath.splitext(name)
    known = edited_paths(corpus)

    def unlikeness(path: str) -> tuple[bool, ...]:
        own_folder, own_name = posixpath.split(path)
        return posixpath.splitext(own_name)[0] != stem, path.lower() in known, own_folder != folder

    paths = every_path(corpus)
    alike = (path for path in paths if posixpath.splitext(path)[1] == suffix or not unlikeness(path)[0])
    for path in list(dict.fromkeys([*written, *sorted(alike, key=unlikeness)]))[:most]:
        file = None if path == cite.path else file_at(corpus, scope, path)
        if file is not None and corpus.documents([file])[0].kind != "memory":  # which may quote the lines
            yield file
