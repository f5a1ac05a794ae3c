"""JSON as people save it: stray commas, broken escapes, repeated keys, and several values in a row."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.values import Fields, is_deeper, with_repeats

_DECODER = json.JSONDecoder(strict=False)
_CAREFUL_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=with_repeats)
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])|(\\)')
_GAP = re.compile(r"[\s,\ufeff]*")
_COMMENT = re.compile(r'("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)')
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")


@dataclass
class Invalid:
    """Stands in for a value that cannot be read."""

    reason: str


def without_comments(text: str) -> str:
    """Settings files have comments and trailing commas. Every line keeps its number."""
    return _TRAILING_COMMA.sub("", _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text))


def parse(text: str, *, keeps_repeats: bool = True) -> Any:
    """The value, or an Invalid that says why there is none. Only what people write needs its repeated keys kept."""
    decoder = _decoder_for(text) if keeps_repeats else _DECODER
    try:
        try:
            value = decoder.decode(text.removesuffix(","))
        except json.JSONDecodeError as error:
            if "escape" not in error.msg:
                raise
            value = decoder.decode(_mend_escapes(text))
        return _too_deep() if _is_too_deep(text, value) else value
    except (ValueError, RecursionError) as error:
        return _why(error)


def nested(value: object) -> Fields:
    """A tool's arguments or result: an object, JSON inside a string, or plain text, which has no fields."""
    return Fields(parse(value) if isinstance(value, str) and value.lstrip().startswith("{") else value)


def laid_out_values(text: str) -> Iterator[tuple[int, Any]]:
    """An object, several in a row, or the items of an array."""
    text = _mend_escapes(text.rstrip("\x1a\0"))
    position = _skip_gap(text, 0)
    in_array = text.startswith("[", position)
    position += in_array
    line, counted, decoder = 1, 0, _decoder_for(text)
    while (position := _skip_gap(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if in_array and text[position] == "]":
            in_array, position = False, position + 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), _why(error)
            return
        yield line, _too_deep() if _is_too_deep(text[counted:position], value) else value
    if in_array:
        yield line, Invalid("not valid JSON: the array is never closed, so the file may be cut short")


def _decoder_for(text: str) -> json.JSONDecoder:
    """The slower one sees a key that is given twice, which matters only for `archived` and `scope`, in any case."""
    may_contradict = "rchive" in text or "RCHIVE" in text or text.count('cope"') + text.count('COPE"') > 1
    return _CAREFUL_DECODER if may_contradict else _DECODER


def _skip_gap(text: str, position: int) -> int:
    return cast(re.Match[str], _GAP.match(text, position)).end()


def _mend_escapes(text: str) -> str:
    """A backslash that starts no valid escape stands for itself."""
    return _ESCAPE.sub(lambda match: "\\\\" if match[1] else match[0], text)


def _is_too_deep(text: str, value: Any) -> bool:
    return text.count("[") + text.count("{") > limits.NESTING and is_deeper(value, limits.NESTING)


def _too_deep() -> Invalid:
    return Invalid(f"nested over the limit of {limits.NESTING} levels")


def _why(error: Exception) -> Invalid:
    if isinstance(error, RecursionError):
        return _too_deep()
    return Invalid(f"not valid JSON: {getattr(error, 'msg', 'a number is too long').removesuffix(' at')}")
