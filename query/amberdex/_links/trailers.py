"""Commits and the conversations that were recorded with them. Both have their checkpoint's id as a tag."""

from collections.abc import Sequence

from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.vocabulary import CHECKPOINT_TAG, KINDS
from amberdex._core.store.corpus import Corpus


def requests_recorded_with(corpus: Corpus, scope: str, commit: DocumentRow) -> dict[int, int]:
    """By conversation, its last request before the commit."""
    requests = _tagged(corpus, scope, commit.tags, "message")
    return {corpus.layout.conversation.item(number): number for number in requests}


def commits_recorded_with(corpus: Corpus, scope: str, message: int) -> dict[int, int]:
    """Each commit of the message's conversation, with the last request before it."""
    layout = corpus.layout
    own = corpus.having("tags")
    requests: list[int] = own[layout.conversation[own] == layout.conversation[message]].tolist()
    rows = zip(requests, corpus.documents(requests), strict=True)
    return {commit: request for request, row in rows for commit in _tagged(corpus, scope, row.tags, "commit")}


def _tagged(corpus: Corpus, scope: str, tags: Sequence[str], kind: str) -> list[int]:
    if not (wanted := [tag for tag in tags if tag.startswith(CHECKPOINT_TAG)]):
        return []
    found = corpus.lookup("tags", wanted, scope)
    numbers: list[int] = found[corpus.layout.kind[found] == KINDS.index(kind)].tolist()
    return numbers
