"""Once every file is read: which documents stay, in which segment, and in which order."""

from itertools import pairwise
from typing import NamedTuple

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.identity import with_unique_ids
from amberdex_pipeline.documents.replays import without_replays
from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.documents.superseded import mark_superseded


class SegmentKey(NamedTuple):
    scope: str
    archived: bool


def settle(files: list[ReadFile], report: Report) -> dict[SegmentKey, list[Entry]]:
    unique = with_unique_ids([entry for file in files for entry in file.entries], report)
    kept = [entry for entry in unique if entry.is_kept]
    report.dropped = len(unique) - len(kept)
    originals = without_replays(kept, files)
    report.replayed += len(kept) - len(originals)
    segments: dict[SegmentKey, list[Entry]] = {}
    for entry in originals:
        segments.setdefault(SegmentKey(entry.scope, entry.archived), []).append(entry)
    for entries in segments.values():
        entries.sort(key=_place)
        mark_superseded(entries)
        _mark_openings(entries)
    return dict(sorted(segments.items()))


def _mark_openings(entries: list[Entry]) -> None:
    for before, entry in pairwise(entries):
        if entry.session and entry.session == before.session:
            entry.opens_conversation, entry.opens_thread = False, entry.thread != before.thread


def _place(entry: Entry) -> tuple[str, str, float]:
    """The messages of a thread are adjacent: a transcript's in the file's order, and others in order of time."""
    if not entry.session:
        return "", entry.id, 0
    if entry.replay_key:
        return entry.session, entry.thread, 0
    return entry.session, entry.thread, float("-inf") if entry.updated_at is None else entry.updated_at
