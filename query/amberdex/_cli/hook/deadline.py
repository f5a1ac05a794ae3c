"""How long the agent may be kept waiting."""

import os
import re

from amberdex._core.errors import InvalidRequest, quoted

_DEFAULT_SECONDS = 5.0


def deadline_seconds() -> float:
    if not (seconds := os.environ.get("AMBERDEX_HOOK_SECONDS")):
        return _DEFAULT_SECONDS
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", seconds):
        raise InvalidRequest(f"AMBERDEX_HOOK_SECONDS is {quoted(seconds)}. Give a number of seconds, such as 5.")
    return float(seconds)
