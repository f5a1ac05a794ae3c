"""From a command line to the settings of a build. A bare `build` repeats the command that made the index."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from amberdex._checkouts import checkout_at
from amberdex._errors import InvalidRequest
from amberdex._format.local import LOCAL_FOLDER, STATE_FILE, BuildCommand, is_damaged, read_local_state, shown
from amberdex._format.manifest import DEFAULT_FOLDER, MANIFEST
from amberdex._store.locations import locations_in_the_environment
from amberdex_pipeline.config.file import is_model_folder, load, nearest_config
from amberdex_pipeline.config.settings import Config, Source, scope_fault


def typed_here(
    paths: list[Path], config: Path | None, scope: str | None, model: str | None, rerank: bool | None
) -> BuildCommand:
    """The command in a form that means the same in any working directory."""
    if scope is not None and (fault := scope_fault(scope)):
        raise InvalidRequest(f"--scope: {fault}.")
    if model and is_model_folder(model) and os.path.isdir(model):
        model = os.path.abspath(model)
    absolute = tuple(Path(os.path.abspath(path)) for path in paths)
    return BuildCommand(Path.cwd(), absolute, config and Path(os.path.abspath(config)), scope, model, rerank)


def default_output(command: BuildCommand) -> Path:
    """Where `search` will look."""
    location = next(iter(locations_in_the_environment()), None)
    if location and "://" not in location:
        return Path(location)
    config = _config_file(command)
    for folder in (command.directory, *command.directory.parents):
        if (folder / DEFAULT_FOLDER).is_dir() or (config and config.parent == folder):
            return Path(os.path.relpath(folder / DEFAULT_FOLDER))
    return Path(DEFAULT_FOLDER)


def completed(command: BuildCommand, output: Path) -> BuildCommand:
    """A command that names no sources takes them, and the flags that it lacks, from the index's last build."""
    if command.paths or command.config:
        return command
    if is_damaged(output, STATE_FILE):
        raise InvalidRequest(
            f"{output / LOCAL_FOLDER / STATE_FILE} is damaged, so the index's sources are not known. Delete it, run "
            "`amberdex build PATH...`, and repeat any `setup`, `add` and `remove`."
        )
    state = read_local_state(output)
    if not state or not state.command:
        _check_is_meant(command, output)
        return command
    last = repeated(state.command)
    rerank = last.rerank if command.rerank is None else command.rerank
    last = last if command.commits is None else replace(last, commits=command.commits)
    return replace(last, scope=command.scope or last.scope, model=command.model or last.model, rerank=rerank)


def repeated(last: BuildCommand) -> BuildCommand:
    """What was written in the config since that build is the user's later word."""
    config = _leading_config(last)
    if config.sources and _sources_digest(config) != last.config_sources:
        last = replace(last, paths=(), config=config.file, scope=None)
    return replace(last, model=None) if config.model != last.config_model else last


def last_command(index: Path) -> BuildCommand:
    """For the commands that bring an index up to date. They never guess its sources."""
    bare = typed_here([], None, None, None, None)
    if not (index / MANIFEST).exists():
        raise InvalidRequest(f"There is no index at {index}. Run `amberdex setup` or `amberdex build` first.")
    state, config = read_local_state(index), _config_file(bare)
    if not (state and state.command) and not (config and config.resolve().parent == index.resolve().parent):
        raise _without_a_record(index)
    return completed(bare, index)


def configure(command: BuildCommand) -> Config:
    """The given or nearest config file, with the command line's paths and flags on top."""
    config = _leading_config(command)
    sources: list[Source] = []
    others: dict[Path, Config] = {}
    for path in command.paths:
        own = nearest_config(path)
        is_listed = any(source.path.resolve() == path.resolve() for source in config.sources)
        if is_listed or not own or (config.file and own.samefile(config.file)):
            sources += _sources_at(path, config)
        else:
            other = others.setdefault(own, load(own))
            sources += map(other.guarding, _sources_at(path, other))
    if not sources:
        sources = list(config.sources) or [Source(config.file.parent if config.file else command.directory)]
    sources = [source for source in sources if not any(map(source.path.resolve().is_relative_to, command.removed))]
    if command.scope is not None:
        sources = [replace(source, scope=command.scope) for source in sources]
    sources += [Source(a.path, a.scope or command.scope, include=a.include, project=a.project) for a in command.added]
    if command.commits is not None:
        sources = _with_commits(sources) if command.commits else [replace(s, commits=False) for s in sources]
    return replace(
        config,
        removed=command.removed,
        keep_history=config.keep_history or command.keep_history,
        sources=tuple(sources),
        model=config.model if command.model is None else command.model,
        rerank=config.rerank if command.rerank is None else command.rerank,
        other_configs=tuple(others[file] for file in sorted(others)),
        command=replace(command, config_sources=_sources_digest(config), config_model=config.model),
    )


def may_have_commits(source: Source) -> bool:
    """A repository at the home folder holds dotfiles, and not the sources below it."""
    path = source.path.resolve()
    checkout = None if source.project else checkout_at(path)
    return checkout is not None and (checkout.root == path or checkout.root != Path.home().resolve())


def _with_commits(sources: list[Source]) -> list[Source]:
    """For the sources in a repository. If there is none, the first is asked all the same, and the build says why."""
    able = list(filter(may_have_commits, sources)) or sources[:1]
    return [replace(s, commits=True) if s in able and s.commits is None else s for s in sources]


def _config_file(command: BuildCommand) -> Path | None:
    file = command.config or nearest_config(command.directory)
    if not file and len(command.paths) == 1:
        return nearest_config(command.paths[0])
    return file


def _leading_config(command: BuildCommand) -> Config:
    file = _config_file(command)
    return load(file) if file else Config()


def _sources_digest(config: Config) -> str:
    """Which paths the config names. Editing a source's patterns, or moving the project, does not change it."""
    folder = config.file.parent if config.file else Path()
    names = sorted(shown(source.path, folder) for source in config.sources)
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]


def _check_is_meant(command: BuildCommand, output: Path) -> None:
    """In a subfolder, a bare build would replace all that the index above holds with that subfolder."""
    index = output.resolve()
    is_below = index.name == DEFAULT_FOLDER and index.parent in command.directory.parents
    if is_below and (index / MANIFEST).exists() and not _config_file(command):
        raise _without_a_record(output)


def _without_a_record(index: Path) -> InvalidRequest:
    return InvalidRequest(
        f"The index {index} has no record of its sources on this machine. Name them once: `amberdex build PATH...`."
    )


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
