"""Credentials that their form gives away: providers' tokens, private keys, passwords in URLs, and HTTP's headers."""

import base64
import re
import string
from collections.abc import Iterator

from amberdex_pipeline.redaction.values import Finding, is_placeholder, looks_random

# Tokens that their provider's prefix gives away.

_TOKENS = [
    (kind, re.compile(pattern, re.ASCII))
    for kind, pattern in (
        ("aws-key", r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
        ("github-token", r"gh[pousr]_[A-Za-z0-9]{20,}+"),
        ("github-token", r"github_pat_\w{20,}+"),
        ("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}+"),
        ("slack-token", r"x(?:ox[abeoprs]|app)-[A-Za-z0-9-]{10,}+"),
        ("webhook", r"https://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,}+"),
        ("api-key", r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}+|[A-Za-z0-9]{20,}+[\w-]*+)"),
        ("stripe-key", r"sk_(?:live|test)_[A-Za-z0-9]{16,}+"),
        ("stripe-key", r"rk_(?:live|test)_[A-Za-z0-9]{16,}+"),
        ("stripe-key", r"whsec_[A-Za-z0-9+/]{24,}+"),
        ("google-key", r"AIza[\w-]{30,}+"),
        ("google-key", r"ya29\.[\w-]{30,}+"),
        ("google-key", r"GOCSPX-[\w-]{20,}+"),
        ("api-key", r"hf_[A-Za-z0-9]{30,}+"),
        ("api-key", r"npm_[A-Za-z0-9]{30,}+"),
        ("api-key", r"pypi-AgE[\w-]{40,}+"),
        ("api-key", r"SG\.[\w-]{16,32}+\.[\w-]{30,}+"),
        ("api-key", r"gsk_[A-Za-z0-9]{40,}+"),
        ("api-key", r"xai-[A-Za-z0-9]{40,}+"),
        ("api-key", r"do[opr]_v1_[a-f0-9]{64}"),
        ("api-key", r"shp(?:at|ss|ca|pa)_[a-fA-F0-9]{32}"),
        ("api-key", r"hvs\.[\w-]{24,}+"),
        ("api-key", r"lin_api_[A-Za-z0-9]{30,}+"),
        ("api-key", r"amberdex_key_[\w-]{40,}+"),
        ("private-key", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}+"),
        # Takes the whole run even without the dots, so that a run of "eyJ" is scanned once.
        ("jwt", r"eyJ[\w-]{8,}+(?:\.[\w-]{4,}+\.[\w-]*+)?"),
    )
]
_ANY_TOKEN = re.compile("|".join(pattern.pattern for _, pattern in _TOKENS), re.ASCII)
# Every token above is a run of at least 15 of these characters. Little ordinary text is, so only such runs are read.
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-+/.:").encode()
_MASK = bytes(ord("x" if byte in _TOKEN_CHARACTERS else " ") for byte in range(256))
_RUN = re.compile(b"x" * 15 + b"x*+")


def find_tokens(text: str, lower: bytes) -> Iterator[Finding]:
    for run in _RUN.finditer(lower.translate(_MASK)):
        start, end = run.span()
        if _ANY_TOKEN.search(text, start, end):
            yield from _in_run(text, start, end)


def _in_run(text: str, start: int, end: int) -> Iterator[Finding]:
    for kind, pattern in _TOKENS:
        for match in pattern.finditer(text, start, end):
            before = text[max(match.start() - 2, 0) : match.start()]
            inside_a_word = before[-1:].isascii() and before[-1:].isalpha() and before[0] not in "\\%"
            if not (inside_a_word and match[0][:2] in ("sk", "rk")) and (kind != "jwt" or "." in match[0]):
                yield Finding(*match.span(), kind)


# Private keys in PEM form, whole or cut short.

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_KEY_LINE = re.compile(r"(?:\s|\\[nr]){1,256}(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z-]{4,12}: [^\n\\]{1,80}+)")
_MAX_KEY_CHARS = 16_384


def find_private_keys(text: str) -> Iterator[Finding]:
    following = _KEY_START.search(text)
    while start := following:
        following = _KEY_START.search(text, start.end())
        limit = following.start() if following else len(text)
        last_line = _KEY_END.search(text, start.end(), min(limit, start.end() + _MAX_KEY_CHARS))
        end = last_line.end() if last_line else _end_of_key_lines(text, start.end(), limit)
        if _KEY_MATERIAL.search(text, start.end(), end):
            yield Finding(start.start(), end, "private-key")


