"""At a prompt: the answer, if it has a subject and the index has one."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from amberdex._core.format.vocabulary import to_iso
from amberdex._core.text.gists import reports_a_chore
from amberdex._index import Index
from amberdex._moments import said
from amberdex._moments.hit_text import MOST_CHARS, Recalled, recalled_text
from amberdex._moments.loaded import Loaded
from amberdex._moments.markers import key_of, keys_in
from amberdex._moments.occasion import Occasion
from amberdex._moments.routine import telling_words
from amberdex._moments.subject import Kind, kind_of, query_of
from amberdex._needs import Needs
from amberdex._request import MAX_QUERY_CHARS
from amberdex._results import Response
from amberdex._search.show.passage import HitInLines, Passage

# Hits that were added before keep their places, or every prompt on one subject would bring worse ones.
_MOST_HITS = {"question": 6, "task": 2, "remark": 3}
_HITS_READ = 10
_MOST_CONVERSATIONS = 2
_STEM_CHARS = 5
_MOST_OF_THE_WORDS = 0.75
# Fewer words, as in "run the verify script", are of work that is done again and again.
_LEAST_IN_A_TASK = 3
_GO_AHEAD_WORDS = 6
_GO_AHEAD_CHARS = 40


def recall(occasion: Occasion) -> str:
    if not (query := query_of(occasion.event.prompt)[:MAX_QUERY_CHARS]):
        return ""
    kind, loaded = kind_of(query), Loaded(occasion.event)

    def looked_at(hits: list[HitInLines]) -> list[HitInLines]:
        return hits if _may_be_a_go_ahead(query, kind, hits) else _chosen(hits, query, kind, loaded)

    hits, scopes = _search(occasion, query, looked_at)
    if _may_be_a_go_ahead(query, kind, hits) and _was_a_whole_prompt(query, hits):
        return ""
    hits = _chosen(hits, query, kind, loaded)
    rules, new = said.at_a_prompt(occasion, query), dict[str, Recalled]()
    told = occasion.told.keys | keys_in(rules)
    is_answered = False
    for hit in hits:
        if is_answered and hit.confidence != "strong":
            continue
        found = _with_text(occasion.index, hit, is_best=hit is hits[0])
        is_answered |= hit.confidence == "strong" and (hit.kind == "memory" or found.key in told)
        for recalled in filter(None, (found, _outcome_of(hit) if hit is hits[0] or kind != "question" else None)):
            if recalled.key not in told:
                new.setdefault(recalled.key, recalled)
    return rules + recalled_text(list(new.values()), names_scope=len(scopes) > 1, most=MOST_CHARS - len(rules))


def _chosen(hits: list[HitInLines], query: str, kind: Kind, loaded: Loaded) -> list[HitInLines]:
    """It looks at nothing that a hit's turn adds, so only these hits' turns need be read."""
    if hits and hits[0].path in loaded and hits[0].confidence == "strong":  # the agent has the answer
        hits = [hit for hit in hits if hit.kind == "memory"]
    hits = [hit for hit in hits if hit.path not in loaded and _is_worth_adding(hit, query, kind)][: _MOST_HITS[kind]]
    talks = list(dict.fromkeys(hit.session for hit in hits if hit.session))[:_MOST_CONVERSATIONS]
    return [hit for hit in hits if hit.confidence == "strong" or hit.kind == "memory" or hit.session in talks]


def _search(
    occasion: Occasion, query: str, with_turns: Callable[[list[HitInLines]], list[HitInLines]]
) -> tuple[list[HitInLines], list[str]]:
    """Of the current conversation, only what was compacted away."""
    session, compacted_at = occasion.event.session, occasion.told.compacted_at
    request: dict[str, object] = {
        "query": query,
        "scopes": occasion.scopes,
        "include_global": occasion.include_global,
        "limit": _HITS_READ,
    }

    def search(filters: dict[str, object], turns_of: Callable[[list[HitInLines]], list[HitInLines]]) -> Response:
        found = occasion.index._call("search", request | filters, passages=True, needs=Needs(turns_of))
        occasion.warn(found.warnings)
        return cast(Response, found)

    own: list[HitInLines] = []
    if session and compacted_at:
        earlier = search({"session": session, "until": to_iso(compacted_at)}, _first_strong)
        own = _first_strong(cast(list[HitInLines], earlier.hits))
    others = search(
        {"exclude_session": [session] if session else []},
        lambda hits: [hit for hit in with_turns([*own, *hits]) if hit in hits],
    )
    return own + cast(list[HitInLines], others.hits), others.scopes


def _first_strong(hits: list[HitInLines]) -> list[HitInLines]:
    return [hit for hit in hits if hit.confidence == "strong"][:2]


def _is_worth_adding(hit: HitInLines, query: str, kind: Kind) -> bool:
    if hit.confidence != "strong" and hit.kind == "memory":  # drafts seldom make one strong
        return _shared_words(hit, query) >= max(_MOST_OF_THE_WORDS * len(telling_words(query)), 2)
    if hit.confidence != "strong":  # an answer in talk seldom has all the question's words
        return kind == "question" and hit.kind == "message" and _shared_words(hit, query) > 0
    # Talk that is merely like a task is of other work. The files that the agent opens will lead to the right talk.
    return kind != "task" or hit.kind == "memory" or (hit.kind != "code" and _has_every_word(hit, query))


def _has_every_word(hit: HitInLines, query: str) -> bool:
    return _shared_words(hit, query) >= max(len(telling_words(query)), _LEAST_IN_A_TASK)


def _shared_words(hit: HitInLines, query: str) -> int:
    text = "\n".join(hit.passage.lines).casefold()
    return sum(word[:_STEM_CHARS] in text for word in telling_words(query))


def _may_be_a_go_ahead(query: str, kind: Kind, hits: list[HitInLines]) -> bool:
    """In any language: a few words that only prompts have."""
    if kind == "question" or len(query.split()) > _GO_AHEAD_WORDS or len(query) > _GO_AHEAD_CHARS:
        return False
    return not any(hit.role != "user" and _words(hit.snippet) & telling_words(query) for hit in hits)


def _was_a_whole_prompt(query: str, hits: list[HitInLines]) -> bool:
    """In the midst of a conversation, and so not its title."""
    prompts = ((hit.snippet if hit.role == "user" else hit.asked or "", hit.title or "") for hit in hits)
    return any(_words(query) == _words(prompt) != _words(title) for prompt, title in prompts)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _with_text(index: Index, hit: HitInLines, *, is_best: bool) -> Recalled:
    """A short memory or note is taken whole, however many chunks it has. Of code and talk, the passage is the unit."""
    passage, is_whole = hit.passage, False
    if hit.kind == "memory" or (hit.kind == "note" and is_best):
        document = index.get(hit.id, scopes=[hit.scope], max_chars=MOST_CHARS)
        lines = [line.removesuffix("\r") for line in document.text.rstrip().split("\n")]
        first = document.start_line if passage.is_in_file and document.start_line else 1
        row = passage.first + passage.row - first
        if is_whole := not document.truncated and 0 <= row < len(lines):
            passage = passage._replace(lines=lines, first=first, row=row)
    if not any(map(str.strip, passage.lines)):  # a record may have only properties
        passage = passage._replace(lines=[hit.snippet], row=0, column=0)
    return Recalled(hit, passage, is_whole, key_of("\n".join(passage.lines)))


def _outcome_of(hit: HitInLines) -> Recalled | None:
    """A request or an error is of little use without the reply that ended its turn."""
    if not (hit.outcome and hit.outcome_id and (hit.role == "user" or hit.id.endswith(":error"))):
        return None
    if reports_a_chore(hit.outcome):
        return None
    reply = replace(hit, id=hit.outcome_id, role="assistant", stance=None, correction=None, asked=None)
    return Recalled(reply, Passage([hit.outcome], 1, 0, 0, False, None), False, key_of(hit.outcome))
