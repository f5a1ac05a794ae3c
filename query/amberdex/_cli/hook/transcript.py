"""What the hook has added to a conversation, as its transcript tells."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from amberdex._cli.hook import markers

_MOST_BYTES = 128 << 20
# The lines that matter are short. A longer one is a tool's result or an image.
_BLOCK_BYTES = 1 << 20
_MARKER = markers.NAME.encode()
_COMPACTION = b'"compact_boundary"'


def added_in(transcript: Path) -> set[str]:
    """The keys since the last compaction. What came before it has left the agent's context."""
    keys: set[str] = set()
    if not transcript.exists():  # as at a conversation's first prompt
        return keys
    with transcript.open("rb") as stream:
        for line in _lines_from_the_end(stream):
            if _MARKER not in line and _COMPACTION not in line:
                continue
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):  # it is still being written
                continue
            if not isinstance(entry, dict) or entry.get("isSidechain"):
                continue
            if entry.get("subtype") == "compact_boundary":
                break
            keys.update(*map(markers.keys_in, _texts(_added_content(entry))))
    return keys


def _added_content(entry: dict[str, Any]) -> object:
    """A hook's output is an attachment, or in older versions part of the user's turn. A quotation is neither."""
    match entry:
        case {"attachment": {"type": "hook_success" | "hook_additional_context", **attachment}}:
            return attachment.get("content") or attachment.get("stdout")
        case {"type": "user", "message": {"content": content}} if not entry.get("isCompactSummary"):
            return content
    return None


def _texts(content: object) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                yield text


def _lines_from_the_end(stream: BinaryIO) -> Iterator[bytes]:
    """Of a line longer than a block, only a part may come."""
    end = stream.seek(0, os.SEEK_END)
    limit, unfinished = max(end - _MOST_BYTES, 0), b""
    while end > limit:
        start = stream.seek(max(end - _BLOCK_BYTES, limit))
        first, *lines = (stream.read(end - start) + unfinished).split(b"\n")
        yield from reversed(lines)
        unfinished, end = first[:_BLOCK_BYTES], start
    yield unfinished
