"""The scope of a source, and of the directory that an agent worked in. A project is its repository."""

import os
import posixpath
import re
from collections.abc import Container, Iterable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at, worktrees_of
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.config.settings import MAX_SCOPE_CHARS
from amberdex_pipeline.sources import directories, git
from amberdex_pipeline.sources.declared import Sources
from amberdex_pipeline.sources.directories import Workplace, hashed, holds, normal
from amberdex_pipeline.sources.namesakes import stand_in
from amberdex_pipeline.sources.repositories import Location, Repositories

_PROJECT = "project:"
_USER_FOLDER = re.compile(r"(?:[a-z]:)?(?:/(?:home|[Uu]sers)/[^/]+|/root)(?=/)|[a-z]:|")
_HERE = "this machine"


class Claim(NamedTuple):
    """A directory that would get the name. `root` is its repository, or else itself."""

    directory: str
    root: str
    remote: str | None
    is_own: bool
    is_source: bool


class ScopeNames:
    """Applies the configs' [scopes], and keeps projects apart whose folders have one name."""

    def __init__(
        self, sources: Sources, workplaces: list[Workplace], remembered: dict[str, Location], report: Report
    ) -> None:
        self.sources = sources
        self._mapping = sources.scope_mapping
        self._mapped_folders = sorted(((normal(key), scope) for key, scope in self._mapping.items()), reverse=True)
        firsts = {path: group[0] for path, group in sources.at.items() if path.is_dir()}
        folders = {path: source for path, source in firsts.items() if not source.project}
        aliases = dict.fromkeys(home.aliases, home.main) if (home := sources.home) else {}
        self._repositories = Repositories(folders, workplaces, remembered, aliases)
        # A project keeps its scope when its folder is renamed.
        self._names = {self._repositories.locate(normal(home.root)).directory: home.name} if home else {}
        # The most specific first.
        located = {self._repositories.locate(normal(path)): source for path, source in folders.items()}
        self._source_folders = sorted(located.items(), key=lambda item: item[0].directory, reverse=True)
        self._known = {
            *remembered,
            *map(normal, aliases),
            *(normal(place.directory) for place in workplaces if place.directory),
        }
        self._projects = {source.project for source in firsts.values() if source.project}
        self._report = report
        self._users: dict[str, set[str]] = {}
        self._parted: dict[tuple[str, str], str] = {}
        self._remotes = {
            (normal(place.directory), place.remote) for place in workplaces if place.directory and place.remote
        }
        self._spellings: dict[str, str] = {}
        self._checkouts: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._of_workplace: dict[tuple[str | bool, ...], str] = {}

    def renamed(self, scope: str) -> str:
        return self._mapping.get(scope, scope)

    def of_source(self, source: Source) -> str:
        if source.scope:
            return source.scope
        if source.scope_from:
            return self.of_source(source.scope_from)
        if source.outer and self.sources.is_fixed(source.outer):
            return self.of_source(source.outer)
        if source.project:
            return self._of_directory(normal(source.project), Workplace(str(source.project)))
        folder = _main_folder(source)
        return self._named(folder.name, normal(folder))

    def part_namesakes(self, places: Iterable[Workplace]) -> None:
        """Comes before any scope is given, since a name is known to be shared only once all have asked for theirs."""
        own = next(iter(self._names), None)
        if own is not None:
            self._named("", own)
        sources = [source for group in self.sources.at.values() for source in group]
        for source in sources:
            folder = _main_folder(source)
            if self.of_source(source) == _PROJECT + folder.name and not source.project:
                self._named(folder.name, normal(folder))
        of_sources = set[str]().union(*self._users.values())
        report, self._report = self._report, Report()  # each is asked for again, and warns then
        for place in places:
            self.of_workplace(place)
        self._report = report
        self._of_workplace.clear()
        given = (*self._users, *self._mapping.values(), *(source.scope for source in sources if source.scope))
        taken = {scope.removeprefix(_PROJECT) for scope in given}
        for scope, users in sorted(self._users.items()):
            if len(users) == 1:
                continue
            claims = [self._claim(user, is_own=user == own, is_source=user in of_sources) for user in sorted(users)]
            parted = _to_be_parted(claims)
            for project in parted:
                others = [other[0] for other in parted if other is not project]
                name = _longer_name(
                    project[0], scope.removeprefix(_PROJECT), others, taken, MAX_SCOPE_CHARS - len(_PROJECT)
                )
                taken.add(name)
                self._parted |= {(scope, directory): _PROJECT + name for directory in project}

    def of_workplace(self, place: Workplace) -> str | None:
        told = (place.directory, place.encoded_directory, place.directory_slug, place.directory_hash)
        if not any(told):
            return None
        if (key := (*told, place.in_repository)) not in self._of_workplace:
            scope = self._of_directory(_started_in(place), place) if place.directory else self._of_trace(place)
            self._of_workplace[key] = scope
        return self._of_workplace[key]

    def checkouts_of(self, place: Workplace) -> tuple[str, ...]:
        """The roots of the repository and the worktrees that an agent worked in, or else its directory."""
        if not place.directory:
            return ()
        if (key := (place.directory, *place.worktrees)) not in self._checkouts:
            started = _started_in(place)
            root, directory = self._repositories.locate(started)
            own = started.removesuffix(directory[len(root) :]) if root else started
            self._checkouts[key] = (own, root or directory, *map(normal, place.worktrees))
        return self._checkouts[key]

    def warn_of_collisions(self) -> None:
        for (plain, directory), scope in sorted(self._parted.items()):
            if self.renamed(scope) == scope:
                self._report.warn(
                    f"Several projects would have the scope {plain}, so {directory} gets {scope}. "
                    "To choose another, map that scope under [scopes] in amberdex.toml."
                )

    def _claim(self, directory: str, *, is_own: bool, is_source: bool) -> Claim:
        root = self._repositories.locate(directory).root or directory
        remote = git.remote_of(Path(root)) if Path(root, ".git").exists() else None
        told = (
            git.remote_name(url, Path(root))
            for place, url in self._remotes
            if holds(root, place) and (self._repositories.locate(place).root or place) == root
        )
        return Claim(directory, root, remote or min(told, default=None), is_own, is_source)

    def _of_trace(self, place: Workplace) -> str:
        """A name or a hash that fits no one project gets a scope of its own, since a guess could be another's."""
        known = {*self._known, *(folder for folder, _ in self._mapped_folders)}
        known |= {location.directory for location, _ in self._source_folders}
        roots = {*self._projects, *(Path(location.root) for location, _ in self._source_folders if location.root)}
        known |= {normal(tree) for root in roots for tree in (root, *worktrees_of(root))}
        found = sorted(set(map(normal, directories.fitting(place, known))))
        if len({location.root or location.directory for location in map(self._repositories.locate, found)}) == 1:
            return self._of_directory(found[0], place)
        agent, trace, name = _trace(place)
        scope = self._named(name, None)
        if self.renamed(scope) == scope:
            self._report.warn(
                f"Some files of {agent} give their directory only as {trace}, which fits "
                f"{' and '.join(found) or 'none that is known here'}, so they get the scope {scope}. "
                "To give them their project's, map that scope under [scopes] in amberdex.toml."
            )
        return scope

    def _of_directory(self, directory: str, place: Workplace) -> str:
        location = self._repositories.locate(directory)
        for candidate in (directory, location.directory):
            for folder, scope in self._mapped_folders:
                if holds(folder, candidate):
                    return scope
        # A folder's conversations lie where its files do, unless they are of a repository of their own in it.
        is_of_lost_repository = place.in_repository and not location.root
        for held, source in self._source_folders:
            is_same_project = held.root == location.root and not is_of_lost_repository
            is_too_wide = directories.is_home_or_root(held.directory) and held != location
            if is_same_project and holds(held.directory, location.directory) and not is_too_wide:
                return self.of_source(source)
        root = location.root or location.directory
        name = self._spelled(root, place.directory)
        return self._named(name, root)

    def _spelled(self, root: str, as_written: str) -> str:
        """Windows ignores case, so the first spelling that is seen stands for them all."""
        name = posixpath.basename(root)
        written = as_written.replace("\\", "/").split("/")
        spelling = name if name in written else next((part for part in written if part.lower() == name), name)
        return self._spellings.setdefault(root, spelling)

    def _named(self, name: str, directory: str | None) -> str:
        name = self._names.get(directory or "", name)
        printable = "".join(character if character.isprintable() else "_" for character in name)
        scope = f"{_PROJECT}{printable or 'root'}"[:MAX_SCOPE_CHARS]
        if directory is not None:
            self._users.setdefault(scope, set()).add(directory)
        return self._parted.get((scope, directory or ""), scope)


