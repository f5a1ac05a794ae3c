import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from support import build_at, contents, everything, ids

NUZO = [
    {"scope": "project:kiln", "content": "Nine hours.", "tags": ["firing"], "created_at": "2026-03-01T00:00:00Z"},
    {"scope": "project:kiln", "content": "Ten hours.", "tags": [], "expires_at": "2020-01-01T00:00:00Z"},
    {"scope": "project:kiln", "content": "Gone.", "tags": [], "archived_at": "2026-03-02T00:00:00Z"},
]


def smith(id, content, **more):
    return {"Id": id, "Title": id.title(), "Content": content, "LastUpdated": "2026-03-01T09:00:00.1234567Z", **more}


def test_memorysmith_records(index_of):
    supersedes = {"sourceId": "limit", "targetId": "older", "relationType": 1}
    links = [{"Label": "", "Uri": "%Repo%kiln.py", "StartLine": 4, "EndLine": None}]
    limit = smith("limit", "Below 1200.", Status=1, References=["GLAZE"], Conflicts=["hot"], SourceLinks=links)
    index = index_of(
        {
            "Data/Memories/Core/limit.json": limit | {"Relationships": [supersedes]},
            "Data/Memories/Working/limit.json": smith("limit", "Stale.", LastUpdated="2025-01-01T00:00:00Z"),
            "Data/Memories/Core/glaze.json": {
                "Title": "G",
                "Status": "Core",
                "Summary": "Dip.",
                "Evidence": ["Twice."],
            },
            "Data/Memories/Core/older.json": smith("older", "Below 1100."),
            "Data/Tasks/t.json": smith("task", "Sweep."),
            "Data/vars.json": {"Repo": "D:\\"},
        },
        strict=True,
    )
    glaze, limit, older = everything(index)
    assert (glaze.id, glaze.text, glaze.status, older.status) == ("glaze", "Dip.\nTwice.", "Core", "Unconsolidated")
    assert (limit.text, limit.status, limit.conflicts) == ("Below 1200.", "Working", ["hot"])
    assert (limit.source_links, limit.updated_at) == (["%Repo%kiln.py:4"], "2026-03-01T09:00:00.123Z")
    assert [entry.id for entry in index.pack(ids=["Limit"]).entries] == ["limit", "glaze", "older"]
    assert "superseded" in index.search("1100").hits[1].reason


@pytest.mark.parametrize(("admitted", "expected"), [("Anonymous", "a"), ("Authenticated", "ab"), ("Admin", "abc")])
def test_a_restricted_page_needs_the_config_s_leave(index_of, admitted, expected):
    sidecars = {
        "b": {"minimumRole": "Authenticated"},
        "c": {"MinimumRole": 2},
        "d": "{broken",
        "e": {"minimumRole": "?"},
    }
    files = {f"Pages/{name}.md": f"# {name}\ntext" for name in "abcde"}
    files |= {f"Pages/{name}.page.json": content for name, content in sidecars.items()}
    assert "".join(page.title for page in everything(index_of(files, rules={"page_role": admitted}))) == expected


def test_a_nuzo_export_has_stable_ids_and_relations(index_of):
    export = {"format": "nuzo-memory-export", "version": 1, "memories": NUZO}
    relation = {"source_index": 1, "target_index": 0, "relation": "conflicts_with"}
    index = index_of({"e.json": export | {"relations": [relation]}})
    before = {document.text: document.id for document in everything(index)}
    assert [entry.text for entry in index.pack("ten").entries] == ["Ten hours.", "Nine hours."]
    assert {d.text: d.id for d in everything(index_of({"e.json": export | {"memories": NUZO[::-1]}}))} == before


