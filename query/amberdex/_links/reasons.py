"""The passages of a turn that say why it wrote some lines: those with the most of the lines' rarer words."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from amberdex._core.store.corpus import Corpus
from amberdex._core.store.corrections import corrections_of
from amberdex._core.store.turns import replies_to, request_of
from amberdex._links.names import is_distinctive
from amberdex._links.subject import Subject
from amberdex._quoting import cut_at_a_word

_PASSAGE_CHARS = 360
_MOST_CHUNKS = 120
# A shorter request, such as "yes, do that", takes its meaning from the reply before it.
_TELLING_REQUEST_CHARS = 80
# A shorter reply in the midst of a turn only announces the next step, and a longer one is often a detour.
_TELLING_REPLY_CHARS = 300
_WORTH_IN_THE_MIDST = 0.5
_NAME = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]{3,}(?![a-z])|[^\W\d_][^\W\d_A-Z]{2,}")
_FENCE = re.compile(r"\s*```")


class Passage(NamedTuple):
    document: int
    text: str


class Reason(NamedTuple):
    request: Passage | None
    reply: Passage | None


def reason_for(subject: Subject, request: int, wanted: dict[str, float]) -> Reason:
    """`wanted` has the subject's `weighed_words`."""
    corpus = subject.corpus
    asked = _text(corpus, request)
    replies = replies_to(corpus, request)
    texts = {number: _text(corpus, number) for number in reversed(replies) if not corpus.layout.is_narration[number]}
    midst = set(replies[:-1])
    texts = {n: text for n, text in texts.items() if n not in midst or len(text) >= _TELLING_REPLY_CHARS}
    if len(asked) < _TELLING_REQUEST_CHARS and request != corpus.layout.thread[request]:
        before = request_of(corpus, request - 1)
        if request not in corrections_of(corpus, before):  # a corrected reply gives the reason for the mistake
            texts |= {n: _text(corpus, n) for n in replies_to(corpus, before)[-1:]}
    # Of a whole file no part is asked about, and a request's start says best what it is for.
    return Reason(_best({request: asked}, wanted if subject.span else {}), _best(texts, wanted, midst))


def _text(corpus: Corpus, document: int) -> str:
    return corpus.text_of(document, _MOST_CHUNKS)


def weighed_words(subject: Subject) -> dict[str, float]:
    name = posixpath.basename(subject.location or "")
    weights = dict.fromkeys(_words("\n".join(subject.lines)), 1.0)
    return weights | dict.fromkeys(_words(" ".join([name, *subject.names, *subject.asked])), 3.0)


def _words(text: str) -> set[str]:
    names = set(_NAME.findall(text))
    return {*filter(is_distinctive, names), *map(str.lower, _PART.findall(" ".join(names)))}


def _best(texts: dict[int, str], wanted: dict[str, float], midst: Container[int] = ()) -> Passage | None:
    """Of equals, the first."""
    passages = [Passage(number, passage) for number, text in texts.items() for passage in _passages(text)]
    shared = [_words(passage.text) & wanted.keys() for passage in passages]
    counts = Counter(word for words in shared for word in words)
    scores = [math.fsum(wanted[w] * math.log(1 + len(passages) / counts[w]) for w in words) for words in shared]
    for at, (document, _) in enumerate(passages):
        # An interrupted turn ends on a step's announcement, so even a last reply counts less if it is short.
        scores[at] *= min(len(texts[document]) / _TELLING_REPLY_CHARS, 1) * (
            _WORTH_IN_THE_MIDST if document in midst else 1
        )
    return passages[scores.index(max(scores))] if passages else None


def _passages(text: str) -> list[str]:
    """One from each line of prose on. Code would match the lines best, and explains nothing."""
    lines, is_code = [], False
    for line in text.split("\n"):
        if _FENCE.match(line):
            is_code = not is_code
        elif not is_code and _NAME.search(line):
            lines.append(line.strip())
    passages = []
    for start, passage in enumerate(lines):
        for line in lines[start + 1 : start + _PASSAGE_CHARS]:
            if len(passage) > _PASSAGE_CHARS:
                break
            passage += f" {line}"
        passages.append(cut_at_a_word(passage, _PASSAGE_CHARS))
    return passages
