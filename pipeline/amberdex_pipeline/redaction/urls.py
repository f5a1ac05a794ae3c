"""Passwords in URLs, and those that stand beside a user's name for curl or in SQL."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.values import is_placeholder

_PORT = r"\d{1,5}(?:/|\?\w{1,32}=)"
_CREDENTIALS = re.compile(
    rf"""://(?P<user>[^\s:/"'<>\[]{{0,256}}+):(?!{_PORT})(?P<password>[^\s"'<>]{{1,256}})@[\w\[$%{{]"""
)
_CURL_USER = re.compile(
    r"""curl (?:[^\n|;]|(?<=\\)\n){0,300}?(?<![^ \t])(?:-u ?|--user[ =])["']?[^\s:"']{1,256}+:"""
    r"""(?P<password>[^\s"'`]{4,256})"""
)
_SQL_USER = re.compile(
    r"""(?:IDENTIFIED(?: WITH \w{1,40})? BY|identified(?: with \w{1,40})? by(?= ')"""
    r"""|(?:USER|user|ROLE|role) \S{1,80}+(?: (?:with|WITH|login|encrypted)){0,3} (?:PASSWORD|password))"""
    r""" '(?P<password>[^'\n]{4,256}+)'"""
)


def find(text: str) -> Iterator[Finding]:
    for match in _CREDENTIALS.finditer(text):
        # As in ssh://git@host:team/repository@branch.
        is_a_repository = match["user"].startswith("git@") and "/" in match["password"]
        if not is_a_repository and not is_placeholder(match["password"]):
            yield Finding(*match.span("password"), "password")
    for match in (*_CURL_USER.finditer(text), *_SQL_USER.finditer(text)):
        if not is_placeholder(match["password"]):
            yield Finding(*match.span("password"), "password")
