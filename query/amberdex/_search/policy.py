"""Ranking's third step: the rules that hold whatever the scores say. `rerank` may still reorder the best hits."""

from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array, distinct, starts_of_runs
from amberdex._core.format.postings import Mark
from amberdex._core.format.vocabulary import KINDS, UNDATED, Trait
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.sentences import GIVES_A_CAUSE
from amberdex._request import CONFIDENCES, Request
from amberdex._search.confidence import Confidence
from amberdex._search.parse.query import Query
from amberdex._search.retrieve.candidates import MESSAGE, Candidates, Wording
from amberdex._search.score.signals import Signals
from amberdex._search.score.total import Score
from amberdex._search.weights import WEIGHTS

# Scores are compared to six places.
LEAST_STEP = 2e-6
_CODE = KINDS.index("code")
_TALK_BEFORE_A_RULE = 2
_LEAST_SHARE_OF_A_CAUSE = 0.5

# A candidate's negated score and time, its wording's position, and its row.
Placed = tuple[float, int, int, int]


class Judged(NamedTuple):
    """The candidates of one wording, with the outcome of each step."""

    wording: Wording
    found: Candidates
    signals: Signals
    score: Score
    confidence: Confidence
    # The rows whose document rules out a subject that the query names.
    ruling_out: set[int]
    # The rows that took the place of their request.
    answering: set[int]
    # The rows of memories, each with the messages that it comes before.
    passed: dict[int, set[int]]


@dataclass(slots=True)
class Ranked:
    """A row of `judged`, with its place in the answer."""

    score: float
    chunk: int
    document: int
    judged: Judged
    row: int
    is_source_file: bool
    rerank: float | None = None
    # If it is there only as the successor of this document, whose row it has.
    succeeds: int | None = None

    @property
    def rules_out(self) -> bool:
        return self.row in self.judged.ruling_out and self.succeeds is None


def newer_first(score: Array, signals: Signals, found: Candidates) -> Array:
    """Dated texts that match every word about equally well take their scores in order of time."""
    complete = ((signals.coverage > WEIGHTS.complete) & (found.updated_at != UNDATED)).nonzero()[0]
    if len(complete) < 2:
        return score
    bm25 = found.bm25[complete]
    equals = complete[bm25 >= WEIGHTS.equal_words * bm25.max()]
    # Being new makes up neither for a demotion nor for lacking the phrase.
    best = equals[score[equals].argmax()]
    equals = equals[(signals.prior[equals] == signals.prior[best]) & (found.phrase[equals] == found.phrase[best])]
    # Messages may share one time, their session's. Of two in a thread, the later is the newer.
    later = np.where(found.kind[equals] == MESSAGE, found.document[equals], 0)
    reordered = score.copy()
    in_time = np.lexsort((score[equals], later, found.updated_at[equals]))
    reordered[equals[in_time]] = np.sort(score[equals]) + LEAST_STEP * (later[in_time] > 0).cumsum()
    return reordered


def answers_first(score: Array, level: Array, found: Candidates, corpus: Corpus) -> set[int]:
    """The best reply to a matching question or paste takes its score and confidence. Changes both arrays."""
    turn, is_answer = corpus.contexts.of_document.take(found.document), corpus.is_answer.take(found.document)
    asks = corpus.layout.asks.take(found.document)
    answering = set()
    for asked in distinct(turn[asks & (level > 0)]).tolist():
        requests, replies = ((turn == asked) & mask for mask in (asks, is_answer))
        if replies.any():
            reply = int(np.where(replies, score, -1).argmax())
            if score[reply] < score[requests].max():
                answering.add(reply)
            score[reply] = score[requests | replies].max()
            level[reply] = max(level[reply], level[requests].max())
            score[requests] *= WEIGHTS.answered
    return answering


def cause_first(score: Array, level: Array, found: Candidates, corpus: Corpus) -> None:
    """The best reply that gives a cause passes the requests that only have the words. Changes both arrays."""
    is_request, is_answer = (mask.take(found.document) for mask in (corpus.with_role("user"), corpus.is_answer))
    rows = ((is_request | is_answer) & (level > 0) & (score >= _LEAST_SHARE_OF_A_CAUSE * score.max())).nonzero()[0]
    rows = rows[(-score[rows]).argsort(kind="stable")][: WEIGHTS.fewest_documents].tolist()
    passed: list[int] = []
    for row, text in zip(rows, corpus.texts(found.chunk[rows].tolist()), strict=True):
        if not GIVES_A_CAUSE.search(text.lower()):
            if is_request[row]:
                passed.append(row)
        elif is_answer[row]:
            score[passed] *= (score[row] - LEAST_STEP) / (score[passed].max(initial=0) or 1)
            level[passed] = 1
            return


