"""Which scopes of several indexes are one project, and what each is called when they are read together."""

from collections.abc import Callable
from itertools import count

from amberdex._core.format.manifest import Manifest, Repository
from amberdex._core.format.vocabulary import GLOBAL_SCOPE

# By an index's position, and a scope's name in that index.
Names = dict[tuple[int, str], str]


def joint_names(manifests: dict[int, Manifest], may_join: Callable[[str], bool] = lambda _: True) -> Names:
    """A clone's scope takes the name that the earlier index has for it. Another project's gets a name of its own."""
    names: Names = {}
    known: dict[str, Repository] = {}
    every_name = {scope for manifest in manifests.values() for scope in manifest.by_scope}
    for position, manifest in sorted(manifests.items()):
        own = {scope: each for scope, each in manifest.repositories.items() if scope != GLOBAL_SCOPE}
        for scope in manifest.by_scope:
            names[position, scope] = scope
        for scope, repository in own.items():
            clones = [name for name, other in known.items() if _are_clones(repository, other)]
            # One repository that is split into several scopes gives no way to pair them, but by their names.
            is_alone = sum(_is_the_same(repository, other) for other in own.values()) <= 1
            if len(clones) == 1 and is_alone and may_join(scope) and may_join(clones[0]):
                names[position, scope] = clones[0]
            elif scope in known and _are_namesakes(repository, known[scope]):
                numbered = (f"{scope}~{number}" for number in count(position + 1))
                names[position, scope] = next(name for name in numbered if name not in every_name)
                every_name.add(names[position, scope])
        for scope, repository in own.items():
            known.setdefault(names[position, scope], repository)
    return names


def _are_clones(one: Repository, other: Repository) -> bool:
    return _is_the_same(one, other) and not (one.is_named and other.is_named)


def _is_the_same(one: Repository, other: Repository) -> bool:
    """Projects from one template share their root commit, so that alone never decides."""
    if one.folder != other.folder or _differ(one.root, other.root):
        return False
    if one.remote and other.remote:
        return one.remote == other.remote
    return bool(one.local) and one.local == other.local


def _are_namesakes(one: Repository, other: Repository) -> bool:
    """Whoever gives a scope its name may mean it to hold several repositories."""
    is_another = _differ(one.remote, other.remote) or _differ(one.root, other.root)
    return is_another and not (one.is_named or other.is_named)


def _differ(one: str, other: str) -> bool:
    return bool(one and other) and one != other
