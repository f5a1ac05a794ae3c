"""What a value looks like: random, a stand-in, or a label or message about a password."""

import re
from typing import NamedTuple

from amberdex._core.text.patterns import pattern
from amberdex_pipeline.redaction.names import Name


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


_PLACEHOLDER = pattern(
    r"\$(?:\(|(?-i:[A-Z_0-9]++|[a-z_]++)$|env:|[a-z_]++(?:\[|->|:\$))|[$#]?\{|%[(s]|%\w+%$"
    r"|<|\[REDACTED|[*x.•…_-]++$|(?:your|the)[ _-]\D*+$"
    r"|(?:none|null|nil|true|false|undefined|string|required|optional|enabled|disabled|passed|failed|skipped|pending"
    r"|pass(?:word|wd)?|secret|token)$",
    re.IGNORECASE,
)
_ADDRESS = pattern(r"[a-z][a-z+]{1,15}://|www\.|arn:|(?:~|\.{0,2})/[a-z_.-]{2,}+(?:/[a-z_.-]*+){0,12}$")
# A whole number is not among these, since it may be a PIN.
_QUANTITY = pattern(r"[+-]?(?:\d{0,4}\.\d++(?:e[+-]?\d++)?f?|[\d.]{1,6}(?:%|ms|px|s)|\d{1,4}/\d{1,4}|\d{4}-\d\d-\d\d)")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.match(value))


def is_address(value: str) -> bool:
    """A URL, an ARN or a path. A password inside a URL is found by itself."""
    return bool(_ADDRESS.match(value))


def is_quantity(value: str) -> bool:
    return bool(_QUANTITY.fullmatch(value))


def looks_random(value: str, digits: int = 1) -> bool:
    return len(value) >= 10 and " " not in value and digits <= sum(map(str.isdigit, value)) < len(value)


# Labels, prompts and error messages about a password, as opposed to the password.

_WORD_FOR_PASSWORD = pattern(
    r"pass(?:word|phrase|wort|ord)|kennwort|mot de passe|contraseña|contrasenya|senha|palavra-passe|wachtwoord"
    r"|lösenord|adgangskode|salasana|hasło|heslo|geslo|lozinka|jelszó|parol[aăe]|şifre|slaptažodis|kata sandi"
    r"|mật khẩu|парол[ьяаи]|κωδικός|סיסמה|كلمة المرور|رمز عبور|पासवर्ड|รหัสผ่าน|密码|密碼|パスワード|비밀번호"
)
_OF_SENTENCES = frozenset(
    "again cannot characters choose confirm enter forgot incorrect invalid least match missing must please required "
    "should too wrong your".split()
)
_WORD = pattern(r"[^\W\d_]+")
_ASCII_LETTER_BESIDE_DIGIT = pattern(r"[A-Za-z]\d|\d[A-Za-z]")
_FORMAT_FIELD = pattern(r"\{[\w.]*\}|\{\{|%\(\w+\)s|%s")
# The quote that seemed to open the value closed a prompt, as in ask("Password:", "…").
_BETWEEN_STRINGS = pattern(r"[ \t]|[),;\]}]{1,4}+(?:[\s.]|$)")


def is_message(name: Name, value: str) -> bool:
    if _BETWEEN_STRINGS.match(value) or value.endswith((" ", ":")):
        return True
    has_spaces = " " in value
    if has_spaces and _FORMAT_FIELD.search(value):
        return True
    if _ASCII_LETTER_BESIDE_DIGIT.search(value):
        return False
    lower = value.lower()
    if _WORD_FOR_PASSWORD.fullmatch(lower.rstrip("?")):
        return True
    if not has_spaces and value.isascii():
        return name.is_of_a_message and value.rstrip("?").isalpha() and value.istitle()
    if name.is_of_a_message or value.endswith("?") or not _OF_SENTENCES.isdisjoint(_WORD.findall(lower)):
        return True
    # A label starts with a capital, in a script that has them; "my old password" is a password.
    return bool(_WORD_FOR_PASSWORD.search(lower)) and not value[0].islower() and not name.is_of_an_account
