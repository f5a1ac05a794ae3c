"""Between files and the requests and commits that touched them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amberdex._core.console import counted
from amberdex._core.format.array import Array, among, distinct
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import MARK_CHARS, marks_of, unpacked
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.turns import request_of
from amberdex._links.subject import Link, Subject, whole, whole_word
from amberdex._links.trailers import commits_recorded_with, requests_recorded_with
from amberdex._links.written import MOST_TOUCHES, file_at, marks_today, may_lead_to, touching, writing_anywhere
from amberdex._search.parse.query import CODE_SHAPED

_LEAST_SHARED = 2
# The files of one request or commit that are looked at.
_MOST_FILES = 100
_ID_CHARS = 7
_RECORDED = "was recorded with it"


class _Edit(NamedTuple):
    document: int
    row: DocumentRow
    # As it names the file, and the subject's lines that it wrote there.
    path: str
    marks: set[str]
    # Set if the lines are only known to be in this commit, which was recorded with the request.
    commit: str | None = None


def of_a_file(subject: Subject) -> Iterator[Link]:
    """Those that wrote the lines come first. A conversation is there once, at the turn that has the most to say."""
    if not (path := subject.location):
        return
    corpus, seen = subject.corpus, set()
    for number, row, written_in, marks, commit in _authors_first(subject, _edits_of(subject, path)):
        if (talk := corpus.layout.conversation.item(number)) in seen:
            continue
        seen.add(talk)
        named = _definition_named(subject, number)
        if marks:
            reason = f"wrote {counted(len(marks), 'line')} of {subject.label if subject.span else path}"
            reason += "" if written_in == path else f", then in {written_in}"
            reason = f"led to commit {commit[:_ID_CHARS]}, which {reason}" if commit else reason
        else:
            reason = f"changed {path}" + (f", and names {named}" if named else "")
        relation, is_close = "committed_in" if row.kind == "commit" else "edited_in", bool(marks or named)
        is_certain = written_in == path and not commit
        yield Link(
            relation, number, reason, is_close=bool(subject.span) and is_close, is_certain=is_certain, wrote=marks
        )
    for number, _ in touching(corpus, subject.scope, "reads", path):
        if (talk := corpus.layout.conversation.item(number)) not in seen:
            seen.add(talk)
            yield Link("read_in", number, f"read {path}")


def written_by(subject: Subject) -> dict[str, set[str]]:
    """By relation, the marks of the file's lines that any request or any commit wrote."""
    marks: dict[str, set[str]] = {"edited_in": set(), "committed_in": set()}
    for edit in _edits_of(subject, subject.location) if subject.location else ():
        marks["committed_in" if edit.row.kind == "commit" else "edited_in"] |= edit.marks
    return marks


def missing_files(subject: Subject) -> list[str]:
    """Those that a commit or a message's conversation changed, and that the index does not have."""
    corpus, talks = subject.corpus, subject.corpus.layout.conversation
    editing = among((talks == talks[subject.document]).nonzero()[0], corpus.having("edits"))
    return [path for path in files_edited(corpus, editing) if file_at(corpus, subject.scope, path) is None]


def _edits_of(subject: Subject, path: str) -> list[_Edit]:
    """Also those of another file that has since lost the lines, as after a rename or a split."""
    corpus, scope, today = subject.corpus, subject.scope, set(marks_of(subject.lines))
    edits = [_Edit(n, r, path, today & unpacked(r.edits[path])) for n, r in touching(corpus, scope, "edits", path)]
    for edit in (_Edit(*found) for found in writing_anywhere(corpus, scope, today)):
        least = max(_LEAST_SHARED, min(len(today), len(unpacked(edit.row.edits[edit.path]))) / 2)
        if edit.path != path and len(edit.marks) >= least:
            file = file_at(corpus, scope, edit.path)
            there = set() if file is None else marks_today(corpus, file)
            if there is not None and len(edit.marks - there) >= least:
                edits.append(edit)
    return edits


def _authors_first(subject: Subject, edits: list[_Edit]) -> list[_Edit]:
    """By the very lines asked about, then by the rest, and then the newest."""
    asked = set(marks_of(subject.asked))
    last_commits: dict[str, DocumentRow] = {}
    for edit in edits:
        if edit.row.kind == "commit":
            last_commits = dict.fromkeys(edit.marks, edit.row) | last_commits

    def own_lines(edit: _Edit) -> set[str]:
        # An agent that writes a whole file again repeats lines that were committed before it was asked.
        return {mark for mark in edit.marks if may_lead_to(edit.row, last_commits.get(mark, edit.row))}

    def merit(edit: _Edit) -> tuple[int, ...]:
        own = own_lines(edit)
        return len(own & asked), len(own), len(edit.marks)

    commit = max((edit for edit in edits if edit.row.kind == "commit"), key=merit, default=None)
    requests = [edit for edit in edits if edit.row.kind != "commit"]
    if commit and commit.marks & asked and not any(own_lines(edit) & asked for edit in requests):
        edits = [*edits, *_recorded_author(subject, commit, requests)]
    return sorted(edits, key=merit, reverse=True)


def _recorded_author(subject: Subject, commit: _Edit, requests: list[_Edit]) -> Iterator[_Edit]:
    """For lines that no request is seen to write, as through a shell: the last that edited the file, or the last."""
    corpus, layout = subject.corpus, subject.corpus.layout
    if recorded := requests_recorded_with(corpus, subject.scope, commit.row):
        editing = (e.document for e in requests if e.document <= recorded.get(layout.conversation.item(e.document), -1))
        number = next(editing, max(recorded.values(), key=layout.updated_at.item))
        yield _Edit(number, corpus.documents([number])[0], commit.path, commit.marks, commit.row.id)


