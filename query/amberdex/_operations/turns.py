"""A message's conversation as turns, for `get`: all of its outline, and the texts and results near that message."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import unpacked
from amberdex._core.format.vocabulary import Trait, to_iso
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.corrections import corrections_of
from amberdex._core.store.turns import branch_of
from amberdex._core.text.go_aheads import is_a_go_ahead
from amberdex._links.history import commits_sharing_lines
from amberdex._links.overtaken import overtaken, was_deleted
from amberdex._links.parts import part_of
from amberdex._links.trailers import commits_recorded_with
from amberdex._links.written import file_at, file_today
from amberdex._operations.places import Place
from amberdex._results import EditedFile, Turn, TurnCommit, TurnMessage
from amberdex._search.show.conversations import openings, own_in_order, session_messages

_ASKED_CHARS = 160
_MOST_TEXTS = 400
_MOST_COMMITS = 5
# Of a turn's files, those that are read to find its lines.
_MOST_FILES_READ = 20


def turns_around(place: Place, max_chars: int) -> list[Turn]:
    corpus, scope = place.corpus, place.segment.scope
    main, delegated = _threads(place)
    in_main = [number for thread in main for number in thread]
    numbers = in_main + [number for thread in delegated for number in thread]
    rows = dict(zip(numbers, corpus.documents(numbers), strict=True))
    texts = _texts_near(corpus, numbers, numbers.index(place.document), max_chars)
    asked = openings(corpus, (number for number, row in rows.items() if row.role == "user"), _ASKED_CHARS)
    recorded = commits_recorded_with(corpus, scope, place.document)
    times = corpus.layout.updated_at
    # A clock may have been set back.
    main_times = np.maximum.accumulate(times[in_main])
    turns = []
    for position, thread in enumerate(main + delegated):
        before = in_main[max(int(main_times.searchsorted(times[thread[0]], "right")) - 1, 0)]
        for own in _cut_into_turns(thread, rows, asked):
            turn = Turn(
                asked=asked.get(own[0]),
                thread=position,
                delegated_after=rows[before].id if position >= len(main) else None,
                messages=[_message(corpus, number, rows[number], texts.get(number)) for number in own],
            )
            if place.document in own or not texts.keys().isdisjoint(own):
                _add_results(turn, corpus, [own[0], *(number for number in own[1:] if number in asked)], recorded)
            turns.append(turn)
    return turns


def _threads(place: Place) -> tuple[list[list[int]], list[list[int]]]:
    """The main ones, of which a resumed session has several, and the sub-agents'. Each by when it began."""
    corpus, layout = place.corpus, place.corpus.layout
    messages = session_messages(corpus, layout.conversation == layout.conversation[place.document])
    own = set(layout.thread[own_in_order(corpus, messages)].tolist())
    threads = [list(thread) for _, thread in groupby(messages.tolist(), layout.thread.item)]
    threads.sort(key=lambda thread: (layout.updated_at.item(thread[0]), layout.traits.item(thread[0]) & Trait.SUBAGENT))
    main = [thread for thread in threads if layout.thread.item(thread[0]) in own]
    return main, [thread for thread in threads if layout.thread.item(thread[0]) not in own]


def _cut_into_turns(thread: list[int], rows: dict[int, DocumentRow], asked: dict[int, str]) -> Iterator[list[int]]:
    """A go-ahead starts none, since what is edited after it counts for the request before."""
    start = 0
    for position, number in enumerate(thread):
        if position and number in asked and (rows[number].edits or not is_a_go_ahead(asked[number])):
            yield thread[start:position]
            start = position
    yield thread[start:]


def _texts_near(corpus: Corpus, numbers: list[int], centre: int, room: int) -> dict[int, str]:
    """Whole ones only."""
    texts = {}
    for position in sorted(range(len(numbers)), key=lambda position: abs(position - centre))[:_MOST_TEXTS]:
        number = numbers[position]
        if len(text := corpus.text_of(number)) <= room:
            texts[number] = text
            room -= len(text)
    return texts


def _message(corpus: Corpus, number: int, row: DocumentRow, text: str | None) -> TurnMessage:
    part = part_of(corpus, number, row)
    return TurnMessage(id=row.id, role=row.role, part=part, updated_at=to_iso(row.updated_at), text=text)


def _add_results(turn: Turn, corpus: Corpus, requests: list[int], recorded: dict[int, int]) -> None:
    first, scope = requests[0], corpus.entry_of(requests[0]).scope
    edits = corpus.documents([first])[0].edits
    turn.branch, turn.overtaken = branch_of(corpus, first), overtaken(corpus, first)
    turn.files = [
        _file(corpus, scope, path, unpacked(marks) if position < _MOST_FILES_READ else set())
        for position, (path, marks) in enumerate(edits.items())
    ]
    commits = [commit for commit, request in recorded.items() if request in requests]
    commits = list(dict.fromkeys(commits + (commits_sharing_lines(corpus, first) if edits else [])))[:_MOST_COMMITS]
    rows = corpus.documents(sorted(commits, key=corpus.layout.updated_at.item))
    turn.commits = [TurnCommit(id=row.id, title=row.title) for row in rows]
    if corrections := corrections_of(corpus, requests[-1])[:1]:
        turn.correction_id = corpus.documents(corrections)[0].id
        turn.correction = openings(corpus, corrections, _ASKED_CHARS)[corrections[0]]


def _file(corpus: Corpus, scope: str, path: str, written: set[str]) -> EditedFile:
    if (file := file_at(corpus, scope, path)) is None:
        return EditedFile(path=path, state="gone" if was_deleted(corpus, scope, path) else "not_indexed")
    line = None
    if written and (today := file_today(corpus, file)):
        # The longest, since a short one may stand in many places.
        standing = [today.by_mark[mark].strip() for mark in sorted(written & today.by_mark.keys())]
        longest = max(standing, key=len, default=None)
        line = next((number for number, text in enumerate(today.lines, 1) if text.strip() == longest), None)
    return EditedFile(path=path, state="indexed", id=corpus.documents([file])[0].id, line=line)
