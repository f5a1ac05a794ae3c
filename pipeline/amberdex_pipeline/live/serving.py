"""The server's side of `mcp --live`: one of the agents' servers runs the builder, and all can say how it fares."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amberdex._core.callers import InContext
from amberdex._core.errors import AmberdexError, UnusableIndex
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex._core.handed_over import Operate
from amberdex_pipeline.common.files import hide_from_git
from amberdex_pipeline.common.lock import Busy, exclusive
from amberdex_pipeline.live import children, idling
from amberdex_pipeline.live.activity import progress_and_error
from amberdex_pipeline.live.place import MovingIndex, first_selection, live_index
from amberdex_pipeline.opening import prepare
from amberdex_pipeline.project.project import Project

_RETRY_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60


class LiveIndex:
    def __init__(self, location: str | None, view: Callable[[str], Operate]) -> None:
        """`view` opens an index within the server's scopes, or says why it cannot yet."""
        self._index = MovingIndex(live_index(location))
        self._view = view
        self._opened: tuple[Path, Operate] | None = None
        self._problem: str | None = None

    def start(self) -> None:
        idling.keep_giving_back()
        threading.Thread(target=self._keep_a_builder, daemon=True).start()

    def location(self) -> str:
        return str(self._index.path)

    def call(
        self, operation: str, given: dict[str, Any], *, passages: bool = False, in_context: InContext | None = None
    ) -> Any:
        index = self._index.path
        progress, error = progress_and_error(index)
        error = self._problem or error
        if not (index / MANIFEST).exists():
            raise UnusableIndex(
                f"The index could not be built. {error}"
                if error
                else f"The index is building: {progress or 'starting'}. Ask again in a few seconds."
            )
        if not self._opened or self._opened[0] != index:
            prepare([str(index)], is_agent_s=False)
            self._opened = index, self._view(str(index))
        result = self._opened[1](operation, given, passages=passages, in_context=in_context)
        if error and hasattr(result, "warnings"):
            result.warnings.append(f"The index may be behind its sources, as it cannot be refreshed. {error}")
        return result

    def _keep_a_builder(self) -> None:
        pause = _RETRY_SECONDS
        while True:
            index = self._index.path
            try:
                if not index.exists():
                    first_selection(Project(index))  # no folder is left where there is nothing to index
                    index.mkdir(parents=index.name != DEFAULT_FOLDER, exist_ok=True)
                    hide_from_git(index)
                self._problem = None
                (index / LOCAL_FOLDER).mkdir(exist_ok=True)
                hide_from_git(index / LOCAL_FOLDER)
                with exclusive(index / LOCAL_FOLDER):
                    lasted = _run_builder(index)
                has_worked = lasted > pause * 10 or index != self._index.path
                pause = _RETRY_SECONDS if has_worked else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            except Busy:
                pause = _RETRY_SECONDS
            except (AmberdexError, OSError) as error:
                self._problem = str(error)
            time.sleep(pause)


def _run_builder(index: Path) -> float:
    """For how many seconds it ran, with those that took its place to rest."""
    started = time.monotonic()
    while True:
        with children.start("builder", index) as builder:
            if builder.wait() != idling.RESTS:
                return time.monotonic() - started
