"""How far a build is, for whoever waits for it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_SECONDS = 30


class Progress:
    """This one tells nobody."""

    @contextmanager
    def counting(self, activity: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        yield lambda done: None


class ProgressBar(Progress):
    @contextmanager
    def counting(self, activity: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would keep the workers from being forked
        pace = {"delay": 1} if sys.stderr.isatty() else {"delay": _LOG_SECONDS, "mininterval": _LOG_SECONDS}
        with tqdm(total=total, desc=activity, unit=f" {unit}", leave=False, **pace) as bar:
            yield bar.update
