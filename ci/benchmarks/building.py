"""The build's speed and memory."""

import json
import random
import shutil
import subprocess
import sysconfig
from pathlib import Path

import peers
from corpus import source_tree, tenfold
from measure import in_child, seconds

AMBERDEX = Path(sysconfig.get_path("scripts"), "amberdex")

# With a folder of real vectors, each chunk gets a mix of two of them in place of its own.
_BUILD = """
import json, sys, time
started = time.perf_counter()
from pathlib import Path
import numpy as np
from amberdex._store.local import read_manifest
from amberdex_pipeline.build import Options, build
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.embed.local import embed_locally
source, out, *real = map(Path, sys.argv[1:])
embedding, texts = [], []

def timed(model, batches):
    embedding.append(time.perf_counter())
    yield from embed_locally(model, (texts.extend(batch[1]) or batch for batch in batches), None)
    embedding.append(time.perf_counter())

def derived(model, batches):
    segment, chance = read_manifest(real[0]).segments[0], np.random.default_rng(0)
    file = segment.files["vectors"]
    pool = np.fromfile(real[0] / file.path, "<f2", offset=file.size - segment.chunks * 768).reshape(-1, 384)
    for digests, _ in batches:
        first, second = pool[chance.integers(len(pool), size=(2, len(digests)))].astype(np.float32)
        mixed = first + 0.3 * second
        yield digests, [row.tobytes() for row in (mixed / np.linalg.norm(mixed, axis=1)[:, None]).astype("<f2")]

report = build(Config((Source(source),)), out, Options(executor=derived if real else timed))
inside = embedding[1] - embedding[0] if embedding else 0
seconds = time.perf_counter() - started
print(json.dumps({"chunks": report.chunks, "seconds": seconds, "embedding": inside, "texts": texts}))
"""


def clean_build(source, out, *real):
    shutil.rmtree(out, ignore_errors=True)
    return in_child(_BUILD, source, out, *real)


def build_and_rebuild(work, peer_python):
    tree, out = source_tree(work / "tree-10000", 10_000), work / "index-10000"
    clean, _ = clean_build(tree, out)
    rate = clean["chunks"] / clean["seconds"]
    results = {"chunks": clean["chunks"], "clean s": clean["seconds"], "chunks/s": rate}
    results["share outside embedding"] = 1 - clean["embedding"] / clean["seconds"]
    if peer_python:
        (work / "texts.json").write_text(json.dumps(random.Random(0).sample(clean["texts"], 1500)))
        command = [peer_python, "-c", peers.SENTENCE_TRANSFORMERS, work / "texts.json"]
        peer = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])
        results |= {"sentence-transformers chunks/s": peer, "times sentence-transformers": rate / peer}
    return results


def rebuild(work):
    """On copies, so that the index for the query benchmarks stays as it is."""
    copy = work / "rebuild"
    shutil.rmtree(copy, ignore_errors=True)
    tree, out = (shutil.copytree(work / name, copy / name) for name in ("tree-10000", "index-10000"))
    command = [AMBERDEX, "build", tree, "--out", out]
    seconds(command)
    results = {"unchanged s": seconds(command)}
    files = sorted(tree.rglob("*.py"))
    for path in random.Random(0).sample(files, round(len(files) / 100)):
        path.write_bytes(path.read_bytes().replace(b"return ", b"return  # edited\n        ", 3) + b"\nEDITED = True\n")
    return results | {"1% edited s": seconds(command)}


def scaling(work):
    """Everything but the model, which takes the same time for each chunk at any size."""
    real, results = work / "index-100000", {}
    for size in (10_000, 100_000):
        built, peak = clean_build(work / f"tree-{size}", work / "scaling", real)
        results[size] = {"ms a chunk": 1000 * built["seconds"] / built["chunks"], "peak MiB": peak}
    return results


def million(work):
    tree = tenfold(work / "tree-100000", work / "tree-1000000")
    built, peak = clean_build(tree, work / "index-1000000", work / "index-100000")
    return {"chunks": built["chunks"], "seconds": built["seconds"], "peak MiB": peak}
