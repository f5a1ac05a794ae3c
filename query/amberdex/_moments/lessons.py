"""What the cache's rows say of a file as it is on disk: the memories that cite it, and who wrote its lines and why."""

import _sqlite3 as sqlite3
import math
import os
import posixpath
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amberdex._core.format.citations import Cite, Standing, compare, fault, has_moved_to, overlap, span_text
from amberdex._core.format.file_history import (
    CITATION,
    CITED_LINES,
    EDIT,
    REASON,
    TURN,
    Citation,
    CitedLines,
    Edit,
    Turn,
    names_under,
    rows_under,
)
from amberdex._core.format.line_marks import lines_by_mark, marks_of, unpacked
from amberdex._core.text.changed_words import changed_word
from amberdex._moments.event import Opened
from amberdex._moments.markers import key_of

_MOST_BYTES = 1 << 20
_MOST_CONVERSATIONS = 3
_MOST_FORMER_PATHS = 40
# One line in common may be chance, or an import.
_LEAST_LINES = 2
# Of the lines of the turn that wrote most.
_LEAST_SHARE = 0.1
_WEEK = 7 * 86_400_000
_TELLING_WORDS = 5
_NAME = re.compile(r"(?<![A-Za-z_])[A-Za-z_]*(?:[a-z][A-Z]|[a-z]_[a-z])\w*")
_WORD = re.compile(r"[A-Z]?[a-z]{4,}")


class Lesson(NamedTuple):
    id: str
    path: str | None
    day: str
    text: str
    # What led to it, to be shown if there is room.
    asked: str = ""
    is_memory: bool = False
    # Whether the agent has just replaced lines that it wrote.
    is_replaced: bool = False
    # That the lines which it speaks of have changed.
    fault: str | None = None

    @property
    def key(self) -> str:
        return key_of(self.text if self.is_memory else self.id)


class _Author(NamedTuple):
    scope: str
    edit: Edit
    # Of its marks, those that the agent has before it, and those that it has replaced.
    seen: set[str]
    replaced: set[str]

    def rank(self) -> tuple[int, float]:
        """Much work, and recent work, is the likeliest to be changed again."""
        return -len(self.replaced), -math.log1p(len(self.seen)) - (self.edit.time or 0) / _WEEK


class StoredLessons(NamedTuple):
    cache: sqlite3.Connection
    # For each scope that may be seen, the names that several of its files have.
    shared_names: dict[str, list[str]]
    session: str

    def of(self, path: str, file: Path, opened: Opened) -> Iterator[Lesson]:
        lines = _lines_of(file)
        today = lines_by_mark(lines)
        citing = self._citing(path, file, lines, set(today), opened)
        yield from citing
        yield from (lesson for lesson in self._naming(path) if all(lesson.id != other.id for other in citing))
        read = lines[opened.first_line - 1 : opened.last_line]
        present = today if len(read) == len(lines) else lines_by_mark(read)
        old = lines_by_mark((opened.replaced or "").split("\n"))
        authors, by_mark = self._authors(path, file, set(present), old.keys() - present), present | old
        for scope, edit, seen, replaced in authors:
            for row in rows_under(self.cache, TURN, scope, edit.turn):
                reason, asked = _why(Turn(*row), path, "\n".join(by_mark[mark] for mark in replaced or seen))
                if reason:
                    change = None if replaced else changed_word(f"{reason} {asked}", unpacked(edit.marks), lines, today)
                    yield Lesson(edit.turn, None, _day(edit.time), reason, asked, False, bool(replaced), change)

    def _citing(self, path: str, file: Path, lines: list[str], marks: set[str], opened: Opened) -> list[Lesson]:
        """Judged by the disk. Those that cite the lines at hand come first, and then the newest."""
        root, found = file.parents[path.count("/")], []
        for scope in self.shared_names:
            for row in map(CitedLines._make, rows_under(self.cache, CITED_LINES, scope)):
                memory, cite = Citation(*row.memory), Cite(*row.cite)
                if cite.path == path or _has_moved(cite, root / cite.path, marks, lines):
                    standing = compare(cite, lines)
                    place = cite._replace(path=path, lines=span_text(standing.span) or cite.lines).place
                    mark = fault(place, is_gone=False) if standing.has_changed else None
                    # An edit may give only a part of a line, so any change may be this one's.
                    is_replaced = bool(opened.replaced and cite.span and standing.has_changed)
                    lesson = Lesson(memory.id, memory.path, _day(memory.time), memory.text, "", True, is_replaced, mark)
                    rank = not is_replaced, _distance(cite, standing, opened), -(memory.time or 0), memory.id, not mark
                    found.append((rank, lesson))
        best: dict[str, Lesson] = {}
        for _, lesson in sorted(found, key=lambda each: each[0]):
            best.setdefault(lesson.id, lesson)
        return list(best.values())

    def _naming(self, path: str) -> Iterator[Lesson]:
        """By its path, or by an ending of it. The newest come first."""
        parts = path.lower().split("/")
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        found = {
            Citation(*row)
            for scope, shared in self.shared_names.items()
            for ending in endings
            if ending not in shared or ending == endings[0]
            for row in rows_under(self.cache, CITATION, scope, ending)
        }
        for memory in sorted(found, key=lambda memory: (-(memory.time or 0), memory.id)):
            yield Lesson(memory.id, memory.path, _day(memory.time), memory.text, is_memory=True)

    def _authors(self, path: str, file: Path, seen: set[str], replaced: set[str]) -> list[_Author]:
        """A line is of the last turn that wrote it. Each conversation is there once, by the turn that wrote most."""
        edits = [(scope, edit) for scope in self.shared_names for edit in self._edits(scope, path, file, seen)]
        authors = []
        for scope, edit in sorted(edits, key=lambda each: (-(each[1].time or 0), each[1].turn)):
            marks = unpacked(edit.marks)
            author = _Author(scope, edit, marks & seen, marks & replaced)
            seen, replaced = seen - marks, replaced - marks
            if edit.session != self.session and (
                author.replaced or len(author.seen) >= min(_LEAST_LINES, len(marks) or 1)
            ):
                authors.append(author)
        best: dict[str, _Author] = {}
        for author in sorted(authors, key=lambda each: (-len(each.replaced), -len(each.seen))):
            best.setdefault(author.edit.session, author)
        least = _LEAST_SHARE * max((len(author.seen) for author in authors), default=0)
        telling = (author for author in best.values() if author.replaced or len(author.seen) >= least)
        return sorted(telling, key=_Author.rank)[:_MOST_CONVERSATIONS]

    def _edits(self, scope: str, path: str, file: Path, today: set[str]) -> list[Edit]:
        """With none under its path, those of a file that is gone and whose lines it has, as after a rename."""
        if own := [Edit(*row) for row in rows_under(self.cache, EDIT, scope, path)]:
            return own
        root, name = file.parents[path.count("/")], posixpath.basename(path)
        others = names_under(self.cache, EDIT, scope, posixpath.splitext(name)[1] or name) if today else set()
        near = (o for o in others if posixpath.basename(o) == name or posixpath.dirname(o) == posixpath.dirname(path))
        gone = sorted(other for other in near if not (root / other).exists())[:_MOST_FORMER_PATHS]
        edits = (Edit(*row) for other in gone for row in rows_under(self.cache, EDIT, scope, other))
        return [edit for edit in edits if 2 * len(today & unpacked(edit.marks)) > len(unpacked(edit.marks)) + 1]


