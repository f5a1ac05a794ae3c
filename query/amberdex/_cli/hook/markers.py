"""What the hook has added to a conversation: a line with a key for each text, found again in the transcript."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

NAME = "amberdex-recalled"
_MARKER = re.compile(rf"\[{NAME} ([0-9a-f ]{{1,100}})\]")
# Claude Code puts a hook's output in these tags, which recalled text must not close.
_RESERVED = re.compile(rf"\[(?={NAME})|<(?=/?(?:system-reminder|user-prompt-submit-hook))", re.IGNORECASE)

_MOST_BYTES = 128 << 20
# The lines that matter are short. A longer one is a tool's result or an image.
_BLOCK_BYTES = 1 << 20
_NAME_BYTES = NAME.encode()
_COMPACTION = b'"compact_boundary"'


def key_of(text: str) -> str:
    """Of the text alone, so that a copy counts as added, and an edited memory does not."""
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:10]


def marker(keys: Iterable[str]) -> str:
    return f"[{NAME} {' '.join(keys)}]"


def keys_in(text: str) -> set[str]:
    return {key for keys in _MARKER.findall(text) for key in keys.split()}


def defused(text: str) -> str:
    """With nothing that could pass for a marker, or for one of the tags around it."""
    return _RESERVED.sub("\ufffd", text)


def added_in(transcript: Path) -> set[str]:
    """The keys since the last compaction. What came before it has left the agent's context."""
    keys: set[str] = set()
    if not transcript.exists():  # as at a conversation's first prompt
        return keys
    with transcript.open("rb") as stream:
        for line in _lines_from_the_end(stream):
            if _NAME_BYTES not in line and _COMPACTION not in line:
                continue
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):  # it is still being written
                continue
            if not isinstance(entry, dict) or entry.get("isSidechain"):
                continue
            if entry.get("subtype") == "compact_boundary":
                break
            keys.update(*map(keys_in, _texts(_added_content(entry))))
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
