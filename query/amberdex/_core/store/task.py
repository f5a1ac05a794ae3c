"""Work on a thread of its own. Loading and running a model, and waiting for an origin, all let Python go on."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 32


class Task(Generic[Result]):
    """Lighter to import than concurrent.futures, and it leaves no idle thread for a fork to lose."""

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
