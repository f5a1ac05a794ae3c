"""Giving back the memory that work has taken. A live index is idle for most of the day."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable

from amberdex._core.store.checked import release_mapped_pages

# A builder with no work for this long ends with the status `RESTS`, and a new one watches in its place.
QUIET_SECONDS = 45
RESTS = 75

_LOOK_EVERY_SECONDS = 15
# More than waiting for the builder's lock takes in that time.
_IDLE_CPU_SECONDS = 0.05
_M_ARENA_MAX = -8


def has_loaded_the_build() -> bool:
    """Its libraries cannot be unloaded, and watching needs none of them."""
    return "amberdex_pipeline.build.steps" in sys.modules


def keep_giving_back() -> None:
    """Before the server's other threads start."""
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    # glibc keeps what is freed until it is asked, and even then the ends of its threads' own heaps.
    trim = getattr(library, "malloc_trim", None)
    if library and trim:
        library.mallopt(_M_ARENA_MAX, 1)
    threading.Thread(target=_give_back, args=[trim], daemon=True).start()


def _give_back(trim: Callable[[int], object] | None) -> None:
    while True:
        before = time.process_time()
        time.sleep(_LOOK_EVERY_SECONDS)
        if time.process_time() - before < _IDLE_CPU_SECONDS:
            release_mapped_pages()
        if trim:
            trim(0)