def _end_of_key_lines(text: str, position: int, limit: int) -> int:
    while line := _KEY_LINE.match(text, position, limit):
        position = line.end()
    return position


# Passwords in URLs, and those beside a user's name for curl or in SQL.

_PORT = r"\d{1,5}(?:/|\?\w{1,32}=)"
_URL_USER = re.compile(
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


def find_beside_users(text: str, lower: bytes) -> Iterator[Finding]:
    for match in _URL_USER.finditer(text):
        # As in ssh://git@host:team/repository@branch.
        is_a_repository = match["user"].startswith("git@") and "/" in match["password"]
        if not is_a_repository and not is_placeholder(match["password"]):
            yield Finding(*match.span("password"), "password")
    matches = list(_CURL_USER.finditer(text))
    if b" by '" in lower or b" password '" in lower:  # this pattern has no literal to skip ahead to
        matches += _SQL_USER.finditer(text)
    for match in matches:
        if not is_placeholder(match["password"]):
            yield Finding(*match.span("password"), "password")


# The Authorization header, in any scheme.

# These run on lower-cased text.
_CREDENTIAL = rb"(?P<credential>[a-z0-9._~+/:-]{8,}+=*+)"
_BEARER = re.compile(rb"""bearer(?: |["'], ?["'])""" + _CREDENTIAL)
_BASIC = re.compile(rb"basic (?P<credential>[a-z0-9+/]{8,}+={0,2}+)")
_ANY_SCHEME = re.compile(
    rb"""authorization(?:_?header)?[\\"'`\]*]{0,3}+[ \t]{0,8}+(?:=>|[:=]|,(?= ?["'])|(?=["']))[ \t*]{0,8}+"""
    rb"""\\?[bf]?["'`]?(?:(?P<scheme>[a-z][a-z0-9-]{1,23}+) )?""" + _CREDENTIAL + rb"(?![(\[]| \w{1,32}=)"
)
_USER_AND_PASSWORD = re.compile(rb"[ -9;-~]*+:[ -~]++")


def find_authorizations(text: str, lower: bytes) -> Iterator[Finding]:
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


# The Cookie and Set-Cookie headers, whose values are as good as a password.

# This runs on lower-cased text.
_COOKIE_HEADER = re.compile(rb"""cookie(?:\\?["']\]?)?(?::[ \t]{0,8}+| ?[:=,] ?(?=\\?["'`]))\[?\\?["'`]?""")
_COOKIE = re.compile(r"""(?P<name>[\w.%-]{1,100}+)=(?:\\?"(?=\w))?(?P<value>[^\s;,"'`\\]{0,8192}+)""")
_TO_THE_NEXT_COOKIE = re.compile(
    r"""(?:\\?")?(?:, [\w :-]{1,40}+)?(?:; ?(?:HttpOnly|Secure)\b){0,2}; ?""", re.IGNORECASE
)
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority", "version", "comment"})
_OF_A_LOGIN = re.compile(r"sess|sid|auth|token|jwt|[cx]srf|login|remember|secret|key", re.IGNORECASE)


def find_cookies(text: str, lower: bytes) -> Iterator[Finding]:
    position = 0
    while header := _COOKIE_HEADER.search(lower, position):
        position = header.end()
        for pair in _cookies_at(text, position):
            position = pair.end()
            if _is_secret_cookie(pair):
                yield Finding(*pair.span("value"), "cookie")


def secrets_in_cookies(cookies: str) -> list[tuple[int, int]]:
    return [pair.span("value") for pair in _cookies_at(cookies, 0) if _is_secret_cookie(pair)]


def _cookies_at(text: str, position: int) -> Iterator[re.Match[str]]:
    while pair := _COOKIE.match(text, position):
        yield pair
        if not (gap := _TO_THE_NEXT_COOKIE.match(text, pair.end())):
            return
        position = gap.end()


def _is_secret_cookie(pair: re.Match[str]) -> bool:
    """A short word under another name is a preference, such as theme=dark."""
    name, value = pair["name"], pair["value"]
    if name.lower() in _COOKIE_ATTRIBUTES or is_placeholder(value) or value in ("value", "deleted"):
        return False
    if _OF_A_LOGIN.search(name):
        return len(value) >= 4
    return len(value) >= 16 or (len(value) >= 6 and any(map(str.isdigit, value)))
