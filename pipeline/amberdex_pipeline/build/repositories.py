"""Which repository each scope is, in terms that all its clones share and that give nothing away."""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.format.manifest import Repository
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.project.identity import repository_at
from amberdex_pipeline.sources import git

# Hosts whose SSH and HTTPS addresses differ in more than the scheme.
_SPELLINGS = (
    (r"[?#].*", ""),
    (r"^(?:www|ssh|altssh)\.", ""),
    (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
    (r"^([^/]+)/scm/(?=[^/]+/)", r"\1/"),
    (r"/_git/", "/"),
    (r"\.git$", ""),
)
_LONGEST_CHAIN = 5


def repositories_of(
    scopes: Mapping[Source, str], config: Config, earlier: Mapping[str, Repository]
) -> dict[str, Repository]:
    """A scope with sources in several repositories is the project's own, or else none of them."""
    places: dict[str, dict[Path, list[Path]]] = {}
    # `add` gives a folder the project's scope, so one source with a scope does not make that the user's name.
    after_folders = {scope for source, scope in scopes.items() if not (source.scope or source.project)}
    for source, scope in scopes.items():
        path = source.path.resolve()
        if not (source.project or source.is_private) and (checkout := repository_at(path)):
            places.setdefault(scope, {}).setdefault(checkout.root, []).append(path)
    found = {}
    for scope, by_root in places.items():
        roots = [config.home.root] if config.home and config.home.root in by_root else list(by_root)
        if len(roots) == 1:
            folder = Path(os.path.commonpath(by_root[roots[0]])).relative_to(roots[0]).as_posix()
            is_named = scope in config.scopes.values() or scope not in after_folders
            with suppress(git.GitFailure):
                found[scope] = _identified(roots[0], scope, earlier.get(scope))._replace(
                    folder="" if folder == "." else _hashed(folder), is_named=is_named
                )
    return {scope: each for scope, each in found.items() if each.remote or each.root}


def _identified(checkout: Path, scope: str, earlier: Repository | None) -> Repository:
    origin = _origin(checkout)
    remote = _hashed(origin) if origin else ""
    # Finding the root walks the whole history, which a refresh has no time for.
    root = earlier.root if earlier and earlier.root and remote and earlier.remote == remote else _root_commit(checkout)
    name = f"project:{Path(origin).name}" if origin and os.path.isabs(origin) else None if origin else scope
    return Repository(remote, root, _hashed(f"{root} {name}") if root and name else "")


def _origin(checkout: Path) -> str | None:
    """A clone of a clone on this machine has that one's."""
    origin = None
    for _ in range(_LONGEST_CHAIN):
        remotes = git.output(checkout, "remote").split()
        if "origin" not in remotes and len(remotes) != 1:
            break
        url = git.output(checkout, "remote", "get-url", "--", "origin" if "origin" in remotes else remotes[0]).strip()
        if not os.path.isabs(origin := git.remote_name(url, checkout)):
            for pattern, replacement in _SPELLINGS:
                origin = re.sub(pattern, replacement, origin)
            break
        if not (source := checkout_at(checkout := Path(origin))) or source.root != checkout:
            break
    return origin


def _root_commit(checkout: Path) -> str:
    """A shallow clone's oldest commit only looks like one."""
    if not git.head_commit(checkout) or git.output(checkout, "rev-parse", "--is-shallow-repository").strip() == "true":
        return ""
    return git.output(checkout, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--").strip()


def _hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
