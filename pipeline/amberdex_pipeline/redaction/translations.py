"""Other languages' words for a password, a secret or a key, as the English names that they stand for."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.names import Name, name_at

# By kind and English name. Those under "pass" also mean a word or a key, so their value has to look like a password.
_WORDS = {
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
_ALL = [(word, *meaning) for meaning, words in _WORDS.items() for word in words.split(",")]
_IN_ASCII = [entry for entry in _ALL if entry[0].isascii()]
# Each becomes one character, so that offsets hold. Only İ would become two in lower case.
_PLAIN = {
    "：": ":",
    "＝": "=",
    "İ": "I",
    **dict.fromkeys("「」“”", '"'),
    **dict.fromkeys("\xa0\u202f\u3000，。；、）", " "),
}
_NOT_PLAIN = re.compile(f"[{''.join(_PLAIN)}]")
# The start of a compound such as 数据库密码.
_COMPOUND = re.compile(r"\b\w{1,8}+\Z")
# As in "mot de passe du serveur :" or "пароль от базы:".
_OWNER = re.compile(r"(?: (?:für|de|du|del|da|do|para|pour|di|van|от|для)(?: [\w.-]{1,24}+){1,3}(?= ?:))?")


def with_plain_punctuation(text: str) -> str:
    return text if text.isascii() else _NOT_PLAIN.sub(lambda mark: _PLAIN[mark[0]], text)


def translated_names(plain: str) -> Iterator[Name]:
    lower = plain.lower()
    for word, kind, english in _IN_ASCII if plain.isascii() else _ALL:
        start = -1
        while (start := lower.find(word, start + 1)) >= 0:
            end = start + len(word)
            if not plain[end : end + 1].isalnum() and (owner := _OWNER.match(plain, end)):
                first_half = name_at(plain, start, kind)
                cased = english.upper() if plain[start:end].isupper() else english
                before = _COMPOUND.sub("", first_half.before)
                yield Name(first_half.text + cased, owner.end(), kind, before)
