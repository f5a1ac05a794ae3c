"""What is read in place is what any parquet reader finds in the same file."""

import re
from bisect import bisect_left
from itertools import count
from operator import mul
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.format import terms
from amberdex._core.format.guide import Blob
from amberdex._core.format.manifest import File
from amberdex._core.format.parquet import INT32, INT64, TEXT, Column, Schema, Storage, Table, TableWriter
from amberdex._core.store import checked
from amberdex._search.retrieve.filters import compile_glob
from support import cli, contents, linux_only, notes, python, write

SCHEMA = Schema(
    (
        Column("key", TEXT, Storage.COMPRESSED),
        Column("number", INT32, Storage.FOR_SQL),
        Column("bare", INT64, Storage.BARE),
        Column("packed", INT32, Storage.COMPRESSED),
    ),
    page_bytes=40,
    group_rows=32,
    is_sorted=True,
)
KEYS = st.text("ab\0é🦊", max_size=4)


@given(st.lists(KEYS, max_size=120).map(sorted), KEYS, KEYS, st.integers(1, 50))
def test_a_table_reads_the_same_in_place_however_it_was_batched(tmp_path, keys, low, high, batch):
    numbers, written = list(range(len(keys))), []
    for size in (batch, 1000):
        writer = TableWriter(SCHEMA, tmp_path / "t.parquet")
        for start in range(0, len(keys), size):
            own = numbers[start : start + size]
            writer.add(keys[start : start + size], own, [-n << 33 for n in own], own)
        file = File.named_by_content(writer.path, "t.parquet", writer.finish())
        written.append(writer.path.read_bytes())
    assert written[0] == written[1]
    table, arrow = Table(Blob(file, memoryview(written[0])), SCHEMA), pq.read_table(writer.path).to_pydict()
    assert [key.decode() for key in table.texts(numbers[::-1], "key")[0]] == arrow["key"][::-1] == keys[::-1]
    assert [column.tolist() for column in table.whole("bare", "packed")] == [arrow["bare"], arrow["packed"]]
    start, stop = table.span_of(*(key.encode() for key in sorted((low, high))))
    assert (start, stop) == (bisect_left(keys, min(low, high)), bisect_left(keys, max(low, high)))
    assert [key.decode() for key in table.columns["key"].texts(start, stop)] == keys[start:stop]
    assert table.columns["bare"].numbers(start, stop).tolist() == arrow["bare"][start:stop]
    assert [table.columns["bare"].number(row) for row in numbers] == arrow["bare"]


TERMS = st.builds(mul, st.text("ab\1\2é🦊", min_size=1, max_size=3), st.sampled_from([1, 1, 2, 64, 128]))


@given(st.sets(TERMS, max_size=40).map(sorted), st.lists(TERMS, max_size=5))
def test_a_term_is_found_in_its_row_whatever_its_length(tmp_path, stored, others):
    writer, ones = TableWriter(terms.SCHEMA, tmp_path / "t.parquet"), np.ones(len(stored), np.int32)
    terms.write_terms(writer, stored, ones, ones)
    file = File.named_by_content(writer.path, "t.parquet", writer.finish())
    table, rows = terms.Terms(Blob(file, memoryview(writer.path.read_bytes()))), dict(zip(stored, count()))
    wanted = [*stored, *others, ""]
    assert table.find(wanted) == [(rows[term], rows[term] + 1) if term in rows else (0, 0) for term in wanted]


def test_plain_sql_reads_every_table(example, monkeypatch):
    monkeypatch.chdir(example / "data")
    sql = "SELECT id, record->>'path' FROM '*.documents.parquet' WHERE id = 'key-rotation'"
    assert duckdb.sql(sql).fetchall() == [("key-rotation", "memories.jsonl")]
    assert duckdb.sql("SELECT count(*) FROM '*.lookups.parquet' WHERE key = 'tags:security'").fetchall()[0][0] > 0
    assert duckdb.sql("SELECT count(*) FROM '*.chunks.parquet' WHERE text LIKE '%make rollback%'").fetchall() == [(1,)]


def test_the_dictionary_has_words_as_they_were_written(index_of):
    snapshot = index_of(notes(a="Installations installed getApiKeys instant"))._builds.current()
    segment = snapshot.segment(snapshot.manifest.segments[0])
    assert segment.words_starting("instal") == ["installations", "installed"]
    assert segment.words_starting("get") == ["get", "getapikeys"]


def test_several_processes_write_the_bytes_of_one(tmp_path):
    files = {
        f"{n}.py": "".join(f"def f{n}_{m}(x):\n    return x * {m} + {'y + ' * 30}1\n\n" for m in range(500))
        for n in range(30)
    }
    write(tmp_path / "src", files | {"r.jsonl": [{"text": f"kiln {n}", "scope": f"s{n % 7}"} for n in range(50)]})
    for threads in (1, 2):
        assert cli("build", "src", "--out", f"by{threads}", "--model", "none", "--threads", threads).status == 0
    assert contents(tmp_path / "by1") == contents(tmp_path / "by2")
    assert amberdex.open("by2").search("f29_499", scopes=["project:src"]).hits[0].start_line == 1498


@linux_only
def test_mapped_files_hold_no_descriptors(build, tmp_path):
    build({"r.jsonl": [{"text": f"kiln {n}", "scope": f"s{n}"} for n in range(40)]})
    code = """
import resource, amberdex
from amberdex._core.store import checked
checked._MAPPED_FROM = 0
resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30))
print(len(amberdex.open("index").search("kiln", all_scopes=True, limit=100).hits))
"""
    assert python(code) == "40\n"


@linux_only
def test_released_pages_come_back_when_they_are_read(tmp_path):
    def resident_kb():
        return int(re.search(rf"{re.escape(str(path))}\n.*?Rss: +(\d+)", Path("/proc/self/smaps").read_text(), re.S)[1])

    (path := tmp_path / "blob").write_bytes(content := b"kiln" * (1 << 16))
    data = checked.bytes_of(File.named_by_content(path, "blob"), path)
    assert data == content and resident_kb()
    checked.release_mapped_pages()
    assert not resident_kb() and data == content


@given(
    st.lists(st.sampled_from(["a", "b", "/", "*", "**", "**/", "?"]), min_size=1, max_size=7).map("".join),
    st.text("ab/", max_size=9),
)
def test_a_glob_matches_what_its_plain_translation_does(glob, path):
    glob = glob.rstrip("/") or "a"
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    tokens = re.findall(r"(?<![^/])\*\*/|\*\*|.", glob.removeprefix("/"))
    plain = ("" if "/" in glob else "(?:.*/)?") + "".join(wildcards.get(token, token) for token in tokens)
    expected = re.fullmatch(f"(?:{plain}|{re.escape(glob)})(?:/.*)?", path)
    assert bool(compile_glob(glob).fullmatch(path)) == bool(expected)


@pytest.mark.parametrize("glob", ["*a" * 120 + "b", "**a" * 80 + "b", "**/a*" * 50 + "b"])
def test_a_hostile_glob_ends(glob):
    assert not any(compile_glob(glob).fullmatch(path) for path in ("a" * 1000, "a/" * 500))
