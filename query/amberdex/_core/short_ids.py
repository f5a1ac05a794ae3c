"""The short form of a message's id, which an agent is shown and may send back."""

import re

_UUID = re.compile(r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
SHORT_MESSAGE_ID = re.compile(r"[0-9a-f]{8}:[0-9a-f]{8}(?::\w+)?")
# Of a memory that `remember` wrote, whose file has this name too.
MEMORY_ID = re.compile(r"mem-[0-9a-f]{8}")


def short_id(id: str) -> str:
    """A message's id of two UUIDs, with the first eight digits of each. Any other stays."""
    short = _UUID.sub(r"\1", id)
    return short if SHORT_MESSAGE_ID.fullmatch(short) else id
