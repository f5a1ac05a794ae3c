"""How good the evidence for each candidate is, whatever its rank."""

import numpy as np

from amberdex._format.manifest import Calibration
from amberdex._search.candidates import Candidates, Probe
from amberdex._search.evidence import Evidence
from amberdex._search.fusion import Signals

WEAK, MODERATE, STRONG = range(3)


def judge(
    probe: Probe, found: Candidates, evidence: Evidence, score: np.ndarray, calibration: Calibration
) -> Signals:
    support = evidence.coverage
    if probe.vector is not None:
        support = np.maximum(
            support, (found.cosine - calibration.unrelated) / (calibration.related - calibration.unrelated)
        )
    return {"support": support, "confidence": (support >= 0.5).astype(np.int8) + (support >= 0.9)}
