"""The type of every column. It stands apart from the vocabulary, which must not import numpy."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


def distinct(values: Array) -> Array:
    """Sorted. A plain `np.unique` imports numpy.ma, which a cold search would notice."""
    return np.unique(values, return_counts=True)[0]
