"""What amberdex's own hook added to a tool's result. Indexed again, it would pass for a new source of the same fact."""

import re

_MARKER = re.compile(r"(?:^|<hook_context>)\[amberdex-recalled [0-9a-f ]{0,400}\]\r?$", re.MULTILINE)
# What agents put between a result and a hook's text.
_LEAD_IN = re.compile(r"(?:<hook_context>|<system-reminder>|Additional guidance from \w+ hooks?:)\Z")
_LONGEST_LEAD_IN = 80


def before_recalled(output: str) -> str:
    """Every agent puts a hook's text last."""
    if "[amberdex-recalled " not in output or not (marker := _MARKER.search(output)):
        return output
    own = output[: marker.start()].rstrip()
    lead_in = _LEAD_IN.search(own, max(0, len(own) - _LONGEST_LEAD_IN))
    return own[: lead_in.start()].rstrip() if lead_in else own
