"""An index that changes all day: drafts, refreshes, the live server, and queries through overlays."""

import json
import random
import shutil
import subprocess
import time
from functools import partial

import internals
from checkout import OURS
from measure import Child, in_page_cache, in_turns, seconds, warm_latencies
from workspace import label, note

_CLI = ("-c", "from amberdex_pipeline.cli import main; main()")
_SEMBLE = """
import os, sys
os.environ["HF_HUB_OFFLINE"] = "1"
from semble import SembleIndex
SembleIndex.from_path(sys.argv[1], model_path=sys.argv[2])
"""
_MESSAGES = 2000


def draft_build(work, results, tree, semble_python):
    """A draft of a real repository, with the table of tokens cached"""
    if not tree:
        note("draft-build is left out, as it needs --repository.")
        return
    in_page_cache(tree)

    builds = {OURS: lambda _: seconds(work.ours.build, tree, work.scratch() / "index", "--draft")}
    builds[OURS](None)
    results.figure("chunks", OURS, len(internals.chunk_texts(work.folder / "scratch/index")))
    if semble_python:
        command = [semble_python, "-c", _SEMBLE, tree, internals.table_for_model2vec(work.folder / "table")]
        builds["semble"] = lambda _: seconds(partial(subprocess.run, command, check=True))
    took = results.figures("s", in_turns(builds, range(work.plan.slow_rounds)))
    if semble_python:
        results.ratio("as a multiple of semble's", took[OURS], took["semble"], at_most=1)


def refresh(work, results):
    """A whole refresh"""
    tree, index = _copies(work)
    talk, chance = tree / "talk.jsonl", random.Random(0)
    files = sorted(tree.rglob("*.py"))
    for number in range(_MESSAGES):
        _append(talk, _message(number, tree))
    work.ours.build(tree, index)
    changes = {
        "nothing changed": lambda _: None,
        "one file edited": lambda n: _append(chance.choice(files), f"\nEDITED = {n}\n"),
        "one message appended": lambda n: _append(talk, _message(_MESSAGES + n, tree)),
    }
    took = {}
    for title, change in changes.items():
        times = []
        for number in range(work.plan.rounds):
            change(number)
            times.append(seconds(work.ours.python, *_CLI, "refresh", "--index", index))
        took[title] = results.figure(f"{label(work.plan.large)}, {title}: s", OURS, times)
    unchanged = took.pop("nothing changed")
    for title, figure in took.items():
        results.ratio(f"{title}: as a multiple of an unchanged refresh", figure, unchanged, at_most=2)


def save_to_hit(work, results):
    """From saving a file to a live server's hit"""
    tree, index = _copies(work)
    work.ours.build(tree, index)
    files, chance, times = sorted(tree.rglob("*.py")), random.Random(0), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with work.ours.start(*_CLI, "mcp", "--live", "--structured", "--index", index, **pipes) as server:

        def ask(method, parameters):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        for number in range(work.plan.rounds + 1):
            time.sleep(2)
            name, started = f"saved_name_{number}", time.perf_counter()
            _append(chance.choice(files), f"\n\ndef {name}():\n    pass\n")
            search = {"name": "search", "arguments": {"query": name}}
            while not any(name in hit["snippet"] for hit in ask("tools/call", search)["structuredContent"]["hits"]):
                time.sleep(0.05)
            times.append(time.perf_counter() - started)
    results.figure(f"{label(work.plan.large)}: the first time, s", OURS, times[0])
    results.figure(f"{label(work.plan.large)}: later, s", OURS, times[1:])


def overlays(work, results):
    """Warm queries with overlays at their largest"""
    tree, index = _copies(work)
    work.ours.build(tree, index)
    files = sorted(tree.rglob("*.py"))
    random.Random(0).shuffle(files)
    # Each batch is a third of the one before, which makes the most parts. Together they are just short of a fold.
    for share in (0.055, 0.018, 0.006, 0.002):
        for _ in range(max(round(share * len(files)), 1)):
            _append(files.pop(), "\n")
        work.ours.python(*_CLI, "refresh", "--index", index)
    parts = internals.manifest(index)["segments"][0]["parts"]
    results.figure("overlays", OURS, len(parts) - 1)
    results.figure("their chunks, % of the base", OURS, 100 * sum(p["chunks"] for p in parts[1:]) / parts[0]["chunks"])
    folded = shutil.copytree(index, tree.with_name("folded"))
    work.ours.build(tree, folded)
    queries = work.queries(work.plan.large, work.plan.warm_up + work.plan.queries)
    for mode in ("hybrid", "lexical"):
        searcher = partial(Child, work.ours, "contender.py", "amberdex")
        with searcher(index, mode) as overlaid, searcher(folded, mode) as whole:
            contenders = {OURS: overlaid, "folded": whole}
            answers = warm_latencies(contenders, queries[work.plan.queries :], queries[: work.plan.queries])
        took = results.figures(f"{mode}, ms", {name: [ms for ms, _ in own] for name, own in answers.items()})
        results.ratio(f"{mode}: as a multiple of the folded index", took[OURS], took["folded"], at_most=1.3)


def _copies(work):
    """Of the large tree and its index."""
    originals, scratch = (work.tree(work.plan.large), work.index(work.plan.large)), work.scratch()
    return [shutil.copytree(folder, scratch / folder.name) for folder in originals]


def _append(path, text):
    with path.open("a", encoding="utf-8") as stream:
        stream.write(text)


def _message(number, tree):
    line = {
        "type": "user",
        "uuid": f"u{number}",
        "sessionId": "s",
        "cwd": str(tree),
        "timestamp": "2026-03-01T09:00:00Z",
    }
    return json.dumps(line | {"message": {"role": "user", "content": f"Why does step {number} time out?"}}) + "\n"
