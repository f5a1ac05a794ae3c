"""The few lines of a failed command's output that say what went wrong."""

import re

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.redaction.private_text import without_private

_EXAMINED_CHARS = 32_000
_LINE_CHARS = 200
_COMMAND_CHARS = 120
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
# What agents put around a command's output.
_FRAME = re.compile(
    r"(?:Error: )?(?:Exit code:? -?\d+|(?:Command|Process) exited with code -?\d+|Command (?:failed|aborted))$"
    r"|(?:Wall time|Chunk ID|Original token count|Total output lines): |Output:$|\(no output\)$"
)
_TRACEBACK = "Traceback (most recent call last)"
_STATES_AN_ERROR = re.compile(
    r"(?:Error|Exception)(?::|$)|(?i:\b(?:error|fatal|panic))(?::|\[| [A-Z]+\d+)|^E  +\S|panicked at|\bERR!|^ERROR\b"
    r"|^\s{0,40}(?:not ok \d|FAIL(?:ED)?\b|--- FAIL|✖ )|^CONFLICT \("
)
# A compiler's, a linter's or a test's remark on a line need not use any word for an error.
_NAMES_A_LINE = re.compile(r"^\s{0,40}[\w./@-]{1,300}\.\w{1,9}:\d+(?::\d+)?: (?!warning|note|in \w)\S")
# What runners add to any failure.
_ONLY_THAT_IT_FAILED = re.compile(
    r"(?i:\b(?:task|script|command|run|build|recipe|job|process)\b(?: [\"'`]?[\w:./-]+[\"'`]?)? "
    r"(?:failed|exited|finished with error)(?:$|[.\]]|: command | with (?:exit )?(?:code|status)| on line| *exited))"
    r"|^FAIL(?:\s+\S+\s+[\d.]+s)?$|\*\*\* \[.*\] Error \d|ELIFECYCLE|^exit status \d|\(pass\)|\b0 fail"
)
_HINTS_AT_ONE = re.compile(
    r"(?<![\w./-])(?:errors?|fail(?:ed|ure)?|cannot|can't|could not|unable to|not found|no such|denied|refused"
    r"|timed out|invalid|undefined|unexpected|segmentation fault)\b",
    re.IGNORECASE,
)
_CHANGE_OF_FOLDER = re.compile(r"^(?:cd [^&;\n]{1,400}(?:&&|;)\s*)+")
_CONTINUED = re.compile(r" ?\\\n[ \t]*")
_VARYING = re.compile(r"0x[0-9a-f]+|(?<![\d.])\d{1,9}(?:\.\d{1,9})? ?m?s\b|(?<=[:(,])\d+|(?<=line )\d+")


def bare_command(command: str) -> str:
    """Without secrets, continued lines, and the change of folder that agents put first."""
    return _CHANGE_OF_FOLDER.sub("", _CONTINUED.sub(" ", safe_to_cut(command)).strip())


def short_command(command: str) -> str:
    first, _, rest = bare_command(command).partition("\n")
    return cut(first + " …" * bool(rest), _COMMAND_CHARS)


def error_lines(output: str) -> str:
    output = safe_to_cut(_TERMINAL_CODES.sub("", output))
    if len(output) > 2 * _EXAMINED_CHARS:
        output = output[:_EXAMINED_CHARS] + "\n" + output[-_EXAMINED_CHARS:].partition("\n")[2]
    every_line = output.splitlines()
    lines = [line[: 2 * _LINE_CHARS].rstrip() for line in every_line if line.strip() and not _FRAME.match(line)]
    telling = [line for line in lines if not _ONLY_THAT_IT_FAILED.search(line)]
    stated = [line for line in telling if _STATES_AN_ERROR.search(line) or _NAMES_A_LINE.match(line)]
    chosen = _end_of_traceback(lines) or stated or list(filter(_HINTS_AT_ONE.search, telling)) or telling or lines
    distinct = list(dict.fromkeys(cut(line.strip(), _LINE_CHARS) for line in chosen))
    return "\n".join(distinct[: limits.ERROR_LINES])


def states_an_error(output: str) -> bool:
    lines = _TERMINAL_CODES.sub("", output[-_EXAMINED_CHARS:]).splitlines()
    return any(_STATES_AN_ERROR.search(line[: 2 * _LINE_CHARS]) for line in lines)


def likeness(error: str) -> str:
    """Equal for an error that comes again at another line, address or speed."""
    return _VARYING.sub("0", error)


def safe_to_cut(text: str) -> str:
    """A part of a secret or of a private passage may not be recognised, so they go while the text is whole."""
    return without_secrets(without_private(text))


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
