"""Secrets that a command is given: as an argument, after a long option of any program, or as its input."""

import re
import string
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.programs import RULES
from amberdex_pipeline.redaction.shell import GAP, WORD, Word, arguments_at, is_literal

_PRINTERS = ("echo", "printf")
_NAMES = frozenset(name.encode() for name in (*RULES, *_PRINTERS))
_NAME_CHARACTERS = (string.ascii_lowercase + string.digits + "_-").encode()
_ONLY_NAMES = bytes(byte if byte in _NAME_CHARACTERS else ord(" ") for byte in range(256))
# Before such a word, a name is that of a folder, a file or a container.
_NO_PROGRAM = re.compile(r"(?:(?<!bin)(?<!\.)/|\w\.|--name[ =])\Z")

_LONG_OPTION = re.compile(
    r"-(?<![\w-]-)-?(?:[a-z]{1,20}+[_-]){0,4}?(?<!no-)(?<!ask-)(?<!prompt-)(?<!show-)"
    r"(?:(?P<password>[a-z]{0,12}?pass(?:word|wd|phrase)|pass|pwd?)|token|secret|auth|(?:api|access|secret)[_-]?key)"
    rf"(?:=|(?P<gap> ))(?P<value>{WORD})",
    re.IGNORECASE | re.ASCII,
)
_ENDS_AN_ARGUMENT = re.compile(r"""[ \t]{0,40}+(?:[\r\n|;&>`"'\\]|-{1,2}\w|\Z)""")
_AFTER_AN_OPTION = re.compile(r" --?\w[\w-]{0,40}+(?:[ =]\S{1,60}+)? \Z")
_LETTER_AND_DIGIT = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")

_READS_A_SECRET = re.compile(
    r"\b(?:secrets?[ :](?:set|put|create|import|bulk|versions add)|vercel env (?:add|update)|chpasswd|smbpasswd|kinit"
    r"|cryptsetup|(?<![/.])passwd|secret-tool store"
    r"|sudo(?: -[ugp] \S{1,40}| -[A-Za-z]{1,8}){0,4} (?:-[a-z]{0,4}S[a-z]{0,4}|--stdin))\b"
    r"|--(?:pass(?:word|phrase)-(?:stdin|fd)|with-token|with-api-key)\b|-pass(?:in)? stdin"
)
_PIPE = re.compile(
    r"(?:\s{0,40}+\|\s{0,40}+(?:base64|tr)\b[^|\n]{0,40}+)?[ \t]{0,40}+(?:\\\n\s{0,40}+)?\|(?!\|)\s{0,40}+"
    r"(?P<reader>(?:\\\n|[^|;&`\n]){1,300})"
)
_HERE = re.compile(
    rf"""<<(?:<(?:{GAP})?(?P<string>"[^"\n]{{1,4096}}+"|'[^'\n]{{1,4096}}+'|{WORD})"""
    r"""|-? ?["']?(?P<mark>\w{1,20}+)["']?(?P<rest>[^\n]{0,300}+)\n)"""
)
_MOST_LINES = 64
_LINE = re.compile(r"[ \t]{0,80}+([^\r\n]{0,4096}+)\r?\n?")
_ONLY_A_FORMAT = re.compile(r"(?:%[sb]|\\n|[:=])+")
_OWNER = re.compile(r"[\w.$-]{1,40}:|[A-Z][A-Z0-9_]{1,80}=(?=[^=])")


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
