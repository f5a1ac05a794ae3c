"""The line by which the hook knows its own output again: a key for each text that it added."""

import hashlib
import re
from collections.abc import Iterable

NAME = "amberdex-recalled"
_MARKER = re.compile(rf"\[{NAME} ([0-9a-f ]{{1,100}})\]")
# Claude Code puts a hook's output in these tags, which recalled text must not close.
_RESERVED = re.compile(rf"\[(?={NAME})|<(?=/?(?:system-reminder|user-prompt-submit-hook))", re.IGNORECASE)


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
