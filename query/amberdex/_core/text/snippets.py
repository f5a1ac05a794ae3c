"""The part of a chunk to show, and where the query's words are in it."""

import re
import unicodedata

from amberdex._core.text.analyzer import UNSPACED, fold, without_break_hints

SNIPPET_CHARS = 280
_LEAD_CHARS = 90
_PLACES_TRIED = 6
_WORD_ENDING = re.compile(r"[a-z]{0,6}")
_RULE = re.compile(r"([-=_*~#+/.\u2014\u2500\u2501\u2550])\1{11,}")
_LETTER = re.compile(r"[^\W_]")


class _Folding(dict[int, str]):
    """Folds one character to one, so that offsets hold."""

    def __missing__(self, code: int) -> str:
        folded = fold(chr(code))
        self[code] = folded if len(folded) == 1 else chr(code)
        return self[code]


_FOLDING = _Folding()


def snippet(text: str, needles: list[str]) -> tuple[str, list[list[int]]]:
    """`needles` are folded, the rarest first. A rule of dashes or the like is cut to three."""
    text = _RULE.sub(lambda rule: 3 * rule[1], text.rstrip().lstrip("\n"))
    if text.isascii():
        folded = text.lower()
    else:
        text = as_shown(text)
        folded = text.translate(_FOLDING)
    start, end = _window(text, folded, needles) if len(text) > SNIPPET_CHARS else (0, len(text))
    prefix = "…" if start and text[start - 1] != "\n" else ""
    shift = len(prefix) - start
    found = []
    for needle in needles:
        at = folded.find(needle, start, end)
        while at >= 0:
            stop = at + len(needle)
            if not text[at - 1 : at].isalpha() or _starts_a_part(text, at):
                if text[stop : stop + 1].islower():  # the ending that its stem dropped
                    stop = _WORD_ENDING.match(text, stop, end).end()  # type: ignore[union-attr]
                found.append([at + shift, stop + shift])
            at = folded.find(needle, stop, end)
    return f"{prefix}{text[start:end]}{'…' if end < len(text) else ''}", _merged(found) if needles[1:] else found


def as_shown(text: str) -> str:
    """It looks the same, and has one character for each letter, so that a needle is found in it."""
    return unicodedata.normalize("NFC", without_break_hints(text))


def best_place(text: str, needles: list[str]) -> int:
    """The offset of the rarest needle in the first line that has the most of them, or else of the first word."""
    first = _LETTER.search(text) or re.search(r"\S", text)
    best, most, line_start = first.start() if first else 0, 0.0, 0
    for line in text.translate(_FOLDING).split("\n"):
        joined = without_break_hints(line)
        ranks = [rank for rank, needle in enumerate(needles) if needle in joined]
        weight = sum(1 + 1 / (rank + 1) for rank in ranks)
        if weight > most:
            best, most = line_start + joined.find(needles[ranks[0]]), weight
        line_start += len(line) + 1
    return best


def has_words(text: str) -> bool:
    return bool(_LETTER.search(text))


def most_telling(texts: list[str], needles: list[str]) -> int:
    """The position of the first text that has the most needles, or else any word."""
    folded = [text.translate(_FOLDING) for text in texts]
    return max(range(len(texts)), key=lambda n: (sum(map(folded[n].__contains__, needles)), has_words(texts[n])))


def _starts_a_part(text: str, at: int) -> bool:
    return text[at].isupper() or bool(UNSPACED.match(text, at) or UNSPACED.match(text, at - 1))


def _merged(spans: list[list[int]]) -> list[list[int]]:
    spans.sort()
    merged = spans[:1]
    for span in spans[1:]:
        if span[0] > merged[-1][1]:
            merged.append(span)
        elif span[1] > merged[-1][1]:
            merged[-1][1] = span[1]
    return merged


def _window(text: str, folded: str, needles: list[str]) -> tuple[int, int]:
    """Around the place of the rarest needle that has the most others near it, from a line or word to a word."""
    anchor, most = 0, 0.0
    for rarest in needles:
        at = folded.find(rarest)
        for _ in range(_PLACES_TRIED):
            if at < 0 or most >= len(needles):
                break
            near = folded[max(at - _LEAD_CHARS, 0) : at + SNIPPET_CHARS - _LEAD_CHARS]
            count = sum(map(near.__contains__, needles)) - 0.5 * (text[at - 1 : at].isalpha() and text[at].islower())
            if count > most:
                anchor, most = at, count
            at = folded.find(rarest, at + 1)
        if most:
            break
    start = max(min(anchor - _LEAD_CHARS, len(text) - SNIPPET_CHARS), 0)
    if start:
        start = text.find("\n", start, min(anchor, start + 30)) + 1 or text.find(" ", start, anchor) + 1 or start
    end = start + SNIPPET_CHARS - 2
    if end >= len(text):
        return start, len(text)
    space = text.rfind(" ", end - 20, end)
    return start, start + len(text[start : space if space > 0 else end].rstrip())
