"""Giving back the memory that work has taken. A live index is idle for most of the day."""

import ctypes
import sys
import time

# A builder with no work for this long ends with the status `RESTS`, and a new one watches in its place.
QUIET_SECONDS = 45
RESTS = 75

_TRIM_EVERY_SECONDS = 15


def has_loaded_the_build() -> bool:
    """Its libraries cannot be unloaded, and watching needs none of them."""
    return "amberdex_pipeline.build.steps" in sys.modules


def keep_trimming() -> None:
    """glibc keeps what is freed, in a heap for each thread, until it is asked. Other allocators need no asking."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while trim:
        time.sleep(_TRIM_EVERY_SECONDS)
        trim(0)
