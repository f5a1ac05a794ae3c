"""Which commands that worked are worth knowing again, and how they are written down."""

import re

from amberdex._core.text.error_lines import cut, states_an_error
from amberdex_pipeline.common import limits
from amberdex_pipeline.formats.transcripts.events import Command
from amberdex_pipeline.formats.transcripts.failures import bare_command

# These look around, wait, or put text in a file, which is an edit.
_IDLE = re.compile(
    r"(?:ls|ll|dir|tree|cat|bat|head|tail|less|more|nl|wc|grep|egrep|rg|ag|find|fd|sed|awk|cut|sort|uniq|tr|jq|diff"
    r"|cmp|stat|file|du|df|pwd|cd|pushd|popd|which|whereis|type|echo|printf|tee|true|false|test|sleep|date|whoami|ps"
    r"|lsof|env$|printenv|basename|dirname|realpath|readlink|xxd|od|hexdump|strings|mkdir|touch|command -v|read|exit"
    r"|for|done|fi|\[\[?|get-\w+|select-\w+|test-path|set-location|write-(?:host|output)"
    r"|git (?:-C \S+ |--no-pager )*(?:status|diff|log|show|blame|grep|ls-\w+|rev-\w+|cat-file|merge-base|reflog"
    r"|describe|shortlog|check-ignore|for-each-ref|show-ref|(?:stash|worktree) (?:list|show)|config --(?:get|list)"
    r"|(?:branch|remote|tag)(?: -[arvl]+| --(?:show-current|list|all|contains)\b.*)*$)"
    r"|gh \w+ (?:view|list|diff|status|checks)|\S+ (?:\S+ )?(?:--help|--version)"
    r")(?: |$)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_REDIRECTION = re.compile(r"\d?>&\d|[\d&]?>>? ?\S+")
_BETWEEN_PROGRAMS = re.compile(r"[|&;\n()`]+")
_BEFORE_A_PROGRAM = re.compile(r"^(?:(?:if|then|else|do|while|!|time|sudo|xargs(?: -\S+)*|\w+=\S*|[${}])(?: |$))*")
_HERE_DOCUMENT = re.compile(r"(<<-? ?['\"]?[A-Za-z_].*)\n[\s\S]*")
# The exit status is then that of a later program.
_HIDES_ITS_STATUS = re.compile(r"[|;\n]")
_TRIMS_OUTPUT = re.compile(r" 2>&1| ?\| ?(?:head|tail)(?: -n)?(?: -?\d+)?$")
_EXAMINED_CHARS = 4000


def worth_keeping(command: Command) -> str | None:
    """Its text, if it did more than look around, and is known to have worked."""
    if command.failed is not False:
        return None
    text = _HERE_DOCUMENT.sub(r"\1 …", bare_command(command.text)[:_EXAMINED_CHARS])
    unquoted = _REDIRECTION.sub("", _QUOTED.sub("_", _COMMENT.sub("", text)))
    programs = (_BEFORE_A_PROGRAM.sub("", " ".join(part.split())) for part in _BETWEEN_PROGRAMS.split(unquoted))
    if all(map(_IDLE.match, filter(None, programs))):
        return None
    if _HIDES_ITS_STATUS.search(unquoted) and states_an_error(command.output):
        return None
    return cut(text, limits.COMMAND_CHARS)


def likeness_of_command(text: str) -> str:
    """Equal for a command that is run again to see more or less of its output."""
    return _TRIMS_OUTPUT.sub("", " ".join(text.split()))
