"""Surveys for a process that is told which paths were written, so that saving a file needs no walk."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from amberdex._core.format.folder import MANIFEST
from amberdex_pipeline.config import Config
from amberdex_pipeline.sources.decision import Decision, Stamp
from amberdex_pipeline.sources.namesakes import why_memory_is_in_doubt
from amberdex_pipeline.sources.repositories import forget_answers
from amberdex_pipeline.sources.survey import Survey, survey

# Some file systems send no events, and some changes, such as a new global ignore rule, lie outside the sources.
WALK_ANYWAY_SECONDS = 60


class Surveyor:
    def __init__(self) -> None:
        self._last: tuple[Config, Survey] | None = None
        self._walked_at = 0.0
        self._written: set[Path] = set()
        self._build_id: str | None = None

    def hear_of(self, written: Iterable[Path]) -> None:
        self._written.update(written)

    def forget(self) -> None:
        """When a change may have gone unheard."""
        self._last = None

    def led_to(self, build_id: str | None) -> None:
        """Of the last survey. Any other build may have seen more than it."""
        self._build_id = build_id

    def survey(self, config: Config, output: Path, build_id: str | None) -> Survey:
        """`build_id` is the index's."""
        last, written, self._last, self._written = self._last, self._written, None, set()
        is_recent = build_id and build_id == self._build_id and time.monotonic() - self._walked_at < WALK_ANYWAY_SECONDS
        found = _restamped(last[1], written) if last and last[0] == config and is_recent else None
        if not found:
            self._walked_at, found = time.monotonic(), survey(config, output)
        self._last, self._build_id = (config, found), None
        return found


def _restamped(last: Survey, written: set[Path]) -> Survey | None:
    """None unless all that happened is that files were written which are read anyway."""
    forget_answers()
    rewritten = {decision.path: decision for decision in last.wanted if decision.path in written}
    if not all(_decides_nothing(decision, last) for decision in rewritten.values()):
        return None
    # An editor writes a file beside the one that it saves, and renames it.
    folders = {path.parent for path in rewritten}
    for path in written - rewritten.keys():
        if path.parent not in folders or os.path.lexists(path) or _was_seen(path, last):
            return None
    wanted = (replace(d, stamp=Stamp.of(d.path)) if d.path in written or d.stamp.is_too_new else d for d in last.wanted)
    return last._replace(wanted=list(wanted))


def _decides_nothing(decision: Decision, last: Survey) -> bool:
    """A manifest makes its folder an index, and a transcript says whose the memories beside it are."""
    path, source = decision.path, decision.source
    if path.name == MANIFEST or path.is_symlink() or not path.is_file():
        return False
    memory = path.parent if path.parent.name == "memory" else path.parent / "memory"
    if not source.project or not memory.is_dir():
        return True
    was_left_out = any(other.path == memory for other in last.left_out)
    return not (was_left_out or why_memory_is_in_doubt(memory, source.project, source.aliases))


def _was_seen(path: Path, last: Survey) -> bool:
    below = f"{path}{os.sep}"
    return any(f"{decision.path}{os.sep}".startswith(below) for decision in (*last.wanted, *last.left_out))
