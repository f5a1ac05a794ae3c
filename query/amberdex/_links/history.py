"""Between files and the requests and commits that touched them."""

from collections.abc import Iterator

import numpy as np

from amberdex._core.console import counted
from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import marks_of, unpacked
from amberdex._core.store.corpus import Corpus
from amberdex._links.subject import Link, Subject, whole_word
from amberdex._search.parse.query import CODE_SHAPED

# The newest of a file's requests and commits, and the files of one of them, that are looked at.
_MOST_TOUCHES = 1000
_MOST_FILES = 100
_MOST_CHUNKS_COMPARED = 64


def of_a_file(subject: Subject) -> Iterator[Link]:
    """Those that wrote the most of today's lines come first, then the newest. A conversation is there once."""
    if not (path := subject.location):
        return
    corpus, today = subject.corpus, set(marks_of(subject.lines))
    edits = [(len(today & unpacked(row.edits[path])), n, row) for n, row in _touching(subject, "edits", path)]
    seen = set()
    for written, number, row in sorted(edits, key=lambda edit: -edit[0]):
        if (talk := corpus.layout.conversation.item(number)) in seen:
            continue
        seen.add(talk)
        named = _definition_named(subject, number)
        if written:
            reason = f"wrote {counted(written, 'line')} of {subject.label if subject.span else path}"
        else:
            reason = f"changed {path}" + (f", and names {named}" if named else "")
        relation = "committed_in" if row.kind == "commit" else "edited_in"
        yield Link(relation, number, reason, is_close=bool(subject.span and (written or named)))
    for number, _ in _touching(subject, "reads", path):
        if (talk := corpus.layout.conversation.item(number)) not in seen:
            seen.add(talk)
            yield Link("read_in", number, f"read {path}")


def of_a_commit(subject: Subject) -> Iterator[Link]:
    edits = {path: unpacked(marks) for path, marks in subject.row.edits.items()}
    yield from _files(subject, "committed", edits, "changed by this commit")
    yield from _sharing_lines(subject, edits, "edited_in")


def of_a_message(subject: Subject) -> Iterator[Link]:
    """What its own request led to comes before the rest of its conversation's."""
    corpus, layout = subject.corpus, subject.corpus.layout
    requests = np.union1d(corpus.having("edits"), corpus.having("reads"))
    requests = requests[layout.conversation[requests] == layout.conversation[subject.document]]
    asked = corpus.lookup("role", ["user"], subject.scope)
    own = asked[(asked <= subject.document) & (layout.thread[asked] == layout.thread[subject.document])][-1:]
    is_own = np.isin(requests, own if len(own) else [subject.document])
    for numbers, is_close in ((requests[is_own], True), (requests[~is_own][-_MOST_TOUCHES:], False)):
        rows, where = corpus.documents(numbers.tolist()), "for this request" if is_close else "in this conversation"
        edits: dict[str, set[str]] = {}
        for path, marks in (edit for row in rows for edit in row.edits.items()):
            edits.setdefault(path, set()).update(unpacked(marks))
        reads: dict[str, set[str]] = {path: set() for row in rows for path in row.reads if path not in edits}
        links = [
            *_files(subject, "edited", edits, f"edited {where}"),
            *_files(subject, "read", reads, f"read {where}"),
            *_sharing_lines(subject, edits, "committed_in"),
        ]
        yield from (link._replace(is_close=is_close and link.relation != "read") for link in links)


def files_edited(corpus: Corpus, requests: Array) -> list[str]:
    """In the order in which they were first edited."""
    rows = corpus.documents(requests[:_MOST_TOUCHES].tolist())
    return list(dict.fromkeys(path for row in rows for path in row.edits))[:_MOST_FILES]


def _touching(subject: Subject, field: str, path: str) -> list[tuple[int, DocumentRow]]:
    """Newest first. Another project's README.md is another file, so the scope is the subject's."""
    corpus = subject.corpus
    found = corpus.lookup(field, [path], subject.scope)
    numbers = found[np.lexsort((-found, -corpus.layout.updated_at[found]))][:_MOST_TOUCHES].tolist()
    rows = zip(numbers, corpus.documents(numbers), strict=True)
    return [(number, row) for number, row in rows if path in getattr(row, field)]  # the lookup ignores case


def _definition_named(subject: Subject, document: int) -> str | None:
    names = [name for name in subject.names if CODE_SHAPED.search(name)] if subject.span else []
    text = subject.corpus.chunks(subject.corpus.chunks_of(document)[:1])[0].text if names else ""
    return next((name for name in names if whole_word(name).search(text)), None)


def _files(subject: Subject, relation: str, edits: dict[str, set[str]], reason: str) -> Iterator[Link]:
    """The most changed first, each at the chunk that has most of what was written."""
    corpus = subject.corpus
    for path in sorted(edits, key=lambda path: -len(edits[path]))[:_MOST_FILES]:
        found = [*corpus.lookup("location", [path], subject.scope), *corpus.lookup("path", [path], subject.scope)]
        numbers = list(map(int, found[:2]))
        rows = zip(numbers, corpus.documents(numbers), strict=True)
        number = next((number for number, row in rows if (row.location or row.path) == path), None)
        if number is not None:
            chunks = corpus.chunks_of(number)[: _MOST_CHUNKS_COMPARED if edits[path] else 1]
            shared = [len(edits[path].intersection(marks_of(row.text.split("\n")))) for row in corpus.chunks(chunks)]
            yield Link(relation, number, reason, chunks[shared.index(max(shared))])


def _sharing_lines(subject: Subject, edits: dict[str, set[str]], relation: str) -> Iterator[Link]:
    """A request and a commit that wrote the same lines of the same files."""
    shared: dict[int, int] = {}
    for path in sorted(filter(edits.__getitem__, edits), key=lambda path: -len(edits[path]))[:_MOST_FILES]:
        for number, row in _touching(subject, "edits", path):
            if (row.kind == "commit") == (relation == "committed_in"):
                shared[number] = shared.get(number, 0) + len(edits[path] & unpacked(row.edits[path]))
    seen = set()
    for number in sorted(filter(shared.__getitem__, shared), key=lambda number: -shared[number]):
        if (talk := subject.corpus.layout.conversation.item(number)) not in seen:
            seen.add(talk)
            yield Link(relation, number, f"has {counted(shared[number], 'line')} in common with it", is_certain=False)
