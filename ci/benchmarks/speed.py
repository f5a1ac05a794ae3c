"""Measures what docs/performance.md reports, with the peers in the same run. Linux only."""

import argparse
import json
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["LANCEDB_LOG"] = "error"  # or it would spend time on a warning at each query
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have bytecode, ours and the peers' alike

import building
import querying
from corpus import indexed, source_tree

ROOT = Path(__file__).parents[2]
SIZES = (10_000, 100_000, 1_000_000)


def chart(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, size in zip(figure.subplots(1, 2, sharex=True, sharey=True), SIZES, strict=False):
        times = results["warm"][str(size)]
        bars = {"amberdex hybrid": times["hybrid"], "LanceDB hybrid, IVF defaults": times["LanceDB indexed"]}
        bars["LanceDB hybrid, recall 0.98"] = times["LanceDB at recall 0.98"]
        bars |= {"amberdex lexical": times["lexical"], "tantivy": times["tantivy"], "SQLite FTS5": times["FTS5"]}
        colours = ["#e09a1b" if name.startswith("amberdex") else "#9a958a" for name in bars]
        axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colours), fmt="%.1f", padding=3)
        axes.set(title=f"{size:,} chunks", xlabel="warm query, median ms")
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].invert_yaxis()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the labelled sets, for their prose")
    parser.add_argument("--peer-python", help="a Python with sentence-transformers, which needs its own environment")
    parser.add_argument("--work", type=Path, default=ROOT / "artifacts/builds/speed")
    parser.add_argument("--only", nargs="+", help="parts to measure again; the others' results are kept")
    arguments = parser.parse_args()
    work, saved = arguments.work, arguments.work / "results.json"
    parts = {
        "build": lambda: building.build_and_rebuild(work, arguments.peer_python),
        "rebuild": lambda: building.rebuild(work),
        "corpus": lambda: indexed(source_tree(work / "tree-100000", 100_000), work / "index-100000").status().chunks,
        "scaling": lambda: building.scaling(work),
        "million": lambda: building.million(work),
        "warm": lambda: {str(size): querying.warm(work, size) for size in SIZES[:2]},
        "warm-million": lambda: querying.warm(work, SIZES[2], with_peers=False),
        "cold": lambda: querying.cold_start(work, SIZES),
        "memory": lambda: querying.memory(work, SIZES[1:]),
        "recall": lambda: {size: querying.recall(work, size) for size in SIZES},
        "rare-terms": lambda: querying.rare_terms(work, arguments.data),
        "small-store": lambda: querying.small_store(work, arguments.data),
    }
    for name in arguments.only or parts:
        measured = {name: parts[name]()}
        results = (json.loads(saved.read_text()) if saved.exists() else {}) | measured
        saved.write_text(json.dumps(results, indent=1))
        print(json.dumps(json.loads(json.dumps(measured), parse_float=lambda text: round(float(text), 3))), flush=True)
    if "warm" in results:
        chart(results, work / "warm-queries.png")


if __name__ == "__main__":
    main()
