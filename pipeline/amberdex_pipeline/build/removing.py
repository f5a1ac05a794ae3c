"""`remove`: from a path or an id to what it names, and into the record. Each index then erases that."""

import os
from dataclasses import replace
from pathlib import Path

from amberdex._core.console import warn
from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.format.notes import read_local_state, shown
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.short_ids import short_id
from amberdex_pipeline.build.check import dry_intake
from amberdex_pipeline.build.team_removals import hide_removed, team_documents
from amberdex_pipeline.build.updating import config_of, selection_of, update_every_index
from amberdex_pipeline.common.report import Report, without_secrets
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.selection import with_config_noted
from amberdex_pipeline.documents.removed import goes_with, marks_of, stored_marks
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.index.folder import IndexFolder, previous_manifest
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project import kept
from amberdex_pipeline.project.project import Project, recorded_indexes
from amberdex_pipeline.project.record import Removal, call_for_shared_erasure
from amberdex_pipeline.sources import memory_folders
from amberdex_pipeline.sources.survey import survey

_SHORTEST_PREFIX = 7


def remove(project: Project, names: list[str], options: Options) -> Report:
    """Only a memory in the data folder loses its file. If this is killed, the next refresh finishes it."""
    contents = _Contents(project)
    removals = [removal for name in names for removal in contents.named(name)]
    places = [project.root / removal.name for removal in removals if removal.is_path]
    if all(any(map(root.is_relative_to, places)) for root in contents.roots):
        raise InvalidRequest(f"{names[0]} holds all of the index's sources. To have no index, delete its folder.")
    with project.changing() as record:
        selection = selection_of(project)
        added = tuple(own for own in selection.added if not any(map(own.path.is_relative_to, places)))
        project.select(record, with_config_noted(replace(selection, added=added)))
        record.removals += [removal for removal in removals if removal not in record.removals]
        record.call_for_erasure()
        files = (file for folder in contents.own_memories for file in memory_folders.files_in(folder))
        deleted = [file for file in files if file in places or file.parent in places]
        for file in deleted:
            file.unlink()
        if is_global := any(file.parent == memory_folders.global_folder(project.home()) for file in deleted):
            call_for_shared_erasure()
    hide_removed(project)
    others = (index for index in recorded_indexes() if index != project.index) if is_global else ()
    return update_every_index(project, options, list(filter(_has_the_global_scope, others)))


def _has_the_global_scope(index: Path) -> bool:
    return bool((manifest := previous_manifest(index)) and GLOBAL_SCOPE in manifest.by_scope)


