"""Definitions in the lines that a grammar did not understand, by their keywords and their indentation."""

import re

from amberdex_pipeline.documents.chunks.outline import Definition

_DECLARATION = re.compile(
    r"[ \t]*+(?:@?\w{1,30}(?:\([^()]{0,80}\))? ){0,5}"
    r"(?:(?P<container>class|object|interface|struct|enum|trait|protocol|actor|mixin|defmodule)|defp?|fun|func|function"
    r"|(?<=pub )fn) (?:<[^>]{1,80}> )?(?:\w{1,80}(?:\.|:(?=\w))){0,4}(?P<name>[A-Za-z_]\w{0,127}+[?!]?)"
    r"(?=\s*+(?:$|[({<\[:=]|(?:do|extends|implements|with)\b))"
)
_GOES_ON = re.compile(r"\s*+(?:$|[)\]{]|//|--|#)")
_CLOSER = re.compile(r"\s*+(?:\}|end\b)")


def recovered(lines: list[str], doubtful: set[int]) -> list[Definition]:
    found: list[Definition] = []
    unclosed: list[tuple[int, Definition]] = []
    for number, line in enumerate(lines):
        if _GOES_ON.match(line):
            continue
        depth = indent(line)
        while unclosed and unclosed[-1][0] >= depth:
            own_depth, definition = unclosed.pop()
            is_its_closer = own_depth == depth and _CLOSER.match(line)
            found.append(definition._replace(end=number + 1 if is_its_closer else _after_content(lines, number)))
        if number in doubtful and (match := _DECLARATION.match(line)):
            unclosed.append(
                (depth, Definition(number, len(lines), match["name"], number, bool(match["container"]), True))
            )
    return [*found, *(definition for _, definition in unclosed)]


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _after_content(lines: list[str], end: int) -> int:
    while not lines[end - 1].strip() or lines[end - 1].lstrip().startswith(("//", "--", "#")):
        end -= 1
    return end
