"""eval."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import amberdex
from amberdex._core.console import note, show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.flags import Format, IndexOption
from amberdex._core.format.vocabulary import MODES
from amberdex._core.store.locations import locations_meant

_COLUMNS = ("cases", "top1", "mrr", "recall@5", "recall@10", "ndcg@10", "noise", "misses", "quiet", "p50_ms", "p95_ms")
_KNOWN_ITEMS = 100
_AS_SEARCH = "As in `amberdex search`."


def evaluate(
    cases: Annotated[Path | None, typer.Argument(help="A BEIR folder or a JSONL file. Default: known items.")] = None,
    index: IndexOption = None,
    modes: Annotated[list[str] | None, typer.Option("--mode", metavar="MODE", help="Repeatable. Default: all.")] = None,
    split: Annotated[str | None, typer.Option(help="The qrels of a BEIR folder. Default: test, else dev.")] = None,
    known_items: Annotated[int | None, typer.Option(min=0, max=10_000, help="Add this many generated queries.")] = None,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 on a missed threshold or a drop.")] = False,
    thresholds: Annotated[
        list[str] | None, typer.Option("--threshold", metavar="METRIC=N", help="For the first mode. Repeatable.")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(help="A saved evaluation to compare with.")] = None,
    tolerance: Annotated[float, typer.Option(min=0, max=1, help="The drop from the baseline to allow.")] = 0.02,
    save: Annotated[Path | None, typer.Option(help="Write the JSON report here, unless it fails.")] = None,
    format: Format = "text",
    scopes: Annotated[list[str] | None, typer.Option("--scope", metavar="S", help=f"{_AS_SEARCH} Repeatable.")] = None,
    all_scopes: Annotated[bool, typer.Option("--all-scopes", help=_AS_SEARCH)] = False,
    include_global: Annotated[bool, typer.Option("--include-global", help=_AS_SEARCH)] = False,
    min_confidence: Annotated[str | None, typer.Option(metavar="LEVEL", help=_AS_SEARCH)] = None,
    fusion: Annotated[str | None, typer.Option(metavar="NAME", help=_AS_SEARCH)] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help=_AS_SEARCH)] = False,
) -> None:
    """Measure the index with labelled queries, and check the scope and archive rules."""
    from amberdex_pipeline.evaluate import gate as gates
    from amberdex_pipeline.evaluate.cases import known_item_cases, load_cases
    from amberdex_pipeline.evaluate.run import evaluate as run

    if (thresholds or baseline) and not gate:
        raise InvalidRequest("--threshold and --baseline belong to the gate. Add --gate.")
    limits = [gates.parse_threshold(text) for text in thresholds or []]
    earlier = gates.load_baseline(baseline) if baseline else {}
    opened = amberdex.open(locations_meant(index))
    status = opened.status(scopes=scopes)
    modes = [mode.lower() for mode in modes or (MODES if status.model else ["lexical"])]
    if unknown := [mode for mode in modes if mode not in MODES]:
        raise InvalidRequest(f"Unknown mode {quoted(unknown[0])}. Use one of: {choices(MODES)}.")
    labelled = load_cases(cases, split) if cases else []
    if count := _KNOWN_ITEMS if known_items is None and not cases else known_items:
        labelled += known_item_cases(opened, count, scopes or [])
    report = run(
        opened,
        labelled,
        modes,
        scopes=scopes,
        all_scopes=all_scopes,
        include_global=include_global,
        min_confidence=min_confidence,
        fusion=fusion,
        rerank=rerank,
    )
    if not labelled:
        report["warnings"].append("There were no queries to run, so only the safety rules were checked.")
    if gate and not (limits or baseline):
        report["warnings"].append("With no --threshold or --baseline, the gate checks little but the safety rules.")
    failures = gates.failures(report, limits, earlier, tolerance, is_gate=gate)
    report["gate"] = {"passed": not failures, "failures": failures}
    if save and not failures:
        save.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    if format == "json":
        show_json(report)
    else:
        show_lines(_table(report))
    warn(report["warnings"])
    for failure in failures[:50]:
        note(f"failed: {failure}")
    if failures:
        raise typer.Exit(1)


def _table(report: dict[str, Any]) -> list[str]:
    rows = [["mode", "group", *_COLUMNS]]
    for mode, results in report["modes"].items():
        groups = list(results["groups"].items())
        for group, metrics in groups[-1:] if len(groups) == 2 else groups:
            rows.append([mode, group, *(_cell(metrics[column]) for column in _COLUMNS)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    safety = report["safety"]
    return [*lines, f"Safety: {safety['checks']} checks, {len(safety['failures'])} failed."]


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"
