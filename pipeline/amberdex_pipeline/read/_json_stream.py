"""The items of a JSON array of any size, one in memory at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import ijson

from amberdex_pipeline import limits
from amberdex_pipeline.read._file import Unreadable

_DEPTH = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_SURROGATE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)")
_LONGEST_ESCAPE = len(r"\ud83d\ude00")


class _Utf8:
    """What the parser reads. It has to be valid Unicode, and no item may grow past the limit."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.item_chars = 0

    def read(self, size: int) -> bytes:
        pieces = [self._counted(size)]
        while "\\" in pieces[-1][-_LONGEST_ESCAPE:]:
            pieces.append(self._counted(4 * _LONGEST_ESCAPE))
        # Half a pair of surrogates is left wherever a program has cut a text inside an emoji.
        return _SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], "".join(pieces)).encode()

    def _counted(self, size: int) -> str:
        text = self._stream.read(size)
        self.item_chars += len(text)
        if self.item_chars > limits.CONVERSATION_CHARS:
            raise ValueError(f"is over the limit of {limits.CONVERSATION_CHARS // limits.MIB} MiB")
        return text


def items(stream: TextIO) -> Iterator[Any]:
    """Values that stand outside any array are items too."""
    source, builder, depth, number = _Utf8(stream), ijson.ObjectBuilder(), 0, 1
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
    """The keys of the first object, as far as this start of a JSON text has them."""
    keys, depth = set(), 0
    text = _SURROGATE.sub("", start.lstrip().removeprefix("["))
    with suppress(ijson.JSONError, ValueError, ArithmeticError):
        for event, value in ijson.basic_parse(text.encode(errors="replace"), buf_size=1024):
            depth += _DEPTH.get(event, 0)
            if not depth:
                break
            if depth == 1 and event == "map_key":
                keys.add(value)
    return keys
