"""One analyzer for code and prose. What it yields is part of the index format."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from amberdex._core.errors import InvalidRequest, choices, quoted

NO_STEMMER = "none"
MAX_TERM_CHARS = 128

# A soft hyphen and a word joiner only tell where a line may break. They are inside a word, and no part of its terms.
_BREAK_HINT = re.compile("[\u00ad\u2060]")
# `\w` leaves out combining marks, which would cut decomposed accents and Indic vowels off their words.
_LETTER = "[\\w\u00ad\u2060\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e00-\u0eff\u3099\u309a]"
_EMOJI = "[\u2600-\u27bf\U0001f300-\U0001faff]"
# Python 3.11.2 loses a character after a possessive group, so this one is greedy. Nothing after it can fail.
_JOINED = rf"(?:(?:-|(?<=\d)\.(?=\d)){_LETTER}++)*"
_PLUSES_OR_SHARP = r"(?:(?<=\b[cCfF])(?:\+\+|#))?"
# The lookahead only saves time: most words end at their first run of letters.
WORD = re.compile(rf"{_LETTER}++(?:(?![-.+#])|{_JOINED}{_PLUSES_OR_SHARP})|{_EMOJI}")
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+)"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_SURROGATES = re.compile("[\ud800-\udfff]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HUMP = re.compile(r"(?<=[a-z0-9à-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_VERSION = re.compile(r"v(\d+(?:\.\d+)+)")
_NAME_AND_NUMBER = re.compile(r"([a-z]{2,})(\d+(?:\.\d+)*)")


class Word(NamedTuple):
    """A word's terms. `whole` is None for a script without spaces, whose `parts` are bigrams."""

    whole: str | None
    parts: tuple[str, ...] = ()
    characters: tuple[str, ...] = ()
    # The whole and the pieces before stemming, for prefixes and near spellings.
    spellings: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return (self.whole, *self.parts) if self.whole else self.parts + self.characters


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", without_break_hints(text)).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def without_break_hints(text: str) -> str:
    return _BREAK_HINT.sub("", text)


def unicode_forms(name: str) -> list[str]:
    """A name as it is written, composed and decomposed. They look the same, and macOS and Linux differ on them."""
    return list(dict.fromkeys((name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))))


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def split_identifiers(text: str) -> str:
    return _HUMP.sub(" ", text).replace("_", " ")


def stemmer_names() -> list[str]:
    return [*Stemmer.algorithms(), NO_STEMMER]


class Analyzer:
    def __init__(self, stemmer: str = "english") -> None:
        if stemmer not in stemmer_names():
            raise InvalidRequest(f"Unknown stemmer {quoted(stemmer)}. Use one of: {choices(stemmer_names())}.")
        self.language = stemmer
        self._stemmer = None if stemmer == NO_STEMMER else Stemmer.Stemmer(stemmer, 0)
        self._stemming = threading.Lock()
        self.word = lru_cache(maxsize=1 << 16)(self.analyze)
        self._stem = lru_cache(maxsize=1 << 16)(self._stemmed)

    def terms(self, text: str) -> list[str]:
        return [term for word in WORD.findall(text) for term in self.word(word).terms]

    def analyze(self, raw: str) -> Word:
        if raw.isascii() and raw.isalpha() and raw.islower():  # most words, by the shortest way
            return Word(self._stem(raw), (), (), (raw,) if len(raw) <= MAX_TERM_CHARS else ())
        if not raw.isascii():
            raw = unicodedata.normalize("NFKC", without_break_hints(raw))
            if UNSPACED.search(raw):
                return self._analyze_unspaced(raw)
        separated = raw if raw.islower() else _HUMP.sub("-", raw)
        pieces = list(filter(None, map(fold, separated.replace("-", "_").split("_"))))
        if not pieces:
            return Word(None)
        # Joined without separators, so that load_prefs, loadPrefs and load-prefs are one term.
        joined = "".join(pieces)
        parts = list(map(self._stem, pieces)) if len(pieces) > 1 else []
        for numbered in filter(None, map(_NAME_AND_NUMBER.fullmatch, () if joined.isalpha() else pieces)):
            parts += [self._stem(numbered[1]), numbered[2][:MAX_TERM_CHARS]]
        spellings = (joined, *pieces) if len(pieces) > 1 else (joined,)
        return Word(self._stem(joined), tuple(parts), (), spellings if len(joined) <= MAX_TERM_CHARS else ())

    def _analyze_unspaced(self, raw: str) -> Word:
        parts: list[str] = []
        characters: list[str] = []
        for position, run in enumerate(UNSPACED.split(raw)):
            if position % 2 == 0:
                parts += self.analyze(run).terms
            elif len(run) == 1:
                parts.append(run)
            else:
                parts += map("".join, pairwise(run))
                characters += run
        return Word(None, tuple(parts), tuple(characters))

    def _stemmed(self, word: str) -> str:
        if version := _VERSION.fullmatch(word):
            word = version[1]
        word = word[:MAX_TERM_CHARS]
        if self._stemmer is None or not word.isalpha():
            return word
        with self._stemming:  # a Snowball stemmer keeps state between calls
            return self._stemmer.stemWord(word) or word
