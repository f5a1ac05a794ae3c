"""The memories that cite a file's lines, judged by the file as it is on disk."""

import os
from collections.abc import Iterable
from pathlib import Path

from amberdex._core.format.citations import Cite, Standing, compare, fault, has_moved_to, overlap, span_text
from amberdex._core.format.file_history import Citation, CitedLines
from amberdex._core.format.line_marks import marks_of, unpacked
from amberdex._moments.event import Opened
from amberdex._moments.lesson import Lesson, day_of, lines_of


def lessons_citing(
    rows: Iterable[CitedLines], path: str, file: Path, lines: list[str], marks: set[str], opened: Opened
) -> list[Lesson]:
    """Those that cite the lines at hand come first, and then the newest."""
    root, found = file.parents[path.count("/")], []
    for row in rows:
        memory, cite = Citation(*row.memory), Cite(*row.cite)
        if cite.path == path or _has_moved(cite, root / cite.path, marks, lines):
            standing = compare(cite, lines)
            place = cite._replace(path=path, lines=span_text(standing.span) or cite.lines).place
            mark = fault(place, is_gone=False) if standing.has_changed else None
            # An edit may give only a part of a line, so any change may be this one's.
            is_replaced = bool(opened.replaced and cite.span and standing.has_changed)
            lesson = Lesson(memory.id, memory.path, day_of(memory.time), memory.text, "", True, is_replaced, mark)
            rank = not is_replaced, _distance(cite, standing, opened), -(memory.time or 0), memory.id, not mark
            found.append((rank, lesson))
    best: dict[str, Lesson] = {}
    for _, lesson in sorted(found, key=lambda each: each[0]):
        best.setdefault(lesson.id, lesson)
    return list(best.values())


def _has_moved(cite: Cite, former: Path, marks: set[str], lines: list[str]) -> bool:
    """Whether the file with these marks and lines has more of what was cited than the cited file has kept."""
    own = unpacked(cite.marks)
    if (own and own.isdisjoint(marks)) or not cite.digest:
        return False
    is_file_gone = not os.path.lexists(former)
    if not has_moved_to(cite, marks, lambda: lines, is_file_gone=is_file_gone):
        return False
    kept = len(own.intersection(marks_of(lines_of(former))))
    return is_file_gone or (2 * kept <= len(own) and kept < len(own & marks))


def _distance(cite: Cite, standing: Standing, opened: Opened) -> int:
    """The lines at hand, the whole file, or other lines."""
    span = standing.span or cite.span
    if span is None:
        return 1
    if opened.replaced is not None:
        return 0 if standing.has_changed else 2
    return 0 if overlap(span, (opened.first_line, opened.last_line or span[1])) else 2
