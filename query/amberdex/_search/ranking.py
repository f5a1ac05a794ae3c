"""Candidates → fused → judged → spread: the ordered chunks for a request, not yet rendered."""

from dataclasses import dataclass, replace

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
    """The best `wanted` or more. Where a few documents fill the candidates, it looks deeper."""
    depth = max(WEIGHTS.depth, wanted + wanted // 2)
    while True:
        scored = [s for probe in probes if (s := _score(probe, segments, masks, request, calibration, depth))]
        ranked, passing = _spread(scored, segments, request, wanted)
        documents = len({(entry.segment, entry.document) for entry in ranked})
        is_crowded = passing >= depth // 2 and any(part.has_more for part in scored)
        if documents >= wanted or not is_crowded or depth >= _MAX_DEPTH:
            return ranked
        depth *= 4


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


def _spread(scored: list[Scored], segments: list[Segment], request: Request, wanted: int) -> tuple[list[Ranked], int]:
    """One hit a document or conversation, and a source file's further hits discounted. Also how many passed."""
    least = CONFIDENCES.index(request.min_confidence)
    entries: list[tuple[float, int, int, int, int, int, int, int]] = []
    for number, part in enumerate(scored):
        found, score = part.found, part.signals["score"]
        if len(scored) > 1:  # each wording's best scores alike, so the surer wording must lead
            score = score * (WEIGHTS.variant if number else 1) * np.clip(1 + part.signals["support"].max(), 0.1, 1.5)
        rows = (part.signals["confidence"] >= least).nonzero()[0]
        columns = (-score[rows].round(6), -found.updated_at[rows], found.segment[rows], found.chunk[rows])
        others = (np.full(len(rows), number), rows, found.document[rows], found.traits[rows])
        entries += zip(*(column.tolist() for column in (*columns, *others)), strict=True)
    entries.sort()

    ranked: list[Ranked] = []
    repeats: list[Ranked] = []
    taken: dict[tuple[int, int], list[int]] = {}
    for negative, _, segment, chunk, number, row, document, traits in entries:
        if request.stance != "any" and (row in scored[number].excluding) != (request.stance == "excludes"):
            continue
        unit = int(segments[segment].layout.conversation[document]) if request.group == "session" else document
        earlier = taken.setdefault((segment, unit), [])
        if not earlier:
            ranked.append(Ranked(-negative, segment, chunk, document, scored[number], row))
        elif traits & Trait.SOURCE_FILE and chunk not in earlier:
            discounted = -negative * WEIGHTS.repeat ** len(earlier)
            repeats.append(Ranked(discounted, segment, chunk, document, scored[number], row))
        else:
            continue
        earlier.append(chunk)
        if len(ranked) >= max(wanted, 2):
            break
    if len(ranked) > 1:  # however far one file leads, the runner-up comes before its second hit
        repeats = [replace(r, score=ranked[1].score) if r.score > ranked[1].score else r for r in repeats]
    return sorted(ranked + repeats, key=lambda entry: -entry.score), len(entries)
