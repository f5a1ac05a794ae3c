"""Names that say that their value is a secret, in English and in other languages."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

# Most mentions go on as an attribute, an argument or the end of a statement, and these need no closer look.
_NAME_ENDS = rb"\d?(?![a-z0-9_.;]|\r?\n(?! *value)|, ?(?!value|default|fallback)[a-z_&*]|[()]{1,3}[;,\r\n])"
# These run on lower-cased text. Each starts with a literal, which lets the engine skip ahead.
ENDINGS = [
    (kind, re.compile(ending + _NAME_ENDS))
    for kind, ending in (
        ("password", rb"pass(?:word|wd|phrase)?"),
        ("password", rb"pwd"),
        ("secret", rb"secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?"),
        ("password", rb"rediscli_auth"),
        ("token", rb"token"),
        (
            "api-key",
            rb"key(?:(?<=apikey)|(?<=api[_ .-]key)|(?<=(?:account|private|signing)key)|(?<=(?:private|signing).key)"
            rb"|(?<=accesskey)|(?<=(?:access|master).key)|(?<=encryption.key)|(?<=encryptionkey))",
        ),
    )
]
_CHARACTERS = string.ascii_letters + string.digits + "_-."
_CONTEXT_CHARS = 160
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ACCOUNTS = frozenset(
    "admin amqp auth cert database db email ftp imap key keystore ldap login mail mongo mqtt mysql pg postgres "
    "rabbitmq redis require root sftp smtp sql ssh store sudo user vpn wifi".split()
)
# After these, "pass" is a round of work, a filter, a ticket or the opposite of failure.
_KINDS_OF_PASS = frozenset(
    "all analysis backward band bloom blur boarding by checks codegen color compile compiler compute day depth did "
    "draw each fastcgi final first forward geometry grpc high is layout lighting lint llvm low lowering max min multi "
    "must next num on opt optimization optimizer parse pct per percent pre render scgi season second shader shadow "
    "should single tests third to total transform two uwsgi validation will".split()
)
_OF_EITHER_SENSE = frozenset("build check current initial last main one post prev previous sub test this".split())
_OF_MESSAGES = frozenset(
    "bad change choose empty enter err error forgot forgotten hide hint incorrect invalid label lbl lost message "
    "missing msg placeholder prompt recover reset show text title weak wrong your".split()
)


class Sense(Enum):
    """What a name that ends in "pass" or "pwd" means."""

    PASSWORD = auto()
    LIKELY_A_PASSWORD = auto()
    EITHER = auto()
    OTHER = auto()


class Name(NamedTuple):
    text: str
    end: int
    kind: str
    before: str

    @property
    def line_before(self) -> str:
        return self.before.rpartition("\n")[2]

    @property
    def words(self) -> list[str]:
        return [word.lower() for word in _WORD.findall(self.text)]

    @property
    def is_of_an_account(self) -> bool:
        words = self.words
        return not _ACCOUNTS.isdisjoint(words[-2:]) or words[-1].removesuffix("pass") in _ACCOUNTS

    @property
    def is_of_a_message(self) -> bool:
        return not _OF_MESSAGES.isdisjoint(self.words[:-1])

    @property
    def sense(self) -> Sense:
        *_, qualifier, last = ["", *self.words]
        if last in ("pwd", "oldpwd") and not qualifier and not self.before.endswith(";"):
            return Sense.EITHER
        if not last.endswith("pass") or self.is_of_an_account:
            return Sense.PASSWORD
        if last != "pass" or qualifier in _KINDS_OF_PASS:
            return Sense.OTHER
        return Sense.EITHER if not qualifier or qualifier in _OF_EITHER_SENSE else Sense.LIKELY_A_PASSWORD


def name_at(text: str, end: int, kind: str) -> Name:
    context = text[max(end - _CONTEXT_CHARS, 0) : end]
    before = context.rstrip(_CHARACTERS)
    return Name(context[len(before) :], end, kind, before)


# Other languages' words, as the English names that they stand for.

# By kind and English name. Those under "pass" also mean a word or a key, so their value has to look like a password.
_TRANSLATIONS = {
    ("password", "password"): (
        "passwort,kennwort,mot de passe,mot_de_passe,motdepasse,mdp,contraseña,contrasena,contrasenya,senha,"
        "palavra-passe,wachtwoord,lösenord,losenord,passord,adgangskode,kodeord,salasana,hasło,haslo,heslo,lozinka,"
        "jelszó,jelszo,şifre,sifre,parolă,slaptažodis,kata sandi,kata laluan,mật khẩu,пароль,парола,лозинка,"
        "κωδικός πρόσβασης,סיסמה,סיסמא,كلمة المرور,كلمة السر,رمز عبور,گذرواژه,पासवर्ड,পাসওয়ার্ড,รหัสผ่าน,"
        "密码,密碼,口令,パスワード,暗証番号,비밀번호,비번,패스워드"
    ),
    ("password", "pass"): "clave,parola,parool,geslo,κωδικός,암호",
    ("secret", "secret"): "geheimnis,secreto,segredo,segreto,sekret,секрет,シークレット,시크릿",
    ("api-key", "key"): (
        "schlüssel,schluessel,clé,clé api,clé d'api,clé secrète,clé d'accès,clave api,clave de api,clave secreta,"
        "clave de acceso,chave,chave api,chave de api,chave da api,chave secreta,chiave,chiave api,chiave segreta,"
        "sleutel,nyckel,nøkkel,nøgle,klucz,klucz api,klíč,anahtar,anahtarı,ключ,ключ api,ключ доступа,"
        "密钥,秘钥,密鑰,金鑰,秘密鍵,apiキー,アクセスキー,シークレットキー,비밀키,비밀 키,api 키"
    ),
    ("token", "token"): "jeton,токен,令牌,トークン,토큰",
}
_ASCII = bytes(range(128))
_ONLY_LETTERS = bytes(byte if chr(byte) in string.ascii_lowercase else ord(" ") for byte in range(256))


def _traces(lower: str) -> set[str | bytes]:
    """How its runs of a to z end, and its characters beyond ASCII. A text that has a name has all its traces."""
    encoded = lower.encode(errors="replace")
    endings = {run[-3:] for run in set(encoded.translate(_ONLY_LETTERS).split()) if len(run) >= 3}
    return {*endings, *encoded.translate(None, _ASCII).decode()}


_TRANSLATED = [(_traces(word), word, *meaning) for meaning, words in _TRANSLATIONS.items() for word in words.split(",")]
_IN_ASCII = [entry for entry in _TRANSLATED if entry[1].isascii()]
# Each becomes one character, so that offsets hold. Only İ would become two in lower case.
_PLAIN = {
    "：": ":",
    "＝": "=",
    "İ": "I",
    **dict.fromkeys("「」“”", '"'),
    **dict.fromkeys("\xa0\u202f\u3000，。；、）", " "),
}
# The start of a compound such as 数据库密码.
_COMPOUND = re.compile(r"\b\w{1,8}+\Z")
# As in "mot de passe du serveur :" or "пароль от базы:".
_OWNER = re.compile(r"(?: (?:für|de|du|del|da|do|para|pour|di|van|от|для)(?: [\w.-]{1,24}+){1,3}(?= ?:))?")


def with_plain_punctuation(text: str) -> str:
    for mark, plain in () if text.isascii() else _PLAIN.items():
        text = text.replace(mark, plain)
    return text


def translated_names(plain: str) -> Iterator[Name]:
    lower = plain.lower()
    traces = _traces(lower)  # many times as fast as a search for each name
    for own_traces, word, kind, english in _IN_ASCII if plain.isascii() else _TRANSLATED:
        if not own_traces <= traces:
            continue
        start = -1
        while (start := lower.find(word, start + 1)) >= 0:
            end = start + len(word)
            if not plain[end : end + 1].isalnum() and (owner := _OWNER.match(plain, end)):
                first_half = name_at(plain, start, kind)
                cased = english.upper() if plain[start:end].isupper() else english
                before = _COMPOUND.sub("", first_half.before)
                yield Name(first_half.text + cased, owner.end(), kind, before)