def written_rule_early(score: Array, level: Array, found: Candidates) -> None:
    """What a project has written down is said once, and its talk many times. The best such text gets an early place."""
    is_written, is_talk = (found.kind < _CODE) & (level > 0), (found.kind == MESSAGE) & (level > 0)
    if not is_written.any():
        return
    best = int(np.where(is_written, score, -1).argmax())
    above = is_talk & (score > score[best])
    firsts = starts_of_runs(found.document[above])
    if len(firsts) > _TALK_BEFORE_A_RULE and score[best] >= WEIGHTS.written_rule * score.max():
        score[best] = np.sort(np.maximum.reduceat(score[above], firsts))[-_TALK_BEFORE_A_RULE - 1] + LEAST_STEP


def rows_ruling_out(query: Query, found: Candidates, corpus: Corpus) -> set[int]:
    rows = (np.bitwise_or.reduce(found.marks, axis=0) & Mark.EXCLUDES).nonzero()[0].tolist()
    documents = corpus.documents(found.document[rows].tolist()) if rows else []
    return {row for row, document in zip(rows, documents, strict=True) if any(map(query.names, document.excludes))}


def ruling_out_last(score: Array, rows: list[int], found: Candidates, confidence: Confidence) -> Array:
    """A text that rules a subject out ranks below every confident one that uses the subject."""
    subject_terms = np.bitwise_or.reduce(found.marks[:, rows], axis=1) & Mark.EXCLUDES != 0
    uses_subject = (found.marks[subject_terms] != 0).any(axis=0) & (confidence.level > 0)
    uses_subject[rows] = False
    lowered = score.copy()
    if uses_subject.any():
        lowered[rows] *= min(1, WEIGHTS.behind * score[uses_subject].min() / (score[rows].max() or 1))
    return lowered


def confident_in_order(wordings: list[Judged], request: Request) -> list[Placed]:
    """The best first."""
    least = CONFIDENCES.index(request.min_confidence)
    found: list[Placed] = []
    least_exact = np.inf  # guesses come last among the wordings, and rank below every text with the words as typed
    for position, judged in enumerate(wordings):
        rows = (judged.confidence.level >= least).nonzero()[0]
        score = judged.score.total.take(rows)
        if len(wordings) > 1:  # each wording's best scores alike, so the surer wording must lead
            sureness = np.clip(1 + judged.confidence.support.max(), *WEIGHTS.sureness)
            score = score * (WEIGHTS.behind if position else 1) * sureness
        if judged.wording.replaced and len(score):
            score = score * (WEIGHTS.lone_guess if len(judged.wording.query.words) == 1 else WEIGHTS.behind)
            score *= WEIGHTS.behind ** sum(bool(likelier.wording.replaced) for likelier in wordings[:position])
            score *= min(1, WEIGHTS.behind * least_exact / (score.max() or 1))
        elif len(wordings) > 1:
            as_typed = judged.found.marks[[concept.whole for concept in judged.wording.query.concepts]].all(axis=0)
            least_exact = score[as_typed.take(rows)].min(initial=least_exact)
        times = judged.found.updated_at.take(rows)
        found += zip((-score.round(6)).tolist(), (-times).tolist(), repeat(position), rows.tolist())
    return sorted(found)


def spread(
    in_order: list[Placed], wordings: list[Judged], corpus: Corpus, request: Request, wanted: int
) -> tuple[list[Ranked], int]:
    """One hit a document or conversation, with a source file's further hits discounted; and how many documents."""
    firsts: list[Ranked] = []
    repeats: list[Ranked] = []
    taken: dict[int, list[int]] = {}
    columns = [_columns(judged.found, corpus, request) for judged in wordings]
    stance, demoted = request.stance, WEIGHTS.demoted
    for negated_score, _, position, row in in_order:
        judged, (chunk, document, unit, is_source_file) = wordings[position], columns[position][row]
        if stance != "any" and (row in judged.ruling_out) != (stance == "excludes"):
            continue
        if (earlier := taken.get(unit)) is None:
            firsts.append(Ranked(-negated_score, chunk, document, judged, row, is_source_file))
            taken[unit] = [chunk]
        elif is_source_file and len(earlier) < wanted and chunk not in earlier:
            repeats.append(Ranked(-negated_score * demoted ** len(earlier), chunk, document, judged, row, True))
            earlier.append(chunk)
        if len(firsts) >= wanted:
            break
    if len(firsts) > 1:  # however far one file leads, the runner-up comes before its second hit
        for entry in repeats:
            entry.score = min(entry.score, firsts[1].score)
    return sorted(firsts + repeats, key=attrgetter("score"), reverse=True), len(firsts)


def _columns(found: Candidates, corpus: Corpus, request: Request) -> list[tuple[int, int, int, bool]]:
    """Each row's chunk, document and unit, and whether it is a source file's."""
    units, is_file = units_of(found.document, corpus, request), found.traits & Trait.SOURCE_FILE != 0
    return list(zip(found.chunk.tolist(), found.document.tolist(), units.tolist(), is_file.tolist(), strict=True))


def units_of(documents: Array, corpus: Corpus, request: Request) -> Array:
    """What gives one hit: a document, or with `group` its conversation."""
    return corpus.layout.conversation.take(documents) if request.group == "session" else documents
