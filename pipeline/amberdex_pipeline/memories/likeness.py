"""Whether two memories say the same, nearly the same, or the opposite. It goes by words, so it misses a paraphrase."""

import re
from typing import Literal, NamedTuple

from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.stopwords import stopwords

Relation = Literal["duplicate", "near-duplicate", "contradiction"]

_STOPWORDS = stopwords("english")
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")
_FIGURE = re.compile(r"(?<![^\W\d])v?(\d+(?:[.,:]\d+)*)")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
_NEGATION = re.compile(r"\b(?:not|no(?: longer)?|never|cannot|avoid|stop|forbidden|dont|disabled?|\w+n['’]t)\b")
# They give a rule its force, and say nothing of its subject.
_FORCE = re.compile(r"\b(?:always|only|must|should|please|now|ever|any ?more|enabled?|allowed)\b")
_CLAUSE = re.compile(r"[,;:] | but | and (?=not|never)")
# The share of their words that two texts have in common, when they are on one subject.
_ALIKE = 0.6


class _Claim(NamedTuple):
    words: frozenset[str]
    denied: frozenset[str]
    figures: frozenset[str]


def is_same(one: str, other: str) -> bool:
    return one.casefold().rstrip(".!").split() == other.casefold().rstrip(".!").split()


def relation_of(new: str, old: str, analyzer: Analyzer) -> Relation | None:
    if is_same(new, old):
        return "duplicate"
    news, olds = ([_claim(part, analyzer) for part in {text, *_SENTENCE.split(text)}] for text in (new, old))
    alike = [(one, other) for one in news for other in olds if _are_alike(one, other)]
    if any(_disagree(one, other) for one, other in alike):
        return "contradiction"
    return "near-duplicate" if alike else None


def _claim(text: str, analyzer: Analyzer) -> _Claim:
    text = _NUMBER_WORD.sub(lambda word: str(_NUMBERS.index(word[0])), text.lower())

    def words_of(part: str) -> frozenset[str]:
        part = _FIGURE.sub(" ", _FORCE.sub(" ", _NEGATION.sub(" ", part)))
        return frozenset(analyzer.terms(" ".join(word for word in re.findall(r"\w+", part) if word not in _STOPWORDS)))

    clauses = [clause for sentence in _SENTENCE.split(text) for clause in _CLAUSE.split(sentence)]
    denied = words_of(" ".join(clause for clause in clauses if _NEGATION.search(clause)))
    affirmed = words_of(" ".join(clause for clause in clauses if not _NEGATION.search(clause)))
    figures = frozenset(figure.replace(",", "") for figure in _FIGURE.findall(text))
    return _Claim(denied | affirmed, denied - affirmed, figures)


def _are_alike(one: _Claim, other: _Claim) -> bool:
    common = len(one.words & other.words)
    fewer, more = sorted((len(one.words), len(other.words)))
    if common == more == 1:
        return bool(one.figures and other.figures)
    return common >= 2 and (2 * common >= _ALIKE * (fewer + more) or (common == fewer and 3 * fewer >= more))


def _disagree(one: _Claim, other: _Claim) -> bool:
    has_other_figures = bool(one.figures - other.figures and other.figures - one.figures)
    return has_other_figures or bool((one.denied ^ other.denied) & one.words & other.words)
