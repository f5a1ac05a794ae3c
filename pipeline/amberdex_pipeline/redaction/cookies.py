"""The values in HTTP's Cookie and Set-Cookie headers, which are as good as a password."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.values import is_placeholder

# This runs on lower-cased text.
_HEADER = re.compile(rb"""cookie(?:\\?["']\]?)?(?::[ \t]{0,8}+| ?[:=,] ?(?=\\?["'`]))\[?\\?["'`]?""")
_PAIR = re.compile(r"""(?P<name>[\w.%-]{1,100}+)=(?:\\?"(?=\w))?(?P<value>[^\s;,"'`\\]{0,8192}+)""")
_TO_THE_NEXT = re.compile(r"""(?:\\?")?(?:, [\w :-]{1,40}+)?(?:; ?(?:HttpOnly|Secure)\b){0,2}; ?""", re.IGNORECASE)
_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority", "version", "comment"})
_OF_A_LOGIN = re.compile(r"sess|sid|auth|token|jwt|[cx]srf|login|remember|secret|key", re.IGNORECASE)


def find(text: str, lower: bytes) -> Iterator[Finding]:
    position = 0
    while header := _HEADER.search(lower, position):
        position = header.end()
        for pair in _pairs(text, position):
            position = pair.end()
            if _is_secret(pair):
                yield Finding(*pair.span("value"), "cookie")


def secrets_in_cookies(cookies: str) -> list[tuple[int, int]]:
    return [pair.span("value") for pair in _pairs(cookies, 0) if _is_secret(pair)]


def _pairs(text: str, position: int) -> Iterator[re.Match[str]]:
    while pair := _PAIR.match(text, position):
        yield pair
        if not (gap := _TO_THE_NEXT.match(text, pair.end())):
            return
        position = gap.end()


def _is_secret(pair: re.Match[str]) -> bool:
    """A short word under another name is a preference, such as theme=dark."""
    name, value = pair["name"], pair["value"]
    if name.lower() in _ATTRIBUTES or is_placeholder(value) or value in ("value", "deleted"):
        return False
    if _OF_A_LOGIN.search(name):
        return len(value) >= 4
    return len(value) >= 16 or (len(value) >= 6 and any(map(str.isdigit, value)))
