"""The type of every column. It stands apart from the vocabulary, which must not import numpy."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
