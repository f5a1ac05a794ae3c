"""What a value looks like, whatever its name."""

import re

_PLACEHOLDER = re.compile(
    r"\$(?:\(|(?-i:[A-Z_0-9]++|[a-z_]++)$|env:|[a-z_]++(?:\[|->|:\$))|[$#]?\{|%[(s]|%\w+%$"
    r"|<|\[REDACTED|[*x.•…_-]++$|(?:your|the)[ _-]\D*+$"
    r"|(?:none|null|nil|true|false|undefined|string|required|optional|enabled|disabled|passed|failed|skipped|pending"
    r"|pass(?:word|wd)?|secret|token)$",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[a-z][a-z+]{1,15}://|www\.|arn:|(?:~|\.{0,2})/[a-z_.-]{2,}+(?:/[a-z_.-]*+){0,12}$")
# A whole number is not among these, since it may be a PIN.
_QUANTITY = re.compile(
    r"[+-]?(?:\d{0,4}\.\d++(?:e[+-]?\d++)?f?|[\d.]{1,6}(?:%|ms|px|s)|\d{1,4}/\d{1,4}|\d{4}-\d\d-\d\d)"
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.match(value))


def is_address(value: str) -> bool:
    """A URL, an ARN or a path. A password inside a URL is found by itself."""
    return bool(_ADDRESS.match(value))


def is_quantity(value: str) -> bool:
    return bool(_QUANTITY.fullmatch(value))


def looks_random(value: str, digits: int = 1) -> bool:
    return len(value) >= 10 and " " not in value and digits <= sum(map(str.isdigit, value)) < len(value)
