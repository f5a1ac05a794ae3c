"""Values given to a name that says that they are secret, in the syntax of any language or configuration file."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from amberdex._core.text.patterns import pattern
from amberdex_pipeline.redaction.names import ENDINGS, Name, Sense, name_at, translated_names, with_plain_punctuation
from amberdex_pipeline.redaction.values import (
    Finding,
    is_address,
    is_message,
    is_placeholder,
    is_quantity,
    looks_random,
)

# The ways in which a name is given its value.


class Written(Enum):
    AS_LITERAL = auto()  # Quotes or markup show that it is text.
    AS_VARIABLE = auto()  # NAME=value, as in an environment or a connection string.
    AS_SETTING = auto()  # Unquoted, after an equals sign or alone on a line with its name.
    IN_PASSING = auto()  # Unquoted, where it may be a word of a sentence.


class Value(NamedTuple):
    start: int
    end: int
    written: Written


# Every repetition is bounded or stops where the next name's value would start, which keeps the time linear.
_GAP = r"[ \t]{0,40}+"
_NEXT_LINE = r"[ \t]{0,40}+\\?\r?\n[ \t]{0,80}+"
_SPACE = rf"(?:{_NEXT_LINE}|{_GAP})"
_CLOSE = r"""(?:\\?["'`\]*]){0,2}"""
_QUOTE = r"""\\?["']"""
_STRINGS = (
    r'"{3}(?P<long_double>[^"](?s:.){0,4096}?)"{3}',
    r"'{3}(?P<long_single>[^'](?s:.){0,4096}?)'{3}",
    r'\\"(?P<escaped>[^"\n]{1,4096}?)\\"',
    r'"(?P<double>(?:[^"\n]|(?<=[^\\]\\)"){1,4096})"',
    r"'(?P<single>(?:[^'\n]|(?<=[^\\]\\)'){1,4096})'",
    r"`(?P<tick>[^`\n]{1,4096}+)`",
)
_QUOTED = rf"(?:(?:[bruf]{{1,2}}|u8|[ln@$])#{{0,3}})?(?:{'|'.join(_STRINGS)})"
_BARE = r"""(?P<bare>[^\s"'`;]{1,4096}+)"""
_ANY_VALUE = rf"(?:{_QUOTED}|{_BARE})"
_ELEMENT_TEXT = r">\s{0,80}+(?:<!\[CDATA\[)?(?P<element>[^<\n]{1,4096}?)(?:\]\]>)?\s{0,80}+</"
_CLOSING_TAG = r"[\w:.-]{0,80}?(?:pass|pwd|secret|token|key)"
_SHELL_DEFAULT = r"""(?::?[-=]|:(?![?+\d ]))["']?(?P<default>[^}"'\n]{1,512}+)["']?\}"""

# Brackets are matched in pairs, three deep, so that a union of types can be read in only one way.
_NO_BRACKET = r"[^\[\]\n]"
_BRACKETS = rf"\[(?:{_NO_BRACKET}|\[(?:{_NO_BRACKET}|\[{_NO_BRACKET}{{0,40}}+\]){{0,40}}\]){{0,80}}\]"
_TYPE_ARGUMENTS = rf"(?:{_BRACKETS}|<[^\n=>]{{1,60}}+>{{1,3}}+)"
_TYPE = rf"(?:&(?:'\w{{1,12}} )?)?(?:[\w.:]{{1,40}}+{_TYPE_ARGUMENTS}?|\[[\w; ]{{1,16}}\])[?!]?"
_DECLARATIONS = (
    rf"[?!]? ?: ?{_TYPE}(?: ?\| ?{_TYPE}){{0,3}}",  # Python, TypeScript, Rust, Kotlin, Swift
    r"[ \t]{1,40}+(?:as )?(?:string|\[\]byte|text|n?varchar2?\(\w{1,5}\))",  # Go, Visual Basic, SQL
    r"\[\w{0,32}\](?: PROGMEM)?",  # C
    r" ?\{ ?get;[a-z; ]{0,24}\}",  # C#
)
_SIGN = r"(?:(?:[:?]|\|\||\?\?)?=(?![=>])|=>|<-)"
# Calls that only wrap a literal. Any other call may take a prompt or a key.
_WRAPPER = (
    r"(?:(?:new )?(?:string(?:::from)?|some|secret(?:str|bytes|string)?(?:::(?:new|from))?|\[\]byte|bytes|str"
    r"|buffer\.from|field|_t|text)?\(" + _SPACE + r"(?:default ?= ?)?){0,2}"
)
_OTHERWISE = (
    rf"(?:{_SPACE}(?:\|\||\?\?|\?:|//(?= ')|or ){_SPACE}"
    r"|\s{0,80}+\.(?:unwrap_or(?:_else)?|orElse|getOrElse)\((?:\|_?\| ?)?)"
)
_DEFAULT_ARGUMENT = rf",{_SPACE}(?:(?:default(?:_?value)?|fallback) ?[=:] ?)?"
_LOOKUP = r"(?:env(?:iron)?\w{0,16}|get(?:string|value|property|ordefault|orelse)?|fetch|config|setdefault)"
_FALLBACK = (
    rf"""(?:[\w.:$]{{0,40}}?{_LOOKUP}\({_SPACE}["'][\w.:-]{{1,80}}+["']{_DEFAULT_ARGUMENT}"""
    rf"""|[\w$][\w.:$?\[\]()"']{{0,80}}?{_OTHERWISE})"""
)
_NAMING_KEY = rf"""(?:name|key)(?:{_QUOTE})?{_GAP}[:=]{_GAP}(?:{_QUOTE})?(?:\w{{1,40}}:){{0,4}}"""
_LINE_START = r"""(?m:^)[ \t]*+(?:- )?["']?"""


def _form(after: str, before: str | None = None) -> tuple[re.Pattern[str], re.Pattern[str] | None]:
    flags = re.ASCII | re.IGNORECASE
    return pattern(after, flags), pattern(rf"(?:{before})\Z", flags) if before else None


# What follows the name, and what has to precede it. The first form that fits is taken.
_FORMS = (
    # ${PASSWORD:-value} and PASSWORD=${OTHER:-value}
    _form(_SHELL_DEFAULT, before=r"\$\{"),
    _form(rf"""{_CLOSE}{_GAP}[:=]{_GAP}["']?\$\{{[\w.]{{1,80}}+{_SHELL_DEFAULT}"""),
    # password: Type = "value", also with a fallback and on the next line
    _form(
        rf"(?:{'|'.join(_DECLARATIONS)}|{_CLOSE}){_GAP}{_SIGN}(?:{_GAP}|(?<= =){_NEXT_LINE}|(?<==>){_NEXT_LINE})"
        rf"{_WRAPPER}{_FALLBACK}??{_QUOTED}"
    ),
    # password: "value"
    _form(rf"{_CLOSE}{_GAP}:\*{{0,2}}{_GAP}{_WRAPPER}{_FALLBACK}??{_QUOTED}"),
    _form(rf"{_CLOSE}{_GAP}:{_NEXT_LINE}{_QUOTED}(?! ?:)", before=rf"""{_LINE_START}|[{{,] ?["']"""),
    # getenv("PASSWORD", "value"), define("PASSWORD", "value") and env.PASSWORD || "value"
    _form(
        rf"(?:{_QUOTE})?(?:{_DEFAULT_ARGUMENT}|\) ?\{{ ?){_QUOTED}",
        before=rf"(?:{_LOOKUP}|define|put|set(?:property|item|header|environmentvariable)?)"
        rf"\(\s{{0,80}}(?:{_QUOTE}|:)(?:\w{{1,40}}:){{0,4}}",
    ),
    _form(rf"""(?:["']?[\])]{{1,2}}|(?! or )){_OTHERWISE}{_WRAPPER}{_QUOTED}"""),
    # std::string password{"value"}
    _form(rf"[({{]{_QUOTED}[)}}]", before=r"string "),
    # name: PASSWORD with value: …, in YAML, JSON, HCL or XML's attributes
    _form(
        rf"""(?:{_QUOTE})?,?(?: [\w-]{{1,20}}="[^"\n]{{0,40}}"){{0,3}}\s{{0,80}}+(?:{_QUOTE})?(?:parameter)?value"""
        rf"(?:{_QUOTE})?{_GAP}[:=]{_GAP}{_ANY_VALUE}",
        before=_NAMING_KEY,
    ),
    _form(rf'" \{{[^{{}}]{{0,240}}?\bdefault{_GAP}={_GAP}{_QUOTED}', before=r'variable "'),
    # <password>value</password>, <entry key="password">value</entry> and a property list's pairs
    _form(rf"""(?: [\w:-]{{1,20}}="[^"\n]{{0,80}}"){{0,3}}{_ELEMENT_TEXT}{_CLOSING_TAG}""", r"<(?:\w{1,20}:)?"),
    _form(rf"""["'](?: [\w:-]{{1,20}}="[^"\n]{{0,80}}"){{0,3}}(?:>\s{{0,80}}+<value)?{_ELEMENT_TEXT}""", _NAMING_KEY),
    _form(rf"</(?:key|name)>\s{{0,80}}+<(?:string|value){_ELEMENT_TEXT}", before=r"<(?:key|name)>"),
    # #define PASSWORD "value", ENV PASSWORD value and other commands without a sign
    _form(rf"(?=[ \t]){_SPACE}{_WRAPPER}{_QUOTED}", r"#[ \t]*define[ \t]+|\bset\(|(?-i:WITH|ENCRYPTED|LOGIN) "),
    _form(
        rf"[ \t]{{1,40}}+(?![=:]){_ANY_VALUE}(?P<command>)",
        before=r"(?m:^)[ \t]*+(?:(?-i:ENV)|setenv|setx|set -[gxU]{1,3}|machine \S+ login \S+)[ \t]+",
    ),
)
_UNQUOTED = pattern(rf"{_CLOSE}(?P<sign>{_GAP}(?:[:?]?=|=>|:)(?![=:>])\*{{0,2}}{_GAP}){_BARE}")
_OPENS_A_STRING = pattern(r"""(?:[a-z]{1,2}8?#{0,3}|[\w.:]{1,40}+\()["']""", re.IGNORECASE)
_ARGUMENT = pattern(rf"\({_QUOTED}\)", re.IGNORECASE)
_AFTER_A_FLAG = pattern(rf" (?!-){_ANY_VALUE}", re.IGNORECASE)
_BLOCK_START = pattern(rf"""["']?:{_GAP}(?P<scalar>[|>][+\d-]{{0,2}})?{_GAP}\r?\n(?P<indent> {{1,160}}+)(?=\S)""")
_LINE = pattern(r"(?P<indent> *+)[^\n]*+\n?")
_ONE_WORD = pattern(r"""[^\s"'#{\[-]\S{0,4096}+(?<!:)(?=[ \t]{0,40}+(?:\r?\n|\Z))""")
_REST_OF_LINE = pattern(r"[ \t]{0,40}+(?:\r?\n|\Z|#)")
_OPENS_A_LINE = pattern(r"""[ \t]*+(?:- )?["']?""")
_QUESTION_MARK = pattern(r"""\? ["']?\Z""")
_COLON_OF_A_CONDITIONAL = pattern(r"""["']?\s{1,80}+:""")


def values_of(name: Name, text: str) -> Iterator[Value]:
    """Each reading of what follows the name."""
    if _COLON_OF_A_CONDITIONAL.match(text, name.end) and _QUESTION_MARK.search(name.before):
        return
    for read in (_in_a_form, _as_an_argument, _indented, _unquoted):
        if value := read(name, text):
            yield value


def _in_a_form(name: Name, text: str) -> Value | None:
    for after, before in _FORMS:
        match = after.match(text, name.end)
        if match and (before is None or before.search(name.before)):
            return _value(match)
    return None


def _as_an_argument(name: Name, text: str) -> Value | None:
    """--password value, or setPassword("value")."""
    if name.text.startswith("--") and (match := _AFTER_A_FLAG.match(text, name.end)):
        return Value(*match.span("bare"), Written.IN_PASSING) if match["bare"] else _value(match)
    if (match := _ARGUMENT.match(text, name.end)) and name.words[-2:-1] in (["set"], ["with"]):
        return _value(match)
    return None


def _value(match: re.Match[str]) -> Value:
    group = next(group for group, text in match.groupdict().items() if text)
    if group != "bare":
        return Value(*match.span(group), Written.AS_LITERAL)
    return Value(*match.span(group), Written.AS_VARIABLE if match.lastgroup == "command" else Written.AS_SETTING)


def _indented(name: Name, text: str) -> Value | None:
    """YAML's block scalar, or one word on the next line."""
    block = _BLOCK_START.match(text, name.end)
    if not block or not _OPENS_A_LINE.fullmatch(name.line_before):
        return None
    depth = len(block["indent"])
    if depth <= len(name.line_before.rstrip("\"'")):
        return None
    if not block["scalar"]:
        word = _ONE_WORD.match(text, block.end())
        return Value(*word.span(), Written.AS_SETTING) if word else None
    end = block.start("indent")
    while (line := _LINE.match(text, end)) and len(line["indent"]) >= depth:
        end = line.end()
    return Value(block.end(), block.end() + len(text[block.end() : end].rstrip()), Written.AS_LITERAL)


def _unquoted(name: Name, text: str) -> Value | None:
    match = _UNQUOTED.match(text, name.end)
    if not match or _OPENS_A_STRING.match(text, match.start("bare")) or name.before.endswith("${"):
        return None
    sign = match["sign"]
    is_alone = _OPENS_A_LINE.fullmatch(name.line_before) and _REST_OF_LINE.match(text, match.end())
    if sign == "=" and _is_a_variable(name):
        written = Written.AS_VARIABLE
    elif "=" in sign or (is_alone and not match["bare"].endswith(".")):
        written = Written.AS_SETTING
    else:
        written = Written.IN_PASSING
    return Value(*match.span("bare"), written)


def _is_a_variable(name: Name) -> bool:
    """Of an environment, a connection string or a URL's query, and not a keyword argument such as newPassword."""
    if name.text[0].isupper() or name.text[-3:].isupper() or name.before.endswith(";"):
        return True
    if name.kind == "password" and name.before.endswith(("?", "&")):
        return True
    return not name.line_before and not name.text.islower()


# Whether that value is a secret.

_LONG_VALUE_CHARS = 128
_EXPRESSION = pattern(r"[&*!$@]?[A-Za-z_]\w*+(?:[(\[<]|(?:\.|->|::|\?\.)[A-Za-z_]++(?:\W|$))|&?[(\[/~]")
_CALL = pattern(r"[A-Za-z_.]++[(\[][A-Za-z_.]*+")
_ATTRIBUTE = pattern(r"[A-Za-z_]++\.[A-Za-z_][\w.]*+")
_VARIABLE = pattern(r"[&*$@]?[A-Za-z_.]*(?:pass(?:word|wd)?|pwd|secret|token|key)", re.IGNORECASE)
_TYPE_OR_KEYWORD = pattern(
    r"&?(?:(?:[A-Z][a-z]++){0,4}(?:Str|String|Bytes|Text|Field|Input|Type)|str|string|bytes|text|bool|boolean|number"
    r"|unknown|await|new|lambda|function|async|self|this)[?!]?|![A-Za-z]++"
)
_LETTER_BESIDE_DIGIT = pattern(r"[A-Za-z]\d|\d[A-Za-z]|[^\W\d]\d{3}")
_SEPARATORS = pattern(r"[\s_./-]")


def find(text: str, lower: bytes, is_program: bool) -> Iterator[Finding]:
    for kind, ending in ENDINGS:
        position = 0
        while match := ending.search(lower, position):
            position = match.end()
            name = name_at(text, position, kind)
            for value in values_of(name, text):
                start, end = _trimmed(text, value)
                is_secret = _is_secret(name, text[start:end], value.written, is_program)
                if is_secret:
                    yield Finding(start, end, kind)
                # Reading a long run again for each name in it would be slow.
                is_long_run = value.written is not Written.AS_LITERAL and value.end - value.start > _LONG_VALUE_CHARS
                if is_secret or is_long_run:
                    position = max(position, value.end)


def find_translated(text: str, is_program: bool) -> Iterator[Finding]:
    text = with_plain_punctuation(text)
    position = 0
    for name in sorted(translated_names(text), key=lambda name: name.end):
        for value in values_of(name, text) if name.end >= position else ():
            start, end = _trimmed(text, value)
            if _is_no_phrase(text[start:end]) and _is_secret(name, text[start:end], value.written, is_program):
                yield Finding(start, end, name.kind)
            if value.written is not Written.AS_LITERAL and value.end - value.start > _LONG_VALUE_CHARS:
                position = value.end


def _is_no_phrase(value: str) -> bool:
    """The words that give a label or a message away are known only in English."""
    is_one_word = value.isascii() and " " not in value
    return is_one_word or bool(_LETTER_BESIDE_DIGIT.search(value))


def _trimmed(text: str, value: Value) -> tuple[int, int]:
    """Without the punctuation after an unquoted value, or the empty lines around a long one."""
    content = text[value.start : value.end]
    if value.written is not Written.AS_LITERAL:
        return value.start, value.start + len(content.rstrip(".,)}]\\"))
    if "\n" in content:
        return value.end - len(content.lstrip()), value.start + len(content.rstrip())
    return value.start, value.end


def _is_secret(name: Name, value: str, written: Written, is_program: bool) -> bool:
    if len(value) < 4 or is_placeholder(value) or is_address(value) or is_quantity(value):
        return False
    if written is not Written.AS_LITERAL and not _is_literal(name, value, written, is_program):
        return False
    if "\n" in value:
        value = "".join(line.strip() for line in value.splitlines())
    if _repeats_its_name(name, value) or is_message(name, value):
        return False
    if name.kind == "password":
        return _is_password(name, value, written)
    if name.kind == "secret" and len(value) >= 8 and " " not in value:
        return True
    return looks_random(value) or (len(value) >= 20 and value.isalnum())


def _is_password(name: Name, value: str, written: Written) -> bool:
    match name.sense:
        case Sense.PASSWORD:
            return True
        case Sense.LIKELY_A_PASSWORD:
            return " " not in value
        case Sense.EITHER:
            return _is_surely_a_password(value, written)
        case Sense.OTHER:
            return False


def _is_literal(name: Name, value: str, written: Written, is_program: bool) -> bool:
    """Whether an unquoted value is a literal, and not a word of a sentence or an expression."""
    if written is Written.AS_VARIABLE:
        may_be_code = "." in value or (is_program and not name.before.endswith(tuple(";?&\"'")))
        return not _CALL.fullmatch(value) and not (may_be_code and _VARIABLE.fullmatch(value))
    if looks_random(value, digits=4) and "(" not in value and not (is_program and _ATTRIBUTE.fullmatch(value)):
        return True
    if is_program or _EXPRESSION.match(value) or _TYPE_OR_KEYWORD.fullmatch(value):
        return False
    is_word = value.strip("¿¡?:").replace("_", "").replace("-", "").isalpha()
    if not is_word:
        return True
    # Code in a note passes variables such as new_password or userPassword on; mypassword and MyPassword are values.
    is_variable = _VARIABLE.fullmatch(value) and ("_" in value or (value[0].islower() and not value.islower()))
    return written is not Written.IN_PASSING and not is_variable


def _repeats_its_name(name: Name, value: str) -> bool:
    """As a constant does that names a field or an action. DB_PASSWORD="dbpassword" is only a weak password."""
    plain_name, plain_value = (_SEPARATORS.sub("", text.lower()) for text in (name.text, value))
    return plain_name.endswith(plain_value) and not (name.kind == "password" and name.is_of_an_account)


def _is_surely_a_password(value: str, written: Written) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_one_word = set(value).isdisjoint(" /\\")
    return is_mixed and is_one_word and len(value) >= 6 and written is not Written.IN_PASSING
