"""Credentials of HTTP's Authorization header, in any scheme."""

import base64
import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.values import is_placeholder, looks_random

# These run on lower-cased text.
_CREDENTIAL = rb"(?P<credential>[a-z0-9._~+/:-]{8,}+=*+)"
_BEARER = re.compile(rb"""bearer(?: |["'], ?["'])""" + _CREDENTIAL)
_BASIC = re.compile(rb"basic (?P<credential>[a-z0-9+/]{8,}+={0,2}+)")
_ANY_SCHEME = re.compile(
    rb"""authorization(?:_?header)?[\\"'`\]*]{0,3}+[ \t]{0,8}+(?:=>|[:=]|,(?= ?["'])|(?=["']))[ \t*]{0,8}+"""
    rb"""\\?[bf]?["'`]?(?:(?P<scheme>[a-z][a-z0-9-]{1,23}+) )?""" + _CREDENTIAL + rb"(?![(\[]| \w{1,32}=)"
)
_USER_AND_PASSWORD = re.compile(rb"[ -9;-~]*+:[ -~]++")


def find(text: str, lower: bytes) -> Iterator[Finding]:
    for pattern, is_secret in ((_BEARER, _is_bearer), (_BASIC, _is_basic), (_ANY_SCHEME, _is_in_header)):
        position = 0
        while match := pattern.search(lower, position):
            start, position = match.span("credential")
            credential = text[start:position].rstrip(".:")
            if is_secret(credential, match) and not is_placeholder(credential):
                yield Finding(start, start + len(credential), "token")


def _is_bearer(credential: str, match: re.Match[bytes]) -> bool:
    return len(credential) >= 16 and (looks_random(credential) or credential.endswith("="))


def _is_basic(credential: str, match: re.Match[bytes]) -> bool:
    """The word is common, so away from the header's name the value has to decode to user:password."""
    is_in_header = b"authorization" in match.string[max(match.start() - 24, 0) : match.start()]
    if is_in_header and _is_bearer(credential, match):
        return True
    digits = credential.rstrip("=")
    return len(digits) % 4 != 1 and bool(_USER_AND_PASSWORD.fullmatch(base64.b64decode(digits + "==")))


def _is_in_header(credential: str, match: re.Match[bytes]) -> bool:
    if not match["scheme"]:
        return len(credential) >= 16 and looks_random(credential, digits=3)
    is_base64 = credential.endswith("=") and len(credential) % 4 == 0
    has_mixed_case = sum(map(str.isupper, credential)) >= 6 and not credential.isupper()
    return looks_random(credential) or (len(credential) >= 16 and (is_base64 or has_mixed_case))
