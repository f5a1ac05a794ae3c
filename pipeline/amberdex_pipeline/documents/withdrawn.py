"""What a conversation has taken back stays out, even if an earlier build read it."""

from bisect import bisect_left

from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.formats.document import Conversation


def drop_withdrawn(files: list[ReadFile]) -> None:
    """With the sub-agents that an undone turn started. Their entries remain, so that their kept copies go too."""
    if not any(talk.withdrawn for file in files for talk in file.conversations):
        return
    entries: dict[Conversation, list[Entry]] = {}
    for entry in (entry for file in files for entry in file.entries if entry.session):
        entries.setdefault(entry.conversation, []).append(entry)
    turns: dict[str, list[tuple[int, bool]]] = {}
    for talk in (talk for talk in entries if talk.withdrawn):
        withdrawn = set(talk.withdrawn)
        for entry in entries[talk]:
            entry.is_kept &= entry.id not in withdrawn
        if not talk.delegated:
            requests = (entry for entry in entries[talk] if entry.role == "user")
            turns[talk.session] = sorted((e.updated_at, e.id in withdrawn) for e in requests if e.updated_at)
    for talk, own in entries.items():
        starts, began = turns.get(talk.parent or talk.session), own[0].updated_at
        if talk.delegated and starts and began and (turn := bisect_left(starts, (began, True))) and starts[turn - 1][1]:
            for entry in own:
                entry.is_kept = False
