"""Once every file is read: which documents stay, under which ids, in which segment, and in which order."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from amberdex._core.errors import quoted
from amberdex._core.text.analyzer import without_surrogates
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.transcripts.work import is_report

_VERSION_FOLDER = re.compile(r"(?<![^/])v([0-9]{1,2})/")
_LEAST_TWINS_OF_A_REWRITE = 20


class SegmentKey(NamedTuple):
    scope: str
    archived: bool


def settle(files: list[ReadFile], kinship: "Kinship", report: Report) -> dict[SegmentKey, list[Entry]]:
    unique = with_unique_ids([entry for file in files for entry in file.entries], report)
    kept = [entry for entry in unique if entry.is_kept]
    report.dropped = sum(entry.archived and not entry.is_kept for entry in unique)
    segments: dict[SegmentKey, list[Entry]] = {}
    for entry in without_replays(kept, kinship):
        segments.setdefault(SegmentKey(entry.scope, entry.archived), []).append(entry)
    for entries in segments.values():
        entries.sort(key=_place)
        mark_superseded(entries)
        _mark_openings(entries)
        _mark_reported(entries)
    return dict(sorted(segments.items()))


def _mark_openings(entries: list[Entry]) -> None:
    for before, entry in pairwise(entries):
        if entry.part_of and entry.part_of == before.part_of:
            entry.opens_conversation, entry.opens_thread = False, entry.thread != before.thread


def _mark_reported(entries: list[Entry]) -> None:
    """The sub-agent's own message keeps its id and its place, but only the report is found."""
    marked = [entry for entry in entries if entry.report_mark]
    reports = {(entry.session, entry.report_mark) for entry in marked if is_report(entry.steady_id)}
    for entry in (entry for entry in marked if not is_report(entry.steady_id)):
        entry.is_reported = (entry.conversation.parent or entry.session, entry.report_mark) in reports


def _place(entry: Entry) -> tuple[str, str, float]:
    """The messages of a thread are adjacent: a transcript's in the file's order, and others in order of time."""
    if not (entry.session and entry.part_of):
        return "", entry.id, 0
    if entry.replay_key:
        return entry.session, entry.thread, 0
    return entry.session, entry.thread, float("-inf") if entry.updated_at is None else entry.updated_at


def drop_copies(files: list[ReadFile]) -> None:
    """A conversation can lie in a database and a transcript, or in two exports.

    The latest whole copy stays. Sources with scopes of their own keep one each.
    """
    whole = _latest_whole_copies(files)
    first_hand = {e.conversation.session for file in files for e in file.entries if not e.conversation.is_rendering}
    for file in files:
        copies = set()
        for talk in file.conversations:
            kept = whole.get(talk.session, {})
            if (kept and talk not in kept.values()) or (talk.is_rendering and talk.session in first_hand):
                copies.add(talk)
                for original in kept.values():
                    if not original.workplace.directory:
                        original.workplace = talk.workplace
        if copies:
            file.replayed += sum(entry.conversation in copies for entry in file.entries)
            file.entries = [entry for entry in file.entries if entry.conversation not in copies]
            file.conversations = [talk for talk in file.conversations if talk not in copies]


def _latest_whole_copies(files: list[ReadFile]) -> dict[str, dict[str | None, Conversation]]:
    """By session, and then by their source's scope. Of two equally late ones, an archived one wins."""
    archived = {
        entry.conversation: entry.archived for file in files for entry in file.entries if entry.conversation.is_whole
    }
    whole: dict[str, dict[str | None, Conversation]] = {}
    for file in files:
        scope = file.decision.source.scope
        for talk in filter(archived.__contains__, file.conversations):
            rival = whole.setdefault(talk.session, {}).setdefault(scope, talk)
            if (talk.ended_at, archived[talk]) > (rival.ended_at, archived[rival]):
                whole[talk.session][scope] = talk
    return whole


def with_unique_ids(entries: list[Entry], report: Report) -> list[Entry]:
    """In a scope. Of two records the newer wins; files and messages are all kept, under other ids."""
    holders: dict[tuple[str, str], Entry] = {}
    # The project's own documents claim first, so that no published id gives way to a private one.
    for entry in sorted(entries, key=lambda entry: entry.private):
        _claim(entry, holders, report)
    kept = set(holders.values())
    return [entry for entry in entries if entry in kept]


def _claim(entry: Entry, holders: dict[tuple[str, str], Entry], report: Report) -> None:
    key = (entry.scope, entry.id.lower() if entry.id_ignores_case else entry.id)
    holder = holders.setdefault(key, entry)
    if holder is entry:
        return
    if entry.replay_key and entry.replay_key == holder.replay_key and entry.conversation is not holder.conversation:
        entry.file.replayed += 1
    elif entry.replay_key:
        entry.id += f"@{entry.line}"
        _claim(entry, holders, report)
    elif entry.is_whole_file or holder.is_whole_file or _is_named_by_path(entry, holder):
        # A file that can fall back on its path gives way to a record.
        holder_gives_way = holder.is_whole_file and holder.id != holder.path and not entry.is_whole_file
        holders[key], renamed = (entry, holder) if holder_gives_way else (holder, entry)
        _rename(renamed, report)
        _claim(renamed, holders, report)
    else:
        winner, loser = (entry, holder) if _is_newer(entry, holder) else (holder, entry)
        holders[key] = winner
        reason = f"duplicate id {quoted(key[1])}; the record in {_name(winner)} is kept, being newer or first"
        report.within(_folder(loser)).skip(_name(loser), reason, loser.line)


