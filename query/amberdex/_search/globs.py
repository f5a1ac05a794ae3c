"""A path filter as a regular expression that cannot backtrack without end, whatever a caller sends."""

import re

_TOKEN = re.compile(r"(?<![^/])\*\*/|\*\*|\*|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_ACROSS_FOLDERS = {"**/": "(?:.*?/)??", "**": ".*?"}
_END = "(?=/|$)"


def compile_glob(glob: str) -> re.Pattern[str]:
    """As in .gitignore: without a slash it matches at any depth, and a folder matches all below it."""
    glob = glob.replace("\\", "/").rstrip("/")
    anywhere = [] if "/" in glob else ["**/"]
    pattern = _earliest_match([*anywhere, *_TOKEN.findall(glob.removeprefix("./").removeprefix("/"))])
    # The literal reading too, for paths such as app/[id]/page.tsx.
    literal = ("(?:.*/)?" if anywhere else "") + re.escape(glob)
    return re.compile(f"(?:{pattern}|{literal})(?:/.*)?", re.DOTALL)


def _earliest_match(tokens: list[str]) -> str:
    """Each wildcard takes as little as lets the text after it match, and is not asked again: more never helps."""
    stretches: list[list[str]] = [[""]]
    for token in tokens:
        if token in _ACROSS_FOLDERS:
            stretches.append([_ACROSS_FOLDERS[token]])
        elif token == "*":
            stretches[-1].append("[^/]*?")
        else:
            stretches[-1][-1] += _one_character(token)
    stretches[-1][-1] += _END
    return "".join(f"(?>{first}{''.join(f'(?>{part})' for part in others)})" for first, *others in stretches)


def _one_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if len(token) == 1:
        return re.escape(token)
    members = re.findall(r".-.|.", token[1:-1].removeprefix("!"))
    ranges = "".join("-".join(map(re.escape, sorted(member[::2]))) for member in members)
    return f"[^/{ranges}]" if token[1] == "!" else f"(?!/)[{ranges}]"
