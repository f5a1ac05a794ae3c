"""Labels, prompts and error messages about a password, as opposed to the password."""

import re

from amberdex_pipeline.redaction.names import Name

_WORD_FOR_PASSWORD = re.compile(
    r"pass(?:word|phrase|wort|ord)|kennwort|mot de passe|contraseña|contrasenya|senha|palavra-passe|wachtwoord"
    r"|lösenord|adgangskode|salasana|hasło|heslo|geslo|lozinka|jelszó|parol[aăe]|şifre|slaptažodis|kata sandi"
    r"|mật khẩu|парол[ьяаи]|κωδικός|סיסמה|كلمة المرور|رمز عبور|पासवर्ड|รหัสผ่าน|密码|密碼|パスワード|비밀번호"
)
_OF_SENTENCES = frozenset(
    "again cannot characters choose confirm enter forgot incorrect invalid least match missing must please required "
    "should too wrong your".split()
)
_WORD = re.compile(r"[^\W\d_]+")
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_FORMAT_FIELD = re.compile(r"\{[\w.]*\}|\{\{|%\(\w+\)s|%s")
# The quote that seemed to open the value closed a prompt, as in ask("Password:", "…").
_BETWEEN_STRINGS = re.compile(r"[ \t]|[),;\]}]{1,4}+(?:[\s.]|$)")


def is_message(name: Name, value: str) -> bool:
    if _BETWEEN_STRINGS.match(value) or value.endswith((" ", ":")):
        return True
    has_spaces = " " in value
    if has_spaces and _FORMAT_FIELD.search(value):
        return True
    if _LETTER_BESIDE_DIGIT.search(value):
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
