"""The items of a JSON array of any size, one in memory at a time."""

import re
from collections.abc import Iterator
from typing import Any

import ijson

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.source_file import Unreadable

_DEPTH = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_KEY_OR_BRACE = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*)(?:"(\s*+:)?)?|[{}]')
_SURROGATE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)")


class _Utf8:
    """What the parser reads. It has to be valid Unicode, and no item may grow past the limit."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._held: list[str] = []
        self.item_chars = 0

    def read(self, size: int) -> bytes:
        """The parser takes a block of any length, but asks for none to learn the type."""
        text = ""
        while size and not text and (block := self._next()):
            # No escape goes on past a quote, so a text that ends in one has none cut in two.
            head, quote, rest = block.rpartition('"')
            if quote:
                text, self._held = "".join((*self._held, head, quote)), []
            self._held.append(rest)
        if size and not text:
            text, self._held = "".join(self._held), []
        # Half a pair of surrogates is left wherever a program has cut a text inside an emoji.
        return _SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], text).encode()

    def _next(self) -> str:
        block = next(self._blocks, "")
        self.item_chars += len(block)
        if self.item_chars > limits.CONVERSATION_CHARS:
            raise ValueError(f"is over the limit of {limits.CONVERSATION_CHARS // limits.MIB} MiB")
        return block


def items(blocks: Iterator[str]) -> Iterator[Any]:
    """Values that stand outside any array are items too."""
    source, builder, depth, number = _Utf8(blocks), ijson.ObjectBuilder(), 0, 1
    try:
        for event, value in ijson.basic_parse(source, buf_size=limits.MIB, multiple_values=True):
            if not depth and event in ("start_array", "end_array"):
                continue
            builder.event(event, value if event != "number" or isinstance(value, int) else float(value))
            depth += _DEPTH.get(event, 0)
            if depth > limits.NESTING:
                raise ValueError(f"is nested over the limit of {limits.NESTING} levels")
            if not depth:
                yield builder.value
                builder, source.item_chars, number = ijson.ObjectBuilder(), 0, number + 1
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = str(error) if type(error) is ValueError else "is not valid JSON, or is cut short"
        raise Unreadable(f"item {number} {cause}, so it and all after it are left out") from None


def first_keys(start: str) -> set[str]:
    """The keys of the first object, as far as this start of a text has them. Broken JSON has keys too."""
    keys, depth = set(), 0
    for token in _KEY_OR_BRACE.finditer(start):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == "}" and depth <= 0:
            break
        if depth == 1 and token[2]:
            keys.add(token[1])
    return keys
