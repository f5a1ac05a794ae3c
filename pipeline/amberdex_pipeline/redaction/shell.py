"""The words of a command that stands anywhere in a text: in a script, a sentence, a string or a list of strings."""

import re
from typing import NamedTuple

from amberdex_pipeline.redaction.values import is_address, is_placeholder

# Both bounds keep the time linear, however many commands a line has.
_MOST_WORDS = 48
_QUOTED = r"""\\"[^"\n]{0,4096}?\\"|"(?>(?:[^"\\\n]|\\.){0,4096})"|'[^'\n]{0,4096}+'"""
_PLAIN = r"""\$\([^()\n]{0,400}+\)|<[\w -]{1,40}+>|\\[^\s"n]|[^\s"'`|;&<>()\\]{1,4096}+"""
# A quote right after a word's letters closes the string that holds the command.
_OPENS = r"(?:(?<![^\s=:%,])|(?<=\s-\w)|(?<=[\"']))"
WORD = rf"(?>(?:{_OPENS}(?:{_QUOTED})|{_PLAIN}){{1,64}})"
GAP = r"(?>(?:[ \t]|\\\r?\n){1,200})"
_NEXT_WORD = re.compile(rf"{GAP}(?!#)(?P<word>{WORD})")
_NEXT_ITEM = re.compile(rf""",\s{{0,80}}+\[?(?:(?P<word>{_QUOTED})|[\w.]{{1,80}}+(?=,))""")
_QUOTES = ('\\"', '"', "'")
# What follows an option in a sentence about it, or in a program's help.
_NO_VALUES = frozenset(
    "a again also an and are arg args argument arguments as at before but by can command does flag flags for from has "
    "here if in instead is it must not of on only option options or parameter prompt prompts pw pwd requires sets "
    "should so stdin str switch takes text that the then this to value was when which will with without".split()
)
_STANDS_FOR_A_VALUE = re.compile(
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
    pattern, position = (_NEXT_ITEM, position + 1) if is_list else (_NEXT_WORD, position)
    words: list[Word] = []
    while len(words) < _MOST_WORDS and (match := pattern.match(text, position)):
        words.append(Word(match["word"] or "", match.start("word")).unquoted())
        position = match.end()
    return words, position


def is_literal(value: str) -> bool:
    """Whether a word in a secret's place is the secret, and not a variable, a file or a word of a sentence."""
    if len(value) < 3 or value.lower().rstrip(".,:") in _NO_VALUES:
        return False
    return not (_STANDS_FOR_A_VALUE.match(value) or is_placeholder(value) or is_address(value))
