"""Retrieval metrics, as trec_eval defines them, with linear gain."""

import math
import statistics
from dataclasses import dataclass

from amberdex import Hit
from amberdex_pipeline.evaluate.cases import Case

DEPTH = 10
HIGHER_IS_BETTER = ("top1", "mrr", "recall@5", "recall@10", "ndcg@10", "quiet")
LOWER_IS_BETTER = ("noise", "misses", "silenced", "p50_ms", "p95_ms")

Metrics = dict[str, float | None]


@dataclass
class Outcome:
    """`ranks` has the rank of each label's first hit. Further hits in the same file gain nothing."""

    case: Case
    ranks: dict[str, int]
    returned: list[str]
    unexpected: int
    milliseconds: float

    @property
    def rank(self) -> int | None:
        return min(self.ranks.values(), default=None)


def outcome(case: Case, hits: list[Hit], milliseconds: float) -> Outcome:
    ranks: dict[str, int] = {}
    unexpected = 0
    for rank, hit in enumerate(hits, 1):
        label = hit.id if hit.id in case.gains else hit.path if hit.path in case.gains else None
        if label is None:
            unexpected += 1
        else:
            ranks.setdefault(label, rank)
    return Outcome(case, ranks, [hit.id for hit in hits], unexpected, milliseconds)


def summarize(outcomes: list[Outcome]) -> Metrics:
    """None where no case bears on a metric."""
    labelled = [o for o in outcomes if o.case.gains]
    times = sorted(o.milliseconds for o in outcomes)
    returned = sum(len(o.returned) for o in outcomes)
    return {
        "cases": len(outcomes),
        "top1": _mean([o.rank == 1 for o in labelled]),
        "mrr": _mean([1 / o.rank if o.rank else 0 for o in labelled]),
        "recall@5": _mean([_recall(o, 5) for o in labelled]),
        "recall@10": _mean([_recall(o, DEPTH) for o in labelled]),
        "ndcg@10": _mean([_ndcg(o) for o in labelled]),
        "noise": round(sum(o.unexpected for o in outcomes) / (returned or 1), 4),
        "misses": sum(o.rank is None for o in labelled),
        "silenced": _mean([not o.returned for o in labelled]),
        "quiet": _mean([not o.returned for o in outcomes if not o.case.gains]),
        "p50_ms": round(statistics.median(times), 3),
        "p95_ms": round(times[int(0.95 * len(times))], 3),
    }


def _mean(values: list[float]) -> float | None:
    return round(statistics.fmean(values), 4) if values else None


def _recall(result: Outcome, depth: int) -> float:
    return sum(rank <= depth for rank in result.ranks.values()) / len(result.case.gains)


def _ndcg(result: Outcome) -> float:
    gains = result.case.gains
    ideal = sorted(gains.values(), reverse=True)[:DEPTH]
    found = sum(gains[label] / math.log2(rank + 1) for label, rank in result.ranks.items() if rank <= DEPTH)
    return found / sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ideal, 1))
