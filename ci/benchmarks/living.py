"""An index that changes all day: drafts, refreshes, the live server, and queries through overlays."""

import json
import random
import shutil
import subprocess
import time
from functools import partial

import internals
from measure import Child, in_page_cache, in_turns, seconds, warm_latencies
from releases import FIRST, OURS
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

    def building(release, *flags):
        return lambda _: seconds(release.build, tree, work.scratch() / "index", *flags)

    builds = {OURS: building(work.ours, "--draft"), FIRST: building(work.first, "--model", "none")}
    builds[OURS](None)
    results.figure("chunks", OURS, len(internals.chunk_texts(work.folder / "scratch/index")))
    if semble_python:
        command = [semble_python, "-c", _SEMBLE, tree, internals.table_for_model2vec(work.folder / "table")]
        builds["semble"] = lambda _: seconds(partial(subprocess.run, command, check=True))
    took = results.figures("s; the first release without a model", in_turns(builds, range(work.plan.slow_rounds)))
    results.ratio("as a multiple of the first release's", took[OURS], took[FIRST], at_most=1.25)
    if semble_python:
        results.ratio("as a multiple of semble's", took[OURS], took["semble"], at_most=1)


def refresh(work, results):
    """A whole refresh, beside the first release's rebuild"""
    tree, indexes = _copies(work, work.releases)
    talk, chance = tree / "talk.jsonl", random.Random(0)
    files = sorted(tree.rglob("*.py"))
    for number in range(_MESSAGES):
        _append(talk, _message(number, tree))
    for name, release in work.releases.items():
        release.build(tree, indexes[name])
    updates = {
        OURS: partial(work.ours.python, *_CLI, "refresh", "--index", indexes[OURS]),
        FIRST: partial(work.first.build, tree, indexes[FIRST]),
    }
    changes = (
        ("nothing changed", lambda _: None, 10),
        ("one file edited", lambda n: _append(chance.choice(files), f"\nEDITED = {n}\n"), 3),
        ("one message appended", lambda n: _append(talk, _message(_MESSAGES + n, tree)), 3),
    )
    for title, change, target in changes:
        at, times = f"{label(work.plan.large)}, {title}", {OURS: [], FIRST: []}
        for number in range(work.plan.rounds):
            change(number)
            times[OURS].append(seconds(updates[OURS]))
            if number == 0:  # it takes a minute, and varies little
                times[FIRST].append(seconds(updates[FIRST]))
        took = results.figures(f"{at}: s", times)
        results.check(f"{at}: % of the first release's", 100 * took[OURS]["p50"] / took[FIRST]["p50"], at_most=target)


def save_to_hit(work, results):
    """From saving a file to a live server's hit"""
    tree, indexes = _copies(work, [OURS])
    work.ours.build(tree, indexes[OURS])
    files, chance, times = sorted(tree.rglob("*.py")), random.Random(0), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with work.ours.start(*_CLI, "mcp", "--live", "--structured", "--index", indexes[OURS], **pipes) as server:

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
    tree, indexes = _copies(work, [OURS])
    work.ours.build(tree, indexes[OURS])
    files = sorted(tree.rglob("*.py"))
    random.Random(0).shuffle(files)
    # Each batch is a third of the one before, which makes the most parts. Together they are just short of a fold.
    for share in (0.055, 0.018, 0.006, 0.002):
        for _ in range(max(round(share * len(files)), 1)):
            _append(files.pop(), "\n")
        work.ours.python(*_CLI, "refresh", "--index", indexes[OURS])
    parts = internals.manifest(indexes[OURS])["segments"][0]["parts"]
    results.figure("overlays", OURS, len(parts) - 1)
    results.figure("their chunks, % of the base", OURS, 100 * sum(p["chunks"] for p in parts[1:]) / parts[0]["chunks"])
    folded = shutil.copytree(indexes[OURS], tree.with_name("folded"))
    work.ours.build(tree, folded)
    queries = work.queries(work.plan.large, work.plan.warm_up + work.plan.queries)
    for mode in ("hybrid", "lexical"):
        searcher = partial(Child, work.ours, "contender.py", "amberdex")
        with searcher(indexes[OURS], mode) as overlaid, searcher(folded, mode) as whole:
            contenders = {OURS: overlaid, "folded": whole}
            answers = warm_latencies(contenders, queries[work.plan.queries :], queries[: work.plan.queries])
        took = results.figures(f"{mode}, ms", {name: [ms for ms, _ in own] for name, own in answers.items()})
        results.ratio(f"{mode}: as a multiple of the folded index", took[OURS], took["folded"], at_most=1.3)


def _copies(work, names):
    size = work.plan.large
    originals, scratch = {name: work.index(size, name) for name in names}, work.scratch()
    tree = shutil.copytree(work.tree(size), scratch / work.tree(size).name)
    return tree, {name: shutil.copytree(index, scratch / name) for name, index in originals.items()}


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