def _is_named_by_path(entry: Entry, holder: Entry) -> bool:
    """Records without ids are numbered within their file, whose path another source may have too."""
    return _folder(entry) != _folder(holder) and entry.id.startswith(_name(entry))


def _rename(entry: Entry, report: Report) -> None:
    taken = entry.id
    if entry.is_whole_file and entry.path and not taken.endswith(entry.path):
        entry.id = entry.path
    else:
        entry.id = f"{without_surrogates(_folder(entry).name)}/{taken}"
    report.warn(f"another document of {entry.scope} has the id {quoted(taken)}, so its id is {entry.id}.", _name(entry))


def _is_newer(entry: Entry, holder: Entry) -> bool:
    """On equal dates, a copy in the archive leaves the live one alone, but a file can archive its own record."""
    if (entry.updated_at or 0) != (holder.updated_at or 0):
        return (entry.updated_at or 0) > (holder.updated_at or 0)
    if entry.file is holder.file:
        return entry.archived and not holder.archived
    return holder.archived and not entry.archived


def _name(entry: Entry) -> str:
    return entry.file.decision.relative


def _folder(entry: Entry) -> Path:
    return entry.file.decision.folder


class Kinship:
    def __init__(self, files: list[ReadFile]) -> None:
        talks = [talk for file in files for talk in file.conversations if talk.session]
        parents = {talk.session: talk.parent for talk in talks if talk.parent}
        lineages = {talk: _lineage(talk.session, parents) for talk in talks}
        # The sort is stable, so of two equals the first that was read is the original.
        by_seniority = sorted(talks, key=lambda talk: (len(lineages[talk]), talk.ended_at))
        self.seniority = {talk: position for position, talk in enumerate(by_seniority)}
        self._families = _families([talk for talk in by_seniority if talk.replays_anew], lineages)

    def message(self, entry: Entry) -> tuple[str | None, str | None]:
        """Equal for a message and its replays."""
        return self._families.get(entry.conversation), entry.replay_key


def without_replays(entries: list[Entry], kinship: Kinship) -> Iterator[Entry]:
    """Forks and resumed sessions repeat messages. Each is kept once, in the conversation that had it first."""
    messages = {entry: (entry.scope, entry.archived, kinship.message(entry)) for entry in entries if entry.replay_key}
    originals: dict[tuple[object, ...], Conversation] = {}
    for entry in sorted(messages, key=lambda entry: kinship.seniority[entry.conversation]):
        originals.setdefault(messages[entry], entry.conversation)
    for entry in entries:
        if not entry.replay_key or originals[messages[entry]] is entry.conversation:
            yield entry
        else:
            entry.file.replayed += 1


def _lineage(session: str, parents: dict[str, str]) -> list[str]:
    lineage = [session]
    while (parent := parents.get(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage


def _families(talks: list[Conversation], lineages: dict[Conversation, list[str]]) -> dict[Conversation, str]:
    """Where a replay gets new ids and times, only kinship tells it from someone saying the same thing again.

    Conversations are kin if one names the other, or if they open alike.
    """
    by_opening: dict[str, str] = {}
    by_founder: dict[str, str] = {}
    families = {}
    for talk in talks:
        founder, opening = lineages[talk][-1], talk.opening
        family = by_founder.setdefault(founder, by_opening.get(opening or "", founder))
        if opening:
            by_opening.setdefault(opening, family)
        families[talk] = family
    return families


def mark_superseded(entries: list[Entry]) -> None:
    """A mark that private documents alone cause is told apart, since it must not be published."""
    public = [entry for entry in entries if not entry.private]
    _mark(public)
    if len(public) < len(entries):
        current = [entry for entry in public if not entry.superseded]
        _mark(entries)
        for entry in current:
            entry.superseded_privately = entry.superseded


def _mark(entries: list[Entry]) -> None:
    named = {target for entry in entries for target in entry.supersedes}
    if named:
        for entry in entries:
            entry.superseded |= entry.id.lower() in named or not named.isdisjoint(entry.other_names)
    _mark_older_versions(entries)
    _mark_rewritten_folders(entries)


def _mark_older_versions(entries: list[Entry]) -> None:
    """v3/a.py is superseded if there is a v4/a.py. A file that no later version has may well be in use."""
    versions: dict[tuple[str, str], list[tuple[int, Entry]]] = {}
    for entry in entries:
        if entry.kind == "code" and entry.path:
            for match in _VERSION_FOLDER.finditer(entry.path):
                around = entry.path[: match.start()], entry.path[match.end() :]
                versions.setdefault(around, []).append((int(match[1]), entry))
    for twins in versions.values():
        newest = max(version for version, _ in twins)
        for version, entry in twins:
            entry.superseded |= version < newest


def _mark_rewritten_folders(entries: list[Entry]) -> None:
    """A rewrite of a library moves and renames files. It shows in that most of the old names recur somewhere."""
    folders: dict[str, dict[int, list[Entry]]] = {}
    for entry in entries:
        if entry.kind == "code" and entry.path and (match := _VERSION_FOLDER.search(entry.path)):
            folders.setdefault(entry.path[: match.start()], {}).setdefault(int(match[1]), []).append(entry)
    for versions in folders.values():
        newest = _file_names(versions.pop(max(versions)))
        for older in versions.values():
            names = _file_names(older)
            if len(names & newest) >= max(len(names) / 2, _LEAST_TWINS_OF_A_REWRITE):
                for entry in older:
                    entry.superseded = True


def _file_names(entries: list[Entry]) -> set[str]:
    return {posixpath.basename(entry.path or "") for entry in entries}
