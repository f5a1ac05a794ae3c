"""Real text in any amount: code from this Python's standard library and packages, prose from the labelled sets."""

import hashlib
import json
import os
import random
import re
import shutil
import sysconfig
from pathlib import Path

from internals import chunk_counter
from internals import indexed as indexed

_PACKAGES = ("numpy", "pyarrow", "botocore", "pydantic", "starlette", "onnx", "rich", "mypy", "ray")
_MAX_FILE_BYTES = 100_000
# We drop these from a query and the peers do not, so no query has them.
_STOPWORDS = """
    about after again also and any are because been before being both but can could did didn does doesn doing don
    during each for from had has have having her here hers him his how into isn its just many might more most much
    must nor not often once other our ours over shall she should some such than that the their theirs them then there
    these they this those through too under until very via was were what when where whether which while who whom
    whose why will with would you your yours
"""


def read_jsonl(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_jsonl(path: Path, records: list[dict]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def messages(data: Path, count: int = 9000) -> list[dict]:
    """LoCoMo's messages in one scope, filled up with sentences of SciFact's abstracts, an abstract a session."""
    records = [record | {"scope": "project:messages"} for record in read_jsonl(data / "locomo/corpus.jsonl")]
    for abstract in read_jsonl(data / "scifact/corpus.jsonl"):
        shared = {"kind": "message", "scope": "project:messages", "session": abstract["_id"]}
        sentences = enumerate(abstract["text"].split(". "))
        records += [{"id": f"{abstract['_id']}/{number}", "text": text, **shared} for number, text in sentences]
    return records[:count]


def four_words(texts, count: int) -> list[str]:
    """Four different words of one chunk, as someone who half remembers it would type."""
    chance, queries, ignored = random.Random(0), [], set(_STOPWORDS.split())
    while len(queries) < count:
        words = sorted(set(_words(chance.choice(texts))) - ignored)
        if len(words) >= 4 and (query := " ".join(chance.sample(words, 4))) not in queries:
            queries.append(query)
    return queries


def short_texts(texts, count: int) -> list[str]:
    """Different runs of twelve words, about the length of a memory."""
    chance, found = random.Random(0), {}
    while len(found) < count:
        words = _words(chance.choice(texts))
        if len(words) > 12:
            start = chance.randrange(len(words) - 12)
            found[" ".join(words[start : start + 12])] = None
    return list(found)


def _words(text) -> list[str]:
    return re.findall(r"\b[a-z]{3,}\b", text.as_py().lower())


def tenfold(tree: Path, folder: Path) -> Path:
    """Ten copies of a tree, each in a folder of its own, so that no two chunks share a vector."""
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for copy in range(10):
            shutil.copytree(tree, partial / f"copy{copy}", copy_function=os.link)
        partial.rename(folder)
    return folder


def source_tree(folder: Path, chunks: int) -> Path:
    """Files in a fixed random order until they make `chunks` chunks, so a smaller tree is part of a larger."""
    if folder.exists():
        return folder
    paths = sysconfig.get_paths()
    library, packages = Path(paths["stdlib"]), Path(paths["purelib"])
    pool = {p.relative_to(library).as_posix(): p for p in library.rglob("*.py") if "site-packages" not in p.parts}
    pool |= {p.relative_to(packages).as_posix(): p for name in _PACKAGES for p in (packages / name).rglob("*.py")}
    count_chunks, partial = chunk_counter(), folder.with_suffix(".partial")
    for name in sorted(pool, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if 0 < pool[name].stat().st_size <= _MAX_FILE_BYTES:
            text = pool[name].read_text(encoding="utf-8", errors="replace")
            chunks -= count_chunks(name, text)
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pool[name], partial / name)
            if chunks <= 0:
                return partial.rename(folder)
    raise SystemExit(f"The installed sources are {chunks} chunks short. Install amberdex[test,bench].")
