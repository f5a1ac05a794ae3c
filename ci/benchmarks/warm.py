"""What a long-lived reader pays: the time of a query, and memory."""

import json
from contextlib import ExitStack

import peers
from measure import Child, memory_mib, warm_latencies
from releases import FIRST, OURS
from workspace import label


def hybrid(work, results):
    """Warm hybrid queries, the embedding included"""
    for size, most_embeddings in zip(work.plan.sizes, (1.7, 2, 7), strict=False):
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
    for size, most_tantivies in zip(work.plan.sizes, (None, 1.5, 3), strict=False):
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
    entries = {name: (each, "amberdex", work.index(size, name), mode) for name, each in work.releases_at(size).items()}
    entries |= {name: (work.ours, *arguments) for name, arguments in others.items()}
    with ExitStack() as stack:
        contenders = {
            name: stack.enter_context(Child(release, "contender.py", *arguments))
            for name, (release, *arguments) in entries.items()
        }
        answers = warm_latencies(contenders, queries[: plan.warm_up], queries[plan.warm_up :])
    ms = results.figures(f"{at}: a query, ms", {name: [ms for ms, _ in each] for name, each in answers.items()})
    answers.pop("embedding alone", None)
    for name, each in answers.items():
        results.figure(f"{at}: hits a query", name, sum(hits for _, hits in each) / len(each))
    if FIRST in ms:
        results.ratio(f"{at}: times as fast as the first release", ms[FIRST], ms[OURS])
    return ms


def memory(work, results):
    """A reader's memory after its hybrid queries"""
    for size in work.plan.sizes[1:]:
        at, queries, private = label(size), work.queries(size, 2 * work.plan.queries), {}
        for name, release in work.releases_at(size).items():
            with Child(release, "contender.py", "amberdex", work.index(size, name), "hybrid") as reader:
                reader.ask(queries)
                private[name], peak = (memory_mib(reader.process.pid, field) for field in ("RssAnon", "VmHWM"))
            results.figure(f"{at}: private, MiB", name, private[name])
            results.figure(f"{at}: peak with the mapped files, MiB", name, peak)
        if size == work.plan.huge:
            results.check(f"{at}: private MiB after {len(queries)} queries", private[OURS], at_most=300)
