"""An attribute that is computed at its first use."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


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
