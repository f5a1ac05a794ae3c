"""The outline of a text, from its syntax tree."""

import re
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

from tree_sitter import Node, QueryCursor

from amberdex_pipeline.documents.chunks.grammars import Grammar
from amberdex_pipeline.documents.chunks.indentation import recovered
from amberdex_pipeline.documents.chunks.outline import MAX_NAME_CHARS, Definition, Outline, outermost_first

_MAX_DECORATOR_CHARS = 200
_MAX_DEPTH = 12
_MAX_INDENT = 200
_LEAST_SECONDS = 0.5
_SECONDS_A_BYTE = 1e-5
_READ_BYTES = 1024
_FIRST_TRIAL_BYTES = 12 << 10


_Match = dict[str, list[Node]]


def outline(syntax: Grammar, text: str) -> Outline | None:
    """None if it takes far longer than real code does: on garbage, tree-sitter's work is quadratic or worse."""
    # Kotlin's scanner never returns from an annotation that no line end follows. So what is parsed ends with one.
    source = (f"{text}\n" if syntax.rules.comments else text).encode()
    allowed = _LEAST_SECONDS + len(source) * _SECONDS_A_BYTE
    on_the_clock, on_the_processor = time.monotonic() + allowed, time.thread_time() + allowed

    def is_late(*_: object) -> bool:
        return time.monotonic() > on_the_clock and time.thread_time() > on_the_processor  # the cheap test first

    def parsed(data: bytes) -> Node:
        cut_short = iter([b"\n"])
        tree = syntax.parser.parse(lambda at, _: next(cut_short, b"") if is_late() else data[at : at + _READ_BYTES])
        return tree.root_node

    if _ends_too_slowly(source, parsed, on_the_processor):
        return None
    root = parsed(source)
    cursor = QueryCursor(syntax.query)
    cursor.set_max_start_depth(64)
    matches = [match for _, match in cursor.matches(root, progress_callback=is_late)]
    if is_late():
        return None
    decorators = [(n.start_point[0], _text(n, source)[:_MAX_DECORATOR_CHARS]) for n in _captured(matches, "decorator")]
    found = Outline(_definitions(matches, source), sorted(decorators), depths=cache(partial(_depths, root)))
    if syntax.rules.comments:
        found.lead_in = _lead_in(matches, source.split(b"\n"))
        found.trusts_keywords = False
        if doubtful := _lines_of(_captured(matches, "error")) - {each.name_line for each in found.definitions}:
            found.definitions = sorted(
                [*found.definitions, *recovered(text.split("\n"), doubtful)], key=outermost_first
            )
    if syntax.rules.has_clauses:
        found.definitions = _joined_clauses(found.definitions)
    return found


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


def _captured(matches: list[_Match], *captures: str) -> Iterator[Node]:
    return (node for match in matches for capture in captures for node in match.get(capture, []))


def _definitions(matches: list[_Match], source: bytes) -> list[Definition]:
    by_fields = set()
    by_captures: dict[int, Definition | None] = {}
    for match in matches:
        for node in _captured([match], "container", "leaf", "variable"):
            if "name" not in match and "title" not in match:
                by_fields.add(_definition(node, source, "container" in match))
            # What one pattern calls a container stays one, though a wider pattern calls it a leaf.
            elif "container" in match or node.id not in by_captures:
                by_captures[node.id] = _as_captured(node, match, source)
    return sorted(filter(None, [*by_fields, *by_captures.values()]), key=outermost_first)


def _as_captured(node: Node, match: _Match, source: bytes) -> Definition | None:
    parts = list(_captured([match], "owner", "name", "title"))
    name = ".".join(_text(part, source).strip('"`') for part in parts)
    if "title" in match:
        name = name[:MAX_NAME_CHARS]
    if not name or len(name) > MAX_NAME_CHARS or "\n" in name:
        return None
    # In Dart's grammar a body is not a part of its function, but follows it.
    after = node.next_named_sibling if node.type.endswith("_signature") else None
    last = after if after and after.type == "function_body" else node
    # An indented block of Scala's reaches as far as the next word.
    tail = source[max(last.start_byte, last.end_byte - _READ_BYTES) : last.end_byte]
    end = last.end_point[0] + 1 - tail.count(b"\n", len(tail.rstrip()))
    declares = "name" in match and " " not in name
    return Definition(
        node.start_point[0],
        end,
        name,
        parts[-1].start_point[0],
        "container" in match,
        declares,
        "variable" not in match,
    )


def _definition(node: Node, source: bytes, is_container: bool) -> Definition | None:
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
    if named == node or not name or len(name) > MAX_NAME_CHARS or "\n" in name or _is_misparsed(node, named):
        return None
    if receiver := node.child_by_field_name("receiver"):
        name = ".".join([*re.findall(r"(\w+)(?:\[.*\])?\)", _text(receiver, source)[:200])[-1:], name])
    outer = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    return Definition(
        outer.start_point[0], _end(node), name, named.start_point[0], is_container, node.type != "impl_item"
    )


def _is_misparsed(node: Node, named: Node) -> bool:
    return node.type == "function_definition" and node.child_by_field_name("declarator") == named


def _joined_clauses(definitions: list[Definition]) -> list[Definition]:
    joined: list[Definition] = []
    for each in definitions:
        if joined and joined[-1].name == each.name and not (joined[-1].is_container or each.is_container):
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, each.end))
        else:
            joined.append(each)
    return joined


def _lead_in(matches: list[_Match], lines: list[bytes]) -> set[int]:
    """A blank line parts a comment from what follows, but not an annotation."""

    def opens_its_line(node: Node) -> bool:
        line, column = node.start_point
        return column < _MAX_INDENT and not lines[line][:column].strip()

    found = _lines_of(filter(opens_its_line, _captured(matches, "comment")))
    for node in filter(opens_its_line, _captured(matches, "decorator", "annotation")):
        end = _end(node)
        if lines[end - 1][node.end_point[1] :][:_MAX_INDENT].strip()[:1].isalpha():
            continue  # what it annotates is on the same line
        while end < len(lines) and not lines[end].strip():
            end += 1
        found.update(range(node.start_point[0], end))
    return found


def _lines_of(nodes: Iterator[Node]) -> set[int]:
    found: set[int] = set()
    reached = 0
    for start, end in sorted((node.start_point[0], _end(node)) for node in nodes):
        found.update(range(max(start, reached), end))
        reached = max(reached, end)
    return found


def _end(node: Node) -> int:
    return node.end_point[0] + (node.end_point[1] > 0)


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
