"""Values given to a name that says that they are secret."""

import re
from collections.abc import Iterator

from amberdex_pipeline.redaction.finding import Finding
from amberdex_pipeline.redaction.messages import is_message
from amberdex_pipeline.redaction.names import ENDINGS, Name, Sense, name_at
from amberdex_pipeline.redaction.syntax import Value, Written, values_of
from amberdex_pipeline.redaction.translations import translated_names, with_plain_punctuation
from amberdex_pipeline.redaction.values import is_address, is_placeholder, is_quantity, looks_random

_LONG_VALUE_CHARS = 128
_EXPRESSION = re.compile(r"[&*!$@]?[A-Za-z_]\w*+(?:[(\[<]|(?:\.|->|::|\?\.)[A-Za-z_]++(?:\W|$))|&?[(\[/~]")
_CALL = re.compile(r"[A-Za-z_.]++[(\[][A-Za-z_.]*+")
_ATTRIBUTE = re.compile(r"[A-Za-z_]++\.[A-Za-z_][\w.]*+")
_VARIABLE = re.compile(r"[&*$@]?[A-Za-z_.]*(?:pass(?:word|wd)?|pwd|secret|token|key)", re.IGNORECASE)
_TYPE_OR_KEYWORD = re.compile(
    r"&?(?:(?:[A-Z][a-z]++){0,4}(?:Str|String|Bytes|Text|Field|Input|Type)|str|string|bytes|text|bool|boolean|number"
    r"|unknown|await|new|lambda|function|async|self|this)[?!]?|![A-Za-z]++"
)
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|[^\W\d]\d{3}")
_SEPARATORS = re.compile(r"[\s_./-]")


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
