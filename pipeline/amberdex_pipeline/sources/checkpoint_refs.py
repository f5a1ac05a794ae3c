"""The refs under which the Entire CLI records conversations."""

import re
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.config import Source
from amberdex_pipeline.sources import git

# Twelve hex digits, or a ULID.
CHECKPOINT_ID = "[0-9a-f]{12}|[0-9A-HJKMNP-TV-Z]{26}"
_BRANCH = "entire/checkpoints/v1"
_OWN_REF = re.compile(rf"refs/entire/checkpoints/\w\w/({CHECKPOINT_ID})")

# The commit that a ref names, and the id of its one checkpoint, or "" for the branch that has many.
Tip = tuple[str, str]


def tips_in(checkout: Path) -> tuple[Tip, ...]:
    """The local branch and each remote's all count, since any may be ahead."""
    patterns = (f"refs/heads/{_BRANCH}", f"refs/remotes/*/{_BRANCH}", "refs/entire/checkpoints")
    tips = set()
    for line in git.output(checkout, "for-each-ref", "--format=%(objectname) %(refname)", *patterns).splitlines():
        commit, _, name = line.partition(" ")
        if own := _OWN_REF.fullmatch(name):
            tips.add((commit, own[1]))
        elif name.endswith(_BRANCH):
            tips.add((commit, ""))
    return tuple(sorted(tips))


def has_checkpoints(source: Source) -> bool:
    checkout = checkout_at(source.path.resolve())
    try:
        return bool(checkout and tips_in(checkout.root))
    except git.GitFailure:
        return False
