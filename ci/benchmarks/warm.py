"""What a long-lived reader pays: the time of a query, and memory."""

import json
from contextlib import ExitStack

import peers
from checkout import OURS
from measure import Child, memory_mib, warm_latencies
from workspace import label


def hybrid(work, results):
    """Warm hybrid queries, the embedding included"""
    for size, most_embeddings in zip(work.plan.sizes, (1.7, 1.8, 7), strict=False):
        at, index, table = label(size), work.index(size), peers.lancedb(work, size)
        others = {"LanceDB": ("lancedb", table, index), "embedding alone": ("embedding", index)}
        ms = _race(work, results, size, "hybrid", others)
        tuning = json.loads((table / "tuning.json").read_text())
        results.figure(f"{at}: vector recall@10", "LanceDB", tuning["recall"])
        results.figure(f"{at}: probes", "LanceDB", tuning["probes"])
        results.ratio(f"{at}: as a multiple of the embedding", ms[OURS], ms["embedding alone"], at_most=most_embeddings)
        results.ratio(f"{at}: times as fast as LanceDB", ms["LanceDB"], ms[OURS], at_least=2.5)


def lexical(work, results):
    """Warm lexical queries"""
    for size, most_tantivies in zip(work.plan.sizes, (None, 2, 3), strict=False):
        at, others = label(size), {"tantivy": ("tantivy", peers.tantivy(work, size))}
        if size != work.plan.huge:  # There FTS5 alone would take minutes.
            others["SQLite FTS5"] = ("fts5", peers.fts5(work, size))
        ms = _race(work, results, size, "lexical", others)
        results.ratio(f"{at}: as a multiple of tantivy", ms[OURS], ms["tantivy"], at_most=most_tantivies)
        if "SQLite FTS5" in ms:
            results.ratio(f"{at}: times as fast as FTS5", ms["SQLite FTS5"], ms[OURS])


def _race(work, results, size, mode, others):
    plan, at = work.plan, label(size)
    queries = work.queries(size, plan.warm_up + plan.queries)
    entries = {OURS: ("amberdex", work.index(size), mode)} | others
    with ExitStack() as stack:
        contenders = {
            name: stack.enter_context(Child(work.ours, "contender.py", *arguments))
            for name, arguments in entries.items()
        }
        answers = warm_latencies(contenders, queries[: plan.warm_up], queries[plan.warm_up :])
    ms = results.figures(f"{at}: a query, ms", {name: [ms for ms, _ in each] for name, each in answers.items()})
    answers.pop("embedding alone", None)
    for name, each in answers.items():
        results.figure(f"{at}: hits a query", name, sum(hits for _, hits in each) / len(each))
    return ms


def memory(work, results):
    """A reader's memory after its hybrid queries"""
    for size in work.plan.sizes[1:]:
        at, queries = label(size), work.queries(size, 2 * work.plan.queries)
        with Child(work.ours, "contender.py", "amberdex", work.index(size), "hybrid") as reader:
            reader.ask(queries)
            private, peak = (memory_mib(reader.process.pid, field) for field in ("RssAnon", "VmHWM"))
        results.figure(f"{at}: private, MiB", OURS, private)
        results.figure(f"{at}: peak with the mapped files, MiB", OURS, peak)
        if size == work.plan.huge:
            results.check(f"{at}: private MiB after {len(queries)} queries", private, at_most=300)
