"""The patches of `apply_patch`, a tool of Codex that other agents have too."""

import re
from collections.abc import Iterator

_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def files_in_patch(patch: str) -> Iterator[tuple[str, str]]:
    """Each file's path, and the lines that are added to it."""
    _, *parts = _FILE.split(patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        yield path.strip(), "\n".join(line[1:] for line in body.split("\n") if line.startswith("+"))
