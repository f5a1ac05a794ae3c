"""`memories`: the memories and the rules that were only said, newest first, with whose each is and whether it holds."""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.vocabulary import GLOBAL_SCOPE, KINDS, Trait, to_iso
from amberdex._core.store.corpus import Corpus
from amberdex._links.cited import Cited, cited_by, fault_of
from amberdex._links.overtaken import outdated_word
from amberdex._links.said_rules import said_rules, standing_said_rules
from amberdex._operations.brief import written_rules
from amberdex._operations.context import Context
from amberdex._operations.get import read
from amberdex._operations.places import Place
from amberdex._results import Citation, Memories, Memory
from amberdex._search.show.hits import describe
from amberdex._search.successors import successor_ids

_TEXT_CHARS = 600
# As paths in the data folder start.
_PERSONAL = "memories/"


class _Listed(NamedTuple):
    document: int
    is_superseded: bool
    overtaken: str | None
    # The sentence, if it is a rule in a message.
    said: str | None = None


def memories(context: Context) -> Memories:
    request, corpus = context.request, context.corpus()
    every = [*_saved(corpus), *_said(corpus)] if corpus.segments else []
    every.sort(key=lambda each: -corpus.layout.updated_at.item(each.document))
    outdated = [each for each in every if each.is_superseded or each.overtaken]
    listed, end = outdated if request.outdated else every, request.offset + request.limit
    return Memories(
        scopes=context.visible.scopes,
        build_id=context.snapshot.manifest.build_id,
        warnings=[],
        total=len(every),
        outdated=len(outdated),
        next_offset=end if len(listed) > end else None,
        memories=[_described(context, each) for each in listed[request.offset : end]],
    )


def _saved(corpus: Corpus) -> list[_Listed]:
    layout, citing = corpus.layout, set(corpus.layout.citing.tolist())
    return [
        _Listed(n, bool(layout.traits.item(n) & Trait.SUPERSEDED), fault_of(corpus, n) if n in citing else None)
        for n in (layout.kind == KINDS.index("memory")).nonzero()[0].tolist()
    ]


def _said(corpus: Corpus) -> list[_Listed]:
    every = np.ones(corpus.document_count, np.bool_)
    standing = set(standing_said_rules(corpus, every, written_rules(corpus, every)))
    return [
        _Listed(rule.document, rule not in standing, outdated_word(corpus, *rule), rule.text)
        for rule in said_rules(corpus, every)
    ]


def _described(context: Context, listed: _Listed) -> Memory:
    corpus = context.corpus()
    place = Place(corpus, listed.document)
    excerpt = read(place, _TEXT_CHARS)
    later = successor_ids(corpus, listed.document)
    return Memory(
        **describe(place.segment, place.row),
        start_line=place.row.line,
        end_line=None,
        updated_local=context.request.zone.shown(to_iso(place.row.updated_at)),
        overtaken=listed.overtaken,
        origin="said" if listed.said else _origin(place),
        text=listed.said or excerpt.text.strip(),
        truncated=not listed.said and excerpt.truncated,
        superseded=listed.is_superseded and (bool(later) or place.row.status != "Deprecated"),
        superseded_by=later,
        cites=[_citation(place, cited) for cited in cited_by(corpus, listed.document)],
    )


def _origin(place: Place) -> str:
    """A record in a store, and a file in an agent's own folder, are another tool's."""
    if place.segment.scope == GLOBAL_SCOPE:
        return "global"
    if not place.row.verbatim:
        return "tool"
    if not place.corpus.layout.is_private[place.document]:
        return "shared"
    return "personal" if (place.row.path or "").startswith(_PERSONAL) else "tool"


def _citation(memory: Place, cited: Cited) -> Citation:
    file = None if cited.file is None else Place(memory.corpus, cited.file)
    return Citation(
        path=cited.path,
        id=file.row.id if file else None,
        scope=(file or memory).segment.scope,
        start_line=cited.span[0] if cited.span else None,
        end_line=cited.span[1] if cited.span else None,
        has_changed=cited.has_changed,
        is_gone=cited.is_gone,
    )
