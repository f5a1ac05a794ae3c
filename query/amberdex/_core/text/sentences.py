"""The sentences of a turn that may say why it changed something. The wording that is looked for is English."""

import re
from collections.abc import Iterator

GIVES_A_CAUSE = re.compile(
    r"\b(?:because|since|so that|instead|otherwise|due to|causes?|avoid|the (?:problem|issue|reason|bug))\b"
)
_STATES_A_WISH = re.compile(
    r"\b(?:should|must|never|always|only|don['’]?t|do not|we (?:want|need)|i (?:want|prefer))\b"
)
_STATES_A_PURPOSE = re.compile(r"\b(?:so (?:it|the|they|we|a|users)|prevents?|rather than|no longer|currently|now)\b")
_SAYS_NOTHING = re.compile(
    r"^(?:now|next|i see)\b|\b(?:let me|i['’]ll|i need to|want me to|would you like"
    r"|should i|tests? (?:now |still )?pass|lint(?:er|ing)?)\b"
)
# In the midst of a turn, this is about a slip that the agent then mended.
_A_SLIP = re.compile(r"\b(?:tests?|unused|imports?|compil\w+|build|i (?:should|added|can see))\b")
_FENCED = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"^[ \t>#]*(?:[-*+•]|\d+[.)])?[ \t]+|\*\*")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+")
_LEAST_WORDS = 7
_LEAST_IN_A_TITLE = 3
_MOST_CHARS = 260
_MOST_SENTENCES = 30
_OPENING_SENTENCES = 2


def gist(request: str) -> str:
    """Its first line of prose, which in a plan is the title."""
    lines = _prose(request)
    first = next(lines, "")
    is_whole = len(first.split()) >= _LEAST_IN_A_TITLE and not first.endswith(":")
    return (first if is_whole else f"{first} {next(lines, '')}".strip())[:_MOST_CHARS]


def reasons_among(request: str, replies: list[str], file_names: list[str]) -> list[tuple[float, str]]:
    """The likeliest, each with how much it reads like a reason."""
    worths: dict[str, float] = {}
    for text in (request, *reversed(replies)):
        sentences = sentences_of(text)
        for position, sentence in enumerate(part for part in sentences if len(part.split()) >= _LEAST_WORDS):
            said = sentence.lower()
            is_a_detour = text is not request and text is not replies[-1] and _A_SLIP.search(said)
            if text is request or not (is_a_detour or _SAYS_NOTHING.search(said) or said.endswith((":", "?"))):
                worth = 2.0 * bool(GIVES_A_CAUSE.search(said)) + bool(_STATES_A_PURPOSE.search(said))
                worth += (position < _OPENING_SENTENCES) + (text is request and bool(_STATES_A_WISH.search(said)))
                worths.setdefault(sentence[:_MOST_CHARS], worth)
    kept = sorted(worths, key=lambda sentence: -worths[sentence] - 2 * any(name in sentence for name in file_names))
    return [(worths[sentence], sentence) for sentence in kept[:_MOST_SENTENCES]]


def sentences_of(text: str) -> Iterator[str]:
    return (part for line in _prose(text) for part in _BETWEEN_SENTENCES.split(line))


def _prose(text: str) -> Iterator[str]:
    lines = (" ".join(_MARKUP.sub("", line).split()) for line in _FENCED.sub("", text).split("\n"))
    return (line for line in lines if any(map(str.isalpha, line)) and not line.startswith("|"))
