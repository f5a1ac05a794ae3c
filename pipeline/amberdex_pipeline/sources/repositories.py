"""Which repository a working directory belongs to, also when the directory is gone."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at, worktrees_of
from amberdex_pipeline.sources.directories import Workplace, fitting, holds, is_home_or_root, normal, upwards

_AGENT_WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/[^/]+")


class Location(NamedTuple):
    """A repository's main checkout, and the directory as it would be there. `root` is None outside any."""

    root: str | None
    directory: str


class Repositories:
    def __init__(
        self,
        sources: Iterable[Path],
        workplaces: list[Workplace],
        remembered: dict[str, Location],
        aliases: Mapping[str, Path] = {},
    ) -> None:
        """`remembered` has what earlier builds found, and gains what this one finds.

        `aliases` has each other clone and former folder of a project, with the project's own.
        """
        self._remembered = remembered
        self._aliases = {normal(alias): normal(project) for alias, project in aliases.items()}
        self._sources = {source: _on_disk(normal(source)) for source in sources}
        located = [place for place in workplaces if place.directory]
        self._in_git = {normal(place.directory) for place in located if place.in_repository}
        self._remotes = {normal(place.directory): place.remote for place in located if place.remote}
        self._worktrees = {normal(tree): normal(main) for place in workplaces for tree, main in place.worktrees.items()}
        directories = {normal(place.directory) for place in located} | set(map(normal, self._sources))
        for root in {found.root for directory in directories if (found := _on_disk(directory)) and found.root}:
            self._worktrees |= {normal(tree): root for tree in worktrees_of(Path(root))}

    def locate(self, directory: str, *, may_guess: bool = True) -> Location:
        if os.path.isabs(directory) and os.path.isdir(directory):
            found = _on_disk(directory) or self._by_record(directory)
            found = found or Location(None, normal(os.path.realpath(directory)))
        elif (earlier := self._remembered.get(directory)) and earlier.root:
            found = earlier
        else:
            found = self._by_record(directory) or _on_disk(directory)
            found = found or (self._by_likeness(directory) if may_guess else None)
        self._remembered[directory] = self._in_own_folder(found or Location(None, directory))
        return self._remembered[directory]

    def _in_own_folder(self, found: Location) -> Location:
        for alias, project in self._aliases.items():
            if holds(alias, found.directory) and (found.root in (None, alias) or not os.path.isdir(alias)):
                own = _on_disk(project) or Location(None, project)
                return Location(own.root, own.directory + found.directory[len(alias) :])
        return found

    def _by_record(self, directory: str) -> Location | None:
        """A worktree that git or a transcript knows of, or that lies where agents put theirs."""
        tree = next((folder for folder in upwards(directory) if folder in self._worktrees), None)
        if tree:
            main, rest = self._worktrees[tree], directory[len(tree) :]
        elif match := _AGENT_WORKTREE.search(directory):
            main, rest = directory[: match.start()], directory[match.end() :]
        else:
            return None
        if is_home_or_root(main):
            return None
        return _on_disk(main + rest) or Location(main, main + rest)

    def _by_likeness(self, directory: str) -> Location | None:
        """For a directory of another machine, or one that no build has seen."""
        for source, main in self._sources.items():
            if main:
                rest = directory.partition(f"/{posixpath.basename(main.directory)}/")[2]
                if rest and os.path.isdir(source / rest):
                    return Location(main.root, f"{main.directory}/{rest}")
        if remote := self._remotes.get(directory):
            name = posixpath.basename(remote).removesuffix(".git")
            clones = sorted(other for other, url in self._remotes.items() if url == remote)
            for clone in clones:
                if os.path.isdir(clone) and (found := _on_disk(clone)):
                    return Location(found.root, found.root or clone)
            if named := next((clone for clone in clones if posixpath.basename(clone) == name), None):
                return Location(named, directory if holds(named, directory) else named)
        # Only a directory that is known to be in a repository takes in those below it: ~/clients does not.
        above = [folder for folder in upwards(directory) if folder in self._in_git and not is_home_or_root(folder)]
        return Location(above[-1], directory) if above else None


def is_of_project(
    place: Workplace, project: Path, remembered: dict[str, Location], aliases: tuple[str, ...] = ()
) -> bool:
    """Whether the agent worked in this checkout, below it, in one of its worktrees, or in one of its `aliases`."""
    if not place.directory:
        candidates = fitting(place, map(str, (project, *worktrees_of(project), *aliases)))
        return bool(candidates) and all(_is_in(normal(each), project, aliases, (), None) for each in candidates)
    directory = normal(place.directory)
    return _is_in(directory, project, aliases, tuple(place.worktrees.items()), remembered.get(directory))


def forget_answers() -> None:
    """Before a build, since folders come and go while a process lives."""
    _is_in.cache_clear()


@lru_cache(maxsize=256)
def _is_in(
    directory: str,
    project: Path,
    aliases: tuple[str, ...],
    worktrees: tuple[tuple[str, str], ...],
    earlier: Location | None,
) -> bool:
    remembered = {directory: earlier} if earlier else {}
    workplaces = [Workplace(directory, worktrees=dict(worktrees))]
    repositories = Repositories([project], workplaces, remembered, dict.fromkeys(aliases, project))
    # A deleted directory that only resembles one of this project's may have been another project's.
    own, found = repositories.locate(normal(project)), repositories.locate(directory, may_guess=False)
    return found.root == own.root and holds(own.directory, found.directory)


def _on_disk(directory: str) -> Location | None:
    if not os.path.isabs(directory):
        return None
    path = Path(os.path.realpath(directory))
    checkout = checkout_at(path)
    if not checkout or (checkout.root != path and is_home_or_root(normal(checkout.root))):
        return None
    return Location(normal(checkout.main), normal(checkout.main / path.relative_to(checkout.root)))
