"""What a rule is about, and whether another text is about the same. The words that count for nothing are English."""

import re
from functools import lru_cache

from amberdex._core.text.stopwords import stopwords

_STEM_CHARS = 5
# Each rule is compared with every other, and with every line of the agent's own files.
_SUBJECTS_KEPT = 2048
_WORD = re.compile(r"[^\W_]{2,}")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|e[ds]?|(?<!s)s)$")
# Fewer may be in any text by chance, so that it must give an order too.
_TELLING_WORDS = 3
_ORDERS = re.compile(r"\b(?:always|never|only|must|should|use|prefer|avoid|do not|don['’]?t)\b", re.IGNORECASE)
_FORBIDS = re.compile(r"\b(?:never|avoid|(?:do|must|should) ?n[o'’]?t)\b", re.IGNORECASE)
# They make a sentence a rule, whatever it is about.
_RULING = frozenset(
    """
    always never ever only must should don dont use uses using prefer avoid please remember make sure instead rather
    now going forward future next time whenever wherever possible every each repo repository project codebase need want
    """.split()
)


@lru_cache(_SUBJECTS_KEPT)
def subject_of(text: str) -> frozenset[str]:
    words = set(_WORD.findall(text.casefold())) - _RULING - stopwords("english")
    return frozenset(_ENDING.sub("", word)[:_STEM_CHARS] for word in words)


def covers(text: str, rule: str) -> bool:
    """Whether the text speaks of most of what the rule does, be it to repeat it or to say otherwise."""
    own = subject_of(rule)
    if len(own) < _TELLING_WORDS and not _ORDERS.search(text):
        return False
    return bool(own) and 3 * len(own & subject_of(text)) >= 2 * len(own)


def repeats(text: str, rule: str) -> bool:
    return covers(text, rule) and bool(_FORBIDS.search(text)) == bool(_FORBIDS.search(rule))