def of_a_commit(subject: Subject) -> Iterator[Link]:
    edits = {path: unpacked(marks) for path, marks in subject.row.edits.items()}
    yield from _files(subject, "committed", edits, "changed by this commit")
    conversation = subject.corpus.layout.conversation
    recorded = requests_recorded_with(subject.corpus, subject.scope, subject.row)
    sharing = {conversation.item(link.document): link for link in _sharing_lines(subject, [subject.row], "edited_in")}
    yield from (_as_recorded(link) for talk, link in sharing.items() if talk in recorded)
    yield from (Link("edited_in", request, _RECORDED) for talk, request in recorded.items() if talk not in sharing)
    yield from (link for talk, link in sharing.items() if talk not in recorded)


def _as_recorded(link: Link) -> Link:
    return link._replace(reason=f"{_RECORDED}, and {link.reason}", is_certain=True)


def of_a_message(subject: Subject) -> Iterator[Link]:
    """What its own request led to comes before the rest of its conversation's."""
    corpus, layout = subject.corpus, subject.corpus.layout
    talk = (layout.conversation == layout.conversation[subject.document]).nonzero()[0]
    requests = distinct(np.concatenate([among(talk, corpus.having(field)) for field in ("edits", "reads")]))
    request = request_of(corpus, subject.document)
    is_own = requests == request
    recorded = commits_recorded_with(corpus, subject.scope, subject.document)
    for numbers, is_close in ((requests[is_own], True), (requests[~is_own][-MOST_TOUCHES:], False)):
        rows, where = corpus.documents(numbers.tolist()), "for this request" if is_close else "in this conversation"
        edits: dict[str, set[str]] = {}
        for path, marks in (edit for row in rows for edit in row.edits.items()):
            edits.setdefault(path, set()).update(unpacked(marks))
        reads: dict[str, set[str]] = {path: set() for row in rows for path in row.reads if path not in edits}
        sharing = list(_sharing_lines(subject, rows, "committed_in"))
        links = [
            *_files(subject, "edited", edits, f"edited {where}"),
            *_files(subject, "read", reads, f"read {where}"),
            *(_as_recorded(link) for link in sharing if link.document in recorded),
            *(Link("committed_in", n, _RECORDED) for n, last in recorded.items() if (last == request) == is_close),
            *(link for link in sharing if link.document not in recorded),
        ]
        yield from (link._replace(is_close=is_close and link.relation != "read") for link in links)


def commits_sharing_lines(corpus: Corpus, request: int) -> list[int]:
    """Those with the most of its lines first."""
    subject = whole(corpus, request)
    return [link.document for link in _sharing_lines(subject, [subject.row], "committed_in")]


def files_edited(corpus: Corpus, requests: Array) -> list[str]:
    """In the order in which they were first edited."""
    rows = corpus.documents(requests[:MOST_TOUCHES].tolist())
    return list(dict.fromkeys(path for row in rows for path in row.edits))[:_MOST_FILES]


def _definition_named(subject: Subject, document: int) -> str | None:
    names = [name for name in subject.names if CODE_SHAPED.search(name)] if subject.span else []
    text = subject.corpus.chunks(subject.corpus.chunks_of(document)[:1])[0].text if names else ""
    return next((name for name in names if whole_word(name).search(text)), None)


def _files(subject: Subject, relation: str, edits: dict[str, set[str]], reason: str) -> Iterator[Link]:
    """The most changed first, each at the chunk that has most of what was written."""
    corpus = subject.corpus
    for path in sorted(edits, key=lambda path: -len(edits[path]))[:_MOST_FILES]:
        if (number := file_at(corpus, subject.scope, path)) is not None:
            yield Link(relation, number, reason, written=edits[path])


def _sharing_lines(subject: Subject, own: list[DocumentRow], relation: str) -> Iterator[Link]:
    """A request and a later commit that wrote the same lines of the same files."""
    wants_commits = relation == "committed_in"
    written: dict[str, list[tuple[DocumentRow, set[str]]]] = {}
    for row in own:
        for path in filter(row.edits.get, row.edits):
            written.setdefault(path, []).append((row, unpacked(row.edits[path])))
    sizes = {path: sum(len(marks) for _, marks in edits) for path, edits in written.items()}
    shared: Counter[int] = Counter()
    least: dict[int, int] = {}
    for path in sorted(written, key=lambda path: -sizes[path])[:_MOST_FILES]:
        for number, other in touching(subject.corpus, subject.scope, "edits", path):
            if (other.kind == "commit") == wants_commits:
                timely = (
                    marks
                    for row, marks in written[path]
                    if (may_lead_to(row, other) if wants_commits else may_lead_to(other, row))
                )
                shared[number] += len(unpacked(other.edits[path]) & set().union(*timely))
                # One common line is chance, unless one of the two wrote little else.
                smaller = min(sum(sizes.values()), sum(map(len, other.edits.values())) // MARK_CHARS)
                least[number] = 1 if smaller <= _LEAST_SHARED else _LEAST_SHARED
    seen = set()
    for number, count in shared.most_common():
        if count >= least[number] and (talk := subject.corpus.layout.conversation.item(number)) not in seen:
            seen.add(talk)
            yield Link(relation, number, f"has {counted(count, 'line')} in common with it", is_certain=False)
