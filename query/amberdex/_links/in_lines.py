"""Which of a file's lines a link concerns today, as ranges of their numbers."""

from collections.abc import Set

from amberdex._core.format.line_marks import marks_of
from amberdex._links.history import written_by
from amberdex._links.mentions import citing
from amberdex._links.subject import Link, Subject
from amberdex._links.written import lines_today

Ranges = list[list[int]]


def of_a_link(subject: Subject, link: Link) -> Ranges:
    if link.cited:
        return [list(link.cited)]
    if link.written:
        return _ranges(lines_today(subject.corpus, link.document) or [], 1, link.written)
    return _in_subject(subject, link.wrote)


def of_a_file(subject: Subject) -> dict[str, Ranges]:
    found = {relation: _in_subject(subject, marks) for relation, marks in written_by(subject).items()}
    found["mentioned_by"] = sorted(list(link.cited) for link in citing(subject) if link.cited)
    return {relation: ranges for relation, ranges in found.items() if ranges}


def _in_subject(subject: Subject, marks: Set[str]) -> Ranges:
    if not marks or not subject.row.verbatim:
        return []
    return _ranges(subject.lines, subject.span[0] if subject.span else subject.row.line or 1, marks)


def _ranges(lines: list[str], first: int, marks: Set[str]) -> Ranges:
    """A line that is too short to have a mark belongs to a range if the lines on both sides do."""
    ranges: Ranges = []
    is_open = False
    for number, line in enumerate(lines, first):
        for mark in marks_of([line]):
            if mark in marks and is_open:
                ranges[-1][1] = number
            elif mark in marks:
                ranges.append([number, number])
            is_open = mark in marks
    return ranges
