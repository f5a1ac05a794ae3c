"""What SpecStory shows of a tool's use, as events. It words them differently for each agent."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.common.histories import SPECSTORY_FOLDER
from amberdex_pipeline.formats.transcripts.events import Command, Edit, Event, Place, Plan, Read
from amberdex_pipeline.formats.transcripts.fences import Block, Fences, sides_of_diff

_TYPE = re.compile(r'<tool-use data-tool-type="(\w+)"')
_NAME = re.compile(r'data-tool-name="([^"]*)"')
_SUMMARY = re.compile(r"<summary>(.{0,4000}?)</summary>", re.DOTALL)
_FILE = re.compile(
    r"(?:(?:Edit|Read) file:|Apply patch for) ([^<\n]+)|^- (?:file_)?path: `(.+)`$"
    r"|^File created successfully at: (.+)|^The file (.{1,1000}?) has been updated",
    re.MULTILINE,
)
_PATCHED_FILE = re.compile(r"^\*\*(?:Add|Modify|Update|Delete): `(.+)`\*\*$", re.MULTILINE)
_SPAN = re.compile(r"`(.+)`")
_REFUSED = re.compile(
    r"^(?:\*\*(?:Apply failed|❌ Patch Failed)|Status: \*\*(?:cancel|error|reject)|<tool_use_error>"
    r"|The user doesn't want to)",
    re.MULTILINE,
)
_EXIT_CODE = re.compile(r"^(?:Error: )?(?:Exit code:?|Process exited with code) (-?\d{1,10})\b", re.MULTILINE)
_STEP = re.compile(r"^- \[(.)\] [^\w`\n]*(.+)", re.MULTILINE)
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_ENTITIES = {"&#96;": "`", "&lt;": "<", "&gt;": ">", "&amp;": "&"}
_OUTPUT_LANGUAGES = ("text", "")
_HEAD_OF_OUTPUT = 200


class Paths:
    """From the repository's root. A history names no folder, and may have been written in a clone elsewhere."""

    def __init__(self, history: Path, tools: list[str]) -> None:
        project = next((each.parent for each in history.parents if each.name == SPECSTORY_FOLDER), history.parent)
        checkout = checkout_at(project) if project != history.parent else None
        self._within = project.relative_to(checkout.root) if checkout else Path()
        named = {_with_slashes(path) for text in tools if (path := _file_in(text))}
        roots = Counter(_root_of(path, project) for path in sorted(named) if _ABSOLUTE.match(path))
        del roots[""]
        own = f"{project.as_posix()}/"
        is_own = any(path.startswith(own) for path in named)
        self._root = own if is_own or not roots else roots.most_common(1)[0][0]

    def of(self, written: str) -> str:
        path = _with_slashes(written).removeprefix(self._root)
        is_elsewhere = _ABSOLUTE.match(path) or path.startswith("~") or "://" in path
        return path if is_elsewhere else (self._within / path).as_posix()


def events_of_tool(text: str, place: Place, call: int, paths: Paths) -> Iterator[Event]:
    summary = found[1] if (found := _SUMMARY.search(text)) else text.partition("\n")[0]
    kind = found[1] if (found := _TYPE.match(text.lstrip())) else _kind_in(summary)
    if _REFUSED.search(text):
        return
    if " • " in summary:  # Cursor's
        for entity, character in _ENTITIES.items():
            text = text.replace(entity, character)
    lines = text.split("\n")
    blocks = list(Fences(lines).blocks())
    if kind == "shell":
        yield from _command(lines, blocks, place)
    elif kind == "write":
        for path, written, replaced in _changes(text, blocks):
            yield Edit(place, call, paths.of(path), written, replaced)
    elif kind == "read" and (path := _file_in(text.partition("```")[0]) or _span_in(lines, blocks)):
        yield Read(place, call, paths.of(path))
    elif "**Agent task list:**" in text and (steps := _STEP.findall(text)):
        unfinished = "\n".join(f"- [ ] {step}" for state, step in steps if state not in "Xx")
        yield Plan(place, call, "\n".join(f"- {step}" for _, step in steps), is_checklist=True, unfinished=unfinished)


def _kind_in(summary: str) -> str:
    kinds = {"Edit file:": "write", "Apply patch for": "write", "Read file:": "read", "Run command:": "shell"}
    return next((kind for words, kind in kinds.items() if words in summary), "")


def _command(lines: list[str], blocks: list[Block], place: Place) -> Iterator[Event]:
    script = blocks[0] if blocks and blocks[0].language == "bash" else None
    if not (command := script.text if script else _span_in(lines, blocks)):
        return
    printed = blocks[1:] if script else blocks
    output = "\n".join(lines[printed[0].first + 1 : printed[-1].last]) if printed else ""
    code = int(found[1]) if (found := _EXIT_CODE.search(output[:_HEAD_OF_OUTPUT])) else None
    # Claude Code states the exit code of every command that failed.
    is_claude_s = bool((name := _NAME.search(lines[0])) and name[1] == "Bash")
    failed = bool(code) if code is not None or is_claude_s else None
    yield Command(place._replace(key=f"{place.key}:error") if failed else place, command, output, failed, code)


def _changes(text: str, blocks: list[Block]) -> Iterator[tuple[str, str, str]]:
    _, *patches = _PATCHED_FILE.split(text)
    for path, patch in zip(patches[::2], patches[1::2], strict=True):
        yield path, *sides_of_diff(patch)
    if not patches and (path := _file_in(text) or _span_in(text.split("\n"), blocks)):
        if diffs := [block.text for block in blocks if block.language == "diff"]:
            yield path, *sides_of_diff("\n".join(diffs))
        else:  # what the tool printed may quote lines that it did not write
            yield path, "\n".join(block.text for block in blocks if block.language not in _OUTPUT_LANGUAGES), ""


def _span_in(lines: list[str], blocks: list[Block]) -> str:
    """The last code span before any output, since a description may come first."""
    head = lines[: blocks[0].first] if blocks else lines
    spans = [found[1] for line in head if (found := _SPAN.search(line))]
    named = [found[1] for line in head if line.startswith(("- command:", "- cmd:")) and (found := _SPAN.search(line))]
    return (named or spans or [""])[-1]


def _file_in(text: str) -> str:
    found = _FILE.search(text)
    return next(filter(None, found.groups())).strip() if found else ""


def _with_slashes(path: str) -> str:
    return path.replace("\\", "/")


def _root_of(path: str, project: Path) -> str:
    """What comes before the longest ending that is a file of the project."""
    starts = (position + 1 for position, character in enumerate(path) if character == "/")
    return next((path[:start] for start in starts if os.path.isfile(f"{project}/{path[start:]}")), "")
