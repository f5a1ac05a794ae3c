"""Records with keys of their own, and the data that only looks like them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source, load
from amberdex_pipeline.formats import documents_of, format_of
from amberdex_pipeline.formats.source_file import SourceFile
from support import everything, ids, write

DECISION = {
    "id": "D-1",
    "title": "One queue",
    "decision": "Share a queue",
    "rationale": "Two of them reordered refunds",
}
TEXT = "decision: Share a queue\n\nrationale: Two of them reordered refunds"
SENTENCE = "The worker could not reach the queue and will try again in a few seconds"
DATA = {
    "app.jsonl": [{"time": "2026-03-01", "level": "warn", "msg": SENTENCE}] * 3,
    "loss.jsonl": [{"id": n, "loss": 0.5, "run": "first try"} for n in range(3)],
    "pods.json": json.dumps([{"id": "web", "memory": "512Mi"}]),
    "packages.json": json.dumps([{"name": "kiln", "version": "1.0", "description": SENTENCE}]),
    "single.json": DECISION,
    "tests/decisions.json": json.dumps([DECISION]),
    "fixtures/decisions.jsonl": [DECISION],
    "locales/en.json": json.dumps([{"id": "retry", "translation": SENTENCE}]),
    "repo.json": {"id": 1, "archived": True, "description": "A small kiln controller", "url": "/kiln"},
}


def documents(folder, name, content, **rules):
    file = SourceFile(write(folder, {name: content}) / name, name, Source(folder, **rules), Report())
    return list(documents_of(file, format_of(file))), file.report


@pytest.mark.parametrize("name", ["d.jsonl", "d.json"])
def test_a_decision_is_a_document(index_of, name):
    records = [DECISION | {"status": "accepted", "labels": ["ops"], "decided_at": "2026-03-01", "path": "a.py"}]
    index = index_of({name: records if name.endswith("l") else json.dumps(records)}, strict=True)
    (found,) = everything(index)
    assert (found.id, found.title, found.text, found.path) == ("D-1", "One queue", TEXT, name)
    assert (list(found.tags), found.updated_at[:10], ids(index.search("accepted"))) == (["ops"], "2026-03-01", ["D-1"])
    assert ids(index.search("D-1")) == ["D-1"]


def test_data_stays_in_files(index_of, tmp_path):
    found = {document.id: document.text for document in everything(index_of(DATA, strict=True))}
    assert found == {name: (tmp_path / "src" / name).read_text() for name in DATA}


def test_numbers_are_ids_within_their_file(index_of):
    records = [DECISION | {"id": 1}, DECISION | {"id": 2, "references": [1]}]
    found = everything(index_of({"a.jsonl": records, "b.jsonl": records[:1]}))
    assert [(d.id, list(d.references)) for d in found] == [
        ("a.jsonl#1", []),
        ("a.jsonl#2", ["a.jsonl#1"]),
        ("b.jsonl#1", []),
    ]


@pytest.mark.parametrize("guard", [{"archived": True}, {"status": "Archived"}, {"scope": "user:al"}])
@pytest.mark.parametrize("record", [DECISION, {"id": "a", "lesson": SENTENCE}])
def test_no_layout_escapes_the_archive_or_a_scope(tmp_path, guard, record):
    guarded, filler = record | guard, [{"n": 1}] * 60
    layouts = [
        ("a.jsonl", [guarded]),
        ("fixtures/a.jsonl", [guarded]),
        ("late.jsonl", [*filler, guarded]),
        ("nested.jsonl", [{"n": guarded}]),
        ("a.json", guarded),
        ("late.json", json.dumps([*filler, guarded])),
        ("nested.json", {"decisions": [guarded]}),
        ("wrapped.json", {"decisions": [record]} | guard),
    ]
    for name, content in layouts:
        found, report = documents(tmp_path, name, content)
        assert found or report.skipped or report.warnings, name
        assert all(document.archived or document.scope == "user:al" for document in found), name


def test_deleted_and_doubtful_records_are_reported(tmp_path):
    records = [DECISION, DECISION | {"deleted": True}, DECISION | {"archived": "perhaps"}]
    found, report = documents(tmp_path, "a.jsonl", records)
    assert (len(found), len(report.skipped), len(report.faults)) == (1, 2, 1)


@pytest.mark.parametrize(
    "line",
    [
        {"id": 2, "type": "tool_result", "output": SENTENCE},
        {"id": 2, "message": {"role": "assistant", "parts": [SENTENCE]}},
        {"id": 2, "tool": "bash", "output": SENTENCE},
        {"display": SENTENCE, "pastedContents": {}, "project": "/srv/other"},
    ],
)
def test_an_unknown_transcript_is_bad_input(tmp_path, line):
    found, report = documents(tmp_path, "t.jsonl", [{"id": 1, "prompt": SENTENCE}, line])
    assert (found, len(report.faults)) == ([], 1)
    assert "transcript of an unknown agent" in report.faults[0]


def test_data_with_a_scope_is_told_the_cause_and_the_remedy(tmp_path):
    found, report = documents(tmp_path, "a.jsonl", [{"n": 1, "scope": "team:core"}])
    assert found == []
    assert all(words in report.faults[0] for words in ("has a `scope`", "`fields`", 'format = "code"'))


@pytest.mark.parametrize("before", [1, 60])
@pytest.mark.parametrize(
    "line",
    [
        {"type": "tool_result", "content": "dump"},
        {"role": "tool", "content": "dump"},
        {"role": "function", "content": "dump"},
        {"tool_call_id": "1", "text": "dump"},
        {"role": "user", "content": [{"type": "tool_result", "content": "dump"}]},
        {"role": "assistant", "content": "Hi", "tool_calls": [{"output": "dump"}]},
    ],
)
def test_tools_among_records_with_text_are_left_out(tmp_path, line, before):
    found, report = documents(tmp_path, "t.jsonl", [*[{"text": "Hi"}] * before, line])
    assert ({document.text for document in found}, "dump" in str(found), report.faults) == ({"Hi"}, False, [])


def configured(folder, fields):
    return load(write(folder, {"amberdex.toml": f'[[sources]]\npath = "."\nfields = {fields}'}) / "amberdex.toml")


def test_the_config_maps_fields(tmp_path):
    mapping = (
        '{ id = "no", title = "summary", text = ["pick", "why"], updated_at = "meta.on", scope = [], archived = "old" }'
    )
    fields = configured(tmp_path, mapping).sources[0].fields
    record = {"no": 7, "summary": "Queue", "pick": "one", "why": "order", "meta": {"on": "1970-01-02"}, "scope": "api"}
    records = [record, record | {"old": True}, record | {"old": False, "status": "archived"}]
    (first, *others), report = documents(tmp_path, "fixtures/a.json", json.dumps(records), fields=fields)
    assert (first.id, first.title, first.text) == ("7", "Queue", "pick: one\n\nwhy: order")
    assert (first.updated_at, first.scope, first.archived, report.warnings) == (86_400_000, None, False, [])
    assert [document.archived for document in others] == [True, True]


def test_a_misspelt_key_is_a_warning(tmp_path):
    _, report = documents(tmp_path, "a.jsonl", [DECISION], fields=(("text", ("decison",)),))
    assert all(word in report.warnings[0] for word in ("fields.text", "decison", "rationale"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('"why"', "should be a table"),
        ('{ body = "why" }', "is not a field. The fields are: id, title, text"),
        ("{ text = [1] }", "text should be a record's key"),
        ("{ text = [] }", "at least one key"),
        ('{ text = "why" }\nformat = "code"', 'needs format = "records"'),
    ],
)
def test_a_bad_mapping_is_refused(tmp_path, fields, message):
    with pytest.raises(InvalidRequest, match=f"source 1: fields .*{message}"):
        configured(tmp_path, fields)


def test_a_secret_in_prose_is_redacted(index_of):
    (found,) = everything(index_of({"a.jsonl": [DECISION | {"password": "correct horse battery staple"}]}))
    assert "horse" not in found.text


KEYS = st.sampled_from(
    "id title decision status tags when type name entityType observations from to relationType memory results state "
    "user_id categories app _type key value issue_type priority created_at dependencies cells source metadata".split()
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "entity", "memory", "code", SENTENCE]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=5,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=8), min_size=1, max_size=3))
def test_any_objects_give_documents_or_a_report(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("any")
    for format in ("records", "beads", "mem0", "mcp-memory", "notebook", "auto"):
        found, _ = documents(folder, "a.jsonl", records, format=format)
        assert all(document.id and isinstance(document.text, str) for document in found)
