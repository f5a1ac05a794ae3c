"""Chooses what to add to a prompt."""

from collections.abc import Callable, Collection, Sequence
from typing import cast

from amberdex._cli.hook.markers import key_of
from amberdex._cli.hook.prompts import query_of
from amberdex._cli.hook.text import MOST_CHARS, Recalled, recalled_text
from amberdex._cli.search import worth_saying
from amberdex._index import Index
from amberdex._search.passage import WANTS_PASSAGES, HitInLines

# Hits that were added before keep their places, or every prompt on one subject would bring three worse ones.
MOST_HITS = 3


def recall(
    index: Index,
    prompt: str,
    *,
    scopes: Sequence[str] = (),
    sessions: Sequence[str] = (),
    added: Collection[str] = (),
    warn: Callable[[list[str]], None] = lambda warnings: None,
) -> str:
    """The text to add, or none. It has nothing of these `sessions`, nor anything whose key is among the `added`."""
    if not (query := query_of(prompt)):
        return ""
    before = WANTS_PASSAGES.set(True)
    try:
        response = index.search(
            query, scopes=list(scopes), exclude_session=list(sessions), min_confidence="strong", limit=MOST_HITS
        )
    finally:
        WANTS_PASSAGES.reset(before)
    warn(worth_saying(response.warnings, response.requested_mode))
    new: dict[str, Recalled] = {}
    for hit in cast(list[HitInLines], response.hits):
        recalled = _with_text(index, hit)
        if recalled.key not in added:
            new.setdefault(recalled.key, recalled)
    return recalled_text(list(new.values()), names_scope=len(response.scopes) > 1)


def _with_text(index: Index, hit: HitInLines) -> Recalled:
    """A short text is taken whole, however many chunks it has. Of code, the passage is the unit."""
    passage, is_whole = hit.passage, False
    if hit.kind != "code":
        document = index.get(hit.id, scopes=[hit.scope], max_chars=MOST_CHARS)
        lines = [line.removesuffix("\r") for line in document.text.rstrip().split("\n")]
        first = document.start_line if passage.is_in_file and document.start_line else 1
        row = passage.first + passage.row - first
        if is_whole := not document.truncated and 0 <= row < len(lines):
            passage = passage._replace(lines=lines, first=first, row=row)
    if not any(map(str.strip, passage.lines)):  # a record may have only properties
        passage = passage._replace(lines=[hit.snippet], row=0, column=0)
    return Recalled(hit, passage, is_whole, key_of("\n".join(passage.lines)))