def _started_in(place: Workplace) -> str:
    """Claude Code names its folder after where the session started. A sub-agent may have started below that."""
    directory, name = normal(place.directory), place.encoded_directory.lower()
    return next((above for above in directories.upwards(directory) if directories.encoded(above) == name), directory)


def _trace(place: Workplace) -> tuple[str, str, str]:
    """The agent, what it left in place of a directory, and a project's name made of that."""
    if place.encoded_directory:
        return "Claude Code", "a folder's name", stand_in("claude", place.claude_name)[1:]
    if place.directory_slug:
        return "Cursor", "a folder's name", f"cursor-{place.directory_slug}"
    return "Gemini CLI", "a hash", f"gemini-{place.directory_hash[:12]}"


def _main_folder(source: Source) -> Path:
    folder = (source.path if source.path.is_dir() else source.path.parent).resolve()
    checkout = checkout_at(folder)
    return checkout.main if checkout and checkout.root == folder else folder


def _to_be_parted(claims: list[Claim]) -> list[list[str]]:
    """The directories of each project that cannot keep the plain name."""
    projects = _by_project(claims)
    keepers = [project for project in projects if any(claim.is_own for claim in project)]
    keepers = keepers or [project for project in projects if any(claim.is_source for claim in project)]
    return sorted(
        sorted(claim.directory for claim in project)
        for project in projects
        if [project] != keepers and any(_differ(project, other) for other in projects if other is not project)
    )


