"""Measures what docs/performance.md reports, beside the peers. Linux only."""

import argparse
import json
import os
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["LANCEDB_LOG"] = "error"  # or it would spend time on a warning at each query
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have bytecode, ours and the peers' alike

import building
import chart
import cold
import living
import scopes
import vectors
import warm
from checkout import ROOT
from results import Results
from workspace import Plan, Workspace, label, note

QUICK = Plan(small=1000, large=3000, scopes=100, rounds=3, slow_rounds=1, warm_up=100, queries=100)
# A part's docstring is the title of its tables.
PARTS = {
    "first-queries": cold.first_queries,
    "process": cold.whole_process,
    "remote": cold.remote,
    "scopes": scopes.many_scopes,
    "warm-hybrid": warm.hybrid,
    "warm-lexical": warm.lexical,
    "memory": warm.memory,
    "recall": vectors.recall,
    "size": building.sizes,
    "lexical-build": building.lexical_build,
    "clean-build": building.clean_build,
    "rebuild": building.rebuild,
    "draft-build": living.draft_build,
    "refresh": living.refresh,
    "save-to-hit": living.save_to_hit,
    "overlays": living.overlays,
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=ROOT / "artifacts/builds/speed", help="where indexes and results are kept")
    add("--only", nargs="+", choices=PARTS, metavar="PART", help=f"measure these again: {', '.join(PARTS)}")
    add("--quick", action="store_true", help="small sizes and fewer rounds; the targets are for the full sizes")
    add("--sizes", nargs=2, type=int, metavar=("SMALL", "LARGE"), help="in chunks; the third is ten times LARGE")
    add("--no-huge", action="store_true", help="leave out the third size, whose index takes minutes to make")
    add("--reindex", action="store_true", help="embed our indexes anew, for a change that a rebuild does not notice")
    add("--peer-python", help="a Python with sentence-transformers, which needs its own environment")
    add("--repository", type=Path, help="a real repository, for draft-build")
    add("--semble-python", help="a Python with semble, which needs its own environment")
    arguments = parser.parse_args()
    if arguments.sizes and not 300 <= arguments.sizes[0] < arguments.sizes[1]:
        parser.error("--sizes takes a SMALL of 300 or more, and a greater LARGE")
    return arguments


def main():
    arguments = parse_arguments()
    plan = replace(QUICK if arguments.quick else Plan(), with_huge=not arguments.no_huge)
    if arguments.sizes:
        plan = replace(plan, small=arguments.sizes[0], large=arguments.sizes[1])
    work = Workspace(arguments.work.resolve(), plan, reindex=arguments.reindex)
    # A trial never overwrites the results of a full run.
    suffix = "" if plan == Plan() else "-".join(["", *map(label, plan.sizes)]) + ("-quick" if arguments.quick else "")
    saved = work.folder / f"results{suffix}.json"
    earlier = json.loads(saved.read_text()) if saved.exists() else {}
    kept = {name: Results(**earlier[name]) for name in PARTS if "measures" in earlier.get(name, {})}
    parts = PARTS | {"clean-build": partial(building.clean_build, peer_python=arguments.peer_python)}
    parts["draft-build"] = partial(living.draft_build, tree=arguments.repository, semble_python=arguments.semble_python)
    for name in arguments.only or PARTS:
        started = time.perf_counter()
        kept[name] = Results(PARTS[name].__doc__, time.strftime("%Y-%m-%d %H:%M"))
        parts[name](work, kept[name])
        in_order = {each: kept[each] for each in PARTS if each in kept}
        saved.write_text(json.dumps({each: asdict(results) for each, results in in_order.items()}, indent=1))
        saved.with_suffix(".md").write_text("\n".join(results.markdown() for results in in_order.values()))
        print(kept[name].markdown(), flush=True)
        note(f"{name} took {time.perf_counter() - started:.0f} s")
    if "warm-hybrid" in kept and "warm-lexical" in kept:
        chart.draw(kept["warm-hybrid"], kept["warm-lexical"], work.folder / f"warm-queries{suffix}.png")


if __name__ == "__main__":
    main()
