"""When a conversation starts: the brief."""

from amberdex._moments.loaded import Loaded
from amberdex._moments.markers import key_of
from amberdex._moments.occasion import Occasion
from amberdex._moments.text import exact, framed
from amberdex._render.brief import NOTICE, brief_lines, fitted
from amberdex._results import BriefEntry

MOST_CHARS = 1500
# What the agent already has is left out here, so more is asked for than there is room for.
_ASKED_CHARS = 20_000
_KEY = key_of(NOTICE)


def recall(occasion: Occasion) -> str:
    event, told = occasion.event, occasion.told
    if _KEY in told.keys:  # as when it is resumed
        return ""
    sessions = [event.session] if event.session else []
    brief = occasion.index.brief(
        scopes=occasion.scopes, include_global=occasion.include_global, exclude_session=sessions, budget=_ASKED_CHARS
    )
    occasion.warn(brief.warnings)
    loaded = Loaded(event)
    new = [entry for entry in brief.entries if entry.path not in loaded and _key(entry) not in told.keys]
    new = [entry for entry in new if not (entry.type == "said" and loaded.states(entry.text))]
    chosen = fitted(new, lambda entries: len(_text(entries)) <= MOST_CHARS)
    return _text(chosen) if chosen else ""


def _text(entries: list[BriefEntry]) -> str:
    """Of a text that was cut, a prompt may still add the rest."""
    keys = [_key(entry) for entry in entries if not entry.truncated]
    return framed([_KEY, *keys], brief_lines(entries, exact), NOTICE)


def _key(entry: BriefEntry) -> str:
    return key_of(entry.text.replace("\r\n", "\n"))
