"""The outline of a shell script: its functions, each as far as the bracket that is indented as its head is.

tree-sitter's grammar for Bash can crash the process on characters beyond ASCII, and loses its way in ordinary scripts.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from amberdex_pipeline.documents.chunks.indentation import indent
from amberdex_pipeline.documents.chunks.outline import Definition, Outline

_NAME = r"[\w:.@+-]{1,128}+"
_HEAD = re.compile(
    rf"\s*+(?:function\s++(?P<keyword>{_NAME})(?:\s*+\(\s*+\))?|(?P<plain>{_NAME})\s*+\(\s*+\)"
    r"|@test\s++(?P<quote>[\"'])(?P<title>.{1,128}?)(?P=quote))\s*+(?P<body>\{|\((?![\w,\s]*+\)\s*+\{)|#|$)"
)
_FISH_HEAD = re.compile(rf"\s*+function\s++(?P<keyword>{_NAME})(?P<body>)")
_CLOSER = re.compile(r"\s*+(?P<closer>[})]|end)\s*+(?:$|[#;&|<>]|\d>)")
_CLOSED = re.compile(r"(?:[;&\s]\}|;\s?end)\s*+(?:$|#|\d?>)")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?[ \t]*+[\"'\\]?([A-Za-z_!][\w.-]*+)")


def outline(text: str, *, is_fish: bool) -> Outline:
    definitions: list[Definition] = []
    comments = set()
    # The functions that are not closed yet: each one's place in the list, its indent, and what closes it.
    unclosed: list[tuple[int, int, str]] = []
    for number, line in _outside_here_documents(text.split("\n")):
        if line.lstrip().startswith("#") and not line.startswith("#!"):
            comments.add(number)
        elif head := (_FISH_HEAD if is_fish else _HEAD).match(line):
            while unclosed and unclosed[-1][1] >= indent(line):
                unclosed.pop()
            rest = line[head.end() :]
            if not (rest.rstrip().endswith(")") if head["body"] == "(" else _CLOSED.search(rest)):
                closers = "end" if is_fish else {"{": "}", "(": ")"}.get(head["body"], "})")
                unclosed.append((len(definitions), indent(line), closers))
            name = head["keyword"] or head["plain"]
            definitions.append(Definition(number, number + 1, name or head["title"], number, False, bool(name), True))
        elif unclosed and (end := _CLOSER.match(line)):
            while len(unclosed) > 1 and unclosed[-1][1] > indent(line):
                unclosed.pop()
            place, head_indent, closers = unclosed[-1]
            if indent(line) <= head_indent and end["closer"] in closers:
                definitions[place] = definitions[place]._replace(end=number + 1)
                unclosed.pop()
    return Outline(definitions, lead_in=comments, trusts_keywords=False)


def _outside_here_documents(lines: list[str]) -> Iterator[tuple[int, str]]:
    places = defaultdict(list)
    for number, line in enumerate(lines):
        places[line.strip()].append(number)
    skipped = -1
    for number, line in enumerate(lines):
        if number <= skipped:
            continue
        yield number, line
        if not line.lstrip().startswith("#") and (opening := _HERE_DOCUMENT.search(line)):
            ends = places.get(opening[1], [])
            if (after := bisect_right(ends, number)) < len(ends):
                skipped = ends[after]
