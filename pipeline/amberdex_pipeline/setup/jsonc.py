"""Edits of JSON, with or without comments, that leave every other character in place."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'\n([ \t]+)"')
_DECODER = json.JSONDecoder()

# A string names a member of an object, and a number an item of an array.
Keys = tuple[str | int, ...]


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))) if text.strip() else {}


def inserted(text: str, keys: Keys, value: Any) -> str:
    """The new member comes first, so that no other line gains a comma. For an item, the last key is 0."""
    text = text if text.strip() else "{}\n"
    plain = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    opening, depth = plain.index("{"), 0
    while (member := (members := _members(plain, opening)).get(keys[depth])) and depth < len(keys) - 1:
        opening, depth = member.value_start, depth + 1
    for key in reversed(keys[depth + 1 :]):
        value = {key: value} if isinstance(key, str) else [value]
    step = found[1] if (found := _INDENT.search(plain)) else "  "
    outer = ("\r\n" if "\r\n" in text else "\n") + step * depth
    name = f"{json.dumps(keys[depth])}: " if isinstance(keys[depth], str) else ""
    lines = f"\n{name}{json.dumps(value, indent=step)}".replace("\n", outer + step)
    ending = "," if members else outer if text[opening + 1] in "}]" else ""
    return text[: opening + 1] + lines + ending + text[opening + 1 :]


def without(text: str, keys: Keys) -> str:
    uncommented = _blanked(_COMMENT, text)
    plain = _blanked(_TRAILING_COMMA, uncommented)
    opening = plain.index("{")
    for key in keys[:-1]:
        opening = _members(plain, opening)[key].value_start
    start, _, end = _members(plain, opening)[keys[-1]]
    before, after = text[:start], text[end:]
    previous = len(uncommented[:start].rstrip()) - 1
    if before[previous + 1 :].isspace():  # a comment needs the end of its line
        before = before.rstrip()
    if uncommented[end:].lstrip().startswith(","):
        comma = uncommented.index(",", end)
        return before + text[end:comma] + text[comma + 1 :]
    if text[previous] == ",":
        return before[:previous] + before[previous + 1 :] + after
    return before + (after.lstrip() if after.lstrip().startswith(("}", "]")) else after)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces for the pattern's group, so that every position stays."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _members(plain: str, opening: int) -> dict[str | int, _Member]:
    members: dict[str | int, _Member] = {}
    start = _past_gap(plain, opening + 1)
    while plain[start] not in "}]":
        key, end = _DECODER.raw_decode(plain, start) if plain[opening] == "{" else (len(members), start)
        value_start = _past_gap(plain, end)
        end = _DECODER.raw_decode(plain, value_start)[1]
        members[key] = _Member(start, value_start, end)
        start = _past_gap(plain, end)
    return members


def _past_gap(plain: str, position: int) -> int:
    gap = _GAP.match(plain, position)
    assert gap
    return gap.end()
