"""Cursor's older transcripts, in plain text, as the entries that its JSON Lines have."""

import re
from collections.abc import Iterator
from typing import Any

from amberdex_pipeline.formats.values import Fields

_SPEAKER = re.compile(r"^(user|assistant):[ \t]*$", re.MULTILINE)
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
_ARGUMENT = re.compile(r"^  (\w+): ", re.MULTILINE)
_INDENTED = re.compile(r"(?:\n[ \t]++\S.*+|\n(?=\n*+[ \t]))+")
# Thinking has no end mark. Its paragraphs have blank lines between them, and the reply follows without one.
_REPLY = re.compile(r"(?<=[.!?。])[ \t]*\n(?![\s>|]|[-*] |\d+[.)] )")


def entries_of(text: str) -> Iterator[tuple[int, Fields]]:
    line, counted = 1, 0
    for start, role, body in _turns(text):
        line, counted = line + text.count("\n", counted, start), start
        content = body if role == "user" else list(_blocks(body))
        yield line, Fields({"role": role, "message": {"content": content}})


def _turns(text: str) -> Iterator[tuple[int, str, str]]:
    """A line such as `user:` in a prompt, or in a file that the agent writes, starts no turn."""
    current, has_queries = None, "<user_query>" in text
    is_in_query, position = False, 0
    for speaker in _SPEAKER.finditer(text):
        opened, closed = (text.rfind(tag, position, speaker.start()) for tag in ("<user_query>", "</user_query>"))
        if current and current[1] == "user" and opened != closed:
            is_in_query = opened > closed
        position = speaker.end()
        is_bare = speaker[1] == "user" and has_queries and not text[position : position + 20].lstrip().startswith("<")
        if current and (is_in_query or (is_bare and _is_in_call(text, current.end(), speaker.start()))):
            continue
        if current:
            yield current.start(), current[1], text[current.end() : speaker.start()]
        current = speaker
    if current:
        yield current.start(), current[1], text[current.end() :]


def _is_in_call(text: str, start: int, end: int) -> bool:
    last = text.rfind("\n[Tool ", start, end)
    return last >= 0 and text.startswith("\n[Tool call]", last)


def _blocks(body: str) -> Iterator[dict[str, Any]]:
    said, *parts = _BLOCK.split(body)
    yield {"type": "text", "text": said.strip()}
    for kind, block in zip(parts[::2], parts[1::2], strict=True):
        heading = block.partition("\n")[0]
        # A body that is indented ends where the indentation does.
        indented = _INDENTED.match(block, len(heading))
        if kind == "Tool call":
            _, *pairs = _ARGUMENT.split(block.rstrip())
            arguments = {name: value.removesuffix("\n") for name, value in zip(pairs[::2], pairs[1::2], strict=True)}
            yield {"type": "tool_use", "name": heading.strip(), "input": arguments or block[len(heading) :].strip()}
            continue
        if kind == "Tool result":
            end = indented.end() if indented else len(block)
            yield {"type": "tool_result", "content": block[len(heading) : end].strip()}
        elif indented and not heading.strip():
            end = indented.end()
        else:
            end = reply.start() if (reply := _REPLY.search(block)) else len(block)
        if said := block[end:].strip():
            yield {"type": "text", "text": said}
