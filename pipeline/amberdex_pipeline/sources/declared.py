"""The sources of a build, with those of the configs that are found in them."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import CONFIG_FILE, Config, Source, load

_INDEX_WIDE = ("model", "stemmer", "rerank", "synonyms")


def check_sources(config: Config, output: Path) -> None:
    """A source that cannot be read at all stops the build, which would otherwise empty its scope."""
    for source in config.sources:
        try:
            if source.path.is_dir():
                os.scandir(source.path).close()
            elif source.path.is_file():
                source.path.open("rb").close()
            else:
                source.path.stat()
        except FileNotFoundError:
            if source.project:  # the agent has not been used yet, or is gone
                continue
            raise InvalidRequest(
                f"The source {source.path} does not exist. Correct its path, or `amberdex remove` it."
            ) from None
        except OSError as error:
            raise InvalidRequest(
                f"The source {source.path} cannot be read ({error.strerror}). Check its path and its permissions."
            ) from None
        if source.path.resolve().is_relative_to(output.resolve()):
            raise InvalidRequest(
                f"The source {source.path} lies in the index folder {output}. Give --out a folder of its own."
            )


class Sources:
    """Sources by their real path. `pending` has the paths that are still to be walked, in a fixed order."""

    def __init__(self, config: Config, report: Report) -> None:
        self.removed = frozenset(config.removed.paths)
        self.home = config.home
        # `setup` asks for the project's conversations, wherever they lie.
        self.takes_ignored_histories = bool(config.selection and config.selection.keep_history)
        self.at: dict[Path, list[Source]] = {}
        self.scope_mapping = dict(config.scopes)
        self._config = config
        self._report = report
        self._config_folders = {config.file.resolve().parent} if config.file else set()
        for source in dict.fromkeys(config.sources):
            if os.path.exists(source.path):
                self.at.setdefault(source.path.resolve(), []).append(source)
        self._named = set(self.at)
        # Not in the order of the arguments, which must change nothing.
        self.pending = deque(sorted(self.at, key=lambda path: (path.name, path)))
        for other in config.other_configs:
            self._take_settings(other)

    def is_fixed(self, source: Source) -> bool:
        """Whether the user has said whose the source is: by a scope, or by setting up the project that holds it."""
        if source.scope or source.project or (source.outer and self.is_fixed(source.outer)):
            return True
        projects = {other.project for other in self._config.sources if other.project}
        return any(map(source.path.resolve().is_relative_to, projects))

    def may_name(self, source: Source, scope: str) -> bool:
        """Whether a document or a config in the source may choose this scope."""
        if source.outer and not self.may_name(source.outer, scope):
            return False
        if source.allow_scopes is None:
            return not self.is_fixed(source)
        return any(fnmatchcase(scope, pattern) for pattern in source.allow_scopes)

    def outermost_around(self, path: Path) -> Path:
        """The path of the outermost source that holds this one, which may be the same."""
        return next(folder for folder in (*reversed(path.parents), path) if folder in self._named)

    def hand_over(self, folder: Path, outer: Source, why_hidden: Callable[[Path], str | None]) -> bool:
        """If the folder has a config that is new to the build, queue that config's sources in its place."""
        if folder in self._config_folders:
            return False
        nested = load(folder / CONFIG_FILE)
        self._take_settings(replace(nested, scopes=self._allowed_mapping(nested, outer)))
        inside = [source for source in nested.sources if self._lies_inside(source, folder)]
        # With no source of its own in the folder, the config only adds its precautions.
        sources = inside or [replace(outer, path=folder, include=(), exclude=(), archive=())]
        if folder == outer.path.resolve():
            del self.at[folder]
        named_before = set(self.at)
        for source in sources:
            path = source.path.resolve()
            if path in named_before:
                continue
            if reason := why_hidden(path):
                self._warn_of_unused(source, folder, f"is left out ({reason}). To index it, name it as a source")
                continue
            if path not in self.at:
                self.pending.append(path)
            if source.scope and source.scope != outer.scope and not self.may_name(outer, source.scope):
                self._warn_of_unfollowed(folder / CONFIG_FILE, source.scope, outer)
                source = replace(source, scope=None)
            self.at.setdefault(path, []).append(nested.guarding(_found_in(outer, source)))
        return True

    def _allowed_mapping(self, nested: Config, outer: Source) -> dict[str, str]:
        """[scopes] holds for the whole build, so it could move the documents of any source."""
        assert nested.file
        allowed = {}
        for key, scope in nested.scopes.items():
            moved = (outer, *(source for source in self._config.sources if source.scope == key))
            if refusing := next((source for source in moved if not self.may_name(source, scope)), None):
                self._warn_of_unfollowed(nested.file, scope, refusing)
            else:
                allowed[key] = scope
        return allowed

    def _warn_of_unfollowed(self, config: Path, scope: str, source: Source) -> None:
        self._report.warn(
            f"{config} names the scope {scope}, which is not followed. "
            f"To follow it, list it in allow_scopes on the source {source.path}."
        )

    def _lies_inside(self, source: Source, folder: Path) -> bool:
        """A config that merely lies in a source, perhaps a stranger's, must not pull in files from elsewhere."""
        if not os.path.exists(source.path):
            cause = "does not exist"
        elif not source.path.resolve().is_relative_to(folder):
            cause = "lies outside its folder, so its rules are not applied. To apply them, name that folder as a source"
        else:
            return True
        self._warn_of_unused(source, folder, cause)
        return False

    def _warn_of_unused(self, source: Source, folder: Path, cause: str) -> None:
        self._report.warn(f"The source {source.path} of {folder / CONFIG_FILE} {cause}.")

    def _take_settings(self, other: Config) -> None:
        assert other.file
        self._config_folders.add(other.file.resolve().parent)
        for key, scope in other.scopes.items():
            if (kept := self.scope_mapping.setdefault(key, scope)) != scope:
                self._report.warn(
                    f"{other.file} maps {key} to {scope}, but another config maps it to {kept}, which holds. "
                    "Make them agree.",
                    fault=True,
                )
        changed = (name for name in _INDEX_WIDE if getattr(other, name) != getattr(Config(), name))
        if lost := [name for name in changed if getattr(other, name) != getattr(self._config, name)]:
            self._report.warn(
                f"{other.file} sets {' and '.join(lost)}, which only the build's own config or flags can set, "
                "since that holds for the whole index."
            )


def _found_in(outer: Source, source: Source) -> Source:
    """The source under the outer one's patterns and precautions, and in its scope unless it has its own."""
    scope = source.scope or outer.scope
    if source.allow_scopes is None:
        source = replace(source, allow_scopes=outer.allow_scopes)
    if source.commits is None or outer.commits is False:
        source = replace(source, commits=outer.commits)
    if source.checkpoints is None or outer.checkpoints is False:
        source = replace(source, checkpoints=outer.checkpoints, has_private_checkpoints=outer.has_private_checkpoints)
    return replace(
        source,
        scope=scope,
        outer=outer,
        is_private=outer.is_private,
        is_outside=outer.is_outside,
        drops_archived=outer.drops_archived,
        redacts=outer.redacts,
    )
