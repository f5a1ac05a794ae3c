"""The standing rules in what a person typed. Most orders hold for one task, so in doubt a sentence is none.

The wording that is looked for is English.
"""

import re
from collections.abc import Iterator

from amberdex._core.text.asking import has_an_error
from amberdex._core.text.patterns import pattern

# A longer message is a plan, a template or a paste.
_TYPED_CHARS = 1200
_LEAST_WORDS = 3
_MOST_CHARS = 220
_DOCUMENT = pattern(r"^(?:#{1,6} |\s*</?[a-z][\w-]*[ >]|\*\*\w)", re.MULTILINE)
_BETWEEN_SENTENCES = pattern(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) ")
_QUOTATION = pattern(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
_ITEM = pattern(r"^(?:[-*•]|\d{1,2}[.)]) ")
_NOT_PROSE = pattern(r"^[\s>|+$/{\[(\"“'⏺●]|[{};]$|  {2}")
_OTHERS_WORDS = pattern(
    r"\b(?:comments?|feedback|review\w*|says?|said|wrote|output|got this|message|prompt|following)\b[^.:]{0,40}:(?: |$)"
)

_DONT = r"(?:do not|don'?t)"
_LEAD = r"(?:(?:no|nope|ok|okay|yes|also|and|but|so|please|pls|btw|remember|note|important|rule|again)\b[ ,:!-]*){0,4}"
_CLAUSE = rf"(?:^|[,;:] | [-–—] ){_LEAD}"
# What is done to a project. With other verbs, people mostly describe what a program does or should do.
_PRACTICE = (
    r"(?:use|do|run|commit|push|force[- ]push|merge|rebase|squash|amend|release|publish|deploy|ship|bump|test|mock|lint"
    r"|format|edit|touch|modify|change|hard-?code|import|install|pin|name|prefix|ask|prefer|follow|put|keep|write|add"
    r"|make|create|update|delete|skip|disable|check|include|mention|leave|work|document|branch|open)\b"
)
_TEAM_PRACTICE = r"(?:use|do|merge|rebase|squash|release|publish|deploy|ship|bump|mock|pin|prefer|follow|support)\b"
_ORDER = rf"(?:{_PRACTICE}|{_DONT}|always|never|only|avoid|stop|(?:we|you) (?:should|must|will|need to)|i want)"
_HENCEFORTH = r"(?:from now on|going forward|in (?:the )?future|for (?:the )?future|next time|as a rule)"
_HERE = r"in (?:this|our) (?:repo|repository|project|codebase|code base|team)\b"
_RULE = pattern(
    rf"{_CLAUSE}(?:(?:make sure|remember|be sure) (?:to|you|we) )?(?:always|never(?: ever)?|{_DONT} ever) {_PRACTICE}"
    rf"|{_CLAUSE}(?:we|you) (?:(?:should|must|need to|have to|want to) (?:always|never)|must not) {_PRACTICE}"
    rf"|{_CLAUSE}we (?:only|never|always) {_TEAM_PRACTICE}"
    rf"|{_CLAUSE}we (?:use|prefer) [^,]{{1,40}},? (?:not|never|instead of|over) "
    rf"|{_CLAUSE}(?:{_HENCEFORTH}|{_HERE}),? {_LEAD}(?:we )?{_ORDER}"
    rf"|^{_LEAD}(?:we )?{_ORDER}.* (?:from now on|going forward)\b"
    rf"|^{_LEAD}(?:we (?:{_DONT} )?|{_DONT} ){_TEAM_PRACTICE}.* {_HERE}"
    rf"|^{_LEAD}(?:whenever|every time|each time|any ?time) you {_PRACTICE}[^,]*, {_LEAD}{_ORDER}"
    rf"|^{_LEAD}(?:we|you) should (?:use|be using|prefer) .* (?:wherever|whenever) (?:we can|you can|possible)"
)
_WIDE = pattern(rf"{_HERE}|from now on")
_UNSURE_OR_PASSING = pattern(
    r"\?|\b(?:maybe|perhaps|might|could|would|wonder\w*|i (?:think|guess|thought|assume|believe)|not sure"
    r"|for now|right now|currently|at the moment|so far|today|yet|once)\b"
)
# It leans on what was said before.
_POINTS_BACK = pattern(
    rf"\b(?:this|these|those|here|above|below)\b|\b{_PRACTICE} (?:it|that|them|so|both)\b|^{_LEAD}(?:if|when|it|that)\b"
)


def rules_said_in(request: str) -> list[str]:
    """Each is a sentence as it was typed."""
    if len(request) > _TYPED_CHARS or _DOCUMENT.search(request) or has_an_error(request):
        return []
    return list(filter(_is_a_rule, typed_sentences(request)))


def typed_sentences(request: str) -> list[str]:
    return list(dict.fromkeys(each for line in _typed_lines(request) for each in _BETWEEN_SENTENCES.split(line)))


def _typed_lines(request: str) -> Iterator[str]:
    """Up to where someone else's words begin."""
    for line in "\n".join(request.split("```")[::2]).splitlines():
        if _OTHERS_WORDS.search(line.lower()):
            return
        if line.strip() and not _NOT_PROSE.search(line.rstrip()):
            yield _ITEM.sub("", " ".join(line.split()))


def _is_a_rule(sentence: str) -> bool:
    if len(sentence) > _MOST_CHARS or len(sentence.split()) < _LEAST_WORDS or sentence.endswith(":"):
        return False
    said = _QUOTATION.sub("_", sentence.lower().replace("’", "'"))
    if not _RULE.search(said) or _UNSURE_OR_PASSING.search(said):
        return False
    return not _POINTS_BACK.search(_WIDE.sub("", said))
