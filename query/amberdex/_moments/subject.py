"""What a prompt is about. Agents also send the hook prompts that nobody typed, which are about nothing."""

import re
from typing import Literal

from amberdex._core.text.asking import has_an_error, is_a_question
from amberdex._core.text.go_aheads import is_a_go_ahead
from amberdex._moments.routine import telling_words

_NOTIFICATIONS = (
    "<task-notification",
    "<cross-session-message",
    "<agent-message",
    "<teammate-message",
    "<<autonomous-loop",
    "<command-",
    "<local-command-",
    "<bash-",
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "Another Claude session sent a message",
    "This session is being continued",
)
_PREAMBLE = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s+|\Z)")
# "Yes", "next" and "done" answer the agent, even where a function has that name.
_ONE_PLAIN_WORD = re.compile(r"[A-Za-z]?[a-z]*[.!]*")
# A command's text with fewer words and fewer characters is a setting, as in `/deploy staging`.
_LEAST_WORDS = 3
_LEAST_CHARS = 16
_VERBS = (
    "add|address|change|check|clean|commit|continue|create|debug|delete|file|fix|go|implement|look|make|mark|mention"
    "|merge|move|open|push|rebase|refactor|remove|rename|replace|resolve|review|run|take|try|update|use|verify|write"
)
# How a sentence starts that asks for work, or gives a rule.
_ORDER = re.compile(
    r"(?:^|[.!?:,]\s+|\n)\W*(?:(?:ok|okay|yes|yeah|now|and|also|then|so|just|actually|please)\W+)*"
    r"(?:(?:can|could|would|will) you|(?:can|could|shall) we|should (?:it|we (?:also|add))|please|you can"
    rf"|(?:we|i|you) (?:need|want|should)|i(?:['’]d| would) like|(?:{_VERBS}|(?:do|have)(?! (?:we|i|you)\b)) )"
    r"|\blet['’]?s\b|(?<!\S)/[\w:-]+(?!\S)",
    re.IGNORECASE,
)
# It is about what the agent has just done or said.
_POINTS_BACK = re.compile(
    r"^\W*(?:but|so|and|also|now|yes|no(?=,)|i meant?|more|ah|oh|hm+)\b|\bthis\b(?! (?:project|repo|codebase))"
    r"|\b(?:your|these|those|above|here(?!\?)|(?:did|do|have)n['’]?t you)\b",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r'"[^"\n]*"|`[^`\n]*`')
_SYMPTOM = re.compile(
    r"n['’]t\b|\b(?:not|no|never|cannot|unable|fail\w*|error|warn\w*|says|keeps|hangs?|crash\w*|broken|missing|wrong)\b",
    re.IGNORECASE,
)
_QUESTION_CHARS = 200
_LEAST_IN_A_QUESTION = 2
_LEAST_IN_A_SYMPTOM = 7

# A question asks for what is known, a task for work, and anything else is a remark. A symptom asks for its cause.
Kind = Literal["question", "task", "remark"]


def query_of(prompt: str) -> str:
    """Empty if there is nothing to search for."""
    start = 0
    while preamble := _PREAMBLE.match(prompt, start):
        start = preamble.end()
    text = prompt[start:].strip()
    if text.startswith(_NOTIFICATIONS):
        return ""
    if command := _SLASH_COMMAND.match(text):
        text = text[command.end() :]
        if len(text.split()) < _LEAST_WORDS and len(text) < _LEAST_CHARS:
            return ""
    if _ONE_PLAIN_WORD.fullmatch(text):
        return ""
    return text if telling_words(text) and not is_a_go_ahead(text) else ""


def kind_of(query: str) -> Kind:
    own_words = _QUOTATION.sub("_", query)
    if len(query) > _QUESTION_CHARS or _ORDER.search(own_words) or _POINTS_BACK.search(own_words):
        return "remark" if has_an_error(query) else "task"
    is_asked = is_a_question(query) or has_an_error(query) or _SYMPTOM.search(query)
    is_telling = len(telling_words(query)) >= _LEAST_IN_A_QUESTION
    return "question" if is_telling and (is_asked or len(query.split()) >= _LEAST_IN_A_SYMPTOM) else "remark"
