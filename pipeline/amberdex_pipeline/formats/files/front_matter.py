"""Front matter in YAML or TOML. Broken YAML is read key by key, so that one bad line costs only itself."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.archived import has_archiving_line, is_plainly_archived
from amberdex_pipeline.formats.native_keys import NATIVE_KEYS
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields, is_deeper, normal_key, with_repeats

_OPENING = re.compile(r"\s*+(?:---(?:ya?ml|json)?|(?P<toml>\+\+\+|---toml))[ \t]*+\n")
_TOML_CLOSING = re.compile(r"^(?:\+\+\+|---)[ \t]*+$\n?", re.MULTILINE)
_TOML_KEY = re.compile(r"""[ \t]*+["']?(\w[\w .-]{0,100}+)["']?[ \t]*+=""")
# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*"|'[^'\n]*+')[ \t]*+){17}""")
_CLOSING = re.compile(r"^(?:---++|\.\.\.)[ \t]*+$\n?", re.MULTILINE)
_KEY = re.compile(r"""[ \t]*+["']?([^\s:#"'-][^:"'\n]{0,100})["']?[ \t]*+:""")
_GUARDED = re.compile(
    r"""(?:^|[{,])[ \t"']*+((?:is|date)?[_ -]?archived?(?:[_ -]?(?:at|on|date))?|scope)["' \t]*+[:=]""",
    re.IGNORECASE | re.MULTILINE,
)
_ARCHIVED_STATE = re.compile(r"\bstat(?:us|e)\b\W{1,20}+(?:\w{1,20}+\W{1,20}+){0,5}archived?\b", re.IGNORECASE)
# After a blank line, front matter goes on with a key, a list's item or an indented line.
_PARAGRAPH = re.compile(r"\n[ \t]*+\n(?![\s-]|\Z|\S{1,100}?(?: \S{1,100}?){0,2}:(?:\s|\Z))")
_NATIVE = frozenset(map(normal_key, NATIVE_KEYS))
_PLACEHOLDER = re.compile(r"(?<=[:-] )(?:\{\{[^\n{}]{0,80}\}\}|<%[^\n]{0,200}%>)[ \t]*$", re.MULTILINE)
# To YAML these would be comments.
_BARE_TAGS = re.compile(r"^([Tt]ags?: ++| *+- ++)(#\w[\w #/,-]*+)$", re.MULTILINE)
_TITLE = re.compile(r"\A# [^\n:=]*+\n\n++")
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
    """Whether the text opens with front matter that may set its scope or archive it."""
    opening = _OPENING.match(text)
    return bool(opening and _is_guarded(_block(text, opening)[0]))


def split(text: str, file: SourceFile) -> FrontMatter:
    opening = _OPENING.match(text)
    if not opening:
        return FrontMatter(text)
    block, end = _block(text, opening)
    first_line = opening[0].count("\n") + 1
    pattern = _TOML_KEY if opening["toml"] else _KEY
    lines = enumerate(block.split("\n"), first_line)
    keys = [(normal_key(key[1]), number) for number, line in lines if (key := pattern.match(line))]
    is_prose = not keys or (not opening["toml"] and _PARAGRAPH.search(block) and _NATIVE.isdisjoint(dict(keys)))
    if block.strip() and is_prose and not _is_guarded(block):
        return FrontMatter(text)  # a horizontal rule
    if len(block) > limits.FRONT_MATTER_CHARS:
        raise Unreadable(f"front matter is over the limit of {limits.FRONT_MATTER_CHARS >> 10} KiB", first_line)

    values = _load_toml(block) if opening["toml"] else _load(block)
    is_whole = True
    if values is None or end is None:
        values, bad_line, is_whole = (values or {}, None, False) if opening["toml"] else _salvage(block, first_line)
        cause = f"is not valid {'TOML' if opening['toml'] else 'YAML'}" if end else "is never closed"
        file.complain(f"front matter {cause}. What could be read of it is used.", bad_line or first_line)
        _check_guards_were_read(block, Fields(values), bad_line or first_line)
    # Lines that could not be read as keys may be the note's own text.
    start = end if end and is_whole else opening.end()
    return FrontMatter(text[start:], text.count("\n", 0, start) + 1, values, dict(reversed(keys)))


def is_archived_by_header(body: str, file: SourceFile) -> bool:
    """Many tools write their keys as a text's first paragraph, perhaps below its title, with no fence around them."""
    start = _TITLE.sub("", body[: limits.FRONT_MATTER_CHARS].lstrip("\n"), count=1)
    header = start.partition("\n\n")[0]
    if "```" in header or "~~~" in header or not has_archiving_line(header):
        return False
    file.report.warn("a key in its first paragraph archives it.", file.relative)
    return True


def _block(text: str, opening: re.Match[str]) -> tuple[str, int | None]:
    """What stands between the fences, and the end of the second, if there is one."""
    if closing := (_TOML_CLOSING if opening["toml"] else _CLOSING).search(text, opening.end()):
        return text[opening.end() : closing.start()], closing.end()
    return text[opening.end() :].partition("\n\n")[0], None


def _is_guarded(block: str) -> bool:
    return bool(_GUARDED.search(block) or _ARCHIVED_STATE.search(block))


def _check_guards_were_read(block: str, fields: Fields, line: int) -> None:
    unread = [key for key in _GUARDED.findall(block) if key not in fields]
    if _ARCHIVED_STATE.search(block) and not is_plainly_archived(fields):
        unread.append("status")
    if unread:
        raise Unreadable(f"{unread[0].strip()} cannot be read from the broken front matter; correct it", line)


def _salvage(block: str, first_line: int) -> tuple[dict[str, Any], int | None, bool]:
    """The readable keys, the first bad line, and whether the keys hold all that was written."""
    entries: list[tuple[int, list[str]]] = []
    for number, line in enumerate(block.split("\n"), first_line):
        if not entries or line[:1] not in " \t-":
            entries.append((number, []))
        entries[-1][1].append(line.replace("\t", "  "))
    pairs: list[tuple[str, Any]] = []
    bad_line, is_whole = None, True
    for number, entry in entries:
        found = _load("\n".join(entry))
        if found is None:
            bad_line = bad_line or number
            key, colon, rest = entry[0].partition(":")
            found = {key.strip(): rest.strip().strip("\"'[]")} if colon and rest.strip() else {}
            is_whole = is_whole and not "".join(entry[1:]).strip()
        is_whole = is_whole and bool(found or not "".join(entry).strip())
        pairs += found.items()
    return with_repeats(pairs), bad_line, is_whole


def _load_toml(block: str) -> dict[str, Any] | None:
    if _LONG_DOTTED_KEY.search(block):
        return None
    try:
        values = tomllib.loads(block)
        return None if is_deeper(values, _MAX_DEPTH) else {key: _as_text(value) for key, value in values.items()}
    except (ValueError, RecursionError):
        return None


def _as_text(value: object) -> object:
    """Scalars become strings, as they are in YAML."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _load(block: str) -> dict[str, Any] | None:
    """Scalars stay strings, so `no`, `1.10` and `010` reach us as typed. None if it is not a valid mapping."""
    import yaml  # slow to import, and many refreshes read no note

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
