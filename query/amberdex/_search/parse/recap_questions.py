"""Whether an English question asks what was going on, and about no subject."""

import re
from typing import NamedTuple

from amberdex._core.format.zones import Zone
from amberdex._times import Period, period_named

_MOST_CHARS = 160


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ASKING = _words("what where remind tell show list summarize summarise summary recap continue resume pick")
_PEOPLE = _words("we i us me our my you")
_PAST = _words("did was were have ve had been d happened")
_ACTIVITY = _words(
    "do did done doing work worked working happen happened going talk talked talking discuss discussed discussing "
    "accomplish accomplished progress activity stop stopped finish finished end ended"
)
_MEETINGS = _words("session sessions conversation conversations chat chats")
_CHANGE = _words("change changed")
_NOUNS = _MEETINGS | _words("work activity progress")
_EARLIER = _words("last past previous prior latest recent recently lately earlier")
# Each has a person in it: a replica catches up too, and a form is filled in.
_IDIOM = re.compile(
    r"\b(?:(?:we|i|you|where|things)\b.* (?:leave|left) (?:things )?off|catch (?:me|us) up|(?:me|us) caught up"
    r"|(?:me|us) (?:back )?up to speed|fill (?:me|us) in)\b"
)
# Fewer than the stop words: `it`, `that`, `how` and `why` point to a subject, and `should` and `will` to the future.
_FILLERS = _words(
    "a about again all an and are at back bring brief briefly can could during exactly from get give got hello hey hi "
    "in just leave left catch caught speed fill let most now of off ok okay on please quick quickly re s short so "
    "the things time to together up with would"
)
_VOCABULARY = _ASKING | _PEOPLE | _PAST | _ACTIVITY | _MEETINGS | _EARLIER | _FILLERS
# Every rule below needs one of these, so most queries are spared the search for a time.
_NEEDED = _ASKING | _PEOPLE | _NOUNS | _words("off yesterday")


class RecapQuestion(NamedTuple):
    period: Period | None
    # Not for a bare phrase such as `last session`, which could also be a search for those words.
    is_explicit: bool


def recap_question(text: str, now_ms: int, newest_ms: int, zone: Zone) -> RecapQuestion | None:
    """Without its time, it has only words for asking about past work, and they look back."""
    if len(text) > _MOST_CHARS or _NEEDED.isdisjoint(re.findall("[a-z]+", text.lower())):
        return None
    # In a question with a subject, `the last 3 days` is more often an amount than a time.
    text = re.sub(r"(?i)\bthe last\b", "the past", " ".join(text.split()))
    period = period_named(text, now_ms, newest_ms, zone)
    spaced = re.sub(r"[.,;:!?]+(?= |$)|(?<=\w)['\u2019](?=\w)", " ", period.rest if period else text)
    spaced = " ".join(spaced.lower().split())
    words = _words(spaced)
    if period and "what" in words and words & _CHANGE:  # with no time, it asks for the working tree's diff
        words = (words - _CHANGE) | _words("happened" if "changed" in words else "do")
    if not words <= _VOCABULARY:
        return None
    is_earlier = period is not None or bool(words & _EARLIER)
    if _IDIOM.search(spaced) or _asks_what_we_did(words) or (is_earlier and _asks_for_an_account(words)):
        return RecapQuestion(period, is_explicit=True)
    is_bare_phrase = bool(words & _NOUNS) and not words & (_ACTIVITY - _NOUNS)  # not `end the last session`
    if "recap" in words or (is_earlier and is_bare_phrase) or (period and not words):
        return RecapQuestion(period, is_explicit=False)
    return None


def _asks_what_we_did(words: frozenset[str]) -> bool:
    """With no time, `what did you do` and `what did I just do` mean the conversation that they are asked in."""
    is_about_us = bool(words & {"we", "i"}) and "just" not in words
    is_past = bool(words & _PAST) or {"are", "working"} <= words
    return is_about_us and is_past and ("where" in words or bool(words & _ASKING and words & _ACTIVITY))


def _asks_for_an_account(words: frozenset[str]) -> bool:
    """`What do we do today` asks for a plan, and `what was the last time` for nothing."""
    if words & {"recap", "summary", "summarize", "summarise", "continue", "resume"}:
        return True
    return bool(words & _ASKING) and bool(words & _MEETINGS or (words & _PAST and words & _ACTIVITY))
