"""Where common programs take a secret among their arguments."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile

from amberdex_pipeline.redaction.cookies import secrets_in_cookies
from amberdex_pipeline.redaction.shell import Word

Rule = Callable[[list[Word]], Iterator[Word]]

_SECRET_SETTING = re.compile(r"(?:pass(?:word|wd|phrase)?|secret|token|_auth|(?:api|access)[_.-]?key)$", re.IGNORECASE)
# A database's name is also that of a container, which is followed by its ports, and of a folder.
_PORTS_OR_AN_OPTION = re.compile(r"[\d.:]*\d:\d+(?:/\w+)?|27017|ort|rotocol|rint0?|rune|erm|ath")


def _option(*names: str) -> Rule:
    """-p VALUE, -pVALUE and --name=VALUE."""

    def rule(words: list[Word]) -> Iterator[Word]:
        yield from (value for option, value in pairwise(words) if option.text in names)
        yield from _attached(*(name if len(name) == 2 else f"{name}=" for name in names))(words)

    return rule


def _attached(*prefixes: str) -> Rule:
    return lambda words: (w.after(len(prefix)) for w in words for prefix in prefixes if w.text.startswith(prefix))


def _past(separator: str, rule: Rule) -> Rule:
    """The second half of user:password or NAME=value."""
    return lambda words: (w.after(w.text.index(separator) + 1) for w in rule(words) if separator in w.text)


def _operands(first: int, last: int | None = None) -> Rule:
    return lambda words: iter([word for word in words if not word.text.startswith("-")][first:last])


def _under(command: str, rule: Rule) -> Rule:
    """The rule gets the words after this subcommand."""
    names = command.split()

    def under(words: list[Word]) -> Iterator[Word]:
        texts = [word.text for word in words]
        if names[0] in texts and texts[(start := texts.index(names[0])) : start + len(names)] == names:
            yield from rule(words[start + len(names) :])

    return under


def _given(text: str, rule: Rule) -> Rule:
    return lambda words: rule(words if any(text in word.text for word in words) else [])


def _database(rule: Rule) -> Rule:
    return lambda words: (word for word in rule(words) if not _PORTS_OR_AN_OPTION.fullmatch(word.text))


def _setting(words: list[Word]) -> Iterator[Word]:
    """NAME VALUE or NAME=VALUE, where the name is a secret's."""
    yield from (value for name, value in pairwise(words) if _SECRET_SETTING.search(name.text) and "=" not in name.text)
    yield from _past("=", iter)([word for word in words if _SECRET_SETTING.search(word.text.partition("=")[0])])


def _sshpass(words: list[Word]) -> Iterator[Word]:
    """The command that it runs has a -p of its own."""
    own = takewhile(
        lambda pair: pair[1].text.startswith("-") or pair[0].text in ("-p", "-P", "-f", "-d"),
        pairwise([Word("", 0), *words]),
    )
    return _option("-p")([word for _, word in own])


def _htpasswd(words: list[Word]) -> Iterator[Word]:
    return _operands(-1)(words if any(re.fullmatch(r"-[A-Za-z]*b[A-Za-z]*", word.text) for word in words) else [])


def _cookies(words: list[Word]) -> Iterator[Word]:
    for word in _option("-b", "--cookie")(words):
        yield from (Word(word.text[start:end], word.start + start) for start, end in secrets_in_cookies(word.text))


_PAIRS = _past("=", _operands(0))
_RULES: list[tuple[str, Rule]] = [
    # Databases and brokers
    (
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog mysqlslap mysqlsh "
        "mysql_upgrade mariadb mariadb-dump mariadb-admin mariadb-import mariadb-check mariabackup xtrabackup mycli",
        _database(_attached("-p")),
    ),
    ("mysqladmin mariadb-admin", _under("password", _operands(0, 1))),
    (
        "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles cqlsh cypher-shell",
        _database(_option("-p")),
    ),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", _option("-a", "--pass", "AUTH", "auth", "requirepass")),
    ("redis-server valkey-server", _option("--requirepass", "--masterauth")),
    ("sqlcmd bcp osql mosquitto_pub mosquitto_sub", _option("-P")),
    ("sqlplus sqlldr expdp impdp", _past("/", _operands(0, 1))),
    ("rabbitmqctl", _under("add_user", _operands(1, 2))),
    ("rabbitmqctl", _under("change_password", _operands(1, 2))),
    # Logins
    ("sshpass", _sshpass),
    ("docker podman nerdctl buildah skopeo helm oras crane az oc cf", _under("login", _option("-p", "--password"))),
    ("twine", _under("upload", _option("-p"))),
    ("vault", _under("login", lambda words: _operands(0, 1)([w for w in words if "=" not in w.text]))),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare ldapmodrdn ldappasswd", _option("-w")),
    ("ldappasswd slappasswd", _option("-s")),
    ("ldappasswd", _option("-a")),
    ("smbclient rpcclient smbget smbcacls", _past("%", _option("-U", "--user"))),
    ("curl", _past(":", _option("-U", "--proxy-user"))),
    ("curl", _option("--oauth2-bearer", "--pass")),
    ("curl", _cookies),
    ("wget", _option("--password", "--http-password", "--ftp-password", "--proxy-password")),
    ("http https xh", _past(":", _option("-a", "--auth"))),
    ("lftp", _past(",", _option("-u"))),
    ("ipmitool", _option("-P")),
    ("xfreerdp", _attached("/p:")),
    ("useradd usermod", _option("-p")),
    ("htpasswd", _htpasswd),
    ("wpa_passphrase", _operands(1, 2)),
    ("nmcli", _option("password", "wifi-sec.psk")),
    # Keys and archives
    ("openssl", _attached("pass:")),
    ("openssl", lambda words: (value for option, value in pairwise(words) if option.text in ("-k", "-K"))),
    ("openssl", _under("passwd", _operands(-1))),
    ("keytool jarsigner", _option("-storepass", "-keypass", "-new")),
    ("keytool", _option("-srcstorepass", "-deststorepass", "-srckeypass", "-destkeypass")),
    ("ssh-keygen", _option("-N", "-P")),
    ("gpg gpg2", _option("--passphrase")),
    ("security", _given("-password", _option("-w"))),
    ("security", _given("-keychain", _option("-p"))),
    ("security", _under("import", _option("-P"))),
    ("zip unzip zipcloak", _option("-P")),
    ("7z 7za 7zr 7zz rar unrar", _attached("-p", "-hp")),
    # Stores of secrets
    ("kubectl oc", _under("secret", _past("=", _option("--from-literal")))),
    ("gh", _under("secret set", _option("-b", "--body"))),
    ("fly flyctl supabase", _under("secrets set", _PAIRS)),
    ("vault", _under("kv put", _PAIRS)),
    ("vercel", _under("env add", _option("--value"))),
    ("aws", _option("--secret-string")),
    ("aws", _given("SecureString", _option("--value"))),
    ("az", _under("secret set", _option("--value"))),
    ("dotnet", _under("user-secrets set", _operands(1, 2))),
    ("pulumi", _given("--secret", _under("config set", _operands(1, 2)))),
    # Settings
    ("npm pnpm yarn pip aws gcloud pulumi", _under("set", _setting)),
    ("git poetry composer", _under("config", _setting)),
    ("netlify", _under("env:set", _setting)),
]
RULES: dict[str, list[Rule]] = {}
for _names, _rule in _RULES:
    for _name in _names.split():
        RULES.setdefault(_name, []).append(_rule)
