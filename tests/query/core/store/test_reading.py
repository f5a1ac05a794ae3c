"""What a reader does and does not do to the machine that it runs on."""

import json
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest

import amberdex
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import File
from amberdex._core.format.vectors import Sketch, write_vectors
from amberdex._core.store.cache import Cache
from amberdex._core.store.local import LocalStore
from support import MODES, SHOP, cli, contents, ids, linux_only, program, python

SEARCH = """
import json, sys, amberdex
index = amberdex.open(sys.argv[1])
response = index.search("rotate keys", scopes=["project:shop"], mode=sys.argv[2], tags=["security"])
index.pack("port", scopes=["project:shop"], mode=sys.argv[2], backlinks=True)
print(json.dumps([response.to_dict(), sorted({name.partition(".")[0] for name in sys.modules})]))
"""


@pytest.mark.parametrize("mode", ["lexical", "hybrid"])
def test_the_read_side_imports_little(example, mode):
    modules = set(json.loads(python(SEARCH, example, mode))[1])
    heavy = {
        "duckdb",
        "pyarrow",
        "pandas",
        "amberdex_pipeline",
        "amberdex_models",
        "boto3",
        "mcp",
        "typer",
        "huggingface_hub",
    }
    assert not heavy & modules
    assert {"faiss", "onnxruntime"} & modules == (set() if mode == "lexical" else {"faiss", "onnxruntime"})


def test_a_moved_read_only_index_answers_the_same_with_an_empty_home(example, tmp_path):
    moved, home = shutil.copytree(example, tmp_path / "it's [a] k=v" / "index"), tmp_path / "home"
    home.mkdir()
    for path in (moved, *moved.rglob("*")):
        path.chmod(stat.S_IRUSR | stat.S_IXUSR)
    environment = {"HOME": str(home), "TMPDIR": str(home), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    answer = json.loads(python(SEARCH, moved, "hybrid", env=environment, cwd=home))[0]
    assert answer == amberdex.open(example).search("rotate keys", tags=["security"], **SHOP).to_dict()
    assert answer["hits"]
    assert (list(home.iterdir()), contents(moved)) == ([], contents(example))


@linux_only
def test_a_query_makes_no_write_and_no_connection(example, tmp_path):
    import subprocess
    import sys

    calls = "trace=%network,openat,creat,mkdir,mkdirat,rename,renameat,renameat2,unlink,unlinkat"
    command = [program("strace"), "-f", "-o", "trace", "-e", calls, sys.executable, "-B", "-c", SEARCH]
    subprocess.run([*command, example, "hybrid"], check=True, env={"HOME": str(tmp_path)}, capture_output=True)
    lines = [line for line in (tmp_path / "trace").read_text().splitlines() if "(" in line]
    assert any("manifest.json" in line for line in lines)
    assert [line for line in lines if "O_RDONLY" not in line and "SIGCHLD" not in line] == []


@pytest.mark.parametrize("pattern", ["*.model.onnx", "*.tokenizer.json", "*.vectors.faiss"])
def test_without_the_model_or_vectors_search_falls_back_and_says_so(example, tmp_path, pattern):
    copy = shutil.copytree(example, tmp_path / "copy")
    for path in (copy / "data").glob(pattern):
        path.unlink()
    for mode in ("semantic", "hybrid"):
        response = amberdex.open(copy).search("port", mode=mode, **SHOP)
        assert (response.mode, response.requested_mode, ids(response)) == ("lexical", mode, ["api-port"])
        assert "missing" in response.warnings[0]
    assert (amberdex.open(copy).status(**SHOP).vectors == 0) == ("vectors" in pattern)


def test_many_threads_get_the_answers_of_one(example, monkeypatch):
    requests = [(query, mode) for query in ("port", "billed twice", "rollback", "retry", "") for mode in MODES] * 8
    alone = amberdex.open(example)
    expected = [alone.search(query, mode=mode, all_scopes=True) for query, mode in requests]
    monkeypatch.setenv("AMBERDEX_MEMORY_MB", "0.02")  # so that the threads also evict each other's pieces
    shared = amberdex.open(example)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda r: shared.search(r[0], mode=r[1], all_scopes=True), requests)) == expected


