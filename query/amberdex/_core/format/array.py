"""The type of every column. It stands apart from the vocabulary, which must not import numpy."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def distinct(values: Array) -> Array:
    """Sorted. A plain `np.unique` imports numpy.ma, which a cold search would notice."""
    rising = np.sort(values)
    return rising.take(starts_of_runs(rising))


def among(few: Array, rising: Array) -> Array:
    """Those of the few that are in the other array, which is searched and not read through."""
    found: Array = few[rising.searchsorted(few, "right") > rising.searchsorted(few)]
    return found


def starts_of_runs(values: Array) -> Array:
    """The position of each value that is not the same as the one before it."""
    is_first = np.empty(len(values), np.bool_)
    is_first[:1] = True
    np.not_equal(values[1:], values[:-1], is_first[1:])
    return is_first.nonzero()[0]
