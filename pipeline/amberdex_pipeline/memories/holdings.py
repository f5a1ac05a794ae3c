"""The documents that an id may name: those of the sources as they are now."""

from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import InvalidRequest, NotFound, choices, quoted
from amberdex._core.short_ids import short_id
from amberdex_pipeline.build.check import dry_intake
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.survey import survey


class Holdings:
    def __init__(self, project: Project, config: Config) -> None:
        there = replace(config, sources=tuple(source for source in config.sources if source.path.exists()))
        intake = dry_intake(there, project, survey(there, project.index), trusts_cache=True)
        self.entries = [entry for entries in intake.segments.values() for entry in entries]

    def named(self, name: str, scope: str | None) -> Entry:
        """By a hit's id or path. Of those in several scopes, the one in `scope` is meant."""
        found = [entry for entry in self.entries if entry.id == name]
        found = found or [e for e in self.entries if e.session and e.id[:8] == name[:8] and short_id(e.id) == name]
        found = found or [e for e in self.entries if e.is_whole_file and name in (e.path, str(file_of(e)))]
        found = [entry for entry in found if entry.scope == scope] or found
        if not found:
            raise NotFound(
                f"Nothing in this checkout's sources has the id {quoted(name)}. Copy it from a hit. "
                "If only the team's index has it, pull its file first."
            )
        if len(found) > 1:
            meant = choices(sorted(f"{entry.id} in {entry.scope}" for entry in found), 5)
            raise InvalidRequest(f"{quoted(name)} may be {meant}. Give the whole id, from that project's folder.")
        return found[0]


def file_of(entry: Entry) -> Path:
    return entry.file.decision.path
