"""Tokens that their provider's prefix gives away."""

import re
import string
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding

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


def find(text: str, lower: bytes) -> Iterator[Finding]:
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
