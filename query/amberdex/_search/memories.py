"""A live memory comes before the talk that it settles, and a superseded one after its successor."""

from dataclasses import replace

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.corpus import Corpus
from amberdex._search.policy import LEAST_STEP, Ranked
from amberdex._search.retrieve.candidates import MESSAGE, Candidates
from amberdex._search.score.signals import Signals
from amberdex._search.successors import successors
from amberdex._search.weights import WEIGHTS

_MEMORY = KINDS.index("memory")
# A longer one, such as an agent's instructions, is about many things.
_MOST_CHUNKS = 2
_LONGEST_SUCCESSION = 8


def before_their_talk(
    score: Array, level: Array, signals: Signals, found: Candidates, corpus: Corpus
) -> dict[int, set[int]]:
    """For each such memory's row, the messages that it comes before. Raises its score to that place.

    Talk gains from the talk around it, which a memory has none of. So they are compared by their own words and meaning.
    """
    if not (corpus.layout.has_messages and corpus.layout.has_memories):
        return {}
    is_talk = (found.kind == MESSAGE) & (level > 0)
    rows = ((found.kind == _MEMORY) & (found.traits & Trait.SUPERSEDED == 0) & (level > 0)).nonzero()[0]
    if not len(rows) or not is_talk.any():
        return {}
    match = signals.coverage if signals.meaning is None else signals.meaning
    if signals.meaning is not None and signals.words is not None:
        match = (signals.meaning + signals.coverage) / 2
    is_close = match >= WEIGHTS.same_subject * match[is_talk].max()
    # Where a message is a sure answer with every word, a like meaning is not enough.
    if (is_talk & (level > 1) & (signals.coverage > WEIGHTS.complete)).any():
        is_close &= (level > 1) | (signals.coverage >= WEIGHTS.same_subject)
    passed, raised = {}, []
    for row, memory in zip(rows.tolist(), corpus.documents(found.document[rows].tolist()), strict=True):
        number = found.document.item(row)
        if corpus.entry_of(number).archived:
            continue
        settled = np.isin(found.document, corpus.lookup("session", [memory.session] if memory.session else []))
        if len(corpus.chunks_of(number)) <= _MOST_CHUNKS and is_close[row]:
            settled = is_talk
        if (settled := settled & is_talk).any():
            passed[row] = set(found.document[settled].tolist())
            raised.append((score[row], row, score[settled].max()))
    for step, (own, row, best) in enumerate(sorted(raised), 1):
        score[row] = max(own, best + step * LEAST_STEP)
    return passed


def in_their_places(ranked: list[Ranked], corpus: Corpus, allowed: Array | None) -> list[Ranked]:
    """The last word, after a reranker's too. `allowed` is a mask of the chunks that the filters leave."""
    if corpus.layout.has_memories:
        ranked = _before_those_passed(ranked)
    return _successors_first(ranked, corpus, allowed) if corpus.layout.may_have_successors else ranked


def _before_those_passed(ranked: list[Ranked]) -> list[Ranked]:
    ordered: list[Ranked] = []
    for entry in ranked:
        passed = entry.judged.passed.get(entry.row)
        places = (place for place, other in enumerate(ordered) if other.document in passed) if passed else iter(())
        place = next(places, len(ordered))
        entry.score = ordered[place].score if place < len(ordered) else entry.score
        ordered.insert(place, entry)
    return ordered


def _successors_first(ranked: list[Ranked], corpus: Corpus, allowed: Array | None) -> list[Ranked]:
    """A successor is brought along if it matches worse, or not at all."""
    layout, ordered = corpus.layout, []
    by_document, seen = {entry.document: entry for entry in reversed(ranked)}, set()

    def add(entry: Ranked, depth: int) -> None:
        seen.add(entry.document)
        is_marked = layout.traits.item(entry.document) & Trait.SUPERSEDED
        for successor in successors(corpus, entry.document) if is_marked and depth < _LONGEST_SUCCESSION else ():
            chunk = layout.first_chunk.item(successor)
            if successor not in seen and (allowed is None or allowed[chunk]):
                brought = replace(entry, document=successor, chunk=chunk, succeeds=entry.document)
                add(replace(by_document.get(successor, brought), score=entry.score), depth + 1)
        ordered.append(entry)

    for entry in ranked:
        if entry.is_source_file:
            ordered.append(entry)
        elif entry.document not in seen:
            add(entry, 0)
    return ordered
