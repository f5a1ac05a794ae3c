"""Secrets that a command is given: as an argument, after a long option of any program, or as its input.

The command may stand anywhere in a text: in a script, a sentence, a string or a list of strings.
"""

import re
import string
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from amberdex._core.text.patterns import pattern
from amberdex_pipeline.redaction.credentials import secrets_in_cookies
from amberdex_pipeline.redaction.values import Finding, is_address, is_placeholder

# A command's words.

# Both bounds keep the time linear, however many commands a line has.
_MOST_WORDS = 48
_QUOTED = r"""\\"[^"\n]{0,4096}?\\"|"(?>(?:[^"\\\n]|\\.){0,4096})"|'[^'\n]{0,4096}+'"""
_PLAIN = r"""\$\([^()\n]{0,400}+\)|<[\w -]{1,40}+>|\\[^\s"n]|[^\s"'`|;&<>()\\]{1,4096}+"""
# A quote right after a word's letters closes the string that holds the command.
_OPENS = r"(?:(?<![^\s=:%,])|(?<=\s-\w)|(?<=[\"']))"
WORD = rf"(?>(?:{_OPENS}(?:{_QUOTED})|{_PLAIN}){{1,64}})"
GAP = r"(?>(?:[ \t]|\\\r?\n){1,200})"
_NEXT_WORD = pattern(rf"{GAP}(?!#)(?P<word>{WORD})")
_NEXT_ITEM = pattern(rf""",\s{{0,80}}+\[?(?:(?P<word>{_QUOTED})|[\w.]{{1,80}}+(?=,))""")
_QUOTES = ('\\"', '"', "'")
# What follows an option in a sentence about it, or in a program's help.
_NO_VALUES = frozenset(
    "a again also an and are arg args argument arguments as at before but by can command does flag flags for from has "
    "here if in instead is it must not of on only option options or parameter prompt prompts pw pwd requires sets "
    "should so stdin str switch takes text that the then this to value was when which will with without".split()
)
_STANDS_FOR_A_VALUE = pattern(
    r"""[-$\[]|@(?:-|\w*+[./])|%\w|\\\$|["'] ?[+.] |[A-Z_]*(?:PASS|SECRET|TOKEN|KEY|VALUE)[A-Z_]*+$"""
)


