"""YAML front matter, read key by key when it is broken, so that one bad line costs only itself."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from amberdex_pipeline import limits
from amberdex_pipeline.read._file import SourceFile, Unreadable
from amberdex_pipeline.read._values import normal_key, with_repeats

_OPENING = re.compile(r"\s*+---[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---++|\.\.\.)[ \t]*+$\n?", re.MULTILINE)
_KEY = re.compile(r"""[ \t]*+["']?([^\s:#"'-][^:"'\n]{0,100})["']?[ \t]*+:""")
_GUARDED = re.compile(r"""^[ \t{,"']*+(archived|scope)["' \t]*+[:=]""", re.IGNORECASE | re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?<=[:-] )(?:\{\{[^\n{}]{0,80}\}\}|<%[^\n]{0,200}%>)[ \t]*$", re.MULTILINE)
# To YAML these would be comments.
_BARE_TAGS = re.compile(r"^([Tt]ags?: ++| *+- ++)(#\w[\w #/,-]*+)$", re.MULTILINE)
_NULLS = ("", "~", "null", "Null", "NULL")
_MAX_DEPTH = 16


@dataclass
class FrontMatter:
    body: str
    body_line: int = 1
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    def line_of(self, key: str) -> int | None:
        return self.lines.get(normal_key(key), 1)


def guards(text: str) -> bool:
    """Whether the text opens with front matter that sets its scope or archives it."""
    opening = _OPENING.match(text)
    return bool(opening and _GUARDED.search(text[opening.end() :].partition("\n---")[0]))


def split(text: str, file: SourceFile) -> FrontMatter:
    opening = _OPENING.match(text)
    if not opening:
        if text.startswith("+++\n") and _GUARDED.search(text.partition("\n+++")[0]):
            raise Unreadable("archived or scope stands in TOML front matter, which is not read; write it as YAML", 1)
        return FrontMatter(text)
    start, first_line = opening.end(), opening[0].count("\n") + 1
    if closing := _CLOSING.search(text, start):
        block, end = text[start : closing.start()], closing.end()
    else:
        block = text[start:].partition("\n\n")[0]
        end = start + len(block)
    lines = block.split("\n")
    keys = [(number, key[1]) for number, line in enumerate(lines, first_line) if (key := _KEY.match(line))]
    if block.strip() and not keys and not _GUARDED.search(block):
        return FrontMatter(text)  # a horizontal rule
    if len(block) > limits.FRONT_MATTER_CHARS:
        raise Unreadable(f"front matter is over the limit of {limits.FRONT_MATTER_CHARS >> 10} KiB", first_line)
    matter = FrontMatter(text[end:], text.count("\n", 0, end) + 1)
    matter.lines = {normal_key(key): number for number, key in reversed(keys)}
    values = _load(block)
    if values is None or not closing:
        cause = "is not valid YAML" if closing else "has no closing ---"
        values, bad_line = _salvage(lines, first_line)
        file.complain(f"front matter {cause}. What could be read of it is used.", bad_line or first_line)
        for guarded in _GUARDED.finditer(block):
            if guarded[1].lower() not in map(normal_key, values):
                raise Unreadable(f"{guarded[1]} cannot be read from the broken front matter", bad_line)
    if not closing:  # there is no telling where the text starts
        matter.body, matter.body_line = text[start:], first_line
    matter.values = values
    return matter


def _salvage(lines: list[str], first_line: int) -> tuple[dict[str, Any], int | None]:
    entries: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, first_line):
        if not entries or line[:1] not in " \t-":
            entries.append((number, []))
        entries[-1][1].append(line.replace("\t", "  "))
    pairs: list[tuple[str, Any]] = []
    bad_line = None
    for number, entry in entries:
        found = _load("\n".join(entry))
        if found is None:
            bad_line = bad_line or number
            key, colon, rest = entry[0].partition(":")
            found = {key.strip(): rest.strip().strip("\"'[]")} if colon and rest.strip() else {}
        pairs += found.items()
    return with_repeats(pairs), bad_line


def _load(block: str) -> dict[str, Any] | None:
    """Scalars stay strings, so `no`, `1.10` and `010` reach us as typed. None if it is not a valid mapping."""
    stack: list[list[Any]] = [[]]
    anchors: dict[str, Any] = {}
    try:
        for event in yaml.parse(
            _BARE_TAGS.sub(r'\1"\2"', _PLACEHOLDER.sub("", block)), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        ):
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(None if not event.style and event.value in _NULLS else event.value)
                anchors[event.anchor or ""] = stack[-1][-1]
            elif isinstance(event, yaml.AliasEvent):
                # Only short scalars are repeated: aliases of collections can grow exponentially.
                stack[-1].append((anchors.get(event.anchor or "") or f"*{event.anchor}")[: limits.TITLE_CHARS])
            elif isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
                if len(stack) > _MAX_DEPTH:
                    return None
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                pairs = zip(items[::2], items[1::2], strict=False)
                stack[-1].append(with_repeats(pairs) if isinstance(event, yaml.MappingEndEvent) else items)
    except (yaml.YAMLError, ValueError):
        return None
    root = stack[0][0] if stack[0] else None
    return {} if root is None else root if isinstance(root, dict) else None
