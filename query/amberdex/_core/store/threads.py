"""Work on several threads, and attributes that they share. A model and an origin both let Python go on meanwhile."""

import _thread
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

MOST_THREADS = 32


class Task(Generic[Result]):
    """concurrent.futures would import logging, and refuses work once the caller's main thread has ended."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,))
        self._thread.start()

    def result(self) -> Result:
        self._thread.join()
        if self._error:
            raise self._error
        return self._result

    def _run(self, work: Callable[[], Result]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            self._error = error


def meanwhile(waiting: Callable[[], Value], work: Callable[[], Result]) -> tuple[Value, Result]:
    """Both results. `work` runs on another thread, from when `waiting` lets go of Python's lock.

    `Thread.start` would wait for that thread, which would then keep the lock and so hold `waiting` up.
    """
    results: list[Result] = []
    failures: list[BaseException] = []
    running = threading.Lock()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            failures.append(error)
        running.release()

    running.acquire()
    _thread.start_new_thread(run, ())
    try:
        own = waiting()
    finally:
        running.acquire()
    if failures:
        raise failures[0]
    return own, results[0]


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """As `map`, on several threads of which the caller's is one. After a failure no further item is begun."""
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    pending = iter(range(len(items)))

    def work() -> None:
        try:
            while not failures and (position := next(pending, None)) is not None:
                results[position] = function(items[position])
        except BaseException as error:
            failures.append(error)

    helpers = [Task(work) for _ in range(min(len(items), MOST_THREADS) - 1)]
    work()
    for helper in helpers:
        helper.result()
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(items))]


class lazy(Generic[Value]):
    """As `cached_property`, but with a lock for each instance: Python 3.11's has one for all, and later ones none."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        name, values = self._compute.__name__, instance.__dict__
        with values.setdefault(f"{name} lock", threading.RLock()):
            if name not in values:
                values[name] = self._compute(instance)
        value: Value = values[name]
        return value