class Word(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def after(self, count: int) -> "Word":
        return Word(self.text[count:], self.start + count).unquoted()

    def unquoted(self) -> "Word":
        for quote in _QUOTES:
            if len(self.text) >= 2 * len(quote) and self.text.startswith(quote) and self.text.endswith(quote):
                return Word(self.text[len(quote) : -len(quote)], self.start + len(quote))
        return self


def arguments_at(text: str, position: int) -> tuple[list[Word], int]:
    """The words that follow a program's name, and where they end. A variable in a list is an empty word."""
    is_list = text.startswith(('",', "',"), position)
    following, position = (_NEXT_ITEM, position + 1) if is_list else (_NEXT_WORD, position)
    words: list[Word] = []
    while len(words) < _MOST_WORDS and (match := following.match(text, position)):
        words.append(Word(match["word"] or "", match.start("word")).unquoted())
        position = match.end()
    return words, position


def is_literal(value: str) -> bool:
    """Whether a word in a secret's place is the secret, and not a variable, a file or a word of a sentence."""
    if len(value) < 3 or value.lower().rstrip(".,:") in _NO_VALUES:
        return False
    return not (_STANDS_FOR_A_VALUE.match(value) or is_placeholder(value) or is_address(value))


# Where common programs take a secret among their arguments.

Rule = Callable[[list[Word]], Iterator[Word]]

_SECRET_SETTING = pattern(r"(?:pass(?:word|wd|phrase)?|secret|token|_auth|(?:api|access)[_.-]?key)$", re.IGNORECASE)
# A database's name is also that of a container, which is followed by its ports, and of a folder.
_PORTS_OR_AN_OPTION = pattern(r"[\d.:]*\d:\d+(?:/\w+)?|27017|ort|rotocol|rint0?|rune|erm|ath")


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


# Finding the commands in a text.

_PRINTERS = ("echo", "printf")
_NAMES = frozenset(name.encode() for name in (*RULES, *_PRINTERS))
_NAME_CHARACTERS = (string.ascii_lowercase + string.digits + "_-").encode()
_ONLY_NAMES = bytes(byte if byte in _NAME_CHARACTERS else ord(" ") for byte in range(256))
# Before such a word, a name is that of a folder, a file or a container.
_NO_PROGRAM = pattern(r"(?:(?<!bin)(?<!\.)/|\w\.|--name[ =])\Z")

_LONG_OPTION = pattern(
    r"-(?<![\w-]-)-?(?:[a-z]{1,20}+[_-]){0,4}?(?<!no-)(?<!ask-)(?<!prompt-)(?<!show-)"
    r"(?:(?P<password>[a-z]{0,12}?pass(?:word|wd|phrase)|pass|pwd?)|token|secret|auth|(?:api|access|secret)[_-]?key)"
    rf"(?:=|(?P<gap> ))(?P<value>{WORD})",
    re.IGNORECASE | re.ASCII,
)
_ENDS_AN_ARGUMENT = pattern(r"""[ \t]{0,40}+(?:[\r\n|;&>`"'\\]|-{1,2}\w|\Z)""")
_AFTER_AN_OPTION = pattern(r" --?\w[\w-]{0,40}+(?:[ =]\S{1,60}+)? \Z")
_LETTER_AND_DIGIT = pattern(r"[A-Za-z]\d|\d[A-Za-z]")

_READS_A_SECRET = pattern(
    r"\b(?:secrets?[ :](?:set|put|create|import|bulk|versions add)|vercel env (?:add|update)|chpasswd|smbpasswd|kinit"
    r"|cryptsetup|(?<![/.])passwd|secret-tool store"
    r"|sudo(?: -[ugp] \S{1,40}| -[A-Za-z]{1,8}){0,4} (?:-[a-z]{0,4}S[a-z]{0,4}|--stdin))\b"
    r"|--(?:pass(?:word|phrase)-(?:stdin|fd)|with-token|with-api-key)\b|-pass(?:in)? stdin"
)
_PIPE = pattern(
    r"(?:\s{0,40}+\|\s{0,40}+(?:base64|tr)\b[^|\n]{0,40}+)?[ \t]{0,40}+(?:\\\n\s{0,40}+)?\|(?!\|)\s{0,40}+"
    r"(?P<reader>(?:\\\n|[^|;&`\n]){1,300})"
)
_HERE = pattern(
    rf"""<<(?:<(?:{GAP})?(?P<string>"[^"\n]{{1,4096}}+"|'[^'\n]{{1,4096}}+'|{WORD})"""
    r"""|-? ?["']?(?P<mark>\w{1,20}+)["']?(?P<rest>[^\n]{0,300}+)\n)"""
)
_MOST_LINES = 64
_LINE = pattern(r"[ \t]{0,80}+([^\r\n]{0,4096}+)\r?\n?")
_ONLY_A_FORMAT = pattern(r"(?:%[sb]|\\n|[:=])+")
_OWNER = pattern(r"[\w.$-]{1,40}:|[A-Z][A-Z0-9_]{1,80}=(?=[^=])")


def find(text: str, lower: bytes) -> Iterator[Finding]:
    for word in (*_of_programs(text, lower), *_of_long_options(text), *_of_here_texts(text)):
        if is_literal(word.text):
            yield Finding(word.start, word.end, "password")


def _of_programs(text: str, lower: bytes) -> Iterator[Word]:
    # Splitting into words is many times as fast as a pattern of all the names.
    spaced = b" " + lower.translate(_ONLY_NAMES) + b" "
    for name in _NAMES.intersection(spaced.split()):
        start = -1
        while (start := spaced.find(b" %b " % name, start + 1)) >= 0:
            if not _NO_PROGRAM.search(text, max(start - 8, 0), start):
                end = start + len(name)
                yield from _of_program(name.decode(), text, end + 4 * text.startswith(".exe", end))


def _of_program(name: str, text: str, position: int) -> Iterator[Word]:
    words, end = arguments_at(text, position)
    if not words:
        return
    for rule in RULES.get(name, ()):
        yield from rule(words)
    if name in _PRINTERS and (pipe := _PIPE.match(text, end)) and _READS_A_SECRET.search(pipe["reader"]):
        yield from (_secret_part(word, pipe["reader"]) for word in words if not _ONLY_A_FORMAT.fullmatch(word.text))


def _of_long_options(text: str) -> Iterator[Word]:
    for match in _LONG_OPTION.finditer(text):
        value = Word(match["value"], match.start("value")).unquoted()
        if _LETTER_AND_DIGIT.search(value.text):
            if match["password"] or (len(value.text) >= 6 and set(value.text).isdisjoint(" =/(")):
                yield value
        elif match["password"] and match["gap"] and not value.text.isupper() and _is_in_a_command(match):
            yield value


def _is_in_a_command(option: re.Match[str]) -> bool:
    """In a sentence, any word may follow an option's name."""
    text = option.string
    if _ENDS_AN_ARGUMENT.match(text, option.end()):
        return not option["value"].endswith((".", ",", ":"))
    return bool(_AFTER_AN_OPTION.search(text, max(option.start() - 110, 0), option.start()))


def _of_here_texts(text: str) -> Iterator[Word]:
    for here in _HERE.finditer(text):
        command = text[max(here.start() - 300, 0) : here.start()].rpartition("\n")[2] + (here["rest"] or "")
        if not _READS_A_SECRET.search(command):
            continue
        if here["string"]:
            yield _secret_part(Word(here["string"], here.start("string")).unquoted(), command)
        elif "sudo " not in command or "passwd" in command:
            yield from (_secret_part(line, command) for line in _lines_until(here["mark"], text, here.end()))


def _lines_until(mark: str, text: str, position: int) -> list[Word]:
    lines: list[Word] = []
    while len(lines) < _MOST_LINES and (line := _LINE.match(text, position)) and line[1].rstrip("\"'` ") != mark:
        lines.append(Word(line[1], line.start(1)))
        position = line.end()
    return lines if len(lines) < _MOST_LINES else []


def _secret_part(word: Word, reader: str) -> Word:
    """Some programs read user:password or NAME=value."""
    owner = _OWNER.match(word.text) if "chpasswd" in reader or " import" in reader else None
    return word.after(owner.end()) if owner else word
