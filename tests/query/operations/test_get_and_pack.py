import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import amberdex
from support import SHOP, cli, ids

LINKED = [
    {"id": "root", "text": "kiln firing", "references": ["near", "foreign", "old"], "conflicts": ["rival"]},
    {"id": "near", "text": "glaze", "references": ["far", "root"]},
    {"id": "far", "text": "clay " * 900},
    {"id": "rival", "text": "pit fire"},
    {"id": "fan", "text": "schedule", "references": ["ROOT"]},
    {"id": "foreign", "text": "secret", "scope": "project:other"},
    {"id": "old", "text": "stale", "archived": True},
]
OWN = {"scopes": ["project:src"]}


def test_get_gives_the_text_back_by_the_file_s_own_lines(index_of):
    body = "".join(f"# Part {n}\n\ntext {n}\n" for n in range(400))
    index = index_of({"long.md": "---\ntags: a\n---\n" + body})
    assert index.get("long.md").text == body
    part = index.get("long.md", start_line=769, end_line=774)
    assert (part.text.split("\n"), part.start_line, part.end_line) == (body.split("\n")[765:771], 769, 774)
    cut = index.get("long.md", max_chars=10)
    assert (cut.text, cut.truncated, len(cut.warnings)) == (body[:10], True, 1)
    with pytest.raises(amberdex.InvalidRequest, match="ends at line 1203"):
        index.get("long.md", start_line=2000)


def test_get_never_reads_the_sources(example):
    for id in ("../amberdex.toml", str(example / "manifest.json")):
        assert cli("get", id, "--index", example, "--scope", "project:shop").status == 1


def test_a_conversation_can_be_grouped_paged_and_read_around(index_of):
    talk = [{"id": f"{s}{n}", "text": f"kiln {n}", "kind": "message", "session": s} for s in "ab" for n in range(12)]
    index = index_of(talk)
    assert sorted(hit.session for hit in index.search("kiln", group="session").hits) == ["a", "b"]
    assert len(index.search("", group="session").hits) == 2
    assert ids(index.search("", session="a", limit=3, offset=1)) == ["a10", "a9", "a8"]
    found = index.get("a10", around=2)
    assert ([m.id for m in found.before], [m.id for m in found.after]) == (["a8", "a9"], ["a11"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"depth": 0}, []),
        ({}, ["rival: conflict of root", "near: reference of root"]),
        ({"depth": 2}, ["rival: conflict of root", "near: reference of root", "far: reference of near"]),
        ({"backlinks": True}, ["rival: conflict of root", "near: reference of root", "fan: references root"]),
    ],
)
def test_a_pack_follows_links_inside_the_rules(index_of, options, expected):
    root, *linked = index_of(LINKED).pack("kiln", all_scopes=True, **options).entries
    assert root.reason.startswith("search hit")
    assert [f"{entry.id}: {entry.reason}" for entry in linked] == expected


@pytest.mark.parametrize("budget", [300, 500, 1000, 3000])
def test_a_pack_keeps_its_budget_and_says_what_it_cut(index_of, budget):
    pack = index_of(LINKED).pack(ids=["root"], depth=2, budget=budget, **OWN)
    assert pack.entries[0].id == "root"
    assert len(pack.to_markdown()) <= budget
    assert pack.entries[-1].truncated or any("did not fit" in warning for warning in pack.warnings)


def test_a_code_hit_brings_its_own_lines(example):
    entry = amberdex.open(example).pack("refund", limit=1, **SHOP).entries[0]
    assert (entry.start_line, entry.end_line, entry.text[:10]) == (14, 16, "def refund")


@pytest.fixture
def pack(example):
    return amberdex.open(example).pack(ids=["api-port"], **SHOP)


@given(*[st.text("`~\n\r#<>b -[]()!\x1b\u2028", min_size=1, max_size=40)] * 2)
def test_retrieved_text_cannot_leave_its_delimiters(pack, text, label):
    entry = pack.entries[0]
    entry.text, entry.title, entry.id, entry.path, entry.reason = text, f"t{label}", label, f"p{label}", label
    tokens = MarkdownIt().parse(amberdex.Pack.to_markdown(pack))
    blocks = [token.type for token in tokens if token.nesting >= 0 and token.type != "inline"]
    assert blocks == ["paragraph_open", "heading_open", "paragraph_open", "fence"]
    assert {child.type for token in tokens for child in token.children or []} <= {"text", "code_inline", "softbreak"}


@pytest.mark.parametrize("id", ["record", "note.md"])
def test_offset_reads_on_where_a_text_was_cut(index_of, id):
    text = "".join(f"Line {n} has a 🦊.\n" for n in range(9000)) + "One long line. " * 4000 + "End."
    index = index_of({"note.md": text, "r.jsonl": [{"id": "record", "text": text}]})
    offsets = range(0, len(text), 25_000)
    pieces = [index.get(id, offset=offset, max_chars=25_000) for offset in offsets]
    assert "".join(piece.text for piece in pieces) == text
    assert [piece.truncated for piece in pieces] == [True] * (len(pieces) - 1) + [False]
    if id == "note.md":
        assert [piece.start_line for piece in pieces] == [1 + text.count("\n", 0, offset) for offset in offsets]
    assert index.get(id, start_line=3, end_line=3, offset=5).text == "2 has a 🦊."
    with pytest.raises(amberdex.InvalidRequest, match=f"the text has {len(text)} characters"):
        index.get(id, offset=len(text))
