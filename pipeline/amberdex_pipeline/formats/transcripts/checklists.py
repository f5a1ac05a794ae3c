"""The steps of a checklist that are still to do."""

import re

from amberdex._core.agents.spec import Arguments
from amberdex_pipeline.formats.values import Fields

_UNFINISHED = ("pending", "in_progress")
_UNTICKED = re.compile(r"^[ \t]*[-*] \[ \] (.+)", re.MULTILINE)


def unfinished_steps(given: Fields, names: Arguments) -> str:
    """As Markdown. A step whose state is not told is not among them."""
    steps = [step.string(*names.step) for step in given.children(*names.steps) if step.get("status") in _UNFINISHED]
    steps += _UNTICKED.findall(given.string(*names.steps) or "")
    return "\n".join(f"- [ ] {step}" for step in steps if step)
