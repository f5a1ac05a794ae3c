"""What a new process pays: its first queries, and its whole life up to one answer."""

import time
from collections import defaultdict
from functools import partial

import internals
import peers
from checkout import HERE, OURS
from measure import Child, search_seconds
from workspace import label

_FIRST_QUERIES = 50


def first_queries(work, results):
    """A new process's first 50 lexical queries"""
    for size in work.plan.sizes:
        times = _first_queries(work, size)
        at, is_large = label(size), size == work.plan.large
        each = results.figures(f"{at}: a query, ms", times["each"])
        results.figures(f"{at}: import and open, ms", times["open"])
        results.figures(f"{at}: the very first query, ms", times["very first"])
        results.figures(f"{at}: import, open and all 50, ms", times["total"])
        results.figures(f"{at}: hits a query", {name: sum(hits) / len(hits) for name, hits in times["hits"].items()})
        warm = results.figures(f"{at}: a query once warm, ms", times["warm"])
        results.ratio(f"{at}: as a multiple of tantivy", each[OURS], each["tantivy"])
        slowness = each[OURS]["p95"] / warm[OURS]["p50"]
        results.check(f"{at}: our p95 as a multiple of our warm p50", slowness, at_most=3 if is_large else None)


def _first_queries(work, size):
    """Each round has its own queries. Our process then warms up, and answers the next round's."""
    plan, times = work.plan, defaultdict(lambda: defaultdict(list))
    starts = {OURS: partial(Child, work.ours, "contender.py", "amberdex", work.index(size), "lexical")}
    starts["tantivy"] = partial(Child, work.ours, "contender.py", "tantivy", peers.tantivy(work, size))
    queries = work.queries(size, plan.warm_up + _FIRST_QUERIES * plan.rounds)
    warm_up = queries[: plan.warm_up]
    batches = [queries[plan.warm_up + number :: plan.rounds] for number in range(plan.rounds)]
    for start in starts.values():
        with start() as contender:  # This brings the code and the files into the page cache.
            contender.ask(warm_up[:_FIRST_QUERIES])
    for batch, next_batch in zip(batches, batches[1:] + batches[:1], strict=True):
        for name, start in starts.items():
            with start() as contender:
                each, hits = zip(*contender.ask(batch), strict=True)
                if name == OURS:
                    contender.ask(warm_up)
                    times["warm"][name] += [ms for ms, _ in contender.ask(next_batch)]
            times["each"][name] += each
            times["hits"][name] += hits
            times["open"][name].append(contender.greeting)
            times["very first"][name].append(each[0])
            times["total"][name].append(contender.greeting + sum(each))
    return times


def whole_process(work, results):
    """A whole process, to its first answer"""
    plan, searches = work.plan, {}
    small, large, huge = (f"{label(size)}: hybrid, s" for size in (plan.small, plan.large, plan.huge))
    lexical = f"{label(plan.small)}: lexical, s"
    for measure, size in zip((small, large, huge), plan.sizes, strict=False):
        searches[measure, OURS] = searcher(work, work.index(size))
    searches[lexical, OURS] = searcher(work, work.index(plan.small), "--mode", "lexical")
    model, table = internals.model_files(work.index(plan.small)), peers.lancedb(work, plan.small)
    script = HERE / "lancedb_search.py"
    searches[small, "LanceDB"] = partial(work.ours.python, script, table, model["onnx"], model["tokenizer"])
    times = search_seconds(searches, work.queries(plan.small, plan.rounds + 1))
    took = {key: results.figure(*key, each) for key, each in times.items()}
    ours, at = took[small, OURS], label(plan.small)
    results.ratio(f"{at}: as a share of LanceDB's", ours, took[small, "LanceDB"], at_most=0.17)
    results.ratio(f"{at}: lexical, as a share of hybrid", took[lexical, OURS], ours)
    if plan.with_huge:
        results.ratio(f"{label(plan.huge)}: as a multiple of our own at {at}", took[huge, OURS], ours, at_most=1.5)


def searcher(work, index, *flags):
    return lambda query: work.ours.search(query, index, *flags)


def remote(work, results):
    """The first answer from a distant origin, with an empty cache"""
    size = work.plan.large
    queries = work.queries(size, work.plan.rounds)
    index = work.index(size)
    with Child(work.ours, "origin.py", work.folder) as origin:
        for mode in ("hybrid", "lexical"):
            runs = [_fetch(work, origin, index, mode, query) for query in queries]
            for measure in runs[0]:
                results.figure(f"{label(size)}, {mode}: {measure}", OURS, [run[measure] for run in runs])


def _fetch(work, origin, index, mode, query):
    url, variables = f"http://127.0.0.1:{origin.greeting}/{index.name}", {"AMBERDEX_CACHE": str(work.scratch())}
    started = time.perf_counter()
    work.ours.search(query, url, "--mode", mode, variables=variables)
    took, counts = time.perf_counter() - started, origin.ask("counts")
    model = {f"{index.name}/{path}" for path in internals.paths_in(internals.manifest(index)["model"])}
    model_bytes = sum(count for path, count in counts["bytes"].items() if path in model)
    return {
        "whole process, s": took,
        "MB without the model": (sum(counts["bytes"].values()) - model_bytes) / 1e6,
        "MB of the model": model_bytes / 1e6,
        "requests": sum(counts["requests"].values()),
    }
