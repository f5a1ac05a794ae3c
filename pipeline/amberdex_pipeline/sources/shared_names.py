"""Directories with one name: which are different projects, and what tells those apart."""

import os
import posixpath
import re
from collections.abc import Container
from itertools import count
from typing import NamedTuple

from amberdex_pipeline.sources.directories import hashed, holds, normal

_USER_FOLDER = re.compile(r"(?:[a-z]:)?(?:/(?:home|[Uu]sers)/[^/]+|/root)(?=/)|[a-z]:|")
_HERE = "this machine"


class Claim(NamedTuple):
    """A directory that would get the name. `root` is its repository, or else itself."""

    directory: str
    root: str
    remote: str | None
    is_own: bool
    is_source: bool


def to_be_parted(claims: list[Claim]) -> list[list[str]]:
    """The directories of each project that cannot keep the plain name."""
    projects = _by_project(claims)
    keepers = [project for project in projects if any(claim.is_own for claim in project)]
    keepers = keepers or [project for project in projects if any(claim.is_source for claim in project)]
    return sorted(
        sorted(claim.directory for claim in project)
        for project in projects
        if [project] != keepers and any(_differ(project, other) for other in projects if other is not project)
    )


def longer_name(directory: str, name: str, others: list[str], taken: Container[str], most: int) -> str:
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
