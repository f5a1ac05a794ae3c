"""The reader's speed, memory and recall."""

import json
import random
import re
import sys

import numpy as np

import amberdex
import peers
from amberdex._search.weights import WEIGHTS
from amberdex._store.local import read_manifest
from amberdex._text.stopwords import stopwords
from amberdex_pipeline.evaluate.known_items import known_item_cases
from building import AMBERDEX
from corpus import indexed, messages, write_jsonl
from measure import cold, in_child, latencies

_QUERY = "retry connection after timeout"
_SERVE = """
import json, sys, amberdex
index = amberdex.open(sys.argv[1])
print(sum(len(index.search(query, scopes=sys.argv[3:]).hits) for query in json.load(open(sys.argv[2]))))
"""
_STORE = """
import json, statistics, sys, time
import amberdex, duckdb

def ms(call):
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000

whole, bare, queries = sys.argv[1], sys.argv[2], json.load(open(sys.argv[3]))
own = {"scopes": ["project:0"]}
times = {"status ms": ms(lambda: amberdex.open(whole).status(**own))}
times["fallback ms"] = ms(lambda: amberdex.open(bare).search(queries[0], **own))
index = amberdex.open(whole)
times["loading the model and FAISS ms"] = ms(lambda: (index._builds.current().encoder, __import__("faiss")))
times["first ms"] = ms(lambda: index.search(queries[1], **own))
times["warm ms"] = statistics.median(ms(lambda: index.search(query, **own)) for query in queries[2:])
print(json.dumps(times))
"""


def four_words(texts, count):
    """Four different words of one chunk, as someone who half remembers it would type."""
    chance, queries, ignored = random.Random(0), [], stopwords("english")
    while len(queries) < count:
        words = sorted(set(re.findall(r"\b[a-z]{3,}\b", chance.choice(texts).lower())) - ignored)
        if len(words) >= 4:
            queries.append(" ".join(chance.sample(words, 4)))
    return queries


def _parts(index):
    snapshot = index._builds.current()
    return snapshot.segment(snapshot.manifest.segments[0]).vectors, lambda text: snapshot.encoder.embed_query(text)[0]


def warm(work, size, *, with_peers=True):
    folder = work / f"index-{size}"
    index, texts = amberdex.open(folder), peers.chunk_texts(work / f"index-{min(size, 100_000)}")
    vectors, embed = _parts(index)
    apart = amberdex.open(folder)  # or lexical search would find each query's terms cached by hybrid search
    searches = {"embedding": embed, "hybrid": index.search, "lexical": lambda q: apart.search(q, mode="lexical")}
    queries, recalls = four_words(texts, 2600), {}
    if with_peers:
        exact = vectors.codes.view(np.float16).astype(np.float32)
        flat, ivf = (
            peers.lancedb_table(work / f"LanceDB {name}-{size}", texts, exact, indexed=name == "indexed")
            for name in ("flat", "indexed")
        )
        sample = [embed(query) for query in queries[:100]]
        recalls["LanceDB indexed, recall"] = peers.lancedb_recall(ivf, exact, sample)
        searches |= {
            "FTS5": peers.fts5(texts),
            "tantivy": peers.tantivy(texts),
            "LanceDB flat": peers.lancedb(flat, embed),
            "LanceDB indexed": peers.lancedb(ivf, embed),
            "LanceDB at recall 0.98": peers.lancedb(ivf, embed, peers.lancedb_tuning(ivf, exact, sample, 0.98)),
        }
    return {name: p50 for name, (p50, _) in latencies(searches, queries[:1000], queries[1000:]).items()} | recalls


def cold_start(work, sizes):
    commands = {f"hybrid {size}": [AMBERDEX, "search", _QUERY, "--index", work / f"index-{size}"] for size in sizes}
    commands["lexical 10000"] = [*commands["hybrid 10000"], "--mode", "lexical"]
    model = [work / "index-10000" / file.path for file in read_manifest(work / "index-10000").model.files.values()]
    for name in ("LanceDB flat", "LanceDB indexed"):
        commands[name] = [sys.executable, "-c", peers.LANCEDB_COLD, work / f"{name}-10000", *model, _QUERY]
    return cold(commands)


def memory(work, sizes):
    (work / "queries.json").write_text(json.dumps(four_words(peers.chunk_texts(work / "index-100000"), 600)))
    return {size: in_child(_SERVE, work / f"index-{size}", work / "queries.json")[1] for size in sizes}


def recall(work, size):
    """Of the chunks that the vector arm hands to ranking, against an exact scan, under random filters."""
    index = amberdex.open(work / f"index-{size}")
    (vectors, embed), chance = _parts(index), np.random.default_rng(0)
    queries = np.array([embed(text) for text in four_words(peers.chunk_texts(work / "index-10000"), 100)])
    blocks = np.array_split(vectors.codes.view(np.float16), 50)
    exact = np.hstack([queries @ block.astype(np.float32).T for block in blocks])
    results = {}
    for kept in (1, 0.5, 0.01, 0.0001):
        allowed = chance.permutation(len(vectors.codes)) < max(kept * len(vectors.codes), 1)
        k, found = min(10, int(allowed.sum())), 0
        for query, cosines in zip(queries, exact, strict=True):
            nearest = vectors.nearest(query, WEIGHTS.depth, None if kept == 1 else allowed)
            top = nearest[np.argsort(-vectors.cosines(query, nearest))[:k]]
            found += int((cosines[top] >= np.partition(cosines[allowed], -k)[-k] - 1e-6).sum())
        results[kept] = found / (k * len(queries))
    return results


def rare_terms(work, data):
    index = indexed(write_jsonl(work / "messages.jsonl", messages(data)), work / "messages")
    queries = [case.query.split()[0] for case in known_item_cases(index, 800, [])]
    index = amberdex.open(work / "messages")
    searches = {"lexical": lambda q: index.search(q, mode="lexical")}
    searches["FTS5"] = peers.fts5(peers.chunk_texts(work / "messages"))
    files = read_manifest(work / "messages").segments[0].files.values()
    times = {f"{name} p95": p95 for name, (_, p95) in latencies(searches, queries[:400], queries[400:]).items()}
    return times | {"MiB without the model": sum(file.size for file in files) / 2**20}


def small_store(work, data):
    texts = [record["text"] for record in messages(data, 2600)]
    records = [{"id": str(number), "text": text, "scope": f"project:{number % 3}"} for number, text in enumerate(texts)]
    crowd = [record | {"scope": f"project:other-{record['id']}"} for record in records[1600:]]
    for name, extra in (("store", []), ("store-bare", []), ("store-crowded", crowd)):
        indexed(write_jsonl(work / "store.jsonl", records[:1600] + extra), work / name)
    for path in (work / "store-bare/data").glob("*.faiss"):
        path.unlink()
    (work / "recall.json").write_text(json.dumps(four_words(texts[:1600:3], 100)))
    runs = [in_child(_STORE, work / "store", work / "store-bare", work / "recall.json") for _ in range(5)]
    results = {name: float(np.median([times[name] for times, _ in runs])) for name in runs[0][0]}
    names = ("store", "store-crowded")
    peaks = {f"{name} MiB": in_child(_SERVE, work / name, work / "recall.json", "project:0")[1] for name in names}
    command = [AMBERDEX, "search", "painting", "--scope", "project:0", "--index"]
    return results | peaks | cold({f"{name} cold s": [*command, work / name] for name in names})
