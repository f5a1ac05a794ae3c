"""What is asked about (a document, or with a line the definition there), and a link from it."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import marks_of
from amberdex._core.store.corpus import Corpus

_MOST_CHUNKS = 256
_MOST_CHUNKS_COMPARED = 64
_ABOVE_A_DEFINITION = ("#", "//", "/*", "*", "@", "--")
# Go's grammar tags these as it does a package's own. They are a part of their function.
_GO_LOCAL = re.compile(r"\s+(?:var|const|type) ")
_NO_DECLARATION = (*_ABOVE_A_DEFINITION, '"', "'")


class Subject(NamedTuple):
    corpus: Corpus
    document: int
    row: DocumentRow
    scope: str
    chunks: range
    lines: list[str]
    # The names that those lines declare.
    names: list[str]
    # The first and last line, if it is only a part of its document.
    span: tuple[int, int] | None = None
    # Of a definition's lines, the very ones that were asked about.
    asked: Sequence[str] = ()

    @property
    def location(self) -> str | None:
        """Its path as commits and agents name it. A record is no file of its own."""
        is_a_file = self.row.verbatim or self.row.id == self.row.path
        return (self.row.location or self.row.path) if is_a_file else None

    @property
    def label(self) -> str:
        return self.names[0] if self.names else "this passage"


def whole(corpus: Corpus, document: int) -> Subject:
    chunks = corpus.chunks_of(document)[:_MOST_CHUNKS]
    text = "".join(row.text for row in corpus.chunks(chunks))
    names = list(dict.fromkeys(name for declared in corpus.declared(chunks) for name in declared))
    row, scope = corpus.documents([document])[0], corpus.entry_of(document).scope
    return Subject(corpus, document, row, scope, chunks, text.split("\n"), names)


def at_line(subject: Subject, line: int, end_line: int | None) -> Subject:
    """A long definition has several chunks under one heading, and a chunk may have several short ones."""
    corpus, every = subject.corpus, subject.corpus.chunks_of(subject.document)

    def heading(chunk: int) -> str | None:
        return corpus.chunks([chunk])[0].heading

    first, last = (corpus.chunk_at(subject.document, each) for each in (line, end_line or line))
    while first - 1 in every and heading(first) and heading(first - 1) == heading(first):
        first -= 1
    while last + 1 in every and heading(last) and heading(last + 1) == heading(last):
        last += 1
    chunks = range(first, last + 1)[:_MOST_CHUNKS]
    rows = corpus.chunks(chunks)
    lines = "".join(row.text for row in rows).split("\n")
    start = _first_line(rows[0], lines)
    names = [name for declared in corpus.declared(chunks) for name in declared]
    starts = _declarations(lines, names, skips_locals=(subject.row.path or "").endswith(".go"))
    top = max((at for at, _ in starts if at <= line - start), default=0)
    bottom = min((at for at, _ in starts if at > (end_line or line) - start), default=len(lines))
    while bottom > top + 1 and not lines[bottom - 1].strip():
        bottom -= 1
    names = [name for at, name in starts if top <= at < bottom]
    span, asked = (start + top, start + bottom - 1), lines[max(line - start, 0) : (end_line or line) - start + 1]
    return subject._replace(chunks=chunks, lines=lines[top:bottom], names=names, span=span, asked=asked)


def line_declaring(corpus: Corpus, chunk: int, name: str) -> int | None:
    row = corpus.chunks([chunk])[0]
    lines = row.text.split("\n")
    found = (at for at, declared in _declarations(lines, corpus.declared([chunk])[0]) if declared == name)
    return _first_line(row, lines) + next(found, 0) if row.start_line else None


def _first_line(row: ChunkRow, lines: list[str]) -> int:
    """A chunk's `start_line` is its first line with text."""
    return (row.start_line or 1) - next((n for n, text in enumerate(lines) if text.strip()), 0)


def _declarations(lines: list[str], names: list[str], *, skips_locals: bool = False) -> list[tuple[int, str]]:
    """The index has the names in order, but not their lines. A declaration is the least indented line with its name."""
    found, start = [], 0
    for name in names:
        pattern = whole_word(name)
        having = [n for n in range(start, len(lines)) if pattern.search(lines[n])]
        if code := [n for n in having if not lines[n].lstrip().startswith(_NO_DECLARATION)]:
            start = min(code, key=lambda n: len(lines[n]) - len(lines[n].lstrip()))
            if not (skips_locals and _GO_LOCAL.match(lines[start])):
                found.append((_with_its_comments(lines, start), name))
    return found


def _with_its_comments(lines: list[str], start: int) -> int:
    while start and lines[start - 1].lstrip().startswith(_ABOVE_A_DEFINITION):
        start -= 1
    return start


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")


class Link(NamedTuple):
    relation: str
    document: int
    reason: str
    # The chunk to show, if not the document's first, and the words to highlight in it.
    chunk: int | None = None
    names: Sequence[str] = ()
    # Whether it touches the very definition, or request, that was asked about.
    is_close: bool = False
    # Whether it is recorded, and not inferred from a name or a vector.
    is_certain: bool = True
    # In place of `chunk`: the marks of lines, to show the chunk that has most of them.
    written: Set[str] | None = None
    # The marks of the subject's lines that it wrote.
    wrote: Set[str] = frozenset()
    # The lines that the memory cites, whichever end of the link that is.
    cited: tuple[int, int] | None = None

    def chunk_to_show(self, corpus: Corpus) -> int | None:
        """Few of a subject's links are shown, so the others' files are not read."""
        if self.written is None:
            return self.chunk
        chunks = corpus.chunks_of(self.document)[: _MOST_CHUNKS_COMPARED if self.written else 1]
        shared = [len(self.written & set(marks_of(row.text.split("\n")))) for row in corpus.chunks(chunks)]
        return chunks[shared.index(max(shared))]
