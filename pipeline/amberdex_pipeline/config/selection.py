"""From what the user has selected, and amberdex.toml, to the settings of a build."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import shown
from amberdex_pipeline.config.file import is_model_folder, load, nearest_config
from amberdex_pipeline.config.settings import Config, Home, Removed, Selection, Source, scope_fault


def typed_here(
    paths: list[Path],
    config: Path | None = None,
    scope: str | None = None,
    model: str | None = None,
    rerank: bool | None = None,
    commits: bool | None = None,
    checkpoints: bool | None = None,
) -> Selection:
    """The arguments of `build`, in a form that means the same in any working directory."""
    if scope is not None and (fault := scope_fault(scope)):
        raise InvalidRequest(f"--scope: {fault}.")
    if model and is_model_folder(model) and os.path.isdir(model):
        model = os.path.abspath(model)
    absolute = tuple(Path(os.path.abspath(path)) for path in paths)
    config = config and Path(os.path.abspath(config))
    return Selection(Path.cwd(), absolute, config, scope, model, rerank, commits, checkpoints)


def selected(typed: Selection, earlier: Selection | None) -> Selection:
    """Named sources replace the earlier ones with their flags. Otherwise only the given flags change."""
    if not earlier:
        return typed
    commits = earlier.commits if typed.commits is None else typed.commits
    checkpoints = earlier.checkpoints if typed.checkpoints is None else typed.checkpoints
    if typed.paths or typed.config:
        standing = {name: getattr(earlier, name) for name in ("added", "stores", "dropped_stores", "keep_history")}
        if earlier.keep_history:
            standing |= {"commits": commits, "checkpoints": checkpoints}
        return replace(typed, **standing, paths_are_added=bool(typed.paths and earlier.stores))
    config = _leading_config(earlier)
    if config.sources and _sources_digest(config) != earlier.config_sources:
        earlier = replace(earlier, paths=(), config=config.file, scope=None, paths_are_added=False)
    model = typed.model or (earlier.model if config.model == earlier.config_model else None)
    rerank = earlier.rerank if typed.rerank is None else typed.rerank
    return replace(
        earlier,
        scope=typed.scope or earlier.scope,
        model=model,
        rerank=rerank,
        commits=commits,
        checkpoints=checkpoints,
    )


def configure(selection: Selection, home: Home, removed: Removed) -> Config:
    """The given or nearest config file, with the selection on top."""
    config = _leading_config(selection)
    sources: list[Source] = []
    others: dict[Path, Config] = {}
    for path in selection.paths:
        own = nearest_config(path)
        is_listed = any(source.path.resolve() == path.resolve() for source in config.sources)
        if is_listed or not own or (config.file and own.samefile(config.file)):
            sources += _sources_at(path, config)
        else:
            other = others.setdefault(own, load(own))
            sources += map(other.guarding, _sources_at(path, other))
    if not sources:
        sources = list(config.sources) or [Source(config.file.parent if config.file else selection.directory)]
    if selection.scope is not None:
        sources = [replace(source, scope=selection.scope) for source in sources]
    around = _folder_around(config.file.parent if config.file else selection.directory)
    sources = [replace(s, is_outside=_is_outside(s.path, around)) for s in sources if not _is_only_in_main(s, home)]
    if selection.paths_are_added:
        listed = {source.path for source in config.sources}
        sources = [s if s.path in listed else _as_added(s, home) for s in sources]
    for path, scope in selection.added:
        if (is_outside := _is_outside(path, home.root)) or os.path.lexists(path):  # `git clean` may have taken it
            scope = selection.scope or home.scope if scope == "" else scope or selection.scope
            sources.append(Source(path, scope, is_private=is_outside))
    sources = [source for source in sources if not any(map(source.path.resolve().is_relative_to, removed.paths))]
    if selection.commits is not None:
        sources = (
            _with_commits(sources, selection) if selection.commits else [replace(s, commits=False) for s in sources]
        )
    if selection.checkpoints is not None:
        sources = _with_checkpoints(sources, selection)
    sources += [
        Source(path, selection.scope, include=include, project=home.main, aliases=home.aliases, is_private=True)
        for path, include in selection.stores
        if not any(map(path.resolve().is_relative_to, removed.paths))
    ]
    return replace(
        config,
        removed=removed,
        keep_history=config.keep_history or selection.keep_history,
        sources=tuple(sources),
        model=config.model if selection.model is None else selection.model,
        rerank=config.rerank if selection.rerank is None else selection.rerank,
        other_configs=tuple(others[file] for file in sorted(others)),
        selection=with_config_noted(selection, config),
        home=home,
    )


def with_config_noted(selection: Selection, config: Config | None = None) -> Selection:
    config = config or _leading_config(selection)
    return replace(selection, config_sources=_sources_digest(config), config_model=config.model)


def config_file(selection: Selection) -> Path | None:
    file = selection.config or nearest_config(selection.directory)
    if not file and len(selection.paths) == 1:
        return nearest_config(selection.paths[0])
    return file


def may_have_commits(source: Source) -> bool:
    """A repository at the home folder holds dotfiles, and not the sources below it."""
    path = source.path.resolve()
    checkout = None if source.project else checkout_at(path)
    return checkout is not None and (checkout.root == path or checkout.root != Path.home().resolve())


def _with_commits(sources: list[Source], selection: Selection) -> list[Source]:
    able = _in_repositories(sources, selection)
    return [replace(s, commits=True) if s in able and s.commits is None else s for s in sources]


def _with_checkpoints(sources: list[Source], selection: Selection) -> list[Source]:
    if not selection.checkpoints:
        return [replace(source, checkpoints=False) for source in sources]
    able = [source for source in _in_repositories(sources, selection) if source.checkpoints is None]
    return [replace(s, checkpoints=True, has_private_checkpoints=True) if s in able else s for s in sources]


def _in_repositories(sources: list[Source], selection: Selection) -> list[Source]:
    """If a flag finds none, the first is asked, and the build says why."""
    return list(filter(may_have_commits, sources)) or ([] if selection.keep_history else sources[:1])


def _as_added(source: Source, home: Home) -> Source:
    is_subfolder = home.root in source.path.resolve().parents
    return replace(source, is_private=source.is_outside, scope=source.scope or (home.scope if is_subfolder else None))


def _folder_around(folder: Path) -> Path:
    checkout = checkout_at(folder := folder.resolve())
    return checkout.root if checkout and not Path.home().resolve().is_relative_to(checkout.root) else folder


def _is_outside(path: Path, project: Path) -> bool:
    """The home folder, where agents keep their files, is no part of a project that holds it."""
    path, home = path.resolve(), Path.home().resolve()
    is_at_home = home.is_relative_to(project) and (path.is_relative_to(home) or home.is_relative_to(path))
    return is_at_home or not path.is_relative_to(project)


def _is_only_in_main(source: Source, home: Home) -> bool:
    """A worktree's branch may lack one of the project's folders."""
    path = Path(os.path.abspath(source.path))
    is_missing = home.root != home.main and path.is_relative_to(home.root) and not os.path.lexists(path)
    return is_missing and os.path.lexists(home.main / path.relative_to(home.root))


def _leading_config(selection: Selection) -> Config:
    """A worktree without a config goes by the main checkout's, which may be on no branch and may hide something."""
    file, checkout = config_file(selection), checkout_at(selection.directory)
    if (
        checkout
        and checkout.main != checkout.root
        and not (file and file.is_relative_to(checkout.root) and file.exists())
    ):
        named = selection.config if selection.config and selection.config.is_relative_to(checkout.root) else None
        in_main = checkout.main / (named or selection.directory).relative_to(checkout.root)
        found = in_main if named else None if selection.config else nearest_config(in_main)
        if found and found.is_relative_to(checkout.main) and found.exists():
            return load(found, lying_at=checkout.root / found.relative_to(checkout.main))
    return load(file) if file else Config()


def _sources_digest(config: Config) -> str:
    """Which paths the config names. Editing a source's patterns, or moving the project, does not change it."""
    folder = config.file.parent if config.file else Path()
    names = sorted(shown(source.path, folder) for source in config.sources)
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]


def _sources_at(path: Path, config: Config) -> list[Source]:
    """A path keeps the rules that the config gives it and the folders in it, since they may hide something."""
    given = path.resolve()
    if config.sources and config.file and config.file.resolve().parent == given:
        return list(config.sources)
    inside = [source for source in config.sources if source.path.resolve().is_relative_to(given)]
    if any(source.path.resolve() == given for source in inside):
        return inside
    around = [source for source in config.sources if given.is_relative_to(source.path.resolve())]
    outer = max(around, key=lambda source: len(source.path.resolve().parts), default=None)
    if outer and (outer.archive or outer.exclude):
        raise InvalidRequest(
            f"{path} lies in the source {outer.path} of {config.file}, whose archive and exclude patterns "
            "would be lost. Run `amberdex build` without paths, or pass another --config."
        )
    return [Source(path, outer=outer), *inside]