def _longer_name(directory: str, name: str, others: list[str], taken: Container[str], most: int) -> str:
    """With as many of the folders above it as set it apart from the `others`."""
    for depth in range(1, directory.count("/") + 1):
        above = _above(directory, depth)
        longer = f"{above}-{name}"
        is_apart = all(_above(other, depth) != above for other in others)
        if above and is_apart and longer not in taken and len(longer) <= most and longer.isprintable():
            return longer
    marked = (f"{hashed(f'{directory}{attempt}')[:8]}-{name}"[:most] for attempt in count())
    return next(longer for longer in marked if longer not in taken)


def _above(directory: str, depth: int) -> str:
    return "-".join(folder.strip(".:") for folder in directory.split("/")[:-1][-depth:] if folder)


def _by_project(claims: list[Claim]) -> list[list[Claim]]:
    """A project is known by its remote, or else by its place, which may be the same on several machines."""
    remotes: dict[str, set[str]] = {}
    for claim in claims:
        if claim.remote:
            remotes.setdefault(_whereabouts(claim.root)[1], set()).add(claim.remote)
    by_root = {claim.root: claim for claim in claims}
    projects: dict[str, list[Claim]] = {}
    for claim in claims:
        origin = by_root.get(claim.remote or "", claim)  # a clone of a folder
        place = _whereabouts(origin.root)[1]
        known = remotes.get(place, set())
        projects.setdefault(origin.remote or (min(known) if len(known) == 1 else place), []).append(claim)
    return list(projects.values())


def _differ(one: list[Claim], other: list[Claim]) -> bool:
    """Without remotes to compare, a directory on another machine may be the same project."""
    if all(any(claim.remote for claim in project) for project in (one, other)):
        return True
    machines, others = ({_whereabouts(claim.root)[0] for claim in project} for project in (one, other))
    return not machines.isdisjoint(others)


def _whereabouts(directory: str) -> tuple[str, str]:
    """The machine, for which a user's folder stands, and the path from that folder."""
    home, parent = normal(os.path.realpath(os.path.expanduser("~"))), posixpath.dirname(directory)
    if home and holds(home, directory):
        return _HERE, "~" + directory.removeprefix(home)
    # Every machine has folders such as /srv.
    if os.path.isdir(directory) or (parent.count("/") > 1 and os.path.isdir(parent)):
        return _HERE, directory
    user = found[0] if (found := _USER_FOLDER.match(directory)) else ""
    return user, "~" + directory.removeprefix(user) if "/" in user else directory
