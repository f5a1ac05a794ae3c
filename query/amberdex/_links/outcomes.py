"""What a message's turn adds to it: what was asked, on which branch, how it ended, and who objected later."""

from collections.abc import Iterable
from typing import NamedTuple

from amberdex._core.store.corpus import Corpus
from amberdex._core.store.corrections import corrections_of
from amberdex._core.store.kept import kept
from amberdex._core.store.turns import branch_of, replies_to, request_of
from amberdex._links.cited import fault_of
from amberdex._links.overtaken import outdated_word, overtaken
from amberdex._results import Hit, PackEntry
from amberdex._search.show.conversations import openings

_ASKED_CHARS = 160
_CORRECTION_CHARS = 240
_OUTCOME_CHARS = 400
_BYTES_A_TURN = 2000


class Said(NamedTuple):
    document: int
    id: str
    text: str


class Turn(NamedTuple):
    request: Said | None
    branch: str | None
    # The last reply, which after corrections is the one to the last of them.
    outcome: Said | None
    correction: Said | None
    overtaken: str | None


def add_turns(items: Iterable[Hit | PackEntry], corpus: Corpus) -> None:
    """A memory has no turn, but is marked in the same way if what it cites has changed."""
    for item in items:
        may_cite = item.kind in ("memory", "note") and len(corpus.layout.citing)
        if may_cite and (memory := _number_of(item, corpus)) is not None:
            item.overtaken = fault_of(corpus, memory)
        if item.kind != "message" or not item.session or (number := _number_of(item, corpus)) is None:
            continue
        turn = _turn(corpus, request := request_of(corpus, number))
        said = item.snippet if isinstance(item, Hit) else item.text
        item.branch, item.overtaken = turn.branch, turn.overtaken or outdated_word(corpus, request, said)
        if turn.request and number != request:
            item.asked = turn.request.text
        if turn.outcome and number < turn.outcome.document:
            item.outcome_id, item.outcome = turn.outcome.id, turn.outcome.text
        if turn.correction:
            item.correction_id, item.correction = turn.correction.id, turn.correction.text


def _number_of(item: Hit | PackEntry, corpus: Corpus) -> int | None:
    found = corpus.lookup("id", [item.id], item.scope).tolist()
    rows = zip(found, corpus.documents(found), strict=True)
    return next((n for n, row in rows if row.id == item.id and corpus.entry_of(n).archived == item.archived), None)


@kept(lambda _: _BYTES_A_TURN)
def _turn(corpus: Corpus, request: int) -> Turn:
    row = corpus.documents([request])[0]
    corrections = corrections_of(corpus, request)
    replies = replies_to(corpus, corrections[-1] if corrections else request)
    last = next((n for n in reversed(replies) if not corpus.layout.is_narration[n]), None)
    return Turn(
        request=_said(corpus, request, _ASKED_CHARS) if row.role == "user" else None,
        branch=branch_of(corpus, request),
        outcome=None if last is None else _said(corpus, last, _OUTCOME_CHARS),
        correction=_said(corpus, corrections[0], _CORRECTION_CHARS) if corrections else None,
        overtaken=overtaken(corpus, request),
    )


def _said(corpus: Corpus, document: int, most: int) -> Said:
    return Said(document, corpus.documents([document])[0].id, openings(corpus, [document], most)[document])