@pytest.mark.parametrize("writer_is_open", [True, False])
def test_a_nuzo_store_is_read_without_a_write(index_of, tmp_path, writer_is_open):
    (tmp_path / "src").mkdir()
    with closing(sqlite3.connect(tmp_path / "src/store.db")) as store:
        store.executescript("PRAGMA journal_mode = WAL; CREATE TABLE memories (id, scope, content, tags, archived_at)")
        for number, memory in enumerate(NUZO):
            row = (f"mem_{number}", memory["scope"], memory["content"], json.dumps(memory["tags"]))
            store.execute("INSERT INTO memories VALUES (?, ?, ?, ?, NULL)", row)
        store.commit()
    # In another process, since the connections of one share their index of the log.
    archive = "c.execute(\"UPDATE memories SET archived_at = '2026-03-02' WHERE id = 'mem_2'\"); c.commit()"
    script = f"import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); {archive}; "
    script += "print(); input()" if writer_is_open else "c.close(); print(); input()"
    command = [sys.executable, "-uc", script, tmp_path / "src/store.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        before = contents(tmp_path / "src")
        found = everything(index_of({}))
        assert contents(tmp_path / "src") == before
        writer.communicate(b"\n")
    assert [(d.id, d.scope, d.tags) for d in found] == [
        ("mem_0", "project:kiln", ["firing"]),
        ("mem_1", "project:kiln", []),
    ]


def test_obsidian_and_basic_memory(index_of):
    note = """---
tags: pottery, "#kiln/gas"
status: draft
created: {{date}}
maker: "[[Potter]]"
---
- [rule] Vent first #safety, not #42 or `#code`
- depends_on [[Gas Supply#Valves|the supply]]
- conflicts_with [[quick-fire]]
| [[Table\\|x]] | [more](sub/more%20notes.md) |
```
#include [[nothing]]
```
"""
    files = {
        "Firing.md": note.replace('pottery, "#kiln/gas"', "pottery, kiln/gas"),
        "sub/Gas Supply.md": "valves",
        "sub/more notes.md": "more",
        "q.md": "---\npermalink: quick-fire\n---\nfast",
        "p.md": "---\naliases: [Potter]\ncity: Kyoto\n---\n",
        ".obsidian/app.json": "{}",
    }
    index = index_of(files, strict=True)
    firing = index.get("Firing.md")
    assert (firing.title, firing.tags, firing.status) == ("Firing", ["pottery", "kiln/gas", "safety"], None)
    linked = [entry.id for entry in index.pack(ids=["Firing.md"]).entries[1:]]
    assert linked == ["q.md", "p.md", "sub/Gas Supply.md", "sub/more notes.md"]
    assert [(hit.id, hit.snippet) for hit in index.search("kyoto").hits] == [("p.md", "city: Kyoto")]
    assert (ids(index.search("draft")), index.status().documents) == (["Firing.md"], 5)


def test_json_that_is_no_record_is_source_unless_the_config_says_otherwise(index_of):
    files = {"tsconfig.json": '{\n // strict\n "a": [1,],\n}', "r.json": {"text": "kiln"}}
    assert [document.kind for document in everything(index_of(files, strict=True))] == ["memory", "code"]
    assert [document.kind for document in everything(index_of(files, rules={"format": "code"}))] == ["code", "code"]


def test_memorysmith_s_machinery_is_left_out_with_a_reason(build):
    machinery = {
        "Data/.history/pages/payroll/000001.md": "# Payroll",
        "Data/.history/memories/gone/000001.json": smith("gone", "Deleted."),
        "Data/Keys/anything.xml": "<key/>",
        "Data/Events/audit.log": "Deleted.",
        "Data/Graph/topic-map-cache.json": {"nodes": ["Payroll"]},
        "Data/Proposals/p.json": {"before": "Payroll"},
        "Data/Training/exports/a.jsonl": [{"text": "Payroll"}],
        "elsewhere/key-0a1b2c3d-0000-4000-8000-0123456789ab.xml": "<key/>",
    }
    kept = {"Data/Memories/Core/a.json": smith("a", "Kept."), "app/Memories/A.cs": "a", "app/Models/B.cs": "b"}
    report = build(machinery | kept, strict=True)
    assert ({skip["path"] for skip in report.skipped}, report.documents) == (set(machinery), len(kept))


def test_nuzo_s_copies_revive_nothing_unless_named(build, tmp_path):
    folder = tmp_path / "src/.nuzo/memory"
    folder.mkdir(parents=True)
    stores = ("memories.sqlite", "memories.sqlite.fts-repair.backup.sqlite", "before.sqlite")
    for name in stores:
        with closing(sqlite3.connect(folder / name)) as store, store:
            store.execute("CREATE TABLE memories (id, scope, content, archived_at)")
            store.execute("INSERT INTO memories VALUES (?, 'project:kiln', 'x', NULL)", [name])
    copies = {
        ".nuzo/memory/exports/e.json": {"format": "nuzo-memory-export", "version": 1, "memories": NUZO},
        ".nuzo/memory/logs/a.log": "Gone.",
        "all.memory.export.md": "Gone.",
        "review.md": "# Nuzo Memory Export\n\n```yaml\nformat: nuzo-memory-export\n```\nGone.",
    }
    report = build(copies, strict=True)
    assert (report.scopes, len(report.skipped)) == ({"project:kiln": 1}, 6)
    named = (folder / stores[1], folder / stores[2], folder / "exports")
    assert [build_at(path, tmp_path / "named").documents for path in named] == [1, 1, 3]
