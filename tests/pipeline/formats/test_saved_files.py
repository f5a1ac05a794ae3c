"""Files as people save them give the same result as clean ones, and bad ones never end a build."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.documents.cleaning import clean
from amberdex_pipeline.formats import READERS
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Doubtful, to_tags, to_time
from support import everything, jsonl

# A legacy encoding is told by its words, so each file has a sentence.
SAID = "Le café est très chaud, et la “théière” coûte déjà 5 € près de la fenêtre."
MESSAGE = {"type": "user", "sessionId": "s", "uuid": "u", "cwd": "/k", "message": {"content": SAID}}
CLEAN = {
    "a.md": "---\ntitle: Café\ntags: [a, b]\n---\n# Kiln\n\nIt’s hot.\n",
    "b.jsonl": jsonl([{"id": "x", "text": SAID}, {"text": "second"}]),
    "c.json": json.dumps([{"id": "y", "text": SAID}], indent=1, ensure_ascii=False),
    "d.jsonl": jsonl([MESSAGE]),
    "e.py": "def é():\n    pass\n",
}
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without a bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
}
KEYS = """type message content role text payload id sessionId cwd timestamp items session memories relations format
version tags scope archived status Relationships SourceLinks attachment title path kind item source"""
WORDS = "session message user assistant text session_meta response_item event_msg nuzo-memory-export 1 tool_use"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS.split()) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6),
)
OBJECTS = st.lists(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=8), max_size=4).map(jsonl)
YAML = st.lists(st.sampled_from([*"\n\n:-[]{}\"'&*!|>#,?\t ", "---\n", "tags", "archived", "a", ": "])).map("".join)
TOML = st.lists(st.sampled_from([*'\n\n=.[]{}"1 ', "+++\n", "tags", "archived", " = ", "true"])).map(
    lambda parts: "+++\n" + "".join(parts)
)


@pytest.mark.parametrize("form", SAVED_AS)
def test_encodings_and_line_ends(build, form):
    clean = build(CLEAN, strict=True)
    assert clean.documents == 6
    assert build({name: SAVED_AS[form](text) for name, text in CLEAN.items()}, strict=True).build_id == clean.build_id


def test_key_case_blank_lines_and_lists_as_strings(index_of):
    def seen(files):
        return [(d.id, d.text, d.tags, d.updated_at) for d in everything(index_of(files, strict=True))]

    clean = {
        "r.jsonl": [{"text": "x", "tags": ["a", "b"], "updated_at": "2026-03-01"}],
        "n.md": "---\ntags: [c]\n---\ny",
    }
    typed = {
        "r.jsonl": '\n\n{"Text": "x", "TAGS": "a, b", "updatedAt": "1 March 2026"},\n\n',
        "n.md": "\n--- \nTags: c\n---\ny",
    }
    assert seen(typed) == seen(clean)


@pytest.mark.parametrize("value", ["a,b", "a; b", "#a #b", '["a", "b"]', ["#a", None, "b"], ["a, b"]])
def test_tag_spellings(value):
    assert to_tags(value) == ["a", "b"]


@pytest.mark.parametrize(
    "value",
    [
        *("2026-03-25", "2026/03/25", "20260325", "25.03.2026", "3/25/2026", "March 25, 2026", "25 Mar 2026"),
        *("2026-03-25 00:00", "2026-03-25T01:00:00+01:00", "Wed, 25 Mar 2026 00:00:00 GMT", 1774396800, 1774396800000),
    ],
)
def test_date_spellings(value):
    assert to_time(value) == 1774396800000


@pytest.mark.parametrize("value", ["01/02/2026", "March", "12", "2026-03-25 10:00 IST", "soon", "9" * 400, True])
def test_a_date_is_never_guessed(value):
    with pytest.raises(Doubtful):
        to_time(value)


def test_an_ambiguous_value_names_its_file_line_and_cause(build):
    report = build({"n.md": "---\ntitle: x\nupdated: 01/02/2026\n---\ntext"})
    assert (report.documents, report.warnings[0][:7], "ambiguous" in report.warnings[0]) == (1, "n.md:3:", True)


@pytest.mark.parametrize(
    ("matter", "expected"),
    [
        ('archived: "true"', [True]),
        ("Archived: yes", [True]),
        ('archived: "false"', [False]),
        ("status: Archived", [True]),
        ("archived_at: 2026-01-01", [True]),
        ("metadata:\n  archived: true", [True]),
        ("title: a: b\narchived: true", [True]),
        ("tags: [open\narchived: true", [True]),
        ("archived:true", [True]),
        ("archived: maybe", []),
        ("archived: true\narchived: false", []),
        ('{"archived": true,, }', []),
        ("scope: [project:a, project:b]", []),
    ],
)
def test_a_doubt_never_makes_a_document_visible(build, tmp_path, matter, expected):
    report = build({"n.md": f"---\n{matter}\n---\ntext"})
    assert [d.archived for d in everything(amberdex.open(tmp_path / "index"), include_archived=True)] == expected
    assert len(report.skipped) == 1 - len(expected)


def test_the_same_holds_for_records(build, tmp_path):
    lines = [
        f'{{"id": "{n}", "text": "x", {flag}}}'
        for n, flag in enumerate(
            ['"archived": "true"', '"Archived": "yes"', '"archived": "false"', '"archived": "maybe"']
        )
    ]
    report = build({"r.jsonl": "\n".join(lines), "torn.json": '{"archived": true, "text": "x'})
    assert [d.archived for d in everything(amberdex.open(tmp_path / "index"), include_archived=True)] == [
        True,
        True,
        False,
    ]
    assert [entry["path"] for entry in report.skipped] == ["r.jsonl", "torn.json"]


def test_broken_front_matter_keeps_the_body_and_the_readable_keys(index_of):
    index = index_of({"a.md": "---\ntitle: Kiln: hot\ntags: [x]\n---\nbody", "b.md": "---\ntags: [y]\n\nunclosed"})
    first, second = everything(index)
    assert (first.title, first.tags, first.text, second.tags) == ("Kiln: hot", ["x"], "body", ["y"])
    assert "unclosed" in second.text


def test_broken_escapes_and_line_separators_stay_text(index_of):
    index = index_of({"r.jsonl": '{"text": "a \\ud83d b"}\n{"text": "C:\\users\\x \\u12"}\n{"text": "c\u2028d"}'})
    assert [document.text for document in everything(index)] == ["a \ufffd b", "C:\\users\\x \\u12", "c\u2028d"]


@given(
    st.sampled_from([".jsonl", ".json", ".md"]), OBJECTS | YAML.map("---\n{}".format) | TOML | st.binary(max_size=60)
)
def test_any_reader_survives_any_file(tmp_path, suffix, content):
    path = tmp_path / f"f{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    for reader in READERS.values():
        file = SourceFile(path, path.name, Source(Path(), tools=True), Report())
        with suppress(Unreadable):
            assert reader.detects(file) in (True, False)
            for document in reader.read(file):
                assert not clean(document, file, redacting=True) or repr(vars(document)).encode()
                assert isinstance(document.text, str)
                assert all(isinstance(tag, str) for tag in document.tags)


def test_no_suffix_or_layout_brings_archived_text_to_light(index_of):
    record = '{"text": "x", "archived": true}'
    files = {
        "a.jsonl.bak": record,
        "a.data": record,
        "a.txt": "---\narchived: true\n---\nx",
        "w.json": f'{{"a": [{record}]}}',
    }
    assert everything(index_of(files | {"twice.jsonl": '{"text": "x", "archived": true, "archived": false}'})) == []


def test_what_yaml_takes_for_lists_and_comments(index_of):
    note = index_of({"a.md": "---\ntags: #ops #db\nreferences: [[b]]\nconflicts:\n  - [[c]]\n---\nx"}).get("a.md")
    assert (note.tags, note.references, note.conflicts) == (["ops", "db"], ["b"], ["c"])


def test_records_with_other_formats_keys_stay_records(build):
    records = [{"content": "a", "last_updated": "2026-01-01"}, {"text": "b", "type": "fact", "sessionId": "s"}]
    assert build({"r.jsonl": records, "cases.jsonl": [{"query": "a", "expected": []}]}, strict=True).documents == 2
