"""Secrets out of text, before anything is stored. Every pattern runs in linear time and keeps line numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Each pattern starts with a literal, which lets the engine skip ahead instead of trying every position.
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
_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_UNENDED_KEY = re.compile(r"(?:(?:\s|\\[nr])++(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z-]{4,12}: [^\n\\]{1,80}+))++")
_MAX_KEY_CHARS = 16_384
_URL_PASSWORD = re.compile(r"://[^\s:/@\"'<>]{0,256}+:((?!\d{1,5}/)[^\s\"'<>]{1,256})@[\w\[]")
# These run on lower-cased text.
_AUTHORIZATION = [re.compile(rf"{word} ([a-z0-9._~+/-]{{16,}}+=*+)") for word in ("bearer", "basic")]
_VALUE = (
    r"""(?:\\?["'`\]*]){0,2}(?P<sign>(?:: ?(?:str|string|&str))?[ \t]{0,40}(?::=|=>|=|:)(?!=|:)\*{0,2}[ \t]{0,40})"""
    r"""(?:\\?"(?P<double>[^"\n]{1,512}?)\\?"|'(?P<single>[^'\n]{1,512}+)'|`(?P<tick>[^`\n]{1,512}+)`"""
    r"""|(?P<bare>[^\s"'`;]{1,4096}+))"""
)
_ASSIGNMENTS = [
    (kind, re.compile(name + _VALUE))
    for kind, name in (
        ("password", r"pass(?:word|wd|phrase|(?<=_pass))"),
        ("password", r"pwd(?<=[_;]pwd)"),
        ("secret", r"secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?"),
        ("token", r"token"),
        ("api-key", r"key(?:(?<=apikey)|(?<=api[_ -]key)|(?<=accountkey)|(?<=access.key)|(?<=private.key))"),
    )
]
_PLACEHOLDER = re.compile(
    r"\$(?:\(|(?-i:[A-Z_0-9]++|[a-z_]++)$)|\$?\{|<|%[(s]|%\w+%$|\[REDACTED|[*x.•_-]++$|(?:your|the)[ _-]\D*+$"
    r"|(?:none|null|nil|true|false|undefined|string|required|optional|pass(?:word|wd)?|secret|token)$",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(r"[&*!$@]?[A-Za-z_]\w*+(?:[(\[<]|(?:\.|->|::)[A-Za-z_]++(?:\W|$))|[(\[/~]|https?://")
_ASCII_LOWER = bytes.maketrans(bytes(range(65, 91)), bytes(range(97, 123)))


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def labelled(key: str, value: object) -> str:
    """`key: value`, in quotes where only they show that the value is a secret."""
    in_quotes = f'{key}: "{value}"'
    return in_quotes if redact(in_quotes)[1] and "\n" not in in_quotes else f"{key}: {value}"


def redact(text: str, *, is_program: bool = False) -> tuple[str, list[tuple[int, str]]]:
    """The text without secrets, and the line offset and kind of each. A program's secrets are in quotes."""
    if len(text) < 10:
        return text, []
    # One byte a character, so that offsets hold; str.lower() can change the length.
    lower = text.encode("ascii", "replace").translate(_ASCII_LOWER).decode()
    findings = [*_private_keys(text), *_tokens(text, lower), *_assignments(text, lower, is_program)]
    pieces, places, position, line = [], [], 0, 0
    for start, end, kind in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if start >= position:
            line += text.count("\n", position, start)
            pieces.append(f"{text[position:start]}[REDACTED:{kind}]")
            places.append((line, kind))
        breaks = text.count("\n", max(start, position), end)
        pieces.append("\n" * breaks)
        line += breaks
        position = max(position, end)
    return "".join(pieces) + text[position:], places


def _private_keys(text: str) -> Iterator[Finding]:
    starts = list(_KEY_START.finditer(text))
    for position, start in enumerate(starts):
        limit = starts[position + 1].start() if position + 1 < len(starts) else len(text)
        end = _KEY_END.search(text, start.end(), min(limit, start.end() + _MAX_KEY_CHARS))
        end = end or _UNENDED_KEY.match(text, start.end())
        if end and _KEY_MATERIAL.search(text, start.end(), end.end()):
            yield Finding(start.start(), end.end(), "private-key")


def _tokens(text: str, lower: str) -> Iterator[Finding]:
    for kind, pattern in _TOKENS:
        for match in pattern.finditer(text):
            before = text[max(match.start() - 2, 0) : match.start()]
            inside_a_word = before[-1:].isascii() and before[-1:].isalpha() and before[0] not in "\\%"
            if not (inside_a_word and match[0][:2] in ("sk", "rk")) and (kind != "jwt" or "." in match[0]):
                yield Finding(*match.span(), kind)
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.match(match[1]):
            yield Finding(*match.span(1), "password")
    for pattern in _AUTHORIZATION:
        for match in pattern.finditer(lower):
            start, end = match.span(1)
            is_header = "authorization" in lower[max(match.start() - 24, 0) : match.start()]
            value = text[start:end]
            if (is_header or match[0].startswith("bearer")) and (_looks_random(value) or value.endswith("=")):
                yield Finding(start, end, "token")


def _assignments(text: str, lower: str, is_program: bool) -> Iterator[Finding]:
    for kind, pattern in _ASSIGNMENTS:
        for match in pattern.finditer(lower):
            group = match.lastgroup or "bare"
            start, end = match.span(group)
            value = text[start:end]
            if group == "bare":
                value = value.rstrip(".,)}]\\")
                is_secret = _is_bare_secret(text, match, value, is_program)
            else:
                is_secret = not value.endswith((" ", ":", "?")) and not value.startswith(" ")
            if not is_secret or len(value) < 4 or _PLACEHOLDER.match(value):
                continue
            plausible = _looks_random(value) or (kind == "secret" and len(value) >= 8 and " " not in value)
            if kind == "password" or plausible or (len(value) >= 20 and value.isalnum()):
                yield Finding(start, start + len(value), kind)


def _is_bare_secret(text: str, match: re.Match[str], value: str, is_program: bool) -> bool:
    """Whether an unquoted value is a literal, and not a word of a sentence or an expression."""
    name, sign = text[match.start() : match.start("sign")], match["sign"]
    # NAME=value as in an environment, or ;Name=value as in a connection string.
    if sign == "=" and (name.isupper() or text[match.start() - 1 : match.start()] == ";" or name[0].isupper()):
        return name.lower() not in value.lower() or _looks_random(value)
    if _looks_random(value, 4) and "(" not in value:
        return True
    if is_program or _EXPRESSION.match(value):
        return False
    is_word = value.replace("_", "").replace("-", "").isalpha()
    return not is_word or (sign.strip() == "=" and "pass" not in value.lower())


def _looks_random(value: str, digits: int = 1) -> bool:
    return len(value) >= 10 and " " not in value and digits <= sum(map(str.isdigit, value)) < len(value)
