"""The process that keeps a live index current: drafts at once, and final vectors as the finisher makes them."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import AmberdexError
from amberdex_pipeline.build.team_copy import ASKED_EVERY_SECONDS, follow_team
from amberdex_pipeline.build.updating import update
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.migration import migrate_if_outdated
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.live import children, idling
from amberdex_pipeline.live.activity import Activity
from amberdex_pipeline.live.place import first_selection
from amberdex_pipeline.live.watch import Moved, Watch
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.surveyor import Surveyor

# The finisher waits for a pause in the changes, since its start would compete with the next update.
_CALM_SECONDS = 2
_AFTER_A_FAILURE_SECONDS = 15


class Builder:
    def __init__(self, index: Path, activity: Activity) -> None:
        self._index = index
        self._activity = activity
        self.surveyor = Surveyor()
        self._options = Options(progress=activity, workers=cores(), draft=True, finishes=False, surveyor=self.surveyor)
        self._finisher: subprocess.Popen[bytes] | None = None
        self._finish_from: float | None = None
        self._has_new_vectors = False
        self._build_id: str | None = None
        self._worked_at = time.monotonic()

    def update(self, project: Project) -> None:
        report = update(project, replace(self._options, finishes=self._has_new_vectors), first_selection(project))
        self._has_new_vectors = False
        self._activity.succeeded(report)
        if report.build_id != self._build_id:
            self._build_id, self._worked_at = report.build_id, time.monotonic()
        if not report.draft_vectors:
            self._finish_from = None
        elif self._finish_from is None:
            self._finish_from = time.monotonic() + _CALM_SECONDS

    def tend(self) -> bool:
        """Between updates. Whether the finisher's vectors call for one."""
        if self._may_rest():
            sys.exit(idling.RESTS)
        return self._tend_the_finisher()

    def _may_rest(self) -> bool:
        """Not with drafts left, nor after a failure, which a new builder would only meet again."""
        is_quiet = time.monotonic() - self._worked_at > idling.QUIET_SECONDS
        has_work = self._finisher or self._finish_from or self._activity.has_failed
        return is_quiet and not has_work and idling.has_loaded_the_build()

    def _tend_the_finisher(self) -> bool:
        if self._finisher and (status := self._finisher.poll()) is not None:
            assert self._finisher.stdin
            self._finisher.stdin.close()
            self._finisher, self._has_new_vectors = None, True
            self._finish_from = time.monotonic() + (_AFTER_A_FAILURE_SECONDS if status else 0)
            return True
        if not self._finisher and not self._has_new_vectors and time.monotonic() > (self._finish_from or float("inf")):
            self._finisher = children.start("finisher", self._index)
        return False


def _keep_the_team_s_copy(index: Path) -> None:
    """Beside the updates, which must not wait for a network. `refresh` and `setup` say what goes wrong."""
    time.sleep(_CALM_SECONDS)
    while True:
        with suppress(AmberdexError, OSError):
            follow_team(Project(index))
        time.sleep(ASKED_EVERY_SECONDS / 5)


def main(index: Path) -> None:
    children.end_with_parent()
    activity = Activity(index)
    builder = Builder(index, activity)
    threading.Thread(target=_keep_the_team_s_copy, args=[index], daemon=True).start()
    try:
        migrate_if_outdated(index, Options(workers=cores()))  # also one whose sources are not known
        Watch(index, first_selection, builder.surveyor).run(builder.update, activity.failed, builder.tend)
    except Moved:  # the server starts another there
        pass
    except AmberdexError as error:
        activity.failed(error)
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main(Path(sys.argv[1]))
