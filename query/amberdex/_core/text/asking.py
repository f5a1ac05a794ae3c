"""Whether a text asks for what is known, in English. A pasted error asks for its cause."""

import re

_QUESTION = re.compile(
    r"\s*(?:why|what|when|where|who|which|how|did|have|has|is|was|are|were|does|should|(?:do|can|must) (?:we|i))\b",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"\w(?:Error|Exception)\b|^Traceback \(|\b(?:[Ee]rror|ERROR|fatal|panic)(?: \w+|\[\w+\])?: ", re.MULTILINE
)


def is_a_question(text: str) -> bool:
    return text.rstrip().endswith("?") or bool(_QUESTION.match(text))


def has_an_error(text: str) -> bool:
    return bool(_ERROR.search(text))
