"""The scope of each document that was read."""

from functools import cache, partial
from pathlib import Path

from amberdex._core.errors import choices
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.config.settings import MAX_SCOPE_CHARS
from amberdex_pipeline.documents.cleaning import clean_scope
from amberdex_pipeline.documents.spool import Entry, ReadFile
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.native_keys import OWNED_BY
from amberdex_pipeline.sources.directories import Workplace, is_in_repository
from amberdex_pipeline.sources.namesakes import are_of_one_project, possible_directories, stand_in
from amberdex_pipeline.sources.scope_names import ScopeNames

_USER, _GLOBAL = "user:", "user:default"
_NOWHERE = Workplace()


def assign_scopes(files: list[ReadFile], projects: ScopeNames, config: Config, report: Report) -> None:
    """A document's own scope comes first if its source allows it, then that of where its agent worked, then its
    source's."""
    sessions = sessions_in(files)
    of_source = cache(projects.of_source)
    finally_named = cache(partial(final_scope, projects=projects, config=config))
    in_doubt = cache(partial(_place_of_shared_memory, report=report))
    own_scopes = _OwnScopes(projects)
    strays: dict[Source, set[str]] = {}
    unplaced = {file: own_scopes.follow(file) for file in files}
    places: dict[ReadFile, dict[Conversation, Workplace]] = {file: {} for file in files}
    for file in files:
        for talk in dict.fromkeys(entry.conversation for entry in unplaced[file]):
            place = workplace_of(talk, sessions)
            if not talk.session and place != _NOWHERE and _only_looks_like_a_memory(file, projects):
                place = _NOWHERE
            elif place.encoded_directory and not talk.session:
                place = in_doubt(file.decision.path.parent) or place
            places[file][talk] = place
    projects.part_namesakes(place for of_file in places.values() for place in of_file.values())
    for file in files:
        source, defaults = file.decision.source, {}
        for talk, place in places[file].items():
            default = projects.of_workplace(place) or of_source(source)
            default = defaults[talk] = finally_named(default)
            if source.scope and not source.project and talk.session and default != projects.renamed(source.scope):
                strays.setdefault(source, set()).add(default)
        own_scopes.keep_home(file, unplaced[file], defaults, report)
    own_scopes.part_owners(report)
    for source, scopes in strays.items():
        named = choices(sorted(scopes), 5)
        report.warn(
            f"Transcripts in {source.path} take their scope from their working directory ({named}), "
            f"not {source.scope}. To change that, map the directory under [scopes] in amberdex.toml."
        )


class _OwnScopes:
    """What documents say of their own scope, or of their owner."""

    def __init__(self, projects: ScopeNames) -> None:
        self._projects = projects
        self._may_name = cache(projects.sources.may_name)
        self._owned: dict[Source, dict[str, list[Entry]]] = {}

    def follow(self, file: ReadFile) -> list[Entry]:
        """Returns the entries that name no scope, or one that they may not."""
        unplaced = []
        for entry in file.entries:
            if entry.scope and not entry.scope.startswith(OWNED_BY) and self._is_allowed(entry, entry.scope):
                entry.scope = self._projects.renamed(entry.scope)
            else:
                unplaced.append(entry)
        return unplaced

    def keep_home(self, file: ReadFile, entries: list[Entry], homes: dict[Conversation, str], report: Report) -> None:
        refused = set()
        for entry in entries:
            named, entry.scope = entry.scope, homes[entry.conversation]
            if not named or self._projects.renamed(named) == entry.scope:
                continue
            if named.startswith((OWNED_BY, _USER)) and named != _GLOBAL:
                owner = named.removeprefix(OWNED_BY if named.startswith(OWNED_BY) else _USER)
                self._owned.setdefault(file.decision.source, {}).setdefault(owner, []).append(entry)
            if not named.startswith(OWNED_BY):
                refused.add(named)
        if refused:
            report.within(file.decision.folder).warn(
                f"it names the scope {choices(sorted(refused), 5)}, which is not followed: it stays with its source. "
                "To follow it, list it in the source's allow_scopes in amberdex.toml.",
                file.decision.relative,
            )

    def part_owners(self, report: Report) -> None:
        """A source with one owner is that person's own. Several must not see each other's."""
        for source, owners in self._owned.items():
            if len(owners) == 1:
                continue
            for owner, entries in owners.items():
                for entry in entries:
                    scope = _USER + owner
                    if scope == _GLOBAL or not self._is_allowed(entry, scope):
                        scope = f"{entry.scope}/{scope}"
                    entry.scope = self._projects.renamed(scope[:MAX_SCOPE_CHARS])
            scopes = sorted({entry.scope for entries in owners.values() for entry in entries})
            report.warn(
                f"{source.path} has the memories of {len(owners)} users, so each gets a scope: {choices(scopes, 5)}. "
                "Search yours with --scope, or map it under [scopes] in amberdex.toml."
            )

    def _is_allowed(self, entry: Entry, scope: str) -> bool:
        decision = entry.file.decision
        # Anyone who can commit can write a note, and one folder of them is seldom meant for several projects.
        if entry.is_whole_file and decision.source.allow_scopes is None and is_in_repository(decision.path):
            return False
        return any(self._may_name(decision.source, name) for name in (scope, self._projects.renamed(scope)))


def _only_looks_like_a_memory(file: ReadFile, projects: ScopeNames) -> bool:
    """A repository can lay out its notes as Claude Code does another project's memories."""
    source = file.decision.source
    return not source.project and projects.sources.is_fixed(source) and is_in_repository(file.decision.path)


def _place_of_shared_memory(folder: Path, report: Report) -> Workplace | None:
    if folder.name != "memory" or are_of_one_project(possible := possible_directories(folder)):
        return None
    own = stand_in("claude", folder.parent.name)
    report.warn(
        f"Claude Code's folder fits {' and '.join(sorted(possible))}, so its memories get the scope project:{own[1:]}. "
        "To give them their project's, map that scope under [scopes] in amberdex.toml."
    )
    return Workplace(own)


def final_scope(scope: str, projects: ScopeNames, config: Config) -> str:
    return clean_scope(projects.renamed(scope), redacting=config.redact)


def sessions_in(files: list[ReadFile]) -> dict[str, Conversation]:
    return {talk.session: talk for file in reversed(files) for talk in file.conversations if not talk.delegated}


def workplace_of(talk: Conversation, sessions: dict[str, Conversation]) -> Workplace:
    """A sub-agent works for the project of the session that started it, wherever it was sent."""
    parent = sessions.get(talk.parent or talk.session) if talk.delegated else None
    return parent.workplace if parent and parent.workplace.directory else talk.workplace
