"""What the cache's rows say of a file as it is on disk: the memories that cite it, and who wrote its lines and why."""

import _sqlite3 as sqlite3
import math
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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
from amberdex._core.format.line_marks import lines_by_mark, unpacked
from amberdex._core.text.changed_words import changed_word
from amberdex._moments.event import Opened
from amberdex._moments.lesson import Lesson, day_of, lines_of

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
        lines = lines_of(file)
        today = lines_by_mark(lines)
        citing = []
        if cited := [row for scope in self.shared_names for row in rows_under(self.cache, CITED_LINES, scope)]:
            from amberdex._moments.citing import lessons_citing

            citing = lessons_citing(map(CitedLines._make, cited), path, file, lines, set(today), opened)
        yield from citing
        yield from (lesson for lesson in self._naming(path) if all(lesson.id != other.id for other in citing))
        read = lines[opened.first_line - 1 : opened.last_line]
        present = today if len(read) == len(lines) else lines_by_mark(read)
        old = lines_by_mark((opened.replaced or "").split("\n"))
        authors, by_mark = self._authors(path, file, set(present), old.keys() - present), present | old
        for scope, edit, seen, replaced in authors:
            for turn in (Turn(*row) for row in rows_under(self.cache, TURN, scope, edit.turn)):
                reason, asked = _why(turn, path, "\n".join(by_mark[mark] for mark in replaced or seen))
                if reason:
                    change = None if replaced else changed_word(f"{reason} {asked}", unpacked(edit.marks), lines, today)
                    day = day_of(edit.time)
                    yield Lesson(edit.turn, None, day, reason, asked, False, bool(replaced), change, turn.correction)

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
            yield Lesson(memory.id, memory.path, day_of(memory.time), memory.text, is_memory=True)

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
