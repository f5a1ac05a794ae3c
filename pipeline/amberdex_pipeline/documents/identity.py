"""Ids are unique in a scope. Of two records the newer wins; files and messages are all kept, under other ids."""

from pathlib import Path

from amberdex._core.errors import quoted
from amberdex._core.text.analyzer import without_surrogates
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.spool import Entry


def with_unique_ids(entries: list[Entry], report: Report) -> list[Entry]:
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
        report.replayed += 1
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