def test_hits_from_many_pages_get_their_own_texts(index_of):
    count = 10_243
    wanted = {f"{number:05}" for number in (*range(0, count, 200), count - 1)}
    ids = (f"{number:05}" for number in range(count))
    index = index_of([{"id": id, "text": f"{'kiln' if id in wanted else 'wheel'} {id}"} for id in ids])
    assert {hit.id: hit.snippet for hit in index.search("kiln", limit=100).hits} == {id: f"kiln {id}" for id in wanted}


def test_a_file_is_opened_again_only_if_it_has_changed(example, tmp_path):
    store = LocalStore(shutil.copytree(example, tmp_path / "copy"))
    file = store.manifest().segments[0].files["chunks"]
    path, opened = tmp_path / "copy" / file.path, store.open(file)
    assert store.open(file) is opened
    (tmp_path / "zeros").write_bytes(bytes(file.size))
    (tmp_path / "zeros").replace(path)
    with pytest.raises(amberdex.UnusableIndex, match="does not match"):
        store.open(file)


def test_the_cache_is_bounded_and_keeps_what_is_used():
    cache = Cache(10_000)
    for number in range(100):
        cache.put(number, number, 1000)
        assert cache.get(0) == 0
    assert sum(cache.get(number) is not None for number in range(100)) <= 10


@pytest.mark.parametrize("kept", [1, 0.5, 0.01])
def test_the_sketch_finds_what_exact_search_finds(tmp_path, kept):
    chance = np.random.default_rng(0)
    vectors = (chance.normal(size=(6050, 24)) @ chance.normal(size=(24, 384)) + 2).astype(np.float32)
    faiss.normalize_L2(vectors)
    stored, queries, allowed = vectors[:6000], vectors[6000:], chance.random(6000) < kept
    path, guide = write_vectors([stored.astype("<f2").view(np.uint8)], 6000, 384, tmp_path)["sketch"]
    index = Sketch(Blob(File.named_by_content(path, path.name, guide), memoryview(path.read_bytes())), 6000, 384)
    found = 0
    for query in queries:
        nearest = index.nearest(query, 96, None if kept == 1 else allowed)
        assert allowed[nearest].all()
        found += len(set(np.where(allowed, stored @ query, -9).argsort()[-10:]) & set(nearest))
    assert found / 500 >= 0.98


def test_the_command_line_finds_the_index_and_keeps_its_streams_apart(example, tmp_path, monkeypatch):
    assert cli("search", "x").status == 3
    shutil.copytree(example, tmp_path / ".amberdex")
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    found = cli("search", "refund", "--scope", "project:shop")
    assert (found.status, found.err) == (0, "")
    assert found.out.startswith("src/payments.py:14  refund")
    nothing = cli("search", "sourdough starter", "--scope", "project:shop", "--format", "json")
    assert (nothing.status, nothing.json["status"]) == (1, "no_match")
    monkeypatch.setenv("AMBERDEX_INDEX", str(tmp_path / "absent"))
    assert "absent" in cli("status").err


def test_stored_text_cannot_drive_the_terminal(build, monkeypatch):
    build({"r.jsonl": [{"id": "a", "title": "\x1b]0;x\x07", "text": "kiln \x1b[2J\x9b\u202e"}]})
    for command in (("search", "kiln"), ("get", "a"), ("pack", "kiln")):
        out = cli(*command, "--index", "index").out
        assert "kiln" in out
        assert not set("\x1b\x07\x9b\u202e") & set(out)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[1;33mkiln\x1b[0m" in cli("search", "kiln", "--index", "index").out


def test_a_plain_search_needs_no_typer_and_means_the_same(example):
    flags = [("--index", example), ("--scope", "project:shop"), ("--tag", "storage"), ("--tag", "x"), ("--limit", 1)]
    plain = ["search", "postgresql", "--explain", *(str(part) for flag in flags for part in flag)]
    by_typer = cli("search", "--explain", *(f"{flag}={value}" for flag, value in flags), "--", "postgresql")
    assert "Orders" in by_typer.out
    assert cli(*plain) == by_typer
    code = "import sys; sys.modules['typer'] = None; from amberdex_pipeline.cli import main; main()"
    assert python(code, *plain, encoding="utf-8") == by_typer.out
