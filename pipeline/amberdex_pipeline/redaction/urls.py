"""Passwords in URLs."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.values import is_placeholder

_PORT = r"\d{1,5}(?:/|\?\w{1,32}=)"
_CREDENTIALS = re.compile(
    rf"""://(?P<user>[^\s:/"'<>\[]{{0,256}}+):(?!{_PORT})(?P<password>[^\s"'<>]{{1,256}})@[\w\[$%{{]"""
)


def find(text: str) -> Iterator[Finding]:
    for match in _CREDENTIALS.finditer(text):
        # As in ssh://git@host:team/repository@branch.
        is_a_repository = match["user"].startswith("git@") and "/" in match["password"]
        if not is_a_repository and not is_placeholder(match["password"]):
            yield Finding(*match.span("password"), "password")
