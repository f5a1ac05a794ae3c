"""How good the evidence for each candidate is: from its cosine, its term coverage and its margin."""

import math

import numpy as np

from amberdex._format.manifest import Calibration
from amberdex._search.candidates import Candidates, Probe
from amberdex._search.evidence import Evidence
from amberdex._search.fusion import Signals
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Array

_FEWEST_CHUNKS = 50
_SHORT, _LONG = 10, 200


def judge(probe: Probe, found: Candidates, evidence: Evidence, score: Array, calibration: Calibration) -> Signals:
    """`support` is the evidence beyond what chance gives. `confidence` indexes weak, moderate and strong."""
    if probe.vector is None:
        rare_words = np.minimum(evidence.coverage * evidence.rare_words, WEIGHTS.most_rare_words)
        support = evidence.coverage + WEIGHTS.rare_word * rare_words - WEIGHTS.words_bar
        eligible, slack = evidence.coverage >= WEIGHTS.strong_coverage, WEIGHTS.follower_slack
    else:
        size = _chance(probe.statistics.chunks)
        support = _with_meaning(size, found, evidence, calibration)
        eligible, slack = support > 0, min(WEIGHTS.follower_slack, WEIGHTS.bar_by_size * (size - _chance(0)))
    margin = _margin(score, found)
    # Once something fits, the query belongs to this index, and its other hits need less; in a tiny index, no less.
    is_moderate = support > (-slack if support.max() > 0 else 0)
    is_strong = eligible & (support + WEIGHTS.margin * margin >= WEIGHTS.strong_bar)
    return {"support": support, "margin": margin, "confidence": np.add(is_moderate, is_strong, dtype=np.int8)}


def _chance(chunks: int) -> float:
    """The best of n unrelated cosines grows as sqrt(2 ln n)."""
    return math.sqrt(2 * math.log(max(chunks, _FEWEST_CHUNKS)))


def _with_meaning(size: float, found: Candidates, evidence: Evidence, calibration: Calibration) -> Array:
    closeness = (found.cosine - calibration.unrelated) / (calibration.related - calibration.unrelated)
    # A long text is a little close to everything.
    bar = WEIGHTS.bar + WEIGHTS.bar_by_size * size + WEIGHTS.bar_by_length * np.log(found.length.clip(_SHORT, _LONG))
    # A query with many near neighbours is on this index's topic; one lone neighbour is more often chance.
    tenth = float(np.partition(closeness, -10)[-10]) if len(closeness) >= 10 else 0
    words = evidence.coverage * (WEIGHTS.coverage + WEIGHTS.coverage_squared * evidence.coverage)
    support = closeness + words + (WEIGHTS.topic * max(tenth, WEIGHTS.least_topic) - bar)
    # A model cannot know a ticket id or a made-up name, so having all the words is enough.
    floor = (evidence.coverage - WEIGHTS.sufficient_coverage) * WEIGHTS.sufficient_slope
    supported: Array = np.maximum(support, floor)
    return supported


def _margin(score: Array, found: Candidates) -> Array:
    """The best document's lead over the next, and every other chunk's distance behind, as shares of the best."""
    leader = int(score.argmax())
    best = float(score[leader]) or 1.0
    margin: Array = score / best - 1
    others = (found.document != found.document[leader]) | (found.segment != found.segment[leader])
    margin[leader] = min(1 - float(score.max(where=others, initial=0)) / best, WEIGHTS.most_margin)
    return margin
