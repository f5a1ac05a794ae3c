"""Code's sections: one for each definition, with the comments and decorators above it."""

import re
import time
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from amberdex_pipeline.documents.chunks.fitting import Section
from amberdex_pipeline.documents.chunks.grammars import Grammar, grammar
from amberdex_pipeline.formats.document import Document

# For languages without a grammar, and for what a grammar cannot see, as inside Rust's macros.
_DECLARATION = re.compile(
    r"[ \t]*+(?:(?:pub(?:\(\w+\))?|export|default|async|public|private|static|final|abstract|data|local) ){0,4}"
    r"(?:def|fn|fun|func|function|class|struct|enum|trait|interface|macro_rules!) ([A-Za-z_$][\w$]{0,127})"
)
_LEAD_IN = re.compile(r"[ \t]*+(?://|/\*|\*[ /\n]|#[ \[#\n]|@|\[[A-Z]|template ?<)")
_CLOSER_OR_CONTENT = re.compile(r"[\s})\];,]++|end\b|#endif\b|(?P<content>.)")
_CPP_ONLY = re.compile(r"^(?:class|namespace|template)\b", re.MULTILINE)
_MAX_NAME_CHARS = 128
_MAX_DECORATOR_CHARS = 200
_MAX_DEPTH = 12
_LEAST_SECONDS = 0.5
_SECONDS_A_BYTE = 1e-5
_READ_BYTES = 1024
_FIRST_TRIAL_BYTES = 12 << 10


class _Definition(NamedTuple):
    start: int
    end: int
    name: str
    name_line: int
    is_container: bool
    declares: bool


def sections(lines: list[str], document: Document, warn: Callable[[str], None]) -> list[Section]:
    """A record's code is one snippet, so it is cut only if it must be."""
    text, language, path, is_file = document.text, document.language, document.path, document.verbatim
    if language == "c" and _CPP_ONLY.search(text):
        language = "cpp"
    syntax = grammar("tsx" if path and path.endswith(".tsx") else language)
    root, definitions, decorators = _parse(syntax, text) if syntax else (None, [], [])
    if syntax and not root:
        warn(f"{path or document.id} does not parse as {language} in reasonable time, so it is cut by lines.")
    found = _divide(lines, definitions) if is_file else [Section(0, len(lines))]
    starts = [section.start for section in found]
    by_keyword = {(number, match[1]) for number, line in enumerate(lines) if (match := _DECLARATION.match(line))}
    for line, name in sorted(
        by_keyword | {(d.name_line, d.name.rpartition(".")[2]) for d in definitions if d.declares}
    ):
        found[bisect_right(starts, line) - 1].declares.append((line, name))
    for section in found:
        names = [name for line, name in section.declares if (line, name) in by_keyword]
        if not section.heading and names and (len(names) == 1 or not is_file):
            section.heading = names[0]
    for line, decorator in decorators:
        found[bisect_right(starts, line) - 1].applies.append((line, decorator))
    if root:
        depths = cache(partial(_depths, root))
        for section in found:
            section.depths = depths
    return found


def _parse(syntax: Grammar, text: str) -> tuple[Node | None, list[_Definition], list[tuple[int, str]]]:
    """No tree if it takes far longer than real code does: on garbage, tree-sitter's work is quadratic or worse."""
    source = text.encode()
    allowed = _LEAST_SECONDS + len(source) * _SECONDS_A_BYTE
    on_the_clock, on_the_processor = time.monotonic() + allowed, time.thread_time() + allowed

    def is_late(*_: object) -> bool:
        return time.monotonic() > on_the_clock and time.thread_time() > on_the_processor  # the cheap test first

    def parsed(data: bytes) -> Node:
        return syntax.parser.parse(lambda at, _: b"" if is_late() else data[at : at + _READ_BYTES]).root_node

    if _ends_too_slowly(source, parsed, on_the_processor):
        return None, [], []
    root = parsed(source)
    cursor = QueryCursor(syntax.query)
    cursor.set_max_start_depth(64)
    captures = cursor.captures(root, progress_callback=is_late)
    if is_late():
        return None, [], []
    definitions = {
        definition
        for capture in ("container", "leaf")
        for node in captures.get(capture, [])
        if (definition := _definition(node, source, capture == "container"))
    }
    decorators = [(n.start_point[0], _text(n, source)[:_MAX_DECORATOR_CHARS]) for n in captures.get("decorator", [])]
    return root, sorted(definitions, key=lambda d: (d.start, -d.end, d)), sorted(decorators)


