"""The result of one check."""

from typing import Literal, NamedTuple

SET_UP = "Run `amberdex setup`."


class Finding(NamedTuple):
    # "index", "model", "memory", "server", "hook", "skill", "conversations", "approval" or "agents".
    subject: str
    # What is "pending" is the user's to approve. A "note" is neither that nor a fault.
    state: Literal["ok", "note", "pending", "wrong"]
    message: str
    remedy: str | None = None
    agent: str | None = None
