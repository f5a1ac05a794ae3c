"""The walk that decides about every file once. Links are never followed."""

import os
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import DATA_FOLDER, FORMAT, RECORDS_FOLDER
from amberdex_pipeline.common.histories import is_history, may_hold_histories
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import CONFIG_FILE, Source
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.declared import Sources
from amberdex_pipeline.sources.exclusions import (
    MACHINERY,
    why_it_is_bookkeeping,
    why_not_this_file,
    why_not_this_folder,
)
from amberdex_pipeline.sources.ignoring import Ignoring, is_ignored
from amberdex_pipeline.sources.namesakes import why_memory_is_in_doubt
from amberdex_pipeline.sources.patterns import SourcePatterns, as_folder, ignored_by

_INDEX_PARTS = (MANIFEST, DATA_FOLDER, RECORDS_FOLDER, "history")
_MACHINERY = "a tool's own file or folder"


def decisions(sources: Sources, output: Path, report: Report) -> Iterator[Decision]:
    """In an order that no file system changes."""
    while sources.pending:
        yield from _Walk(sources.pending.popleft(), sources, output.resolve(), report).decisions()


class _Walk:
    """Of one path, less the more specific sources in it. Several sources may share it by their patterns."""

    def __init__(self, root: Path, sources: Sources, output: Path, report: Report) -> None:
        self._root = root
        self._sources = sources
        self._output = output
        self._report = report
        self._start = len(as_folder(root))
        # A source that names its files is more specific than one that takes whatever there is.
        by_specificity = sorted(sources.at[root], key=lambda source: not source.include)
        self._claimants = [SourcePatterns(source) for source in by_specificity]
        self._rivals: set[Source] = set()

    def decisions(self) -> Iterator[Decision]:
        source = self._claimants[0].source
        if source.project and self._root.is_dir():
            # What a repository of dotfiles around an agent's folder ignores is no rule for this project.
            yield from self._folder(self._root, Ignoring(None, [], []), self._claimants)
        elif self._root.is_dir():
            try:
                ignoring = Ignoring.above(self._root, self._sources.outermost_around(self._root), self._report)
            except OSError as error:
                raise InvalidRequest(
                    f"{error.filename} cannot be read ({error.strerror}). Check its permissions."
                ) from None
            yield from self._folder(self._root, ignoring, self._claimants)
        elif reason := why_not_this_file(source.path.name, is_regular=self._root.is_file()):
            yield Decision(self._root, source.path.name, source, Outcome.SKIPPED, reason)
        else:
            archived_by = self._claimants[0].archiving(self._root.as_posix())
            yield Decision(
                self._root,
                source.path.name,
                source,
                Outcome.READ,
                "",
                archived_by,
                Stamp.of(self._root),
                is_history(self._root) and self._is_ignored,
            )

    @cached_property
    def _is_ignored(self) -> bool:
        return bool(checkout_at(self._root)) and is_ignored(self._root)

    def _folder(self, folder: Path, ignoring: Ignoring, claimants: list[SourcePatterns]) -> Iterator[Decision]:
        source, shown = claimants[0].source, as_folder(folder)[self._start : -1] or str(folder)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
            why_hidden = partial(self._why_hidden, folder, ignoring, claimants[0])
            if CONFIG_FILE in entries and not source.project and self._sources.hand_over(folder, source, why_hidden):
                if folder not in self._sources.at:
                    reason = f"only the sources that its {CONFIG_FILE} names are read"
                    yield Decision(folder, shown, source, Outcome.SKIPPED, reason)
                return
            ignoring = ignoring.entering(folder, entries, self._report)
        except OSError as error:
            yield Decision(folder, shown, source, Outcome.UNREADABLE, f"cannot be read ({error.strerror})")
            return
        except InvalidRequest as error:
            yield Decision(folder, shown, source, Outcome.UNREADABLE, f"its config may hide some of it: {error}")
            return
        own_parts = _INDEX_PARTS if folder == self._root and self._is_index(folder) else ()
        for name in sorted(entries.keys() - own_parts):
            if (path := folder / name) not in self._sources.at:
                yield from self._entry(path, entries[name], ignoring, claimants)

    def _entry(
        self, path: Path, entry: os.DirEntry[str], ignoring: Ignoring, claimants: list[SourcePatterns]
    ) -> Iterator[Decision]:
        is_folder = entry.is_dir(follow_symlinks=False)
        text = as_folder(path) if is_folder else path.as_posix()
        relative = text[self._start :].removesuffix("/")
        admitting = [claimant for claimant in claimants if not claimant.rejection(text)]
        source = (admitting or claimants)[0].source
        is_talk = may_hold_histories(path) if is_folder else is_history(path)
        is_private = is_talk and bool(ignoring.rejection(text) or (not ignoring.listing and self._is_ignored))
        rules = ignoring.without_git() if is_talk and self._sources.takes_ignored_histories else ignoring
        if entry.name in MACHINERY or (is_folder and self._is_index(path)):
            yield Decision(path, relative, source, Outcome.MACHINERY, _MACHINERY)
        elif self._sources.removed and path in self._sources.removed:
            yield Decision(path, relative, source, Outcome.IGNORED, "taken out by `amberdex remove`")
        elif not admitting:
            yield Decision(path, relative, source, Outcome.IGNORED, claimants[0].rejection(text) or "")
        elif reason := rules.rejection(text) or why_it_is_bookkeeping(path):
            yield Decision(path, relative, source, Outcome.IGNORED, reason)
        elif reason := self._why_skipped(entry, text, ignoring, source):
            yield Decision(path, relative, source, Outcome.SKIPPED, reason)
        elif is_folder:
            yield from self._folder(path, ignoring, admitting)
        else:
            self._warn_of_rivals(relative, source, [claimant.source for claimant in admitting[1:]])
            archived_by = next(filter(None, (claimant.archiving(text) for claimant in admitting)), None)
            yield Decision(path, relative, source, Outcome.READ, "", archived_by, Stamp.of(entry.path), is_private)

    def _warn_of_rivals(self, relative: str, owner: Source, others: list[Source]) -> None:
        """Between equally specific sources only their order decides, which the user may not have meant."""
        for rival in others:
            is_as_specific = bool(rival.include) == bool(owner.include)
            if is_as_specific and rival.scope != owner.scope and rival not in self._rivals:
                self._rivals.add(rival)
                self._report.warn(
                    f"Two sources of {self._root} with different scopes take {relative}, and perhaps more. "
                    "The first alone gets such a file. Change their order or their patterns."
                )

    def _why_hidden(self, folder: Path, ignoring: Ignoring, claimant: SourcePatterns, path: Path) -> str | None:
        """Why the folder's own config cannot name this path: only the user lifts the rules from above."""
        for step in reversed((path, *path.parents)):
            if folder not in step.parents:
                continue
            text = as_folder(step) if step.is_dir() else step.as_posix()
            if step.name in MACHINERY:
                return _MACHINERY
            if rule := ignored_by(ignoring.own_rules, text):
                return f"matches {rule}"
            if reason := claimant.rejection(text) or (step.is_dir() and why_not_this_folder(text[:-1], 0)):
                return reason
        return None

    def _why_skipped(self, entry: os.DirEntry[str], text: str, ignoring: Ignoring, source: Source) -> str | None:
        is_junction = hasattr(entry, "is_junction") and entry.is_junction()  # new in Python 3.12
        if entry.is_symlink() or is_junction:
            return "a symbolic link, which is not followed"
        if not text.endswith("/"):
            return why_not_this_file(entry.name, is_regular=entry.is_file())
        if source.project and (reason := why_memory_is_in_doubt(Path(text), source.project, source.aliases)):
            return reason
        if ignoring.listing and ignoring.listing.is_foreign(text):
            return "another repository or worktree; name it as a source to index it"
        if self._is_second_checkout(Path(text)):
            return "a worktree of a repository in this source"
        return why_not_this_folder(text[:-1], text.count("/", self._start))

    def _is_second_checkout(self, folder: Path) -> bool:
        checkout = os.path.isfile(folder / ".git") and checkout_at(folder)
        if not checkout or checkout.main == folder:
            return False
        return checkout.main.is_relative_to(self._root) and os.path.isdir(checkout.main / ".git")

    def _is_index(self, folder: Path) -> bool:
        if folder == self._output or (self._sources.home and folder == self._sources.home.data):
            return True
        try:
            with (folder / MANIFEST).open("rb") as stream:
                return f'"format": "{FORMAT}"'.encode() in stream.read(2 << 20)
        except OSError:
            return False
