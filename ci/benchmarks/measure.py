"""Timing queries and whole processes. Contenders take short turns, so the machine's slow spells fall on all alike."""

import json
import re
import subprocess
import time
from functools import cache
from pathlib import Path

_TURN = 25


class Child:
    """A script of this folder that answers each line of JSON with another. Its first line says that it is ready."""

    def __init__(self, checkout, script, *arguments):
        script = Path(__file__).resolve().with_name(script)
        self.process = checkout.start(script, *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.greeting = self.receive()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def receive(self):
        if not (line := self.process.stdout.readline()):
            raise SystemExit(f"{' '.join(self.process.args)} stopped. Its error is above.")
        return json.loads(line)

    def ask(self, message):
        self.send(message)
        return self.receive()


def warm_latencies(contenders, warm_up, queries):
    """Each contender's ms and count of hits for each query. The warm-ups are not timed, so they run at once."""
    for contender in contenders.values():
        contender.send(warm_up)
    for contender in contenders.values():
        contender.receive()
    answers = {name: [] for name in contenders}
    for start in range(0, len(queries), _TURN):
        for name, contender in contenders.items():
            answers[name] += contender.ask(queries[start : start + _TURN])
    return answers


def seconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def in_turns(calls, inputs):
    """What each call returns for each input."""
    rounds = [{name: call(each) for name, call in calls.items()} for each in inputs]
    return {name: [results[name] for results in rounds] for name in calls}


def search_seconds(searches, queries):
    """The first query is not counted: it brings the files into the page cache."""
    timers = {name: lambda query, search=search: seconds(search, query) for name, search in searches.items()}
    return {name: times[1:] for name, times in in_turns(timers, queries).items()}


@cache
def in_page_cache(folder):
    """Reads the folder once a run, so that nobody waits for the disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        path.read_bytes()
    return folder


def memory_mib(process, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024