def _has_moved(cite: Cite, former: Path, marks: set[str], lines: list[str]) -> bool:
    """Whether the file with these marks and lines has more of what was cited than the cited file has kept."""
    own = unpacked(cite.marks)
    if (own and own.isdisjoint(marks)) or not cite.digest:
        return False
    is_file_gone = not os.path.lexists(former)
    if not has_moved_to(cite, marks, lambda: lines, is_file_gone=is_file_gone):
        return False
    kept = len(own.intersection(marks_of(_lines_of(former))))
    return is_file_gone or (2 * kept <= len(own) and kept < len(own & marks))


def _distance(cite: Cite, standing: Standing, opened: Opened) -> int:
    """The lines at hand, the whole file, or other lines."""
    span = standing.span or cite.span
    if span is None:
        return 1
    if opened.replaced is not None:
        return 0 if standing.has_changed else 2
    return 0 if overlap(span, (opened.first_line, opened.last_line or span[1])) else 2


def _lines_of(file: Path) -> list[str]:
    if not os.path.isfile(file):
        return []
    with file.open("rb") as stream:
        return stream.read(_MOST_BYTES).decode(errors="replace").split("\n")


def _why(turn: Turn, path: str, written: str) -> tuple[str, str]:
    """The most telling text about these lines, and the request that led to them if that is another."""
    name = posixpath.basename(path)
    names, words = set(_NAME.findall(written)), set(map(str.lower, _WORD.findall(f"{name} {written}")))

    def nearness(text: str) -> float:
        shared = words.intersection(map(str.lower, _WORD.findall(text)))
        return bool(name in text or names.intersection(_NAME.findall(text))) + math.sqrt(len(shared))

    # A request such as "yes, and add tests" means nothing outside its conversation.
    is_clear = len(turn.asked.split()) >= _TELLING_WORDS and nearness(turn.asked) > 1
    asked = turn.asked if is_clear else turn.topic or turn.asked
    near = [(worth >= REASON, worth + own, text) for worth, text in turn.sentences if (own := nearness(text)) > 1]
    reasons = [(False, 0.0, text) for worth, text in turn.sentences if worth >= REASON]
    is_a_reason, _, text = max(near or reasons[:1], default=(False, 0, asked))
    if is_clear and not is_a_reason:  # what was wanted says more than what was done
        return asked, ""
    adds_to_it = text not in asked and asked not in text and len(asked.split()) >= _TELLING_WORDS and nearness(asked)
    return text, asked if adds_to_it else ""


def _day(milliseconds: int | None) -> str:
    return "" if milliseconds is None else time.strftime("%Y-%m-%d", time.localtime(max(milliseconds, 0) // 1000))
