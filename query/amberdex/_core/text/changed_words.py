"""Whether a name or a figure that was said stood in a line that has since been changed in just that.

Only marks of the old lines are known. So the word is put back into today's lines, to see if one gets a lost mark.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from amberdex._core.format.line_marks import lines_by_mark

_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")
# With more tries or more lost lines, a mark of 24 bits would match by chance.
_MOST_TRIES = 400
_MOST_LOST = 24
_MOST_WORDS = 8
_BEFORE_A_NAME = ("name", "named", "call", "called", "it", "keep", "use", "as", "stay", "stays")
_WORD_CHARS = 30
_NEAR_LINES = 2
_MOST_LINES = 40
_SHORT_FILE_LINES = 40


def changed_word(said: str, written: set[str], lines: list[str], present: dict[str, str]) -> str | None:
    """Such as "12 is now 30". `written` has the marks of the old lines, and `present` today's lines by theirs."""
    if not 0 < len(lost := written.difference(present)) <= _MOST_LOST:
        return None
    (words, figures, names), text = _words_in(said), "\n".join(lines)
    if not (gone := list(dict.fromkeys([*figures, *(name for name in names if name not in text)]))):
        return None
    near = _near({present[mark] for mark in written - lost}, lines)
    tries = dict(islice(_put_back(gone[:_MOST_WORDS], near), _MOST_TRIES))
    change = next((tries[line] for mark, line in lines_by_mark(tries).items() if mark in lost), None)
    # The turn may have made this very change itself.
    return change if change and change.rpartition(" ")[2] not in words else None


def has_a_name_or_a_figure(said: str) -> bool:
    """Otherwise no file need be read for `changed_word`."""
    return any(_words_in(said)[1:])


def _words_in(said: str) -> tuple[list[str], list[str], list[str]]:
    """All of them, the figures, and the names."""
    words = _WORD.findall(said)
    quoted = _WORD.findall(" ".join(said.replace('"', "`").split("`")[1::2]))
    names = [*(word for before, word in pairwise(words) if before.lower() in _BEFORE_A_NAME), *quoted]
    return words, [word for word in words if word[0].isdigit()], names


def _near(kept: set[str], lines: list[str]) -> list[str]:
    """The first of the other lines beside those that are left, or of all of a short file's."""
    is_short, near = len(lines) <= _SHORT_FILE_LINES, dict[str, None]()
    for n in (n for n, line in enumerate(lines) if is_short or line in kept):
        near |= {line: None for line in lines[max(n - _NEAR_LINES, 0) : n + _NEAR_LINES + 1] if line not in kept}
        if len(near) >= _MOST_LINES:
            break
    return list(near)[:_MOST_LINES]


def _put_back(words: list[str], lines: list[str]) -> Iterator[tuple[str, str]]:
    """Figures first, which are few. A figure stands only for a figure."""
    for is_figure in sorted({word[0].isdigit() for word in words}, reverse=True):
        alike = [word for word in words if word[0].isdigit() == is_figure]
        for line in lines:
            for now in dict.fromkeys(word for word in _WORD.findall(line) if word[0].isdigit() == is_figure):
                for word in alike:
                    if word != now:
                        yield line.replace(now, word), f"{word[:_WORD_CHARS]} is now {now[:_WORD_CHARS]}"
