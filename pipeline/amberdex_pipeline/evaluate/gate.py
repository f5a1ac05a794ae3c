"""Whether an evaluation is good enough to publish the index."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.evaluate.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER
from amberdex_pipeline.evaluate.run import ALL, SCHEMA

_METRICS = (*HIGHER_IS_BETTER, *LOWER_IS_BETTER)


class Threshold(NamedTuple):
    metric: str
    value: float


def parse_threshold(text: str) -> Threshold:
    metric, _, number = text.lower().partition("=")
    try:
        if metric in _METRICS and math.isfinite(float(number)):
            return Threshold(metric, float(number))
    except ValueError:
        pass
    raise InvalidRequest(f"--threshold is {quoted(text)}. Write METRIC=NUMBER, with one of: {choices(_METRICS)}.")


def load_baseline(path: Path) -> dict[tuple[str, str, str], float]:
    try:
        report = json.loads(decode(path.read_bytes()))
        if report["schema"] == SCHEMA:
            return _values(report)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise InvalidRequest(f"{path} is not a saved evaluation. Make one with `amberdex eval --save {path}`.")


def failures(
    report: dict[str, Any],
    thresholds: list[Threshold],
    baseline: dict[tuple[str, str, str], float],
    tolerance: float,
    *,
    is_gate: bool,
) -> list[str]:
    """Thresholds apply to the first mode. A metric that was not measured fails; it does not pass."""
    found = [f"safety: {failure}" for failure in report["safety"]["failures"]]
    values, first_mode = _values(report), next(iter(report["modes"]), "")
    if is_gate and values.get((first_mode, ALL, "recall@10")) == 0:
        found.append(f"{first_mode}: nothing that is expected was found; check the ids and paths of the cases")
    for metric, limit in thresholds:
        value = values.get((first_mode, ALL, metric))
        if value is None:
            found.append(f"{metric} has a threshold, but no case measures it")
        elif _loss(metric, limit, value) > 0:
            found.append(f"{first_mode}: {metric} is {value:g}, and the threshold is {limit:g}")
    compared = [key for key in baseline if key[0] in report["modes"] and key[2] in (*HIGHER_IS_BETTER, "noise")]
    if baseline and not compared:
        found.append("the baseline has none of the modes that were run")
    for mode, group, metric in compared:
        before, value = baseline[mode, group, metric], values.get((mode, group, metric))
        if value is None or _loss(metric, before, value) > tolerance + 1e-9:
            now = "not measured" if value is None else f"{value:g}"
            found.append(f"{mode}, {group}: {metric} is {now}, and the baseline has {before:g}")
    return found


def _loss(metric: str, reference: float, value: float) -> float:
    return reference - value if metric in HIGHER_IS_BETTER else value - reference


def _values(report: dict[str, Any]) -> dict[tuple[str, str, str], float]:
    return {
        (mode, group, metric): float(value)
        for mode, results in report["modes"].items()
        for group, metrics in results["groups"].items()
        for metric, value in metrics.items()
        if value is not None
    }
