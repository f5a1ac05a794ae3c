"""The parts of a long query, such as a prompt, a stack trace or a bug report. Each is bounded in size."""

import re
from typing import NamedTuple

_LONG_CHARS = 400
_LONG_LINES = 3
_LINE_CHARS = 300
_MOST_ERRORS = 3
_PASSAGE_CHARS = 900
_MOST_PASSAGES = 3

_SENTENCE_END = re.compile(r"[.!?](?=\s)")
_ERROR = re.compile(r"(?:Error|Exception|Warning|\berror|\bpanic|\b[Ff]atal)(?:\[\w{1,9}\])?: |\b(?:ERROR|FATAL)\b")


class Parts(NamedTuple):
    opening: str
    errors: list[str]
    # What the model reads besides: the start, the end and the middle, as far as they differ.
    passages: list[str]


def parts_of(text: str) -> Parts | None:
    """None for a query that is short enough to be one thought."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines or (len(text) <= _LONG_CHARS and len(lines) < _LONG_LINES):
        return None
    return Parts(_opening(lines[0]), _errors(lines[1:]), _passages(" ".join(text.split())))


def _opening(line: str) -> str:
    if len(line) <= _LINE_CHARS:
        return line
    end = _SENTENCE_END.search(line, _LINE_CHARS // 8, _LINE_CHARS)
    return line[: end.end() if end else _LINE_CHARS]


def _errors(lines: list[str]) -> list[str]:
    """The first and the last ones: a compiler starts with the cause, and a traceback ends with it."""
    found = ((line, _ERROR.search(line)) for line in lines)
    messages = (line[line.rfind(" ", 0, match.start()) + 1 :][:_LINE_CHARS] for line, match in found if match)
    errors = list(dict.fromkeys(messages))
    return errors[:1] + errors[1:][1 - _MOST_ERRORS :]


def _passages(text: str) -> list[str]:
    count = min(-(-len(text) // _PASSAGE_CHARS), _MOST_PASSAGES)
    step = (len(text) - _PASSAGE_CHARS) // (count - 1) if count > 1 else 0
    return [text[number * step : number * step + _PASSAGE_CHARS] for number in range(count)]
