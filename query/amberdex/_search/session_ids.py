"""Sessions by their id, or by its start."""

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.store.corpus import Corpus

LEAST_PREFIX = 6
_MOST_NAMED = 5


def sessions_named(corpus: Corpus, text: str) -> list[str]:
    """The visible session with this id, or else all those whose id starts with it, in order."""
    if len(corpus.lookup("session", [text])):
        return [text]
    return corpus.values_starting("session", text) if len(text) >= LEAST_PREFIX else []


def at_most_one_session(corpus: Corpus, text: str) -> list[str]:
    named = sessions_named(corpus, text)
    if len(named) > 1:
        listed = choices(map(quoted, named), _MOST_NAMED)
        raise InvalidRequest(f"session {quoted(text)} is the start of several ids: {listed}. Give more of the id.")
    return named
