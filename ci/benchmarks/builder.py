"""A build in a process of its own, with the embedding timed or replaced: builder.py KIND SOURCE OUT FACTS [REAL]."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import internals
from measure import memory_mib


def timed(source, out):
    facts = {"texts": []}

    def noted(batches):
        for batch in batches:
            facts["texts"] += batch[1]
            yield batch

    def executor(model, batches):
        started = time.perf_counter()
        yield from internals.embed_on_all_cores(model, noted(batches))
        facts["embedding"] = time.perf_counter() - started

    internals.build_with(executor, source, out)
    return facts


def mixed(source, out, real):
    """Each chunk gets a mix of two real vectors. Its digest picks them, so every build gives it the same."""
    pool = internals.vectors(real)

    def executor(_model, batches):
        for digests, _ in batches:
            picks = np.array([np.frombuffer(digest, "<u4", 2) for digest in digests]) % len(pool)
            first, second = pool[picks.T].astype(np.float32)
            mixes = first + 0.3 * second
            mixes /= np.linalg.norm(mixes, axis=1, keepdims=True)
            yield digests, [row.tobytes() for row in mixes.astype("<f2")]

    internals.build_with(executor, source, out)
    return {"peak MiB": memory_mib("self", "VmHWM")}


if __name__ == "__main__":
    source, out, facts, *real = map(Path, sys.argv[2:])
    facts.write_text(json.dumps({"timed": timed, "mixed": mixed}[sys.argv[1]](source, out, *real)))
