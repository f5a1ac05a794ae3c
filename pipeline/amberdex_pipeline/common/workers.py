"""Jobs on other processes, since reading, chunking and counting words are Python's own work."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.process import BaseProcess
from typing import TypeVar

from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.model_loading import finish_loading

Job = TypeVar("Job")
Result = TypeVar("Result")

# Past this, the one process that takes their results is the limit.
_MOST_WORKERS = 6


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Until `start` is called, jobs run in this process, which is quicker for a few."""

    def __init__(self, count: int) -> None:
        self._count = min(count, _MOST_WORKERS)
        self._pool: ProcessPoolExecutor | None = None
        self._other_children: set[BaseProcess] = set()

    def start(self) -> None:
        if self._count > 1 and not self._pool:
            finish_loading()
            # A fork spares them half a second of imports, but is safe only where no other thread may hold a lock.
            method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
            self._other_children = set(multiprocessing.active_children())
            self._pool = ProcessPoolExecutor(self._count, multiprocessing.get_context(method), _prepare)
            # They inherit this, so Ctrl-C reaches only this process, even while they start.
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                for _ in range(self._count):
                    self._pool.submit(int)
            finally:
                signal.signal(signal.SIGINT, before)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """In order, with few jobs in memory at a time."""
        if not self._pool:
            yield from map(function, jobs)
            return
        running: deque[Future[Result]] = deque()
        try:
            for job in jobs:
                running.append(self._pool.submit(function, job))
                if len(running) > 2 * self._count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool:
            raise InvalidRequest(
                "A process of the build was killed, perhaps for lack of memory. Build again with --threads 1."
            ) from None

    def close(self) -> None:
        """They hold nothing that is worth waiting for, and one may be deep in a large file."""
        if self._pool:
            for process in set(multiprocessing.active_children()) - self._other_children:
                process.kill()
                process.join()
            # If one died in the middle of a result, the pool would wait for the rest for as long as this end is open.
            self._pool._result_queue._writer.close()  # type: ignore[attr-defined]
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None


def _prepare() -> None:
    threading.Thread(target=_end_with_the_build, daemon=True).start()


def _end_with_the_build() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
