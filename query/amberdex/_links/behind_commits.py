"""The turns behind the commits that a query describes. A commit's subject is seldom in its conversation's words."""

import math

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.line_marks import unpacked
from amberdex._core.format.postings import LABEL
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import Analyzer
from amberdex._search.parse.query import Query
from amberdex._search.retrieve.candidates import MESSAGE, Lead, Wording

_COMMIT = KINDS.index("commit")
_LEAST_LIKENESS = 0.5
_MOST_COMMITS = 4
_MOST_FILES = 32
_MOST_TURNS = 32
_HOUR = 3_600_000
_ID_CHARS = 7


def turns_behind(wording: Wording, corpus: Corpus, allowed: Array | None, analyzer: Analyzer) -> dict[int, Lead]:
    """One message of each turn, and its commit. A visible commit counts even if the filters keep it from the hits."""
    leads: dict[int, Lead] = {}
    for likeness, number, commit in _commits_described(wording, corpus, analyzer):
        request = _author_of(commit, corpus.entry_of(number).scope, corpus)
        if request is not None and (chunk := _best_passage(request, wording, corpus, allowed)) is not None:
            # The commit gains as much, so it keeps its place before the turn.
            leads[number] = Lead(likeness, "has a like subject", is_sure=False)
            lead = Lead(likeness, f"led to commit {commit.id[:_ID_CHARS]}", is_sure=True, chunk=chunk)
            leads.setdefault(corpus.layout.chunk_document.item(chunk), lead)
    return leads


def _commits_described(wording: Wording, corpus: Corpus, analyzer: Analyzer) -> list[tuple[float, int, DocumentRow]]:
    """The likest first: the share of the query that its subject has, times the share of the subject in the query."""
    query, matches = wording.query, wording.matches
    commits = (corpus.layout.kind == _COMMIT).nonzero()[0]
    if query.is_long or not len(commits):
        return []
    words = [concept.whole for concept in query.concepts]
    rarities = np.array([math.log(1 + corpus.chunk_count / (matches.frequencies[word] + 1)) for word in words])
    firsts = corpus.layout.first_chunk[commits]
    shares = rarities @ (matches.facts(firsts)[words] & LABEL != 0) / rarities.sum()
    # Of those with all its words, the shortest are likeliest to have no others.
    best = np.lexsort((corpus.layout.chunk_length[firsts], -shares.round(6)))[:_MOST_COMMITS]
    best = best[shares[best] >= _LEAST_LIKENESS]
    numbers, described = commits[best].tolist(), []
    for share, number, row in zip(shares[best].tolist(), numbers, corpus.documents(numbers), strict=True):
        subject = Query(row.title or "", analyzer, [])
        in_query = [subject.terms[concept.whole] in query.terms for concept in subject.concepts]
        if (likeness := share * sum(in_query) / max(len(in_query), 1)) >= _LEAST_LIKENESS:
            described.append((likeness, number, row))
    return sorted(described, key=lambda each: -each[0])


def _author_of(commit: DocumentRow, scope: str, corpus: Corpus) -> int | None:
    """The earlier request that wrote most of its lines, or else the last to edit one of its files within the hour."""
    if commit.updated_at is None:
        return None
    layout = corpus.layout
    paths = sorted(commit.edits, key=lambda path: -len(commit.edits[path]))[:_MOST_FILES]
    written = {path: unpacked(commit.edits[path]) for path in paths}
    found = corpus.lookup("edits", paths, scope)
    # A commit's time has whole seconds.
    found = found[(layout.kind[found] == MESSAGE) & (layout.updated_at[found] // 1000 <= commit.updated_at // 1000)]
    newest: list[int] = found[np.lexsort((-found, -layout.updated_at[found]))][:_MOST_TURNS].tolist()
    shared = {
        number: sum(len(marks & unpacked(row.edits.get(path, ""))) for path, marks in written.items())
        for number, row in zip(newest, corpus.documents(newest), strict=True)
    }
    best = max(shared, key=shared.__getitem__, default=None)
    if best is None or not (shared[best] or layout.updated_at[best] > commit.updated_at - _HOUR):
        return None
    return best


def _best_passage(request: int, wording: Wording, corpus: Corpus, allowed: Array | None) -> int | None:
    """Of the request and its replies, the chunk with the best of the words, or else the start of the last one."""
    layout, contexts = corpus.layout, corpus.contexts
    stop = contexts.first_document[contexts.of_document[request] + 1]
    chunks = np.arange(layout.first_chunk[request], layout.first_chunk[stop])
    documents = layout.chunk_document[chunks]
    is_eligible = (corpus.is_answer[documents] | (documents == request)) & (allowed is None or allowed[chunks])
    chunks, documents = chunks[is_eligible], documents[is_eligible]
    return int(chunks[np.lexsort((-documents, -wording.matches.bm25[chunks]))[0]]) if len(chunks) else None
