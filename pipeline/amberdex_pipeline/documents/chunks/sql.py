"""The outline of an SQL script: its CREATE statements.

No grammar knows every dialect's procedures, and one that it misreads hides the statements after it. But all dialects
quote and comment alike, so the statements are found among the words.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import zip_longest

from amberdex_pipeline.documents.chunks.indentation import indent
from amberdex_pipeline.documents.chunks.outline import MAX_NAME_CHARS, Definition, Outline

_COMMENT_OR_STRING = re.compile(
    r"(?P<comment>--[^\n]*|^#[ \n][^\n]*|/\*(?!!).*?(?:\*/|\Z))"
    r"|\"[^\"\n]{0,128}\"|`[^`\n]{0,128}`"
    # A backslash escapes a quote in some dialects. In the others, what follows the quote shows the string to be over.
    r"|(?P<string>'(?:\\\\|\\'(?![\s,;)|])|[^'])*'?|(?<![\w$])(?<!delimiter )(?P<tag>\$\w{0,30}\$))",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_DELIMITER = re.compile(r"^[ \t]*+delimiter[ \t]++(\S{1,8})", re.IGNORECASE | re.MULTILINE)
_PART = r"(?:[\w$#]{1,128}+|\"[^\"\n]{1,128}\"|`[^`\n]{1,128}`|\[[^\]\n]{1,128}\])"
_CREATE = re.compile(
    r"(?:^|(?<=;))[ \t]*+create\s++(?:(?!on\b|as\b)[^\s;(]{1,80}+\s++){0,8}?"
    r"(?:(?P<routine>function|proc|procedure|trigger|event|(?P<package>package|type(?=\s++body)))"
    r"|table|view|index|type|sequence|schema|domain|policy|rule|aggregate|database|extension|role|synonym|macro)\s++(?:body\s++)?"
    rf"(?:concurrently\s++)?(?:if\s++not\s++exists\s++)?(?!(?:on|if|concurrently)\s)(?P<name>{_PART}(?:\.{_PART}){{0,3}})",
    re.IGNORECASE | re.MULTILINE,
)
_MEMBER = re.compile(r"^[ \t]*+(?:function|procedure)[ \t]++(?P<name>[\w$#]{1,128})", re.IGNORECASE | re.MULTILINE)
_BATCH_END = r"^[ \t]*+(?:go|/)[ \t\r]*+$"
_WORD = re.compile(
    rf"(?P<batch>{_BATCH_END}|^delimiter ;)|(?P<semicolon>;)"
    r"|\b(?:(?P<open>begin(?!\s++(?:tran|transaction)\b)|case)"
    r"|end\s++(?:if|loop|while|repeat|for)|(?P<close>end(?:\s++case)?))\b",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING_LINE = re.compile(rf"[;\s]*\n(?:{_BATCH_END}|delimiter ;)", re.IGNORECASE | re.MULTILINE)
_HAS_BATCHES = re.compile(_BATCH_END, re.IGNORECASE | re.MULTILINE)
_NOT_A_LINE_END = re.compile(r"[^\n]")


def outline(text: str) -> Outline:
    code = "".join(_without_comments_and_strings(text))
    line_starts = [0, *(end.end() for end in re.finditer("\n", text))]

    def line(offset: int) -> int:
        return bisect_right(line_starts, offset) - 1

    definitions = []
    has_batches = bool(_HAS_BATCHES.search(code))
    creates = list(_statements(code))
    for create, following in zip_longest(creates, creates[1:]):
        statement = code[create.start() : following.start() if following else len(code)]
        length = _length(statement, is_routine=bool(create["routine"]), has_batches=has_batches)
        name = re.sub(r"[\"`\[\]]", "", create["name"])[-MAX_NAME_CHARS:]
        start, end = line(create.start()), line(create.start() + len(statement[:length].rstrip())) + 1
        definitions.append(
            Definition(start, end, name, line(create.start("name")), bool(create["package"]), True, True)
        )
        if create["package"]:
            members = list(_members(code, create.end(), create.start() + length))
            starts = [line(member.start()) for member in members]
            for member, first, limit in zip(members, starts, [*starts[1:], end], strict=False):
                last = line(code.rfind(";", member.start(), line_starts[limit] if limit < len(line_starts) else None))
                definitions.append(Definition(first, max(first, last) + 1, member["name"], first, False, True))
    lines = text.split("\n")
    pairs = enumerate(zip(lines, code.split("\n"), strict=True))
    comments = {number for number, (written, left) in pairs if written.strip() and not left.strip()}
    # Dumps leave a blank line between a statement and its banner.
    gaps = {n for n in range(1, len(lines)) if lines[n - 1].startswith("--") and not lines[n].strip()}
    return Outline(definitions, lead_in=comments | gaps, trusts_keywords=False)


def _without_comments_and_strings(text: str) -> Iterator[str]:
    """Every character keeps its place."""
    delimiters = set(_DELIMITER.findall(text))
    done = at = 0
    while found := _COMMENT_OR_STRING.search(text, at):
        at = found.end()
        if found["tag"]:
            if found["tag"] in delimiters:
                continue
            closing = text.find(found["tag"], at)
            at = len(text) if closing < 0 else closing + len(found["tag"])
        if found["comment"] or found["string"]:
            yield text[done : found.start()]
            yield _NOT_A_LINE_END.sub(" " if found["comment"] else "'", text[found.start() : at])
            done = at
    yield text[done:]


def _statements(code: str) -> Iterator[re.Match[str]]:
    """What a routine creates as it runs, which is indented further, is a part of it."""
    routine = None
    for create in _CREATE.finditer(code):
        if routine and not create["routine"] and indent(create[0]) > indent(routine[0]):
            continue
        routine = create if create["routine"] else None
        yield create


def _members(code: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The routines of a package, without those that they hold."""
    outermost = None
    for member in _MEMBER.finditer(code, start, end):
        outermost = outermost or member
        if indent(member[0]) <= indent(outermost[0]):
            yield member


def _length(statement: str, *, is_routine: bool, has_batches: bool) -> int:
    """To its semicolon. A routine has semicolons of its own, and ends with its batch or its outermost block."""
    depth = 0
    for word in _WORD.finditer(statement):
        depth += bool(word["open"]) - bool(word["close"])
        if word["batch"] or (word["semicolon"] and (not is_routine or (depth <= 0 and not has_batches))):
            closing = _CLOSING_LINE.match(statement, word.end())
            return (closing or word).end()
    return len(statement)