def _ends_too_slowly(source: bytes, parse: Callable[[bytes], Node], deadline: float) -> bool:
    """tree-sitter cannot be stopped while it closes what is open at the end of a text, which can be quadratic.

    So ever longer ends of the text are tried first, until one parses as fast as code does.
    """
    size = _FIRST_TRIAL_BYTES
    while 2 * size < len(source):
        started = time.thread_time()
        parse(source[-size:])
        cost = time.thread_time() - started
        if cost < size * _SECONDS_A_BYTE / 5:
            return False
        next_size = 2 * size if 4 * size < len(source) else len(source)
        if time.thread_time() + cost * (next_size / size) ** 2 > deadline:
            return True
        size = next_size
    return False


def _definition(node: Node, source: bytes, is_container: bool) -> _Definition | None:
    named = node
    for _ in range(_MAX_DEPTH):
        fields = ("name", "declarator", "left", "property", *(("type",) if node.type == "impl_item" else ()))
        inner = next(filter(None, map(named.child_by_field_name, fields)), None)
        if inner is None and named.type.endswith(("reference_declarator", "parenthesized_declarator")):
            inner = named.named_children[-1] if named.named_children else None
        if inner is None:
            break
        named = inner
    name = _text(named, source)
    # After an unknown macro, C++'s grammar takes `namespace x {` for a function.
    if named == node or not name or len(name) > _MAX_NAME_CHARS or "\n" in name or _is_misparsed(node, named):
        return None
    if receiver := node.child_by_field_name("receiver"):
        name = ".".join([*re.findall(r"(\w+)(?:\[.*\])?\)", _text(receiver, source)[:200])[-1:], name])
    outer = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    end = node.end_point[0] + (node.end_point[1] > 0)
    return _Definition(outer.start_point[0], end, name, named.start_point[0], is_container, node.type != "impl_item")


def _is_misparsed(node: Node, named: Node) -> bool:
    return node.type == "function_definition" and node.child_by_field_name("declarator") == named


def _divide(lines: list[str], definitions: list[_Definition]) -> list[Section]:
    headings: dict[int, str | None] = {0: None}
    enclosing: list[_Definition] = []
    floor = 0
    for definition in definitions:
        while enclosing and enclosing[-1].end <= definition.start:
            floor = max(floor, enclosing.pop().end)
        if enclosing and not enclosing[-1].is_container:
            continue
        start = definition.start
        while start > floor and _LEAD_IN.match(lines[start - 1]):
            start -= 1
        if definition.end - definition.start < 2 and definition.start - start < 2:
            continue  # one-liners stay with their neighbours
        outer = [parent.name for parent in enclosing[-3:]]
        headings[start] = ".".join([*outer, definition.name])
        headings.setdefault(definition.end, ".".join(outer) or None)
        enclosing.append(definition)
        floor = definition.start + 1
    return _without_empty(lines, headings)


def _without_empty(lines: list[str], headings: dict[int, str | None]) -> list[Section]:
    """Blank lines and closing brackets join the section before them."""
    found: list[Section] = []
    for start, end in pairwise([*sorted(line for line in headings if line < len(lines)), len(lines)]):
        if any(piece["content"] for piece in _CLOSER_OR_CONTENT.finditer("".join(lines[start:end]))):
            found.append(Section(start if found else 0, end, headings[start]))
        elif found:
            found[-1].end = end
    return found or [Section(0, len(lines))]


def _depths(root: Node) -> dict[int, int]:
    """The depth of the shallowest node that starts on each line."""
    depths: dict[int, int] = {}
    level = root.named_children
    for depth in range(_MAX_DEPTH):
        inside = []
        for node in level:
            line = node.start_point[0]
            depths.setdefault(line, depth)
            if node.end_point[0] - line > 6:
                inside += node.named_children
        level = inside
    return depths


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : min(node.end_byte, node.start_byte + 1024)].decode(errors="replace")
