"""Which files a tool call opened: by reading, by editing, by a patch, or through the shell."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from amberdex._core.agents.spec import Arguments, Tools
from amberdex._moments.event import Opened

_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$"
_LONGEST_COMMAND = 2000
# A word, or an operator.
_TOKEN = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])+|&&|\|\||[^ \t\r]"""
_QUOTED = r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\w.])"""
_SILENCED = r" 2>(?:&1| ?/dev/null)"
_BETWEEN_PIPELINES = ("&&", "||", ";", "\n", "&")
_SHOW_A_FILE = ("cat", "nl", "bat", "head", "tail", "sed", "get-content")
_LOOK = (*_SHOW_A_FILE, "cd", "pwd", "ls", "find", "rg", "grep", "wc", "sort", "echo", "printf", "diff", "jq", "awk")
_GIT_LOOKS = ("diff", "show", "log", "status", "blame", "grep")


class Reading(NamedTuple):
    files: tuple[Opened, ...] = ()
    # Whether all that the command does is to show files and search them.
    only_looks: bool = False


def opened_by(tool: str, arguments: dict[str, Any], vocabularies: Sequence[Tools]) -> tuple[Opened, ...]:
    """The tool may have its name from one vocabulary and its arguments' names from another."""
    reads = any(tool in tools.read for tools in vocabularies)
    if not reads and not any(tool in (*tools.edit, *tools.patch) for tools in vocabularies):
        return ()
    for names in (tools.arguments for tools in vocabularies):
        if path := _given(arguments, names.path, str):
            files = [_read(path, arguments, names) if reads else _edited(path, arguments, names)]
        else:
            files = list(_patched(_given(arguments, names.patch, str) or ""))
        if files:
            return tuple(file for file in files if "\0" not in file.path)
    return ()


def _read(path: str, arguments: dict[str, Any], names: Arguments) -> Opened:
    match _given(arguments, names.lines, list):
        case [int(start), int(end)]:
            return _lines(path, start, end)
    first = _given(arguments, names.first_line, int) or (_given(arguments, names.lines_skipped, int) or 0) + 1
    count = _given(arguments, names.line_count, int)
    return _lines(path, first, _given(arguments, names.last_line, int) or (count and first + count - 1))


def _lines(path: str, first: int, last: int | None) -> Opened:
    first = max(first, 1)
    return Opened(path, first, last if last and last >= first else None)


def _edited(path: str, arguments: dict[str, Any], names: Arguments) -> Opened:
    changes = _given(arguments, names.changes, list) or [arguments]
    replaced = (_given(change, names.replaced, str) for change in changes if isinstance(change, dict))
    return Opened(path, replaced="\n".join(filter(None, replaced)))


def _patched(patch: str) -> Iterator[Opened]:
    _, *parts = re.split(_PATCHED_FILE, patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        yield Opened(path.strip(), replaced="\n".join(line[1:] for line in body.splitlines() if line[:1] == "-"))


def _given(arguments: dict[str, Any], names: Sequence[str], kind: type) -> Any:
    return next((value for name in names if type(value := arguments.get(name)) is kind and value), None)


def read_by_command(command: str, directory: str = "") -> Reading:
    """Only what is plain to see. A command that writes to a file or runs a subshell counts as reading none."""
    if len(command) > _LONGEST_COMMAND or "\0" in command + directory:
        return Reading()
    pipelines: list[list[list[str]]] = [[[]]]
    for token in re.findall(_TOKEN, re.sub(_SILENCED, "", command)):
        if token in ("<", ">", "(", ")", "'", '"'):
            return Reading()
        if token in _BETWEEN_PIPELINES:
            pipelines.append([[]])
        elif token == "|":
            pipelines[-1].append([])
        else:
            pipelines[-1][-1].append(re.sub(_QUOTED, r"\1\2\3", token))
    files: list[Opened] = []
    for pipeline in filter(all, pipelines):
        if len(pipeline[0]) == 2 and pipeline[0][0] == "cd":
            directory = os.path.join(directory, os.path.expanduser(pipeline[0][1]))
        files += [file._replace(path=os.path.join(directory, file.path)) for file in _shown_by(pipeline)]
    return Reading(tuple(files), all(_looks(*words) for pipeline in pipelines for words in pipeline if words))


def _looks(program: str, *arguments: str) -> bool:
    return program.lower() in _LOOK or (program == "git" and any(word in _GIT_LOOKS for word in arguments[:2]))


def _shown_by(pipeline: list[list[str]]) -> list[Opened]:
    """As in `nl -ba a.py | sed -n 10,40p`, where each program narrows the lines of the one before."""
    paths, first, last = list[str](), 1, None
    for position, (program, *arguments) in enumerate(pipeline):
        if not (shown := _shown(program.lower(), arguments)):
            return []
        operands, start, end = shown
        paths = paths if position else operands
        first, last = first + start - 1, min(filter(None, (last, end and first + end - 1)), default=None)
    return [_lines(os.path.expanduser(path), first, last) for path in paths if not re.search(r"[*?$`]|^$", path)]


def _shown(program: str, arguments: list[str]) -> tuple[list[str], int, int | None] | None:
    """The files, and the first and the last line."""
    if program not in _SHOW_A_FILE:
        return None
    flags = [word for word in arguments if word[:1] == "-"]
    operands = [word for word in arguments if word[:1] != "-" and not re.fullmatch(r"\+?\d+", word)]
    if program == "sed":
        span = r"(\d{1,9})(?:,(\d{1,9}|\$))?p"
        if flags not in (["-n"], ["-n", "-e"]) or not operands or not re.fullmatch(rf"(?:{span};? ?)+", operands[0]):
            return None
        spans = re.findall(span, operands[0])
        end = spans[-1][1] or spans[-1][0]
        return operands[1:], int(spans[0][0]), None if end == "$" else int(end)
    count = re.search(r"(?:^| )(?:-n ?|--lines[= ]|-)(\+?)(\d{1,9})(?: |$)", " ".join(arguments))
    if program == "head":
        return operands, 1, int(count[2]) if count else 10
    return operands, int(count[2]) if program == "tail" and count and count[1] else 1, None
