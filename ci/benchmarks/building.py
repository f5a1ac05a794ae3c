"""The build's speed, and the size of what it writes."""

import json
import random
import shutil
import subprocess
from functools import partial

import internals
from checkout import HERE, OURS
from measure import in_page_cache, seconds
from workspace import label

_SENTENCE_TRANSFORMERS = """
import json, sys, time
from sentence_transformers import SentenceTransformer
texts = json.load(sys.stdin)
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.encode(texts[:16])
rates = []
for batch in (8, 32):
    started = time.perf_counter()
    model.encode(texts, batch_size=batch)
    rates.append(len(texts) / (time.perf_counter() - started))
print(max(rates))
"""


def lexical_build_seconds(work, source, _round):
    return seconds(work.ours.build, source, work.scratch() / "index", "--model", "none")


def lexical_build(work, results):
    """A whole build without the model"""
    for size, rounds in ((work.plan.small, work.plan.slow_rounds), (work.plan.large, 1)):
        at, tree = label(size), in_page_cache(work.tree(size))
        results.figure(f"{at}: s", OURS, [lexical_build_seconds(work, tree, number) for number in range(rounds)])


def clean_build(work, results, peer_python):
    """A clean build with the model"""
    at, tree, scratch = label(work.plan.small), work.tree(work.plan.small), work.scratch()
    took = seconds(work.ours.python, HERE / "builder.py", "timed", tree, scratch / "index", scratch / "facts.json")
    facts = json.loads((scratch / "facts.json").read_text())
    _clean_record(work).write_text(json.dumps(took))
    rate = len(internals.chunk_texts(scratch / "index")) / took
    results.figure(f"{at}: s", OURS, took)
    results.figure(f"{at}: chunks a second", OURS, rate)
    results.check(f"{at}: % of the time outside embedding", 100 * (1 - facts["embedding"] / took), at_most=10)
    if peer_python:
        sample = random.Random(0).sample(facts["texts"], min(len(facts["texts"]), 1500))
        command = [peer_python, "-c", _SENTENCE_TRANSFORMERS]
        printed = subprocess.run(command, input=json.dumps(sample), stdout=subprocess.PIPE, text=True, check=True)
        peer_rate = float(printed.stdout.split()[-1])
        results.figure(f"{at}: chunks a second", "sentence-transformers", peer_rate)
        results.check(f"{at}: times as fast as sentence-transformers", rate / peer_rate, at_least=1.8)


def rebuild(work, results):
    """A whole rebuild"""
    size, scratch = work.plan.small, work.scratch()
    tree = shutil.copytree(work.tree(size), scratch / work.tree(size).name)
    build = partial(work.ours.build, tree, shutil.copytree(work.index(size), scratch / "index"))
    build()
    files, chance = sorted(tree.rglob("*.py")), random.Random(0)
    for change, edited, target in (("unchanged", 0, 2), ("1% of the files edited", max(round(len(files) / 100), 1), 5)):
        at, times = f"{label(size)}, {change}", []
        for _ in range(work.plan.slow_rounds):
            for path in chance.sample(files, edited):
                content = path.read_bytes().replace(b"return ", b"return  # edited\n        ", 3)
                path.write_bytes(content + b"\nEDITED = True\n")
            times.append(seconds(build))
        took = results.figure(f"{at}: s", OURS, times)
        if _clean_record(work).exists():
            share = 100 * took["p50"] / json.loads(_clean_record(work).read_text())
            results.check(f"{at}: % of the last clean build", share, at_most=target)


def _clean_record(work):
    return work.folder / f"clean-build-{work.plan.small}.json"


def sizes(work, results):
    """The size of an index"""
    for size in work.plan.sizes:
        at, index = label(size), work.index(size)
        results.figure(f"{at}: chunks", OURS, len(internals.chunk_texts(index)))
        for measure, mib in _mebibytes(index).items():
            results.figure(f"{at}: {measure}, MiB", OURS, mib)
    if work.plan.with_huge:
        at, built = label(work.plan.huge), work.huge_build()
        results.figure(f"{at}: its build when it was made, without embedding, s", OURS, built["seconds"])
        results.figure(f"{at}: peak memory of that build's main process, MiB", OURS, built["peak MiB"])


def _mebibytes(index):
    """Of what would be published, so nothing that an index keeps for its next build."""
    manifest = internals.manifest(index)
    whole = internals.paths_in(manifest) | {"manifest.json"}
    data = whole - internals.paths_in(manifest["model"])
    tables = {path for path in data if not path.endswith(".faiss")}
    groups = {"whole": whole, "without the model's files": data, "without the vectors too": tables}
    return {name: sum((index / path).stat().st_size for path in paths) / 2**20 for name, paths in groups.items()}
