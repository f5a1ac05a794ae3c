"""Timing calls and whole processes."""

import json
import statistics
import subprocess
import sys
import time

# Runs ahead of a child's code, and reports its peak memory as the last line.
_PEAK = """
import atexit, re
atexit.register(lambda: print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024))
"""


def latencies(searches, warm_up, queries):
    """Median and 95th percentile in ms, on queries that the warm-up did not have.

    Contenders take many short turns, so that the machine's slow spells fall on all alike.
    """
    times = {name: [] for name in searches}
    for search in searches.values():
        _turn(search, warm_up, 15)
    for start in range(0, len(queries), 40):
        for name, search in searches.items():
            times[name] += _turn(search, queries[start : start + 40], 0.7)
    return {name: (statistics.median(each), statistics.quantiles(each, n=20)[-1]) for name, each in times.items()}


def _turn(search, queries, most_seconds):
    times, deadline = [], time.perf_counter() + most_seconds
    for query in queries:
        if (started := time.perf_counter()) < deadline:
            search(query)
            times.append((time.perf_counter() - started) * 1000)
    return times


def seconds(command):
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


def cold(commands, rounds=7):
    """Median seconds of each whole process, taking turns, with the files in the page cache."""
    runs = [{name: seconds(command) for name, command in commands.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(run[name] for run in runs[1:]) for name in commands}


def in_child(code, *arguments):
    """What the code prints as JSON, and the process's peak resident MiB."""
    command = [sys.executable, "-c", _PEAK + code, *map(str, arguments)]
    *_, printed, peak = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return json.loads(printed), float(peak)
