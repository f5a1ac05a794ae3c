"""What the hook has added to a conversation: a line with a key for each text, found again in the transcript."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

NAME = "amberdex-recalled"
_MARKER = re.compile(rf"\[{NAME} ([0-9a-f ]{{1,400}})\]")
# Claude Code puts a hook's output in these tags, which recalled text must not close.
_RESERVED = re.compile(rf"\[(?={NAME})|<(?=/?(?:system-reminder|user-prompt-submit-hook))", re.IGNORECASE)

_MOST_BYTES = 128 << 20
# The lines that matter are short. A longer one is a tool's result or an image.
_BLOCK_BYTES = 1 << 20
_NAME_BYTES = NAME.encode()
_COMPACTION = b'"compact_boundary"'
_SNAPSHOT = "<state_snapshot>"


def key_of(text: str) -> str:
    """Of the text alone, so that a copy counts as added, and an edited memory does not."""
    return f"{zlib.crc32(text.strip().encode(errors='replace')):08x}"


def marker(keys: Iterable[str]) -> str:
    return f"[{NAME} {' '.join(keys)}]"


def keys_in(text: str) -> set[str]:
    return {key for keys in _MARKER.findall(text) for key in keys.split()}


def defused(text: str) -> str:
    """With nothing that could pass for a marker, or for one of the tags around it."""
    return _RESERVED.sub("\ufffd", text)


class Recorded(NamedTuple):
    """Of a transcript, what came after its last compaction."""

    keys: set[str]
    # A hash of that compaction's line, and its time in milliseconds.
    start: int = 0
    compacted_at: int | None = None


def recorded_in(transcript: Path, since: int = 0) -> Recorded:
    keys: set[str] = set()
    if not transcript.exists():  # as at a conversation's first prompt
        return Recorded(keys)
    with transcript.open("rb") as stream:
        for line in _lines_from_the_end(stream, since, _NAME_BYTES, _COMPACTION):
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):  # it is still being written
                continue
            if not isinstance(entry, dict) or entry.get("isSidechain"):
                continue
            if entry.get("subtype") == "compact_boundary":
                return Recorded(keys, zlib.crc32(line), _milliseconds(entry.get("timestamp")))
            keys.update(*map(keys_in, _texts(_added_content(entry))))
    return Recorded(keys)


def last_summary_in(transcript: Path, since: int = 0) -> Recorded:
    """Of a Gemini CLI transcript, which alone shows that the agent has compacted by itself."""
    if transcript.is_file():
        with transcript.open("rb") as stream:
            for line in _lines_from_the_end(stream, since, _SNAPSHOT.encode()):
                with suppress(ValueError, RecursionError):
                    match json.loads(line):
                        case {"type": "user", "content": [{"text": str(text)}, *_], **entry}:
                            if text.lstrip().startswith((_SNAPSHOT, "<scratchpad>")):
                                return Recorded(set(), zlib.crc32(line), _milliseconds(entry.get("timestamp")))
    return Recorded(set())


def _milliseconds(time: object) -> int | None:
    from datetime import datetime

    try:
        return int(datetime.fromisoformat(str(time)).timestamp() * 1000)
    except ValueError:
        return None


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


def _lines_from_the_end(stream: BinaryIO, since: int, *signs: bytes) -> Iterator[bytes]:
    """Those with one of the signs. Of a line longer than a block, only a part may come."""

    def is_telling(data: bytes) -> bool:
        return any(sign in data for sign in signs)

    end = stream.seek(0, os.SEEK_END)
    limit, unfinished = max(end - _MOST_BYTES, since), b""
    while end > limit:
        start = stream.seek(max(end - _BLOCK_BYTES, limit))
        first, _, rest = (stream.read(end - start) + unfinished).partition(b"\n")
        if is_telling(rest):
            yield from filter(is_telling, reversed(rest.split(b"\n")))
        unfinished, end = first[:_BLOCK_BYTES], start
    yield from filter(is_telling, [unfinished])
