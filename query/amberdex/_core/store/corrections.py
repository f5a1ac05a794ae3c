"""Which later requests object to a turn, by their English wording. A wrong mark discredits a right answer."""

import re

from amberdex._core.store.corpus import Corpus
from amberdex._core.store.turns import first_chunks, later_requests, replies_to
from amberdex._core.text.patterns import pattern
from amberdex._core.text.stopwords import stopwords

_CHARS_READ = 240
_MOST_IN_A_ROW = 6
# That something still fails may show a few turns on. Any other objection is to what was just said.
_TURNS_TO_FAIL_IN = 3
# A request such as "yes, that fixes it" brings up no new subject for a later "it".
_ASIDE_CHARS = 40
_STEM_CHARS = 5
_FAILS = (
    r"(?:still (?:fail|crash|break|broken|hang|happen|tim(?:es|ing) out|throw|error|flaky|slow|wrong|the same"
    r"|not work|does ?n[o'’]?t|(?:get|see)\w* (?:the|this|an?) )|(?:did|does) ?n[o'’]?t (?:work|help|fix))"
)
_STILL_FAILS = pattern(rf"\b{_FAILS}")
_IT_STILL_FAILS = pattern(
    rf"(?:^|[,.!] |\b(?:but|i|i['’]m|it|that|this|fix)(?:['’]s| is)? ){_FAILS}|^(?:\w+, )?same (?:error|problem)"
)
_OBJECTS = pattern(
    r"^(?:please )?(?:revert|undo) (?:that|this|it)\b|^wrong\b|^actually,? (?:it|that|they)\b"
    r"|\b(?:that|this)(?:['’]s| is) (?:wrong|incorrect|not (?:right|true|correct|what))|\byou(?:['’]re| are) wrong"
)
_SAYS_NO = pattern(r"(?:no+|nope)[,.!:](?! thank| that['’]?s (?:all|fine|it))")
_MOVES_ON = pattern(r"^(?:great|good|nice|perfect|thanks|thank you)\b|\bunrelated\b")
_CONCEDES = pattern(r"you(?:['’]re| are) (?:\w+ )?right|i was (?:wrong|mistaken)|my mistake")


def corrections_of(corpus: Corpus, request: int) -> list[int]:
    """The request that corrects this turn, the one that corrects that, and so on."""
    chain: list[int] = []
    while len(chain) < _MOST_IN_A_ROW and (later := _correction(corpus, chain[-1] if chain else request)) is not None:
        chain.append(later)
    return chain


def _correction(corpus: Corpus, request: int) -> int | None:
    requests = later_requests(corpus, request)[:_TURNS_TO_FAIL_IN]
    has_new_subject = False
    for later, opening in _openings(corpus, requests).items():
        said = opening.lower()
        if not _MOVES_ON.search(said):
            if _IT_STILL_FAILS.search(said) and not has_new_subject:
                return later
            if _STILL_FAILS.search(said) and len(_stems(said) & _stems(_turn_text(corpus, request))) > 1:
                return later
            if later == requests[0] and _objects(corpus, request, later, said):
                return later
        has_new_subject |= len(said) > _ASIDE_CHARS
    return None


def _objects(corpus: Corpus, request: int, later: int, said: str) -> bool:
    """By the user's words, or by the assistant's giving in. "No" to an offer, or agreeing to an idea, is neither."""
    if _OBJECTS.search(said):
        return True
    if _SAYS_NO.match(said):
        last_chunks = [corpus.chunks_of(reply)[-1] for reply in replies_to(corpus, request)[-1:]]
        if not any(chunk.text.rstrip().endswith("?") for chunk in corpus.chunks(last_chunks)):
            return True
    replies = _openings(corpus, replies_to(corpus, later)[:1]).values()
    return "?" not in said and any(_CONCEDES.match(reply.lower()) for reply in replies)


def _turn_text(corpus: Corpus, request: int) -> str:
    return " ".join(_openings(corpus, [request, *replies_to(corpus, request)[-1:]]).values()).lower()


def _openings(corpus: Corpus, documents: list[int]) -> dict[int, str]:
    texts = first_chunks(corpus, documents, _CHARS_READ)
    return {number: " ".join(text.split())[:_CHARS_READ] for number, text in texts.items()}


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"\w{3,}", _STILL_FAILS.sub(" ", text))) - stopwords("english")
    return {word[:_STEM_CHARS] for word in words}