class _Contents:
    """What the sources and the kept conversations hold now."""

    def __init__(self, project: Project) -> None:
        self._project, self._config = project, config_of(project)
        self.roots = [source.path.resolve() for source in self._config.sources if not source.project]
        home = project.home()
        self.own_memories = [f for f in (memory_folders.personal_folder(home), memory_folders.global_folder(home)) if f]
        self._shared_memories = home.root / memory_folders.SHARED
        # A source that is gone stops a build, and removing it is the remedy.
        there = replace(self._config, sources=tuple(s for s in self._config.sources if s.path.exists()))
        intake = dry_intake(there, project, survey(there, project.index), trusts_cache=True)
        self._entries = [entry for file in intake.files for entry in file.entries]
        self._indexed = {entry for entries in intake.segments.values() for entry in entries}

    def named(self, name: str) -> list[Removal]:
        if not name.strip() or "\0" in name:
            raise InvalidRequest(f"{quoted(name)} is no path or id. Give a file, a folder, a hit's id or a session's.")
        # A link is removed as itself, unless it is a source.
        place = (
            Path(name).resolve()
            if Path(name).resolve() in self.roots
            else Path(name).absolute().parent.resolve() / Path(name).name
        )
        place = Path(os.path.normpath(place))
        is_in_sources = self._is_in_sources(place, self._config) or place in self._config.removed.paths
        if is_in_sources and (os.path.lexists(place) or place in self.roots or self._kept_sessions(place)):
            return [self._of_path(place)]
        if removals := self._of_id(name):
            return removals
        if os.path.lexists(place) or (os.path.isabs(name) and not is_in_sources):
            raise InvalidRequest(f"{name} is in none of the index's sources. `amberdex status --sources` lists them.")
        if removals := self._of_the_team_s(name):
            return removals
        was = {field: self._was_indexed(field, name) for field in ("session", "path", "id")}
        if is_in_sources and (was["path"] or (":" not in name and (place.suffix or os.sep in name))):
            if not any(was.values()):
                warn([f"{name} does not exist. It stays out if it comes back. If you meant another, check the path."])
            return [self._of_path(place)]
        if any(was.values()) or any(_is_named(removal, name) for removal in self._project.record.removals):
            return [Removal(without_secrets(name), sessions=[name] if was["session"] else [])]
        raise InvalidRequest(
            f"No file, hit or session is named {quoted(name)}. Copy the id from a search's --format json."
        )

    def _of_path(self, place: Path) -> Removal:
        selection = selection_of(self._project)
        added = tuple(own for own in selection.added if not own.path.is_relative_to(place))
        is_still_read = self._is_in_sources(place, self._project.configure(replace(selection, added=added)))
        inside = [e for e in self._entries if e.conversation.session and e.file.decision.path.is_relative_to(place)]
        # Claude Code's sub-agents have their parent's session, which stays if only their file is named.
        sessions = {e.conversation.session for e in inside if not _shares_its_session(e)} | self._kept_sessions(place)
        name = shown(place, self._project.root)
        removal = self._of_entries(name, [entry for entry in inside if entry in self._indexed], sessions)
        is_erased = any(map(place.is_relative_to, self.own_memories))
        return replace(removal, is_path=True, path=name if is_still_read and not is_erased else None)

    def _of_id(self, name: str) -> list[Removal]:
        entries = self._entries
        sessions = {entry.session for entry in entries if entry.session}
        found = [entry for entry in entries if entry.id == name] or _shortened_to(name, entries)
        if not found and (named := _starting_with(name, sessions)):
            return [self._of_entries(named, [], {named})]
        if not found and (commit := _starting_with(name, {e.id for e in entries if e.kind == "commit"})):
            found = [entry for entry in entries if entry.id == commit]
        found = found or [entry for entry in entries if _is_at(entry, name)]
        if by_path := not found:
            found = [entry for entry in entries if entry.path == entry.file.decision.relative == name]
            found += [entry for entry in entries if entry.file.decision.source.is_history and entry.path == name]
        found = self._in_one_scope(found, name)
        files = {
            e.file.decision.path
            for e in found
            if (e.is_whole_file or by_path) and not e.file.decision.source.is_history
        }
        rest = [entry for entry in found if entry.file.decision.path not in files]
        whole = {entry.conversation.session for entry in rest if by_path and not _shares_its_session(entry)}
        others = [self._of_entries(without_secrets(name), rest, whole)] if rest else []
        return [*map(self._of_path, sorted(files)), *others]

    def _of_the_team_s(self, name: str) -> list[Removal]:
        """What only the copy of the team's index has."""
        rows = team_documents(self._project)
        found = [row for row in rows if name in (row.id, row.session and short_id(row.id), row.location or row.path)]
        if not found and (session := _starting_with(name, {row.session for row in rows if row.session})):
            return [Removal(session, sessions=[session])]
        if not found and (commit := _starting_with(name, {row.id for row in rows if row.kind == "commit"})):
            found = [row for row in rows if row.id == commit]
        if any(name == (row.location or row.path) for row in found):
            return [self._of_path(self._project.root / name)]
        marks = sorted({mark for row in found for mark in stored_marks(row)})
        return [Removal(without_secrets(name), marks=marks)] if found else []

    def _of_entries(self, name: str, entries: list[Entry], sessions: set[str]) -> Removal:
        """With the sessions' sub-agents, and with the marks by which their forks' copies are known."""
        talks = {entry.conversation for entry in self._entries if entry.conversation.delegated}
        while more := {talk.session for talk in talks if talk.parent in sessions} - sessions:
            sessions = sessions | more
        entries = [*entries, *(entry for entry in self._indexed if goes_with(entry, sessions))]
        marks = {mark for entry in entries for mark in marks_of(entry, self._project.root)}
        return Removal(name, sessions=sorted(sessions), marks=sorted(marks))

    def _in_one_scope(self, found: list[Entry], name: str) -> list[Entry]:
        if len(scopes := sorted({entry.scope for entry in found})) < 2:
            return found
        state = read_local_state(self._project.index)
        if (here := state and state.scope_at(Path.cwd())) in scopes:
            return [entry for entry in found if entry.scope == here]
        raise InvalidRequest(
            f"{quoted(name)} is in {choices(scopes)}. Give its file's path, or run this in its project."
        )

    def _kept_sessions(self, place: Path) -> set[str]:
        """Those whose own transcript lay there, or whose copy does."""
        sessions = set()
        for path in (path for folder in kept.every_folder(self._project) for path in kept.files_in(folder)):
            header = kept.read_header(path)
            if header and any(Path(origin).is_relative_to(place) for origin in (str(path), *header.origins)):
                own = (
                    t.origin
                    for t in kept.read_threads(path)[0]
                    if t.about.get("parent") or not t.about.get("delegated")
                )
                if any(Path(origin).is_relative_to(place) for origin in (str(path), *filter(None, own))):
                    sessions.add(header.session)
        return sessions

    def _is_in_sources(self, place: Path, config: Config) -> bool:
        roots = [*(source.path.resolve() for source in config.sources), *kept.every_folder(self._project)]
        is_of_memories = any(map(place.is_relative_to, (*self.own_memories, self._shared_memories)))
        return is_of_memories or any(place.is_relative_to(root) or root.is_relative_to(place) for root in roots)

    def _was_indexed(self, field: str, name: str) -> bool:
        """Text that has left its source may still lie in the index's files."""
        folder = IndexFolder(self._project.index)
        parts = folder.previous.stored if folder.previous else []
        intact = (part for part in parts if folder.has_intact(part.files["lookups"]))
        return any(len(folder.open(part).lookup(field, name.lower() if field == "id" else name)) for part in intact)


