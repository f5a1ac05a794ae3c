"""What a shell command does, by which a build and the hook both know that a failed one was tried again."""

import re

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


def unquoted(command: str) -> str:
    """Without comments and redirections, and with `_` for each quotation."""
    return _REDIRECTION.sub("", _QUOTED.sub("_", _COMMENT.sub("", command)))


def hides_its_status(command: str) -> bool:
    """As in `make | tail`, whose exit status is that of the later program."""
    return bool(re.search(r"[|;\n]", unquoted(command)))


def steps_of(command: str) -> list[str]:
    """The programs, with their arguments, that do more than look around."""
    parts = _BETWEEN_PROGRAMS.split(unquoted(command))
    programs = (_BEFORE_A_PROGRAM.sub("", " ".join(part.split())) for part in parts)
    return [program for program in programs if program and not _IDLE.match(program)]
