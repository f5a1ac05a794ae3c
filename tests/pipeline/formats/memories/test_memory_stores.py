"""The MCP memory server, mem0 and beads."""

import json

import pytest

from support import everything, ids, jsonl, stored_text

DAY = "2026-03-01T09:00:00Z"


def entity(name, *observations, **more):
    return {"type": "entity", "name": name, "entityType": "service", "observations": observations} | more


def relation(source, target):
    return {"type": "relation", "from": source, "to": target, "relationType": "depends_on"}


def issue(id, **more):
    return {"id": id, "title": f"Title of {id}", "issue_type": "bug", "priority": 1, "created_at": DAY} | more


ENTITIES, RELATIONS = [entity("Till", "Rounds half up"), entity("Ledger")], [relation("Till", "Ledger")]


@pytest.mark.parametrize(
    "files",
    [
        {"memory.jsonl": [{"type": "_aim"}, *RELATIONS, *ENTITIES]},
        {"memory.json": jsonl(ENTITIES + RELATIONS).strip()},
        {"graph.json": {"entities": ENTITIES, "relations": RELATIONS}},
    ],
)
def test_an_entity_is_a_memory_with_its_relations(index_of, files):
    index = index_of(files, strict=True)
    ledger, till = everything(index)
    assert (ledger.id, till.kind, list(till.tags), list(till.references)) == (
        "Ledger",
        "memory",
        ["service"],
        ["Ledger"],
    )
    assert till.text == "Rounds half up\nTill depends_on Ledger"
    assert ids(index.search("depends on")) == ["Till"]


def test_a_graph_keeps_stray_relations_and_obeys_the_archive(build, index_of):
    lines = [entity("Old", "x", archived=True), relation("Old", "Till"), relation("Ghost", "Till"), {"type": "entity"}]
    assert [fault[:20] for fault in build({"memory.jsonl": lines}).faults] == ["memory.jsonl: line 4"]
    assert [document.text for document in everything(index_of({}))] == ["Ghost depends_on Till"]


SAVED = [{"id": "m1", "memory": "Likes tea", "user_id": "al", "categories": ["food"], "metadata": {"via": "kiosk"}}]


@pytest.mark.parametrize("files", [{"a.json": {"results": SAVED}}, {"a.json": json.dumps(SAVED)}, {"a.jsonl": SAVED}])
def test_mem0_results(index_of, files):
    index = index_of(files, strict=True)
    assert [(d.id, d.text, list(d.tags)) for d in everything(index)] == [("m1", "Likes tea", ["food", "user:al"])]
    assert ids(index.search("kiosk")) == ["m1"]


def test_mem0_keeps_scopes_and_graph_edges(build, index_of):
    edges = [{"source": "al", "relationship": "drinks", "target": "oolong"}]
    files = {"a.json": {"scope": "user:al", "results": SAVED, "relations": edges}}
    assert list(build(files).scopes) == ["user:al"]
    assert [d.text for d in everything(index_of(files))] == ["al drinks oolong", "Likes tea"]


def test_the_markdown_export_is_a_memory_a_block(index_of):
    block = (
        "---\nid: {}\ncreated_at: {}\ntype: decision\nconfidence:\nbranch: main\nfiles:\ncategories: a, b\n---\n{}\n\n"
    )
    text = block.format("m1", DAY, "Above\n\n---\nbelow a rule") + block.format("m2", "", "Second")
    first, second = everything(index_of({"saved.md": text}, strict=True))
    assert (first.text, list(first.tags), first.updated_at[:10]) == ("Above\n\n---\nbelow a rule", ["a", "b"], DAY[:10])
    assert (second.id, second.text) == ("m2", "Second")


@pytest.mark.parametrize("format", ["auto", "records", "code"])
@pytest.mark.parametrize("name", ["memories.json", "memories.jsonl"])
def test_openmemory_states(index_of, tmp_path, format, name):
    states = ("active", "paused", "archived", "deleted", "shredded")
    memories = [{"id": s, "content": f"text{s}", "state": s, "app": None, "categories": []} for s in states]
    backup = {"user": {"email": "al@example.com"}, "memories": memories, "export_meta": {}}
    index = index_of({name: memories if name.endswith("l") else backup}, rules={"format": format})
    assert [d.id for d in everything(index)] == ["active"]
    assert [d.id for d in everything(index, include_archived=True)] == ["active", "archived", "paused"]
    stored = stored_text(next(tmp_path.rglob("manifest.json")).parent)
    assert [word for word in ("textactive", "textdeleted", "textshredded", "al@") if word in stored] == ["textactive"]


@pytest.mark.parametrize("format", ["auto", "code"])
def test_beads(build, index_of, tmp_path, format):
    people = {"owner": "al@example.com", "assignee": "al@example.com"}
    issues = [
        issue("bd-1", description="Slow export", dependencies=[{"depends_on_id": "bd-2", "type": "supersedes"}]),
        issue("bd-2", description="Slow export", labels=["cli"], **people),
        issue("bd-3", notes="Seen twice", comments=[{"author": "al@example.com", "text": "Me too"}]),
        issue("bd-4", status="tombstone", description="buried"),
        {"_type": "memory", "key": "style", "value": "Use tabs"},
    ]
    sides = ["backup/issues.jsonl", "beads.jsonl", "beads.left.jsonl", "deletions.jsonl", "interactions.jsonl"]
    files = {".beads/issues.jsonl": issues} | {f".beads/{side}": [issue("bd-4", notes="buried")] for side in sides}
    report = build(files, strict=True, rules={"format": format})
    assert sorted(skip["path"] for skip in report.skipped) == sorted(files)
    index = index_of(files, rules={"format": format})
    old, new, third, memory = everything(index)
    assert (list(old.references), list(new.tags), memory.text) == (["bd-2"], ["cli"], "Use tabs")
    assert third.text == "Notes: Seen twice\n\nComment: Me too"
    assert ids(index.search("bd-3"))[0] == "bd-3"
    assert ids(index.search("slow export")) == ["bd-2", "bd-1"]
    stored = stored_text(next(tmp_path.rglob("manifest.json")).parent)
    assert [word for word in ("Slow", "buried", "al@") if word in stored] == ["Slow"]


def test_a_broken_backup_is_never_a_plain_file(build):
    text = '{\n"memories": [{"content": "x", "state": "deleted", "category_ids": []},]}'
    report = build({"a.md": "x", "memories.json": text})
    assert (report.documents, "not valid JSON" in report.faults[0]) == (1, True)


def test_one_empty_result_costs_only_itself(build):
    report = build({"a.json": {"results": [{"id": "m0", "memory": None}, *SAVED]}})
    assert (report.documents, "memory 1 has no" in report.faults[0]) == (1, True)
