"""The part of a chunk to show, and where the query's words are in it."""

import re
import unicodedata

from amberdex._text.analyzer import UNSPACED, fold

SNIPPET_CHARS = 280
_LEAD_CHARS = 70
_MOST_MATCHES = 12
_WORD_ENDING = re.compile(r"[a-z]{0,6}")


class _Folding(dict[int, str]):
    """Folds one character to one, so that offsets hold."""

    def __missing__(self, code: int) -> str:
        folded = fold(chr(code))
        self[code] = folded if len(folded) == 1 else chr(code)
        return self[code]


_FOLDING = _Folding()


def snippet(text: str, needles: list[str]) -> tuple[str, list[list[int]]]:
    text = text.rstrip().lstrip("\n")
    if text.isascii():
        folded = text.lower()
    else:
        text = unicodedata.normalize("NFC", text)
        folded = text.translate(_FOLDING)
    matches = _matches(text, folded, needles)
    start, end = 0, len(text)
    if end > SNIPPET_CHARS:
        start, end = _window(text, matches)
    prefix = "…" if start and text[start - 1] != "\n" else ""
    shift = len(prefix) - start
    highlights: list[list[int]] = []
    for at, stop, _ in matches:
        if start <= at < end:
            stop = min(stop, end) + shift
            if highlights and at + shift <= highlights[-1][1]:
                highlights[-1][1] = max(highlights[-1][1], stop)
            else:
                highlights.append([at + shift, stop])
    return f"{prefix}{text[start:end]}{'…' if end < len(text) else ''}", highlights


def _matches(text: str, folded: str, needles: list[str]) -> list[tuple[int, int, str]]:
    """Where a needle starts a word, or a part of an identifier, with the ending that its stem dropped."""
    matches = []
    for needle in needles:
        at, room = folded.find(needle), _MOST_MATCHES
        while at >= 0 and room:
            stop = at + len(needle)
            if not at or not text[at - 1].isalpha() or text[at].isupper() or UNSPACED.match(text, at):
                matches.append((at, _WORD_ENDING.match(text, stop).end(), needle))  # type: ignore[union-attr]
                room -= 1
            at = folded.find(needle, stop)
    matches.sort()
    return matches


def _window(text: str, matches: list[tuple[int, int, str]]) -> tuple[int, int]:
    """The earliest stretch with the most different needles, from a line or word to a word."""
    anchor = most = last = 0
    for first, (at, _, _) in enumerate(matches):
        before = last
        while last < len(matches) and matches[last][1] <= at + SNIPPET_CHARS - _LEAD_CHARS:
            last += 1
        if last > before and (different := len({match[2] for match in matches[first:last]})) > most:
            anchor, most = at, different
    start = max(min(anchor - _LEAD_CHARS, len(text) - SNIPPET_CHARS), 0)
    if start:
        start = text.find("\n", start, anchor) + 1 or text.find(" ", start, anchor) + 1 or start
    end = start + SNIPPET_CHARS - 2
    if end >= len(text):
        return start, len(text)
    space = text.rfind(" ", end - 20, end)
    return start, start + len(text[start : space if space > 0 else end].rstrip())
