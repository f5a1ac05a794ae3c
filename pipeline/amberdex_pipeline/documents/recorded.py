"""Recorded conversations among the others: each message once, and each checkpoint on the turn that it ends with."""

from collections.abc import Iterable

from amberdex._core.format.vocabulary import CHECKPOINT_TAG
from amberdex_pipeline.common import limits
from amberdex_pipeline.config import Source
from amberdex_pipeline.documents.checkpoint_reading import Recorded
from amberdex_pipeline.documents.settle import Kinship
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile


def in_order_of_claim(files: list[ReadFile], recorded: list[Recorded]) -> list[ReadFile]:
    """Those that do not rest. This machine's copy keeps a message, unless only the recorded one is published."""
    shared: list[ReadFile] = []
    private: list[ReadFile] = []
    for each in recorded:
        (private if each.recording.is_private else shared).extend(each.transcripts)
    return [file for file in (*shared, *files, *private) if not file.is_resting]


def merge_recorded(ordered: list[ReadFile], recorded: list[Recorded], scopes: dict[Source, str]) -> None:
    for each in recorded:
        for entry in (entry for file in each.transcripts for entry in file.entries):
            entry.scope = scopes[each.recording.log.source]
    if recorded:
        _drop_repeats(ordered, {file for each in recorded for file in each.transcripts})


def _drop_repeats(files: list[ReadFile], recorded: set[ReadFile]) -> None:
    """By id and time, since Entire's own redaction changes the text."""
    sessions = {(entry.scope, entry.session) for file in recorded for entry in file.entries}
    holders: dict[tuple[str, str, int | None], Entry] = {}
    ends: dict[str, Entry] = {}
    for file in files:
        repeats: set[Entry] = set()
        # For each of the file's threads, the one of an earlier file that has its messages so far.
        continued: dict[str, str] = {}
        for entry in (entry for entry in file.entries if (entry.scope, entry.session) in sessions):
            holder = holders.setdefault((entry.scope, entry.id, entry.updated_at), entry)
            # Entire may have joined two states of a transcript in one file.
            is_repeat = holder.file is not file or (holder is not entry and holder.replay_key == entry.replay_key)
            if is_repeat and not recorded.isdisjoint((file, holder.file)):
                repeats.add(entry)
                continued[entry.thread] = holder.thread
                continue
            if (thread := continued.get(entry.thread)) and (entry.updated_at or 0) >= (ends[thread].updated_at or 0):
                entry.thread = thread
            ends[entry.thread] = entry
        if repeats:
            file.replayed += len(repeats)
            file.entries = [entry for entry in file.entries if entry not in repeats]


def without_private_links(
    requests: list[tuple[Entry, Links]], recorded: list[Recorded], kinship: Kinship
) -> list[tuple[Entry, Links]]:
    """A published request must not take the files that only its private copy led to."""
    shared = (file for each in recorded if not each.recording.is_private for file in each.transcripts)
    keys = {kinship.message(entry) for file in shared if not file.is_resting for entry in file.entries}
    return [(entry, links) for entry, links in requests if not (entry.private and kinship.message(entry) in keys)]


def link_checkpoints(recorded: list[Recorded], scopes: dict[Source, str], settled: Iterable[Entry]) -> None:
    """The last request before a checkpoint gets the tag that its commit has from the trailer."""
    messages: dict[tuple[str, str], list[Entry]] = {}
    for entry in settled if recorded else ():
        if entry.part_of and not entry.conversation.delegated:
            messages.setdefault((entry.scope, entry.part_of), []).append(entry)
    for each in recorded:
        for id, session, time in each.checkpoints:
            if own := messages.get((scopes[each.recording.log.source], session)):
                requests = [entry for entry in own if entry.role == "user"] or own
                before = [entry for entry in requests if not time or (entry.updated_at or 0) <= time]
                request = max(reversed(before), key=lambda entry: entry.updated_at or 0, default=requests[0])
                tags = sorted({*request.links.tags, CHECKPOINT_TAG + id})[: limits.TAGS]
                request.links = request.links._replace(tags=tuple(tags))
