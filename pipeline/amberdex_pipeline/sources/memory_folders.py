"""The three folders that `remember` writes to. They need no source: each build of the project reads them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.short_ids import MEMORY_ID
from amberdex_pipeline.config import Source
from amberdex_pipeline.config.settings import Home
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.declared import Sources
from amberdex_pipeline.sources.directories import is_home_or_root, normal

MEMORIES = "memories"
SHARED = f".agents/{MEMORIES}"


def personal_folder(home: Home) -> Path | None:
    return home.folder and home.folder / MEMORIES


def global_folder(home: Home) -> Path:
    return home.data / MEMORIES


def shared_folder(root: Path) -> Path | None:
    """None if a link, which anyone who can commit could plant, would lead elsewhere."""
    folder = root / SHARED
    return None if folder.is_symlink() or folder.parent.is_symlink() else folder


def every_folder(home: Home) -> list[Path]:
    return [folder for folder in (personal_folder(home), shared_folder(home.root), global_folder(home)) if folder]


def files_in(folder: Path | None) -> list[Path]:
    found = folder.glob("*.md") if folder else ()
    return sorted(path for path in found if not path.is_symlink() and path.is_file())


def ignored_by_git(folder: Path, files: list[Path]) -> set[Path]:
    with suppress(git.GitFailure):
        names = git.output(folder, "check-ignore", "-z", "--stdin", given="".join(f"./{f.name}\0" for f in files))
        return {folder / name for name in names.split("\0") if name}
    return set()


def with_memories(walked: list[Decision], sources: Sources) -> list[Decision]:
    """The sources' rules hold for what was written by hand in a shared folder, and not for what `remember` wrote."""
    own = [source for _, group in sorted(sources.at.items()) for source in group if not source.project]
    found = [decision for root in _roots(own, sources.home) for decision in _shared(root, own, walked)]
    if home := sources.home:
        if folder := personal_folder(home):
            found += _read(files_in(folder), replace(_source(folder, home.root, own, home), is_private=True))
        folder = global_folder(home)
        everywhere = Source(folder, GLOBAL_SCOPE, (), "memory", "markdown", is_private=True)
        found += _read(files_in(folder), everywhere)
    taken = {d.path: d for d in found if not any(map(d.path.is_relative_to, sources.removed))}
    return [*(d for d in walked if d.path not in taken), *taken.values()] if taken else walked


def _roots(own: list[Source], home: Home | None) -> list[Path]:
    """The project, if any of it is read, and each other repository that is a source."""
    paths = [source.path.resolve() for source in own]
    roots = {path for path in paths if (checkout := checkout_at(path)) and checkout.root == path}
    if home and any(path.is_relative_to(home.root) for path in paths):
        roots.add(home.root)
    return sorted(root for root in roots if root in paths or not is_home_or_root(normal(root)))


def _shared(root: Path, own: list[Source], walked: list[Decision]) -> Iterator[Decision]:
    if not (folder := shared_folder(root)) or not (files := files_in(folder)):
        return
    places = {*files, *folder.parents, folder}
    decided = {d.path: d for d in walked if d.path in places and d.path.is_relative_to(root)}
    source, ignored = _source(folder, root, own, None), ignored_by_git(folder, files)
    # What git ignores was not shared with the team, so it must not be published.
    unshared = replace(source, is_private=True)
    for path in files:
        earlier = next((decided[place] for place in (path, *path.parents) if place in decided), None)
        if MEMORY_ID.fullmatch(path.stem) or not (earlier or path in ignored):
            its_source = unshared if path in ignored else source
            archived_by = earlier.archived_by if earlier else None
            yield Decision(path, f"{SHARED}/{path.name}", its_source, Outcome.READ, "", archived_by, Stamp.of(path))


def _source(folder: Path, root: Path, own: list[Source], home: Home | None) -> Source:
    """In the scope of the project's main source. A memory may name that of another part of the project."""
    around = [source for source in own if root.is_relative_to(source.path.resolve())]
    inside = [source for source in own if source.path.resolve().is_relative_to(root)]
    main = min(around, key=lambda s: (-len(s.path.resolve().parts), bool(s.include)), default=None)
    if not (main := main or next(iter(inside or own), None)):
        return Source(folder, home and home.scope, (), "memory", "markdown")
    scopes = tuple(source.scope or f"project:{source.path.resolve().name}" for source in inside)
    precautions = {name: getattr(main, name) for name in ("is_private", "drops_archived", "redacts")}
    return Source(folder, None, ("*",) if home else scopes, "memory", "markdown", scope_from=main, **precautions)


def _read(files: list[Path], source: Source) -> list[Decision]:
    return [Decision(path, f"{MEMORIES}/{path.name}", source, Outcome.READ, stamp=Stamp.of(path)) for path in files]
