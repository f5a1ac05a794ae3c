"""How a pack's budget is spent: on what was asked for and the best hits first, and what is left on their links."""

from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from amberdex._core.text.analyzer import MAX_TERM_CHARS, UNSPACED, WORD
from amberdex._render.markdown import NOTICE, entry_markdown
from amberdex._results import PackEntry

# An entry cut shorter than this says too little to be worth its heading.
_LEAST_TEXT = 200
_BLANK_LINE = len("\n\n")


class Candidate(NamedTuple):
    number: int
    whole: PackEntry
    # What is cut where the whole does not fit. For a hit, it starts where that matched.
    excerpt: PackEntry
    # Whether the lines are a file's own, and so end earlier when the text is cut.
    counts_lines: bool

    def size(self, entry: PackEntry | None) -> int:
        return len(entry_markdown(self.number, entry)) + _BLANK_LINE if entry else 0

    def cut_to(self, length: int) -> PackEntry:
        if len(self.whole.text) <= length:
            return self.whole
        entry = replace(self.excerpt, text=start_of(self.excerpt.text, length), truncated=True)
        if self.counts_lines and entry.start_line:
            entry.end_line = entry.start_line + entry.text.count("\n")
        return entry

    def within(self, room: int) -> PackEntry | None:
        if self.size(self.whole) <= room:
            return self.whole
        lengths = range(min(len(self.whole.text), room))
        length = bisect_right(lengths, room, key=lambda length: self.size(self.cut_to(length))) - 1
        entry = self.cut_to(length) if length >= (1 if self.number == 1 else _LEAST_TEXT) else None
        return entry if entry and entry.text else None


def spend(candidates: list[Candidate], budget: int) -> list[PackEntry]:
    room = budget - len(f"{NOTICE}\n")
    roots = [candidate for candidate in candidates if not candidate.whole.depth]
    chosen = list(zip(roots, _best_first(roots, room), strict=True))
    entries = [entry for _, entry in chosen if entry]
    room -= sum(root.size(entry) for root, entry in chosen)
    return entries + _evenly(candidates[len(roots) :], room) if entries else []


def _best_first(roots: list[Candidate], room: int) -> list[PackEntry | None]:
    """Each is whole if it fits. One that does not leaves half of the room to the rest, and gets what they leave."""
    entries = []
    for root in roots:
        half = None if root.size(root.whole) <= room else root.within(room // 2)
        entries.append(half or root.within(room))
        room -= root.size(entries[-1])
    for position, root in enumerate(roots):
        room += root.size(entries[position])
        entries[position] = root.within(room) or entries[position]
        room -= root.size(entries[position])
    return entries


def _evenly(links: list[Candidate], room: int) -> list[PackEntry]:
    """As many as fit, in order; then every text is cut to the one length that uses up the room."""

    def size(count: int, length: int) -> int:
        return sum(link.size(link.cut_to(length)) for link in links[:count])

    count = bisect_right(range(len(links)), room, key=lambda last: size(last + 1, _LEAST_TEXT))
    longer = range(_LEAST_TEXT + 1, room)
    length = _LEAST_TEXT + bisect_right(longer, room, key=lambda length: size(count, length))
    return [link.cut_to(length) for link in links[:count]]


def start_of(text: str, most: int) -> str:
    """Up to the end of a word. Only a script without spaces, or a run too long to be a word, is cut anywhere."""
    if len(text) <= most:
        return text
    nearby = range(most, max(most - MAX_TERM_CHARS, 0), -1)
    end = next((at for at in nearby if text[at].isspace()), None)
    if end is None:
        words = WORD.finditer(text, nearby.stop, most + MAX_TERM_CHARS)
        crossing = next((word for word in words if word.start() < most < word.end()), None)
        is_a_word = crossing and len(crossing[0]) <= MAX_TERM_CHARS and not UNSPACED.match(text, most)
        end = crossing.start() if crossing and is_a_word else most
    return text[:end].rstrip()
