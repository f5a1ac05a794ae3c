"""Runs cases in each mode, and gathers the report that `amberdex eval` prints and the gate reads."""

import time
from typing import Any

from amberdex import Index, InvalidRequest
from amberdex_pipeline.evaluate.cases import Case
from amberdex_pipeline.evaluate.metrics import DEPTH, Outcome, outcome, summarize
from amberdex_pipeline.evaluate.safety import Safety

SCHEMA = "amberdex.evaluation.v1"
ALL = "all"


def evaluate(index: Index, cases: list[Case], modes: list[str], **parameters: Any) -> dict[str, Any]:
    """`parameters` go to every search. A case's own scopes replace theirs."""
    safety, warnings = Safety(index), dict[str, None]()
    report: dict[str, Any] = {"schema": SCHEMA, "build_id": index.build_id, "modes": {}}
    for mode in modes:
        outcomes: list[Outcome] = []
        ran_as = mode
        for case in cases:
            own = {"scopes": case.scopes, "all_scopes": False} if case.scopes else {}
            request: dict[str, Any] = {**parameters, **own, "mode": mode, "variants": case.variants, "limit": DEPTH}
            try:
                if not outcomes:
                    index.search(case.query, **request)  # loading is not latency
                started = time.perf_counter()
                response = index.search(case.query, **request)
            except InvalidRequest as error:
                raise InvalidRequest(f"Case {case.id}: {error}") from None
            outcomes.append(outcome(case, response.hits, (time.perf_counter() - started) * 1000))
            asked = request.get("scopes") if not request.get("include_global") else None
            safety.check_case(case, asked or response.scopes, response.hits)
            warnings |= dict.fromkeys(response.warnings)
            ran_as = response.mode
        if outcomes:
            report["modes"][mode] = {"ran_as": ran_as, **_by_group(outcomes)}
    safety.probe(modes)
    return report | {"safety": {"checks": safety.checks, "failures": safety.failures}, "warnings": list(warnings)}


def _by_group(outcomes: list[Outcome]) -> dict[str, Any]:
    groups: dict[str, list[Outcome]] = {}
    for result in outcomes:
        groups.setdefault(result.case.group, []).append(result)
    return {
        "groups": {**{name: summarize(members) for name, members in sorted(groups.items())}, ALL: summarize(outcomes)},
        "cases": [
            {"id": o.case.id, "query": o.case.query, "group": o.case.group, "rank": o.rank, "ranks": o.ranks}
            | {"returned": o.returned}
            for o in outcomes
        ],
    }