def _starting_with(name: str, ids: set[str]) -> str | None:
    if name in ids:
        return name
    found = sorted(id for id in ids if len(name) >= _SHORTEST_PREFIX and id.startswith(name))
    if len(found) > 1:
        raise InvalidRequest(f"{quoted(name)} is the start of {choices(found, 5)}. Give more of the id.")
    return found[0] if found else None


def _shortened_to(name: str, entries: list[Entry]) -> list[Entry]:
    """As compact MCP and the hook print a message's id."""
    found = [entry for entry in entries if entry.session and entry.id[:8] == name[:8] and short_id(entry.id) == name]
    if len(ids := sorted({entry.id for entry in found})) > 1:
        raise InvalidRequest(f"{quoted(name)} is short for {choices(ids, 5)}. Give the whole id.")
    return found


def _is_at(entry: Entry, place: str) -> bool:
    """As a hit prints it. Any line of a whole file stands for that file."""
    path, _, line = place.rpartition(":")
    return entry.path == path and (line.isdigit() if entry.is_whole_file else line == str(entry.line))


def _is_named(removal: Removal, name: str) -> bool:
    return name == removal.name or name in removal.sessions


def _shares_its_session(entry: Entry) -> bool:
    return entry.conversation.delegated and entry.conversation.parent in (None, entry.conversation.session)
