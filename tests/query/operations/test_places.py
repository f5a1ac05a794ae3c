import contextlib
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._results import place
from amberdex._serve.compact import answer
from support import build_at, cli, write
from transcripts import claude

CODE = "".join(f"def fire_{n}(kiln):\n" + f"    kiln.heat({n}, 'slowly and evenly')\n" * 18 + "\n" for n in range(4))
DECOMPOSED = unicodedata.normalize("NFD", "résumé.md")
FILES = {
    "src/a.py": CODE,
    "talk.jsonl": [claude(f"u{n}", "user", f"kiln message {n}", cwd="/gone/src") for n in range(1, 13)],
    "records.jsonl": [{"id": id, "text": f"kiln {id}\nsecond line"} for id in ("z", "a", "src/a.py:41")],
    "one.json": {"text": "kiln alone"},
    "packed.json": json.dumps([{"id": "p1", "text": "glaze"}, {"id": "p2", "text": "slip"}]),
    "page.md": "---\nid: intro\n---\n\n# Kiln\n\nFire it.\n",
    "bare.md": "---\ntitle: kiln\n---\n",
    "café.md": "kiln coffee\n",
    DECOMPOSED: "kiln career\n",
    "old.jsonl": [{"id": "gone", "text": "kiln", "archived": True}],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("places")
    build_at(write(root / "src", FILES), root / "index")
    return root / "index"


@pytest.fixture(scope="module")
def index(folder):
    return amberdex.open(folder)


def test_every_hit_is_found_by_its_place(index):
    hits = [hit for hit in index.search("kiln", limit=100).hits if place(hit) != "src/a.py:41"]
    assert {hit.path for hit in hits} == set(FILES) - {"packed.json", "old.jsonl"}
    for hit in hits:
        found = index.get(place(hit))
        assert (found.id, found.start_line, found.end_line) == (hit.id, hit.start_line, hit.end_line)


@pytest.mark.parametrize(
    ("text", "id", "lines"),
    [
        ("src/a.py:30", "src/a.py", (21, 39)),
        ("src/a.py:30:7", "src/a.py", (21, 39)),
        ("./src/a.py:30-45", "src/a.py", (30, 45)),
        (".\\src\\a.py", "src/a.py", (1, 80)),
        ("src/a.py:41", "src/a.py:41", (3, 3)),
        ("./talk.jsonl:11-11", "s:u11", (11, 11)),
        ("a.py:30-45", "src/a.py", (30, 45)),
        ("/home/me/src/src/a.py:30", "src/a.py", (21, 39)),
        ("C:\\me\\Src\\src\\a.py", "src/a.py", (1, 80)),
        ("page.md", "intro", (4, 7)),
        ("intro:2", "intro", (5, 7)),
        (unicodedata.normalize("NFD", "café.md:1"), "café.md", (1, 1)),
        ("résumé.md", DECOMPOSED, (1, 1)),
    ],
)
def test_a_place_in_any_spelling(index, text, id, lines):
    found = index.get(text)
    assert (found.id, (found.start_line, found.end_line)) == (id, lines)


def test_a_place_goes_with_other_parameters(index):
    assert index.get("src/a.py:30", end_line=31).text.count("heat") == 2
    assert index.get("talk.jsonl:5", around=1).after[0].id == "s:u6"
    assert index.get("z:2").text == "second line"
    assert index.get("old.jsonl:1", include_archived=True).id == "gone"
    pack = index.pack(ids=["src/a.py:30", "talk.jsonl:2", "src/a.py:900"])
    assert [entry.text[:14] for entry in pack.entries] == ["def fire_1(kil", "kiln message 2"]
    assert "ends at line 80" in pack.warnings[0]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("talk.jsonl:13", amberdex.NotFound, "talk.jsonl:13"),
        ("old.jsonl:1", amberdex.NotFound, "No document"),
        ("a.py", amberdex.NotFound, "Did you mean src/a.py"),
        ("fire_1", amberdex.NotFound, "Did you mean src/a.py:21"),
        ("/home/me/elsewhere/page.md", amberdex.NotFound, "No document"),
        ("/home/me/src/a.py", amberdex.NotFound, "No document"),
        ("talk.jsonl", amberdex.InvalidRequest, "Give one line"),
        ("packed.json:1", amberdex.InvalidRequest, "'p1', 'p2'"),
        ("src/a.py:900", amberdex.InvalidRequest, "ends at line 80"),
        ("src/a.py:9-3", amberdex.InvalidRequest, "Swap"),
    ],
)
def test_a_place_that_names_no_single_document(index, text, error, message):
    with pytest.raises(error, match=message):
        index.get(text)


def test_the_terminal_and_an_agent_can_give_a_place(folder, index):
    assert cli("get", "talk.jsonl:7", "--index", folder).out == "kiln message 7\n"
    assert "kiln message 7" in answer(index._call, "get", {"id": "talk.jsonl:7"})


def test_a_place_in_a_folder_of_claude_code_is_no_flag(build):
    build({"-home-me-kiln/notes.md": "Fire slowly.\n"})
    assert cli("get", "-home-me-kiln/notes.md:1", "--index", "index").out == "Fire slowly.\n"
    related = cli("related", "--index", "index", "-home-me-kiln/notes.md", "--format", "json")
    assert related.json["id"] == "-home-me-kiln/notes.md"


@given(st.lists(st.sampled_from([*FILES, "./", "../", ":", "-", "0", "3", "99999999999", "\\", "\n"]), min_size=1))
def test_any_text_is_answered_or_refused(index, pieces):
    with contextlib.suppress(amberdex.NotFound, amberdex.InvalidRequest):
        assert index.get("".join(pieces)).path in FILES
