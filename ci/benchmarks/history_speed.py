"""Times setup, final vectors, queries, refreshes and a live server on a real history, beside a release and deja-vu.

Each contender gets a copy of the history in the work folder. A part uses the copy that `setup` left. Linux only.
"""

import argparse
import json
import os
import re
import resource
import shutil
import time
import uuid
from pathlib import Path

import internals
from checkout import OURS, Checkout
from copies import DEJA, HELLO, Copy, ask, installed, most_changed, questions, released
from measure import Child, in_turns, memory_mib, seconds, warm_latencies
from results import Results

_ROUNDS = 7
_REST_SECONDS = 75


class Bench:
    def __init__(self, given):
        self.history, self.work, self.release, self.setups = given.history, given.work, given.release, given.setups
        self.questions = questions(self.history)
        self.programs = {OURS: installed(self.work / OURS)}
        if self.release:
            folder = self.work / self.release
            self.programs[self.release] = installed(folder, released(self.release, folder / "source"))
        if given.deja:
            self.programs[DEJA] = given.deja

    def copy(self, name=OURS):
        return Copy(self.history, self.work / name / "copy", self.programs[name])

    def fresh_copy(self, name):
        shutil.rmtree(self.work / name / "copy", ignore_errors=True)
        copy = self.copy(name)
        os.sync()  # or writing the copy would take the contender's time
        return copy


def setup(bench, results):
    """From nothing to the first answer. deja-vu only indexes, and only the conversations"""

    def timer(name):
        return lambda _: seconds(bench.fresh_copy(name).prepare, "index" if name == DEJA else "setup")

    took = results.figures("s", in_turns({name: timer(name) for name in bench.programs}, range(bench.setups)))
    for name in took.keys() - {OURS}:
        results.ratio(f"as a multiple of {name}'s", took[OURS], took[name], at_most=1 if name == DEJA else None)
    index = bench.copy().index
    results.figure("chunks", OURS, sum(segment["chunks"] for segment in internals.manifest(index)["segments"]))
    results.figure("the index, MiB", OURS, sum(f.stat().st_size for f in index.rglob("*") if f.is_file()) / 2**20)
    results.figure(
        "the largest process of any contender, MiB", OURS, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    )


def vectors(bench, results):
    """Final vectors in place of the drafts"""
    took = results.figures(
        "s", {name: seconds(bench.copy(name).prepare, "build") for name in bench.programs if name != DEJA}
    )
    if bench.release:
        results.ratio("as a multiple of the release's", took[OURS], took[bench.release], at_most=0.5)


def queries(bench, results):
    """The history's questions, once the first third of them have warmed the reader"""
    index, checkout, warm_up = bench.copy().index, Checkout(bench.work), len(bench.questions) // 3
    with (
        Child(checkout, "contender.py", "amberdex", index, "hybrid") as ours,
        Child(checkout, "contender.py", "embedding", index) as embedding,
    ):
        contenders = {OURS: ours, "embedding alone": embedding}
        answers = warm_latencies(contenders, bench.questions[:warm_up], bench.questions[warm_up:])
    took = results.figures("ms", {name: [ms for ms, _ in each] for name, each in answers.items()})
    results.ratio("as a multiple of the embedding", took[OURS], took["embedding alone"])


def refresh(bench, results):
    """A whole refresh"""
    copy = bench.copy()
    changes = {
        "nothing changed": lambda: None,
        "one file edited": lambda: _edit(copy),
        "one new message": lambda: _say(copy),
    }

    def timer(change):
        def timed(_):
            change()
            time.sleep(0.1)  # a file that has only just changed is read again by the next refresh too
            return seconds(copy.prepare, "refresh")

        return timed

    copy.prepare("refresh")
    times = in_turns({title: timer(change) for title, change in changes.items()}, range(_ROUNDS))
    took = {title: results.figure(f"{title}: s", OURS, each) for title, each in times.items()}
    for title in list(changes)[1:]:
        results.ratio(f"{title}: as a multiple of an unchanged refresh", took[title], took["nothing changed"])


def live(bench, results):
    """A live server"""
    copy = bench.copy()
    with copy.start("mcp", "--live", "--structured", "--index", copy.index) as server:
        ask(server, id=1, method="initialize", params=HELLO)
        ask(server, method="notifications/initialized")

        def hits(query):
            search = {"name": "search", "arguments": {"query": query}}
            return ask(server, id=2, method="tools/call", params=search)["result"]["structuredContent"]["hits"]

        def until_found(change, after):
            time.sleep(after)
            name, started = change(copy), time.perf_counter()
            while not any(name in hit["snippet"] for hit in hits(name)):
                time.sleep(0.05)
            return time.perf_counter() - started

        for question in bench.questions:
            hits(question)
        for title, change in (("a save", _edit), ("a message", _say)):
            results.figure(f"from {title} to its hit: s", OURS, [until_found(change, 2) for _ in range(_ROUNDS)])
        for title, rest in (("just after that", 0), (f"{_REST_SECONDS} s later", _REST_SECONDS)):
            time.sleep(rest)
            resident = sum(memory_mib(process, "VmRSS") for process in _family(server.pid)) * 2**20 / 1e6
            results.figure(f"all its processes' resident MB, {title}", OURS, resident)
        results.check("idle, MB", resident, at_most=250)
        results.figure("from a save to its hit, after that rest: s", OURS, until_found(_edit, 0))


def _family(process):
    children = " ".join(path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children"))
    return [process, *(each for child in children.split() for each in _family(child))]


def _edit(copy):
    name = f"saved{uuid.uuid4().hex[:8]}"
    with (copy.repo / most_changed(copy.repo)[0]).open("a", encoding="utf-8") as stream:
        stream.write(f"\n// {name}\n")
    return name


def _say(copy):
    """In a conversation of the median size."""
    by_size = sorted(copy.transcripts.glob("*.jsonl"), key=lambda file: file.stat().st_size)
    transcript, name = by_size[len(by_size) // 2], f"said{uuid.uuid4().hex[:8]}"
    last = dict(re.findall(r'"(uuid|timestamp)": ?"([^"]+)"', transcript.read_text("utf-8")))
    line = {"type": "user", "sessionId": transcript.stem, "cwd": str(copy.repo), "timestamp": last["timestamp"]}
    line |= {"uuid": str(uuid.uuid4()), "parentUuid": last["uuid"]}
    with transcript.open("a", encoding="utf-8") as stream:
        stream.write(
            "\n" + json.dumps(line | {"message": {"role": "user", "content": f"Why does {name} time out?"}}) + "\n"
        )
    return name


PARTS = {part.__name__: part for part in (setup, vectors, queries, refresh, live)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=lambda path: Path(path).resolve())
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--release", help="A commit to compare with.")
    parser.add_argument("--deja", type=lambda path: Path(path).resolve(), help="deja-vu's program.")
    parser.add_argument("--setups", type=int, default=3, help="How often each contender is set up.")
    given = parser.parse_args()
    bench = Bench(given)
    for name in given.only:
        results = Results(PARTS[name].__doc__, time.strftime("%Y-%m-%d %H:%M"))
        PARTS[name](bench, results)
        print(results.markdown(), flush=True)


if __name__ == "__main__":
    main()
