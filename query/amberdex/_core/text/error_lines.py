"""The few lines of a failed command's output that say what went wrong. A build and the hook must pick the same.

The hook imports this at every event, so its patterns are compiled only when they are used.
"""

import re

MOST_LINES = 4
_EXAMINED_CHARS = 32_000
_LINE_CHARS = 200
_TERMINAL_CODES = r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]"
# What agents put around a command's output.
_FRAME = (
    r"(?:Error: )?(?:Exit code:? -?\d+|(?:Command|Process) exited with code -?\d+|Command (?:failed|aborted))$"
    r"|(?:Wall time|Chunk ID|Original token count|Total output lines): |Output:$|\(no output\)$"
)
_TRACEBACK = "Traceback (most recent call last)"
_STATES_AN_ERROR = (
    r"(?:Error|Exception)(?::|$)|(?i:\b(?:error|fatal|panic))(?::|\[| [A-Z]+\d+)|^E  +\S|panicked at|\bERR!|^ERROR\b"
    r"|^\s{0,40}(?:not ok \d|FAIL(?:ED)?\b|--- FAIL|✖ )|^CONFLICT \("
)
# A compiler's, a linter's or a test's remark on a line need not use any word for an error. A task's name may lead.
_NAMES_A_LINE = r"^(?:\[[\w:./-]{1,60}\])?\s{0,40}[\w./@-]{1,300}\.\w{1,9}:\d+(?::\d+)?: (?!warning|note|in \w)\S"
# What runners add to any failure.
_ONLY_THAT_IT_FAILED = (
    r"(?i:\b(?:task|script|command|run|build|recipe|job|process)\b(?: [\"'`]?[\w:./-]+[\"'`]?)? "
    r"(?:failed|exited|finished with error)(?:$|[.\]]|: command | with (?:exit )?(?:code|status)| on line| *exited))"
    r"|^FAIL(?:\s+\S+\s+[\d.]+s)?$|\*\*\* \[.*\] Error \d|ELIFECYCLE|^exit status \d|\(pass\)|\b0 fail"
)
_HINTS_AT_ONE = (
    r"(?i)(?<![\w./-])(?:errors?|fail(?:ed|ure)?|cannot|can't|could not|unable to|not found|no such|denied|refused"
    r"|timed out|invalid|undefined|unexpected|segmentation fault)\b"
)
_VARYING = r"0x[0-9a-f]+|(?<![\d.])\d{1,9}(?:\.\d{1,9})? ?m?s\b|(?<=[:(,])\d+|(?<=line )\d+"


def without_terminal_codes(output: str) -> str:
    return re.sub(_TERMINAL_CODES, "", output)


def telling_lines(output: str) -> list[str]:
    """Of an output without terminal codes."""
    if len(output) > 2 * _EXAMINED_CHARS:
        output = output[:_EXAMINED_CHARS] + "\n" + output[-_EXAMINED_CHARS:].partition("\n")[2]
    every_line = output.splitlines()
    lines = [line[: 2 * _LINE_CHARS].rstrip() for line in every_line if line.strip() and not re.match(_FRAME, line)]
    telling = [line for line in lines if not says_only_that_it_failed(line)]
    stated = [line for line in telling if re.search(_STATES_AN_ERROR, line) or re.match(_NAMES_A_LINE, line)]
    chosen = _end_of_traceback(lines) or stated or [line for line in telling if re.search(_HINTS_AT_ONE, line)]
    return list(dict.fromkeys(cut(line.strip(), _LINE_CHARS) for line in chosen or telling or lines))[:MOST_LINES]


def states_an_error(output: str) -> bool:
    lines = without_terminal_codes(output[-_EXAMINED_CHARS:]).splitlines()
    return any(re.search(_STATES_AN_ERROR, line[: 2 * _LINE_CHARS]) for line in lines)


def says_only_that_it_failed(line: str) -> bool:
    return bool(re.search(_ONLY_THAT_IT_FAILED, line))


def likeness(error: str) -> str:
    """Equal for an error that comes again at another line, address or speed."""
    return re.sub(_VARYING, "0", error)


def _end_of_traceback(lines: list[str]) -> list[str]:
    """The last traceback's innermost place, and its exception."""
    start = max((number for number, line in enumerate(lines) if line.startswith(_TRACEBACK)), default=len(lines))
    place: list[str] = []
    for line in lines[start + 1 :]:
        if not line.startswith(" "):
            return [line, *place]
        if line.startswith('  File "'):
            place = [line]
    return []


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
