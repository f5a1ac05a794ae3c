"""Real text in any amount: code from this Python's standard library and packages, prose from the labelled sets."""

import hashlib
import json
import os
import shutil
import sysconfig
from pathlib import Path

import amberdex
from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.build import build
from amberdex_pipeline.chunk import Window, chunk
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.document import Document

_PACKAGES = ("numpy", "pyarrow", "botocore", "pydantic", "starlette", "onnx", "rich", "mypy", "ray")
_MAX_FILE_BYTES = 100_000


def indexed(source: Path, out: Path, model: str = DEFAULT.name, *, rerank: bool = False) -> amberdex.Index:
    """Kept between runs, so only the first one embeds."""
    build(Config((Source(source),), model, rerank), out)
    return amberdex.open(out)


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


def tenfold(tree: Path, folder: Path) -> Path:
    """Ten copies of a tree, each in a folder of its own, so that no two chunks share a vector."""
    for copy in range(10):
        if not (folder / f"copy{copy}").exists():
            shutil.copytree(tree, folder / f"copy{copy}", copy_function=os.link)
    return folder


def source_tree(folder: Path, chunks: int) -> Path:
    """Files in a fixed random order until they make `chunks` chunks, so a smaller tree is part of a larger."""
    if folder.exists():
        return folder
    paths = sysconfig.get_paths()
    library, packages = Path(paths["stdlib"]), Path(paths["purelib"])
    pool = {p.relative_to(library).as_posix(): p for p in library.rglob("*.py") if "site-packages" not in p.parts}
    pool |= {p.relative_to(packages).as_posix(): p for name in _PACKAGES for p in (packages / name).rglob("*.py")}
    window, partial = Window(fetch(DEFAULT)), folder.with_suffix(".partial")
    for name in sorted(pool, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if 0 < pool[name].stat().st_size <= _MAX_FILE_BYTES:
            text = pool[name].read_text(encoding="utf-8", errors="replace")
            chunks -= len(chunk(Document(name, text, "code", path=name, verbatim=True, language="python"), window))
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pool[name], partial / name)
            if chunks <= 0:
                return partial.rename(folder)
    raise SystemExit(f"The installed sources are {chunks} chunks short. Install amberdex[test,bench].")
