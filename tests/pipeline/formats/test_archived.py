"""However a file says that its text is archived, the text is not live."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.archived import is_archived
from amberdex_pipeline.formats.values import Doubtful, Fields
from support import everything

ARCHIVED = {
    "toml.md": '+++\nstatus = "archived"\n+++\nx',
    "table.md": "+++\n[extra]\narchived = true\n+++\nx",
    "toml.txt": "+++\nisArchived = true\n+++\nx",
    "flag.txt": "---\nis_archived: true\n---\nx",
    "date.rst": "---\r\nArchived At: 2026-01-01\r\n---\r\nx",
    "late.txt": f"---\nabout: {'word ' * 3000}\nstatus: archived\n---\nx",
    "page.html": "---\narchived: true\n---\n<p>x</p>",
    "list.md": "---\nstatus:\n  - draft\n  - Archived\n---\nx",
    "link.md": '---\nstatus: "[[Archived]]"\n---\nx',
    "thrice.md": "---\nstatus: draft\nstatus: archived\nstatus: done\n---\nx",
    "inner.md": "---\nmetadata:\n  status: archived\n---\nx",
    "bare.txt": "Title: Kiln\nis_archived: true\n\nx",
    "logseq.md": "archived:: true\n\n- x",
    "hugo.md": '{\n "archived": true\n}\n\nx',
    "state.json": {"text": "x", "state": "ARCHIVED", "a": 1, "b": 2, "c": 3, "d": 4},
    "fixtures/r.json": {"text": "x", "status": ["archived"]},
    "twice.jsonl": '{"text": "x", "status": "archived", "status": "Core"}',
}
LEFT_OUT = {
    "twice.json": '{"text": "x", "Archived": true, "Archived": false}',
    "nested.json": {"memories": [{"text": "x", "is_archived": True}]},
    "nested.txt": '{"results": [{"memory": "x", "status": "archived"}]}',
    "nested.jsonc": '// mine\n{"memories": [{"text": "x", "archivedAt": "2026-01-01"}]}',
    "doubt.json": {"memories": [{"text": "x", "archived": "maybe"}]},
    "late.json": "[" + '{"a": 1},' * 60 + '{"text": "x", "archived": true}]',
    "torn.data": '{"text": "x", "is_archived": tr',
    "broken.md": '+++\nstatus = "archived\n+++\nx',
    "flow.md": "---\n{title: a, is_archived: true,, }\n---\nx",
    "ragged.md": "---\nstatus:\n  - archived\n - [\n---\nx",
    "list.yaml": "- text: x\n  archived: yes # long ago\n",
    "list.toml": '[[memory]]\ncontent = "x"\nis_archived = true\n',
    "decisions.csv": "id,decision,status\n1,x,archived\n",
    "lessons.yaml": "- lesson: x\n  archived: true\n",
    "rows.csv": "Text;Archived\nx;no\ny;TRUE\n",
}
LIVE = {
    "a.md": "---\nstatus: not archived\narchived_at:\n---\nx",
    "b.md": "# Flags\n\nWrite this:\n\narchived: true",
    "c.md": "```\narchived: true\n```",
    "d.yaml": "text: x\narchived: false\n",
    "e.csv": "text,archived\nx,no\n",
    "f.py": "archived = True\ntext = 1\n",
    "schema.json": {"properties": {"text": {"type": "string"}, "archived": {"type": "boolean"}}},
}


def test_each_spelling_archives_or_leaves_out_with_a_reason(build, index_of):
    files = ARCHIVED | LEFT_OUT | LIVE
    assert {skip["path"] for skip in build(files).skipped} == set(LEFT_OUT)
    found = {document.path: document.archived for document in everything(index_of(files), include_archived=True)}
    assert found == dict.fromkeys(ARCHIVED, True) | dict.fromkeys(LIVE, False)


def test_reading_notes_as_code_lifts_nothing(index_of):
    notes = {name: text for name, text in ARCHIVED.items() if name.endswith((".md", ".txt", ".html"))}
    assert [d.id for d in everything(index_of(notes | {"live.md": "x"}, rules={"format": "code"}))] == ["live.md"]


@given(st.lists(st.booleans(), min_size=1), st.sampled_from(["archived", "Archived", "IS_ARCHIVED", "isArchived"]))
def test_a_repeated_flag_is_a_doubt_unless_it_agrees(flags, key):
    fields = Fields(lenient_json.parse("{" + ",".join(f'"{key}": {str(flag).lower()}' for flag in flags) + "}"))
    if len(set(flags)) == 1:
        assert is_archived(fields) == flags[0]
    else:
        with pytest.raises(Doubtful):
            is_archived(fields)


def test_a_status_line_below_the_title_archives_a_note(index_of):
    files = {"a.md": "# Kiln\n\nStatus: archived\n\nkiln", "b.md": "# Kiln\n\nA kiln.\n\nStatus: archived"}
    assert [hit.id for hit in index_of(files).search("kiln").hits] == ["b.md"]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above", ["", "sep=,\n", "Memories; all, of them\n\n", "# exported\n,,\n", "Notes,\nText,by me\n", "a,b\n1,2\n\n"]
)
def test_a_table_s_header_may_stand_below_other_rows(build, above, delimiter):
    table = (above + 'id, Text,"Archived"\n1,"a\nb",no\n2,c,{}\n').replace(",", delimiter)
    report = build({"old.csv": table.format("yes"), "live.csv": table.format("no")})
    assert [(skip["path"], "archived rows" in skip["reason"]) for skip in report.skipped] == [("old.csv", True)]
