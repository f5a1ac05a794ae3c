"""Candidates → fused → judged → spread: the ordered chunks for a request, not yet rendered."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from amberdex._format.manifest import Calibration
from amberdex._format.tables import Mark, Trait
from amberdex._request import CONFIDENCES, Request
from amberdex._search.candidates import Candidates, Probe, gather
from amberdex._search.confidence import judge
from amberdex._search.evidence import evidence
from amberdex._search.fusion import Signals, blend, reciprocal_ranks
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Array, Segment

_MAX_DEPTH = 20_000
_FEWEST_DOCUMENTS = 11


@dataclass(slots=True)
class Scored:
    """The candidates of one probe, with their signals."""

    probe: Probe
    found: Candidates
    signals: Signals
    excluding: set[int]
    has_more: bool


@dataclass(slots=True)
class Ranked:
    score: float
    segment: int
    chunk: int
    document: int
    scored: Scored
    row: int
    rerank: float | None = None

    @property
    def excludes(self) -> bool:
        return self.row in self.scored.excluding


def rank(
    probes: list[Probe],
    segments: list[Segment],
    masks: list[Array | None],
    request: Request,
    calibration: Calibration,
    wanted: int,
) -> list[Ranked]:
    """The best `wanted` or more, in tiers. A deeper tier only adds to those before it, so pages join up."""
    ranked: list[Ranked] = []
    depth = WEIGHTS.depth
    while True:
        scored = [s for probe in probes if (s := _score(probe, segments, masks, request, calibration, depth))]
        if not scored:
            return ranked
        passing, entries = _in_order(scored, CONFIDENCES.index(request.min_confidence))
        capacity = depth * 2 // 3
        tier, documents = _spread(entries, scored, segments, request, max(wanted, _FEWEST_DOCUMENTS))
        is_last = depth >= _MAX_DEPTH or passing < depth // 2 or not any(part.has_more for part in scored)
        # Where a few documents fill the candidates, the tier says too little to count.
        if is_last or documents >= _FEWEST_DOCUMENTS:
            ranked = _extended(ranked, tier if is_last else tier[:capacity], segments, request)
        if is_last or len(ranked) >= wanted:
            return ranked
        depth *= 4


def _extended(ranked: list[Ranked], tier: list[Ranked], segments: list[Segment], request: Request) -> list[Ranked]:
    if not ranked:
        return tier

    def identity(entry: Ranked) -> tuple[int, ...]:
        unit = _unit(segments, request, entry.segment, entry.document)
        return (*unit, entry.chunk) if entry.scored.found.traits[entry.row] & Trait.SOURCE_FILE else unit

    seen = set(map(identity, ranked))
    added = [entry for entry in tier if identity(entry) not in seen]
    for entry in added:
        entry.score = min(entry.score, ranked[-1].score)
    return ranked + added


def _unit(segments: list[Segment], request: Request, segment: int, document: int) -> tuple[int, int]:
    """What gives one hit: a document, or with `group` its conversation."""
    return segment, int(segments[segment].layout.conversation[document]) if request.group == "session" else document


def _score(
    probe: Probe,
    segments: list[Segment],
    masks: list[Array | None],
    request: Request,
    calibration: Calibration,
    depth: int,
) -> Scored | None:
    parts = [gather(probe, number, segment, masks[number], depth) for number, segment in enumerate(segments)]
    found = Candidates.joined([candidates for candidates, _ in parts])
    if not len(found.chunk):
        return None
    matched = evidence(probe, found)
    if request.fusion == "rrf" and probe.by_words and probe.vector is not None:
        signals = reciprocal_ranks(probe, found)
    else:
        signals = blend(probe, found, matched, calibration)
    signals |= judge(probe, found, matched, signals["score"], calibration)
    signals |= {"bm25": found.bm25, "document_bm25": found.document_bm25, "coverage": matched.coverage}
    if probe.vector is not None:
        signals["cosine"] = found.cosine
    excluding = _excluding(probe, found, segments)
    if excluding:
        signals["score"] = _below_the_users(signals, found, list(excluding))
    return Scored(probe, found, signals, excluding, any(more for _, more in parts))


def _excluding(probe: Probe, found: Candidates, segments: list[Segment]) -> set[int]:
    """The rows whose document rules out a subject that the query names."""
    if not np.bitwise_or.reduce(found.marks, axis=None) & Mark.EXCLUDES:
        return set()
    rows = (np.bitwise_or.reduce(found.marks, axis=0) & Mark.EXCLUDES).nonzero()[0].tolist()
    return {
        row
        for row in rows
        if any(map(probe.query.names, segments[found.segment[row]].documents([found.document[row]])[0].excludes))
    }


def _below_the_users(signals: Signals, found: Candidates, rows: list[int]) -> Array:
    score = signals["score"].copy()
    subject = np.bitwise_or.reduce(found.marks[:, rows], axis=1) & Mark.EXCLUDES != 0
    users = (found.marks[subject] != 0).any(axis=0) & (signals["confidence"] > 0)
    users[rows] = False
    if users.any():
        score[rows] *= min(1, WEIGHTS.excludes * score[users].min() / (score[rows].max() or 1))
    return score


def _in_order(scored: list[Scored], least: int) -> tuple[int, Iterator[tuple[Any, ...]]]:
    """How many candidates are confident enough, and each one's score, probe, row, segment, chunk and document."""
    parts = []
    for number, part in enumerate(scored):
        found, score = part.found, part.signals["score"]
        if len(scored) > 1:  # each wording's best scores alike, so the surer wording must lead
            score = score * (WEIGHTS.variant if number else 1) * np.clip(1 + part.signals["support"].max(), 0.1, 1.5)
        rows = np.arange(len(score))
        numbers = np.array([rows * 0 + number, rows, found.segment, found.chunk, found.document, found.updated_at])
        parts.append((score.round(6), numbers, part.signals["confidence"] >= least))
    score, numbers, passes = parts[0] if len(parts) == 1 else (np.hstack(each) for each in zip(*parts, strict=True))
    order = np.lexsort((-numbers[-1], -score))
    order = order[passes[order]]
    return len(order), zip(score[order].tolist(), *numbers[:-1, order].tolist(), strict=True)


def _spread(
    entries: Iterator[tuple[Any, ...]], scored: list[Scored], segments: list[Segment], request: Request, wanted: int
) -> tuple[list[Ranked], int]:
    """One hit a document or conversation, with a source file's further hits discounted; and how many documents."""
    firsts: list[Ranked] = []
    repeats: list[Ranked] = []
    taken: dict[tuple[int, int], list[int]] = {}
    for score, number, row, segment, chunk, document in entries:
        part = scored[number]
        if request.stance != "any" and (row in part.excluding) != (request.stance == "excludes"):
            continue
        unit = _unit(segments, request, segment, document)
        earlier = taken.get(unit)
        if earlier is None:
            taken[unit] = [chunk]
            firsts.append(Ranked(score, segment, chunk, document, part, row))
            if len(firsts) >= wanted:
                break
        elif len(earlier) < wanted and chunk not in earlier and part.found.traits[row] & Trait.SOURCE_FILE:
            repeats.append(Ranked(score * WEIGHTS.repeat ** len(earlier), segment, chunk, document, part, row))
            earlier.append(chunk)
    if len(firsts) > 1:  # however far one file leads, the runner-up comes before its second hit
        for repeat in repeats:
            repeat.score = min(repeat.score, firsts[1].score)
    return sorted(firsts + repeats, key=attrgetter("score"), reverse=True), len(firsts)
